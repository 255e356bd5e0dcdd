package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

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
  drover run --prove "fix the rounding"
  drover run --prove --agent claude,codex "fix the rounding"    # and rank them
  drover run --pr 42 "deal with the review"
  drover run --agent codex --option effort=high --budget 5usd - < task.md
  id=$(drover run --detach --unattended "update the docs") && drover wait $id`,
		Args:              takes("PROMPT"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var thread api.NewThread
	cmd.Flags().BoolVar(&thread.Here, "here", false, "work in this folder itself, not in a new worktree")
	cmd.Flags().StringVar(&thread.Base, "base", "", "start the worktree from this git `REF` (default HEAD)")
	cmd.Flags().StringVar(&thread.Branch, "branch", "", "the worktree's branch, by its `NAME`: a new one, or one that is not checked out")
	worktree := cmd.Flags().String("worktree", "", "work in the existing worktree at this `PATH`")
	cmd.Flags().IntVar(&thread.PullRequest, "pr", 0, "start from the head of pull request `N`")
	completeFlag(cmd, "worktree", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	cmd.MarkFlagsMutuallyExclusive("here", "worktree", "branch", "pr")
	cmd.MarkFlagsMutuallyExclusive("base", "worktree", "pr")
	cmd.Flags().StringVar(&thread.Title, "title", "", "the thread's `TITLE` (default: from the prompt)")
	cmd.Flags().StringVar(&thread.On, "on", "", "work on this `RUNNER`: a name, a label, or any; uncommitted changes go along")
	cmd.Flags().BoolVar(&thread.SendIncluded, "send-included", false, "let what .worktreeinclude lists go to other machines")
	flags := a.messageFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, args []string) (err error) {
		if thread.Here && thread.Base != "" {
			return usagef("--base picks where a new worktree starts, so it cannot go with --here")
		}
		if cmd.Flags().Changed("pr") && thread.PullRequest < 1 {
			return usagef("--pr takes the number of a pull request")
		}
		if thread.NewMessage, err = flags.message(ctx, args[0], a.in); err != nil {
			return err
		}
		if thread.Cwd, err = filepath.Abs(*worktree); err != nil {
			return err
		}
		if cmd.Flags().Changed("worktree") {
			if _, err := os.Stat(filepath.Join(thread.Cwd, ".git")); *worktree == "" || err != nil && a.remote.URL == "" {
				return usagef("%q is not the top of a worktree; `git worktree list` lists them", *worktree)
			}
			thread.Here = true
		}
		if strings.Contains(thread.Agent, ",") {
			return a.runContest(ctx, thread, flags)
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
