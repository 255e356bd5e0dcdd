// Drover runs coding agents, many at a time, and keeps their work through restarts.
package main

import (
	"context"
	"os"

	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/acp"
	"github.com/drover-dev/drover/internal/agent/claude"
	"github.com/drover-dev/drover/internal/agent/codex"
	"github.com/drover-dev/drover/internal/agent/opencode"
	"github.com/drover-dev/drover/internal/cli"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/hub/server"
	"github.com/drover-dev/drover/internal/runner"
)

func main() {
	os.Exit(cli.Main(cli.Programs{
		Serve: server.Serve,
		Down:  server.Down,
		Runner: func(ctx context.Context, h home.Home) error {
			return runner.Serve(ctx, h, map[string]agent.Driver{
				"claude": claude.New(), "codex": codex.New(), "opencode": opencode.New(), "acp": acp.New(),
			})
		},
	}))
}
