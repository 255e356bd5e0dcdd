package core

import (
	"cmp"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// dispatch starts a run for the next input.
func (s *step) dispatch(t *Thread) {
	message, ids := t.takeNext()
	choices := slices.Concat(t.Next, []api.Choice{message.Choice})
	settings := t.chosen(choices...)
	run := &Run{
		Run:     api.Run{ID: deriveID(t.ID, "run", t.Last.N+1), Origin: message.Origin, Agent: settings.Agent, MessageIDs: ids},
		Choices: choices,
		Prompt:  &message,
		Item:    t.Items + 1,
	}
	t.Next, t.Epoch = nil, s.epoch(t)
	if message.Origin == api.OriginUser || message.Origin == api.OriginOutside || message.Origin == api.OriginSchedule {
		t.Rounds = 0
	}
	for _, id := range ids {
		s.emit(t, api.EventInboxRemoved, api.Removal{ID: id, RunID: run.ID})
	}
	s.open(t, run)
	s.messageItem(t, message)

	session := t.Sessions[settings.Agent]
	if cmp.Or(t.Current, t.Settings.Agent) == settings.Agent && !t.Untold {
		session.Seen = run.Item - 1
	}
	// A parent must hear of a task even if the run for it is stopped or refused. The next prompt's history then has it.
	if t.Unheard > 0 {
		session.Seen = min(session.Seen, t.Unheard-1)
	} else if message.TaskID != "" {
		t.Unheard = run.Item
	}
	start := &link.Start{
		Run: run.ID, Previous: t.Last.ID, Root: t.Root(),
		Text: message.Text, Attachments: message.Attachments,
		Agent: settings.Agent, Selection: settings.Selection, Mode: s.within(t, settings.Mode),
		Session: session.Session, Seen: session.Seen, Until: run.Item,
		Workspace: settings.Workspace, Tree: t.Tree, Prepare: t.prepare(settings),
	}
	s.order(t, link.Order{Start: start})
}

// prepare says how to make the thread's workspace, if it has none yet.
func (t *Thread) prepare(settings api.Settings) *link.Prepare {
	if t.Prepare == nil {
		return nil
	}
	prepare := *t.Prepare
	prepare.Title, prepare.Included = settings.Title, settings.SendIncluded
	return &prepare
}

func (s *step) open(t *Thread, run *Run) {
	run.N, run.Status, run.StartedAt = t.Last.N+1, api.RunRunning, s.Now
	t.Run, t.Working, t.Expected, t.HeardAt = run, true, len(t.Jobs) > 0, s.Now
	t.Merged = false
	s.emit(t, api.EventRunStarted, run.Run)
}

// woke opens a run that the agent began by itself. If a prompt is on its way, the wake is part of that one's run.
func (s *step) woke(t *Thread, id string) {
	if t.Run == nil {
		s.open(t, &Run{Run: api.Run{ID: id, Origin: api.OriginAgent, Agent: t.Settings.Agent}, Launched: true})
	}
}

// launched makes the run's choices last. Until now the runner could have refused them.
func (s *step) launched(t *Thread, launched *link.Launched) {
	run := t.Run
	if run == nil {
		return
	}
	settings := t.chosen(run.Choices...)
	settings.Mode = s.within(t, settings.Mode)
	s.update(t, settings)
	run.Choices, run.Launched, run.Before = nil, true, launched.Before
	if applied := launched.Applied; applied.Model != "" || len(applied.Options) > 0 || len(applied.Ignored) > 0 {
		run.Applied = &applied
		s.emit(t, api.EventRunUpdated, run.Run)
	}
}

// heard notes the agent's first output of a run, which shows that it has the prompt and all that it had missed.
func (s *step) heard(t *Thread) {
	run := t.Run
	if run == nil || run.Prompt == nil || !run.Launched {
		return
	}
	if t.Current != "" && t.Current != run.Agent {
		t.changeSession(t.Current, func(session *Session) { session.Seen = run.Item - 1 })
	}
	t.Current, run.Prompt, t.Unheard, t.Untold = run.Agent, nil, 0, false
	s.save(t)
}

func (s *step) runEnded(t *Thread, ended *link.RunEnded) {
	run := t.Run
	if run == nil {
		return
	}
	if run.ID != ended.Run {
		if !run.Launched { // a wake that became part of the open run, while the prompt was on its way
			s.endTurn(t, ended.Status, ended.Result)
		}
		return
	}
	if ended.Status == api.RunCompleted {
		s.heard(t)
		t.Recovered, t.Tried = false, nil
	}
	run.Refused = !run.Launched && ended.Status == api.RunFailed
	s.end(t, ended.Status, ended.Result, ended.Error)
	switch {
	case t.Held:
	case ended.Retry:
		s.continueLater(t, run, "", "")
		t.Held = true
	case ended.Limit != nil:
		s.hitLimit(t, run, ended)
	case t.Paused && ended.Status != api.RunCompleted:
		s.continueLater(t, run, budgetPause(t), "")
	}
}

// end closes the open run with all that belongs to it alone.
func (s *step) end(t *Thread, status api.RunStatus, result, cause string) {
	run := t.Run
	var answer Body
	if run.Launched { // otherwise all that is open belongs to a wake, which goes on
		answer = s.endTurn(t, status, result)
	}
	if cause = clip(cause, maxInlineText); cause != "" {
		run.Error = &cause
	}
	now := s.Now
	run.Status, run.Result, run.ResultBlob, run.EndedAt = status, answer.Text, answer.Blob, &now
	s.bill(t)
	s.emit(t, api.EventRunEnded, run.Run)
	if t.Settings.Git {
		t.Unchecked = append(t.Unchecked, Unchecked{ID: run.ID, N: run.N, Before: t.Before()})
	}
	t.Unread = t.Settings.ParentID == nil
	t.Run, t.Last = nil, LastRun{ID: run.ID, N: run.N, Status: status, Error: cause}
}

// endTurn closes the items and requests of the agent's turn, and keeps its answer.
func (s *step) endTurn(t *Thread, status api.RunStatus, result string) Body {
	// Jobs outlive the turn, and so do the items and requests of the subagents among them.
	outlives := func(item *OpenItem) bool {
		return len(t.Jobs) > 0 && item != nil && (item.Kind == api.ItemSubagent || item.ParentID != "")
	}
	s.expire(t, func(r api.Request) bool {
		item := t.Open[r.ItemID]
		return len(t.Jobs) == 0 || item != nil && !outlives(item)
	})
	s.closeItems(t, status == api.RunCompleted, outlives)

	answer := s.body(result, maxInlineText)
	if result != "" {
		t.Answer, t.AnswerRun = answer, t.Run.N
	}
	return answer
}

// Before returns the snapshot that the open run began from, if it is known. A wake begins where the last run ended.
func (t *Thread) Before() string {
	if t.Run.Origin == api.OriginAgent && len(t.Unchecked) == 0 {
		return t.Tree
	}
	return t.Run.Before
}

// finished clears all that the agent had under way, once it has said that it is done, or is gone.
func (s *step) finished(t *Thread) {
	s.expire(t, func(api.Request) bool { return true })
	s.closeItems(t, false, func(*OpenItem) bool { return false })
	s.setJobs(t, nil)
	s.charge(t)
	t.Working, t.Expected, t.Paused = t.Run != nil, false, t.Paused && t.Run != nil
}

func (s *step) setJobs(t *Thread, jobs []api.Job) {
	if !slices.Equal(t.Jobs, jobs) {
		t.Jobs = jobs
		s.emit(t, api.EventJobsChanged, api.JobList{Jobs: append([]api.Job{}, jobs...)})
	}
	if len(jobs) > 0 {
		t.Working, t.Expected = true, true
	}
}

func (s *step) checkpoint(t *Thread, checkpoint api.Checkpoint) {
	i := slices.IndexFunc(t.Unchecked, func(u Unchecked) bool { return u.ID == checkpoint.RunID })
	if i < 0 {
		return
	}
	checkpoint.Run, t.Began = t.Unchecked[i].N, cmp.Or(t.Began, checkpoint.Before)
	t.Unchecked = slices.Delete(t.Unchecked, i, i+1)
	if checkpoint.After != "" {
		t.Restored = nil
	}
	if checkpoint.After != "" || checkpoint.Error != "" {
		t.moveTo(checkpoint.After)
	}
	if checkpoint.Error != "" {
		s.returned(t, false)
	}
	s.emit(t, api.EventCheckpointCreated, checkpoint)
}
