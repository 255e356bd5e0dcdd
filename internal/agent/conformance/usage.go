package conformance

import (
	"testing"

	"github.com/drover-dev/drover/api"
)

func checkUsage(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeFull, `rules:
- input: TWO
  replies:
  - {tools: [{glob: "*.txt"}], usage: {prompt: 9500, cached: 500, completion: 40}}
  - {text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}
- {input: ONE, replies: [{text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}]}`)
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
		th.Expect(got == want, "%s: it spent %+v, want %+v", row.name, got, want)
	}
}

func checkCost(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules: [{replies: [{text: Done., usage: {prompt: 12000, completion: 32}}]}]`)
	first, second := th.Say("ONE", "Done.").Spent(), th.Say("TWO", "Done.").Spent()
	th.Expect(first.CostUSD > 0 && second.Like(first), "two like calls spent %+v and %+v", first, second)
}

func checkCompaction(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules:
- {input: FILL, replies: [{text: Full., usage: {prompt: 90000, completion: 10}}]}
- {aside: true, replies: [A summary.]}
- {replies: [A summary.]}`)
	full := th.Say("FILL", "Full.").Spent().Used
	facts := th.Send("/compact")
	used := facts.Spent().Used
	th.Expect(facts.Ended().Status == api.RunCompleted, "/compact ended as %+v", facts.Ended())
	th.Expect(full == 90010 && used > 0 && used < full/2, "the meter went from %d to %d", full, used)
	th.Expect(len(facts.Items(api.ItemNotice)) > 0, "no notice tells of it")
}

func checkLimits(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeEdits, `rules:
- {input: NEXT, replies: [Fine.]}
- {input: REFUSED, replies: [{error: 401}]}
- {input: SPENT, replies: [{error: 429}]}`)
	for _, c := range []struct {
		prompt string
		kind   api.LimitKind
	}{{"SPENT", api.LimitUsage}, {"REFUSED", api.LimitSignIn}} {
		end := th.Send(c.prompt).Ended()
		th.Expect(end.Limit != nil && end.Limit.Kind == c.kind && end.Limit.Message != "", "%s ended as %+v, with %+v", c.prompt, end, end.Limit)
	}
	th.Say("NEXT", "Fine.")
}
