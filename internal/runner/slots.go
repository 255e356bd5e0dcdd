package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/drover-dev/drover/internal/process"
)

// memoryPerAgent allows for one agent at work and one that is idle, with half the memory left for what they run.
const memoryPerAgent = 400 << 20

var defaultMaxAgents = sync.OnceValue(func() int { return max(2, int(process.TotalMemory()/memoryPerAgent)) })

func (r *runner) maxAgents() int {
	if limit := r.settings().MaxAgents; limit > 0 {
		return limit
	}
	return defaultMaxAgents()
}

// slots caps how many agents work at once. A free slot goes to the tree that holds fewest, so that one tree with many
// tasks does not keep a person's new thread waiting.
type slots struct {
	limit func() int

	mu      sync.Mutex        // covers the fields below
	holders map[string]string // the root of each thread that holds one
	byRoot  map[string]int
	queue   []*waiter
}

type waiter struct {
	thread, root string
	granted      chan struct{}
}

// acquire waits for a slot, unless the thread holds one. An agent that is already in a run goes first within its tree.
func (s *slots) acquire(ctx context.Context, thread, root string, inRun bool) error {
	w := &waiter{thread, root, make(chan struct{})}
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
func (s *slots) take(thread, root string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.takeLocked(thread, root)
}

func (s *slots) takeLocked(thread, root string) {
	if s.holders == nil {
		s.holders, s.byRoot = map[string]string{}, map[string]int{}
	}
	if _, held := s.holders[thread]; !held {
		s.holders[thread] = root
		s.byRoot[root]++
	}
}

// release frees a thread's slot, if it holds one.
func (s *slots) release(thread string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	root, held := s.holders[thread]
	if !held {
		return
	}
	delete(s.holders, thread)
	if s.byRoot[root]--; s.byRoot[root] == 0 {
		delete(s.byRoot, root)
	}
	s.grantLocked()
}

func (s *slots) grantLocked() {
	for len(s.queue) > 0 && len(s.holders) < s.limit() {
		w := slices.MinFunc(s.queue, func(a, b *waiter) int { return s.byRoot[a.root] - s.byRoot[b.root] })
		s.queue = slices.DeleteFunc(s.queue, func(other *waiter) bool { return other == w })
		s.takeLocked(w.thread, w.root)
		close(w.granted)
	}
}
