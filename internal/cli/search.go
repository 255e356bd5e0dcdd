package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) searchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search WORDS",
		Short: "Find words in all threads, newest first",
		Long: `Finds the messages, commands and titles that have all the words, in any case. The
last word may be the start of one. Archived threads are searched; removed ones,
reasoning and the output of tools are not.`,
		Example:           "  drover search flaky parser\n  drover search migrat --json | jq -r '.[].threadId'",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	limit := cmd.Flags().IntP("limit", "n", 30, "list at most `N` matches; 0 lists all")
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
		if *limit < 0 {
			return usagef("--limit cannot be negative")
		}
		matches := []api.Match{}
		for before := int64(0); ; {
			page, err := hub.Search(ctx, strings.Join(args, " "), 200, before)
			if err != nil {
				return err
			}
			if matches, before = append(matches, page.Matches...), page.Next; *limit > 0 && len(matches) > *limit {
				matches = matches[:*limit]
				defer a.err.printf("%s\n", dim("There are more; --limit 0 lists all."))
				break
			} else if before == 0 {
				break
			}
		}
		if len(matches) == 0 {
			a.err.printf("No thread has all those words.\n")
		}
		return a.print(matches, func() {
			for i, match := range matches {
				if i == 0 || match.ThreadID != matches[i-1].ThreadID {
					a.out.printf("%s  %s  %s\n", bold(match.ThreadID), bold(brief(match.Title, 70)), dim(ago(match.At)))
				}
				if match.Item != 0 {
					a.out.printf("  %s\n", match.Excerpt)
				}
			}
		})
	})
	return cmd
}
