package cli

import (
	"bytes"
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/internal/stub"
)

func (a *app) stubCommand() *cobra.Command {
	model := &cobra.Command{
		Use:     "model SCRIPT",
		Short:   "Serve a model API that answers from a script, and print its address",
		Example: "  drover stub model script.yaml --listen 127.0.0.1:8099",
		Args:    takes("SCRIPT"),
	}
	listen := model.Flags().String("listen", "", "the `ADDRESS` to listen on (default: a free loopback port)")
	model.RunE = action(func(ctx context.Context, args []string) error {
		if a.json {
			return stub.ServeModel(ctx, args[0], *listen, urlAsJSON{a.out})
		}
		return stub.ServeModel(ctx, args[0], *listen, a.out.w)
	})
	agent := &cobra.Command{
		Use:                "agent",
		Short:              "Stand in for the Claude Code CLI, and play a script",
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return exit(stub.RunAgent(args, a.in, a.out.w, a.err.w))
		},
	}
	cmd := &cobra.Command{
		Use:   "stub",
		Short: "The scripted model and the scripted agent, for tests",
		Args:  takes(),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(model, agent)
	return cmd
}

// urlAsJSON turns the one line that the stub model prints into {"url": …}.
type urlAsJSON struct{ out *screen }

func (u urlAsJSON) Write(line []byte) (int, error) {
	return len(line), u.out.json(struct {
		URL string `json:"url"`
	}{string(bytes.TrimSpace(line))})
}
