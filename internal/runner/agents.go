package runner

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/process"
)

// agents finds the configured agents on this machine, and remembers what they say of themselves.
type agents struct {
	r       *runner
	drivers map[string]agent.Driver
	// widen adds the PATH of the user's terminal, once. It runs their shell's start-up files, so it waits until an
	// agent is not found or does not start.
	widen func()
	// windows holds the size of a context in tokens, by agent and model, once a run has shown it.
	windows sync.Map

	mu     sync.Mutex // covers the fields below
	path   string
	probes map[string]*probe
	quota  map[string][]api.Quota
}

func newAgents(r *runner, drivers map[string]agent.Driver) *agents {
	as := &agents{r: r, drivers: drivers, path: os.Getenv("PATH"), probes: map[string]*probe{}, quota: map[string][]api.Quota{}}
	as.widen = sync.OnceFunc(func() {
		login, err := process.LoginPath(r.ctx, os.Environ())
		if err != nil {
			r.log.Warn("cannot read the PATH of the login shell", "error", err)
		}
		as.mu.Lock()
		defer as.mu.Unlock()
		dirs := filepath.SplitList(as.path)
		for _, dir := range filepath.SplitList(login) {
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
		as.path = strings.Join(dirs, string(filepath.ListSeparator))
		os.Setenv("PATH", as.path) // for git, and the filters that it runs
	})
	return as
}

func (as *agents) currentPath() string {
	as.mu.Lock()
	defer as.mu.Unlock()
	return as.path
}

// environ is the user's environment, less Drover's secrets, with more variables.
func (as *agents) environ(more map[string]string) (entries []string) {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	env["PATH"] = as.currentPath()
	for _, name := range []string{"DROVER_TOKEN", "DROVER_URL", home.ThreadVariable} {
		delete(env, name)
	}
	maps.Copy(env, more)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// program says how to run an agent.
func (as *agents) program(a config.Agent) (program agent.Program, err error) {
	program = agent.Program{Name: a.Name, Command: slices.Clone(a.Command), Env: as.environ(a.Env), Processes: as.r.keeper}
	path := program.Getenv("PATH")
	if program.Command[0], err = process.LookPath(a.Command[0], path); err != nil {
		return program, api.Errorf(http.StatusConflict, "the agent %s is not installed: there is no program %s. Install it, or set agents.%[1]s.command in %[3]s. The PATH used is %[4]s",
			a.Name, a.Command[0], as.r.home.Config(), path)
	}
	return program, nil
}

// with calls use for an agent. If that fails, and the user's terminal has a longer PATH, it tries once more with that.
func (as *agents) with(ctx context.Context, a config.Agent, use func(agent.Driver, agent.Program) error) error {
	for {
		path := as.currentPath()
		program, err := as.program(a)
		if err == nil {
			err = use(as.drivers[a.Driver], program)
		}
		if err == nil || ctx.Err() != nil || errors.Is(err, agent.ErrSessionLost) {
			return err
		}
		if as.widen(); as.currentPath() == path {
			return err
		}
	}
}

// find returns an agent that is installed. No name means the default one.
func (as *agents) find(ctx context.Context, name string) (config.Agent, error) {
	settings, err := as.r.config.Get()
	if err != nil {
		return config.Agent{}, api.Errorf(http.StatusConflict, "%v\nMend the config, and send the message again", err)
	}
	candidates := settings.Candidates()
	if name == "" {
		name = settings.DefaultAgent
	}
	if i := slices.IndexFunc(candidates, func(a config.Agent) bool { return a.Name == name }); i >= 0 {
		return candidates[i], as.with(ctx, candidates[i], func(agent.Driver, agent.Program) error { return nil })
	}
	if name != "" {
		var names []string
		for _, a := range slices.DeleteFunc(candidates, func(a config.Agent) bool { return a.Found && !as.installed(a) }) {
			names = append(names, a.Name)
		}
		return config.Agent{}, api.Errorf(http.StatusBadRequest, "there is no agent %.60q; choose from: %s", name, strings.Join(names, ", "))
	}
	for range 2 {
		if i := slices.IndexFunc(candidates, as.installed); i >= 0 {
			return candidates[i], nil
		}
		as.widen()
	}
	if len(candidates) > 0 && !candidates[0].Found {
		return as.find(ctx, candidates[0].Name)
	}
	return config.Agent{}, api.Errorf(http.StatusConflict, "no agent is installed. Install one (as with `npm install -g @anthropic-ai/claude-code`) and sign in to it, "+
		"or name one under `agents` in %s; `drover demo` needs none. The PATH used is %s", as.r.home.Config(), as.currentPath())
}

func (as *agents) installed(a config.Agent) bool {
	_, err := as.program(a)
	return err == nil
}

// existing returns the agents that the config lists or, if it lists none, the well-known ones that are installed.
func (as *agents) existing() []config.Agent {
	candidates := as.r.settings().Candidates()
	if slices.ContainsFunc(candidates, func(a config.Agent) bool { return !as.installed(a) }) {
		as.widen()
	}
	return slices.DeleteFunc(candidates, func(a config.Agent) bool { return a.Found && !as.installed(a) })
}

// fallback lists the installed agents that the config names for when this one is at a limit.
func (as *agents) fallback(name string) (names []string) {
	byName := map[string]config.Agent{}
	for _, a := range as.r.settings().Candidates() {
		byName[a.Name] = a
	}
	for _, other := range byName[name].OnLimit {
		if a, known := byName[other]; known && as.installed(a) {
			names = append(names, other)
		}
	}
	return names
}

// historyBytes is how much history a model is told: about a quarter of its window, at four bytes to a token. Until it
// has answered once, that is taken to be a small one.
func (as *agents) historyBytes(name, model string) int {
	if window, known := as.windows.Load([2]string{name, model}); known {
		return int(min(window.(int64), 400_000))
	}
	return 64_000
}

// noteQuota keeps the newest report of each window of an agent's account.
func (as *agents) noteQuota(name string, windows []api.Quota) {
	as.mu.Lock()
	defer as.mu.Unlock()
	kept := slices.DeleteFunc(slices.Clone(as.quota[name]), func(old api.Quota) bool {
		return slices.ContainsFunc(windows, func(q api.Quota) bool { return q.Window == old.Window })
	})
	as.quota[name] = append(kept, windows...)
}
