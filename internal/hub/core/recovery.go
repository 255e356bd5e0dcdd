package core

import (
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// RunnerUp tells a tree, through its root, that a runner's epoch in Env has changed. If it is connected, every fact of
// its earlier starts has been applied.
type RunnerUp struct{ Runner string }

func (c RunnerUp) apply(s *step, root *Thread) error {
	for _, t := range s.tree.below(root) {
		if !t.Live() || t.Settings.Runner != c.Runner {
			continue
		}
		if epoch := s.epoch(t); epoch != 0 && t.Epoch != epoch {
			t.Epoch = epoch
			s.recover(t)
		}
		s.touch(t)
	}
	return nil
}

// recover deals with what a dead runner had under way for a thread. Cut work continues by itself, once.
func (s *step) recover(t *Thread) {
	run, jobs := t.Run, t.Jobs
	// An agent that had not said it was finished might still have woken, as it does just after a job ends.
	cut := run != nil || t.Working && t.Limit == nil
	s.setJobs(t, nil)
	switch {
	case !cut:
	case t.Held:
		if run != nil {
			s.end(t, api.RunInterrupted, "", "")
		}
	case t.Recovered:
		s.woke(t, deriveID(t.ID, "run", t.Last.N+1))
		s.end(t, api.RunFailed, "", "The runner died twice in this work, so it will not continue by itself. "+
			"Its log, logs/runner.log in Drover's home, may say why. Send a message to go on.")
		t.Recovered = false
	default:
		why := "The program that runs you was restarted, and any command that you were running was ended."
		if len(jobs) > 0 {
			why += " These background jobs were lost: " + jobTitles(jobs) + "."
		}
		if run != nil {
			s.end(t, api.RunInterrupted, "", "The runner died. The conversation continues by itself.")
		}
		t.Recovered = true
		s.continueLater(t, run, why, "")
	}
	s.finished(t)
	s.recoverOperation(t)
	s.orderCheckpoints(t, t.Unchecked)
	if t.committing() {
		t.Duty.Committing, t.Duty.Committed = false, 0
	}
}

// SetAside tells a thread that a fact of its runner could not be stored. That may be the one that it waits for, so it
// gives up all that it has under way.
type SetAside struct{ Cause string }

func (c SetAside) apply(s *step, t *Thread) error {
	cause := "Drover could not store what the runner reported, so it has stopped the thread: " + c.Cause
	if t.Run != nil {
		s.end(t, api.RunFailed, "", cause)
	}
	if t.Op != nil {
		s.operated(t, link.Operated{Operation: api.Operation{ID: t.Op.ID, Kind: t.Op.Kind, Error: cause}})
	}
	for _, run := range slices.Clone(t.Unchecked) {
		s.checkpoint(t, api.Checkpoint{RunID: run.ID, Error: cause})
	}
	if t.committing() {
		t.Duty.Committing, t.Duty.CommitError = false, cause
	}
	t.Held = true
	s.finished(t)
	s.order(t, link.Order{Stop: &link.Stop{}})
	s.touch(t)
	return nil
}

// orderCheckpoints asks for the checkpoints of runs that the runner does not know it owes.
func (s *step) orderCheckpoints(t *Thread, runs []Unchecked) {
	for _, run := range runs {
		s.order(t, link.Order{Checkpoint: &link.Checkpoint{Workspace: t.Settings.Workspace, Run: run.ID, Before: run.Before}})
	}
}

// continueLater queues the message that continues cut work, on another agent if one is named. The run may be nil.
func (s *step) continueLater(t *Thread, run *Run, why, agent string) {
	message := api.Message{Origin: api.OriginRecovery, Text: why + " Check how far you had come, and carry on."}
	switch {
	case run != nil && run.Prompt != nil:
		// The agent may never have got its prompt.
		message.Text, message.Attachments = run.Prompt.Text, run.Prompt.Attachments
		if run.Launched && run.Origin != api.OriginRecovery {
			message.Text = why + " You had not yet answered this message:\n\n" + run.Prompt.Text
		}
		t.Next = append(run.Choices, t.Next...)
	case len(t.Inbox) > 0 && isRecovery(t.Inbox[0]):
		return
	}
	message.Agent = agent
	s.enqueue(t, message)
}
