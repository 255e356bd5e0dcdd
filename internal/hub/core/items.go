package core

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drover-dev/drover/api"
)

const (
	maxTitleBytes = 1000
	// These bound the paths of one item, and its steps. JSON can make a text six times as long.
	maxListed      = 100
	maxListedBytes = 12_000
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
	if item.Status == api.ItemRunning && !t.Working && t.Op == nil {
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
	item.Title, item.Tool = clip(item.Title, maxTitleBytes), clip(item.Tool, maxTitleBytes)
	item.Paths = listed(item.Paths, func(path string) int { return len(path) })
	item.Steps = slices.Clone(listed(item.Steps, func(step api.Step) int { return min(len(step.Text), maxTitleBytes) }))
	for i := range item.Steps {
		item.Steps[i].Text = clip(item.Steps[i].Text, maxTitleBytes)
	}
}

// listed returns as much of a list as an item holds.
func listed[T any](list []T, size func(T) int) []T {
	room := maxListedBytes
	for i, element := range list {
		if room -= size(element); room < 0 || i == maxListed {
			return list[:i]
		}
	}
	return list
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
