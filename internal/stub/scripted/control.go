package scripted

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

var models = []struct{ alias, name, id string }{
	{"default", "Default (recommended)", "claude-opus-5-6"}, {"opus", "Opus", "claude-opus-5-6"}, {"fable", "Fable", "claude-fable-5-2"},
	{"sonnet", "Sonnet", "claude-sonnet-5-6"}, {"haiku", "Haiku", "claude-haiku-5-5"},
}

func resolveModel(name string) string {
	for _, m := range models {
		if m.alias == cmp.Or(name, "default") {
			return m.id
		}
	}
	return name
}

// controlLocked answers a request of the host.
func (s *session) controlLocked(id string, r gjson.Result) {
	respond := func(body object) {
		s.emitLocked(object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": body}})
	}
	refuse := func(reason string) {
		s.emitLocked(object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": reason}})
	}
	switch subtype := r.Get("subtype").Str; subtype {
	case "initialize":
		respond(s.initializeLocked(r))
	case "interrupt":
		if s.turn == nil || s.turn.cue.OnInterrupt != "silence" {
			respond(s.interruptLocked(r.Get("cancel_queued").Bool()))
		}
	case "cancel_async_message":
		dropped := s.dropLocked(func(in *input) bool { return in.uuid == r.Get("message_uuid").Str })
		respond(object{"cancelled": len(dropped) > 0})
	case "stop_task":
		if !s.stopJobLocked(r.Get("task_id").Str, true) {
			refuse("No task found with ID: " + r.Get("task_id").Str)
			return
		}
		respond(object{})
	case "set_model":
		s.model = resolveModel(r.Get("model").Str)
		respond(object{"model": s.model})
	case "apply_flag_settings":
		s.applySettings(r.Get("settings"))
		respond(object{})
	case "set_max_thinking_tokens":
		s.noThinking = r.Get("max_thinking_tokens").Raw == "0"
		respond(object{})
	case "set_permission_mode":
		respond(object{"mode": r.Get("mode").Str})
		s.setModeLocked(r.Get("mode").Str)
	case "end_session":
		if !s.ignoreTerm {
			respond(object{})
			s.exitLocked(0)
		}
	default:
		refuse("Unsupported control request subtype: " + subtype)
	}
}

func (s *session) applySettings(settings gjson.Result) {
	if effort := settings.Get("effortLevel"); effort.Exists() {
		s.effort = effort.Str
	}
	if fast := settings.Get("fastMode"); fast.Exists() {
		s.fast = fast.Bool()
	}
}

func (s *session) setModeLocked(mode string) {
	s.mode = mode
	s.emitLocked(system("status", object{"status": nil, "permissionMode": mode}))
}

// initializeLocked is the handshake. A bare repeat changes nothing, and tells whether work is in flight.
func (s *session) initializeLocked(r gjson.Result) object {
	for _, h := range r.Get("hooks.PreToolUse").Array() {
		for _, id := range h.Get("hookCallbackIds").Array() {
			s.hooks = append(s.hooks, hook{h.Get("matcher").Str, id.Str})
		}
	}
	s.addServers(r.Get("mcpServers"))
	s.prompt = cmp.Or(r.Get("appendSystemPrompt").Str, s.prompt)
	s.sparesJobs = s.sparesJobs || r.Get("perTaskStopAffordance").Bool()
	var list []object
	for _, m := range models {
		list = append(list, object{"value": m.alias, "resolvedModel": m.id, "displayName": m.name, "description": "Scripted",
			"supportsEffort": true, "supportedEffortLevels": []string{"low", "medium", "high", "xhigh", "max"},
			"supportsAdaptiveThinking": true, "supportsThinkingOff": false, "supportsFastMode": m.alias == "fable"})
	}
	account := object{"tokenSource": "none", "apiProvider": "firstParty"}
	if !s.signedOut {
		account["apiKeySource"] = "ANTHROPIC_API_KEY"
	}
	return object{"models": list, "account": account, "claude_code_version": Version, "pid": os.Getpid(),
		"commands": []object{{"name": "compact", "description": "Summarise the conversation", "argumentHint": ""}},
		"agents":   []object{{"name": "general-purpose"}}, "mcp_servers_applied": r.Get("mcpServers").Exists(),
		"current_permission_mode": s.mode, "session_state": s.state,
		"work_in_flight": object{"background_tasks": len(s.jobs), "session_crons": 0, "busy": s.turn != nil || len(s.queue)+len(s.news) > 0}}
}

func (s *session) interruptLocked(cancelQueued bool) object {
	cancelled := s.dropLocked(func(*input) bool { return cancelQueued })
	still := []string{}
	for _, in := range s.queue {
		still = append(still, in.uuid)
	}
	if s.turn != nil {
		s.turn.cancel(errInterrupted)
	}
	for _, j := range s.jobs {
		if j.kind == agentJob && !s.sparesJobs {
			s.stopJobLocked(j.id, false)
		}
	}
	return object{"still_queued": still, "cancelled": cancelled}
}

func (s *session) dropLocked(drop func(*input) bool) []string {
	dropped := []string{}
	s.queue = slices.DeleteFunc(s.queue, func(in *input) bool {
		if !drop(in) {
			return false
		}
		dropped = append(dropped, in.uuid)
		s.lifecycleLocked(in, "cancelled")
		return true
	})
	return dropped
}

// askHost sends a request and waits for its answer. If ctx ends first, it
// withdraws the request. sent runs in between.
func (s *session) askHost(ctx context.Context, request object, sent func()) (gjson.Result, bool) {
	id, answer := uuid.NewString(), make(chan gjson.Result, 1)
	s.mu.Lock()
	s.asked[id] = answer
	s.emitLocked(object{"type": "control_request", "request_id": id, "request": request})
	s.mu.Unlock()
	sent()
	select {
	case envelope := <-answer:
		return envelope.Get("response"), true
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.asked, id)
		if !errors.Is(context.Cause(ctx), errFailed) {
			s.emitLocked(object{"type": "control_cancel_request", "request_id": id})
		}
		return gjson.Result{}, false
	}
}
