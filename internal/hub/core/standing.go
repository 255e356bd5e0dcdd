package core

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
)

// patience is how long a thread may be silent before it asks for attention.
const patience = 15 * time.Minute

// advance starts what can start, publishes how the thread stands, and tells its parent.
func (s *step) advance(t *Thread) {
	if t.deleted {
		return
	}
	if t.quiet() && t.owesProof() {
		s.proveWork(t)
	}
	if t.Op != nil && !t.Op.Sent && s.epoch(t) != 0 {
		s.sendOperation(t)
	}
	if t.waitingInput() && t.free() && s.epoch(t) != 0 && s.limit(t) == nil {
		s.dispatch(t)
	}
	t.Recovered = t.Recovered && !t.quiet()
	if t.quiet() && t.owesCommit() && s.epoch(t) != 0 {
		s.commit(t)
	}
	standing := s.standing(t)
	if !reflect.DeepEqual(standing, t.Standing) {
		t.Standing, t.UpdatedAt = standing, s.Now
		s.emit(t, api.EventThreadStatus, standing)
	}
	if t.Duty != nil {
		s.report(t)
	}
}

func (t *Thread) waitingInput() bool { return len(t.Inbox) > 0 && !t.Held }

// free reports whether nothing that is under way stands before the first message of the inbox.
func (t *Thread) free() bool {
	// An agent that is to be relieved at a limit may still wake, and the runner would then refuse the change.
	relieved := t.Working && isRecovery(t.Inbox[0]) && t.Inbox[0].Agent != ""
	return t.Run == nil && t.Op == nil && len(t.Unchecked) == 0 && !t.committing() && !t.Paused && !relieved
}

// quiet is the rule for settling. It never infers that the agent has finished: Working says so.
func (t *Thread) quiet() bool {
	return !t.Working && t.Run == nil && t.Op == nil && len(t.Jobs)+len(t.Tasks)+len(t.Requests)+len(t.Unchecked) == 0 && !t.waitingInput()
}

func (s *step) standing(t *Thread) api.Standing {
	standing := api.Standing{Held: t.Held, Proof: t.proofStatus(), Merged: t.Merged, RemovedAt: t.RemovedAt}
	if t.Op != nil {
		standing.Operation = t.Op.Kind
	}
	limit := s.limit(t)
	switch {
	case t.Archived && t.Op == nil:
		standing.Status = api.ThreadArchived
	case t.quiet() && !t.owesCommit() && !t.committing():
		standing.Status, standing.Unread = api.ThreadIdle, t.Unread
	case len(t.Requests) > 0 || slices.ContainsFunc(t.Tasks, func(task api.Task) bool { return task.Status == api.TaskBlocked }):
		standing.Status = api.ThreadBlocked
	case t.Run != nil && !t.Run.Launched, t.Op != nil && t.Op.Kind != api.OperationProve:
		standing.Status = api.ThreadPreparing
	case t.Run != nil:
		standing.Status = api.ThreadRunning
	case limit != nil && !t.Held && (len(t.Inbox) > 0 || len(t.Tasks) > 0):
		standing.Status, standing.Limit = api.ThreadLimited, limit
	case len(t.Jobs) > 0 || len(t.Tasks) > 0:
		standing.Status = api.ThreadWaiting
	case t.waitingInput() && s.epoch(t) == 0:
		standing.Status = api.ThreadPreparing
	default: // between a run's end and the agent's word, the checkpoint, the proof or the commit
		standing.Status = api.ThreadRunning
	}
	standing.Unreachable = t.Settings.Runner != "" && s.epoch(t) == 0 && !standing.Status.Settled()
	standing.Attention = t.attention(standing.Status, s.Now)
	return standing
}

func (t *Thread) attention(status api.ThreadStatus, now time.Time) string {
	switch {
	case now.Sub(t.HeardAt) < patience || len(t.Tasks) > 0:
		return ""
	case status == api.ThreadRunning:
		return "The agent has been silent for over 15 minutes."
	case status == api.ThreadWaiting:
		return "For over 15 minutes it has waited only for: " + jobTitles(t.Jobs)
	}
	return ""
}

func jobTitles(jobs []api.Job) string {
	titles := make([]string, len(jobs))
	for i, job := range jobs {
		titles[i] = clip(job.Title, 200) + " (job " + job.ID + ")"
	}
	return strings.Join(titles, ", ")
}

// Silent reports whether the thread should now ask for attention, which Tick makes it do.
func (t *Thread) Silent(now time.Time) bool {
	return t.Standing.Attention == "" && t.attention(t.Standing.Status, now) != ""
}

// Tick tells a thread that time has passed.
type Tick struct{}

func (Tick) apply(s *step, t *Thread) error {
	if t.Reset(s.Now) {
		t.Limit, t.Tried = nil, nil
	}
	s.touch(t)
	return nil
}
