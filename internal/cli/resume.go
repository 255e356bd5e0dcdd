package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) resumeCommand() *cobra.Command {
	var budget budgetFlag
	cmd := &cobra.Command{
		Use:               "resume THREAD",
		Short:             "Release a stopped or paused thread's inbox",
		Long:              "Lets the messages in a thread's inbox run, in order, and returns at once.",
		Example:           "  drover resume 3fa8\n  drover resume 3fa8 --budget 10usd   # after its budget was spent",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
			receipt, err := hub.Resume(ctx, args[0], api.Resume{Budget: budget.value})
			if err != nil {
				return err
			}
			t, err := hub.Thread(ctx, receipt.ThreadID)
			if err != nil {
				return err
			}
			return a.print(t, func() {
				switch {
				case t.Limit != nil:
					a.out.printf("%s\n", describeLimit(*t.Limit))
				case t.Status == api.ThreadIdle:
					a.out.printf("Resumed %s. Nothing waits in its inbox; go on with: drover send %s \"…\"\n", t.ID, t.ID)
				default:
					a.out.printf("Resumed %s. Follow it with: drover wait %s\n", t.ID, t.ID)
				}
			})
		}),
	}
	cmd.Flags().Var(&budget, "budget", budgetHelp)
	return cmd
}
