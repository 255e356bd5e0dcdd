package bus

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

const (
	// linger is how long a fact waits for others. A message costs as much CPU as some dozens of facts.
	linger = 5 * time.Millisecond
	// maxQueued bounds the bytes that wait, beyond the one fact that crosses it. As much again may be on its way to disk.
	maxQueued = 4 << 20
	// maxMerged is the size at which a delta takes no more text.
	maxMerged = 64 << 10
)

// entry is a fact that waits: as JSON, or as a delta that can still grow.
type entry struct {
	json         []byte
	thread, item string
	text         []byte
}

// queue gathers facts into batches.
type queue struct {
	log   *slog.Logger
	due   chan struct{} // wakes run
	timer *time.Timer   // runs only while facts wait

	mu      sync.Mutex // covers the fields below
	room    sync.Cond
	entries []entry
	size    int
	since   time.Time       // when the first entry came
	deltas  map[string]int  // for each thread whose last entry is a delta, its index
	flushes []chan struct{} // closed when the entries are stored
	closed  bool
}

func newQueue(log *slog.Logger) *queue {
	q := &queue{log: log, due: make(chan struct{}, 1), deltas: map[string]int{}}
	q.room.L = &q.mu
	q.timer = time.NewTimer(linger)
	q.timer.Stop()
	return q
}

func (q *queue) add(f link.Fact) {
	var encoded []byte
	if f.Delta == nil {
		var err error
		if encoded, err = appendJSON(nil, f); err != nil {
			q.log.Error("a fact cannot be encoded, and is dropped", "thread", f.Thread, "error", err)
			return
		}
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	for q.size >= maxQueued && !q.closed {
		q.room.Wait()
	}
	if q.closed {
		return
	}
	if len(q.entries) == 0 {
		q.since = time.Now()
		q.timer.Reset(linger)
	}
	if f.Delta != nil {
		q.addDeltaLocked(f.Thread, f.Delta)
	} else {
		delete(q.deltas, f.Thread)
		q.entries = append(q.entries, entry{json: encoded})
		q.size += len(encoded)
	}
	if f.Urgent() || q.size >= pieceSize {
		q.wake()
	}
}

// addDeltaLocked merges a delta with its thread's last fact if it can, so the order within a thread never changes.
func (q *queue) addDeltaLocked(thread string, d *api.Delta) {
	i, ok := q.deltas[thread]
	if !ok || q.entries[i].item != d.ItemID || len(q.entries[i].text) >= maxMerged {
		i = len(q.entries)
		q.deltas[thread] = i
		q.entries = append(q.entries, entry{thread: thread, item: d.ItemID})
		q.size += len(`{"t":"","d":{"itemId":"","text":""}}`) + len(thread) + len(d.ItemID)
	}
	q.entries[i].text = append(q.entries[i].text, d.Text...)
	q.size += len(d.Text)
}

func (q *queue) wake() {
	select {
	case q.due <- struct{}{}:
	default:
	}
}

// flush returns a channel that is closed when all that was added so far is stored.
func (q *queue) flush() <-chan struct{} {
	stored := make(chan struct{})
	q.mu.Lock()
	defer q.mu.Unlock()
	q.flushes = append(q.flushes, stored)
	q.wake()
	return stored
}

// close makes run return once it has stored what waits.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.room.Broadcast()
	q.wake()
}

// run passes each batch to store, as the JSON of a link.Batch. store may fail only when the runner is closing.
func (q *queue) run(store func(batch []byte) error) {
	for {
		select {
		case <-q.due:
		case <-q.timer.C:
		}
		q.mu.Lock()
		entries, since, flushes, closed := q.entries, q.since, q.flushes, q.closed
		q.entries, q.size, q.flushes = nil, 0, nil
		clear(q.deltas)
		q.timer.Stop()
		q.room.Broadcast()
		q.mu.Unlock()

		for len(entries) > 0 {
			var batch []byte
			batch, entries = encodeBatch(since, entries)
			if err := store(batch); err != nil {
				q.log.Error("the runner is closing with facts that it could not store", "error", err)
				return
			}
		}
		for _, stored := range flushes {
			close(stored)
		}
		if closed {
			return
		}
	}
}

// encodeBatch takes entries until they fill half a piece, so that only a large fact makes a batch of several.
func encodeBatch(at time.Time, entries []entry) (batch []byte, rest []entry) {
	batch = append(make([]byte, 0, 1024), `{"at":"`...)
	batch = append(at.UTC().AppendFormat(batch, time.RFC3339Nano), `","facts":[`...)
	for ; len(entries) > 0 && len(batch) < pieceSize/2; entries = entries[1:] {
		if e := entries[0]; e.json != nil {
			batch = append(slices.Grow(batch, len(e.json)+len("]}")), e.json...)
		} else {
			// Strings always encode.
			batch, _ = appendJSON(batch, link.Fact{Thread: e.thread, Delta: &api.Delta{ItemID: e.item, Text: string(e.text)}})
		}
		batch = append(batch, ',')
		entries[0] = entry{}
	}
	return append(batch[:len(batch)-1], "]}"...), entries
}
