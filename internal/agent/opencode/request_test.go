package opencode

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

const attempts = `rules:
- {regexp: true, input: 'VIA (\w+) (.+)', replies: [{tools: [
    {raw: task, args: {subagent_type: "{{1}}", prompt: "{{2}}", description: Errand}},
    {raw: subagent, args: {agent: "{{1}}", prompt: "{{2}}", description: Errand}}]}, Done.]}
- {regexp: true, input: 'RUN (\S+)', replies: [{tools: [{shell: "touch {{1}}"}]}, Done.]}
- {regexp: true, input: 'EDIT (\S+)', replies: [{tools: [{write: {path: "{{1}}", content: "text\n"}}]}, Done.]}
- {regexp: true, input: 'READ (\S+)', replies: [{tools: [{read: "{{1}}"}]}, Done.]}
- {input: REDIRECT, replies: [{tools: [{shell: "cd . > emptied"}]}, Done.]}
- {input: BOTH, replies: [{tools: [{shell: "touch refused"}, {shell: "touch granted"}]}, Done.]}
- {input: DENIED TOO, replies: [{tools: [{shell: "touch mine-not"}, {read: opencode.json}, {glob: "*"}]}, Done.]}
- {input: ASK, replies: [{tools: [{ask: {question: "Which?", options: [A, B], multiple: true}}]}, "{{result}}"]}`

func TestTheUsersOwnSettings(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		l := conformance.NewLab(t, s, attempts)
		l.Write("opencode.json", `{
  "permission": {"bash": {"touch mine*": "allow", "touch mine-not": "deny"}, "webfetch": "deny"},
  "agent": {"free": {"mode": "subagent", "description": "Free", "permission": {"bash": "allow", "edit": "allow"}}}}`)
		outside := testkit.Dir(t)
		testkit.WriteFiles(t, outside, map[string]string{"far.txt": "far"})
		th := l.Thread(api.ModeAsk)
		th.Policy.Deny = []string{"touch mine-secret", "read(./secret.txt)"}
		for _, c := range []struct {
			mode         api.Mode
			prompt, file string
			asks         int
			happens      bool
		}{
			{api.ModeAsk, "RUN mine", "mine", 0, true},
			{api.ModeAsk, "RUN other", "other", 1, false},
			{api.ModeFull, "RUN mine-not", "mine-not", 0, false},
			{api.ModeFull, "RUN mine-secret", "mine-secret", 0, false},
			{api.ModeAsk, "VIA free RUN free", "free", 0, true},
			{api.ModeFull, "VIA free RUN mine-secret", "mine-secret", 0, false},
			{api.ModePlan, "VIA free EDIT planned", "planned", 0, false},
			{api.ModeAsk, "VIA explore RUN explored", "explored", 1, false},
			{api.ModeEdits, "EDIT " + filepath.Join(outside, "new.txt"), "none", 1, false},
			{api.ModeEdits, "READ " + filepath.Join(outside, "far.txt"), "none", 1, false},
			{api.ModeFull, "DENIED TOO", "mine-not", 0, false},
		} {
			th.Policy.Mode = c.mode
			requests := th.Say(c.prompt, "Done.").Requests()
			l.Expect(len(requests) == c.asks && l.Exists(c.file) == c.happens, "%s in %s: done %t, asked %+v", c.prompt, c.mode, l.Exists(c.file), requests)
		}
		l.Write("secret.txt", "THE SECRET")
		read := th.Say("READ secret.txt", "Done.").Tool(api.ActionRead)
		l.Expect(read.Status == api.ItemFailed && !strings.Contains(read.Text, "THE SECRET"), "the denied read is %+v", read)
		l.Expect(!slices.Contains(l.Model.AwaitInput("RUN mine").Tools, "webfetch"), "a tool that the user switched off was offered")

		th.Policy.Mode = api.ModeAsk
		notices := th.Say("REDIRECT", "Done.").Texts(api.ItemNotice)
		l.Expect(slices.Equal(notices, []string{"cd . > emptied"}), "a line that OpenCode runs unasked gave the notices %q", notices)

		// A refusal must not take with it a parallel call that the person then allows.
		th.Decide = nil
		th.Start(agent.Prompt{Text: "BOTH"})
		asked := func(f link.Fact) bool { return f.Asked != nil }
		requests := append(th.Await("a request", asked), th.Await("another", asked)...).Requests()
		if strings.Contains(requests[0].Title, "granted") {
			slices.Reverse(requests)
		}
		th.Must(th.Session.Answer(requests[0].ID, api.Answer{Decision: api.Deny, Text: "Not this one."}))
		th.Must(th.Session.Answer(requests[1].ID, api.Answer{Decision: api.Allow}))
		l.Expect(th.Finish().Completed("Done.") && l.Exists("granted") && !l.Exists("refused"), "the answers were mixed up")

		th.Decide = func(api.Request) api.Answer { return api.Answer{Decision: api.Deny, Text: "Ask later."} }
		end := th.Send("ASK").Ended()
		l.Expect(end.Status == api.RunCompleted && strings.Contains(end.Result, "Ask later."), "a denied question ended as %+v", end)
	})
}

