package hub

import (
	"sync/atomic"
	"time"
)

// counters are what the writer counts.
type counters struct{ commits, events, writing atomic.Int64 }

// Counts says how much the hub has done since it started.
type Counts struct {
	Commits, Events int64
	// Writing is the time that the one writer has spent on those commits.
	Writing time.Duration
	// Facts and Orders are by runner: those that have come, and those that wait to be sent.
	Facts, Orders map[string]int64
}

// Counts returns the hub's counts.
func (h *Hub) Counts() Counts {
	counts := Counts{
		Commits: h.counters.commits.Load(), Events: h.counters.events.Load(), Writing: time.Duration(h.counters.writing.Load()),
		Facts: map[string]int64{}, Orders: map[string]int64{},
	}
	for _, found := range h.runners.Range {
		r := found.(*runner)
		counts.Facts[r.name], counts.Orders[r.name] = r.facts.Load(), int64(len(h.outbox.of(r.name)))
	}
	return counts
}
