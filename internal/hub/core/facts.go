package core

import (
	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Fact is a report from the runner.
type Fact link.Fact

func (f *Fact) apply(s *step, t *Thread) error {
	t.HeardAt = s.Now
	switch {
	case f.Delta != nil:
		s.delta(t, *f.Delta)
	case f.Item != nil:
		if f.Item.Kind != api.ItemNotice {
			s.heard(t)
		}
		s.item(t, *f.Item)
	default:
		f.change(s, t)
		s.touch(t)
	}
	// Output is most of all facts, and changes how a thread stands only if it had gone silent.
	if t.Standing.Attention != "" {
		s.touch(t)
	}
	return nil
}

func (f *Fact) change(s *step, t *Thread) {
	switch {
	case f.Session != nil:
		t.changeSession(t.agent(), func(session *Session) { session.Session = *f.Session })
	case f.Woke != "":
		s.woke(t, f.Woke)
	case f.Asked != nil:
		s.asked(t, *f.Asked)
	case f.Withdrawn != "":
		s.expire(t, func(r api.Request) bool { return r.ID == f.Withdrawn })
	case f.Jobs != nil:
		s.setJobs(t, f.Jobs.Jobs)
	case f.Usage != nil:
		s.usage(t, f.Usage)
	case f.RunEnded != nil:
		s.runEnded(t, f.RunEnded)
	case f.Finished:
		// While a run is open this speaks of an earlier one: the agent had not yet been sent the prompt.
		if t.Run == nil {
			s.finished(t)
		}
	case f.Gone != nil:
		s.gone(t, f.Gone)
	case f.Workspace != nil:
		s.settle(t, *f.Workspace)
	case f.Launched != nil:
		s.launched(t, f.Launched)
	case f.Steered != "":
		s.steered(t, f.Steered)
	case f.Checkpoint != nil:
		s.checkpoint(t, *f.Checkpoint)
	case f.Committed != nil && t.Duty != nil:
		t.Duty.Committing, t.Duty.CommitError = false, f.Committed.Error
	case f.Returned != nil:
		s.returned(t, *f.Returned)
	case f.Operated != nil:
		s.operated(t, *f.Operated)
	case f.PullRequest != nil:
		settings := t.Settings
		settings.PullRequest = f.PullRequest
		s.update(t, settings)
	case f.TaskRead != "":
		s.discard(t, func(m api.Message) bool { return m.TaskID == f.TaskRead })
	}
}

// agent returns the agent that a fact comes from.
func (t *Thread) agent() string {
	if t.Run != nil && t.Run.Launched {
		return t.Run.Agent
	}
	return t.Settings.Agent
}

// gone notes the end of the agent's process. The runner has already ended any run that it was in.
func (s *step) gone(t *Thread, gone *link.Gone) {
	// Its answer was to come after its jobs, so the last one that it gave must not pass for final.
	switch {
	case !t.Expected || t.Held:
	case t.Paused:
		s.continueLater(t, nil, budgetPause(t), "")
	case gone.Error != "" && t.Run == nil && t.Last.Status == api.RunCompleted:
		s.woke(t, deriveID(t.ID, "run", t.Last.N+1))
		s.end(t, api.RunFailed, "", "The agent ended before it had finished with its background jobs: "+gone.Error)
		s.orderCheckpoints(t, t.Unchecked[max(len(t.Unchecked)-1, 0):])
	}
	s.finished(t)
}
