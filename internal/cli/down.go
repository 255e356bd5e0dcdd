package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
)

func (a *app) downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Stop the hub, the runner and every agent",
		Long:  "Stops everything. Threads, inboxes and worktrees are kept, and no thread goes on\nuntil you resume it or send it a message.",
		Args:  takes(),
		RunE: action(func(ctx context.Context, _ []string) error {
			if err := a.local("down"); err != nil {
				return err
			}
			if err := a.down(ctx); err != nil {
				return err
			}
			return a.print(api.Status{Threads: []api.ThreadSummary{}}, func() { a.out.printf("Drover is down.\n") })
		}),
	}
}

func (a *app) down(ctx context.Context) error {
	if _, err := os.Stat(string(a.home)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var lock *home.Lock
	var err error
	if _, interrupted := poll(ctx, startLimit, func() bool {
		lock, err = a.home.Lock(stopping)
		return !errors.Is(err, home.ErrTaken)
	}); interrupted != nil {
		return interrupted
	}
	if lock != nil { // on a full disk there may be none, and stopping matters more
		defer lock.Release() //nolint:errcheck // it goes with the process anyway
	}
	if err := a.stopHub(ctx); err != nil {
		return err
	}
	return a.programs.Down(ctx, a.home)
}
