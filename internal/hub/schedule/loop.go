package schedule

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
)

const (
	// glance is the longest wait between looks at the clock while something is to come. Timers stand still while the
	// machine sleeps, and do not see the clock being set.
	glance = 30 * time.Second
	// longestDelay is how late a slot may still start.
	longestDelay = day
	// setBack is how far the clock must go back for its new time to count as a correction. Short of that, the schedule
	// waits for the slot that it was waiting for.
	setBack = 3 * time.Hour
	// maxCounted bounds the work of counting missed slots.
	maxCounted = 100_000
)

// Run starts each slot when it is due and records what comes of it, until the context ends. With no slot to come it
// has no timer. Notify may take its time.
func (s *Scheduler) Run(ctx context.Context, notify func(api.Notice)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	watched := map[string]context.CancelFunc{}
	for ctx.Err() == nil {
		wait, open, notices := s.step(ctx)
		for _, notice := range notices {
			wg.Go(func() { notify(notice) })
		}
		for thread, stop := range watched {
			if !open[thread] {
				stop()
				delete(watched, thread)
			}
		}
		for thread := range open {
			if watched[thread] == nil {
				watching, stop := context.WithCancel(ctx)
				watched[thread] = stop
				wg.Go(func() { s.watch(watching, thread) })
			}
		}
		var timer <-chan time.Time
		if wait > 0 {
			timer = time.After(wait)
		}
		select {
		case <-timer:
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

// watch wakes Run whenever a thread changes, until the context ends.
func (s *Scheduler) watch(ctx context.Context, thread string) {
	if found, err := s.store.Find(thread); err == nil {
		_ = s.hub.Await(ctx, store.Scope{Path: found.Path}, func() (bool, error) {
			s.signal()
			return false, nil
		})
	}
}

// step does all that is due. It returns how long to wait, or 0 for ever, and the threads that have an open slot.
func (s *Scheduler) step(ctx context.Context) (wait time.Duration, open map[string]bool, notices []api.Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	until := func(t time.Time) {
		left := min(t.Sub(s.now()), glance)
		if left <= 0 { // it came due during this step, or could not be done
			left = 100 * time.Millisecond
		}
		if wait == 0 || left < wait {
			wait = left
		}
	}
	open = map[string]bool{}
	for _, r := range s.records {
		s.refreshLocked(r)
		if s.advanceLocked(ctx, r) || r.unsaved != nil {
			r.unsaved = s.folder.save(r)
		}
		if r.unsaved != nil {
			until(s.now().Add(glance))
		}
		if r.Next != nil && r.PausedBy == "" {
			until(*r.Next)
		}
		for _, slot := range r.History {
			if !slot.Status.Open() {
				continue
			}
			open[slot.ThreadID] = true
			if deadline, ok := r.deadline(slot); ok && deadline.After(s.now()) {
				until(deadline)
			} else if ok && s.stop(ctx, r, slot) != nil {
				until(s.now().Add(glance))
			}
		}
	}
	notices, s.notices = s.notices, nil
	return wait, open, notices
}

func (r *record) deadline(slot api.Slot) (time.Time, bool) {
	if r.timeout == 0 || slot.StartedAt == nil {
		return time.Time{}, false
	}
	return slot.StartedAt.Add(r.timeout), true
}

func (s *Scheduler) stop(ctx context.Context, r *record, slot api.Slot) error {
	_, err := s.hub.Once(ctx, r.key(slot.ID+"/timeout"), func() (hub.Command, error) {
		return hub.Command{Thread: slot.ThreadID, Input: core.Stop{}, Receipt: api.Receipt{ThreadID: slot.ThreadID}}, nil
	})
	return err
}

func timed(at time.Time) api.Slot {
	return api.Slot{ID: at.UTC().Format(time.RFC3339Nano), At: at, Cause: byTime}
}

// advanceLocked deals with the slots that have come, and reports whether the record has changed. Of several, the newest
// runs and the others are missed.
func (s *Scheduler) advanceLocked(ctx context.Context, r *record) (changed bool) {
	now := s.now()
	if r.Next == nil || r.PausedBy != "" {
		return false
	}
	if r.Next.After(now) {
		if later := r.next(now.Add(setBack)); later.IsZero() || !later.Before(*r.Next) {
			return false
		}
		r.setNext(r.next(now))
		return true
	}
	// The hub may have ended between starting a slot and saving that it had.
	first := timed(*r.Next)
	if receipt, err := s.hub.Once(ctx, r.key(first.ID), func() (hub.Command, error) { return hub.Command{}, errors.ErrUnsupported }); err == nil {
		s.startedLocked(r, first, receipt)
		r.setNext(r.next(first.At))
		s.advanceLocked(ctx, r)
		return true
	}
	newest, count := r.due(now)
	late := now.Sub(newest) > longestDelay
	if !late {
		count--
	}
	if count > 0 {
		first.Status, first.Count, first.Note = api.SlotMissed, count, "The hub was not running, or its machine was asleep."
		r.remember(first)
	}
	if r.setNext(newest); !late {
		if _, _, err := s.startLocked(ctx, r, timed(newest), ""); passing(ctx, err) {
			return true
		}
	}
	r.setNext(r.next(now))
	return true
}

// due returns the newest slot that has come, and how many have.
func (r *record) due(now time.Time) (newest time.Time, count int) {
	for at := *r.Next; !at.IsZero() && !at.After(now); at = r.next(at) {
		newest, count = at, count+1
		if recent := now.Add(-longestDelay); count >= maxCounted && at.Before(recent) {
			at = recent
		}
	}
	return newest, count
}
