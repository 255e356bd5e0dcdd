package stub_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-dev/drover/internal/testkit"
)

// both runs one test against the real CLI and the scripted agent. That checks
// the model against the first, and holds the second to the first's behaviour.
func both(t *testing.T, script string, test func(*testing.T, *testkit.Stub, testkit.Agent)) {
	t.Parallel()
	t.Run("real", func(t *testing.T) {
		model := testkit.Model(t, script)
		test(t, model, testkit.Claude(t, model.URL))
	})
	t.Run("scripted", func(t *testing.T) {
		model := testkit.Model(t, script)
		test(t, model, testkit.Scripted(t, model.URL))
	})
}

const allow = `{"behavior":"allow"}`

func TestTurnsAndResume(t *testing.T) {
	both(t, `
rules:
  - first: one
    input: two
    replies: ["{{model}} after {{first}}"]
  - replies:
      - reasoning: Hmm
        chunks: [{text: "{{n}} ", repeat: 3}, "{{cwd}}"]
        usage: {prompt: 900, cached: 200, completion: 30}
`, func(t *testing.T, model *testkit.Stub, a testkit.Agent) {
		session := uuid.NewString()
		h := start(t, a, "--session-id", session)
		id := h.say("one")
		want(t, h.until("type", "assistant"), "message.content.0.thinking", "Hmm")
		want(t, h.result(), "result", "1 2 3 "+h.cmd.Dir, "user_message_uuids.0", id, "session_id", session,
			"usage.input_tokens", "700", "usage.cache_read_input_tokens", "200", "usage.output_tokens", "30")
		want(t, h.until("type", "command_lifecycle"), "command_uuid", id, "state", "completed")
		h.idle()
		h.control(`"subtype":"end_session"`)
		if code := h.exitCode(); code != 0 {
			t.Fatalf("exit code %d", code)
		}

		h = start(t, a, "--resume", session)
		h.control(`"subtype":"set_model","model":"sonnet"`)
		h.control(`"subtype":"apply_flag_settings","settings":{"effortLevel":"low"}`)
		h.say("two")
		want(t, h.result(), "result", "claude-sonnet-5-6 after one")
		if body := string(model.AwaitInput("two").Body); !strings.Contains(body, `"effort":"low"`) {
			t.Error("the effort did not reach the model")
		}

		h = launch(t, a, h.cmd.Dir, "--resume", uuid.NewString())
		h.write(`{"type":"control_request","request_id":"1","request":{"subtype":"initialize"}}`)
		want(t, h.result(), "startup_failure_reason", "resume_target_not_found")
	})
}

func TestToolsAndRequests(t *testing.T) {
	both(t, `
rules:
  - input: files
    replies:
      - tools: [{write: {path: a.txt, content: "one\n"}}]
      - tools: [{read: a.txt}]
      - tools: [{edit: {path: a.txt, old: one, new: two}}]
      - tools: [{glob: "*.txt"}]
      - "{{result}}"
  - {result: Not now, replies: [DENIED]}
  - {input: shell, replies: [{tools: [{shell: touch b}]}]}
  - {input: ask, result: Blue, replies: [BLUE]}
  - {input: ask, replies: [{tools: [{ask: {question: Which?, options: [Red, Blue]}}]}]}
  - {input: todo, replies: [{tools: [{todos: [{text: Paint, status: in_progress}, Dry]}]}, LISTED]}
  - {input: plan, replies: [{tools: [{plan: Paint it}]}, PLANNED]}
`, func(t *testing.T, _ *testkit.Stub, a testkit.Agent) {
		h := start(t, a)
		h.say("files")
		for _, tool := range []string{"Write", "Edit"} {
			request := h.asked()
			want(t, request, "request.tool_name", tool, "request.input.file_path", filepath.Join(h.cmd.Dir, "a.txt"))
			h.answer(request, allow)
		}
		want(t, h.result(), "result", "./a.txt")
		if got, _ := os.ReadFile(filepath.Join(h.cmd.Dir, "a.txt")); string(got) != "two\n" {
			t.Errorf("a.txt holds %q", got)
		}

		h.say("shell")
		h.answer(h.asked(), `{"behavior":"deny","message":"Not now"}`)
		want(t, h.result(), "result", "DENIED", "permission_denials.0.tool_name", "Bash")

		h.say("ask")
		request := h.asked()
		h.answer(request, `{"behavior":"allow","updatedInput":{"answers":{"Which?":"Blue"},"questions":`+request.Get("request.input.questions").Raw+`}}`)
		want(t, h.result(), "result", "BLUE")

		h.say("todo")
		h.until("tool_use_result.task.id", "2")
		want(t, h.result(), "result", "LISTED")

		h.control(`"subtype":"set_permission_mode","mode":"plan"`)
		h.say("plan")
		request = h.asked()
		want(t, request, "request.tool_name", "ExitPlanMode", "request.input.plan", "Paint it")
		h.answer(request, allow)
		h.until("permissionMode", "default")
		want(t, h.result(), "result", "PLANNED")
	})
}

