package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// The CLI consults Drover twice about a call. The hook comes first and for every call, so a verdict that must beat the
// user's own settings is given there. What those settings then leave open comes as can_use_tool.
const (
	hookEvent = "PreToolUse"
	hookID    = "drover-judge"
)

// maxPreviewBytes is the largest file that is read to show what an edit would do to it.
const maxPreviewBytes = 4 << 20

// bookkeeping lists the tools that touch nothing outside the conversation. What a subagent or a skill goes on to do is
// judged call by call.
var bookkeeping = []string{
	"Agent", "Task", "Skill", "ToolSearch", "SendMessage", toolQuestion, toolPlan, "EnterPlanMode", "TodoWrite", "TaskCreate",
	"TaskGet", "TaskList", "TaskUpdate", "TaskStop", "ScheduleWakeup", "CronList", "CronDelete", "ReadNotifications",
}

// ask is a request that waits for a person.
type ask struct {
	kind       api.RequestKind
	input      gjson.Result
	bySubagent bool
}

type hookReply struct {
	Output *hookOutput `json:"hookSpecificOutput,omitempty"`
}

type hookOutput struct {
	Event    string `json:"hookEventName"`
	Decision string `json:"permissionDecision"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

type permission struct {
	Behavior string          `json:"behavior"`
	Message  string          `json:"message,omitempty"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Updates  []modeUpdate    `json:"updatedPermissions,omitempty"`
}

type modeUpdate struct {
	Type        string `json:"type"`
	Mode        string `json:"mode"`
	Destination string `json:"destination"`
}

func (s *session) onRequest(id string, r gjson.Result) {
	switch subtype := r.Get("subtype").Str; {
	case subtype == "can_use_tool":
		s.onCanUseTool(id, r)
	case subtype == "hook_callback" && r.Get("callback_id").Str == hookID:
		if !r.Get("input.agent_id").Exists() { // the only word of it before the first result
			s.ledger.window = cmp.Or(s.ledger.window, r.Get("input.context_window.context_window_size").Int())
		}
		s.reply(id, hookReply{s.beforeTool(r.Get("input"))})
	default:
		refusal := &response{Subtype: "error", RequestID: id, Error: "Drover does not support the request " + subtype}
		s.out.post(letter{line: outgoing{Type: "control_response", Response: refusal}})
	}
}

func (s *session) reply(id string, body any) {
	s.out.post(letter{line: outgoing{Type: "control_response", Response: &response{Subtype: "success", RequestID: id, Response: body}}})
}

func (s *session) judge(call agent.Call) agent.Ruling {
	if call.Action == api.ActionDrover && s.spec.Tools.URL == "" {
		call.Action = api.ActionOther // somebody else's server has that name
	}
	return s.spec.Judge(call)
}

// beforeTool answers the hook. It never allows, so that the user's own deny rules keep their force.
func (s *session) beforeTool(hook gjson.Result) *hookOutput {
	call := describe(hook.Get("tool_name").Str, hook.Get("tool_input"), cmp.Or(hook.Get("cwd").Str, s.cwd))
	if s.cliMode == cliPlan && s.isPlanFile(call) {
		return nil
	}
	harmless := slices.Contains(bookkeeping, call.Tool)
	if harmless {
		call.Action = api.ActionRead
	}
	ruling := s.judge(call)
	// A subagent's definition can give it a mode that asks nobody.
	mode := hook.Get("permission_mode").Str
	unasked := mode != "" && mode != cliDefault && mode != cliPlan
	switch {
	case ruling.Verdict == agent.Deny:
		return &hookOutput{Event: hookEvent, Decision: "deny", Reason: ruling.Reason}
	case !harmless && (ruling.Verdict == agent.MustAsk || ruling.Verdict == agent.Ask && unasked):
		return &hookOutput{Event: hookEvent, Decision: "ask", Reason: ruling.Reason}
	}
	return nil
}

// isPlanFile reports whether a call writes the file in which the CLI drafts a plan.
func (s *session) isPlanFile(call agent.Call) bool {
	return call.Action == api.ActionEdit && len(call.Paths) == 1 && filepath.Ext(call.Paths[0]) == ".md" &&
		filepath.Dir(call.Paths[0]) == filepath.Join(configDir(s.spec.Program), "plans")
}

