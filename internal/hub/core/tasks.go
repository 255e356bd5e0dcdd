package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Delegate gives a task to a new child of the thread.
type Delegate struct {
	TaskID, ChildID string
	Text, Title     string
	api.Choice
	Isolated, Prove bool
	// Runner, if set, is where the child goes, with a worktree of its own. By default it is beside its parent.
	Runner *string
}

func (c Delegate) apply(s *step, parent *Thread) error {
	if err := parent.checkTask(c.Text); err != nil {
		return err
	}
	if len(parent.Lineage()) > api.MaxTaskDepth {
		return api.Errorf(conflict, "the limit for delegation is %d deep, and you are at it; do this work yourself", api.MaxTaskDepth)
	}
	if c.Mode.Wider(parent.Settings.Mode) {
		return api.Errorf(forbidden, "permissionMode %s is wider than your own, which is %s; leave it out, or choose a narrower one", c.Mode, parent.Settings.Mode)
	}
	runner := *cmp.Or(c.Runner, &parent.Settings.Runner)
	if err := s.checkRunner(runner); err != nil {
		return err
	}
	c.Isolated = c.Isolated || c.Runner != nil
	child := &Thread{ID: c.ChildID, Settings: parent.chosen(c.Choice), Prepare: parent.Prepare, Isolated: c.Isolated}
	child.Settings.Title, child.Settings.Budget = titleOf(cmp.Or(c.Title, c.Text)), nil
	child.Settings.Prove, child.Settings.Contest, child.Settings.PullRequest = c.Prove, "", nil
	if c.Isolated {
		child.Settings.Workspace = api.Workspace{Project: parent.Settings.Project, Cwd: parent.Settings.Cwd, Runner: runner, Copy: parent.Settings.Copy}
		child.Prepare = &link.Prepare{Snapshot: true}
	}
	if runner != parent.Settings.Runner {
		child.Settings.Copy, child.Settings.Loan = "", child.ID
	}
	s.create(child, parent)
	s.assign(child, c.TaskID, child.Settings.Title)
	s.enqueue(child, api.Message{Origin: api.OriginTask, Text: c.Text})
	return nil
}

// SendTask is a parent's message to a child. It steers the child's open task, or begins a new one with TaskID.
type SendTask struct {
	TaskID, MessageID string
	Text              string
}

func (c SendTask) apply(s *step, child *Thread) error {
	parent := s.tree.parent(child)
	switch {
	case child.Unarchived() != nil:
		return api.Errorf(conflict, "that child has been archived; delegate a new task")
	case child.Duty == nil:
		if err := parent.checkTask(c.Text); err != nil {
			return err
		}
		settings := child.Settings
		settings.Unattended = parent.Settings.Unattended
		s.update(child, settings)
		s.assign(child, c.TaskID, titleOf(c.Text))
	case child.Duty.Cancelled:
		return api.Errorf(conflict, "task %s is being cancelled; send again once task_status says that it has ended", child.Duty.Task)
	default:
		if err := checkMessage(api.NewMessage{Text: c.Text}); err != nil {
			return err
		}
	}
	s.deliver(child, api.Message{ID: c.MessageID, Origin: api.OriginTask, Text: c.Text}, true)
	return nil
}

// CancelTask stops the child, if it is still working on that task. The task ends when the child has settled.
type CancelTask struct{ TaskID string }

func (c CancelTask) apply(s *step, child *Thread) error {
	if child.Duty == nil || child.Duty.Task != c.TaskID {
		return nil
	}
	return Stop{}.apply(s, child)
}

// checkTask says whether the thread may open another task.
func (t *Thread) checkTask(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return api.Errorf(badRequest, "the task is empty; say all that the child needs to know, since it sees nothing else")
	case t.Unarchived() != nil:
		return t.Unarchived()
	case t.Held && !t.Outside || !t.Working && !t.Outside:
		// A call can arrive after its agent was stopped, or is gone.
		return api.Errorf(conflict, "this thread has been stopped, so it cannot delegate; end your turn")
	case len(t.Tasks) >= api.MaxOpenTasks:
		return api.Errorf(conflict, "the limit is %d open children to a thread; wait for some to end, or cancel some", api.MaxOpenTasks)
	}
	return checkMessage(api.NewMessage{Text: text})
}

