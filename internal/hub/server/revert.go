package server

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

func (s *server) previewRevert(ctx context.Context, in *namedBody[api.Revert]) (api.RevertPlan, error) {
	revert, err := s.planRevert(ctx, in.ID, in.Body)
	return revert.Plan, err
}

func (s *server) revert(ctx context.Context, in *namedBody[api.Revert]) (api.RevertPlan, error) {
	done, err := s.operate(ctx, in.key("revert", in.ID, in.Body), in.ID, func(thread, id string) (core.Input, error) {
		revert, err := s.planRevert(ctx, thread, in.Body)
		switch plan := revert.Plan; {
		case err != nil:
		case in.Body.Seen != "" && in.Body.Seen != plan.Before:
			err = api.Errorf(http.StatusConflict, "the files have changed since the preview; nothing was reverted, so look again")
		case !plan.Ready():
			err = api.Errorf(http.StatusConflict, "others may have changed %.500s; nothing was reverted. The preview says what can be done with each",
				strings.Join(slices.Concat(plan.Conflicts, plan.Ambiguous), ", "))
		}
		revert.ID = id
		return revert, err
	})
	if err != nil {
		return api.RevertPlan{}, err
	}
	return *done.Reverted, nil
}

func (s *server) planRevert(ctx context.Context, prefix string, ask api.Revert) (revert core.Revert, err error) {
	t, err := s.checked(ctx, prefix)
	switch {
	case err != nil:
		return revert, err
	case ask.Undo == (ask.To != nil):
		return revert, api.Errorf(http.StatusBadRequest, "say which run to go back to, or that the last revert is to be undone")
	case ask.Undo && len(t.Reverts) == 0:
		return revert, api.Errorf(http.StatusConflict, "thread %s has no revert to undo", t.ID)
	case t.Ready() != nil:
		return revert, t.Ready()
	case !t.Settings.Git && t.Prepare == nil:
		return revert, noGit(t, "checkpoints")
	}
	runs, err := s.hub.Store.AllRuns(t.ID)
	if err != nil {
		return revert, err
	}
	revert = core.Revert{Last: t.Last.N, Reverts: len(t.Reverts), Rewind: core.Rewind{Undo: ask.Undo}}
	var moved []int
	for _, run := range runs {
		stands := run.Status != api.RunReverted
		if ask.Undo && !stands && t.RevertOf(run.N) == &t.Reverts[len(t.Reverts)-1] || !ask.Undo && stands && run.N > *ask.To {
			revert.Rewind.Runs, moved, stands = append(revert.Rewind.Runs, run), append(moved, run.N), !stands
		}
		if answer := (core.Body{Text: run.Result, Blob: run.ResultBlob}); stands && answer != (core.Body{}) {
			revert.Rewind.Answer, revert.Rewind.AnswerRun = answer, run.N
		}
	}
	plan := &link.PlanRevert{Workspace: t.Settings.Workspace, Revert: ask}
	switch {
	case ask.Undo:
		last := t.Reverts[len(t.Reverts)-1]
		plan.Runs = []link.RunChange{{Checkpoint: api.Checkpoint{RunID: last.Moved, Before: last.Span.Before, After: last.Span.After}}}
	case *ask.To > t.Last.N:
		err = noRun(t, *ask.To)
	case t.RevertOf(*ask.To) != nil:
		err = api.Errorf(http.StatusConflict, "run %d has been reverted; `drover revert %s --undo` brings it back", *ask.To, t.ID)
	case len(moved) == 0 || t.Prepare != nil:
		err = api.Errorf(http.StatusConflict, "thread %s has done nothing since run %d, so there is nothing to revert", t.ID, *ask.To)
	default:
		plan.Runs, err = s.changesOf(t, runs, moved)
	}
	if err == nil {
		revert.Plan, err = hub.Ask[api.RevertPlan](ctx, s.hub, link.Read{PlanRevert: plan})
	}
	revert.Plan.Runs = moved
	return revert, err
}

// changesOf lists what some of a thread's runs did to the files. A child's work goes with the run that was the
// thread's newest when it began.
func (s *server) changesOf(t *core.Thread, runs []api.Run, chosen []int) (changes []link.RunChange, err error) {
	work, err := s.hub.Store.Work(t)
	named := map[string]map[int][]string{}
	for _, w := range work {
		n := w.Run.N
		if w.Thread != t.ID {
			if n = slices.IndexFunc(runs, func(run api.Run) bool { return run.StartedAt.After(w.Run.StartedAt) }); n < 0 {
				n = len(runs)
			}
		}
		if !slices.Contains(chosen, n) || w.Run.Status == api.RunReverted {
			continue
		}
		if w.Checkpoint.Error != "" {
			return nil, noCheckpoint(t, w.Checkpoint)
		}
		// In a folder of the user's, they may have been at work too.
		w.Checkpoint.Shared = w.Checkpoint.Shared || t.Settings.Worktree == ""
		if w.Checkpoint.Shared && named[w.Thread] == nil {
			if named[w.Thread], err = s.editedPaths(w.Thread, t.Settings.Cwd); err != nil {
				return nil, err
			}
		}
		changes = append(changes, link.RunChange{Checkpoint: w.Checkpoint, Named: named[w.Thread][w.Run.N]})
	}
	return changes, err
}

// editedPaths returns the paths that a thread's edit tools named, by run.
func (s *server) editedPaths(thread, cwd string) (map[int][]string, error) {
	paths := map[int][]string{}
	for item, err := range s.hub.Store.Timeline(thread) {
		if err != nil {
			return nil, err
		}
		for _, path := range item.Paths {
			if !filepath.IsAbs(path) {
				path = filepath.Join(cwd, path)
			}
			if item.Action == api.ActionEdit && item.Status == api.ItemCompleted {
				paths[item.Run] = append(paths[item.Run], path)
			}
		}
	}
	return paths, nil
}
