package runner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drover-dev/drover/internal/link"
)

// stop interrupts the agent. It ends the process if that is the only way: when the agent does not say in time that it
// has finished, or has jobs, which an interrupt leaves running.
func (t *thread) stop() {
	t.mu.Lock()
	a, running := t.agent, t.run != nil
	t.stopping = true
	t.mu.Unlock()
	grace := time.NewTimer(t.r.settings().StopGrace)
	defer grace.Stop()
	if a != nil && running {
		// An agent that has stopped reading must not hold up its own end.
		t.r.wg.Go(func() { _ = a.Interrupt() })
	}
	for {
		t.mu.Lock()
		finished, onlyJobs := t.finished, t.run == nil && len(t.jobs) > 0
		if finished {
			t.stopping = false
			t.emit(link.Fact{Finished: true})
		}
		t.mu.Unlock()
		if finished {
			return
		}
		if onlyJobs {
			t.closeAgent()
			continue
		}
		select {
		case <-t.changed:
		case <-grace.C:
			t.closeAgent()
		case <-t.r.ctx.Done():
			return
		}
	}
}

func (t *thread) stopJob(id string) {
	if a := t.current(); a != nil {
		if err := a.StopJob(id); err != nil {
			t.notice(fmt.Sprintf("Job %s could not be stopped: %v. `drover stop %s` ends the agent with all its jobs.", id, err, t.id))
		}
	}
}

// closeAgent ends the thread's agent, and returns once that has been reported.
func (t *thread) closeAgent() {
	if a := t.current(); a != nil {
		a.Close()
		<-a.gone
	}
}

// closeIfIdle closes an agent that has been idle since the given time. The next message resumes it.
func (t *thread) closeIfIdle(since time.Time) {
	t.do(func() {
		if idleSince, idle := t.idle(); idle && idleSince.Equal(since) {
			t.closeAgent()
		}
	})
}

func (t *thread) idle() (since time.Time, idle bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.idleSince, t.agent != nil && t.finished && !t.starting
}

// makeRoom closes idle agents while more are open than the machine should hold. Those that may be waiting for
// children go last, since they will soon be needed.
func (r *runner) makeRoom() {
	threads := slices.DeleteFunc(r.allThreads(), func(t *thread) bool { return !t.open.Load() })
	excess := -2 * r.maxAgents()
	for _, t := range threads {
		excess += int(t.weight.Load())
	}
	if excess <= 0 {
		return
	}
	type candidate struct {
		*thread
		since  time.Time
		parent int
	}
	var idle []candidate
	for _, t := range threads {
		if since, ok := t.idle(); ok {
			idle = append(idle, candidate{t, since, int(t.delegated.Load())})
		}
	}
	slices.SortFunc(idle, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(min(a.parent, 1), min(b.parent, 1)), a.since.Compare(b.since))
	})
	for i := 0; i < len(idle) && excess > 0; i++ {
		idle[i].closeIfIdle(idle[i].since)
		excess -= int(idle[i].weight.Load())
	}
}
