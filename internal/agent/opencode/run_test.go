package opencode

import (
	"errors"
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

func TestUsageU4U5(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		l := conformance.NewLab(t, s, usageScript)
		th := l.Thread(api.ModeEdits)
		got := th.Say("SILENT", "Done.").Spent()
		l.Expect(got == conformance.Spent{Calls: 1, Window: 128000}, "U4: %+v", got)
		got = th.Say("THINK", "Done.").Spent()
		l.Expect(got.Used == 12032 && got.Last.ReasoningTokens == 10, "with reasoning: %+v", got)

		th.Selection.Model = testkit.OpenCodeOtherModel
		facts := th.Say("OTHER", "Done.")
		l.Expect(facts.Spent() == conformance.Spent{Calls: 1, Last: u1, Own: u1, Used: 12032, Window: 64000}, "U5: %+v", facts.Spent())
		l.Expect(!facts.Has(func(f link.Fact) bool { return f.Usage != nil && f.Usage.CostUSD != nil }), "a model with no price has a cost")
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestUsageU6(t *testing.T) {
	t.Parallel()
	for name, hangs := range map[string]bool{"the list hangs": true, "the list fails": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, direct := one, &http.Transport{}
			s.Driver = driver{newPool(transportFunc(func(r *http.Request) (*http.Response, error) {
				if r.URL.Path != "/config/providers" {
					return direct.RoundTrip(r)
				}
				if hangs {
					<-r.Context().Done()
				}
				return nil, errors.New("no list")
			}))}
			l := conformance.NewLab(t, s, usageScript)
			got := l.Thread(api.ModeEdits).Say("ONE", "Done.").Spent()
			l.Expect(got.Last == u1 && got.Own == u1 && got.Window == 0, "it spent %+v", got)
		})
	}
}

func TestOneConversationThroughMishaps(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		l := conformance.NewLab(t, s, `rules:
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
		l.Write(".opencode/commands/greet.md", "Greet $ARGUMENTS")
		th := l.Thread(api.ModeFull)

		th.Say("/greet Ada", "Hello.")
		th.Say("/greet !`touch ran`", "As text.")
		l.Expect(!l.Exists("ran"), "a command's arguments were run")

		command := th.Say("FAIL", "Done.").Tool(api.ActionCommand)
		l.Expect(command.Status == api.ItemFailed && strings.Contains(command.Text, "oops"), "the command is %+v", command)

		limit := th.Send("SPENT").Ended().Limit
		l.Expect(limit != nil && limit.Until != nil && time.Until(*limit.Until).Round(10*time.Minute) == 2*time.Hour, "the limit is %+v", limit)

		for range 5 { // a stop may reach OpenCode before the turn has begun
			th.Start(agent.Prompt{Text: "HOLD"})
			th.Must(th.Session.Interrupt())
			l.Expect(th.End().Ended().Status == api.RunInterrupted, "a stop at once did not interrupt")
			th.Finish()
		}
		th.Say("NEXT", "Fine.")

		for range 10 { // a steer may come just as the turn ends
			run := th.Start(agent.Prompt{Text: "ANY"})
			th.Await("an answer", func(f link.Fact) bool { return f.Delta != nil })
			th.Must(th.Session.Steer(l.Context(), run, "message", agent.Prompt{Text: "NEXT"}))
			facts := th.Finish()
			steered := facts.Has(func(f link.Fact) bool { return f.Steered != "" })
			l.Expect(facts.Completed(map[bool]string{true: "Fine.", false: "Went on."}[steered]), "steered %t, it ended as %+v", steered, facts.Ended())
		}

		th.Must(th.Session.Apply(l.Context(), api.ModeFull, api.Applied{Model: "bare"}))
		err := th.Session.Prompt(l.Context(), "refused", agent.Prompt{Text: "NEXT"})
		l.Expect(err != nil && strings.Contains(err.Error(), "provider/model"), "a model with no provider: %v", err)
		th.Selection.Model = "acme/unheard-of"
		end := th.Send("NEXT").Ended()
		l.Expect(end.Status == api.RunFailed && strings.Contains(end.Error, "unheard-of"), "an unknown model ended as %+v", end)
		th.Selection.Model = ""

		facts := th.Say("FILL", "Went on.")
		l.Expect(len(facts.Items(api.ItemNotice)) == 1 && facts.Spent().Used == 110, "after a compaction in mid-turn: %+v", facts.Spent())
	})
}

func TestBackgroundSubagent(t *testing.T) {
	t.Parallel()
	l := conformance.NewLab(t, two, `rules:
- {input: <subagent, replies: [FINAL]}
- {regexp: true, input: 'START (\w+)', replies: [{tools: [{subagent: "{{1}}", background: true}]}, INTERIM]}
- {input: ERRAND, replies: [{gate: errand, tools: [{shell: "touch made"}]}, REPORT]}
- {input: ENDLESS, replies: [{tools: [{shell: "tail -f /dev/null > endless"}]}]}`)
	th := l.Thread(api.ModeAsk)
	th.Decide = conformance.Always(api.Allow)
	th.Start(agent.Prompt{Text: "START ERRAND"})
	jobs := th.End().Jobs()
	l.Expect(len(jobs) == 1 && jobs[0].Kind == "subagent", "the jobs are %+v", jobs)
	l.Model.Open("errand")
	facts := th.Finish()
	subagents := facts.Items(api.ItemSubagent)
	l.Expect(facts.Completed("FINAL") && len(facts.Requests()) == 1 && l.Exists("made"), "it asked %+v and ended as %+v", facts.Requests(), facts.Ended())
	l.Expect(len(subagents) == 1 && subagents[0].Text == "REPORT" && subagents[0].Model == testkit.OpenCodeModel, "the subagents are %+v", subagents)

	started, ended := l.Pipe("endless")
	th.Policy.Mode = api.ModeFull
	th.Start(agent.Prompt{Text: "START ENDLESS"})
	jobs = th.End().Jobs()
	started()
	th.Must(th.Session.StopJob(jobs[0].ID))
	th.Finish()
	ended()
}
