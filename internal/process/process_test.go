package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// TestMain lets the test binary play the roles that a shell cannot play on every system.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "role" {
		play(os.Args[2], os.Args[3:])
		return
	}
	goleak.VerifyTestMain(m)
}

func play(role string, args []string) {
	switch role {
	case "stubborn": // makes a session, ignores SIGTERM, and tells its pid
		syscall.Setsid()
		fallthrough
	case "deaf":
		signal.Ignore(syscall.SIGTERM)
		fmt.Println(os.Getpid())
	case "detacher":
		cmd := exec.Command(os.Args[0], "role", "deaf")
		cmd.Stdout = os.Stdout
		Detach(cmd)
	case "runner":
		k, _ := NewKeeper(args[0])
		cmd := shell(args[1])
		cmd.Stdout = os.Stdout
		k.Start(cmd)
	}
	time.Sleep(time.Minute)
}

// shell runs a script in which $0 is the test binary.
func shell(script string) *exec.Cmd { return exec.Command("/bin/sh", "-c", script, os.Args[0]) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keeper(t *testing.T, dir string) *Keeper {
	k := must(NewKeeper(dir))
	t.Cleanup(k.Close)
	return k
}

func readPID(t *testing.T, r io.Reader) (pid int) {
	t.Helper()
	if _, err := fmt.Fscanln(r, &pid); err != nil {
		t.Fatalf("reading a pid: %v", err)
	}
	return pid
}

func alive(pid int) bool {
	e, err := inspect(pid)
	return err == nil && !e.exited
}

func TestF8NoDescendantOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	scripts := map[string]string{
		"ignores SIGTERM":         `"$0" role deaf & read x`,
		"own session":             `"$0" role stubborn & read x`,
		"orphan in own session":   `("$0" role stubborn &); read x`,
		"orphan with no variable": `(env -i "$0" role deaf &); read x`,
	}
	endings := map[string]func(*Keeper, *Piped){
		"stop":    func(_ *Keeper, p *Piped) { p.Stop(10 * time.Millisecond) },
		"close":   func(k *Keeper, _ *Piped) { k.Close() },
		"exit":    func(_ *Keeper, p *Piped) { p.Stdin.Close() },
		"sigkill": func(_ *Keeper, p *Piped) { syscall.Kill(p.PID(), syscall.SIGKILL) },
	}
	var all sync.WaitGroup // the cases mostly wait, so they all run at once
	for kind, script := range scripts {
		for ending, end := range endings {
			all.Go(func() {
				t.Run(kind+"/"+ending, func(t *testing.T) {
					dir := t.TempDir()
					k := keeper(t, dir)
					p := must(k.StartPiped(shell(script)))
					pid := readPID(t, p.Stdout)
					end(k, p)
					<-p.Done()
					if alive(pid) {
						t.Error("the descendant lives")
					}
					if left := must(os.ReadDir(dir)); len(left) > 0 {
						t.Errorf("records are left: %v", left)
					}
				})
			})
		}
	}
	all.Wait()
}

func TestStopFindsChildWithNeitherMarkNorSession(t *testing.T) {
	t.Parallel()
	k := keeper(t, t.TempDir())
	p, sibling := must(k.StartPiped(shell(`env -i "$0" role stubborn & read x`))), must(k.StartPiped(shell("read x")))
	pid := readPID(t, p.Stdout)
	p.Stop(50 * time.Millisecond)
	if alive(pid) || !alive(sibling.PID()) {
		t.Errorf("child alive: %v, sibling alive: %v", alive(pid), alive(sibling.PID()))
	}
}

func TestStopLetsAProcessCleanUp(t *testing.T) {
	t.Parallel()
	p := must(keeper(t, t.TempDir()).StartPiped(shell(`trap 'sleep 0.2 && echo saved; exit 0' TERM; echo $$; while :; do read x; done`)))
	readPID(t, p.Stdout)
	p.Stop(time.Hour)
	if out := string(must(io.ReadAll(p.Stdout))); out != "saved\n" || p.Err() != nil {
		t.Errorf("got %q, %v", out, p.Err())
	}
}

func TestEarliestDeadlineCounts(t *testing.T) {
	t.Parallel()
	p := must(keeper(t, t.TempDir()).StartPiped(shell(`exec "$0" role deaf`)))
	readPID(t, p.Stdout)
	defer p.beginStop(time.Hour).Stop()
	p.Stop(0)
	if p.Err() == nil || !strings.Contains(p.Err().Error(), "killed") {
		t.Errorf("got %v, want killed", p.Err())
	}
}

