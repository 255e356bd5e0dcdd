package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/timeline"
)

// tool is what is known of a call beyond its item.
type tool struct {
	*timeline.Entry
	kind  string // the protocol's
	asked bool
	ended bool
}

func (s *session) onUpdate(update gjson.Result) {
	kind, text := update.Get("sessionUpdate").Str, update.Get("content.text").Str
	if mode, ok := strings.CutPrefix(text, "[MODE_UPDATE] "); ok && s.brand == geminiCLI {
		s.settings.changed(categoryMode, mode)
		return
	}
	switch kind {
	case "current_mode_update":
		s.settings.changed(categoryMode, update.Get("currentModeId").Str)
	case "config_option_update":
		s.settings.update(update.Get("configOptions"))
	case "usage_update":
		s.onMeter(update)
	}
	if s.run == nil {
		return // history that is being replayed
	}
	switch kind {
	case "agent_message_chunk":
		s.stream(api.ItemMessage, update.Get("messageId").Str, contentText(update.Get("content")))
	case "agent_thought_chunk":
		if s.brand == geminiCLI { // each is a whole thought, under a heading that may be empty
			if text = strings.TrimPrefix(text, "****\n"); s.items.Find(string(api.ItemReasoning)) != nil {
				text = "\n\n" + text
			}
		}
		s.stream(api.ItemReasoning, update.Get("messageId").Str, text)
	case "tool_call", "tool_call_update":
		s.onTool(update)
	case "plan":
		s.onChecklist(update.Get("entries"))
	case "user_message_chunk", "available_commands_update", "current_mode_update", "config_option_update", "usage_update", "session_info_update":
	default:
		s.items.WarnOnce(fmt.Sprintf("%s sent an update that Drover does not know: %.100s", s.spec.Name, kind))
	}
}

func (s *session) onChecklist(entries gjson.Result) {
	e := s.items.Open("checklist")
	e.Kind, e.Steps = api.ItemPlan, nil
	for _, entry := range entries.Array() {
		if status := entry.Get("status").Str; status != "cancelled" {
			e.Steps = append(e.Steps, api.Step{Text: entry.Get("content").Str, Status: status})
		}
	}
	s.items.Show(e)
}

// stream adds to the open message or reasoning. The protocol marks no end to either, so anything else ends them.
func (s *session) stream(kind api.ItemKind, message, text string) {
	if text == "" {
		return
	}
	key := string(kind) + message
	if s.items.Find(key) == nil {
		s.closeSpeech(api.ItemCompleted)
	}
	e := s.items.Open(key)
	e.Kind, s.run.refused = kind, false
	s.items.Append(e, text)
}

func (s *session) closeSpeech(status api.ItemStatus) {
	for _, e := range s.items.Entries() {
		if e.Kind == api.ItemMessage || e.Kind == api.ItemReasoning {
			s.items.Close(e, status)
		}
		if e.Kind == api.ItemMessage && strings.TrimSpace(e.Text) != "" {
			s.run.result = e.Text
		}
	}
}

func (s *session) closeItems(run api.RunStatus) {
	status := api.ItemInterrupted
	if run == api.RunCompleted {
		status = api.ItemCompleted
	}
	s.closeSpeech(status)
	for _, e := range s.items.Entries() {
		if e.Kind == api.ItemPlan {
			s.items.Close(e, status)
		} else {
			s.items.Close(e, api.ItemInterrupted)
		}
	}
	clear(s.run.tools)
}

func (s *session) onTool(update gjson.Result) {
	id := update.Get("toolCallId").Str
	if t := s.run.tools[id]; t != nil && t.ended {
		if update.Get("sessionUpdate").Str != "tool_call" {
			return
		}
		delete(s.run.tools, id) // the id is used again
	}
	t := s.merge(update)
	switch update.Get("status").Str {
	case "completed":
		s.closeTool(t, api.ItemCompleted)
		s.review(t)
		if t.Tool == "todowrite" { // OpenCode's checklist
			s.onChecklist(gjson.GetBytes(t.Input, "todos"))
		}
	case "failed":
		s.closeTool(t, api.ItemFailed)
	default:
		s.items.Show(t.Entry)
	}
}

