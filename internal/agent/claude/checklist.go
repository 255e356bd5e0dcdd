package claude

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
)

// checklist is the main agent's list of things to do. Each run that changes it shows it as one item.
type checklist struct {
	item  string // its item in the open run, if it has one
	ids   []string
	steps []api.Step // one for each of ids
}

// onChecklist reports whether a call shows as a change to the checklist, and not as an item of its own.
func onChecklist(item *api.Item) bool {
	return item.ParentID == "" && (item.Tool == "TaskCreate" || item.Tool == "TaskUpdate" || item.Tool == "TodoWrite")
}

func (t *timeline) updateChecklist(tool string, input, record gjson.Result) {
	c := &t.checklist
	switch tool {
	case "TodoWrite":
		c.ids, c.steps = nil, nil
		for i, todo := range input.Get("todos").Array() {
			c.set(strconv.Itoa(i), todo.Get("content").Str, todo.Get("status").Str)
		}
	case "TaskCreate":
		c.set(record.Get("task.id").String(), input.Get("subject").Str, "")
	case "TaskUpdate":
		c.set(input.Get("taskId").String(), input.Get("subject").Str, input.Get("status").Str)
	}
	if c.item == "" {
		c.item = t.newID()
	}
	t.showChecklist(api.ItemRunning)
}

// set adds or changes a step. One that an earlier process made is known only by its id.
func (c *checklist) set(id, text, status string) {
	i := slices.Index(c.ids, id)
	if i < 0 {
		i, c.ids, c.steps = len(c.ids), append(c.ids, id), append(c.steps, api.Step{Text: "Step " + id, Status: "pending"})
	}
	step := &c.steps[i]
	step.Text = cmp.Or(text, step.Text)
	switch status {
	case "pending", "in_progress", "completed":
		step.Status = status
	case "deleted":
		c.ids, c.steps = slices.Delete(c.ids, i, i+1), slices.Delete(c.steps, i, i+1)
	}
}

func (t *timeline) closeChecklist() {
	if t.checklist.item != "" {
		t.showChecklist(api.ItemCompleted)
		t.checklist.item = ""
	}
}

func (t *timeline) showChecklist(status api.ItemStatus) {
	t.show(api.Item{ID: t.checklist.item, Kind: api.ItemPlan, Status: status, Title: "To do", Steps: slices.Clone(t.checklist.steps)})
}
