package runner

import (
	"cmp"
	"context"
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
	// project is where an always is saved.
	project string
	// own is set if Drover itself asks, and takes the answer. It is closed if there will be none.
	own chan api.Answer
}

// judge rules on a tool call from the thread's mode and the user's rules, as they are now.
func (t *thread) judge(call agent.Call) agent.Ruling {
	t.mu.Lock()
	workspace, mode := t.workspace, t.mode
	t.mu.Unlock()
	return t.policy(workspace, mode).Judge(call)
}

func (t *thread) policy(workspace api.Workspace, mode api.Mode) rules.Policy {
	policy := rules.Policy{
		Mode: cmp.Or(mode, api.ModePlan), Workspace: cmp.Or(workspace.Worktree, workspace.Cwd), Cwd: workspace.Cwd,
		Readable: []string{t.attachments(), t.proofs()}, Home: string(t.r.home),
	}
	policy.Allow, policy.Deny = t.r.settings().Rules(workspace.Project)
	if more := t.hubRules.Load(); more != nil {
		policy.Allow, policy.Deny = append(policy.Allow, more.Allow...), append(policy.Deny, more.Deny...)
	}
	return policy
}

// fetchRules gets the rules of a hub on another machine. They are kept, so that work goes on while it is away.
func (t *thread) fetchRules(ctx context.Context, project string) error {
	if t.r.joined == nil {
		return nil
	}
	rules, err := askFor[link.Rules](ctx, t.r, link.Read{Rules: project})
	if err == nil {
		t.hubRules.Store(&rules)
	}
	return err
}

// ask opens a request of Drover's own, and waits for the answer. If none can come, it returns an empty one.
func (t *thread) ask(ctx context.Context, workspace api.Workspace, request api.Request) (answer api.Answer) {
	request.ID = api.NewID()
	pending := pendingRequest{always: request.Always, project: workspace.Project, own: make(chan api.Answer, 1)}
	t.mu.Lock()
	t.requests[request.ID] = pending
	t.emit(link.Fact{Asked: &request})
	t.mu.Unlock()
	select {
	case answer = <-pending.own:
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.requests, request.ID)
	t.emit(link.Fact{Withdrawn: request.ID})
	return answer
}

// dropRequestsLocked forgets the open requests, as the hub does when their run or their agent ends.
func (t *thread) dropRequestsLocked() {
	for _, pending := range t.requests {
		if pending.own != nil {
			close(pending.own)
		}
	}
	clear(t.requests)
}

// askedLocked gives a request an id that is unique beyond this agent.
func (t *thread) askedLocked(request api.Request) *api.Request {
	pending := pendingRequest{handle: request.ID, always: request.Always, project: t.workspace.Project}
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
	a := t.agent
	if open {
		delete(t.requests, order.Request)
		t.mode = order.Mode
		t.balanceLocked()
	}
	t.mu.Unlock()
	if !open || a == nil && pending.own == nil {
		return
	}
	answer := order.Answer
	if answer.Decision == api.Always {
		answer.Decision = api.Allow
		if len(pending.always) == 0 {
			t.notice("No rule can safely cover that request, so it is allowed this once.")
		} else if err := t.r.config.AddAllow(pending.project, pending.always); err != nil {
			t.notice(fmt.Sprintf("The request is allowed this once, but its rule could not be saved: %v", err))
		}
	}
	if pending.own != nil {
		pending.own <- answer
	} else if err := a.Answer(pending.handle, answer); err != nil {
		t.r.log.Warn("cannot answer", "thread", t.id, "error", err)
	}
}
