package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) archiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archive THREAD | --merged | --idle TIME",
		Short: "End a thread's processes, and pack its worktree away",
		Long: `Stops a thread and its children, ends their processes and frees their worktrees.
Every commit and every file is kept, ignored ones too, apart from folders that tools
make again, such as node_modules. "drover unarchive" brings it all back.

--merged and --idle take the settled threads of every project. Given both, a thread
must meet both.`,
		Example:           "  drover archive 3fa8\n  drover archive --merged\n  drover archive --idle 7d --dry-run",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeThreads,
	}
	var sweep api.Sweep
	cmd.Flags().BoolVar(&sweep.Merged, "merged", false, "every thread whose work is all in its base branch")
	cmd.Flags().Func("idle", "every thread that has done nothing for this `TIME`, such as 7d or 12h", func(text string) (err error) {
		sweep.IdleSeconds, err = parseSeconds(text)
		return err
	})
	cmd.Flags().BoolVar(&sweep.DryRun, "dry-run", false, "with --merged or --idle, only list them")
	cmd.RunE = a.forPerson("archive a thread", func(ctx context.Context, hub *api.Client, args []string) error {
		switch many := sweep.Merged || sweep.IdleSeconds > 0; {
		case many && len(args) == 0:
			return a.sweep(ctx, hub, sweep)
		case len(args) == 0 || args[0] == "":
			return usagef("archive needs THREAD, --merged or --idle")
		case many || sweep.DryRun:
			return usagef("--merged, --idle and --dry-run pick the threads themselves, so they cannot go with THREAD")
		}
		thread, err := hub.Archive(ctx, args[0])
		if err != nil {
			return err
		}
		return a.print(thread, func() { a.out.printf("Archived %s. Bring it back with: drover unarchive %[1]s\n", thread.ID) })
	})
	return cmd
}

func parseSeconds(text string) (int64, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil && days > 0 {
			return int64(days) * 24 * 60 * 60, nil
		}
	}
	if d, err := time.ParseDuration(text); err == nil && d >= time.Second {
		return int64(d / time.Second), nil
	}
	return 0, errors.New("give a time of a second or more, such as 7d, 12h or 30m")
}

func (a *app) sweep(ctx context.Context, hub *api.Client, sweep api.Sweep) error {
	swept, err := hub.Sweep(ctx, sweep)
	if err != nil {
		return err
	}
	if err := a.print(swept, func() { printThreads(a.out, swept.Threads) }); err != nil {
		return err
	}
	if n := plural(len(swept.Threads), "thread"); sweep.DryRun {
		a.err.printf("This would archive %s.\n", n)
	} else {
		a.err.printf("Archived %s.\n", n)
	}
	if len(swept.Problems) > 0 {
		return errors.New(strings.Join(swept.Problems, "\n"))
	}
	return nil
}

func (a *app) unarchiveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "unarchive THREAD",
		Short:             "Bring back a thread that is archived or removed, with its worktree",
		Example:           "  drover ls --archived\n  drover unarchive 3fa8",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeArchived,
		RunE: a.forPerson("unarchive a thread", func(ctx context.Context, hub *api.Client, args []string) error {
			thread, err := hub.Unarchive(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(thread, func() { a.out.printf("Thread %s is back, in %s\n", thread.ID, thread.Cwd) })
		}),
	}
}

func (a *app) rmCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rm THREAD",
		Short: "Archive a thread, and delete it for good after a week",
		Long: `Archives a thread and its children. After a week (keepRemoved in the config), their
conversations, checkpoints and uncommitted files are deleted for good. A branch
with commits of its own stays. Until then, "drover unarchive" brings it all back.`,
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
		RunE: a.forPerson("remove a thread", func(ctx context.Context, hub *api.Client, args []string) error {
			thread, err := hub.Remove(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(thread, func() {
				a.out.printf("Removed %s. Until it is deleted for good, bring it back with: drover unarchive %[1]s\n", thread.ID)
			})
		}),
	}
}
