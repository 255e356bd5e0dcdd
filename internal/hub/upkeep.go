package hub

import (
	"time"

	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

const (
	tickEvery = 400 * time.Millisecond
	// resetEvery keeps the threads that wait for one limit from all going on at once.
	resetEvery = 2 * time.Second
)

// upkeep is what the writer owes to the passing of time. An idle hub owes nothing, and has no timer.
type upkeep struct {
	unsynced  bool // a commit since the last sync
	busy      bool // a commit since the last tick
	bloated   bool // a commit since the write-ahead log was last emptied
	trimmed   map[string]link.Position
	nextReset time.Time
}

func (h *Hub) committed(synced bool) { h.unsynced, h.busy, h.bloated = !synced, true, true }

func (h *Hub) needsTick() bool { return h.bloated || h.trees.byRoot == nil || len(h.trees.byRoot) > 0 }

// tick syncs, fills the search index, gives back disk space, and returns the inputs of the threads whose time has come.
func (h *Hub) tick() (due []input) {
	h.sync()
	if !h.busy && h.bloated && h.indexAWhile() {
		if err := h.writer.Compact(); err != nil {
			h.log.Warn("cannot empty the write-ahead log", "error", err)
		}
		h.bloated = false
	}
	h.busy = false
	if err := h.trees.loadLive(); err != nil {
		return nil
	}
	now := time.Now()
	for _, tree := range h.trees.byRoot {
		for _, t := range tree {
			reset := t.Reset(now) && now.After(h.nextReset)
			if reset {
				h.nextReset = now.Add(resetEvery)
			}
			if reset || t.Silent(now) {
				due = append(due, input{thread: t.ID, says: core.Tick{}})
			}
		}
	}
	return due
}

// indexAWhile fills the search index for a moment, and reports whether it is done with that.
func (h *Hub) indexAWhile() bool {
	for began := time.Now(); time.Since(began) < tickEvery/20; {
		if seq := h.index(); seq < 0 || seq == h.writer.Seq() {
			return true
		}
	}
	return false
}

// sync makes the stored facts survive a loss of power, and only then lets the runners forget them.
func (h *Hub) sync() {
	if sent := h.outbox.unrecorded(); h.unsynced || sent != nil {
		if _, err := h.writer.Commit(&store.Commit{Sent: sent, Sync: true}); err != nil {
			h.trees.drop()
			return
		}
		h.outbox.add(nil, sent)
		h.unsynced = false
	}
	for name, position := range h.writer.Positions() {
		if r := h.runner(name); r != nil && position != h.trimmed[name] {
			select {
			case <-r.synced:
			default:
			}
			r.synced <- position
		}
	}
	h.trimmed = h.writer.Positions()
}
