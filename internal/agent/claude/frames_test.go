package claude

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
)

// player feeds frames to a session that has no process, for orders of events that a process cannot be made to repeat.
type player struct {
	*session
	facts conformance.Facts
}

func newPlayer(t testing.TB) *player {
	p := &player{}
	p.session = newSession(agent.Spec{
		Cwd:   "/workspace",
		Judge: func(agent.Call) agent.Ruling { return agent.Ruling{} },
		Emit:  func(f link.Fact) { p.facts = append(p.facts, f) },
	})
	p.catalog = builtIn
	t.Cleanup(func() { p.work.cancelRecheck() })
	return p
}

// play takes lines from the CLI. One of the type "prompt" stands for a call of Prompt.
func (p *player) play(lines string) {
	for line := range strings.Lines(lines) {
		if gjson.Get(line, "type").Str != "prompt" {
			p.receive([]byte(strings.TrimSpace(line)))
			continue
		}
		id := gjson.Get(line, "uuid").Str
		p.mu.Lock()
		p.openRun("run of "+id, id)
		p.mu.Unlock()
	}
}

// confirm answers every open question about work in flight.
func (p *player) confirm(flight string) {
	for id := range p.replies {
		p.play(fmt.Sprintf(`{"type":"control_response","response":{"request_id":%q,"response":{"work_in_flight":%s}}}`, id, flight))
	}
}

// outline names the facts that decide when a thread is done.
func (p *player) outline() string {
	var words []string
	for _, f := range p.facts {
		switch {
		case f.Woke != "":
			words = append(words, "woke")
		case f.RunEnded != nil:
			words = append(words, fmt.Sprintf("%s(%.7s)", f.RunEnded.Status, f.RunEnded.Result))
		case f.Finished:
			words = append(words, "finished")
		}
	}
	return strings.Join(words, " ")
}