func (s *session) onCanUseTool(id string, r gjson.Result) {
	name, input := r.Get("tool_name").Str, r.Get("input")
	call := describe(name, input, s.cwd)
	request := api.Request{ID: id, Kind: api.RequestApproval, Tool: name, Action: call.Action, Title: title(call, input, s.cwd)}
	switch name {
	case toolQuestion:
		request.Kind, request.Questions = api.RequestQuestion, questions(input)
	case toolPlan:
		request.Kind, request.Title, request.Detail = api.RequestPlan, "Go ahead with this plan?", cmp.Or(input.Get("plan").Str, s.lastText)
	default:
		ruling := s.judge(call)
		switch ruling.Verdict {
		case agent.Allow:
			s.reply(id, allow(input))
			return
		case agent.Deny:
			s.reply(id, permission{Behavior: "deny", Message: ruling.Refusal()})
			return
		}
		request.Reason, request.Always, request.Detail = ruling.Reason, ruling.Always, s.detail(call, input)
	}

	task, parent := r.Get("agent_id").Str, ""
	if task != "" {
		parent = s.subagentAsked(task)
	}
	if use := r.Get("tool_use_id").Str; use != "" {
		request.ItemID = s.toolUse(use, name, input, parent)
		if item := s.tools[use]; item != nil && request.Kind == api.RequestPlan {
			item.Text = cmp.Or(request.Detail, item.Text)
		}
	}
	s.asks[id] = &ask{kind: request.Kind, input: input, bySubagent: task != ""}
	s.emit(link.Fact{Asked: &request})
}

// detail shows a person what a call would do, where its title does not.
func (s *session) detail(call agent.Call, input gjson.Result) string {
	switch {
	case call.Action == api.ActionEdit && len(call.Paths) > 0:
		before, _ := readSmallFile(call.Paths[0], maxPreviewBytes)
		return editDiff(agent.ShortPath(s.cwd, call.Paths[0]), input, string(before))
	case call.Action == api.ActionCommand:
		return ""
	}
	return strings.TrimSpace(input.Get("@pretty").Raw)
}

func questions(input gjson.Result) []api.Question {
	var list []api.Question
	for _, q := range input.Get("questions").Array() {
		question := api.Question{Text: q.Get("question").Str, Multiple: q.Get("multiSelect").Bool()}
		for _, option := range q.Get("options").Array() {
			question.Options = append(question.Options, api.QuestionOption{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		list = append(list, question)
	}
	return list
}

func allow(input gjson.Result) permission {
	allowed := permission{Behavior: "allow"}
	if gjson.Valid(input.Raw) {
		allowed.Input = json.RawMessage(input.Raw)
	}
	return allowed
}

func (s *session) Answer(id string, answer api.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.asks[id]
	if a == nil {
		return nil
	}
	reply := allow(a.input)
	switch {
	case answer.Decision != api.Allow && answer.Decision != api.Always:
		reply = permission{Behavior: "deny", Message: agent.Refusal(answer)}
	case a.kind == api.RequestPlan:
		// Left to itself, the CLI could pick a mode that stops asking.
		reply.Updates = []modeUpdate{{Type: "setMode", Mode: cliDefault, Destination: "session"}}
		s.cliMode = cliDefault
	case a.kind == api.RequestQuestion:
		answered := struct {
			Questions json.RawMessage   `json:"questions,omitempty"`
			Answers   map[string]string `json:"answers"`
		}{json.RawMessage(a.input.Get("questions").Raw), map[string]string{}}
		asked := questions(a.input)
		for i := range min(len(asked), len(answer.Answers)) {
			answered.Answers[asked[i].Text] = answer.Answers[i]
		}
		var err error
		if reply.Input, err = json.Marshal(answered); err != nil {
			return err
		}
	}
	delete(s.asks, id)
	s.reply(id, reply)
	return nil
}

func (s *session) withdraw(id string) {
	if s.asks[id] != nil {
		delete(s.asks, id)
		s.emit(link.Fact{Withdrawn: id})
	}
}

// readSmallFile reads a regular file of at most limit bytes.
func readSmallFile(path string, limit int64) ([]byte, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	data, err := os.ReadFile(path)
	return data, err == nil
}
