package server

import (
	"context"
	"net/http"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

type diffInput struct {
	Named
	Run int `query:"run" minimum:"0" doc:"One run, from 1; by default the whole thread"`
}

func (s *server) diff(w http.ResponseWriter, r *http.Request, in *diffInput) error {
	diff, err := s.diffOf(r.Context(), in)
	if err != nil || diff == nil {
		return err
	}
	return s.hub.Read(r.Context(), link.Read{Diff: diff}, w)
}

func (s *server) changes(ctx context.Context, in *diffInput) (api.Changes, error) {
	diff, err := s.diffOf(ctx, in)
	if err != nil || diff == nil {
		return api.Changes{Files: []api.FileChange{}}, err
	}
	diff.Files = true
	return hub.Ask[api.Changes](ctx, s.hub, link.Read{Diff: diff})
}

// diffOf says what to ask the runner, once the checkpoints have been taken. It is nil if no agent has worked yet.
func (s *server) diffOf(ctx context.Context, in *diffInput) (*link.Diff, error) {
	found, err := s.hub.Store.Find(in.ID)
	if err != nil {
		return nil, err
	}
	var t *core.Thread
	err = s.hub.Await(ctx, store.Scope{Path: found.Path}, func() (_ bool, err error) {
		t, err = s.hub.Store.State(found.ID)
		return err == nil && len(t.Unchecked) == 0, err
	})
	if err != nil {
		return nil, err
	}
	diff := &link.Diff{Thread: t.ID, Workspace: t.Settings.Workspace}
	open := t.Run != nil && (in.Run == 0 || in.Run == t.Run.N)
	switch {
	case in.Run > t.Last.N && !open:
		return nil, api.Errorf(http.StatusNotFound, "thread %s has no run %d; `drover show %[1]s` lists its runs", t.ID, in.Run)
	case t.Prepare != nil:
		return nil, nil
	case !t.Settings.Git:
		return nil, api.Errorf(http.StatusConflict, "thread %s has no diffs, because git cannot serve in %s; its first notice says why", t.ID, t.Settings.Cwd)
	case open && t.Run.Launched:
		diff.Open = &link.Checkpoint{Run: t.Run.ID, Before: t.Before()}
	}
	if diff.Checkpoints, err = s.hub.Store.Checkpoints(t, in.Run); err != nil {
		return nil, err
	}
	// A patch that silently lacked a run would be a wrong one.
	if i := slices.IndexFunc(diff.Checkpoints, func(c api.Checkpoint) bool { return c.Error != "" }); i >= 0 && (in.Run != 0 || i == len(diff.Checkpoints)-1) {
		return nil, api.Errorf(http.StatusConflict, "a run has no checkpoint: %s; the files are in %s", diff.Checkpoints[i].Error, t.Settings.Cwd)
	}
	return diff, nil
}
