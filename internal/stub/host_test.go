package stub_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/internal/testkit"
)

// host drives a stream-json agent, real or scripted, as an adapter would.
type host struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr strings.Builder
	seen   []gjson.Result
}

func launch(t *testing.T, a testkit.Agent, dir string, args ...string) *host {
	t.Helper()
	a.Env["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"] = "1"
	a.Env["CLAUDE_CODE_STARTUP_FAILURE_RESULTS"] = "1"
	a.Env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
	base := strings.Fields(`--input-format stream-json --output-format stream-json --verbose --include-partial-messages
		--permission-prompt-tool stdio --replay-user-messages --await-initialize --permission-mode default
		--forward-subagent-text --allowedTools mcp__drover`)
	h := &host{t: t, cmd: a.Cmd(dir, append(base, args...)...)}
	h.cmd.Stderr = &h.stderr
	h.stdin, _ = h.cmd.StdinPipe()
	stdout, _ := h.cmd.StdoutPipe()
	h.stdout = bufio.NewReader(stdout)
	if err := h.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	hung := time.AfterFunc(testkit.Patience, func() { h.cmd.Process.Kill() })
	t.Cleanup(func() {
		h.cmd.Process.Signal(syscall.SIGTERM)
		h.exitCode()
		hung.Stop()
		if t.Failed() {
			for _, f := range h.seen {
				if f.Get("type").Str != "stream_event" {
					t.Logf("%.400s", f.Raw)
				}
			}
			t.Logf("stderr: %.1000s", h.stderr.String())
		}
	})
	return h
}

// start launches the agent in a new folder and shakes hands.
func start(t *testing.T, a testkit.Agent, args ...string) *host {
	t.Helper()
	h := launch(t, a, testkit.Dir(t), args...)
	h.control(`"subtype":"initialize"`)
	return h
}

func (h *host) exitCode() int {
	io.Copy(io.Discard, h.stdout)
	h.cmd.Wait()
	return h.cmd.ProcessState.ExitCode()
}

func (h *host) write(format string, args ...any) {
	fmt.Fprintln(h.stdin, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", ""))
}

func (h *host) say(text string) string { return h.sayAt("next", text) }

func (h *host) sayAt(priority, text string) string {
	id := uuid.NewString()
	content, _ := json.Marshal(text)
	h.write(`{"type":"user","uuid":%q,"priority":%q,"parent_tool_use_id":null,"message":{"role":"user","content":%s}}`, id, priority, content)
	return id
}

// control sends a request with these fields, and returns the envelope of its answer.
func (h *host) control(fields string) gjson.Result {
	h.t.Helper()
	id := uuid.NewString()
	h.write(`{"type":"control_request","request_id":%q,"request":{%s}}`, id, fields)
	return h.until("response.request_id", id).Get("response")
}

func (h *host) answer(request gjson.Result, response string) {
	h.write(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":%s}}`, request.Get("request_id").Str, response)
}

// until reads on to the next frame that has this value at this path.
func (h *host) until(path, value string) gjson.Result {
	h.t.Helper()
	for {
		line, err := h.stdout.ReadString('\n')
		if err != nil {
			h.t.Fatalf("the agent ended before a frame with %s = %s", path, value)
		}
		f := gjson.Parse(line)
		h.seen = append(h.seen, f)
		if f.Get(path).String() == value {
			return f
		}
	}
}

func (h *host) result() gjson.Result { h.t.Helper(); return h.until("type", "result") }
func (h *host) idle()                { h.t.Helper(); h.until("state", "idle") }
func (h *host) asked() gjson.Result  { h.t.Helper(); return h.until("request.subtype", "can_use_tool") }

func (h *host) count(path, value string) (n int) {
	for _, f := range h.seen {
		if f.Get(path).String() == value {
			n++
		}
	}
	return n
}

// want checks pairs of a path and its value.
func want(t *testing.T, f gjson.Result, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := f.Get(pairs[i]).String(); got != pairs[i+1] {
			t.Fatalf("%s = %.500q, want %q, in %.500s", pairs[i], got, pairs[i+1], f.Raw)
		}
	}
}
