package hub

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/roster"
)

// These see what the removal of a runner would do to its threads, while it can still be refused.

func (h *Hub) statesOn(runner string) ([]*core.Thread, error) {
	ids, err := h.Store.On(runner)
	threads := make([]*core.Thread, len(ids))
	for i := 0; err == nil && i < len(ids); i++ {
		threads[i], err = h.Store.State(ids[i])
	}
	return threads, err
}

// stranded returns those of one runner's threads whose worktree has finished work that no other machine has.
func stranded(threads []*core.Thread) (ids []string) {
	here, worktrees := map[string]bool{}, map[string]bool{}
	for _, t := range threads { // parents come first
		here[t.ID] = true
		// A task's branch goes only as far as its parent's repository.
		stays := t.Settings.Loan == "" || t.Settings.Loan == t.ID && t.Settings.ParentID != nil && here[*t.Settings.ParentID]
		if t.Prepare == nil && t.RemovedAt == nil && (t.Unreturned || stays && t.Tree != t.Began) {
			worktrees[t.Settings.Worktree] = true
		}
	}
	for _, t := range threads {
		if worktrees[t.Settings.Worktree] {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// checkThreads refuses a removal that would lose finished work unasked, or leave a thread with nowhere to go.
func (h *Hub) checkThreads(ctx context.Context, m roster.Member, how api.RunnerRemoval) error {
	threads, err := h.statesOn(m.Name)
	if err != nil {
		return err
	}
	if ids := stranded(threads); len(ids) > 0 && !how.GiveUp && !m.Removed {
		return api.Errorf(http.StatusConflict, "only %s has the latest work of thread(s) %s. A thread's next run or merge brings its work back. "+
			"Have a task's parent merge it, and then `drover rm` the task. Or add --give-up to leave that work on the machine", m.Name, strings.Join(ids, ", "))
	}
	placed := map[string]bool{}
	for _, t := range threads {
		if agent := t.Settings.Agent; !placed[agent] {
			if _, err := h.successor(ctx, t, how); err != nil {
				return err
			}
			placed[agent] = true
		}
	}
	return nil
}

// successor chooses a thread's next runner. With GiveUp, one that is named need not have the agent, so that a credential
// can always be revoked.
func (h *Hub) successor(ctx context.Context, t *core.Thread, how api.RunnerRemoval) (to string, err error) {
	members, err := h.candidates(how.To)
	members = slices.DeleteFunc(members, func(m roster.Member) bool { return m.Name == t.Settings.Runner })
	switch {
	case err != nil:
	case len(members) == 0:
		err = api.Errorf(http.StatusConflict, "no other runner that %q stands for takes threads", how.To)
	case how.GiveUp && roster.Shown(members[0].Name) == how.To:
		to = members[0].Name
	default:
		to, _, err = h.placeAmong(ctx, members, t.ID, how.To, t.Settings.Agent)
	}
	if err != nil {
		return "", api.Errorf(http.StatusConflict, "thread %s has nowhere to go: %v. `--give-up --to NAME` moves it also to a runner that lacks its agent", t.ID, err)
	}
	return to, nil
}
