package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/config"
)

const probePatience = 30 * time.Second

// probe is one asking of an agent about itself.
type probe struct {
	// of stands for the program that was asked, so that an upgrade or a change of config asks again.
	of   string
	done chan struct{}
	info agent.Info
	err  error
}

// probe returns what an agent says of itself. Only a good answer is kept, since a person may be mending a bad one.
func (as *agents) probe(ctx context.Context, a config.Agent, fresh bool) (agent.Info, error) {
	of := fmt.Sprint(a.Driver, a.Command, a.Env)
	if program, err := as.program(a); err == nil {
		if file, err := os.Stat(program.Command[0]); err == nil {
			of += fmt.Sprint(file.ModTime(), file.Size())
		}
	}
	as.mu.Lock()
	p := as.probes[a.Name]
	if p == nil || p.of != of || fresh {
		p = &probe{of: of, done: make(chan struct{})}
		as.probes[a.Name] = p
		as.r.wg.Go(func() { as.ask(a, p) })
	}
	as.mu.Unlock()
	select {
	case <-p.done:
		return p.info, p.err
	case <-ctx.Done():
		return agent.Info{}, ctx.Err()
	}
}

func (as *agents) ask(a config.Agent, p *probe) {
	defer close(p.done)
	ctx, cancel := context.WithTimeout(as.r.ctx, probePatience)
	defer cancel()
	p.err = as.with(ctx, a, func(driver agent.Driver, program agent.Program) (err error) {
		p.info, err = driver.Probe(ctx, program)
		return err
	})
	as.mu.Lock()
	defer as.mu.Unlock()
	if (p.err != nil || p.info.Problem != "") && as.probes[a.Name] == p {
		delete(as.probes, a.Name)
	}
}

// compile is the one place where a selection meets its agent's catalog. With nothing chosen the agent is not asked.
func (as *agents) compile(ctx context.Context, a config.Agent, selection api.Selection) (agent.Catalog, api.Applied, error) {
	var info agent.Info
	if _, alone := as.drivers[a.Driver].(agent.SelfCompiler); !alone && (selection.Model != "" || len(selection.Options) > 0) {
		var err error
		if info, err = as.probe(ctx, a, false); err != nil {
			return nil, api.Applied{}, err
		}
	}
	catalog := agent.NewCatalog(info.Models, a.CustomModels)
	return catalog, as.drivers[a.Driver].Compile(catalog, selection), nil
}

// list asks every agent at once. One that is broken harms no other.
func (as *agents) list(ctx context.Context, fresh bool) api.AgentList {
	existing := as.existing()
	preferred, _ := as.find(ctx, "")
	list := api.AgentList{Agents: make([]api.Agent, len(existing))}
	var wg sync.WaitGroup
	for i, a := range existing {
		wg.Go(func() {
			info, err := as.probe(ctx, a, fresh)
			if err != nil {
				info.Problem = err.Error()
			}
			program, _ := as.program(a)
			if program.Command[0] == "" {
				program.Command = a.Command
			}
			as.mu.Lock()
			defer as.mu.Unlock()
			list.Agents[i] = api.Agent{
				Name: a.Name, Driver: a.Driver, Default: a.Name == preferred.Name, Command: program.Command,
				Version: info.Version, Problem: info.Problem, Notes: info.Notes, Models: agent.NewCatalog(info.Models, a.CustomModels),
				Quota: slices.DeleteFunc(slices.Clone(as.quota[a.Name]), func(q api.Quota) bool { return q.ResetsAt != nil && q.ResetsAt.Before(time.Now()) }),
			}
		})
	}
	wg.Wait()
	list.Path = as.currentPath()
	return list
}
