package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/internal/config"
)

func (a *app) restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart",
		Short: "Start the hub again, leaving the agents working",
		Long:  "Replaces the hub, as after an upgrade or a change of \"listen\". Agents work on\nmeanwhile, and nothing that they say is lost.",
		Args:  takes(),
	}
	tunnel := tunnelFlag(cmd)
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if err := a.local("restart"); err != nil {
			return err
		}
		if err := a.ownHub(); err != nil {
			return err
		}
		if _, err := config.Open(a.home.Config()).Get(); err != nil {
			return fmt.Errorf("nothing was restarted, because a new hub could not start: %w", err)
		}
		if err := a.replaceHub(ctx); err != nil {
			return err
		}
		return a.up(ctx, *tunnel)
	})
	return cmd
}

// replaceHub stops the hub, and has the service start the next one if there is a service.
func (a *app) replaceHub(ctx context.Context) error {
	if unit, err := a.service(); err == nil && unit.Installed() {
		if err = a.throughService(ctx, unit.Restart); err == nil {
			return nil
		}
		a.err.printf("The hub starts without its service: %s\n", err)
	}
	return a.stopHub(ctx)
}
