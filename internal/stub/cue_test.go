package stub_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/testkit"
)

// cued starts the scripted agent on a turn with this reply. Any other input is answered with NEXT.
func cued(t *testing.T, reply string) (*host, *testkit.Stub, testkit.Agent) {
	t.Parallel()
	model := testkit.Model(t, "rules: [{input: cue, replies: ["+reply+", DONE]}, {replies: [NEXT]}]")
	a := testkit.Scripted(t, model.URL)
	h := start(t, a)
	h.say("cue")
	return h, model, a
}

func TestCueOnInterrupt(t *testing.T) {
	for mode, counts := range map[string][2]int{"abort": {1, 0}, "wrongTurn": {1, 1}, "silence": {0, 0}} {
		t.Run(mode, func(t *testing.T) {
			h, _, _ := cued(t, "{chunks: [half, {gate: never}], agent: {onInterrupt: "+mode+"}}")
			h.until("event.delta.text", "half")
			h.write(`{"type":"control_request","request_id":"stop","request":{"subtype":"interrupt"}}`)
			if mode == "silence" {
				want(t, h.control(`"subtype":"initialize"`), "response.work_in_flight.busy", "true")
			} else {
				h.until("command_uuid", h.say("more"))
				h.until("message.content.0.text", "NEXT")
			}
			if got := [2]int{h.count("response.request_id", "stop"), h.count("type", "result")}; got != counts {
				t.Errorf("answers and results: %v, want %v", got, counts)
			}
			if h.count("state", "idle")+h.count("state", "cancelled") > 0 {
				t.Error("the turn was ended properly")
			}
		})
	}
}

func TestCueOnRequest(t *testing.T) {
	for mode, check := range map[string]func(*testing.T, *host){
		"exit": func(t *testing.T, h *host) {
			if code := h.exitCode(); code != 1 {
				t.Errorf("exit code %d", code)
			}
		},
		"withdraw": func(t *testing.T, h *host) {
			h.until("type", "control_cancel_request")
			want(t, h.result(), "result", "DONE")
		},
		"fail": func(t *testing.T, h *host) { want(t, h.result(), "terminal_reason", "api_error") },
	} {
		t.Run(mode, func(t *testing.T) {
			h, model, _ := cued(t, "{tools: [{ask: {question: Which, options: [A, B]}}], agent: {requestGate: g, onRequest: "+mode+"}}")
			h.asked()
			model.Open("g")
			check(t, h)
		})
	}
}

func TestCueBrokenStream(t *testing.T) {
	h, _, _ := cued(t, `{chunks: [a, b, c], agent: {deltas: 1, skipBlockStop: true, compactTo: 20, emit: ['{"type":"novel"}']}}`)
	h.until("type", "novel")
	want(t, h.until("subtype", "compact_boundary"), "compact_metadata.post_tokens", "20")
	want(t, h.result(), "result", "abc")
	if deltas, stops := h.count("event.type", "content_block_delta"), h.count("event.type", "content_block_stop"); deltas != 1 || stops != 0 {
		t.Errorf("%d deltas and %d stops", deltas, stops)
	}
}

func TestCueFloodAndExit(t *testing.T) {
	h, _, _ := cued(t, "{tools: [{shell: echo}], agent: {outputBytes: 100000, images: 2, stderrBytes: 70000}}, {text: bye, agent: {exit: 7}}")
	content := h.until("message.content.0.type", "tool_result").Get("message.content.0.content")
	want(t, content, "#", "3", "2.type", "image")
	if code, size := h.exitCode(), len(content.Get("0.text").Str); code != 7 || size < 100000 || h.stderr.Len() != 70000 {
		t.Errorf("exit code %d, %d bytes of output, %d of stderr", code, size, h.stderr.Len())
	}
}

func TestCueLimit(t *testing.T) {
	h, _, _ := cued(t, "{agent: {limit: {resetsAt: 1900000000}}}")
	want(t, h.until("type", "rate_limit_event"), "rate_limit_info.resetsAt", "1900000000")
	want(t, h.result(), "is_error", "true", "api_error_status", "429")
}

func TestCueGap(t *testing.T) {
	h, model, _ := cued(t, "{tools: ["+untilGo+"], agent: {gapGate: gap}}")
	h.answer(h.asked(), allow)
	h.idle()
	testkit.WriteFiles(t, h.cmd.Dir, map[string]string{"go": ""})
	model.AwaitGate("gap")
	want(t, h.control(`"subtype":"initialize"`), "response.session_state", "idle",
		"response.work_in_flight.background_tasks", "0", "response.work_in_flight.busy", "true")
	model.Open("gap")
	want(t, h.result(), "result", "NEXT", "origin.kind", "task-notification")
}

func TestCueStubbornChild(t *testing.T) {
	h, _, a := cued(t, "{text: hi, agent: {stubborn: true}}")
	h.result()
	records := a.Records(t)
	if len(records) != 4 || records[0].PID != h.cmd.Process.Pid || records[3].Child == 0 {
		t.Fatalf("want a start, two frames and a child, got %+v", records)
	}
	child := records[3].Child
	defer syscall.Kill(child, syscall.SIGKILL)
	syscall.Kill(child, syscall.SIGTERM)
	h.cmd.Process.Signal(syscall.SIGTERM)
	if code := h.exitCode(); code != 143 {
		t.Errorf("exit code %d", code)
	}
	if group, err := syscall.Getpgid(child); group != child {
		t.Errorf("the child is in group %d (%v), want its own", group, err)
	}
}

func TestStartFlags(t *testing.T) {
	t.Parallel()
	model := testkit.Model(t, "rules: [{replies: [hi]}]")
	h := launch(t, testkit.Scripted(t, model.URL, "--start-gate=start", "--signed-out"), testkit.Dir(t))
	h.say("hello")
	model.AwaitGate("start")
	model.Open("start")
	h.until("error", "authentication_failed")
}

func TestForkAndRewind(t *testing.T) {
	both(t, "rules: [{replies: [ok]}]", func(t *testing.T, model *testkit.Stub, a testkit.Agent) {
		session := uuid.NewString()
		h := start(t, a, "--session-id", session)
		h.say("kept")
		cursor := h.until("type", "assistant").Get("uuid").Str
		h.result()
		h.say("dropped")
		h.result()
		h.stdin.Close()
		h.exitCode()

		h = start(t, a, "--resume", session, "--resume-session-at", cursor, "--fork-session", "--session-id", uuid.NewString())
		h.say("again")
		if e := model.AwaitInput("again"); e.First() != "kept" || len(e.Messages) != 3 {
			t.Errorf("the fork's conversation is %+v", e.Messages)
		}
	})
}

func TestRunAgentWithItsOwnScript(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"s.yaml": "rules: [{replies: ['you said {{input}}']}]"})
	own := []string{"--script", dir + "/s.yaml", "--state-dir", dir}
	for _, c := range []struct {
		args        []string
		input, want string
		code        int
	}{
		{own, `{"type":"user","message":{"content":"hi"}}`, `"result":"you said hi"`, 0},
		{own, "junk\n", "not JSON", 1},
		{[]string{"--script", dir + "/missing.yaml"}, "", "missing.yaml", 1},
		{[]string{"--version"}, "", "(Claude Code)", 0},
	} {
		var out strings.Builder
		if code := stub.RunAgent(c.args, strings.NewReader(c.input), &out, &out); code != c.code || !strings.Contains(out.String(), c.want) {
			t.Errorf("%v: exit code %d, want %d and %q in %s", c.args, code, c.code, c.want, &out)
		}
	}
}
