package codex

import (
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

var realCodex = conformance.Subject{
	Name: "Codex", Version: "version 0.177.4", Driver: New(), Agent: testkit.Codex, Window: testkit.CodexWindow,
	Choices: []conformance.Choice{
		{Selection: api.Selection{Model: "gpt-6.3-astra", Options: map[string]string{"effort": "high", "fastMode": "true"}},
			Model: "gpt-6.3-astra", Body: map[string]string{"reasoning.effort": "high", "service_tier": "priority"}},
		{Selection: api.Selection{Model: "other", Options: map[string]string{"effort": "low"}},
			Model: "other", Body: map[string]string{"reasoning.effort": "low", "service_tier": ""}},
		{Model: testkit.CodexModel, Body: map[string]string{"reasoning.effort": ""}},
	},
}

func TestConformance(t *testing.T) {
	t.Parallel()
	subject := realCodex
	subject.Features = conformance.Everything(map[conformance.Feature]conformance.Support{
		conformance.Questions: {Check: checkQuestions,
			Instead: "Codex waits for an answer only in plan mode. In the other modes it asks in a message, and your next message answers."},
		conformance.Jobs: {Check: checkJobs,
			Instead: "Background commands, subagents and goals are jobs, and each can be stopped. The end of a job does not wake Codex."},
		conformance.Cost: {Check: checkNoCost, Instead: "Codex reports no cost, so it reads as unknown."},
	})
	conformance.Run(t, subject)
}

func checkQuestions(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModePlan, `rules: [{replies: [{tools: [{ask: {question: "Which colour?", options: [Red, Blue]}}]}, "Heard {{result}}"]}]`)
	th.Decide = func(api.Request) api.Answer { return api.Answer{Decision: api.Allow, Answers: []string{"Mauve"}} }
	facts := th.Send("ASK")
	asked := facts.Requests()
	if len(asked) != 1 || asked[0].Kind != api.RequestQuestion || asked[0].Questions[0].Options[1].Label != "Blue" {
		t.Fatalf("it asked %+v", asked)
	}
	th.Expect(strings.Contains(facts.Ended().Result, "Mauve"), "the model did not get the answer: %+v", facts.Ended())
}

func checkJobs(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules:
- {input: WAIT, replies: [{gate: never}]}
- {input: SERVE, replies: [{tools: [{shell: "tail -f /dev/null > server", background: true}]}, Serving.]}
- {input: BUILD, replies: [{tools: [{shell: "until [ -e go ]; do sleep 0.05; done; echo BUILT", background: true}]}, Building.]}`)
	th.Start(agent.Prompt{Text: "BUILD"})
	th.Expect(len(th.End().Jobs()) == 1, "the command is no job")
	th.Write("go", "")
	built := th.Finish().Tool(api.ActionCommand)
	th.Expect(built.Status == api.ItemCompleted && strings.Contains(built.Text, "BUILT"), "it finished with %+v", built)

	started, ended := th.Pipe("server")
	th.Start(agent.Prompt{Text: "SERVE"})
	jobs := th.End().Jobs()
	if len(jobs) != 1 || jobs[0].Kind != "shell" || jobs[0].Title != "tail -f /dev/null > server" {
		t.Fatalf("the jobs are %+v", jobs)
	}
	started()
	th.Start(agent.Prompt{Text: "WAIT"})
	th.Model.AwaitGate("never")
	th.Must(th.Session.Interrupt())
	th.Expect(!th.End().Has(func(f link.Fact) bool { return f.Jobs != nil }), "stopping a later run ended the job")
	th.Must(th.Session.StopJob(jobs[0].ID))
	th.Finish()
	ended()
}

func checkNoCost(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeEdits, `rules: [{replies: [Done.]}]`)
	facts := th.Say("GO", "Done.")
	th.Expect(!facts.Has(func(f link.Fact) bool { return f.Usage != nil && f.Usage.CostUSD != nil }), "it reported a cost")
}
