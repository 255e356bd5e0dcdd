package cli

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop THREAD",
		Short: "Interrupt a thread, its jobs and its children",
		Long: `Interrupts a thread, its jobs and its children, and holds its inbox until
"drover resume" or your next message. It returns once the thread has settled.`,
		Example:           "  drover stop 3fa8\n  drover stop 3fa8 --job b7k2   # only that job; \"drover show\" lists them",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
	}
	job := cmd.Flags().String("job", "", "end only the job with this `ID`")
	completeFlag(cmd, "job", a.completeJobs)
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
		if !cmd.Flags().Changed("job") {
			return a.stopThread(ctx, hub, args[0])
		}
		if *job == "" {
			return usagef("--job is empty; `drover show %s` lists the jobs", args[0])
		}
		receipt, err := hub.StopJob(ctx, args[0], *job)
		if err != nil {
			return err
		}
		return a.print(receipt, func() { a.out.printf("Stopping job %s.\n", *job) })
	})
	return cmd
}

func (a *app) stopThread(ctx context.Context, hub *api.Client, id string) error {
	receipt, err := hub.Stop(ctx, id)
	if err != nil {
		return err
	}
	thread, err := hub.Thread(ctx, receipt.ThreadID)
	for err == nil && thread.Held && !thread.Status.Settled() && thread.Status != api.ThreadLimited {
		if err = statusChange(ctx, hub, thread); err == nil {
			thread, err = hub.Thread(ctx, thread.ID)
		}
	}
	if err != nil {
		return err
	}
	return a.print(thread, func() {
		a.out.printf("Stopped %s.\n", thread.ID)
		if n := len(thread.Inbox); n > 0 {
			a.out.printf("Its inbox holds %s; release it with: drover resume %s\n", plural(n, "message"), thread.ID)
		}
	})
}

// statusChange waits until a thread may stand otherwise than when it was read.
func statusChange(ctx context.Context, hub *api.Client, thread api.Thread) error {
	for event, err := range hub.Events(ctx, api.EventQuery{After: thread.Seq, Thread: thread.ID}) {
		if event.Type == api.EventThreadStatus || api.HasStatus(err, http.StatusGone) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}