func (s *session) closeTool(t *tool, status api.ItemStatus) {
	if s.run.stopping && t.Action == api.ActionCommand {
		status = api.ItemInterrupted
	}
	t.ended = true
	s.items.Close(t.Entry, status)
	t.Text = "" // the run keeps it only to know late updates
}

var actions = map[string]api.Action{
	"read": api.ActionRead, "search": api.ActionRead, "edit": api.ActionEdit, "delete": api.ActionEdit, "move": api.ActionEdit,
	"execute": api.ActionCommand, "fetch": api.ActionFetch,
}

// droverTool matches the names that agents give Drover's tools.
var droverTool = regexp.MustCompile(`^(mcp__drover__|mcp_drover_|drover[_./])[a-z]+(_[a-z]+)*$`)

// merge takes what an update or a request says of a call. Either may leave out what it does not change.
func (s *session) merge(call gjson.Result) *tool {
	id := call.Get("toolCallId").Str
	t := s.run.tools[id]
	if t == nil || t.ended {
		s.closeSpeech(api.ItemCompleted)
		t = &tool{Entry: s.items.Open("tool " + id)}
		s.run.tools[id], s.run.refused = t, false
		// The protocol has no field for a tool's name. Gemini CLI leads the id with it, and others give it as the first title.
		t.Kind, t.Tool = api.ItemTool, call.Get("title").Str
		if s.brand == geminiCLI {
			t.Tool, _, _ = strings.Cut(id, "__")
		} else if strings.ContainsAny(t.Tool, " \n") {
			t.Tool = ""
		}
	}
	t.kind, t.Title = cmp.Or(call.Get("kind").Str, t.kind), cmp.Or(call.Get("title").Str, t.Title)
	t.Tool, t.Action = cmp.Or(t.Tool, t.kind, "other"), cmp.Or(actions[t.kind], api.ActionOther)
	if t.Action == api.ActionOther && s.spec.Tools.URL != "" && droverTool.MatchString(t.Tool) {
		t.Action = api.ActionDrover
	}
	if input := call.Get("rawInput"); input.IsObject() {
		t.Input = json.RawMessage(input.Raw)
	}
	if t.Action == api.ActionCommand {
		t.Title = cmp.Or(gjson.GetBytes(t.Input, "command").Str, t.Title)
	} else {
		for _, path := range slices.Concat(call.Get("locations.#.path").Array(), call.Get("content.#.path").Array()) {
			if !slices.Contains(t.Paths, path.Str) {
				t.Paths = append(t.Paths, path.Str)
			}
		}
	}
	if len(t.Paths) > 0 && t.kind != "search" && (t.Action == api.ActionEdit || t.Action == api.ActionRead) {
		t.Title = agent.ShortPaths(s.spec.Cwd, t.Paths)
	}

	var texts, diffs []string
	for _, part := range call.Get("content").Array() {
		if part.Get("type").Str == "diff" {
			diffs = append(diffs, s.diff(part))
		} else if text := contentText(part.Get("content")); text != "" {
			texts = append(texts, text)
		}
	}
	switch {
	case diffs != nil:
		t.Text = strings.Join(diffs, "")
	case t.Action == api.ActionEdit && t.Text != "" && call.Get("status").Str != "failed": // it keeps its diff
	case texts != nil:
		t.Text = strings.Join(texts, "\n")
	case call.Get("content").IsArray() && call.Get("status").Str == "completed":
		t.Text = call.Get("rawOutput").Str
	}
	return t
}

func (s *session) diff(part gjson.Result) string {
	before, after := part.Get("oldText").Str, part.Get("newText").Str
	// Some agents give only the piece that was replaced, whose end is not the end of the file.
	if before != "" && after != "" && !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		before, after = before+"\n", after+"\n"
	}
	return agent.Diff(agent.ShortPath(s.spec.Cwd, part.Get("path").Str), before, after)
}

// contentText is a block's text, or a word on what it holds instead.
func contentText(content gjson.Result) string {
	switch kind := content.Get("type").Str; kind {
	case "text", "":
		return content.Get("text").Str
	case "resource":
		return cmp.Or(content.Get("resource.text").Str, content.Get("resource.uri").Str)
	default:
		return cmp.Or(content.Get("uri").Str, "["+kind+"]")
	}
}
