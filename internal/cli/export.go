package cli

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "export THREAD",
		Short:             "Print a whole thread as Markdown, or with --json as JSON",
		Long:              "Prints every run and item of a thread, with long output in full. Attachments are\nonly named, and each child is a thread of its own.",
		Example:           "  drover export 3fa8 > thread.md\n  drover export 3fa8 --json | jq '.items | length'",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
			format := "markdown"
			if a.json {
				format = "json"
			}
			if a.out.tty == nil {
				return hub.Export(ctx, args[0], format, a.out.w)
			}
			var whole bytes.Buffer
			if err := hub.Export(ctx, args[0], format, &whole); err != nil {
				return err
			}
			return a.print(json.RawMessage(whole.Bytes()), func() { a.out.printf("%s", paragraph(whole.String())) })
		}),
	}
}
