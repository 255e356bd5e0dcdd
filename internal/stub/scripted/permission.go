package scripted

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// hook is a PreToolUse callback of the host.
type hook struct{ matcher, id string }

var harmless = regexp.MustCompile(`^(ls|sleep|echo|pwd|true|find \. -path)( [^;&|<>$` + "`" + `\n]*)?$`)

// permit consults the hooks, the mode and then the host. It may change the call's input.
func (s *session) permit(t *turn, c *call) error {
	s.mu.Lock()
	hooks, mode, passes := s.hooks, s.mode, s.passesLocked(*c)
	s.mu.Unlock()
	forced := c.name == "AskUserQuestion" || c.name == "ExitPlanMode"
	for _, h := range hooks {
		if matches, _ := regexp.MatchString("^(?:"+h.matcher+")$", c.name); !matches && h.matcher != "" && h.matcher != "*" {
			continue
		}
		input := object{"hook_event_name": "PreToolUse", "session_id": s.id, "cwd": s.cwd, "permission_mode": mode,
			"tool_name": c.name, "tool_input": c.input.Value(), "tool_use_id": c.id}
		if t.agent != nil {
			input["agent_id"] = t.agent.id
		}
		answer, ok := s.askHost(t.ctx, object{"subtype": "hook_callback", "callback_id": h.id, "tool_use_id": c.id, "input": input}, func() {})
		if !ok {
			return errStopped
		}
		switch output := answer.Get("hookSpecificOutput"); output.Get("permissionDecision").Str {
		case "deny":
			return s.deny(t, *c, output.Get("permissionDecisionReason").Str)
		case "ask":
			forced = true
		case "allow":
			passes = true
		}
	}
	if passes && !forced {
		return nil
	}
	return s.askPermission(t, c)
}

func (s *session) passesLocked(c call) bool {
	if s.mode == "bypassPermissions" || slices.ContainsFunc(s.allowedTools, func(rule string) bool {
		return rule == c.name || rule == c.name+"("+c.arg("command")+")" || strings.HasPrefix(c.name, strings.TrimSuffix(rule, "__*")+"__")
	}) {
		return true
	}
	inside := strings.HasPrefix(filepath.Clean(c.arg("file_path")), s.cwd+"/")
	switch c.name {
	case "Bash":
		return harmless.MatchString(c.arg("command"))
	case "Read":
		return inside
	case "Write", "Edit":
		return inside && s.mode == "acceptEdits"
	}
	return !strings.HasPrefix(c.name, "mcp__")
}

func (s *session) askPermission(t *turn, c *call) error {
	request := object{"subtype": "can_use_tool", "tool_name": c.name, "display_name": c.name, "input": c.input.Value(), "tool_use_id": c.id}
	switch c.name {
	case "Bash":
		request["permission_suggestions"] = []object{{"type": "addRules", "behavior": "allow", "destination": "localSettings",
			"rules": []object{{"toolName": c.name, "ruleContent": c.arg("command")}}}}
	case "Write", "Edit":
		request["permission_suggestions"] = []object{{"type": "setMode", "mode": "acceptEdits", "destination": "session"}}
	case "AskUserQuestion", "ExitPlanMode":
		request["requires_user_interaction"] = true
	}
	if t.agent != nil {
		request["agent_id"] = t.agent.id
	}
	s.mu.Lock()
	s.setStateLocked("requires_action")
	s.mu.Unlock()

	ctx, withdraw := context.WithCancel(t.ctx)
	var cued sync.WaitGroup
	answer, answered := s.askHost(ctx, request, func() { cued.Go(func() { s.abandonRequest(ctx, t, withdraw) }) })
	withdraw()
	cued.Wait()

	s.mu.Lock()
	if len(s.asked) == 0 {
		s.setStateLocked("running")
	}
	s.updatePermissionsLocked(answer.Get("updatedPermissions"))
	s.mu.Unlock()
	if !answered {
		return errStopped
	}
	if answer.Get("behavior").Str != "allow" {
		if answer.Get("interrupt").Bool() {
			t.cancel(errInterrupted)
		}
		return s.deny(t, *c, answer.Get("message").Str)
	}
	if input := answer.Get("updatedInput"); input.IsObject() {
		c.input = input
	}
	return nil
}

func (s *session) updatePermissionsLocked(updates gjson.Result) {
	for _, u := range updates.Array() {
		if u.Get("type").Str == "setMode" {
			s.setModeLocked(u.Get("mode").Str)
		}
		for _, r := range u.Get("rules").Array() {
			rule := r.Get("toolName").Str
			if content := r.Get("ruleContent").Str; content != "" {
				rule += "(" + content + ")"
			}
			if u.Get("behavior").Str == "allow" {
				s.allowedTools = append(s.allowedTools, rule)
			}
		}
	}
}

func (s *session) deny(t *turn, c call, reason string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.denials = append(t.denials, object{"tool_name": c.name, "tool_use_id": c.id, "tool_input": c.input.Value()})
	return errors.New(cmp.Or(reason, "Permission denied"))
}
