package opencode

import (
	"context"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// Commands lists the commands that OpenCode has in a folder. To tell, it loads that folder's settings and plugins.
func (d driver) Commands(ctx context.Context, program agent.Program, cwd string) ([]api.Command, error) {
	s, err := d.lease(ctx, agent.Spec{Program: program, Cwd: cwd}, nil)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if _, err := s.wire.profiles(ctx); err != nil { // which waits until the folder has been loaded
		return nil, err
	}
	listed, err := s.wire.commands(ctx)
	commands := []api.Command{{Name: "compact", Insert: "/compact"}}
	for _, c := range listed {
		commands = append(commands, api.Command{Name: c.Name, Insert: "/" + c.Name})
	}
	return commands, err
}
