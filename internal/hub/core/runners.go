package core

import (
	"cmp"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// EpochOf returns the start of a runner that is connected, or 0.
func (e Env) EpochOf(runner string) int64 {
	if runner == "" {
		return e.Epoch
	}
	return e.Joined[runner]
}

func (s *step) epoch(t *Thread) int64 { return s.EpochOf(t.Settings.Runner) }

// checkRunner keeps a thread from going to a runner whose threads are being moved away.
func (s *step) checkRunner(runner string) error {
	if _, joined := s.Joined[runner]; !joined && runner != "" {
		return api.Errorf(conflict, "the runner %s has just been removed; choose another", runner)
	}
	return nil
}

// Report is a fact with the runner that it comes from, which may speak only of its own threads.
type Report struct {
	Runner string
	*Fact
}

func (r Report) apply(s *step, t *Thread) error {
	if t.Settings.Runner != r.Runner {
		return api.Errorf(notFound, "the runner has no thread %s", t.ID)
	}
	return r.Fact.apply(s, t)
}

// settle takes what a runner says of a workspace, but for what only the hub may decide.
func (s *step) settle(t *Thread, workspace api.Workspace) {
	settings := t.Settings
	workspace.Runner, workspace.Loan = settings.Runner, settings.Loan
	settings.Workspace, t.Prepare, t.Moved = workspace, nil, false
	s.update(t, settings)
}

// Move gives a thread to another runner, because a person has given its own up. The conversation goes on from the
// hub's record of it, and the files from the last checkpoint that came back.
type Move struct {
	From, To string
	// Lost means that some of its finished work is only on the old runner.
	Lost bool
}

// Lost is where a thread's work stayed, up to the run numbered Run.
type Lost struct {
	Runner   string `json:"runner"`
	Worktree string `json:"worktree"`
	Run      int    `json:"run"`
}

func (l *Lost) refusal(thread string) error {
	return api.Errorf(conflict, "work of thread %s never came back from the runner %s, which was given up. "+
		"Fetch it from %s on that machine, or have the agent do it again with `drover send %[1]s`", thread, l.Runner, l.Worktree)
}

// returned notes whether the work in a thread's worktree has reached the lender.
func (s *step) returned(t *Thread, ok bool) {
	if owner := cmp.Or(s.tree[t.Settings.Loan], t); owner.Unreturned == ok && t.Settings.Loan != "" {
		owner.Unreturned = !ok
		s.save(owner)
	}
}

func (c Move) apply(s *step, t *Thread) error {
	if err := s.checkRunner(c.To); err != nil || t.Settings.Runner != c.From {
		return err
	}
	old, run, lent := t.Settings.Workspace, t.Run, t.Settings.Loan == t.ID
	// The work of a task in its parent's repository has never left the machine.
	cut := run != nil || t.Working && t.Limit == nil || len(t.Unchecked) > 0 || t.Duty != nil && !lent && t.Last.N > t.Duty.After
	if t.Unreturned = false; c.Lost {
		t.Lost = &Lost{Runner: c.From, Worktree: old.Worktree, Run: t.Last.N}
	}
	s.setJobs(t, nil)
	if run != nil {
		s.end(t, api.RunInterrupted, "", "Its runner was given up.")
	}
	if cut && !t.Held {
		s.continueLater(t, run, "You have been moved to another machine, because yours was lost. "+
			"Your commands and jobs ended with it, and your latest changes to the files may be missing.", "")
	}
	s.finished(t)
	for _, unchecked := range slices.Clone(t.Unchecked) {
		s.checkpoint(t, api.Checkpoint{RunID: unchecked.ID}) // nothing of it is in the files
	}
	if t.Op != nil && t.Op.Owed && !t.Held {
		t.Op.Sent = false
	} else if t.Op != nil {
		s.operated(t, link.Operated{Operation: api.Operation{ID: t.Op.ID, Kind: t.Op.Kind, Error: "its runner was given up"}})
	}
	if t.Duty != nil {
		t.Duty.Committing, t.Duty.Committed, t.Duty.CommitError = false, 0, ""
	}
	for agent, session := range t.Sessions {
		t.Sessions[agent] = Session{Selection: session.Selection}
	}
	t.Current, t.Untold, t.Recovered, t.Isolated = "", true, false, t.Settings.ParentID != nil
	switch {
	case !lent:
		t.Prepare, t.Tree = &link.Prepare{Snapshot: true}, ""
	case t.Prepare == nil || t.Prepare.Fork != nil:
		t.Prepare = &link.Prepare{Base: old.BaseBranch, Snapshot: old.BaseBranch == ""}
	}
	settings := t.Settings
	settings.Workspace = api.Workspace{Runner: c.To, Loan: t.ID, Project: old.Project, Cwd: old.Project}
	s.update(t, settings)
	t.Moved, t.Epoch = true, s.epoch(t)
	s.item(t, api.Item{
		ID: deriveID(t.ID, "move", t.Items), Kind: api.ItemNotice,
		Text: "The runner " + c.From + " was removed, so the thread goes on at " + cmp.Or(c.To, api.LocalRunner) + ", with the files that had come back.",
	})
	if t.Live() && !t.Archived && t.Op == nil { // its children need a repository to bring their work to
		s.begin(t, Operation{Operation: link.Operation{ID: deriveID(t.ID, "arrive", t.Items), Kind: api.OperationPrepare}})
	}
	return nil
}

// Arrive makes the workspace of a thread that had settled when it was moved.
type Arrive struct{ ID string }

func (c Arrive) apply(s *step, t *Thread) error {
	if err := t.Ready(); err != nil {
		return err
	}
	s.begin(t, Operation{Operation: link.Operation{ID: c.ID, Kind: api.OperationPrepare}})
	return nil
}
