package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/process"
)

// slotNotice is how long a run waits for a slot before it says so.
const slotNotice = 3 * time.Second

// memoryPerAgent allows for one light agent at work and one that is idle, with half the memory left for what they run.
const memoryPerAgent = 400 << 20

var defaultMaxAgents = sync.OnceValue(func() int { return max(2, int(process.TotalMemory()/memoryPerAgent)) })

func (r *runner) maxAgents() int {
	if limit := r.settings().MaxAgents; limit > 0 {
		return limit
	}
	return defaultMaxAgents()
}

// weight is how many slots an agent takes. Under a cap that comes from memory, the heavy ones take several.
func (r *runner) weight(driver string) int {
	if r.settings().MaxAgents == 0 && (driver == "opencode" || driver == "acp") {
		return 4
	}
	return 1
}

// slots caps how many agents work at once. A free slot goes to the tree that holds fewest, so that one tree with many
// tasks does not keep a person's new thread waiting.
type slots struct {
	limit func() int

	mu      sync.Mutex      // covers the fields below
	holders map[string]slot // by thread
	used    int
	byRoot  map[string]int
	queue   []*waiter
}

// slot is what one agent at work takes, for the tree with that root.
type slot struct {
	root   string
	weight int
}

type waiter struct {
	thread string
	slot
	granted chan struct{}
}

// acquire waits for a slot, unless the thread holds one. An agent that is already in a run goes first within its tree.
func (s *slots) acquire(ctx context.Context, thread string, wanted slot, inRun bool) error {
	w := &waiter{thread, wanted, make(chan struct{})}
	s.mu.Lock()
	if _, held := s.holders[thread]; held {
		s.mu.Unlock()
		return nil
	}
	if inRun {
		s.queue = slices.Insert(s.queue, 0, w)
	} else {
		s.queue = append(s.queue, w)
	}
	s.grantLocked()
	s.mu.Unlock()
	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queue = slices.DeleteFunc(s.queue, func(other *waiter) bool { return other == w })
		return ctx.Err()
	}
}

// take gives a thread a slot even over the cap, for work that cannot be held back: a wake, or an answered request.
func (s *slots) take(thread string, wanted slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takeLocked(thread, wanted)
}

func (s *slots) takeLocked(thread string, wanted slot) {
	if s.holders == nil {
		s.holders, s.byRoot = map[string]slot{}, map[string]int{}
	}
	if _, held := s.holders[thread]; !held {
		s.holders[thread] = wanted
		s.used += wanted.weight
		s.byRoot[wanted.root]++
	}
}

// release frees a thread's slot, if it holds one.
func (s *slots) release(thread string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	freed, held := s.holders[thread]
	if !held {
		return
	}
	delete(s.holders, thread)
	s.used -= freed.weight
	if s.byRoot[freed.root]--; s.byRoot[freed.root] == 0 {
		delete(s.byRoot, freed.root)
	}
	s.grantLocked()
}

// grant hands out the slots that a higher cap has freed.
func (s *slots) grant() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grantLocked()
}

func (s *slots) grantLocked() {
	for len(s.queue) > 0 && s.used < s.limit() {
		w := slices.MinFunc(s.queue, func(a, b *waiter) int { return s.byRoot[a.root] - s.byRoot[b.root] })
		s.queue = slices.DeleteFunc(s.queue, func(other *waiter) bool { return other == w })
		s.takeLocked(w.thread, w.slot)
		close(w.granted)
	}
}
