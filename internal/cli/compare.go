package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) compareCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compare THREAD THREAD…",
		Short: "Run each thread's tests against the others' changes, and rank them",
		Long: `Ranks settled threads that worked from the same commit: by their verdict, then by
how few proven rivals have a test that they fail, then by the share of their sites
that is guarded. A thread with no fresh proof runs nothing; see "drover prove
--thread". It exits with 1 unless the best one is proven.`,
		Example:           "  drover compare 3fa8 91c2",
		Args:              cobra.RangeArgs(2, api.MaxRivals),
		ValidArgsFunction: a.completeThreads,
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, ids []string) error {
			for _, id := range ids {
				thread, err := hub.Thread(ctx, id)
				if err == nil {
					_, err = a.permittedMode(ctx, hub, "", thread.Mode)
				}
				if err != nil {
					return err
				}
			}
			ranking, err := hub.Compare(ctx, ids...)
			if err != nil {
				return err
			}
			return a.concludeRanking(ranking, ranking)
		}),
	}
}

// concludeRanking prints a ranking, or with --json the value that holds it, and fails unless its best is proven.
func (a *app) concludeRanking(value any, ranking api.Ranking) error {
	if err := a.print(value, func() { printRanking(a.out, ranking) }); err != nil {
		return err
	}
	best := ranking.Attempts[0]
	if !best.Proof.Proven() {
		a.err.printf("\n%s None of them is proven.\n", red("✗"))
		return exit(exitFailed)
	}
	if !a.json {
		a.err.printf("\n%s\n  drover diff %s\n  drover merge %[2]s\n", bold("Next"), best.ThreadID)
	}
	return nil
}

func printRanking(s *screen, ranking api.Ranking) {
	rows := [][]styled{header("RANK", "THREAD", "AGENT", "RIVALS' TESTS", "PROOF")}
	var failures []string
	for _, attempt := range ranking.Attempts {
		var passed, failed, notRun int
		for _, rival := range ranking.Attempts {
			check := attempt.Against[rival.ThreadID]
			passed, failed, notRun = passed+len(check.Passed), failed+len(check.Failed), notRun+len(check.NotRun)
			if len(check.Failed) > 0 {
				failures = append(failures, fmt.Sprintf("%s (%s) fails these tests of %s (%s): %s",
					attempt.Agent, attempt.ThreadID, rival.Agent, rival.ThreadID, brief(strings.Join(check.Failed, ", "), 200)))
			}
		}
		tests := fmt.Sprintf("%d of %d pass", passed, passed+failed)
		if len(attempt.Against) == 0 {
			tests = "-"
		} else if notRun > 0 {
			tests += fmt.Sprintf(", %d not run", notRun)
		}
		rows = append(rows, []styled{plain(fmt.Sprint(attempt.Rank)), plain(attempt.ThreadID), plain(attempt.Agent), plain(tests), proofLine(attempt.Proof)})
	}
	s.table("", rows)
	for _, failure := range failures {
		s.printf("%s\n", dim(failure))
	}
}
