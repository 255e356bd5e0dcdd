package cli_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// TestScripts runs testdata/*.txtar. Each starts in a repository, and the stub model plays its model.yaml.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:      "testdata",
		Deadline: time.Now().Add(4 * testkit.Patience),
		Setup: func(env *testscript.Env) error {
			script, err := os.ReadFile(filepath.Join(env.WorkDir, "model.yaml"))
			if err != nil {
				return err
			}
			u := newUser(env.T().(testing.TB), string(script))
			env.Vars, env.Cd, env.Values["user"] = append(u.Environ(), "WORK="+env.WorkDir), u.Repo, u
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs drover.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if err, exit := ts.Exec("drover", args[1:]...), new(exec.ExitError); errors.As(err, &exit) {
					code = exit.ExitCode()
				} else {
					ts.Check(err)
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d", code)
				}
			},
			// take VAR FILE REGEXP sets a variable to the first group of the first match.
			"take": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
				if match == nil {
					ts.Fatalf("no match")
				}
				ts.Setenv(args[0], match[1])
			},
			// reached GATE waits until the model has come to a gate.
			"reached": func(ts *testscript.TestScript, _ bool, args []string) {
				ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
				defer cancel()
				ts.Check(ts.Value("user").(*user).Model.Reached(ctx, args[0]))
			},
			// open GATE lets it pass.
			"open": func(ts *testscript.TestScript, _ bool, args []string) { ts.Value("user").(*user).Model.Open(args[0]) },
			// await REGEXP waits for an event.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				events := ts.Value("user").(*user).onTerminal("events", "--follow")
				events.expect(args[0])
				events.press("\x03")
				events.exits(0)
			},
			// crash kills the hub.
			"crash": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Value("user").(*user).Kill(home.Hub) },
		},
	})
}

func TestDemo(t *testing.T) {
	for name, args := range map[string][]string{
		"agent": {"demo"},
		"model": {"demo", "--agent", "claude", "--program", testkit.PinnedPath(t, "claude")},
	} {
		t.Run("scripted "+name, func(t *testing.T) {
			t.Parallel()
			program := testkit.Isolated(t, rig.Binary(t))
			said, err := program.Cmd(program.Home, args...).CombinedOutput()
			for _, want := range []string{"The " + name + " is scripted", `"Review the fix" completed`, "the reviewer agrees", "sites guarded, confirmed by a rerun", "+\t[ $(($1 % 100)) -eq 0 ] && return 1"} {
				if err != nil || !strings.Contains(string(said), want) {
					t.Fatalf("%v; want %q in\n%s", err, want, said)
				}
			}
			left, _ := filepath.Glob(filepath.Join(program.Env["TMPDIR"], "*"))
			if _, err := os.Stat(filepath.Join(program.Home, ".drover")); err == nil || len(left) > 0 {
				t.Errorf("the demo made the user's home, or left %q", left)
			}
		})
	}
}