func TestDetachedProcessSurvivesAndHoldsUpNoReader(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	k := keeper(t, dir)
	p := must(k.StartPiped(shell(`exec "$0" role detacher`)))
	hub := readPID(t, p.Stdout)
	defer syscall.Kill(hub, syscall.SIGKILL)
	var stopping sync.WaitGroup
	stopping.Go(func() { p.Stop(0) })
	must(io.ReadAll(p.Stdout)) // the detached process still has the pipe
	stopping.Wait()
	k.Close()
	keeper(t, dir)
	if !alive(hub) {
		t.Error("the detached process was ended")
	}
}

func TestDetachReaps(t *testing.T) {
	t.Parallel()
	cmd := shell("exit 3")
	<-must(Detach(cmd))
	if cmd.ProcessState.ExitCode() != 3 {
		t.Errorf("got %v", cmd.ProcessState)
	}
}

func TestOutputStaysReadableAfterExit(t *testing.T) {
	t.Parallel()
	p := must(keeper(t, t.TempDir()).StartPiped(shell(`read x; echo "$x"; head -c 10000000 /dev/zero >&2; echo last >&2; exit 7`)))
	fmt.Fprintln(p.Stdin, "hello")
	<-p.Done()
	if out := string(must(io.ReadAll(p.Stdout))); out != "hello\n" {
		t.Errorf("stdout is %q", out)
	}
	if tail := p.Stderr(); len(tail) > tailSize || !strings.HasSuffix(tail, "last") {
		t.Errorf("stderr has %d bytes, or lost its end", len(tail))
	}
	if fmt.Sprint(p.Err()) != "exit status 7" {
		t.Errorf("got %v", p.Err())
	}
}

func TestSweepEndsWhatADeadRunnerLeft(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runner := exec.Command(os.Args[0], "role", "runner", dir, `"$0" role stubborn & echo $$; exec sleep 60`)
	out := bufio.NewReader(must(runner.StdoutPipe()))
	exited := must(Detach(runner))
	first, second := readPID(t, out), readPID(t, out)
	bystander := must(keeper(t, t.TempDir()).StartPiped(shell("read x")))
	runner.Process.Kill()
	<-exited

	keeper(t, dir)
	if alive(first) || alive(second) || !alive(bystander.PID()) {
		t.Errorf("alive: %v and %v; another home's process: %v", alive(first), alive(second), alive(bystander.PID()))
	}
}

func TestSweepChecksARecordsStartTimeAndBoot(t *testing.T) {
	t.Parallel()
	p := must(keeper(t, t.TempDir()).StartPiped(shell("read x")))
	started := must(inspect(p.PID())).started
	for _, c := range []struct {
		started uint64
		boot    string
		lives   bool
	}{{started - 1, bootID(), true}, {started, "earlier", true}, {started, bootID(), false}} {
		dir := t.TempDir()
		os.WriteFile(filepath.Join(dir, fmt.Sprintf(recordName, p.PID(), c.started, c.boot)), nil, 0o600)
		keeper(t, dir)
		if alive(p.PID()) != c.lives || len(must(os.ReadDir(dir))) > 0 {
			t.Errorf("%+v: alive is %v, or the record is left", c, alive(p.PID()))
		}
	}
}

func TestProcessOutlivesTheCallersThread(t *testing.T) {
	t.Parallel()
	k := keeper(t, t.TempDir())
	started := make(chan *Piped)
	for range 10 {
		go func() {
			runtime.LockOSThread() // and never unlocked, so the thread ends with the goroutine
			started <- must(k.StartPiped(shell("read x")))
		}()
		p := <-started
		<-must(k.Start(shell("true"))).Done()
		fmt.Fprintln(p.Stdin)
		if <-p.Done(); p.Err() != nil {
			t.Fatal(p.Err())
		}
	}
}

func TestStartNeedsNoDisk(t *testing.T) {
	t.Parallel()
	p := must(keeper(t, filepath.Join(os.DevNull, "unwritable")).StartPiped(shell(`("$0" role stubborn &); read x`)))
	pid := readPID(t, p.Stdout)
	if p.Stop(0); alive(pid) {
		t.Error("the descendant lives")
	}
}

func TestStartErrors(t *testing.T) {
	t.Parallel()
	k := keeper(t, t.TempDir())
	if _, err := k.StartPiped(exec.Command(filepath.Join(t.TempDir(), "missing"))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing program: got %v", err)
	}
	k.Close()
	if _, err := k.Start(shell("true")); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	k := must(NewKeeper(b.TempDir()))
	defer k.Close()
	for b.Loop() {
		must(k.StartPiped(exec.Command("cat"))).Stop(time.Second)
	}
}
