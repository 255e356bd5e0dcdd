package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/internal/config"
)

func (a *app) restartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restart",
		Short: "Start the hub again, leaving the agents working",
		Long:  "Replaces the hub, as after an upgrade or a change of \"listen\". Agents work on\nmeanwhile, and nothing that they say is lost.",
		Args:  takes(),
		RunE: action(func(ctx context.Context, _ []string) error {
			if err := a.local("restart"); err != nil {
				return err
			}
			if _, err := config.Open(a.home.Config()).Get(); err != nil {
				return fmt.Errorf("nothing was restarted, because a new hub could not start: %w", err)
			}
			if err := a.stopHub(ctx); err != nil {
				return err
			}
			return a.up(ctx)
		}),
	}
}
