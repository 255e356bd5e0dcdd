package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// FakeKey is the API key that every agent under test is given.
const FakeKey = "stub-key"

const systemPath = "/usr/bin:/bin"

// Agent says how to start an agent program in a test.
type Agent struct {
	// Command is the argv, with the program by its full path.
	Command []string
	// Env is the whole environment. Never add the test's own to it: that may
	// hold a person's real keys and settings.
	Env map[string]string
	// Home is the throwaway HOME.
	Home string
}

// Environ is Env as exec.Cmd wants it.
func (a Agent) Environ() []string {
	env := make([]string, 0, len(a.Env))
	for name, value := range a.Env {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	return env
}

// Cmd is the agent with more arguments, ready to start in dir.
func (a Agent) Cmd(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(a.Command[0], slices.Concat(a.Command[1:], args)...)
	cmd.Dir, cmd.Env = dir, a.Environ()
	return cmd
}

// Root is the top of Drover's source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// PinnedPath is the full path of a program that tools/agents installs.
func PinnedPath(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "tools", "agents", "node_modules", ".bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("the pinned %s is not installed; run make test: %v", name, err)
	}
	return path
}

// Isolated is a command with a made-up environment and a throwaway HOME. Each
// agent's helper adds its key and the stub's address.
func Isolated(t testing.TB, command ...string) Agent {
	t.Helper()
	home := Dir(t)
	tmp, bin := filepath.Join(home, "tmp"), filepath.Join(home, "bin")
	must(t, os.Mkdir(tmp, 0o700))
	must(t, os.Mkdir(bin, 0o700))
	// npm's launchers need node, whose own folder may also hold a person's agents.
	if node, err := exec.LookPath("node"); err == nil {
		must(t, os.Symlink(node, filepath.Join(bin, "node")))
	}
	return Agent{Command: command, Home: home, Env: map[string]string{
		"HOME": home, "TMPDIR": tmp, "PATH": bin + ":" + systemPath, "SHELL": "/bin/bash", "LANG": "C.UTF-8",
	}}
}

// Claude is the pinned Claude Code CLI, pointed at the stub model at url.
func Claude(t testing.TB, url string) Agent {
	t.Helper()
	a := Isolated(t, PinnedPath(t, "claude"))
	a.Env["ANTHROPIC_BASE_URL"] = url
	a.Env["ANTHROPIC_API_KEY"] = FakeKey
	a.Env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	a.Env["CLAUDE_CODE_TMPDIR"] = a.Env["TMPDIR"]
	a.Env["DISABLE_AUTOUPDATER"] = "1"
	return a
}
