package opencode

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

var (
	one = subject("OpenCode 1", "version 1.18.18", testkit.OpenCode, "1", map[conformance.Feature]conformance.Support{
		conformance.Jobs: {
			Instead: "It has no background commands, and Drover switches off its experimental background subagents.",
			Check:   checkNoJobs,
		},
	})
	// It retries for 90 seconds however short a wait it is told, so here every 429 names a distant reset.
	two = subject("OpenCode 2", "version 2.2.5", testkit.OpenCode2, "3600000", map[conformance.Feature]conformance.Support{
		conformance.Checklists: {
			Instead: "It keeps one only if `experimental.todo` is on in its settings.",
			Check:   checkChecklistSetting,
		},
		conformance.Retries: {
			Instead: "A reply that is cut off stays, and the model goes on from there. The run's result holds both parts.",
			Check:   checkContinuedReply,
		},
	})
)

func subject(name, version string, program func(testing.TB, string) testkit.Agent, limitMs string,
	but map[conformance.Feature]conformance.Support) conformance.Subject {
	but[conformance.Plans] = conformance.Support{
		Instead: "It has no way to propose one. Its answer in mode plan is the plan: send the next message with `--mode edits` to accept it.",
		Check:   checkPlanAsAnswer,
	}
	but[conformance.Import] = conformance.Support{Instead: "Its conversations cannot be imported.", Check: checkNoImport}
	return conformance.Subject{
		Name: name, Version: version, Driver: New(), Window: 128000, Features: conformance.Everything(but),
		Agent: func(t testing.TB, url string) testkit.Agent { return program(t, front(t, url, limitMs)) },
		Choices: []conformance.Choice{
			{Selection: api.Selection{Model: testkit.OpenCodeModel, Options: map[string]string{"effort": "low"}},
				Model: "stub/glm", Body: map[string]string{"reasoning.effort": "low"}},
			{Selection: api.Selection{Options: map[string]string{"effort": "high"}}, Model: "stub/glm", Body: map[string]string{"reasoning.effort": "high"}},
			{Selection: api.Selection{Model: "stub-a"}, Model: "stub-a"},
			{Model: "stub/glm", Body: map[string]string{"reasoning.effort": ""}},
		},
	}
}

// front stands before the stub. It fails the test if OpenCode, whose proxy it also is, wants anything else. It also
// tells OpenCode to retry at once, or after limitMs for a 429, since no setting does.
func front(t testing.TB, stub, limitMs string) string {
	target, _ := url.Parse(stub)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		switch {
		case r.Header.Get("Retry-After") != "":
		case r.StatusCode == http.StatusTooManyRequests:
			r.Header.Set("Retry-After-Ms", limitMs)
		default:
			r.Header.Set("Retry-After-Ms", "1")
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "" || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			t.Errorf("OpenCode tried to reach %s %s", r.Method, r.RequestURI)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// forBoth runs a test on each version.
func forBoth(t *testing.T, test func(*testing.T, conformance.Subject)) {
	t.Parallel()
	for _, s := range []conformance.Subject{one, two} {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	// Not in parallel, so that -update writes one section after the other.
	for _, s := range []conformance.Subject{one, two} {
		t.Run(s.Name, func(t *testing.T) { conformance.Run(t, s) })
	}
}

func checkPlanAsAnswer(t *testing.T, s conformance.Subject) {
	l := conformance.NewLab(t, s, `rules:
- {input: PROPOSE, replies: ["1. Paint it."]}
- {input: GO, replies: [{tools: [{write: {path: paint.txt, content: red}}]}, Done.]}`)
	th := l.Thread(api.ModePlan)
	th.Say("PROPOSE", "1. Paint it.")
	l.Expect(strings.Contains(strings.ToLower(string(l.Model.AwaitInput("PROPOSE").Body)), "plan mode"), "the model was not told to plan")
	th.Policy.Mode = api.ModeEdits
	th.Say("GO", "Done.")
	l.Expect(l.Exists("paint.txt"), "the plan was not carried out")
}

func checkNoImport(t *testing.T, s conformance.Subject) {
	if _, ok := s.Driver.(agent.Importer); ok {
		t.Error("the driver is an Importer")
	}
}

func checkNoJobs(t *testing.T, s conformance.Subject) {
	l := conformance.NewLab(t, s, `rules:
- {input: ERRAND, replies: [REPORT]}
- {replies: [{tools: [{subagent: ERRAND, background: true}]}, Done.]}`)
	l.Program.Env = append(l.Program.Env, "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=true")
	facts := l.Thread(api.ModeFull).Say("DELEGATE", "Done.")
	subagents := facts.Items(api.ItemSubagent)
	l.Expect(len(subagents) == 1 && subagents[0].Status == api.ItemFailed, "the subagents are %+v", subagents)
}

func checkChecklistSetting(t *testing.T, s conformance.Subject) {
	l := conformance.NewLab(t, s, `rules: [{replies: [{tools: [{todos: [{text: Read, status: in_progress}]}]}, Done.]}]`)
	l.Write("opencode.json", `{"experimental": {"todo": true}}`)
	lists := l.Thread(api.ModeAsk).Say("LIST", "Done.").Items(api.ItemPlan)
	l.Expect(len(lists) == 1 && lists[0].Status == api.ItemCompleted && lists[0].Steps[0] == api.Step{Text: "Read", Status: "in_progress"},
		"the checklists are %+v", lists)
}

func checkContinuedReply(t *testing.T, s conformance.Subject) {
	l := conformance.NewLab(t, s, `rules:
- {input: Continue from where, replies: [answer.]}
- {input: CUT, replies: [{chunks: ["Whole ", {cut: 1, gate: cut}]}]}`)
	th := l.Thread(api.ModeEdits)
	th.Start(agent.Prompt{Text: "CUT"})
	th.Await("the first part", func(f link.Fact) bool { return f.Delta != nil })
	l.Model.Open("cut")
	facts := th.End()
	l.Expect(facts.Completed("Whole answer."), "the run ended as %+v", facts.Ended())
	l.Expect(len(facts.Items(api.ItemNotice)) > 0, "no notice tells of the retry")
}
