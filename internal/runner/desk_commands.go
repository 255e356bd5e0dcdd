package runner

import (
	"context"
	"os"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// Commander is a driver that can tell an agent's own commands and skills in a folder.
type Commander interface {
	Commands(ctx context.Context, program agent.Program, cwd string) ([]api.Command, error)
}

func (r *runner) agentCommands(ctx context.Context, name, cwd string) (api.CommandList, error) {
	if _, err := os.ReadDir(cwd); err != nil {
		return api.CommandList{}, pathError(cwd, err)
	}
	a, err := r.agents.find(ctx, name)
	if err != nil {
		return api.CommandList{}, err
	}
	commands, err := r.desk.commands.get(a.Name+"\x00"+cwd, 30*time.Second, func() (commands []api.Command, err error) {
		commander, can := r.agents.drivers[a.Driver].(Commander)
		if !can {
			return nil, nil
		}
		ctx, cancel := context.WithTimeout(r.ctx, probePatience) // the next keystroke wants it too
		defer cancel()
		err = r.agents.with(ctx, a, func(_ agent.Driver, program agent.Program) (err error) {
			commands, err = commander.Commands(ctx, program, cwd)
			return err
		})
		return commands, err
	})
	return api.CommandList{Commands: append([]api.Command{}, commands...)}, err
}
