package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

const (
	toolQuestion = "AskUserQuestion"
	toolPlan     = "ExitPlanMode"
	droverTools  = "mcp__drover__"
)

// describe says what a call of one of the CLI's tools does, with its paths taken from cwd.
func describe(name string, input gjson.Result, cwd string) agent.Call {
	call := agent.Call{Tool: name, Action: api.ActionOther}
	path := ""
	switch name {
	case "Bash", "PowerShell", "Monitor":
		if call.Command = input.Get("command").Str; call.Command != "" {
			call.Action = api.ActionCommand
		}
	case "Read":
		call.Action, path = api.ActionRead, input.Get("file_path").Str
	case "Glob", "Grep":
		call.Action, path = api.ActionRead, cmp.Or(input.Get("path").Str, ".")
		// A pattern of paths can lead out of the folder.
		if pattern := input.Get("pattern").Str; name == "Glob" && filepath.IsAbs(pattern) {
			path = pattern
		} else if name == "Glob" && strings.Contains(pattern, "..") {
			path = filepath.Join(path, pattern)
		}
	case "Write", "Edit", "MultiEdit":
		call.Action, path = api.ActionEdit, input.Get("file_path").Str
	case "NotebookEdit":
		call.Action, path = api.ActionEdit, input.Get("notebook_path").Str
	case "WebFetch", "WebSearch":
		call.Action, call.URL = api.ActionFetch, input.Get("url").Str
	default:
		// The tools of a server named drover__x start the same way.
		if tool, ok := strings.CutPrefix(name, droverTools); ok && !strings.Contains(tool, "__") {
			call.Action = api.ActionDrover
		}
	}
	if path != "" {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			path = filepath.Join(cwd, path)
		}
		call.Paths = []string{path}
	}
	return call
}

// title names a call for a person. It can have several lines.
func title(call agent.Call, input gjson.Result, cwd string) string {
	switch {
	case call.Command != "" || call.URL != "":
		return cmp.Or(call.Command, call.URL)
	case call.Action == api.ActionRead && call.Tool != "Read":
		return input.Get("pattern").Str
	case len(call.Paths) > 0:
		return agent.ShortPath(cwd, call.Paths[0])
	case call.Action == api.ActionDrover:
		return strings.TrimPrefix(call.Tool, droverTools)
	}
	return cmp.Or(input.Get("query").Str, input.Get("skill").Str, input.Get("questions.0.question").Str, call.Tool)
}

// toolUse opens the item of a call, unless a permission request has done so, and returns its id.
func (t *timeline) toolUse(id, name string, input gjson.Result, parent string) string {
	if name == "Agent" || name == "Task" {
		return t.subagentCalled(id, input, parent)
	}
	if item := t.tools[id]; item != nil {
		if item.ParentID == "" && parent != "" {
			item.ParentID = parent
			t.show(*item)
		}
		return item.ID
	}
	call := describe(name, input, t.cwd)
	item := &api.Item{
		ID: t.newID(), ParentID: parent, Kind: api.ItemTool, Status: api.ItemRunning,
		Title: firstLine(title(call, input, t.cwd)), Tool: name, Action: call.Action, Paths: call.Paths,
	}
	if gjson.Valid(input.Raw) {
		item.Input = json.RawMessage(input.Raw)
	}
	if name == toolPlan {
		item.Kind, item.Title, item.Text, item.Input, item.Action = api.ItemPlan, "Plan", input.Get("plan").Str, nil, ""
	}
	t.tools[id] = item
	if !onChecklist(item) {
		t.show(*item)
	}
	return item.ID
}

// toolResults completes the calls that a user frame answers. Nothing else in such a frame is news.
func (t *timeline) toolResults(f frame) {
	f.message.Get("content").ForEach(func(_, block gjson.Result) bool {
		var id string
		var content gjson.Result
		status := api.ItemCompleted
		block.ForEach(func(key, value gjson.Result) bool {
			switch {
			case key.Str == "tool_use_id":
				id = value.Str
			case key.Str == "content":
				content = value
			case key.Str == "is_error" && value.Bool():
				status = api.ItemFailed
			}
			return true
		})
		if status == api.ItemFailed && strings.HasPrefix(f.Get("tool_result_meta.0.call_ended").Str, "stopped") {
			status = api.ItemInterrupted
		}
		if item := t.tools[id]; item != nil {
			delete(t.tools, id)
			t.completeTool(item, status, contentText(content), f.toolResult)
		} else if sub := t.subagents[id]; sub != nil {
			t.subagentReturned(sub, status, contentText(content), f.toolResult)
		}
		return true
	})
}

// completeTool takes a call's result: the text that the model reads, and the CLI's own record of it.
func (t *timeline) completeTool(item *api.Item, status api.ItemStatus, text string, record gjson.Result) {
	ok := status == api.ItemCompleted
	switch {
	case ok && onChecklist(item):
		t.updateChecklist(item.Tool, gjson.ParseBytes(item.Input), record)
		return
	case item.Kind == api.ItemPlan && strings.HasPrefix(text, "<tool_use_error>"):
		status, text = api.ItemRetracted, "" // the CLI turned it down before anybody saw it
	case item.Kind == api.ItemPlan:
		text = cmp.Or(record.Get("plan").Str, item.Text)
	case ok && item.Action == api.ActionEdit:
		text = cmp.Or(editDiff(item.Title, gjson.ParseBytes(item.Input), record.Get("originalFile").Str), text)
	}
	item.Status, item.Text = status, text
	t.show(*item)
}

// closeTools ends the calls that a subagent, or the main agent, never got a result for.
func (t *timeline) closeTools(parent string) {
	for id, item := range t.tools {
		if item.ParentID == parent {
			delete(t.tools, id)
			item.Status = api.ItemInterrupted
			t.show(*item)
		}
	}
}

// editDiff shows what an edit tool's input does to a file that held before. Where that is not known, or the edit does
// not fit it, it compares the passages alone.
func editDiff(path string, input gjson.Result, before string) string {
	if content := input.Get("content"); content.Exists() {
		return agent.Diff(path, before, content.Str)
	}
	edits := []gjson.Result{input}
	if list := input.Get("edits"); list.IsArray() {
		edits = list.Array()
	}
	after, passages, fits := before, "", true
	for _, edit := range edits {
		old, text := edit.Get("old_string").Str, cmp.Or(edit.Get("new_string").Str, edit.Get("new_source").Str)
		times := 1
		if edit.Get("replace_all").Bool() {
			times = -1
		}
		fits = fits && old != "" && strings.Contains(after, old)
		if fits {
			after = strings.Replace(after, old, text, times)
		}
		passages += agent.Diff(path, asLines(old), asLines(text))
	}
	if fits {
		return agent.Diff(path, before, after)
	}
	return passages
}

func asLines(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
