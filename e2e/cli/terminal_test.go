package cli_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// terminal is a command on a pseudo-terminal.
type terminal struct {
	t      testing.TB
	cmd    *exec.Cmd
	pty    *os.File
	output chan string // closed when the command has gone
	screen string      // all that it wrote
	seen   int         // how much of that is past
}

func (u *user) onTerminal(args ...string) *terminal {
	u.T.Helper()
	term := &terminal{t: u.T, cmd: u.Cmd(u.Repo, args...), output: make(chan string)}
	var err error
	if term.pty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 24, Cols: 100}); err != nil {
		u.T.Fatal(err)
	}
	go func() {
		defer close(term.output)
		for buffer := make([]byte, 4096); ; {
			n, err := term.pty.Read(buffer)
			if term.output <- string(buffer[:n]); err != nil {
				return
			}
		}
	}()
	u.T.Cleanup(func() {
		term.cmd.Process.Kill()
		for term.read() { // reading is all that there is to do
		}
		term.cmd.Wait()
		term.pty.Close()
	})
	return term
}

func (term *terminal) read() bool {
	term.t.Helper()
	select {
	case more, open := <-term.output:
		term.screen += more
		return open
	case <-time.After(testkit.Patience):
		term.t.Fatalf("nothing more came after:\n%s", term.screen)
		return false
	}
}

// expect waits for new output that matches, and returns the match's last group.
func (term *terminal) expect(pattern string) string {
	term.t.Helper()
	for re := regexp.MustCompile(pattern); ; {
		rest := term.screen[term.seen:]
		if at := re.FindStringSubmatchIndex(rest); at != nil {
			term.seen += at[1]
			return rest[at[len(at)-2]:at[len(at)-1]]
		}
		if !term.read() {
			term.t.Fatalf("no %q at the end of:\n%s", pattern, term.screen)
		}
	}
}

func (term *terminal) press(keys string) { term.pty.WriteString(keys) }

func (term *terminal) exits(code int) {
	term.t.Helper()
	for term.read() { // reading is all that there is to do
	}
	if term.cmd.Wait(); term.cmd.ProcessState.ExitCode() != code {
		term.t.Fatalf("%v, want exit code %d:\n%s", term.cmd.ProcessState, code, term.screen)
	}
}

func TestAskingOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t, `rules:
  - first: child work
    replies: [{tools: [{shell: touch child}]}, child done]
  - replies:
      - {gate: typed, tools: [{shell: touch first}]}
      - tools: [{shell: touch second}]
      - tools: [{ask: {question: Which colour, options: [red, blue]}}]
      - tools: [{drover: delegate_task, args: {task: child work, title: Helper, mode: wait}}]
      - "all \e[2Jdone"`)
	term := u.onTerminal("run", "--here", "go")
	u.Model.AwaitGate("typed")
	term.press("y\ny") // typed too early, so it answers nothing
	term.expect("y\r\ny")
	u.Model.Open("typed")
	term.expect(`(?s)touch first.*Allow\?`)
	term.press("not now\n")
	request := term.expect(`(?s)\(request (\w+)\).*touch second.*Allow\?`)
	u.Do("answer", request, "allow")
	term.expect(`(?s)Answered elsewhere: allow.*2\. blue.*your own answer:`)
	term.press("2\n")
	term.expect(`(?s)Task "Helper" wants to run a command.*touch child.*Allow\?`)
	u.Kill(home.Hub) // the command starts another, and the answer gets through
	term.press("y\n")
	term.exits(0)

	if got := testkit.Git(t, u.Repo, "status", "--short"); got != "?? child\n?? second" {
		t.Errorf("the commands that ran made:\n%s", got)
	}
	journal := u.Model.Journal()
	if heard := journal[len(journal)-1].Results(); !strings.Contains(heard[0], "not now") || !strings.Contains(heard[2], "blue") {
		t.Errorf("the agent heard %q", heard)
	}
	if strings.Count(term.screen, `all \x1b[2Jdone`) != 1 || strings.Contains(term.screen, "\x1b[2J") || !strings.Contains(term.screen, "\x1b[1m") {
		t.Errorf("want the answer once and harmless, and colour:\n%q", term.screen)
	}
}

func TestAPlanAndARequestThatExpires(t *testing.T) {
	t.Parallel()
	u := newUser(t, `rules:
  - replies:
      - tools: [{plan: Rewrite the notes}]
      - {tools: [{shell: touch never}], agent: {onRequest: exit, requestGate: asked}}`)
	u.Env["NO_COLOR"] = "1"
	term := u.onTerminal("run", "--mode", "plan", "go")
	term.expect(`(?s)plan.*Rewrite the notes.*Allow\?`)
	term.press("y\n")
	term.expect(`(?s)touch never.*Allow\?`)
	u.Model.Open("asked")
	term.expect(`(?s)has expired.*Run 1 failed`)
	term.exits(1)
	if strings.Contains(term.screen, "\x1b[0m") {
		t.Errorf("colour despite NO_COLOR:\n%q", term.screen)
	}
}

func TestCtrlC(t *testing.T) {
	t.Parallel()
	u := newUser(t, `rules:
  - first: child work
    replies: [{gate: never}]
  - replies:
      - tools: [{drover: delegate_task, args: {task: child work, title: Helper}}]
      - chunks: ["working\n", {gate: never}]`)
	run := u.onTerminal("run", "go")
	id := run.expect(`Thread (\w+)`)
	run.expect(`└─.*running.*Helper`)

	wait := u.onTerminal("wait", id)
	wait.expect("working")
	wait.press("\x03")
	wait.expect("The thread goes on")
	wait.exits(1)
	if shown := u.Do("show", id); !regexp.MustCompile(`Status +running`).MatchString(shown) {
		t.Fatalf("Ctrl-C on wait did more than detach:\n%s", shown)
	}

	run.press("\x03")
	run.expect("Run 1 interrupted")
	run.exits(1)
	if shown := u.Do("show", id); !strings.Contains(shown, "idle (stopped)") || !strings.Contains(shown, "cancelled  Helper") {
		t.Errorf("Ctrl-C on run did not stop the tree:\n%s", shown)
	}
}

func TestTextIsWholeAcrossACrashOfTheHub(t *testing.T) {
	t.Parallel()
	u := newUser(t, `rules: [{replies: [{chunks: ["before ", {gate: crashed}, "between ", {gate: back}, after]}]}]`)
	term := u.onTerminal("run", "go")
	term.expect("before ")
	u.Kill(home.Hub)
	u.Model.Open("crashed")
	term.expect("between ")
	u.Model.Open("back")
	term.exits(0)
	if strings.Count(term.screen, "before") != 1 || !strings.Contains(term.screen, "before between after\r\n") {
		t.Errorf("got:\n%s", term.screen)
	}
}
