// Package cli_test runs the real binary as a person or a script would, with the scripted agent.
package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/drover-dev/drover/internal/testkit"
)

// binary is the drover that the tests run.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "drover-cli-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "drover")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/drover")
	build.Dir = testkit.Root()
	if said, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, said))
	}
	m.Run()
}

// user is someone with a repository, and a home whose only agent is the scripted one.
type user struct {
	testkit.Agent // the binary, with a made-up environment
	t             testing.TB
	model         *testkit.Stub
	repo          string
}

func newUser(t testing.TB, script string) *user {
	u := &user{Agent: testkit.Isolated(t, binary), t: t, model: testkit.Model(t, script)}
	u.repo = testkit.Repo(t, map[string]string{"notes.txt": "one\n"})
	u.Env["DROVER_HOME"] = filepath.Join(u.Home, ".drover")
	u.Env["PATH"] = filepath.Dir(binary) + ":" + u.Env["PATH"]
	testkit.WriteFiles(t, u.Env["DROVER_HOME"], map[string]string{"config.yaml": fmt.Sprintf(`listen: 127.0.0.1:0
agents:
  scripted: {driver: claude, command: [%q, stub, agent], env: {ANTHROPIC_BASE_URL: %q}}
`, binary, u.model.URL)})
	t.Cleanup(func() { u.drover("down") })
	return u
}

// drover runs a command that must succeed, and returns its stdout.
func (u *user) drover(args ...string) string {
	u.t.Helper()
	out, err := u.Cmd(u.repo, args...).Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		u.t.Fatalf("drover %q: %v\n%s", args, err, exit.Stderr)
	} else if err != nil {
		u.t.Fatal(err)
	}
	return string(out)
}
