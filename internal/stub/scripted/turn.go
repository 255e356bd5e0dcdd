package scripted

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// Why a turn was cancelled.
var (
	errInterrupted = errors.New("interrupted")
	errSteered     = errors.New("steered")
	errFailed      = errors.New("failed on cue")
)

// turn is a run of replies and tool calls, of the main agent or of a subagent.
type turn struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	began   time.Time
	agent   *job // nil for the main agent
	wokenBy *job

	// The session's mu covers the fields below.
	messages []message // a subagent's; the main agent's are the session's history
	model    string
	inputs   []*input
	cue      Cue  // the latest reply's
	inTool   bool // a tool is running, past its approval
	replies  int
	usage    usage
	denials  []object
}

// outcome is how a turn ended.
type outcome struct {
	reason string // terminal_reason
	text   string
	status int // of an API error
}

func (s *session) openTurnLocked() *turn {
	t := &turn{began: time.Now(), denials: []object{}}
	t.ctx, t.cancel = context.WithCancelCause(s.ctx)
	s.turn, s.stuck = t, false
	s.setStateLocked("running")
	if len(s.queue) == 0 {
		t.wokenBy = s.news[0]
	}
	s.tellNewsLocked()
	if t.wokenBy == nil {
		s.takeLocked(t, s.queue[0])
		s.queue = s.queue[1:]
	}
	servers := []object{}
	for name := range s.servers {
		servers = append(servers, object{"name": name, "status": "connected"})
	}
	s.emitLocked(t.tag(system("init", object{"cwd": s.cwd, "model": s.model, "permissionMode": s.mode,
		"tools": toolNames, "mcp_servers": servers, "claude_code_version": Version})))
	if t.wokenBy == nil {
		s.echoLocked(t.inputs[0])
	}
	return t
}

func (s *session) takeLocked(t *turn, in *input) {
	t.inputs = append(t.inputs, in)
	s.lifecycleLocked(in, "started")
	s.rememberLocked(t, in.uuid, message{"user", in.content.Value()})
}

// tag says whose frame this is.
func (t *turn) tag(frame object) object {
	frame["parent_tool_use_id"] = nil
	if t.agent != nil {
		frame["parent_tool_use_id"], frame["agent_id"] = t.agent.toolID, t.agent.id
	}
	var ids []string
	for _, in := range t.inputs {
		if in.uuid != "" {
			ids = append(ids, in.uuid)
		}
	}
	if len(ids) > 0 {
		frame["user_message_uuid"], frame["user_message_uuids"] = ids[0], ids
	}
	return frame
}

// play asks the model and runs its tools until it calls none.
func (s *session) play(t *turn) outcome {
	if len(t.inputs) > 0 && strings.HasPrefix(textOf(t.inputs[0].content), "/compact") {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.compactLocked("manual", s.context/10)
		return outcome{}
	}
	for {
		r, err := s.askModel(t)
		var refusal *apiError
		switch {
		case t.ctx.Err() != nil:
			return outcome{reason: "aborted_streaming", text: r.text}
		case errors.As(err, &refusal):
			return s.failTurn(t, refusal)
		case t.cue.Exit != nil:
			s.exit(*t.cue.Exit)
			return outcome{}
		case len(r.calls) == 0:
			return outcome{reason: "completed", text: r.text}
		}
		for _, c := range r.calls {
			s.report(t, c, s.use(t, c))
		}
		if errors.Is(context.Cause(t.ctx), errFailed) {
			return s.failTurn(t, &apiError{status: 500, text: "API Error: 500 the turn failed on cue"})
		}
		if !s.absorb(t) {
			return outcome{reason: "aborted_tools"}
		}
	}
}

// absorb takes in what arrived while tools ran, and says whether the turn goes on.
func (s *session) absorb(t *turn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.agent == nil && len(s.queue) > 0 && s.queue[0].priority == "now" {
		t.cancel(errSteered)
	}
	if t.agent != nil || t.ctx.Err() != nil {
		return t.ctx.Err() == nil
	}
	s.tellNewsLocked()
	s.queue = slices.DeleteFunc(s.queue, func(in *input) bool {
		if in.priority == "later" {
			return false
		}
		s.takeLocked(t, in)
		s.echoLocked(in)
		return true
	})
	return true
}

func (s *session) failTurn(t *turn, e *apiError) outcome {
	s.emit(t.tag(object{"type": "assistant", "error": e.kind(), "is_api_error_message": true,
		"message": object{"id": uuid.NewString(), "model": "<synthetic>", "role": "assistant", "content": textBlocks(e.text)}}))
	return outcome{reason: "api_error", text: e.text, status: e.status}
}

func (s *session) endTurn(t *turn, o outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	interrupted := strings.HasPrefix(o.reason, "aborted") && errors.Is(context.Cause(t.ctx), errInterrupted)
	t.cancel(nil)
	s.turn, s.lastFailed = nil, interrupted || o.reason == "api_error"
	result := t.tag(object{"type": "result", "subtype": "success", "is_error": s.lastFailed, "result": o.text,
		"num_turns": t.replies, "duration_ms": time.Since(t.began).Milliseconds(), "permission_denials": t.denials,
		"usage": t.usage, "total_cost_usd": s.spent.cost(), "modelUsage": s.spent, "model_usage_since_last_result": s.unreported})
	s.unreported = spending{}
	if o.reason != "" {
		result["terminal_reason"] = o.reason
	}
	if o.status != 0 {
		result["api_error_status"] = o.status
	}
	if t.wokenBy != nil {
		result["origin"] = object{"kind": "task-notification", "runId": t.wokenBy.id}
	}
	if interrupted {
		delete(result, "result")
		result["subtype"], result["errors"] = "error_during_execution", []string{"interrupted"}
		if s.stuck = t.cue.OnInterrupt != ""; s.stuck {
			if t.cue.OnInterrupt == "wrongTurn" {
				other := uuid.NewString()
				maps.Copy(result, object{"user_message_uuid": other, "user_message_uuids": []string{other}})
				s.emitLocked(result)
			}
			return
		}
		s.emitLocked(object{"type": "user", "parent_tool_use_id": nil, "message": message{"user", textBlocks("[Request interrupted by user]")}})
	}
	s.emitLocked(result)
	state := "completed"
	if s.lastFailed {
		state = "cancelled"
	}
	for _, in := range t.inputs {
		s.lifecycleLocked(in, state)
	}
}

// compactLocked reports a compaction. The history stays whole, so rules match as before.
func (s *session) compactLocked(trigger string, tokens int) {
	s.emitLocked(system("status", object{"status": "compacting"}))
	s.emitLocked(system("status", object{"status": nil, "compact_result": "success"}))
	s.emitLocked(system("compact_boundary", object{"compact_metadata": object{"trigger": trigger, "pre_tokens": s.context, "post_tokens": tokens}}))
	s.emitLocked(object{"type": "user", "isSynthetic": true, "parent_tool_use_id": nil, "message": message{"user", textBlocks("A summary of the conversation.")}})
	s.context = tokens
}

func textBlocks(text string) []object { return []object{{"type": "text", "text": text}} }

func textOf(content gjson.Result) string {
	if content.IsArray() {
		return content.Get(`#(type=="text").text`).Str
	}
	return content.Str
}
