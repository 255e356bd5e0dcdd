package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drover-dev/drover/api"
)

const (
	maxTitleBytes = 1000
	maxListed     = 100 // paths or steps of one item
)

// item opens, changes or completes an item.
func (s *step) item(t *Thread, item api.Item) {
	open := t.Open[item.ID]
	if open != nil {
		item.N, item.Run = open.N, open.Run
	} else {
		t.Items++
		item.N, item.Run = t.Items, t.runs()
	}
	item.Status = cmp.Or(item.Status, api.ItemCompleted)
	if item.Status == api.ItemRunning && !t.Working {
		item.Status = api.ItemInterrupted // nothing would ever complete it
	}
	s.shrink(&item)
	if item.Status != api.ItemRunning {
		delete(t.Open, item.ID)
		s.emit(t, api.EventItemCompleted, item)
		return
	}
	if open == nil {
		if t.Open == nil {
			t.Open = map[string]*OpenItem{}
		}
		open = &OpenItem{}
		t.Open[item.ID] = open
	}
	open.Item = item
	s.emit(t, api.EventItemStarted, item)
}

// shrink bounds an item's size, so that any item fits a page.
func (s *step) shrink(item *api.Item) {
	limit := maxInlineText
	if item.Kind == api.ItemTool {
		limit = maxInlineTool
	}
	if body := s.body(item.Text, limit); body.Blob != "" {
		item.Text, item.Blob, item.Size = "", body.Blob, len(item.Text)
	}
	if len(item.Input) > maxInlineTool {
		item.Input, item.InputBlob = nil, s.body(string(item.Input), 0).Blob
	}
	item.Title = clip(item.Title, maxTitleBytes)
	item.Paths = item.Paths[:min(len(item.Paths), maxListed)]
	item.Steps = slices.Clone(item.Steps[:min(len(item.Steps), maxListed)])
	for i := range item.Steps {
		item.Steps[i].Text = clip(item.Steps[i].Text, maxTitleBytes)
	}
}

func (s *step) delta(t *Thread, delta api.Delta) {
	if open := t.Open[delta.ItemID]; open != nil && delta.Text != "" {
		open.Deltas = append(open.Deltas, delta.Text...)
		s.emit(t, api.EventItemDelta, delta)
	}
}

func (s *step) messageItem(t *Thread, m api.Message) {
	s.item(t, api.Item{ID: m.ID, Kind: api.ItemMessage, From: m.Origin, Text: m.Text, Attachments: m.Attachments})
}

// closeItems completes the items that the agent left open, with the text that they have so far.
func (s *step) closeItems(t *Thread, well bool, keep func(*OpenItem) bool) {
	for _, open := range slices.SortedFunc(maps.Values(t.Open), func(a, b *OpenItem) int { return a.N - b.N }) {
		if keep(open) {
			continue
		}
		item := open.Item
		item.Status = api.ItemInterrupted
		if well && item.Kind != api.ItemTool && item.Kind != api.ItemSubagent {
			item.Status = api.ItemCompleted
		}
		item.Text += string(open.Deltas)
		s.item(t, item)
	}
}
