package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
)

// expect checks that the wanted texts come in order, whatever the spacing.
func expect(t *testing.T, got string, wants ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(got), " ")
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("missing or out of order: %q in\n%s", want, got)
		}
	}
}

func TestShow(t *testing.T) {
	var thread api.Thread
	thread.ID, thread.Cwd, thread.Model = "t1", "/my work", "haiku"
	thread.Options = map[string]string{"effort": "max"}
	thread.Context = &api.TokenUsage{UsedTokens: 90_000, MaxTokens: new(int64(1_000_000))}
	thread.Spend = api.Spend{Own: api.Amount{Tokens: api.Tokens{InputTokens: 1200}}, Children: api.Amount{CostUSD: new(0.5)}}
	thread.Runs = []api.Run{{
		N: 1, Status: api.RunCompleted, TurnTokenUsage: &api.TurnUsage{UsageStatus: api.UsageUnavailable},
		Applied: &api.Applied{Model: "haiku", Ignored: []api.Ignored{{ID: "effort", Value: "max", Reason: "haiku has no effort"}}},
	}}
	thread.Held, thread.Inbox = true, []api.Message{{Origin: api.OriginUser, Text: "later\nplease"}}
	thread.Continue = []string{"claude", "--resume", "s1"}
	s, out := capture()
	printThread(s, thread, tree{})
	expect(t, out.String(), "Chosen haiku, effort=max", "Applied haiku (run 1)", "Ignored effort=max: haiku has no effort",
		"90,000 of 1,000,000 tokens (9%)", "own 1,200 tokens, cost not reported", "children tokens not reported, $0.50",
		"1 completed", "not reported", "user later…", "drover resume t1", "cd '/my work' && claude --resume s1")
}

func TestUnknownIsNeverZero(t *testing.T) {
	s, out := capture()
	printThread(s, api.Thread{Context: &api.TokenUsage{}}, tree{})
	known := api.Amount{Tokens: api.Tokens{InputTokens: 5}, CostUSD: new(0.00001)}
	printUsage(s, []string{"agent"}, api.Usage{Rows: []api.UsageRow{{Agent: "a", Amount: known}, {Agent: "b"}}, Total: known})
	expect(t, out.String(), "Context not reported Spend not reported", "a 5 0 0 <$0.0001", "b not reported - - not reported", "at least")
}

func TestAgents(t *testing.T) {
	reset := time.Date(2031, 5, 6, 7, 8, 0, 0, time.Local)
	s, out := capture()
	printAgent(s, api.Agent{
		Name: "work", Default: true,
		Quota: []api.Quota{{Window: "5h", UsedPercent: new(42.0), ResetsAt: &reset}, {Window: "week"}},
		Models: []api.Model{{Slug: "big", Custom: true, Options: []api.OptionDescriptor{
			{ID: "effort", Options: []api.OptionValue{{ID: "low"}, {ID: "high", IsDefault: true}}}, {ID: "fast", Type: "boolean"},
		}}},
	})
	expect(t, out.String(), "work*", "5h: 42% used, resets Tue 6 May 07:08", "week: use not reported", "big (custom) effort=low|high* fast=true|false")
}

func TestTree(t *testing.T) {
	tr := tree{}
	tr.setTask("root", api.Task{ID: "1", ChildThreadID: "a", Title: "Old", Agent: "x", Status: api.TaskRunning})
	tr.setTask("root", api.Task{ID: "1", ChildThreadID: "a", Title: "Old", Agent: "x", Status: api.TaskCompleted})
	tr.setTask("root", api.Task{ID: "2", ChildThreadID: "b", Title: "Build", Agent: "x", Status: api.TaskWaiting})
	tr.setTask("b", api.Task{ID: "3", ChildThreadID: "c", Title: "Check", Agent: "y", Status: api.TaskBlocked})
	tr.setJobs("root", []api.Job{{ID: "j1", Kind: "shell", Title: "npm start"}})
	s, _ := capture()
	want := `├─ completed  Old  x, thread a
├─ waiting  Build  x, thread b
│  └─ blocked  Check  y, thread c
└─ shell job  npm start  drover stop root --job j1`
	if got := strings.Join(tr.lines(s, "root", true), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if live := tr.lines(s, "root", false); len(live) != 3 {
		t.Errorf("the live tree keeps an ended task: %q", live)
	}
}

func TestF3TextIsShownWholeAndOnce(t *testing.T) {
	for name, c := range map[string]struct {
		deltas []string
		final  string
		status api.ItemStatus
		want   string
	}{
		"all deltas":   {[]string{"one ", "two"}, "one two", api.ItemCompleted, "one two\n"},
		"some deltas":  {[]string{"one "}, "one two", api.ItemCompleted, "one two\n"},
		"no deltas":    {nil, "one two", api.ItemCompleted, "one two\n"},
		"trimmed":      {[]string{"one\n\n"}, "one", api.ItemCompleted, "one\n\n"},
		"a split CRLF": {[]string{"one\r", "\ntwo"}, "one\r\ntwo", api.ItemCompleted, "one\ntwo\n"},
		"replaced":     {[]string{"won"}, "one", api.ItemCompleted, "won\n(The agent replaced the text above with this.)\none\n"},
		"retracted":    {[]string{"one"}, "", api.ItemRetracted, "one\n(The agent withdrew the text above.)\n"},
	} {
		s, out := capture()
		line := newTimeline(newProgress(s), nil)
		item := api.Item{ID: "m", N: 1, Kind: api.ItemMessage, Status: api.ItemRunning}
		line.item(t.Context(), item, false)
		for _, text := range c.deltas {
			line.delta(api.Delta{ItemID: "m", Text: text})
			line.item(t.Context(), item, false) // item.started may come again
		}
		item.Text, item.Status = c.final, c.status
		line.item(t.Context(), item, true)
		line.catchUp(t.Context(), []api.Item{item})
		if line.progress.close(); out.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, out, c.want)
		}
	}
}
