package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// timeline prints a thread's items, each part once. It can be told of an item again and again, by events and by pages.
type timeline struct {
	progress *progress
	hub      *api.Client
	floor    int                   // items up to here that are not in items are history
	newest   int                   // the highest N seen
	items    map[string]*shownItem // by id
	last     string                // the agent's last whole message
	lastAt   int                   // progress.lines when that ended
}

// shownItem is how much of an item has been printed.
type shownItem struct {
	streams bool            // it is the agent's own message, whose text is printed as it comes
	text    strings.Builder // so far; a final \r is not printed yet, since a \n may follow
	titled  bool
	steps   []api.Step
	done    bool
}

func newTimeline(p *progress, hub *api.Client) *timeline {
	return &timeline{progress: p, hub: hub, items: map[string]*shownItem{}}
}

// skip takes the items that have ended, and all before them, as history.
func (t *timeline) skip(items []api.Item) {
	for _, item := range items {
		t.floor, t.newest = item.N, item.N
		if item.Status == api.ItemRunning {
			t.items[item.ID] = &shownItem{}
		}
	}
}

// catchUp prints what a page holds that is new.
func (t *timeline) catchUp(ctx context.Context, items []api.Item) error {
	if len(items) > 0 && items[0].N > t.newest+1 {
		t.progress.linef("%s\n", dim("… "+plural(items[0].N-t.newest-1, "earlier item")+" not shown"))
	}
	for _, item := range items {
		if err := t.item(ctx, item, item.Status != api.ItemRunning); err != nil {
			return err
		}
	}
	return nil
}

func (t *timeline) delta(delta api.Delta) {
	if shown := t.items[delta.ItemID]; shown != nil && shown.streams && !shown.done {
		t.stream(shown, delta.Text)
	}
}

func (t *timeline) stream(shown *shownItem, more string) {
	held := ""
	if strings.HasSuffix(shown.text.String(), "\r") {
		held = "\r"
	}
	shown.text.WriteString(more)
	t.progress.text(strings.TrimSuffix(held+more, "\r"))
}

func (t *timeline) item(ctx context.Context, item api.Item, ended bool) error {
	t.newest = max(t.newest, item.N)
	shown := t.items[item.ID]
	if shown == nil && item.N > t.floor {
		shown = &shownItem{}
		t.items[item.ID] = shown
	}
	if shown == nil || shown.done {
		return nil
	}
	margin := ""
	if item.ParentID != "" {
		margin = "  "
	}
	switch item.Kind {
	case api.ItemMessage:
		if shown.streams = item.From == "" && item.ParentID == ""; shown.streams {
			if err := t.message(ctx, shown, item, ended); err != nil {
				return err
			}
		}
	case api.ItemReasoning:
	case api.ItemTool, api.ItemSubagent:
		t.call(shown, item, margin, ended)
	case api.ItemPlan:
		t.plan(shown, item, margin)
	default:
		if ended {
			t.notice(item, margin)
		}
	}
	if ended {
		*shown = shownItem{done: true}
	}
	return nil
}

func (t *timeline) message(ctx context.Context, shown *shownItem, item api.Item, ended bool) error {
	text, printed := item.Text, shown.text.String()
	if item.Blob != "" {
		body, err := t.hub.Blob(ctx, item.Blob)
		if err != nil {
			return err
		}
		text = string(body)
	}
	switch rest, extends := strings.CutPrefix(text, printed); {
	case item.Status == api.ItemRetracted:
		if printed != "" {
			t.progress.linef("%s\n", dim("(The agent withdrew the text above.)"))
		}
		return nil
	case extends:
		t.stream(shown, rest)
	case ended && strings.TrimSpace(text) != strings.TrimSpace(printed):
		t.progress.linef("%s\n", dim("(The agent replaced the text above with this.)"))
		t.progress.text(text)
	}
	if ended {
		t.progress.endLine()
		t.last, t.lastAt = text, t.progress.lines
	}
	return nil
}

// endsWith reports whether the last thing printed was this message.
func (t *timeline) endsWith(text string) bool {
	return t.lastAt == t.progress.lines && strings.TrimSpace(t.last) == strings.TrimSpace(text)
}

func (t *timeline) call(shown *shownItem, item api.Item, margin string, ended bool) {
	if item.Tool == "prove" && t.lastAt == t.progress.lines { // Drover's own line leaves the answer above it in sight
		defer func() { t.lastAt = t.progress.lines }()
	}
	name := cmp.Or(item.Tool, string(item.Kind))
	if item.Action == api.ActionDrover {
		name = "Drover" // each agent has its own long name for these tools
	}
	title := item.Title
	if title == name {
		title = ""
	}
	if item.Model != "" {
		title += " (" + strings.TrimSpace(item.Model+" "+item.Effort) + ")"
	}
	if !shown.titled && (item.Title != "" || ended) {
		shown.titled = true
		t.progress.linef("%s%s %s\n", margin, cyan("• "+name), brief(title, 160))
	}
	if item.Status == api.ItemFailed {
		t.progress.linef("%s  %s %s\n", margin, red(name+" failed"), dim(brief(strings.ReplaceAll(strings.TrimSpace(item.Text), "\n", " · "), 160)))
	}
}

// plan prints the steps of a checklist that have changed. A proposal is shown by its request.
func (t *timeline) plan(shown *shownItem, item api.Item, margin string) {
	marks := map[string]string{"completed": "[x]", "in_progress": "[>]"}
	for _, step := range item.Steps {
		if !slices.Contains(shown.steps, step) {
			t.progress.linef("%s%s %s\n", margin, dim(cmp.Or(marks[step.Status], "[ ]")), brief(step.Text, 160))
		}
	}
	shown.steps = item.Steps
}

// notice also serves for a kind of item that this version does not know.
func (t *timeline) notice(item api.Item, margin string) {
	mark := dim("·")
	if item.Status == api.ItemFailed {
		mark = yellow("!")
	}
	parts := slices.Compact(slices.DeleteFunc([]string{item.Title, strings.TrimSpace(item.Text)}, func(s string) bool { return s == "" }))
	text := cmp.Or(strings.Join(parts, ": "), string(item.Kind))
	t.progress.linef("%s%s %s\n", margin, mark, paragraph(strings.ReplaceAll(text, "\n", "\n  "+margin)))
}
