package cli

import (
	"context"

	"github.com/spf13/cobra"
)

// runnerCommand is how the hub starts its machine's runner.
func (a *app) runnerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runner", Hidden: true}
	cmd.AddCommand(&cobra.Command{
		Use:   "serve",
		Short: "Run this home's runner in the foreground",
		Args:  takes(),
		RunE:  action(func(ctx context.Context, _ []string) error { return a.programs.Runner(ctx, a.home) }),
	})
	return cmd
}
