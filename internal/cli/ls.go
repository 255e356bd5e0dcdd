package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) lsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List threads, most recently active first",
		Example: "  drover ls\n  drover ls --all -n 200\n  drover ls --json | jq -r '.[] | select(.status == \"blocked\") | .id'",
		Args:    takes(),
	}
	var query api.ThreadQuery
	limit := cmd.Flags().IntP("limit", "n", 50, "list at most `N` threads; 0 lists all")
	cmd.Flags().BoolVarP(&query.All, "all", "a", false, "list the children of threads too")
	cmd.Flags().BoolVar(&query.Archived, "archived", false, "list the archived and removed threads instead")
	cmd.Flags().StringVar(&query.Parent, "parent", "", "list the children of this `THREAD`")
	completeFlag(cmd, "parent", a.completeThreads)
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, _ []string) error {
		if *limit < 0 {
			return usagef("--limit cannot be negative")
		}
		threads := []api.ThreadSummary{}
		for {
			if query.Limit = 100; *limit > 0 {
				query.Limit = min(query.Limit, *limit-len(threads))
			}
			page, err := hub.Threads(ctx, query)
			if err != nil {
				return err
			}
			threads = append(threads, page.Threads...)
			if query.Before = page.Next; page.Next == "" || *limit > 0 && len(threads) >= *limit {
				break
			}
		}
		switch {
		case len(threads) == 0 && query.Archived:
			a.err.printf("No archived threads.\n")
		case len(threads) == 0:
			a.err.printf("No threads. Start one with: drover run \"…\"\n")
		case query.Before != "":
			defer a.err.printf("%s\n", dim("There are more; --limit 0 lists all."))
		}
		return a.print(threads, func() { printThreads(a.out, threads) })
	})
	return cmd
}

func printThreads(s *screen, threads []api.ThreadSummary) {
	if len(threads) == 0 {
		return
	}
	rows := [][]styled{header("ID", "STATUS", "AGENT", "PROJECT", "ACTIVE", "TITLE")}
	for _, t := range threads {
		title := brief(t.Title, 70)
		if t.ParentID != nil {
			title = "↳ " + title
		}
		rows = append(rows, []styled{
			plain(t.ID), standing(t), plain(t.Agent), plain(filepath.Base(t.Project)), dim(ago(t.UpdatedAt)), plain(title),
		})
	}
	s.table("", rows)
}

// standing is a thread's status, with what else would make a person look.
func standing(t api.ThreadSummary) styled {
	text := string(t.Status)
	switch {
	case t.Unreachable:
		return red("unreachable (" + t.Runner + ", " + text + ")")
	case t.Operation != "":
		return cyan(text + " (" + string(t.Operation) + ")")
	case t.RemovedAt != nil:
		return dim(text + " (removed)")
	case t.Status == api.ThreadArchived:
		return dim(text)
	case t.Limit != nil && t.Limit.Until != nil:
		return yellow(text + " until " + clock(*t.Limit.Until))
	case t.Limit != nil:
		return yellow(text + " (" + string(t.Limit.Kind) + ")")
	case t.Status == api.ThreadIdle && t.LastRun == api.RunFailed:
		return red(text + " (failed)")
	case t.Held:
		return yellow(text + " (stopped)")
	case t.Attention != "":
		return yellow(text + " (needs a look)")
	case t.Merged:
		return green(text + " (merged)")
	}
	return status(t.Status)
}