func checkForeignTask(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules:
- {regexp: true, input: 'JOIN (\w+)', replies: [{tools: [
    {raw: task, args: {subagent_type: general, prompt: HI, description: Join, task_id: "{{1}}"}},
    {raw: subagent, args: {agent: general, prompt: HI, description: Join, sessionID: "{{1}}"}}]}, Done.]}
- {replies: [Hello.]}`)
	th.Must(th.Apply())
	other, err := th.Session.(*session).wire.create(th.Context(), "Another thread's")
	th.Must(err)
	said := strings.Join(th.Say("JOIN "+other, "Done.").Texts(api.ItemSubagent), "\n")
	th.Expect(strings.Contains(said, "cannot be continued") || strings.Contains(said, "is not a child"), "the calls gave %q", said)
}

func TestSavedApprovals(t *testing.T) {
	t.Parallel()
	l := conformance.NewLab(t, two, attempts)
	th := l.Thread(api.ModeAsk)
	th.Decide = nil
	th.Start(agent.Prompt{Text: "RUN first"})
	asked := th.Await("a request", func(f link.Fact) bool { return f.Asked != nil }).Requests()[0]
	// As if the user had said so in OpenCode's own CLI.
	s := th.Session.(*session)
	l.Must(s.client.call(l.Context(), http.MethodPost, sessionPath(s.id, "permission", asked.ID, "reply"), map[string]string{"decision": "always"}, nil))
	l.Expect(th.Finish().Has(func(f link.Fact) bool { return f.Withdrawn == asked.ID }), "the request was not withdrawn")

	th.Policy.Mode = api.ModePlan
	th.Say("RUN planned", "Done.")
	l.Expect(!l.Exists("planned"), "a saved approval passed in mode plan")
	th.Policy.Mode = api.ModeAsk
	notices := th.Say("RUN second", "Done.").Texts(api.ItemNotice)
	l.Expect(slices.Equal(notices, []string{"shell touch *"}), "the notices are %q", notices)
}

func TestAppendAskAllKeepsTheOrderOfRules(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings string
		path     []string
		want     string
	}{
		{"", nil, `{"***":"ask"}`},
		{` {"z":"allow","*":"deny"}` + "\r\n", nil, `{"z":"allow","*":"deny","***":"ask"}`},
		{`{"a":{"z":"allow","b":"deny"},"m":{"y":1,"x":2}}`, []string{"a"}, `{"a":{"z":"allow","b":"deny","***":"ask"},"m":{"y":1,"x":2}}`},
		{`{}`, []string{"a", "b"}, `{"a":{"b":{"***":"ask"}}}`},
		{`{broken`, nil, ""},
	} {
		if got, err := appendAskAll([]byte(c.settings), c.path); string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q gave %s, %v", c.settings, got, err)
		}
	}
}
