package core

import (
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Stop interrupts a thread, its jobs and all below it, and holds their inboxes.
type Stop struct{}

func (Stop) apply(s *step, top *Thread) error {
	for _, t := range s.tree.below(top) {
		if t != top && !t.Live() {
			continue
		}
		t.Held, t.Limit, t.Paused = true, nil, false
		if t.Duty != nil {
			t.Duty.Cancelled = true
			s.discard(t, func(m api.Message) bool { return isRecovery(m) || m.Origin == api.OriginTask && m.TaskID == "" })
		}
		s.dropUnsentProof(t)
		if t.Working || len(t.Requests) > 0 || t.Op != nil && t.Op.Sent && t.Op.Kind == api.OperationProve {
			s.order(t, link.Order{Stop: &link.Stop{}})
		}
		s.touch(t)
	}
	return nil
}

// Resume releases a thread's inbox. A thread that is at a limit tries again at once, and so do those below it.
type Resume api.Resume

func (c Resume) apply(s *step, top *Thread) error {
	if err := top.Unarchived(); err != nil {
		return err
	}
	s.setBudget(top, c.Budget)
	top.Held = false
	for _, t := range s.tree.below(top) {
		t.Limit = nil
		s.touch(t)
	}
	return nil
}

// StopJob ends one job.
type StopJob struct{ Job string }

func (c StopJob) apply(s *step, t *Thread) error {
	if !slices.ContainsFunc(t.Jobs, func(job api.Job) bool { return job.ID == c.Job }) {
		return api.Errorf(notFound, "thread %s has no job %q; `drover show %[1]s` lists its jobs", t.ID, c.Job)
	}
	s.order(t, link.Order{StopJob: &link.StopJob{Job: c.Job}})
	return nil
}
