package opencode

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

const usageScript = `rules:
- {input: SILENT, replies: [{text: Done., noUsage: true}]}
- {input: THINK, replies: [{text: Done., usage: {prompt: 12000, cached: 1000, completion: 32, reasoning: 10}}]}
- {replies: [{text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}]}`

var u1 = api.Tokens{InputTokens: 12000, CachedInputTokens: 1000, OutputTokens: 32}

func checkUsageU4U5(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeEdits, usageScript)
	got := th.Say("SILENT", "Done.").Spent()
	th.Expect(got == conformance.Spent{Calls: 1, Window: 128000}, "U4: %+v", got)
	got = th.Say("THINK", "Done.").Spent()
	th.Expect(got.Used == 12032 && got.Last.ReasoningTokens == 10, "with reasoning: %+v", got)

	th.Selection.Model = testkit.OpenCodeOtherModel
	facts := th.Say("OTHER", "Done.")
	th.Expect(facts.Spent() == conformance.Spent{Calls: 1, Last: u1, Own: u1, Used: 12032, Window: 64000}, "U5: %+v", facts.Spent())
	th.Expect(!facts.Has(func(f link.Fact) bool { return f.Usage != nil && f.Usage.CostUSD != nil }), "a model with no price has a cost")
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestUsageU6(t *testing.T) {
	t.Parallel()
	s, direct, fail := one, &http.Transport{}, make(chan struct{})
	s.Driver = driver{newPool(transportFunc(func(r *http.Request) (*http.Response, error) {
		if r.URL.Path != "/config/providers" {
			return direct.RoundTrip(r)
		}
		select {
		case <-fail:
		case <-r.Context().Done():
		}
		return nil, errors.New("no list")
	}))}
	th := conformance.NewLab(t, s, usageScript).Thread(api.ModeEdits)
	th.Selection = api.Selection{Model: testkit.OpenCodeModel, Options: map[string]string{"effort": "low"}}
	turn := func(list string) {
		got := th.Say("ONE", "Done.").Spent()
		th.Expect(got.Last == u1 && got.Own == u1 && got.Window == 0, "when the list %s, it spent %+v", list, got)
	}
	turn("hangs")
	close(fail)
	<-th.Session.(*session).listed
	turn("has failed")
}

