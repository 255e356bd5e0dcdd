package runner

import (
	"regexp"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// endedTask matches what Drover's tools say of a task that has ended. No result can imitate it, since its quotes would
// be escaped.
var endedTask = regexp.MustCompile(`"taskId":\s*"(\w+)",\s*"childThreadId":\s*"\w+",\s*"status":\s*"(?:completed|failed|cancelled)"`)

// report passes on a fact of an agent, and keeps track of what it says.
func (t *thread) report(a *liveAgent, fact link.Fact) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case fact.Delta != nil:
	case fact.Item != nil:
		// Only now has the agent read the result: the reply could have been dropped on its way.
		if item := fact.Item; item.Action == api.ActionDrover && item.Status == api.ItemCompleted && item.ParentID == "" {
			if match := endedTask.FindStringSubmatch(item.Text); match != nil {
				t.emit(link.Fact{TaskRead: match[1]})
			}
		}
	case fact.Session != nil && !a.launched:
		a.held = &fact
		return
	case fact.Quota != nil:
		t.r.agents.noteQuota(a.config.Name, fact.Quota)
		return
	case fact.Usage != nil && fact.Usage.Window > 0 && !fact.Usage.Subagent:
		t.r.agents.windows.Store([2]string{a.config.Name, a.model}, fact.Usage.Window)
	case fact.Woke != "":
		if t.run == nil {
			t.beginLocked(&run{id: fact.Woke, woken: true, folder: t.folder})
		}
	case fact.Asked != nil:
		fact.Asked = t.askedLocked(*fact.Asked)
	case fact.Withdrawn != "":
		if fact.Withdrawn = t.withdrawnLocked(fact.Withdrawn); fact.Withdrawn == "" {
			return
		}
	case fact.Jobs != nil:
		t.jobs, t.finished = fact.Jobs.Jobs, t.finished && len(fact.Jobs.Jobs) == 0
	case fact.RunEnded != nil:
		if ended := *fact.RunEnded; t.run != nil && t.run.id == ended.Run {
			if ended.Limit != nil {
				ended.Fallback = t.r.agents.fallback(a.config.Name)
			}
			t.endLocked(ended)
		}
		return
	case fact.Finished:
		if t.run != nil {
			return // it speaks of the run before
		}
		t.dropRequestsLocked()
		t.finishLocked()
	}
	t.emit(fact)
}

func (t *thread) beginLocked(run *run) {
	t.r.folders.leave(t.run) // a wake that this run takes over
	t.r.folders.enter(run)
	t.run, t.finished, t.starting = run, false, false
	t.balanceLocked()
	signal(t.r.began)
}

// endLocked reports the end of the open run, and queues its checkpoint.
func (t *thread) endLocked(ended link.RunEnded) {
	if t.stopping && ended.Status == api.RunFailed {
		ended = link.RunEnded{Run: ended.Run, Status: api.RunInterrupted, Result: ended.Result}
	}
	run := t.run
	t.run, t.last = nil, run
	if len(t.jobs) == 0 {
		t.dropRequestsLocked()
	}
	t.emit(link.Fact{RunEnded: &ended})
	t.balanceLocked()
	t.r.folders.leave(run)
	if t.workspace.Git {
		t.do(func() { t.checkpoint(run) })
	}
	signal(t.changed)
}

func (t *thread) finishLocked() {
	t.finished, t.jobs, t.idleSince = true, nil, time.Now()
	if t.idleTimer != nil {
		t.idleTimer.Stop()
	}
	if t.agent != nil {
		since := t.idleSince
		t.idleTimer = time.AfterFunc(t.r.settings().IdleTimeout, func() { t.closeIfIdle(since) })
	}
	signal(t.changed)
}

// agentGone reports the end of the agent, and of any run that it was in.
func (t *thread) agentGone(a *liveAgent) {
	t.mu.Lock()
	defer t.mu.Unlock()
	gone := &link.Gone{}
	if err := a.Err(); err != nil {
		gone.Error = err.Error()
		t.r.log.Warn("an agent ended", "thread", t.id, "agent", a.config.Name, "error", err)
	}
	t.agent, t.jobs = nil, nil
	switch {
	case t.run == nil:
	case gone.Error == "":
		t.endLocked(link.RunEnded{Run: t.run.id, Status: api.RunInterrupted})
	default:
		t.endLocked(link.RunEnded{Run: t.run.id, Status: api.RunFailed, Error: gone.Error})
	}
	if !t.finished {
		t.dropRequestsLocked()
		t.emit(link.Fact{Gone: gone})
	}
	t.finishLocked()
	t.do(func() { t.open.Store(t.current() != nil) })
}
