package claude

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

func scriptedThread(t *testing.T, script string) *conformance.Thread {
	t.Parallel()
	scripted := conformance.Subject{Driver: New(), Agent: func(t testing.TB, url string) testkit.Agent { return testkit.Scripted(t, url) }}
	return conformance.NewLab(t, scripted, script).Thread(api.ModeFull)
}

func TestF2ARequestEndsWithItsTurn(t *testing.T) {
	th := scriptedThread(t, `rules:
- {input: FAIL, replies: [{tools: [{ask: {question: Why, options: [A, B]}}], agent: {onRequest: fail}}]}
- {input: WITHDRAW, replies: [{tools: [{ask: {question: Why, options: [A, B]}}], agent: {onRequest: withdraw}}, Done.]}`)
	th.Decide = nil
	for _, prompt := range []string{"WITHDRAW", "FAIL"} {
		facts := th.Send(prompt)
		id := facts.Requests()[0].ID
		th.Expect(facts.Has(func(f link.Fact) bool { return f.Withdrawn == id }), "%s: the question is still open", prompt)
	}
}

func TestF3TheCompleteMessageWins(t *testing.T) {
	th := scriptedThread(t, `rules:
- {input: ONE, replies: [{chunks: ["The ", "whole ", answer.], agent: {deltas: 1, skipBlockStop: true}}]}
- {input: NONE, replies: [{chunks: ["The ", "whole ", answer.], agent: {deltas: 0, skipBlockStop: true}}]}
- {replies: [Normal.]}`)
	for range 12 {
		th.Say("hello", "Normal.")
	}
	for _, prompt := range []string{"ONE", "NONE"} {
		equal(t, prompt, th.Say(prompt, "The whole answer.").Texts(api.ItemMessage), []string{"The whole answer."})
	}
}

func TestF6LargeOutput(t *testing.T) {
	th := scriptedThread(t, `rules:
- {input: IMAGES, replies: [{tools: [{shell: "true"}, {shell: "true"}], agent: {images: 50, stderrBytes: 10000000}}, Done.]}
- {input: LARGE, replies: [{tools: [{shell: "true"}], agent: {outputBytes: 30000000}}, Done.]}
- {replies: [{tools: [{shell: "true"}], agent: {outputBytes: 65536}}, Done.]}`)
	for prompt, size := range map[string]int{"BOUNDARY": 65536, "LARGE": 30000000} {
		got := len(th.Say(prompt, "Done.").Tool(api.ActionCommand).Text)
		th.Expect(got >= size, "%s: the output has %d bytes", prompt, got)
	}
	text := th.Say("IMAGES", "Done.").Tool(api.ActionCommand).Text
	th.Expect(strings.Count(text, "[image]") == 50 && len(text) < 2000, "the images show as %.200q", text)
}

func TestF7WhatIsUnknown(t *testing.T) {
	unknown := []string{
		`a banner`, `{"type":"novelty","x":1}`, `{"type":"system","subtype":"novelty"}`, `{"type":"assistant","message":7}`,
		`{"type":"stream_event","event":{"type":"content_block_delta","index":9,"delta":{"type":"novel_delta"}}}`,
		`{"type":"assistant","message":{"id":"x","content":[{"type":"hologram","beam":1}]}}`,
		`{"type":"control_request","request_id":"odd","request":{"subtype":"novelty"}}`,
	}
	th := scriptedThread(t, fmt.Sprintf(`rules: [{replies: [{text: Done., agent: {emit: ['%s']}}]}]`, strings.Join(unknown, "', '")))
	for _, when := range []string{"live", "resumed"} {
		notices := th.Say(when, "Done.").Items(api.ItemNotice)
		th.Expect(len(notices) == 1 && notices[0].Title == "hologram", "%s: the notices are %+v", when, notices)
		th.Close()
	}

	p := newPlayer(t)
	p.play(unknown[len(unknown)-1] + "\n" + `{"type":"control_request","request_id":"hook","request":{"subtype":"hook_callback","callback_id":"other"}}`)
	equal(t, "replies", len(p.out.queue), 2)
	for _, l := range p.out.queue {
		equal(t, "the reply to "+l.line.Response.RequestID, l.line.Response.Subtype, "error")
	}
}

func TestF20UsageLimits(t *testing.T) {
	at := time.Now().Add(3 * time.Hour).Truncate(time.Hour)
	th := scriptedThread(t, fmt.Sprintf(`rules:
- {input: MISSING, replies: [{error: 404}]}
- {input: WORDS, replies: [{agent: {limit: {resetsAt: %[1]d, errorOnly: true}}}]}
- {input: EVENT, replies: [{agent: {limit: {resetsAt: %[1]d}}}]}`, at.Unix()))
	for _, prompt := range []string{"WORDS", "EVENT"} {
		facts := th.Send(prompt)
		limit := facts.Ended().Limit
		th.Expect(limit != nil && limit.Kind == api.LimitUsage && limit.Until != nil && limit.Until.Equal(at), "%s: the limit is %+v", prompt, limit)
		equal(t, prompt+" gives a quota", facts.Has(func(f link.Fact) bool { return f.Quota != nil }), prompt == "EVENT")
	}
	end := th.Send("MISSING").Ended()
	th.Expect(end.Status == api.RunFailed && end.Limit == nil, "a 404 ended as %+v", end)
}

func TestAnExitInMidTurn(t *testing.T) {
	th := scriptedThread(t, `rules: [{replies: [{text: Half, agent: {exit: 3}}]}]`)
	th.Start(agent.Prompt{Text: "hello"})
	<-th.Session.Done()
	th.Expect(strings.Contains(th.Session.Err().Error(), "exit status 3"), "Err is %v", th.Session.Err())
}

func TestEditDiff(t *testing.T) {
	for _, c := range []struct{ input, before, want string }{
		{`{"old_string":"a","new_string":"b","replace_all":true}`, "a\na\n", "@@ -1,2 +1,2 @@\n-a\n-a\n+b\n+b\n"},
		{`{"edits":[{"old_string":"a","new_string":"b"},{"old_string":"b","new_string":"c"}]}`, "a\n", "@@ -1 +1 @@\n-a\n+c\n"},
		{`{"old_string":"a","new_string":"b"}`, "", "@@ -1 +1 @@\n-a\n+b\n"},
	} {
		equal(t, c.input, editDiff("f", gjson.Parse(c.input), c.before), "--- f\n+++ f\n"+c.want)
	}
}

func TestASearchNamesWhereItLooks(t *testing.T) {
	for input, want := range map[string]string{
		`{"pattern":"**/*.go"}`:           "/work",
		`{"pattern":"*.go","path":"sub"}`: "/work/sub",
		`{"pattern":"/other/*"}`:          "/other/*",
		`{"pattern":"../other/*"}`:        "/other/*",
	} {
		equal(t, input, describe("Glob", gjson.Parse(input), "/work").Paths, []string{want})
	}
}
