package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Print the log, one JSON event a line",
		Long: `Prints the log as {seq, at, type, threadId, data}, one a line, from its start or
from --after. Sequence numbers rise, with gaps. --follow goes on across restarts
of the hub, with no event lost or repeated.`,
		Example: "  drover events --thread 3fa8\n  drover events --after -1 --follow | jq 'select(.type == \"run.ended\")'",
		Args:    takes(),
	}
	var query api.EventQuery
	cmd.Flags().StringVar(&query.Thread, "thread", "", "only the events of this `THREAD`")
	cmd.Flags().BoolVar(&query.Tree, "tree", false, "with --thread, those of its descendants too")
	cmd.Flags().Int64Var(&query.After, "after", 0, "only events after this `SEQ`; -1 is now")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new events")
	completeFlag(cmd, "thread", a.completeThreads)
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, _ []string) error {
		if query.After < api.Now {
			return usagef("--after takes a sequence number, or -1 for now")
		}
		if err := a.printEvents(ctx, hub, query, *follow); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return cmd
}

func (a *app) printEvents(ctx context.Context, hub *api.Client, query api.EventQuery, follow bool) error {
	for more := query.After != api.Now; more; {
		page, err := hub.Log(ctx, query, 0)
		if err != nil {
			return err
		}
		for _, event := range page.Events {
			if err := a.out.json(event); err != nil {
				return err
			}
		}
		query.After, more = page.Seq, page.More
	}
	if !follow {
		return nil
	}
	for event, err := range hub.Events(ctx, query) {
		if err == nil {
			err = a.out.json(event)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
