package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) renameCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rename THREAD TITLE",
		Short:             "Give a thread another title; its branch keeps its name",
		Example:           `  drover rename 3fa8 "Fix the parser"`,
		Args:              takes("THREAD", "TITLE"),
		ValidArgsFunction: a.completeThreads,
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
			if strings.TrimSpace(args[1]) == "" {
				return usagef("TITLE is empty")
			}
			receipt, err := hub.Edit(ctx, args[0], api.Edit{Title: args[1]})
			if err != nil {
				return err
			}
			thread, err := hub.Thread(ctx, receipt.ThreadID)
			if err != nil {
				return err
			}
			return a.print(thread, func() { a.out.printf("%s  %s\n", thread.ID, thread.Title) })
		}),
	}
}
