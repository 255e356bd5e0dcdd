package core_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
)

// memory is a quick disk. It keeps the JSON of each saved thread, and takes the tables from the events.
type memory struct {
	view   view
	states map[string]string
}

func inMemory(v view) disk { return &memory{view: v, states: map[string]string{}} }

func (m *memory) commit(change *core.Change) {
	for id, t := range change.Threads {
		m.states[id] = text(t)
	}
}

func (m *memory) load(id string) *core.Thread {
	t, seen := parse[*core.Thread]([]byte(m.states[id])).(*core.Thread), m.view[id]
	t.Inbox, t.Requests, t.Items = slices.Clone(seen.Inbox), slices.Clone(seen.Requests), len(seen.Items)
	t.Tasks = slices.DeleteFunc(slices.Clone(seen.Tasks), func(task api.Task) bool { return task.Status.Ended() })
	t.Open = map[string]*core.OpenItem{}
	for _, item := range seen.Items {
		if item.Status == api.ItemRunning {
			t.Open[item.ID] = &core.OpenItem{Item: item, Deltas: append([]byte(nil), seen.Deltas[item.ID]...)}
		}
	}
	return t
}

func (m *memory) reopen() (live []string) {
	for _, id := range m.view.ids() {
		if !m.view[id].Standing.Status.Settled() {
			live = append(live, id+"/")
		}
	}
	return live
}

func (m *memory) audit() {
	for _, id := range m.view.ids() {
		t, seen := m.load(id), m.view[id]
		agree("a thread and its events", []any{t.Settings, t.Standing, t.Context}, []any{seen.Settings, seen.Standing, seen.Context})
	}
}

// sqlite is the real store.
type sqlite struct {
	path   string
	view   view
	frames view // folded from what was published
	reader *store.Store
	writer *store.Writer
}

func inSQLite(t *testing.T) func(view) disk {
	return func(v view) disk {
		d := &sqlite{path: filepath.Join(t.TempDir(), "drover.db"), view: v, frames: view{}}
		d.reopen()
		t.Cleanup(d.close)
		return d
	}
}

func (d *sqlite) close() {
	if d.writer != nil {
		check(d.writer.Close())
		check(d.reader.Close())
		d.writer = nil
	}
}

func (d *sqlite) reopen() []string {
	d.close()
	var err error
	d.reader, d.writer, err = store.Open(d.path)
	check(err)
	return must(d.writer.LivePaths())
}

func (d *sqlite) commit(change *core.Change) {
	for _, frame := range must(d.writer.Commit(&store.Commit{Change: *change})) {
		d.frames.foldFrame(frame.JSON)
	}
}

func (d *sqlite) load(id string) *core.Thread { return must(d.writer.Load(id)) }

func (d *sqlite) audit() {
	logged := view{}
	for page := (store.LogPage{More: true}); page.More; {
		page = must(d.reader.Log(store.Scope{}, page.Seq, 200))
		for _, frame := range page.Frames {
			logged.foldFrame(frame.JSON)
		}
	}
	var spent api.Amount
	for _, id := range d.view.ids() {
		agree("the events and the frames", d.view[id], d.frames[id])
		agree("the events and the log", d.view[id], logged[id])
		d.auditTables(id, d.view[id])
	}
	for id, seen := range d.view {
		if spent.Add(seen.Spent); seen.Deleted {
			agree("the log of a deleted thread and its deletion", logged[id], threadView{Deleted: true})
		}
	}
	agree("the charges and the table of usage", spent, must(d.reader.Usage("", nil)).Total)
}

func (d *sqlite) auditTables(id string, seen *threadView) {
	shown := must(d.reader.Thread(id))
	tables := *seen
	tables.Settings, tables.Standing, tables.Context = shown.Settings, shown.Standing, shown.Context
	tables.Inbox, tables.Jobs, tables.Tasks = shown.Inbox, shown.Jobs, shown.Tasks
	tables.Runs = must(d.reader.Runs(id, 0, math.MaxInt32)).Runs
	tables.Requests = slices.DeleteFunc(shown.Requests, func(r api.Request) bool { return r.ThreadID != id })
	tables.Checkpoints = mapped(seen.Checkpoints, func(c api.Checkpoint) api.Checkpoint {
		return must(d.reader.Checkpoint(id, c.Run))
	})
	agree("the events and the tables", seen, tables)

	items := must(d.reader.Items(id, 0, math.MaxInt32)).Items
	require(len(items) == len(seen.Items), "thread %s has %d items in its events, and %d in its table", id, len(seen.Items), len(items))
	for i, row := range items {
		item := seen.Items[i+1]
		item.Text += seen.Deltas[item.ID]
		agree("an item's events and its row", item, parse[api.Item](row))
	}
}