func TestHooksAndMCP(t *testing.T) {
	both(t, `
rules:
  - input: delegate
    replies:
      - tools: [{drover: delegate_task, args: {task: review}}]
      - "{{result.taskId}}"
  - replies: [{tools: [{shell: ls}]}, LISTED]
`, func(t *testing.T, _ *testkit.Stub, a testkit.Agent) {
		type task struct {
			Task   string `json:"task,omitempty"`
			TaskID string `json:"taskId,omitempty"`
		}
		tools := mcp.NewServer(&mcp.Implementation{Name: "drover", Version: "1"}, nil)
		mcp.AddTool(tools, &mcp.Tool{Name: "delegate_task"}, func(_ context.Context, r *mcp.CallToolRequest, in task) (*mcp.CallToolResult, task, error) {
			return nil, task{TaskID: in.Task + " by " + r.Extra.Header.Get("Authorization")}, nil
		})
		server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true}))
		t.Cleanup(server.Close)

		h := launch(t, a, testkit.Dir(t))
		want(t, h.control(fmt.Sprintf(`"subtype":"initialize","hooks":{"PreToolUse":[{"matcher":"Bash","hookCallbackIds":["h"]}]},
			"mcpServers":{"drover":{"type":"http","url":%q,"headers":{"Authorization":"Bearer x"},"alwaysLoad":true}}`, server.URL)),
			"response.mcp_servers_applied", "true")
		h.say("delegate")
		want(t, h.result(), "result", "review by Bearer x")

		h.say("list")
		hook := h.until("request.subtype", "hook_callback")
		want(t, hook, "request.callback_id", "h", "request.input.tool_name", "Bash", "request.input.tool_input.command", "ls")
		h.answer(hook, `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask"}}`)
		h.answer(h.asked(), allow)
		want(t, h.result(), "result", "LISTED")
	})
}

func TestInterruptAndSteer(t *testing.T) {
	both(t, `
rules:
  - {input: stream, replies: [{chunks: [half, {gate: never}]}]}
  - {input: touch, replies: [{tools: [{shell: touch a}]}, UNSTEERED]}
  - {regexp: true, input: "^steer (\\w+)$", replies: ["went {{1}}"]}
`, func(t *testing.T, _ *testkit.Stub, a testkit.Agent) {
		h := start(t, a)
		h.say("stream")
		h.until("event.delta.text", "half")
		h.control(`"subtype":"interrupt"`)
		want(t, h.until("aborted", "true"), "message.content.0.text", "half")
		want(t, h.result(), "terminal_reason", "aborted_streaming", "is_error", "true")

		h.say("touch")
		request := h.asked()
		h.write(`{"type":"control_request","request_id":"1","request":{"subtype":"interrupt"}}`)
		want(t, h.until("type", "control_cancel_request"), "request_id", request.Get("request_id").Str)
		want(t, h.result(), "terminal_reason", "aborted_tools")

		h.say("touch")
		request = h.asked()
		h.until("command_uuid", h.say("steer left"))
		h.answer(request, allow)
		want(t, h.result(), "result", "went left", "user_message_uuids.#", "2")

		h.say("stream")
		h.until("event.delta.text", "half")
		h.sayAt("now", "steer right")
		want(t, h.result(), "terminal_reason", "aborted_streaming", "is_error", "false")
		want(t, h.result(), "result", "went right")
	})
}

