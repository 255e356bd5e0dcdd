package codex

import (
	"context"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// Commands lists the skills that Codex has in a folder. Its slash commands belong to its own terminal interface.
func (*driver) Commands(ctx context.Context, program agent.Program, cwd string) (commands []api.Command, err error) {
	srv, err := startServer(program)
	if err != nil {
		return nil, err
	}
	defer srv.close()
	if err := srv.await(ctx); err != nil {
		return nil, err
	}
	reply, err := srv.conn.Call(ctx, "skills/list", map[string][]string{"cwds": {cwd}})
	for _, skill := range reply.Get("data.0.skills").Array() {
		if name := skill.Get("name").Str; skill.Get("enabled").Bool() {
			commands = append(commands, api.Command{Name: name, Insert: "$" + name, Description: skill.Get("description").Str})
		}
	}
	return commands, err
}
