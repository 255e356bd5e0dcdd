// Package rig runs the real drover binary for a test: with a throwaway home, a repository, a stub model, and only the
// agents that the test adds. Every wait is on an event, and fails the test after testkit.Patience.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// Rig is one user of Drover.
type Rig struct {
	// Agent starts the binary, with a made-up environment.
	testkit.Agent
	T      testing.TB
	Model  *testkit.Stub
	Drover home.Home
	// Repo is where commands run. It starts with notes.txt, which holds "one\n".
	Repo string
	// Agents holds what Add was given.
	Agents map[string]testkit.Agent

	settings, agents []string
	client           *api.Client
}

// New makes a user whose stub model plays a YAML script. Add an agent before the first command.
func New(t testing.TB, script string) *Rig {
	t.Helper()
	binary := Binary(t)
	r := &Rig{Agent: testkit.Isolated(t, binary), T: t, Model: testkit.Model(t, script), Agents: map[string]testkit.Agent{}}
	r.Repo = testkit.Repo(t, map[string]string{"notes.txt": "one\n"})
	r.Drover = home.Home(filepath.Join(r.Home, ".drover"))
	r.Env["DROVER_HOME"] = string(r.Drover)
	r.Env["PATH"] = filepath.Dir(binary) + ":" + r.Env["PATH"]
	r.Env["BROWSER"] = "true" // so that none is ever opened
	r.Env["GORACE"] = "atexit_sleep_ms=0 log_path=" + filepath.Join(r.Home, "race")
	r.saveConfig()
	t.Cleanup(r.close)
	return r
}

// Scripted is New with the scripted agent, named "scripted".
func Scripted(t testing.TB, script string, flags ...string) *Rig {
	t.Helper()
	r := New(t, script)
	r.Add("scripted", "claude", testkit.Scripted(t, r.Model.URL, flags...))
	return r
}

// Claude is New with the pinned Claude Code, named "claude".
func Claude(t testing.TB, script string) *Rig {
	t.Helper()
	r := New(t, script)
	r.Add("claude", "claude", testkit.Claude(t, r.Model.URL))
	return r
}

// Add configures an agent. The first is the default. Each of more is another YAML entry, such as "onLimit: [other]".
func (r *Rig) Add(name, driver string, agent testkit.Agent, more ...string) {
	r.T.Helper()
	command, _ := json.Marshal(agent.Command)
	env, _ := json.Marshal(agent.Env)
	entries := append([]string{"driver: " + driver, "command: " + string(command), "env: " + string(env)}, more...)
	r.Agents[name] = agent
	r.agents = append(r.agents, fmt.Sprintf("\n  %s: {%s}", name, strings.Join(entries, ", ")))
	r.saveConfig()
}

// Set adds top-level lines to the config.
func (r *Rig) Set(lines ...string) {
	r.T.Helper()
	r.settings = append(r.settings, lines...)
	r.saveConfig()
}

func (r *Rig) saveConfig() {
	r.T.Helper()
	agents := strings.Join(r.agents, "")
	if agents == "" {
		agents = " {}" // so that none is ever found on PATH
	}
	lines := append([]string{"listen: 127.0.0.1:0", "agents:" + agents}, r.settings...)
	testkit.WriteFiles(r.T, string(r.Drover), map[string]string{"config.new": strings.Join(lines, "\n") + "\n"})
	r.Must(os.Rename(r.Drover.Path("config.new"), r.Drover.Config()))
}

func (r *Rig) close() {
	if down := r.Try("down"); down.Code != 0 {
		r.T.Errorf("drover down: %s", down.Stderr)
	}
	races, _ := filepath.Glob(filepath.Join(r.Home, "race.*"))
	for _, path := range races {
		report, _ := os.ReadFile(path)
		r.T.Errorf("%s", report)
	}
	for _, role := range []home.Role{home.Hub, home.Runner} {
		log, _ := os.ReadFile(r.Drover.Log(role))
		if bytes.Contains(log, []byte("panic")) {
			r.T.Errorf("the %s panicked", role)
		}
		if r.T.Failed() {
			r.T.Logf("%s.log:\n%s", role, log[max(0, len(log)-6000):])
		}
	}
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Ctx bounds one wait.
func (r *Rig) Ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	r.T.Cleanup(cancel)
	return ctx
}

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Start begins a command in Repo, and returns the function that waits for it.
func (r *Rig) Start(args ...string) (wait func() Result) {
	r.T.Helper()
	var stdout, stderr strings.Builder
	ctx, cancel := context.WithTimeout(context.Background(), 2*testkit.Patience)
	cmd := exec.CommandContext(ctx, r.Command[0], args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.Repo, r.Environ(), &stdout, &stderr
	if err := cmd.Start(); err != nil {
		cancel()
		r.T.Fatal(err)
	}
	return func() Result {
		defer cancel()
		_ = cmd.Wait() // the exit code says it all
		return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

// Try runs a command.
func (r *Rig) Try(args ...string) Result {
	r.T.Helper()
	return r.Start(args...)()
}

// Do runs a command that must succeed, and returns its stdout.
func (r *Rig) Do(args ...string) string {
	r.T.Helper()
	result := r.Try(args...)
	if result.Code != 0 {
		r.T.Fatalf("drover %q: exit %d\n%s%s", args, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// Fails runs a command that must exit with the code, and say each of the texts on stderr.
func (r *Rig) Fails(code int, args []string, texts ...string) Result {
	r.T.Helper()
	result := r.Try(args...)
	if result.Code != code {
		r.T.Fatalf("drover %q: exit %d, want %d\n%s%s", args, result.Code, code, result.Stdout, result.Stderr)
	}
	Contains(r.T, result.Stderr, texts...)
	return result
}

// API returns a client that follows the hub through restarts. The first call starts the hub.
func (r *Rig) API() *api.Client {
	r.T.Helper()
	if r.client == nil {
		r.Do("up")
		locate := func(context.Context) (api.Endpoint, error) {
			token, err := r.Drover.Token()
			return api.Endpoint{URL: r.Drover.Holder(home.Hub).URL, Token: token}, err
		}
		endpoint, err := locate(r.Ctx())
		r.Must(err)
		r.client = api.NewClient(endpoint)
		r.client.Relocate, r.client.Patience = locate, testkit.Patience
	}
	return r.client
}

// Kill ends the hub or the runner with SIGKILL, and returns when it is gone. The next command starts a hub again.
func (r *Rig) Kill(role home.Role) {
	r.T.Helper()
	pid := r.Drover.Holder(role).PID
	if pid <= 1 {
		r.T.Fatalf("there is no %s", role)
	}
	r.Must(syscall.Kill(pid, syscall.SIGKILL))
	r.Until(fmt.Sprint("the ", role, " is gone"), func() bool { return r.Drover.Holder(role).PID != pid })
}

// Crash kills the hub and starts another.
func (r *Rig) Crash() {
	r.T.Helper()
	r.Kill(home.Hub)
	r.Do("up")
}

// Until waits for what no event announces, such as the end of a process that is not ours.
func (r *Rig) Until(what string, done func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(testkit.Patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.T.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Alive reports whether a process is running. One that has ended and is not yet reaped is not.
func Alive(pid int) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", fmt.Sprint(pid)).Output()
	return err == nil && !bytes.HasPrefix(bytes.TrimSpace(state), []byte("Z"))
}
