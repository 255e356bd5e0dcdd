package tools

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
)

const (
	statusDescription = "Read a task's status and its whole result. You need not poll: results come as messages."
	cancelDescription = "Stop a task, with its jobs and all that it has delegated."
	sendDescription   = "Send a message to a task's child. It steers an open task. A child that has finished keeps its history, " +
		"and gets the message as a new task with a new taskId."

	// cancelWait is how long task_cancel waits for the child to stop, so that its reply is final.
	cancelWait = 30 * time.Second
)

type taskInput struct {
	TaskID string `json:"taskId"`
}

type sendInput struct {
	TaskID  string `json:"taskId"`
	Message string `json:"message"`
}

// taskOutput is how a task reads. The runner knows it by its first three fields, to tell when a result has been read.
type taskOutput struct {
	TaskID        string           `json:"taskId"`
	ChildThreadID string           `json:"childThreadId"`
	Status        api.TaskStatus   `json:"status"`
	WaitTimedOut  bool             `json:"waitTimedOut"`
	Branch        string           `json:"branch,omitempty"`
	Proof         *api.ProofStatus `json:"proof,omitempty"`
	Note          string           `json:"note,omitempty"`
	Result        string           `json:"result"`
}

func (c *call) output(task api.Task) taskOutput {
	out := taskOutput{TaskID: task.ID, ChildThreadID: task.ChildThreadID, Status: task.Status, Branch: task.Branch, Proof: task.Proof, Result: task.Result}
	if task.Status.Ended() {
		return out
	}
	out.Note = "It is still running. Its result will come as a message, once your turn has ended."
	if c.Outside {
		out.Note = "It is still running. Ask task_status for its result later."
	}
	if task.Status == api.TaskBlocked {
		out.Note += " It waits for a person to answer a request; `drover show " + task.ChildThreadID + "` shows which."
	}
	return out
}

// task returns a task that the caller or one of its descendants has delegated.
func (c *call) task(id string) (caller string, _ api.Task, _ error) {
	caller, err := c.Thread(c.ctx)
	if err != nil {
		return "", api.Task{}, err
	}
	task, err := c.hub.Store.Task(id)
	var parent store.Found
	if err == nil {
		parent, err = c.hub.Store.Find(task.ThreadID)
	}
	if api.HasStatus(err, http.StatusNotFound) || err == nil && !slices.Contains(core.Lineage(parent.Path), caller) {
		return "", api.Task{}, api.Errorf(http.StatusNotFound, "you have no task %.40q; use the taskId that delegate_task or task_send returned", id)
	}
	return caller, task, err
}

// await returns a task once it has ended, or as it is at the deadline.
func (c *call) await(task api.Task, deadline time.Time) (api.Task, error) {
	parent, err := c.hub.Store.Find(task.ThreadID)
	if err != nil {
		return task, err
	}
	ctx, cancel := context.WithDeadline(c.ctx, deadline)
	defer cancel()
	err = c.hub.Await(ctx, store.Scope{Path: parent.Path}, func() (_ bool, err error) {
		task, err = c.hub.Store.Task(task.ID)
		return task.Status.Ended(), err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return task, err
}

func (c *call) status(in taskInput) (taskOutput, error) {
	_, task, err := c.task(in.TaskID)
	return c.output(task), err
}

func (c *call) cancel(in taskInput) (taskOutput, error) {
	_, task, err := c.task(in.TaskID)
	if err == nil {
		_, err = c.hub.Do(c.ctx, hub.Command{Thread: task.ChildThreadID, Input: core.CancelTask{TaskID: task.ID}})
	}
	if err == nil {
		task, err = c.await(task, time.Now().Add(cancelWait))
	}
	return c.output(task), err
}

func (c *call) send(in sendInput) (taskOutput, error) {
	caller, task, err := c.task(in.TaskID)
	if err != nil {
		return taskOutput{}, err
	}
	input := core.SendTask{TaskID: api.NewID(), MessageID: api.NewID(), Text: in.Message}
	receipt, err := c.hub.Do(c.ctx, hub.Command{
		Key: c.key(caller, c.ID, in), Thread: task.ChildThreadID, Input: input,
		Receipt: api.Receipt{ThreadID: task.ChildThreadID, TaskID: input.TaskID},
	})
	if err != nil {
		return taskOutput{}, err
	}
	if task, err = c.hub.Store.Task(receipt.TaskID); api.HasStatus(err, http.StatusNotFound) {
		// No new task was needed: the message steers the child's open one.
		id := in.TaskID
		if child, err := c.hub.Store.State(receipt.ThreadID); err == nil && child.Duty != nil {
			id = child.Duty.Task
		}
		task, err = c.hub.Store.Task(id)
	}
	return c.output(task), err
}
