package store

import (
	"cmp"
	"slices"

	"github.com/drover-dev/drover/api"
)

// Usage sums what was spent from a day on, grouped by any of day, project, agent and model.
func (s *Store) Usage(since string, by []string) (api.Usage, error) {
	return read(s, func(c *conn) (api.Usage, error) {
		rows, err := c.Usage(background, since)
		kept := func(name, value string) string {
			if slices.Contains(by, name) {
				return value
			}
			return ""
		}
		usage, places := api.Usage{Rows: []api.UsageRow{}}, map[api.UsageRow]int{}
		for _, row := range rows {
			group := api.UsageRow{Day: kept("day", row.Day), Project: kept("project", row.Project), Agent: kept("agent", row.Agent), Model: kept("model", row.Model)}
			i, known := places[group]
			if !known {
				i, places[group], usage.Rows = len(usage.Rows), len(usage.Rows), append(usage.Rows, group)
			}
			amount := api.Amount{Tokens: api.Tokens{InputTokens: row.Input, CachedInputTokens: row.Cached, OutputTokens: row.Output, ReasoningTokens: row.Reasoning}}
			if row.Cost.Valid {
				amount.CostUSD = &row.Cost.Float64
			}
			usage.Rows[i].Add(amount)
			usage.Total.Add(amount)
		}
		slices.SortFunc(usage.Rows, func(a, b api.UsageRow) int {
			return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Project, b.Project), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
		})
		return usage, err
	})
}
