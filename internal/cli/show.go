package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show THREAD",
		Short:             "Show a thread: its settings, runs, tasks, requests and last answer",
		Example:           "  drover show 3fa8\n  drover show 3fa8 --json | jq .runs",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
			thread, err := hub.Thread(ctx, args[0])
			if err != nil {
				return err
			}
			checkProof(ctx, hub, &thread)
			if a.json {
				return a.out.json(thread)
			}
			tree, err := loadTree(ctx, hub, thread)
			if err == nil {
				printThread(a.out, thread, tree)
				a.markSeen(ctx, hub, thread)
			}
			return err
		}),
	}
}

// markSeen clears the unread mark of a thread whose answer a person has just been shown.
func (a *app) markSeen(ctx context.Context, hub *api.Client, t api.Thread) {
	if t.Unread && a.caller == "" && a.out.tty != nil {
		_, _ = hub.Edit(ctx, t.ID, api.Edit{Seen: true}) // at worst the mark stays
	}
}

func printThread(s *screen, t api.Thread, tree tree) {
	section := func(name string) { s.printf("\n%s\n", bold(name)) }
	s.printf("%s  %s\n", bold(t.ID), bold(t.Title))
	s.table("  ", slices.Concat(settingRows(t), spendRows(t)))
	if len(t.Runs) > 0 {
		section("Runs")
		s.table("  ", runRows(t.Runs))
	}
	if lines := tree.lines(s, t.ID, true); len(lines) > 0 {
		section("Tasks and jobs")
		s.write("  " + strings.Join(lines, "\n  ") + "\n")
	}
	if len(t.Inbox) > 0 {
		section("Inbox")
		for _, message := range t.Inbox {
			s.printf("  %s  %s\n", dim(string(message.Origin)), brief(message.Text, 100))
		}
		if t.Held {
			s.printf("  %s\n", dim("Held. Release it with: drover resume "+t.ID))
		}
	}
	if t.Result != "" {
		section("Last answer")
		s.indented("  ", t.Result)
	}
	for _, request := range t.Requests {
		printRequest(s, request, tree.asker(t.ID, request))
		s.printf("  %s\n", answerHint(request))
	}
	if t.Status == api.ThreadArchived {
		s.printf("\n%s\n", dim("Bring it back with: drover unarchive "+t.ID))
		return
	}
	if t.CanUndo {
		s.printf("\n%s\n", dim("Take its last revert back with: drover revert "+t.ID+" --undo"))
	}
	if len(t.Continue) > 0 {
		section("Continue in the agent's own CLI")
		s.printf("  %s && %s\n", shellLine("cd", t.Cwd), shellLine(t.Continue...))
	}
}

// fields is a table of names and values.
type fields [][]styled

// add leaves out an empty value.
func (f *fields) add(name string, value styled) {
	if value.text != "" {
		*f = append(*f, []styled{dim(name), value})
	}
}

func settingRows(t api.Thread) (f fields) {
	f.add("Status", standing(t.ThreadSummary))
	if t.Limit != nil {
		f.add("", yellow(describeLimit(*t.Limit)))
	}
	f.add("", yellow(t.Attention))
	if t.Prove || t.Proof != nil {
		f.add("Proof", proofLine(t.Proof))
	}
	f.add("Contest", plain(t.Contest))
	if t.ParentID != nil {
		f.add("Parent", plain(*t.ParentID))
	}
	f.add("Agent", plain(t.Agent))
	f.add("Chosen", plain(describeSelection(t.Model, t.Options)))
	for _, run := range slices.Backward(t.Runs) {
		if applied := run.Applied; applied != nil {
			f.add("Applied", plain(fmt.Sprintf("%s (run %d)", describeSelection(applied.Model, applied.Options), run.N)))
			f.add("Prefix", plain(strings.TrimSpace(applied.Prefix)))
			for _, ignored := range applied.Ignored {
				f.add("Ignored", yellow(ignored.ID+"="+ignored.Value+": "+ignored.Reason))
			}
			break
		}
	}
	mode := string(t.Mode)
	if t.Unattended {
		mode += ", unattended"
	}
	f.add("Mode", plain(mode))
	if t.Project != t.Cwd {
		f.add("Project", plain(t.Project))
	}
	f.add("Runner", plain(t.Runner))
	f.add("Folder", plain(t.Cwd))
	f.add("Branch", plain(t.Branch))
	f.add("Base branch", plain(t.BaseBranch))
	if pull := t.PullRequest; pull != nil && pull.Watched {
		f.add("Pull request", plain(pull.URL+" (watched)"))
	} else if pull != nil {
		f.add("Pull request", plain(pull.URL))
	}
	if t.Port != 0 && t.Status != api.ThreadArchived {
		f.add("Ports", plain(fmt.Sprint(t.Port, " to ", t.Port+api.Ports-1)))
	}
	if t.RemovedAt != nil {
		f.add("Removed", plain(clock(*t.RemovedAt)))
	}
	return f
}

func spendRows(t api.Thread) (f fields) {
	switch c := t.Context; {
	case c == nil || c.UsedTokens == 0:
		f.add("Context", plain(notReported))
	case c.MaxTokens == nil || *c.MaxTokens == 0:
		f.add("Context", plain(count(c.UsedTokens)+" tokens, window "+notReported))
	default:
		percent := 100 * float64(c.UsedTokens) / float64(*c.MaxTokens)
		f.add("Context", plain(fmt.Sprintf("%s of %s tokens (%.0f%%)", count(c.UsedTokens), count(*c.MaxTokens), percent)))
	}
	f.add("Spend", plain(spent(t.Spend.Total())))
	if t.Spend.Subagents.Total() > 0 || t.Spend.Children != (api.Amount{}) {
		f.add("  own", plain(spent(t.Spend.Own)))
	}
	if n := t.Spend.Subagents.Total(); n > 0 {
		f.add("  subagents", plain(count(n)+" tokens"))
	}
	if t.Spend.Children != (api.Amount{}) {
		f.add("  children", plain(spent(t.Spend.Children)))
	}
	if t.Budget != nil && t.Budget.Tokens > 0 {
		f.add("Budget", plain(count(t.Budget.Tokens)+" tokens"))
	}
	if t.Budget != nil && t.Budget.CostUSD > 0 {
		f.add("Budget", plain(cost(&t.Budget.CostUSD)))
	}
	return f
}

func runRows(runs []api.Run) [][]styled {
	rows := [][]styled{header("N", "STATUS", "ORIGIN", "AGENT", "TIME", "TOKENS IN/CACHED/OUT", "RESULT")}
	for _, run := range runs {
		now := time.Now()
		took := cmp.Or(run.EndedAt, &now).Sub(run.StartedAt).Round(100 * time.Millisecond)
		tokens := notReported
		if u := run.TurnTokenUsage; u != nil && u.UsageStatus != api.UsageUnavailable {
			tokens = count(u.InputTokens) + " / " + count(u.CachedInputTokens) + " / " + count(u.OutputTokens)
			if u.UsageStatus != api.UsageComplete {
				tokens += " (" + u.UsageStatus + ")"
			}
		} else if run.Status == api.RunRunning {
			tokens = "-"
		}
		result := plain(brief(run.Result, 50))
		if run.Error != nil {
			result = red(*run.Error)
		}
		rows = append(rows, []styled{
			plain(fmt.Sprint(run.N)), status(run.Status), plain(string(run.Origin)), plain(run.Agent), plain(took.String()), plain(tokens), result,
		})
	}
	return rows
}
