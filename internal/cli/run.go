package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run PROMPT",
		Short: "Start a thread for this folder, and stream it until it settles",
		Long: `Starts a thread in a new git worktree, so your own checkout stays as it is.
A PROMPT of "-" is read from stdin. Ctrl-C stops the thread; closing the terminal
leaves it working.

` + waitingHelp,
		Example: `  drover run "fix the failing test"
  drover run --here --mode plan "how does the cache work?"
  drover run --agent codex --option effort=high --budget 5usd - < task.md
  id=$(drover run --detach --unattended "update the docs") && drover wait $id`,
		Args:              takes("PROMPT"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var thread api.NewThread
	cmd.Flags().BoolVar(&thread.Here, "here", false, "work in this folder itself, not in a new worktree")
	cmd.Flags().StringVar(&thread.Base, "base", "", "start the worktree from this git `REF` (default HEAD)")
	cmd.Flags().StringVar(&thread.Title, "title", "", "the thread's `TITLE` (default: from the prompt)")
	flags := a.messageFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, args []string) (err error) {
		if thread.Here && thread.Base != "" {
			return usagef("--base picks where a new worktree starts, so it cannot go with --here")
		}
		if thread.NewMessage, err = flags.message(ctx, args[0], a.in); err != nil {
			return err
		}
		if thread.Cwd, err = os.Getwd(); err != nil {
			return err
		}
		w, err := a.start(ctx, thread, flags)
		if err != nil {
			return err
		}
		return w.conclude(ctx, flags)
	})
	return cmd
}

// start creates a thread, and returns its watcher.
func (a *app) start(ctx context.Context, body api.NewThread, flags *messageFlags) (*watcher, error) {
	hub, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	if body.Mode, err = a.permittedMode(ctx, hub, body.Mode, ""); err != nil {
		return nil, err
	}
	if body.Attachments, err = flags.upload(ctx, hub); err != nil {
		return nil, err
	}
	late, cancel := sending(ctx)
	defer cancel()
	thread, err := hub.CreateThread(late, body)
	if err != nil {
		return nil, err
	}
	w := a.newWatcher(hub, thread)
	w.owner = true
	return w, nil
}
