// Package timeline keeps an agent's open items under the agent's own ids, and reports each change as a fact.
package timeline

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Timeline is not safe for concurrent use.
type Timeline struct {
	emit func(link.Fact)
	// Item ids are a random prefix and a count. An agent's own ids can repeat, as they do behind some gateways.
	prefix string
	count  int
	open   []*Entry // oldest first
	warned map[string]bool
}

// Entry is an open item. Change its fields, and then call Show or Close.
type Entry struct {
	api.Item
	Key      string
	streamed strings.Builder
}

// New returns an empty timeline.
func New(emit func(link.Fact)) *Timeline {
	return &Timeline{emit: emit, prefix: strings.ToLower(rand.Text()[:10]) + "-", warned: map[string]bool{}}
}

// Find returns the entry that is open under a key, or nil.
func (t *Timeline) Find(key string) *Entry {
	if i := slices.IndexFunc(t.open, func(e *Entry) bool { return e.Key == key }); i >= 0 {
		return t.open[i]
	}
	return nil
}

// Open returns the entry under a key, which it makes if there is none. It reports nothing.
func (t *Timeline) Open(key string) *Entry {
	e := t.Find(key)
	if e == nil {
		e = &Entry{Key: key, Item: api.Item{ID: t.NewID()}}
		t.open = append(t.open, e)
	}
	return e
}

// Entries returns the open entries, oldest first. The caller may close them as it goes.
func (t *Timeline) Entries() []*Entry { return slices.Clone(t.open) }

// NewID returns an id that no item has.
func (t *Timeline) NewID() string {
	t.count++
	return t.prefix + strconv.Itoa(t.count)
}

// Show reports an entry as running.
func (t *Timeline) Show(e *Entry) {
	e.Status = api.ItemRunning
	item := e.Item
	t.emit(link.Fact{Item: &item})
}

// Append streams more text, after showing the entry if that has not happened yet.
func (t *Timeline) Append(e *Entry, text string) {
	if text == "" {
		return
	}
	if e.Status == "" {
		t.Show(e)
	}
	e.streamed.WriteString(text)
	t.emit(link.Fact{Delta: &api.Delta{ItemID: e.ID, Text: text}})
}

// Close completes an entry. Without a Text it gets what was streamed. A message or reasoning that was never shown and
// has no text is dropped.
func (t *Timeline) Close(e *Entry, status api.ItemStatus) {
	t.open = slices.DeleteFunc(t.open, func(other *Entry) bool { return other == e })
	if e.Text == "" && status != api.ItemRetracted {
		e.Text = e.streamed.String()
	}
	if e.Status == "" && e.Text == "" && (e.Kind == api.ItemMessage || e.Kind == api.ItemReasoning) {
		return
	}
	e.Status = status
	item := e.Item
	t.emit(link.Fact{Item: &item})
}

// Add reports an item that is complete from the start.
func (t *Timeline) Add(item api.Item) {
	item.ID = t.NewID()
	t.emit(link.Fact{Item: &item})
}

// Warn adds a notice of something that went wrong.
func (t *Timeline) Warn(title, text string) {
	t.Add(api.Item{Kind: api.ItemNotice, Status: api.ItemFailed, Title: title, Text: text})
}

// WarnOnce is Warn, unless it has given this warning before.
func (t *Timeline) WarnOnce(title string) {
	if !t.warned[title] {
		t.warned[title] = true
		t.Warn(title, "")
	}
}

// Title makes one short line of a text.
func Title(text string) string {
	const maxRunes = 80
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	runes := []rune(line[:min(len(line), 4*maxRunes)])
	return strings.TrimSpace(string(runes[:min(len(runes), maxRunes)]))
}
