package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) upCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "up",
		Short: "Start the hub in the background, if it is not running",
		Args:  takes(),
		RunE:  action(func(ctx context.Context, _ []string) error { return a.up(ctx) }),
	}
}

func (a *app) up(ctx context.Context) error {
	hub, err := a.connect(ctx)
	if err != nil {
		return err
	}
	status, err := hub.Status(ctx)
	if err != nil {
		return err
	}
	return a.print(status, func() { a.out.printf("The hub listens at %s (pid %d)\n", status.URL, status.HubPID) })
}