// untilGo is a job that ends when the test writes the file "go".
const untilGo = `{shell: "until [ -e go ]; do sleep 0.02; done; rm go", background: true}`

func TestBackgroundShell(t *testing.T) {
	both(t, `
rules:
  - {input: <task-notification>, replies: [FINAL]}
  - {input: job, replies: [{tools: [`+untilGo+`]}, INTERIM]}
  - {input: touch, replies: [{tools: [{shell: touch a}]}, UNAWARE]}
`, func(t *testing.T, _ *testkit.Stub, a testkit.Agent) {
		h := start(t, a)
		startJob := func() string {
			h.say("job")
			h.answer(h.asked(), allow)
			id := h.until("subtype", "background_tasks_changed").Get("tasks.0.task_id").Str
			want(t, h.result(), "result", "INTERIM")
			h.idle()
			return id
		}
		endJob := func() {
			testkit.WriteFiles(t, h.cmd.Dir, map[string]string{"go": ""})
			want(t, h.until("subtype", "task_notification"), "status", "completed")
		}
		startJob()
		want(t, h.control(`"subtype":"initialize"`), "response.session_state", "idle", "response.work_in_flight.background_tasks", "1")
		endJob()
		want(t, h.result(), "result", "FINAL", "origin.kind", "task-notification")
		h.idle()

		// A turn that is open when the job ends absorbs the news.
		startJob()
		h.say("touch")
		request := h.asked()
		endJob()
		h.answer(request, allow)
		want(t, h.result(), "result", "FINAL", "origin.kind", "")
		h.idle()

		h.write(`{"type":"control_request","request_id":"1","request":{"subtype":"stop_task","task_id":%q}}`, startJob())
		want(t, h.until("subtype", "task_notification"), "status", "stopped")
		h.idle()
		want(t, h.control(`"subtype":"initialize"`), "response.work_in_flight.busy", "false")
	})
}

func TestSubagents(t *testing.T) {
	both(t, `
rules:
  - {first: quick child, replies: [REPORT]}
  - {first: slow child, replies: [{gate: child, text: LATE}]}
  - {input: LATE, replies: [FINAL]}
  - {input: wait, result: REPORT, replies: [HEARD]}
  - {input: wait, replies: [{tools: [{subagent: quick child}]}]}
  - {input: launch, replies: [{tools: [{subagent: slow child, background: true}]}, INTERIM]}
`, func(t *testing.T, model *testkit.Stub, a testkit.Agent) {
		h := start(t, a)
		h.say("wait")
		task := h.until("subtype", "task_started")
		want(t, h.until("message.content.0.text", "REPORT"), "parent_tool_use_id", task.Get("tool_use_id").Str, "agent_id", task.Get("task_id").Str)
		want(t, h.result(), "result", "HEARD")
		h.idle()

		h.say("launch")
		want(t, h.result(), "result", "INTERIM")
		model.Open("child")
		want(t, h.result(), "result", "FINAL", "origin.kind", "task-notification")
		if n := h.count("state", "idle"); n != 1 {
			t.Errorf("idle %d times; a background agent keeps the state running", n)
		}
	})
}

func TestErrorsAndCompaction(t *testing.T) {
	both(t, `
rules:
  - {input: flaky, replies: [{error: {status: 529, times: 1}, text: RECOVERED}]}
  - {input: cut, replies: [{chunks: ["A", {cut: 1}, "B"]}]}
  - {input: limit, replies: [{error: {status: 429, message: Slow down}}]}
`, func(t *testing.T, _ *testkit.Stub, a testkit.Agent) {
		a.Env["CLAUDE_CODE_MAX_RETRIES"] = "1"
		h := start(t, a)
		h.say("flaky")
		want(t, h.until("subtype", "api_retry"), "error_status", "529")
		want(t, h.result(), "result", "RECOVERED")
		h.say("cut")
		want(t, h.result(), "result", "AB")
		h.say("/compact")
		want(t, h.until("subtype", "compact_boundary"), "compact_metadata.trigger", "manual")
		want(t, h.result(), "num_turns", "0")
		h.say("limit")
		want(t, h.until("message.model", "<synthetic>"), "error", "rate_limit")
		want(t, h.result(), "subtype", "success", "is_error", "true", "api_error_status", "429")
	})
}
