package rig

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// Machine is another computer, with a home of its own and the scripted agent. It knows nothing of the rig's repository.
type Machine struct {
	*Rig
	Name string
	// Wire is its way to the hub.
	Wire *Wire
}

// Machine makes one that has not joined yet. In a test that has Namespaces, it gets a network namespace too.
func (r *Rig) Machine(name string) *Machine {
	r.T.Helper()
	m := &Machine{Name: name, Rig: &Rig{
		Agent: testkit.Isolated(r.T, r.Command[0]), T: r.T, Model: r.Model, Repo: testkit.Dir(r.T), Agents: map[string]testkit.Agent{},
	}}
	m.Drover = home.Home(filepath.Join(m.Home, ".drover"))
	m.Env["DROVER_HOME"], m.Env["PATH"] = string(m.Drover), r.Env["PATH"]
	m.Env["GORACE"] = "atexit_sleep_ms=0 log_path=" + filepath.Join(m.Home, "race")
	hub := func() string { return strings.TrimPrefix(r.Drover.Holder(home.Hub).URL, "http://") }
	model := r.Model.URL
	if inNamespaces() {
		space := newNamespace(r.T)
		m.Command = []string{space.wrap(r.Command[0])}
		m.Env["DROVER_ALLOW_PLAIN_HTTP"] = "1"
		m.Wire = newWire(r.T, space.gateway, hub)
		m.Wire.drop = func(on bool) { space.drop(m.Wire.URL, on) }
		model = newWire(r.T, space.gateway, func() string { return strings.TrimPrefix(r.Model.URL, "http://") }).URL
		if plain := "allowPlainHTTP: true"; !slices.Contains(r.settings, plain) {
			r.Set(plain)
		}
	} else {
		m.Wire = newWire(r.T, "127.0.0.1", hub)
	}
	m.Add("scripted", "claude", testkit.Scripted(r.T, model))
	r.T.Cleanup(m.close)
	return m
}

// Join has a new machine join the hub. The flags are for the invite.
func (r *Rig) Join(name string, flags ...string) *Machine {
	r.T.Helper()
	m := r.Machine(name)
	m.Do("runner", "join", r.Do(append([]string{"runner", "invite", "--name", name, "--url", m.Wire.URL}, flags...)...))
	r.Connected(name, true)
	return m
}

// Connected waits until the hub has a runner connected, or not.
func (r *Rig) Connected(name string, want bool) {
	r.T.Helper()
	r.Until("the hub knows how "+name+" is", func() bool {
		list, err := r.API().Runners(r.Ctx())
		r.Must(err)
		return slices.ContainsFunc(list.Runners, func(runner api.Runner) bool { return runner.Name == name && runner.Connected == want })
	})
}

// RunOn is Run on another machine.
func (r *Rig) RunOn(on, text string, mode api.Mode) string {
	r.T.Helper()
	return r.Create(api.NewThread{On: on, NewMessage: api.NewMessage{Text: text, Choice: api.Choice{Mode: mode}}})
}
