package home_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drover-dev/drover/internal/home"
)

// TestMain can play a hub, since a record lock shows only from another process.
func TestMain(m *testing.M) {
	dir := os.Getenv("HOLD_HUB_IN")
	if dir == "" {
		os.Exit(m.Run())
	}
	lock, err := home.Home(dir).Lock(home.Hub)
	if err == nil {
		err = lock.Announce("http://127.0.0.1:1")
	}
	fmt.Println(err)
	io.Copy(io.Discard, os.Stdin)
	if err != nil || lock.Release() != nil {
		os.Exit(1)
	}
}

func newHome(t *testing.T) home.Home { return home.Home(filepath.Join(t.TempDir(), "a home")) }

func holdHub(t *testing.T, h home.Home) (hub *exec.Cmd, release io.Closer) {
	t.Helper()
	hub = exec.CommandContext(t.Context(), os.Args[0])
	hub.Env = []string{"HOLD_HUB_IN=" + string(h), "GOCOVERDIR=" + t.TempDir()}
	in, _ := hub.StdinPipe()
	out, _ := hub.StdoutPipe()
	if err := hub.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { hub.Wait() })
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the other process could not take the role: %q", line)
	}
	return hub, in
}

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	for variable, want := range map[string]string{"": dir + "/.drover", "relative": dir + "/relative", dir + "/x/": dir + "/x"} {
		t.Setenv("DROVER_HOME", variable)
		if got, err := home.Locate(); string(got) != want || err != nil {
			t.Errorf("DROVER_HOME=%q: got %q, %v; want %q", variable, got, err, want)
		}
	}
	if made, _ := os.ReadDir(dir); len(made) > 0 {
		t.Errorf("Locate made %v", made)
	}
	t.Setenv("DROVER_HOME", "")
	t.Setenv("HOME", "")
	if _, err := home.Locate(); err == nil || !strings.Contains(err.Error(), "set DROVER_HOME") {
		t.Errorf("with no HOME: %v", err)
	}
}

func TestCreateKeepsOthersOut(t *testing.T) {
	h := newHome(t)
	os.Mkdir(string(h), 0o755)
	if _, err := h.Token(); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]os.FileMode{h.Path(): 0o700, h.Path("token"): 0o600} {
		if info, _ := os.Stat(path); info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode().Perm(), want)
		}
	}
	if err := home.Home(h.Path("token")).Create(); err == nil || !strings.Contains(err.Error(), "set DROVER_HOME") {
		t.Errorf("a file as the home: %v", err)
	}
}

func TestTokenIsMadeOnce(t *testing.T) {
	h := newHome(t)
	tokens := make([]string, 8)
	var group sync.WaitGroup
	for i := range tokens {
		group.Go(func() { tokens[i], _ = h.Token() })
	}
	group.Wait()
	if len(slices.Compact(tokens)) != 1 || len(tokens[0]) < 26 {
		t.Fatalf("got %q, want one long token", tokens)
	}
	if left, _ := filepath.Glob(h.Path("token.*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	link, _ := h.LinkToken()
	rotated, err := h.RotateToken()
	if now, _ := h.Token(); err != nil || now != rotated || rotated == tokens[0] {
		t.Errorf("rotated %q to %q (%v), then read %q", tokens[0], rotated, err, now)
	}
	if now, _ := h.LinkToken(); now != link || link == tokens[0] {
		t.Errorf("the link's token went from %q to %q", link, now)
	}
}

func TestEmptyTokenIsRefused(t *testing.T) {
	h := newHome(t)
	h.Create()
	os.WriteFile(h.Path("token"), []byte(" \r\n"), 0o600)
	if token, err := h.Token(); err == nil {
		t.Errorf("got the token %q", token)
	}
}

func TestRoleHasOneHolder(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	expect := func(when string, role home.Role, want home.Holder) {
		t.Helper()
		if got := h.Holder(role); got != want {
			t.Errorf("%s: got %+v, want %+v", when, got, want)
		}
	}
	expect("at first", home.Hub, home.Holder{})

	hub, _ := holdHub(t, h)
	expect("held", home.Hub, home.Holder{PID: hub.Process.Pid, URL: "http://127.0.0.1:1"})
	expect("the other role", home.Runner, home.Holder{})
	if _, err := h.Lock(home.Hub); !errors.Is(err, home.ErrTaken) {
		t.Errorf("a second Lock: got %v, want ErrTaken", err)
	}
	hub.Process.Kill()
	hub.Wait()
	expect("killed", home.Hub, home.Holder{Crashed: true})

	hub, release := holdHub(t, h)
	release.Close()
	if err := hub.Wait(); err != nil {
		t.Fatal(err)
	}
	expect("released", home.Hub, home.Holder{})
}
