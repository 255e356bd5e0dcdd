package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait THREAD",
		Short: "Stream a thread until it settles",
		Long: `Waits until a thread has no run, job or task left, and asks about its requests
meanwhile. Ctrl-C only stops the waiting.

` + waitingHelp,
		Example:           "  drover wait 3fa8\n  drover wait 3fa8 --json | jq -r .result",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
	}
	var flags messageFlags
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 0, "give up after this `TIME`, leaving the thread working")
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		w, err := a.attach(ctx, args[0])
		if err != nil {
			return err
		}
		return w.conclude(ctx, &flags)
	})
	return cmd
}

// attach returns a watcher of a thread, which shows only what happens from now on.
func (a *app) attach(ctx context.Context, id string) (*watcher, error) {
	hub, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	thread, err := hub.Thread(ctx, id)
	if err != nil {
		return nil, err
	}
	page, err := hub.Items(ctx, thread.ID, 0, 0)
	if err != nil {
		return nil, err
	}
	w := a.newWatcher(hub, thread)
	w.timeline.skip(page.Items)
	return w, nil
}
