package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// subagent is an agent inside the CLI. It is kept after it ends, since it can be woken again.
type subagent struct {
	item     api.Item
	effort   string // asked for or inherited; the item has it only if the model takes it
	observed bool   // the item's model is one that really answered
	hasTask  bool   // its task id is known
}

// subagentFor finds a subagent by the id of its call or of its task, or makes one that inherits from the main agent.
func (t *timeline) subagentFor(call, task string) (sub *subagent, isNew bool) {
	if sub = cmp.Or(t.subagents[call], t.subagents[task]); sub == nil {
		isNew = true
		sub = &subagent{
			item:   api.Item{ID: t.newID(), Kind: api.ItemSubagent, Status: api.ItemRunning, Title: "Subagent"},
			effort: t.applied.Options[optionEffort],
		}
		t.setModel(sub, cmp.Or(t.model, t.applied.Model))
	}
	for _, key := range []string{call, task} {
		if key != "" && t.subagents[key] == nil {
			t.subagents[strings.Clone(key)] = sub
		}
	}
	sub.hasTask = sub.hasTask || task != ""
	return sub, isNew
}

func (t *timeline) setModel(sub *subagent, model string) {
	sub.item.Model, sub.item.Effort = strings.Clone(baseModel(model)), ""
	if d, ok := descriptor(t.catalog, sub.item.Model, optionEffort); ok && slices.Contains(agent.Values(d), sub.effort) {
		sub.item.Effort = sub.effort
	}
}

// observe notes the model that answered, and reports whether that changes the item.
func (t *timeline) observe(sub *subagent, model string) bool {
	if model == "" || model == synthetic {
		return false
	}
	before := sub.item.Model
	sub.observed = true
	t.setModel(sub, model)
	return sub.item.Model != before
}

// subagentCalled takes a call of the Agent tool, and returns the id of its item.
func (t *timeline) subagentCalled(call string, input gjson.Result, parent string) string {
	sub, _ := t.subagentFor(call, "")
	model := sub.item.Model
	for _, other := range t.subagents {
		if other.item.ID == parent {
			model, sub.effort = other.item.Model, other.effort
		}
	}
	if asked := input.Get("model").Str; asked != "" && asked != "inherit" {
		known, _ := t.catalog.Lookup(asked)
		model = cmp.Or(known.Slug, asked)
	}
	sub.effort = cmp.Or(input.Get("effort").Str, sub.effort)
	if sub.observed {
		model = sub.item.Model
	}
	t.setModel(sub, model)
	sub.item.ParentID = cmp.Or(parent, sub.item.ParentID)
	sub.item.Title = cmp.Or(firstLine(input.Get("description").Str), sub.item.Title)
	if gjson.Valid(input.Raw) {
		sub.item.Input = json.RawMessage(input.Raw)
	}
	t.show(sub.item)
	return sub.item.ID
}

// subagentSpoke returns the item that a subagent's frame belongs to.
func (t *timeline) subagentSpoke(f frame) string {
	sub, isNew := t.subagentFor(f.parent, f.agentID)
	if changed := t.observe(sub, f.message.Get("model").Str); changed || isNew {
		t.show(sub.item)
	}
	return sub.item.ID
}

// subagentAsked returns the item of a subagent that is named only by its task id. That is "" if the id is new and may
// belong to a call that already has an item.
func (t *timeline) subagentAsked(task string) string {
	if t.subagents[task] == nil {
		for _, sub := range t.subagents {
			if !sub.hasTask && sub.item.Status == api.ItemRunning {
				return ""
			}
		}
	}
	sub, isNew := t.subagentFor("", task)
	if isNew {
		t.show(sub.item)
	}
	return sub.item.ID
}

func (t *timeline) taskStarted(f frame) {
	if f.Get("task_type").Str != "local_agent" {
		return
	}
	sub, isNew := t.subagentFor(f.Get("tool_use_id").Str, f.Get("task_id").Str)
	if isNew || sub.item.Status != api.ItemRunning {
		sub.item.Status, sub.item.Title = api.ItemRunning, cmp.Or(firstLine(f.Get("description").Str), sub.item.Title)
		t.show(sub.item)
	}
}

func (t *timeline) taskEnded(f frame) {
	sub := t.subagents[f.Get("task_id").Str]
	if sub == nil {
		return
	}
	status := api.ItemInterrupted
	switch f.Get("status").Str {
	case "completed":
		status = api.ItemCompleted
	case "failed":
		status = api.ItemFailed
	}
	t.endSubagent(sub, status, f.Get("summary").Str)
}

// subagentReturned takes the result of the Agent tool, which for a background subagent says only that it has begun.
func (t *timeline) subagentReturned(sub *subagent, status api.ItemStatus, text string, record gjson.Result) {
	changed := !sub.observed && t.observe(sub, record.Get("resolvedModel").Str)
	// A subagent's own frames can lack the record. If the task is known, its notification is sure to come.
	if record.Get("isAsync").Bool() || status == api.ItemCompleted && !record.Exists() && sub.hasTask {
		if changed {
			t.show(sub.item)
		}
		return
	}
	t.endSubagent(sub, status, cmp.Or(contentText(record.Get("content")), text))
}

func (t *timeline) endSubagent(sub *subagent, status api.ItemStatus, report string) {
	if sub.item.Status != api.ItemRunning {
		return // a foreground subagent is reported twice
	}
	t.closeTools(sub.item.ID)
	sub.item.Status = status
	item := sub.item
	item.Text = report
	t.show(item)
}