func (s *step) assign(child *Thread, id, title string) {
	parent := s.tree.parent(child)
	child.Duty, child.Rounds = &Duty{Task: id, After: child.Last.N}, 0
	task := api.Task{
		ID: id, ThreadID: parent.ID, ChildThreadID: child.ID, Title: title, Agent: child.Settings.Agent,
		Status: api.TaskQueued, CreatedAt: s.Now,
	}
	parent.Tasks, parent.Held = append(parent.Tasks, task), false
	s.emit(parent, api.EventTaskCreated, task)
	s.touch(parent)
}

func (t *Thread) owesCommit() bool {
	return t.Duty != nil && t.Isolated && t.Settings.Worktree != "" && t.Duty.Committed < t.Last.N
}

func (t *Thread) committing() bool { return t.Duty != nil && t.Duty.Committing }

func (s *step) commit(t *Thread) {
	t.Duty.Committing, t.Duty.Committed, t.Epoch, t.HeardAt = true, t.Last.N, s.epoch(t), s.Now
	parent := s.tree.parent(t)
	s.order(t, link.Order{Commit: &link.Commit{Workspace: t.Settings.Workspace, Message: parent.Tasks[parent.task(t.Duty.Task)].Title}})
}

var taskStatuses = map[api.ThreadStatus]api.TaskStatus{
	api.ThreadPreparing: api.TaskQueued,
	api.ThreadRunning:   api.TaskRunning,
	api.ThreadWaiting:   api.TaskWaiting,
	api.ThreadLimited:   api.TaskWaiting,
	api.ThreadBlocked:   api.TaskBlocked,
}

// report brings a child's task up to date, and ends it if the child has settled.
func (s *step) report(child *Thread) {
	parent := s.tree.parent(child)
	i := parent.task(child.Duty.Task)
	if child.Live() {
		if task, status := &parent.Tasks[i], taskStatuses[child.Standing.Status]; task.Status != status {
			task.Status, task.Agent = status, child.Settings.Agent
			s.emit(parent, api.EventTaskUpdated, *task)
			s.touch(parent)
		}
		return
	}
	task, now := child.outcome(parent.Tasks[i]), s.Now
	task.CompletedAt = &now
	child.Duty, parent.Tasks, parent.HeardAt = nil, slices.Delete(parent.Tasks, i, i+1), s.Now
	s.emit(parent, api.EventTaskEnded, task)
	if !parent.Outside {
		s.enqueue(parent, api.Message{Origin: api.OriginTask, TaskID: task.ID, Text: notification(task)})
	}
	s.touch(parent)
}

// outcome fills in how the task of a settled child went.
func (t *Thread) outcome(task api.Task) api.Task {
	task.Status, task.Agent = api.TaskCompleted, t.Settings.Agent
	if t.AnswerRun > t.Duty.After {
		task.Result, task.ResultBlob = t.Answer.Text, t.Answer.Blob
	}
	switch {
	case t.Duty.Cancelled:
		task.Status = api.TaskCancelled
	case t.Last.Status != api.RunCompleted:
		task.Status, task.Result, task.ResultBlob = api.TaskFailed, cmp.Or(t.Last.Error, "Its last run was interrupted."), ""
	case t.Duty.CommitError != "":
		task.Status, task.ResultBlob = api.TaskFailed, ""
		task.Result = fmt.Sprintf("Its work is in %s, but could not be committed: %s\n\n%s", t.Settings.Worktree, t.Duty.CommitError, task.Result)
	}
	if t.Settings.Prove && task.Status == api.TaskCompleted {
		if task.Proof = t.proofStatus(); !task.Proof.Proven() {
			task.Status = api.TaskFailed
		}
	}
	if t.Isolated && t.Settings.Worktree != "" {
		task.Branch = t.Settings.Branch
	}
	return task
}

func notification(task api.Task) string {
	text := fmt.Sprintf("Delegated task %s (%s) has ended: %s.", task.ID, task.Title, task.Status)
	if task.Branch != "" {
		text += " Its work is on branch " + task.Branch + "."
	}
	if task.Proof != nil {
		text += " Its proof: " + task.Proof.Line + "."
		if task.Proof.Stale {
			text += " The files have changed since, so that is stale."
		}
	}
	switch {
	case task.ResultBlob != "":
		text += " Its result is long: read it with task_status."
	case task.Result != "" && task.Status == api.TaskCancelled:
		text += " The last thing that it said:\n" + task.Result
	case task.Result != "":
		text += " Its result:\n" + task.Result
	}
	return text
}
