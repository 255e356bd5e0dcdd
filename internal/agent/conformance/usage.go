package conformance

import (
	"math"
	"testing"

	"github.com/drover-dev/drover/api"
)

func checkUsage(t *testing.T, s Subject) {
	l := NewLab(t, s, `rules:
- input: TWO
  replies:
  - {tools: [{glob: "*.txt"}], usage: {prompt: 9500, cached: 500, completion: 40}}
  - {text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}
- {input: ONE, replies: [{text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}]}`)
	th := l.Thread(api.ModeFull)
	last := api.Tokens{InputTokens: 12000, CachedInputTokens: 1000, OutputTokens: 32}
	for _, row := range []struct {
		name, prompt string
		want         Spent
	}{
		{"U1", "ONE", Spent{Calls: 1, Own: last}},
		{"U2", "TWO", Spent{Calls: 2, Own: api.Tokens{InputTokens: 21500, CachedInputTokens: 1500, OutputTokens: 72}}},
	} {
		got, want := th.Say(row.prompt, "Done.").Spent(), row.want
		want.Last, want.Used, want.Window, want.CostUSD = last, 12032, s.Window, got.CostUSD
		l.Expect(got == want, "%s: it spent %+v, want %+v", row.name, got, want)
	}
}

func checkCost(t *testing.T, s Subject) {
	l := NewLab(t, s, `rules: [{replies: [{text: Done., usage: {prompt: 12000, completion: 32}}]}]`)
	th := l.Thread(api.ModeEdits)
	first := th.Say("ONE", "Done.").Spent().CostUSD
	second := th.Say("TWO", "Done.").Spent().CostUSD
	th.Close()
	resumed := th.Say("THREE", "Done.").Spent().CostUSD
	l.Expect(first > 0 && math.Abs(second-first) < 1e-9 && math.Abs(resumed-first) < 1e-9,
		"three like calls cost %v, %v and, after a resume, %v", first, second, resumed)
}

func checkCompaction(t *testing.T, s Subject) {
	l := NewLab(t, s, `rules:
- {input: FILL, replies: [{text: Full., usage: {prompt: 90000, completion: 10}}]}
- {aside: true, replies: [A summary.]}
- {replies: [A summary.]}`)
	th := l.Thread(api.ModeEdits)
	full := th.Say("FILL", "Full.").Spent().Used
	facts := th.Send("/compact")
	used := facts.Spent().Used
	l.Expect(facts.Ended().Status == api.RunCompleted, "/compact ended as %+v", facts.Ended())
	l.Expect(full == 90010 && used > 0 && used < full/2, "the meter went from %d to %d", full, used)
	l.Expect(len(facts.Items(api.ItemNotice)) > 0, "no notice tells of it")
}

func checkLimits(t *testing.T, s Subject) {
	l := NewLab(t, s, `rules:
- {input: NEXT, replies: [Fine.]}
- {input: REFUSED, replies: [{error: 401}]}
- {input: SPENT, replies: [{error: 429}]}`)
	th := l.Thread(api.ModeEdits)
	for _, c := range []struct {
		prompt string
		kind   api.LimitKind
	}{{"SPENT", api.LimitUsage}, {"REFUSED", api.LimitSignIn}} {
		end := th.Send(c.prompt).Ended()
		l.Expect(end.Limit != nil && end.Limit.Kind == c.kind && end.Limit.Message != "", "%s ended as %+v, with %+v", c.prompt, end, end.Limit)
	}
	th.Say("NEXT", "Fine.")
}
