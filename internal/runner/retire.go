package runner

import (
	"context"
	"slices"
	"time"
)

// idle reports whether the runner could exit with nothing cut: it has no run, job, request, terminal or queued work.
func (r *runner) idle() bool {
	r.mu.Lock()
	for _, t := range r.threads {
		if t.draining {
			r.mu.Unlock()
			return false
		}
	}
	r.mu.Unlock()
	return !slices.ContainsFunc(r.allThreads(), (*thread).live) && !r.desk.live()
}

// awaitIdle polls, since it serves only once after an upgrade, and much can make a runner busy.
func (r *runner) awaitIdle(ctx context.Context) error {
	for !r.idle() {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// retire has the runner exit if it is idle. The hub gives no orders meanwhile.
func (r *runner) retire() bool {
	if !r.idle() {
		return false
	}
	r.log.Info("making way for another version")
	r.exit()
	return true
}
