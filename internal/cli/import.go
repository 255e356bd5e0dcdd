package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [ID]",
		Short: "List an agent's existing conversations, or adopt one as a thread",
		Long: `Lists the conversations that your agents keep outside Drover. Given an id, or the
start of one, it makes that a thread with its history. The original is not changed.`,
		Example:           "  drover import\n  drover import 7b1e",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	agent := cmd.Flags().String("agent", "", "only the conversations of the agent with this `NAME`")
	completeFlag(cmd, "agent", a.completeAgents)
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
		list, err := hub.Conversations(ctx)
		if err != nil {
			return err
		}
		prefix := strings.Join(args, "")
		found := slices.DeleteFunc(append([]api.Conversation{}, list.Conversations...), func(c api.Conversation) bool {
			return *agent != "" && c.Agent != *agent || !strings.HasPrefix(c.ID, prefix)
		})
		switch {
		case prefix == "":
			return a.print(found, func() { a.printConversations(found) })
		case len(found) == 0:
			return usagef("no conversation's id starts with %s; `drover import` lists them", prefix)
		case len(found) > 1:
			return usagef("%d conversations start with %s; give more of the id, or --agent", len(found), prefix)
		}
		thread, err := hub.Import(ctx, api.Import{Agent: found[0].Agent, ID: found[0].ID})
		if err != nil {
			return err
		}
		a.err.printf("Adopted \"%s\". Go on with: drover send %s \"…\"\n", brief(thread.Title, 70), thread.ID)
		return a.print(thread, func() { a.out.printf("%s\n", thread.ID) })
	})
	return cmd
}

func (a *app) printConversations(conversations []api.Conversation) {
	if len(conversations) == 0 {
		a.err.printf("No conversation was found to import.\n")
		return
	}
	rows := [][]styled{header("ID", "AGENT", "ACTIVE", "THREAD", "FOLDER", "TITLE")}
	for _, c := range conversations {
		rows = append(rows, []styled{plain(c.ID), plain(c.Agent), dim(ago(c.UpdatedAt)), plain(c.ThreadID), plain(c.Cwd), plain(brief(c.Title, 60))})
	}
	a.out.table("", rows)
	a.err.printf("%s\n", dim("Adopt one with: drover import ID"))
}
