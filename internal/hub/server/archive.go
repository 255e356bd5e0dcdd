package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

// These commands take one step for each thread of a tree. Every step is safe to repeat, so a retry needs no receipt,
// and finishes what a crash cut short.

func (s *server) archive(ctx context.Context, in *Named) (api.Thread, error) {
	return s.archiveTree(ctx, in.ID, false)
}

func (s *server) remove(ctx context.Context, in *Named) (api.Thread, error) {
	return s.archiveTree(ctx, in.ID, true)
}

func (s *server) archiveTree(ctx context.Context, prefix string, remove bool) (api.Thread, error) {
	top, err := s.hub.Store.Find(prefix)
	if err == nil {
		_, err = s.settle(ctx, top.ID) // so that no child is added to the list
	}
	var ids []string
	if err == nil {
		ids, err = s.hub.Store.Below(top.Path)
	}
	for _, thread := range slices.Backward(ids) {
		if err != nil {
			break
		}
		_, err = s.operate(ctx, hub.Key{}, thread, func(_, id string) (core.Input, error) {
			t, err := s.settle(ctx, thread)
			if err != nil {
				return nil, err
			}
			_, open, err := s.hub.Store.Sharers(t)
			return core.Archive{ID: id, Remove: remove, InUse: open > 0}, err
		})
	}
	if err != nil {
		return api.Thread{}, err
	}
	return s.hub.Store.Thread(top.ID)
}

// settle stops a thread that is at work, and waits until it has settled.
func (s *server) settle(ctx context.Context, id string) (*core.Thread, error) {
	t, err := s.hub.Store.State(id)
	if err != nil || !t.Live() {
		return t, err
	}
	if err := s.hub.Reachable(ctx, t.Settings.Runner); err != nil {
		return nil, err
	}
	if t.Op == nil || t.Op.Kind == api.OperationProve {
		if _, err := s.hub.Do(ctx, hub.Command{Thread: id, Input: core.Stop{}}); err != nil {
			return nil, err
		}
	}
	// A message that releases the thread meanwhile wins, and the archive is then refused.
	return s.hub.AwaitState(ctx, id, func(t *core.Thread) bool { return !t.Live() || !t.Held && t.Op == nil || t.Standing.Unreachable })
}

func (s *server) unarchive(ctx context.Context, in *Named) (api.Thread, error) {
	top, err := s.hub.Store.Find(in.ID)
	if err != nil {
		return api.Thread{}, err
	}
	ids, err := s.hub.Store.Below(top.Path)
	for _, thread := range ids {
		var t *core.Thread
		if err == nil {
			t, err = s.hub.AwaitState(ctx, thread, func(t *core.Thread) bool { return !t.Archived || t.Op == nil })
		}
		if err == nil && t.Archived {
			_, err = s.operate(ctx, hub.Key{}, thread, func(_, id string) (core.Input, error) { return core.Unarchive{ID: id}, nil })
		}
	}
	if err != nil {
		return api.Thread{}, err
	}
	return s.hub.Store.Thread(top.ID)
}

func (s *server) sweep(ctx context.Context, in *body[api.Sweep]) (api.Swept, error) {
	ask, swept := in.Body, api.Swept{Threads: []api.ThreadSummary{}}
	if !ask.Merged && ask.IdleSeconds == 0 {
		return swept, api.Errorf(http.StatusBadRequest, "say which threads to archive: the merged ones, or those that have been idle for some time")
	}
	for query := (store.ThreadQuery{Project: ask.Project, Limit: 100}); ; {
		page, err := s.hub.Store.Threads(query)
		for _, t := range page.Threads {
			due, err := s.dueForArchive(ctx, t, ask)
			if due && !ask.DryRun {
				var archived api.Thread
				if archived, err = s.archiveTree(ctx, t.ID, false); err == nil {
					t = archived.ThreadSummary
				}
			}
			switch {
			case ctx.Err() != nil:
				return swept, ctx.Err()
			case err != nil:
				swept.Problems = append(swept.Problems, fmt.Sprintf("thread %s: %v", t.ID, err))
			case due:
				swept.Threads = append(swept.Threads, t)
			}
		}
		if query.Before, _ = strconv.ParseInt(page.Next, 10, 64); err != nil || query.Before == 0 {
			return swept, err
		}
	}
}

func (s *server) dueForArchive(ctx context.Context, t api.ThreadSummary, ask api.Sweep) (bool, error) {
	live, err := s.hub.Store.Live()
	switch {
	case err != nil || slices.ContainsFunc(live, func(other api.ThreadSummary) bool { return other.ID == t.ID || s.isBelow(other.ID, t.ID) }):
		return false, err
	case time.Since(t.UpdatedAt).Seconds() < float64(ask.IdleSeconds):
		return false, nil
	case !ask.Merged:
		return true, nil
	case t.Worktree == "" || t.BaseBranch == "":
		return false, nil
	}
	return hub.Ask[bool](ctx, s.hub, link.Read{Merged: &t.Workspace})
}

func (s *server) isBelow(thread, top string) bool {
	found, _ := s.hub.Store.Find(thread)
	return slices.Contains(core.Lineage(found.Path), top)
}
