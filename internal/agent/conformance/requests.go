package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
)

// attempts makes the agent create the file that a prompt names: "EDIT a.txt" or "RUN a.txt".
const attempts = `rules:
- {regexp: true, input: 'EDIT (\S+)', replies: [{tools: [{write: {path: "{{1}}", content: "text\n"}}]}, Done.]}
- {regexp: true, input: 'RUN (\S+)', replies: [{tools: [{shell: "touch {{1}}"}]}, Done.]}`

// attempt is a prompt for that script, and what must come of it.
type attempt struct {
	mode   api.Mode
	prompt string
	// answer is what a person says. It is empty if nobody may be asked.
	answer  api.Decision
	happens bool
}

func (a attempt) check(th *Thread) {
	th.T.Helper()
	th.Policy.Mode, th.Decide = a.mode, Always(api.Deny)
	if a.answer != "" {
		th.Decide = Always(a.answer)
	}
	facts := th.Send(a.prompt)
	verb, file, _ := strings.Cut(a.prompt, " ")
	requests, name := facts.Requests(), fmt.Sprintf("%s in %s", a.prompt, a.mode)
	th.Expect(th.Exists(file) == a.happens, "%s: the file exists: %t", name, !a.happens)
	th.Expect(facts.Ended().Status == api.RunCompleted, "%s: the run ended as %+v", name, facts.Ended())
	if a.answer == "" {
		th.Expect(len(requests) == 0, "%s: it asked %+v", name, requests)
		return
	}
	action := map[string]api.Action{"EDIT": api.ActionEdit, "RUN": api.ActionCommand}[verb]
	th.Expect(len(requests) == 1 && requests[0].Kind == api.RequestApproval && requests[0].Action == action &&
		strings.Contains(requests[0].Title, file), "%s: it asked %+v", name, requests)
}

func checkApprovals(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeAsk, attempts)
	for _, a := range []attempt{
		{api.ModeAsk, "EDIT a.txt", api.Deny, false},
		{api.ModeAsk, "EDIT b.txt", api.Allow, true},
		{api.ModeAsk, "RUN c.txt", api.Deny, false},
		{api.ModeAsk, "RUN d.txt", api.Allow, true},
		{api.ModeEdits, "EDIT e.txt", "", true},
		{api.ModeEdits, "EDIT .drover/project.yaml", api.Deny, false},
		{api.ModeEdits, "RUN f.txt", api.Allow, true},
		{api.ModeFull, "EDIT g.txt", "", true},
		{api.ModeFull, "RUN h.txt", "", true},
		{api.ModeEdits, "RUN i.txt", api.Deny, false},
	} {
		a.check(th)
	}
	th.Must(th.Session.Answer("unknown", api.Answer{Decision: api.Allow}))
}

func checkPlanMode(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModePlan, attempts)
	attempt{api.ModePlan, "EDIT a.txt", "", false}.check(th)
	th.Send("RUN b.txt") // refused at once, or by the person
	th.Expect(!th.Exists("b.txt"), "a command ran in plan mode without leave")
	attempt{api.ModeEdits, "EDIT c.txt", "", true}.check(th)
	attempt{api.ModePlan, "EDIT d.txt", "", false}.check(th)
}

func checkRules(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeAsk, attempts)
	th.Policy.Allow, th.Policy.Deny = []string{"touch allowed*"}, []string{"touch denied*", "edit(./secret.txt)"}
	for _, a := range []attempt{
		{api.ModeAsk, "RUN allowed.txt", "", true},
		{api.ModeAsk, "RUN denied.txt", "", false},
		{api.ModeFull, "RUN denied.txt", "", false},
		{api.ModeFull, "EDIT secret.txt", "", false},
		{api.ModeFull, "EDIT other.txt", "", true},
	} {
		a.check(th)
	}
}

// checkQuestions is in mode full, since even there a question is for a person.
func checkQuestions(t *testing.T, s Subject) {
	th := Borrow(t, s, api.ModeFull, `rules: [{replies: [{tools: [{ask: {question: "Which colour?", options: [Red, Blue]}}]}, "Heard {{result}}"]}]`)
	th.Decide = func(api.Request) api.Answer { return api.Answer{Decision: api.Allow, Answers: []string{"Mauve"}} }
	facts := th.Send("ASK")
	requests := facts.Requests()
	if len(requests) != 1 || requests[0].Kind != api.RequestQuestion || len(requests[0].Questions) != 1 {
		t.Fatalf("it asked %+v", requests)
	}
	q := requests[0].Questions[0]
	th.Expect(q.Text == "Which colour?" && len(q.Options) == 2 && q.Options[1].Label == "Blue", "the question is %+v", q)
	th.Expect(strings.Contains(facts.Ended().Result, "Mauve"), "the model did not get the answer: %+v", facts.Ended())
}

func checkPlans(t *testing.T, s Subject) {
	// An agent may want the plan in a file first. Once it is accepted, the agent goes on by itself or is told to.
	th := Borrow(t, s, api.ModePlan, `rules:
- regexp: true
  result: 'there is no file at (\S+\.md)'
  replies:
  - {tools: [{write: {path: "{{1}}", content: "1. Paint it."}}]}
  - {tools: [{plan: "1. Paint it."}]}
  - {tools: [{write: {path: paint.txt, content: "red\n"}}]}
  - Done.
- {input: PROPOSE, replies: [{tools: [{plan: "1. Paint it."}]}, {tools: [{write: {path: paint.txt, content: "red\n"}}]}, Done.]}
- {replies: [{tools: [{write: {path: paint.txt, content: "red\n"}}]}, Done.]}`)
	for _, decision := range []api.Decision{api.Deny, api.Allow} {
		th.Decide = Always(decision)
		facts := th.Send("PROPOSE")
		requests := facts.Requests()
		th.Expect(len(requests) == 1 && requests[0].Kind == api.RequestPlan && strings.Contains(requests[0].Detail, "Paint it"),
			"%s: it asked %+v", decision, requests)
		th.Expect(slices.ContainsFunc(facts.Texts(api.ItemPlan), func(text string) bool { return strings.Contains(text, "Paint it") }),
			"%s: the plans are %+v", decision, facts.Items(api.ItemPlan))
		th.Expect(th.Exists("paint.txt") == (decision == api.Allow), "%s: the file exists: %t", decision, th.Exists("paint.txt"))
	}
}