func checkMishaps(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules:
- {aside: true, replies: [A summary.]}
- {input: conversation-checkpoint, replies: [Went on.]}
- {input: NEXT, replies: [Fine.]}
- {input: Greet Ada, replies: [Hello.]}
- {input: /greet, replies: [As text.]}
- {input: FAIL, replies: [{tools: [{shell: "echo oops; exit 3"}]}, Done.]}
- {input: HOLD, replies: [{gate: never}]}
- {input: SPENT, replies: [{error: {status: 429, headers: {Retry-After: "7200"}}}]}
- {input: FILL, replies: [{tools: [{shell: "true"}], usage: {prompt: 127000, completion: 10}}, Went on.]}
- {replies: [Went on.]}`)

	th.Say("/greet Ada", "Hello.")
	th.Say("/greet !`touch ran`", "As text.")
	th.Expect(!th.Exists("ran"), "a command's arguments were run")

	command := th.Say("FAIL", "Done.").Tool(api.ActionCommand)
	th.Expect(command.Status == api.ItemFailed && strings.Contains(command.Text, "oops"), "the command is %+v", command)

	limit := th.Send("SPENT").Ended().Limit
	th.Expect(limit != nil && limit.Until != nil && time.Until(*limit.Until).Round(10*time.Minute) == 2*time.Hour, "the limit is %+v", limit)

	for range 5 { // a stop may reach OpenCode before the turn has begun
		th.Start(agent.Prompt{Text: "HOLD"})
		th.Must(th.Session.Interrupt())
		th.Expect(th.End().Ended().Status == api.RunInterrupted, "a stop at once did not interrupt")
		th.Finish()
	}
	th.Say("NEXT", "Fine.")

	for range 10 { // a steer may come just as the turn ends
		run := th.Start(agent.Prompt{Text: "ANY"})
		th.Await("an answer", func(f link.Fact) bool { return f.Delta != nil })
		th.Must(th.Session.Steer(th.Context(), run, "message", agent.Prompt{Text: "NEXT"}))
		facts := th.Finish()
		steered := facts.Has(func(f link.Fact) bool { return f.Steered != "" })
		th.Expect(facts.Completed(map[bool]string{true: "Fine.", false: "Went on."}[steered]), "steered %t, it ended as %+v", steered, facts.Ended())
	}

	th.Must(th.Session.Apply(th.Context(), api.ModeFull, api.Applied{Model: "bare"}))
	err := th.Session.Prompt(th.Context(), "refused", agent.Prompt{Text: "NEXT"})
	th.Expect(err != nil && strings.Contains(err.Error(), "provider/model"), "a model with no provider: %v", err)
	th.Selection.Model = "acme/unheard-of"
	end := th.Send("NEXT").Ended()
	th.Expect(end.Status == api.RunFailed && strings.Contains(end.Error, "unheard-of"), "an unknown model ended as %+v", end)
	th.Selection = api.Selection{Options: map[string]string{"effort": "odd"}}
	notices := fmt.Sprint(th.Send("NEXT").Items(api.ItemNotice))
	th.Expect(strings.Contains(notices, `no effort "odd"`), "an unknown effort gave the notices %s", notices)
	th.Selection = api.Selection{}

	facts := th.Say("FILL", "Went on.")
	th.Expect(len(facts.Items(api.ItemNotice)) == 1 && facts.Spent().Used == 110, "after a compaction in mid-turn: %+v", facts.Spent())
}

func checkBackgroundSubagent(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeAsk, `rules:
- {input: <subagent, replies: [FINAL]}
- {regexp: true, input: 'START (\w+)', replies: [{tools: [{subagent: "{{1}}", background: true}]}, INTERIM]}
- {input: ERRAND, replies: [{gate: errand, tools: [{shell: "touch made"}]}, REPORT]}
- {input: ENDLESS, replies: [{tools: [{shell: "tail -f /dev/null > endless"}]}]}`)
	th.Decide = conformance.Always(api.Allow)
	th.Start(agent.Prompt{Text: "START ERRAND"})
	jobs := th.End().Jobs()
	th.Expect(len(jobs) == 1 && jobs[0].Kind == "subagent", "the jobs are %+v", jobs)
	th.Model.Open("errand")
	facts := th.Finish()
	subagents := facts.Items(api.ItemSubagent)
	th.Expect(facts.Completed("FINAL") && len(facts.Requests()) == 1 && th.Exists("made"), "it asked %+v and ended as %+v", facts.Requests(), facts.Ended())
	th.Expect(len(subagents) == 1 && subagents[0].Text == "REPORT" && subagents[0].Model == testkit.OpenCodeModel, "the subagents are %+v", subagents)

	started, ended := th.Pipe("endless")
	th.Policy.Mode = api.ModeFull
	th.Start(agent.Prompt{Text: "START ENDLESS"})
	jobs = th.End().Jobs()
	started()
	th.Must(th.Session.StopJob(jobs[0].ID))
	th.Finish()
	ended()
}

func checkStopAsACommandStarts(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules:
- {regexp: true, input: 'FILL (\w+)$', replies: [{tools: [{shell: "tail -f /dev/null > {{1}}"}]}]}`)
	for _, name := range strings.Fields("a b c d e f g h") { // OpenCode by itself misses about one in four
		started, ended := th.Pipe(name)
		th.Start(agent.Prompt{Text: "FILL " + name})
		started()
		th.Must(th.Session.Interrupt())
		th.Finish()
		ended()
	}
}
