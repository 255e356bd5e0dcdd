package runner

import (
	"cmp"
	"fmt"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/rules"
)

// pendingRequest is what the runner needs to pass an answer on.
type pendingRequest struct {
	handle string // the adapter's own id
	always []string
}

// judge rules on a tool call from the thread's mode and the user's rules, as they are now.
func (t *thread) judge(call agent.Call) agent.Ruling {
	t.mu.Lock()
	workspace := t.workspace
	policy := rules.Policy{
		Mode: cmp.Or(t.mode, api.ModePlan), Workspace: cmp.Or(workspace.Worktree, workspace.Cwd), Cwd: workspace.Cwd,
		Readable: []string{t.attachments()}, Home: string(t.r.home),
	}
	t.mu.Unlock()
	policy.Allow, policy.Deny = t.r.settings().Rules(workspace.Project)
	return policy.Judge(call)
}

// askedLocked gives a request an id that is unique beyond this agent.
func (t *thread) askedLocked(request api.Request) *api.Request {
	pending := pendingRequest{request.ID, request.Always}
	request.ID = api.NewID()
	t.requests[request.ID], t.finished = pending, false
	t.balanceLocked()
	return &request
}

// withdrawnLocked returns the id of the request with an adapter's handle, if it was open.
func (t *thread) withdrawnLocked(handle string) string {
	for id, pending := range t.requests {
		if pending.handle == handle {
			delete(t.requests, id)
			t.balanceLocked()
			return id
		}
	}
	return ""
}

func (t *thread) answer(order *link.Answer) {
	t.mu.Lock()
	pending, open := t.requests[order.Request]
	a, project := t.agent, t.workspace.Project
	if open {
		delete(t.requests, order.Request)
		t.mode = order.Mode
		t.balanceLocked()
	}
	t.mu.Unlock()
	if !open || a == nil {
		return
	}
	answer := order.Answer
	if answer.Decision == api.Always {
		answer.Decision = api.Allow
		if len(pending.always) == 0 {
			t.notice("No rule can safely cover that request, so it is allowed this once.")
		} else if err := t.r.config.AddAllow(project, pending.always); err != nil {
			t.notice(fmt.Sprintf("The request is allowed this once, but its rule could not be saved: %v", err))
		}
	}
	if err := a.Answer(pending.handle, answer); err != nil {
		t.r.log.Warn("cannot answer", "thread", t.id, "error", err)
	}
}
