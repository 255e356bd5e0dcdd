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
		Agent: func(t testing.TB, url string) testkit.Agent {
			a := program(t, front(t, url, limitMs))
			a.Env["OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS"] = "true" // Drover must switch it off
			testkit.WriteFiles(t, a.Home, map[string]string{".config/opencode/commands/greet.md": "Greet $ARGUMENTS"})
			return a
		},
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

// TestConformance also runs this adapter's own checks that can do with the shared thread.
func TestConformance(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		s = conformance.Share(t, s)
		run := func(name string, check func(*testing.T, conformance.Subject)) {
			t.Run(name, func(t *testing.T) { check(t, s) })
		}
		run("U4 and U5", checkUsageU4U5)
		run("Mishaps", checkMishaps)
		run("F7", checkUnknownEvents)
		run("Password", checkPassword)
		run("Another thread's task", checkForeignTask)
		if s.Name == one.Name {
			run("Own server", checkOwnServer)
		} else {
			run("Shared server", checkSharedServer)
			run("Stop as a command starts", checkStopAsACommandStarts)
			run("Background subagent", checkBackgroundSubagent)
		}
		run("Killed server", checkKilledServer)
		conformance.Run(t, s)
	})
}

func checkPlanAsAnswer(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModePlan, `rules:
- {input: PROPOSE, replies: ["1. Paint it."]}
- {input: GO, replies: [{tools: [{write: {path: paint.txt, content: red}}]}, Done.]}`)
	th.Say("PROPOSE", "1. Paint it.")
	th.Expect(strings.Contains(strings.ToLower(string(th.Model.AwaitInput("PROPOSE").Body)), "plan mode"), "the model was not told to plan")
	th.Policy.Mode = api.ModeEdits
	th.Say("GO", "Done.")
	th.Expect(th.Exists("paint.txt"), "the plan was not carried out")
}

func checkNoImport(t *testing.T, s conformance.Subject) {
	if _, ok := s.Driver.(agent.Importer); ok {
		t.Error("the driver is an Importer")
	}
}

func checkNoJobs(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules:
- {input: ERRAND, replies: [REPORT]}
- {replies: [{tools: [{subagent: ERRAND, background: true}]}, Done.]}`)
	facts := th.Say("DELEGATE", "Done.")
	subagents := facts.Items(api.ItemSubagent)
	th.Expect(len(subagents) == 1 && subagents[0].Status == api.ItemFailed, "the subagents are %+v", subagents)
}

func checkChecklistSetting(t *testing.T, s conformance.Subject) {
	l := conformance.NewLab(t, s, `rules: [{replies: [{tools: [{todos: [{text: Read, status: in_progress}]}]}, Done.]}]`)
	l.Write("opencode.json", `{"experimental": {"todo": true}}`)
	lists := l.Thread(api.ModeAsk).Say("LIST", "Done.").Items(api.ItemPlan)
	l.Expect(len(lists) == 1 && lists[0].Status == api.ItemCompleted && lists[0].Steps[0] == api.Step{Text: "Read", Status: "in_progress"},
		"the checklists are %+v", lists)
}

func checkContinuedReply(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeEdits, `rules:
- {input: Continue from where, replies: [answer.]}
- {input: CUT, replies: [{chunks: ["Whole ", {cut: 1, gate: cut}]}]}`)
	th.Start(agent.Prompt{Text: "CUT"})
	th.Await("the first part", func(f link.Fact) bool { return f.Delta != nil })
	th.Model.Open("cut")
	facts := th.End()
	th.Expect(facts.Completed("Whole answer."), "the run ended as %+v", facts.Ended())
	th.Expect(len(facts.Items(api.ItemNotice)) > 0, "no notice tells of the retry")
}
