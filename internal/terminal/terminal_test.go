package terminal_test

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/terminal"
)

func start(t testing.TB, script string) *terminal.Terminal {
	keeper, err := process.NewKeeper(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(keeper.Close)
	term, err := terminal.Start(keeper, exec.Command("/bin/sh", "-c", script), 80, 24)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(term.Close)
	return term
}

// await returns the match of a pattern in the output.
func await(t testing.TB, term *terminal.Terminal, pattern string) []string {
	for {
		from, output, exitCode := term.Output(0)
		if match := regexp.MustCompile(pattern).FindStringSubmatch(string(output)); match != nil {
			return match
		}
		if err := term.Await(t.Context(), from+int64(len(output))); err != nil || exitCode != nil {
			t.Fatalf("no %q in %q", pattern, output)
		}
	}
}

func TestTheScrollbackKeepsTheEnd(t *testing.T) {
	const lines = 30_000
	term := start(t, fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) printf "%%098d\n", i }'; exit 4`, lines))
	var all bytes.Buffer
	for i := range lines {
		fmt.Fprintf(&all, "%098d\r\n", i)
	}
	end := int64(all.Len())
	term.Await(t.Context(), end)
	for _, offset := range []int64{0, end - terminal.Scrollback, 2*terminal.Scrollback - 1, 2 * terminal.Scrollback, end - 1, end, end + 5} {
		from, output, exitCode := term.Output(offset)
		if want := min(max(offset, end-terminal.Scrollback), end); from != want || !bytes.Equal(output, all.Bytes()[want:]) || *exitCode != 4 {
			t.Errorf("at %d: %d bytes from %d, exit code %d", offset, len(output), from, *exitCode)
		}
	}
}

func TestCloseEndsWhatIgnoresTheHangUp(t *testing.T) {
	term := start(t, `trap '' HUP; sleep 600 & echo pid=$!; wait`)
	pid, _ := strconv.Atoi(await(t, term, `pid=(\d+)\s`)[1])
	term.Close()
	state, _ := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
	if code := *term.ExitCode(); code != 128+int(syscall.SIGTERM) || len(state) > 0 && !bytes.Contains(state, []byte("Z")) {
		t.Errorf("exit code %d, and the child is in state %q", code, state)
	}
}

func TestALongPasteArrivesWholeOrCanBeGivenUp(t *testing.T) {
	paste := []byte(strings.Repeat("x", 500_000))
	term := start(t, `stty raw -echo; echo ready; head -c 500000 | wc -c; sleep 600`)
	await(t, term, "ready")
	if err := term.Type(t.Context(), paste); err != nil {
		t.Fatal(err)
	}
	await(t, term, "500000")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if term.Type(ctx, paste) == nil {
		t.Error("a program that does not read took it all")
	}
}
