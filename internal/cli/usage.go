package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

var usageGroups = []string{"day", "project", "agent", "model"}

func (a *app) usageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show tokens and cost by day, project, agent and model",
		Long: `Shows what the agents reported. Input includes cached tokens, and output includes
reasoning. A cost that an agent does not report is left out of the sums.`,
		Example: "  drover usage\n  drover usage --by project --since 7d\n  drover usage --by day,model --since 2026-12-01",
		Args:    takes(),
	}
	by := cmd.Flags().StringSlice("by", usageGroups, "the `GROUPS` to add up by")
	since := cmd.Flags().String("since", "", "from this `DAY`: YYYY-MM-DD, or 7d for the last 7 days")
	completeFlag(cmd, "by", completeWords(usageGroups...))
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, _ []string) error {
		if len(*by) == 0 || slices.ContainsFunc(*by, func(group string) bool { return !slices.Contains(usageGroups, group) }) {
			return usagef("--by takes day, project, agent and model, with commas between")
		}
		day, err := parseDay(*since, time.Now())
		if err != nil {
			return err
		}
		usage, err := hub.Usage(ctx, *by, day)
		if err != nil {
			return err
		}
		return a.print(usage, func() { printUsage(a.out, *by, usage) })
	})
	return cmd
}

func parseDay(text string, now time.Time) (string, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil && days > 0 {
			return now.AddDate(0, 0, 1-int(days)).Format(time.DateOnly), nil
		}
	}
	if _, err := time.Parse(time.DateOnly, text); err != nil && text != "" {
		return "", usagef("--since takes a day as YYYY-MM-DD, or a number of days such as 7d")
	}
	return text, nil
}

func printUsage(s *screen, by []string, usage api.Usage) {
	if len(usage.Rows) == 0 {
		s.printf("No usage has been reported.\n")
		return
	}
	figures := func(a api.Amount) []styled {
		if a.Total() == 0 {
			return []styled{dim(notReported), dim("-"), dim("-"), plain(cost(a.CostUSD))}
		}
		return []styled{plain(count(a.InputTokens)), plain(count(a.CachedInputTokens)), plain(count(a.OutputTokens)), plain(cost(a.CostUSD))}
	}
	rows := [][]styled{header(strings.Fields(strings.ToUpper(strings.Join(by, " ")) + " INPUT CACHED OUTPUT COST")...)}
	for _, row := range usage.Rows {
		groups := map[string]string{"day": row.Day, "project": row.Project, "agent": row.Agent, "model": row.Model}
		var cells []styled
		for _, group := range by {
			cells = append(cells, plain(cmp.Or(groups[group], "-")))
		}
		rows = append(rows, append(cells, figures(row.Amount)...))
	}
	total := append(make([]styled, len(by)), figures(usage.Total)...)
	total[0] = bold("Total")
	if usage.Total.CostUSD != nil && slices.ContainsFunc(usage.Rows, func(row api.UsageRow) bool { return row.CostUSD == nil }) {
		total[len(total)-1].text = "at least " + cost(usage.Total.CostUSD)
	}
	s.table("", append(rows, total))
}
