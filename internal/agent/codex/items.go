package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// Codex's names for its tools.
const (
	toolShell = "exec_command"
	toolPatch = "apply_patch"
	toolImage = "view_image"
	// droverTools leads the names of Drover's own.
	droverTools = "mcp__drover__"
)

func (s *session) onItem(t *thread, raw result, done bool) {
	key := t.key(raw.Get("id").Str)
	switch kind := raw.Get("type").Str; {
	case kind == "userMessage":
		s.onInput(t, done)
		return
	case kind == "subAgentActivity":
		if raw.Get("kind").Str == "started" && !done {
			s.spawned(t, raw.Get("agentThreadId").Str, strings.TrimPrefix(raw.Get("agentPath").Str, "/root/"), raw)
		}
		return
	case kind == "collabAgentToolCall" && raw.Get("tool").Str == "spawnAgent" && raw.Get("status").Str != "failed":
		for _, id := range raw.Get("receiverThreadIds").Array() {
			s.spawned(t, id.Str, raw.Get("prompt").Str, raw)
		}
		return
	case kind == "commandExecution" && done && s.items.Find(key) == nil:
		return // it was closed when it was terminated
	}

	e := s.items.Open(key)
	item := describe(raw, s.spec.Cwd)
	item.ID, item.ParentID, item.Status = e.ID, t.itemID, e.Status
	e.Item = item
	if !done {
		if e.Kind != api.ItemMessage && e.Kind != api.ItemReasoning {
			s.items.Show(e)
		}
		return
	}
	status := api.ItemCompleted
	if outcome := raw.Get("status").Str; raw.Get("exitCode").Int() == -1 {
		status = api.ItemInterrupted
	} else if outcome == "failed" || outcome == "declined" {
		status = api.ItemFailed
	}
	s.items.Close(e, status)
	if e.Kind == api.ItemMessage || e.Kind == api.ItemPlan {
		t.said = cmp.Or(e.Text, t.said)
	}
	if e.Kind == api.ItemPlan && t == s.main && s.run != nil && s.mode == api.ModePlan {
		s.run.proposal = &e.Item
	}
}

// onInput notes that a message has reached the model. A steer cuts off the call before it, which then reports nothing.
func (s *session) onInput(t *thread, done bool) {
	if t == s.main && done {
		s.announce()
	}
	if s.closeSpeech(t, api.ItemInterrupted) && t == s.main && s.run != nil {
		s.run.bill.unreported = true
	}
}

// closeSpeech closes what a model call was streaming, and reports whether there was any.
func (s *session) closeSpeech(t *thread, status api.ItemStatus) (some bool) {
	for _, e := range s.items.Entries() {
		if t.has(e) && e.Kind != api.ItemTool && e.Kind != api.ItemNotice && e.Steps == nil {
			s.items.Close(e, status)
			some = true
		}
	}
	return some
}

func (s *session) onChecklist(t *thread, plan result) {
	e := s.items.Open(t.key("checklist"))
	e.Kind, e.ParentID, e.Steps = api.ItemPlan, t.itemID, []api.Step{}
	for _, step := range plan.Array() {
		e.Steps = append(e.Steps, api.Step{Text: step.Get("step").Str, Status: strings.Replace(step.Get("status").Str, "inProgress", "in_progress", 1)})
	}
	s.items.Show(e)
}

// describe translates an item, all but its id, place and status.
func describe(raw result, cwd string) api.Item {
	item := api.Item{Kind: api.ItemTool, Tool: raw.Get("type").Str, Action: api.ActionOther}
	switch item.Tool {
	case "agentMessage":
		return api.Item{Kind: api.ItemMessage, Text: message(raw)}
	case "reasoning":
		text := cmp.Or(strings.Join(texts(raw.Get("summary")), "\n\n"), strings.Join(texts(raw.Get("content")), "\n\n"))
		return api.Item{Kind: api.ItemReasoning, Text: text}
	case "plan":
		return api.Item{Kind: api.ItemPlan, Text: raw.Get("text").Str}
	case "contextCompaction":
		return api.Item{Kind: api.ItemNotice, Title: "Compacted the conversation"}
	case "commandExecution":
		item.Tool, item.Action = toolShell, api.ActionCommand
		item.Title, item.Text = unwrap(raw.Get("command").Str), raw.Get("aggregatedOutput").Str
		item.Input = rawJSON(raw.Get("{command,cwd}"))
	case "fileChange":
		item.Tool, item.Action = toolPatch, api.ActionEdit
		item.Title, item.Text, item.Paths = changes(raw.Get("changes"), cwd)
	case "mcpToolCall":
		item.Tool, item.Title = "mcp__"+raw.Get("server").Str+"__"+raw.Get("tool").Str, raw.Get("tool").Str
		item.Action, item.Input = mcpAction(item.Tool), rawJSON(raw.Get("arguments"))
		item.Text = cmp.Or(raw.Get("error.message").Str, strings.Join(texts(raw.Get("result.content.#.text")), "\n"),
			string(rawJSON(raw.Get("result.structuredContent"))))
	case "webSearch":
		item.Action, item.Title = api.ActionFetch, cmp.Or(raw.Get("action.url").Str, raw.Get("query").Str)
	case "imageView":
		item.Tool, item.Action, item.Paths = toolImage, api.ActionRead, []string{raw.Get("path").Str}
		item.Title = agent.ShortPath(cwd, item.Paths[0])
	case "collabAgentToolCall":
		item.Tool, item.Text = raw.Get("tool").Str, raw.Get("prompt").Str
		item.Title = "Subagents: " + item.Tool
	default:
		item.Title, item.Input = cmp.Or(raw.Get("tool").Str, raw.Get("name").Str, item.Tool), rawJSON(raw)
	}
	return item
}

// message adds the questions that a model can ask without waiting. The person's next message answers them.
func message(raw result) string {
	text := raw.Get("text").Str
	for _, question := range raw.Get("questions").Array() {
		if title := question.Get("title").Str; !strings.Contains(text, title) {
			text += "\n\n" + strings.Join(append([]string{title}, texts(question.Get("options"))...), "\n- ")
		}
	}
	return text
}

func mcpAction(tool string) api.Action {
	// A server named drover__x would otherwise pass for Drover's.
	if name, ok := strings.CutPrefix(tool, droverTools); ok && !strings.Contains(name, "__") {
		return api.ActionDrover
	}
	return api.ActionOther
}

var movedTo = regexp.MustCompile(`\n\nMoved to: .*$`)

// changes makes one diff of an edit. Codex gives an added or deleted file whole, and the hunks alone of any other.
func changes(list result, cwd string) (title, diff string, paths []string) {
	var names []string
	var diffs strings.Builder
	for _, change := range list.Array() {
		path, text := change.Get("path").Str, change.Get("diff").Str
		name := agent.ShortPath(cwd, path)
		names, paths = append(names, name), append(paths, path)
		switch change.Get("kind.type").Str {
		case "add":
			diffs.WriteString(agent.Diff(name, "", text))
		case "delete":
			diffs.WriteString(agent.Diff(name, text, ""))
		default:
			if target := change.Get("kind.move_path").Str; target != "" {
				path, paths, text = target, append(paths, target), movedTo.ReplaceAllString(text, "")
			}
			fmt.Fprintf(&diffs, "--- %s\n+++ %s\n%s", name, agent.ShortPath(cwd, path), text)
		}
	}
	return strings.Join(names, ", "), diffs.String(), paths
}

func rawJSON(value result) json.RawMessage {
	if !value.IsObject() {
		return nil
	}
	return json.RawMessage(value.Raw)
}
