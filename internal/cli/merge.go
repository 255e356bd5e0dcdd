package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

// forPerson is withHub for a command that a person must decide on, since it would let an agent act beyond its mode.
func (a *app) forPerson(what string, run func(context.Context, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.personOnly(what); err != nil {
			return actionError{err}
		}
		return a.withHub(run)(cmd, args)
	}
}

func (a *app) mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge THREAD",
		Short: "Commit a thread's work, and bring it into the branch that it started from",
		Long: `Commits the work in the thread's worktree, and brings it into a local branch. If
that branch is checked out, its files follow. Your uncommitted work is never
overwritten: the merge is refused if it is in the way. Nothing is pushed.

A conflict changes nothing in that branch, and exits with 1.`,
		Example: `  drover merge 3fa8
  drover merge 3fa8 --squash -m "Fix the parser"
  drover merge 3fa8 --hand-over   # on a conflict, the agent resolves it in its worktree`,
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
	}
	var merge api.Merge
	flags := cmd.Flags()
	flags.SortFlags = false
	squash := flags.Bool("squash", false, "add all the work as one commit")
	rebase := flags.Bool("rebase", false, "add a copy of each commit, with no merge commit")
	flags.StringVar(&merge.Into, "into", "", "the local `BRANCH` (default: the one that the thread started from)")
	flags.StringVarP(&merge.Message, "message", "m", "", "the commit's `MESSAGE` (default: the thread's title)")
	flags.BoolVar(&merge.HandOver, "hand-over", false, "on a conflict, ask the agent to resolve it")
	flags.BoolVar(&merge.Carried, "carried", false, carriedUsage)
	cmd.MarkFlagsMutuallyExclusive("squash", "rebase")
	completeFlag(cmd, "into", cobra.NoFileCompletions)
	cmd.RunE = a.forPerson("merge a thread", func(ctx context.Context, hub *api.Client, args []string) error {
		if *squash {
			merge.Method = "squash"
		} else if *rebase {
			merge.Method = "rebase"
		}
		merged, err := hub.Merge(ctx, args[0], merge)
		if err != nil {
			return err
		}
		if err := a.print(merged, func() { a.printMerged(args[0], merged, merge.HandOver) }); err != nil || len(merged.Conflicts) == 0 {
			return err
		}
		return exit(exitFailed)
	})
	return cmd
}

const carriedUsage = "include your uncommitted changes that the thread began with"

func (a *app) printSkipped(paths []string) {
	for _, path := range paths {
		a.err.printf("Left out, as it is of checkpoints: %s\n", path)
	}
	if len(paths) > 0 {
		a.err.printf("%s\n", dim("To include a huge file or a nested repository, commit it in the worktree yourself."))
	}
}

func (a *app) printMerged(thread string, merged api.Merged, handOver bool) {
	a.printSkipped(merged.Skipped)
	switch {
	case merged.Already:
		a.out.printf("%s already has all the work of this thread.\n", merged.Into)
	case len(merged.Conflicts) == 0:
		a.out.printf("Merged into %s, which is now at %.10s.\n", merged.Into, merged.Commit)
		a.err.printf("%s\n", dim("Free its worktree with: drover archive "+thread))
	default:
		a.err.printf("%s Nothing was merged. The work conflicts with %s in:\n", red("✗"), merged.Into)
		for _, path := range merged.Conflicts {
			a.err.printf("  %s\n", path)
		}
		if handOver {
			a.err.printf("The agent has been asked to resolve that. Follow it with `drover wait %s`, and then merge again.\n", thread)
		} else {
			a.err.printf("Add --hand-over to have the agent resolve that in its own worktree.\n")
		}
	}
}