func TestRecordings(t *testing.T) {
	for name, want := range map[string]string{
		"background-agent-nested": "completed(INTERIM) woke completed(ok-5) woke completed(ok-7) finished",
		"background-several-exits": "completed(INTERIM) woke completed(ok-3) woke completed(ok-4) finished " +
			"completed(INTERIM) woke completed(word wo) woke completed(ok-8) finished",
		"stream-cut": "completed(Whole a) completed(Whole a) finished",
	} {
		recording, err := os.ReadFile("testdata/" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		p := newPlayer(t)
		for line := range strings.Lines(string(recording)) {
			p.play(line)
			p.confirm(`{}`) // as a CLI that says nothing more than its frames do
		}
		equal(t, name, p.outline(), want)
		switch name {
		case "stream-cut":
			equal(t, "messages", p.facts.Texts(api.ItemMessage), []string{"Whole answer.", "Whole answer."})
		case "background-agent-nested":
			equal(t, "reports", p.facts.Texts(api.ItemSubagent), []string{"AGENT_FINAL"})
			spent := p.facts.Spent()
			equal(t, "output of the main agent and the subagent", []int64{spent.Own.OutputTokens, spent.Subagents.OutputTokens}, []int64{80, 60})
		}
	}
}

const (
	idle     = `{"type":"system","subtype":"session_state_changed","state":"idle"}` + "\n"
	turn     = `{"type":"system","subtype":"init"}` + "\n" + `{"type":"system","subtype":"status","status":"requesting"}` + "\n"
	promptA  = `{"type":"prompt","uuid":"a"}` + "\n"
	resultA  = `{"type":"result","num_turns":1,"result":"A","user_message_uuids":["a"]}` + "\n"
	wakeDone = `{"type":"result","num_turns":1,"result":"W"}` + "\n"
)

func TestFinishedWaitsForTheCLIsWord(t *testing.T) {
	p := newPlayer(t)
	p.play(promptA + idle + turn + resultA + idle)
	p.confirm(`{"busy":true}`)
	equal(t, "about to wake", p.outline(), "completed(A)")
	p.play(idle + turn)
	p.confirm(`{"busy":false}`)
	equal(t, "a reply that a wake has overtaken", p.outline(), "completed(A) woke")
	p.play(wakeDone + idle + idle)
	p.confirm(`{"busy":false}`)
	equal(t, "at last", p.outline(), "completed(A) woke completed(W) finished")
}

func TestAPromptTakesOverAWokenRun(t *testing.T) {
	p := newPlayer(t)
	p.play(turn + promptA + wakeDone + turn + resultA)
	equal(t, "answered", []string{p.outline(), p.facts.Ended().Run}, []string{"woke completed(A)", "run of a"})

	p = newPlayer(t)
	p.play(turn + promptA + wakeDone + `{"type":"command_lifecycle","command_uuid":"a","state":"cancelled"}`)
	equal(t, "dropped", p.outline(), "woke failed()")
}

func TestR10ASubagentFirstSeenInARequest(t *testing.T) {
	p := newPlayer(t)
	p.applied.Options = map[string]string{"effort": "low"}
	p.play(promptA + `{"type":"system","subtype":"init","model":"claude-opus-4-6[1m]"}
{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"ls"},"tool_use_id":"t","agent_id":"x"}}
{"type":"assistant","parent_tool_use_id":"call","agent_id":"x","message":{"id":"1","model":"<synthetic>"}}`)
	describe := func() []string {
		subagents := p.facts.Items(api.ItemSubagent)
		equal(t, "subagents", len(subagents), 1)
		equal(t, "its command's parent", p.facts.Tool(api.ActionCommand).ParentID, subagents[0].ID)
		return []string{subagents[0].Model, subagents[0].Effort}
	}
	equal(t, "inherited", describe(), []string{"claude-opus-4-6", "low"})
	p.play(`{"type":"assistant","parent_tool_use_id":"call","agent_id":"x","message":{"id":"2","model":"claude-haiku-4-5-20251001"}}`)
	equal(t, "observed", describe(), []string{"claude-haiku-4-5-20251001", ""})
}

func TestResetIn(t *testing.T) {
	now := time.Date(2027, 1, 3, 16, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"Claude AI usage limit reached|1799000000":           "2027-01-03 18:13",
		"You've hit your limit · resets 3pm (UTC)":           "2027-01-04 15:00",
		"You've hit your limit · resets 6:30pm (Asia/Tokyo)": "2027-01-04 09:30",
		"You've hit your limit · resets 3pm (Nowhere)":       "",
		"Request rejected (429)":                             "",
	} {
		got := ""
		if at := resetIn(text, now); at != nil {
			got = at.UTC().Format("2006-01-02 15:04")
		}
		equal(t, text, got, want)
	}
}

const envelope = `"parent_tool_use_id":null,"session_id":"4938acb7-6ec1-43f1-831d-362275d90328","uuid":"b97030da-c29b-4eb0-a27e-3f48e9701d40"`

func streamed(event string) string {
	return `{"type":"stream_event","event":` + event + `,` + envelope + `}`
}

func benchmarkFrames(b *testing.B, lines ...string) {
	s := newSession(agent.Spec{Emit: func(link.Fact) {}})
	var frames [][]byte
	for _, line := range lines {
		frames = append(frames, []byte(line))
	}
	b.ReportAllocs()
	for b.Loop() {
		for _, f := range frames {
			s.receive(f)
		}
	}
}

func BenchmarkDelta(b *testing.B) {
	benchmarkFrames(b, streamed(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"twenty bytes of text"}}`))
}

// BenchmarkToolCall plays all the frames of a model call that runs one command with 2 KB of output.
func BenchmarkToolCall(b *testing.B) {
	const usage = `"usage":{"input_tokens":10,"output_tokens":10,"cache_creation_input_tokens":0,"cache_read_input_tokens":0}`
	output := strings.Repeat(`a line of output\n`, 120)
	benchmarkFrames(b,
		streamed(`{"type":"message_start","message":{"id":"m","model":"x",`+usage+`}}`),
		streamed(`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"t","name":"Bash","input":{}}}`),
		streamed(`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{\"command\":\"cat a\"}"}}`),
		`{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"cat a"}}],`+usage+`},`+envelope+`}`,
		streamed(`{"type":"content_block_stop","index":0}`),
		streamed(`{"type":"message_delta",`+usage+`}`),
		streamed(`{"type":"message_stop"}`),
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"`+output+`"}]},`+envelope+`,"tool_use_result":{"stdout":"`+output+`"}}`)
}
