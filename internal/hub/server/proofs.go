package server

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

func (s *server) prove(ctx context.Context, in *namedBody[*api.Prove]) (api.Receipt, error) {
	return s.begin(ctx, in.key("prove", in.ID, in.Body), in.ID, func(thread, id string) (core.Input, error) {
		prove := *cmp.Or(in.Body, &api.Prove{})
		return core.Prove{ID: id, Prove: prove, ByAgent: prove.Caller == thread}, s.arrive(ctx, thread)
	})
}

func (s *server) proof(ctx context.Context, in *Named) (proof api.ThreadProof, err error) {
	t, err := s.checked(ctx, in.ID)
	if err != nil {
		return proof, err
	}
	if proof.Proof, err = s.hub.Store.Proof(t.ID); err != nil {
		return proof, err
	}
	tree := t.Tree
	if !t.Archived {
		tree, _ = hub.Ask[string](ctx, s.hub, link.Read{Tree: &t.Settings.Workspace}) // files that cannot be read are not the proven ones
	}
	proof.Stale = tree != proof.Tree
	return proof, nil
}

type bundleInput struct {
	Named
	Path string `query:"path" doc:"A file of the bundle; by default all of it, as a zip archive"`
}

func (s *server) bundle(w http.ResponseWriter, r *http.Request, in *bundleInput) error {
	found, err := s.hub.Store.Find(in.ID)
	if err != nil {
		return err
	}
	proof, err := s.hub.Store.Proof(found.ID)
	t, stateErr := s.hub.Store.State(found.ID)
	if err := cmp.Or(err, stateErr); err != nil {
		return err
	}
	// A bundle holds what the change's own code wrote, so a browser must never take any of it for a page of ours.
	if w.Header().Set("Content-Security-Policy", "sandbox"); path.Ext(in.Path) == ".png" {
		w.Header().Set("Content-Type", "image/png")
	} else {
		download(w, path.Base(cmp.Or(in.Path, "proof-"+found.ID+".zip")))
	}
	return s.hub.Read(r.Context(), link.Read{Runner: t.Settings.Runner, Bundle: &link.Bundle{Folder: proof.Bundle, Path: in.Path}}, w)
}

// compare runs each thread's tests against the others' changes, and ranks them by the evidence.
func (s *server) compare(ctx context.Context, in *body[api.Compare]) (ranking api.Ranking, err error) {
	threads := make([]*core.Thread, len(in.Body.Threads))
	for i, prefix := range in.Body.Threads {
		if threads[i], err = s.checked(ctx, prefix); err != nil {
			return ranking, err
		}
		if err := threads[i].Ready(); err != nil {
			return ranking, err
		}
		if slices.ContainsFunc(threads[:i], func(t *core.Thread) bool { return t.ID == threads[i].ID }) {
			return ranking, api.Errorf(http.StatusBadRequest, "thread %s is named twice", threads[i].ID)
		}
		if threads[0].Settings.Runner != threads[i].Settings.Runner || threads[0].Settings.Copy != threads[i].Settings.Copy {
			return ranking, api.Errorf(http.StatusConflict, "threads %s and %s are not on the same runner, so they cannot be compared", threads[0].ID, threads[i].ID)
		}
		if a, b := threads[0].Settings, threads[i].Settings; a.Project != b.Project || a.Base != b.Base && a.Base != "" && b.Base != "" {
			return ranking, api.Errorf(http.StatusConflict, "threads %s and %s did not start from the same commit, so they cannot be compared", threads[0].ID, threads[i].ID)
		}
	}
	// Only a change with a proof takes part, since only its commands have been allowed.
	var proven []*core.Thread
	for _, t := range threads {
		attempt := api.Attempt{ThreadID: t.ID, Agent: t.Settings.Agent, Against: map[string]api.CrossCheck{}}
		if t.Proof != nil {
			attempt.Proof = new(t.Proof.ProofStatus)
		}
		if t.Proof != nil && t.Proof.Tree != "" {
			proof, err := s.proof(ctx, &Named{ID: t.ID})
			if err != nil {
				return ranking, err
			}
			attempt.Guarded, attempt.Sites = proof.Guarded()
			if attempt.Proof.Stale = proof.Stale; !proof.Stale {
				proven = append(proven, t)
			}
		}
		ranking.Attempts = append(ranking.Attempts, attempt)
	}
	for _, t := range proven {
		if err := s.crossCheck(ctx, &ranking.Attempts[slices.Index(threads, t)], t, proven); err != nil {
			return ranking, err
		}
	}
	rank(ranking.Attempts)
	return ranking, nil
}

func (s *server) crossCheck(ctx context.Context, attempt *api.Attempt, t *core.Thread, rivals []*core.Thread) (err error) {
	for _, rival := range rivals {
		if rival.ID != t.ID && err == nil {
			cross := &link.Cross{Workspace: t.Settings.Workspace, Tree: t.Proof.Tree, Other: rival.Proof.Tree, Outset: t.Proof.Outset}
			attempt.Against[rival.ID], err = hub.Ask[api.CrossCheck](ctx, s.hub, link.Read{Cross: cross})
		}
	}
	return err
}

// rank orders attempts by their verdict, then by how few rivals have a test that they fail, and then by the share of
// their sites that is guarded. A rival counts once, and only if its own proof is sufficient, so neither many tests nor
// wrong ones sink anybody.
func rank(attempts []api.Attempt) {
	verdict := func(a api.Attempt) int {
		if a.Proof == nil || a.Proof.Stale {
			return 2
		}
		return slices.Index([]api.Verdict{api.Sufficient, api.Incomplete, "", api.Refuted}, a.Proof.Verdict)
	}
	failed := map[string]int{}
	for _, a := range attempts {
		for _, rival := range attempts {
			if len(a.Against[rival.ThreadID].Failed) > 0 && rival.Proof.Proven() {
				failed[a.ThreadID]++
			}
		}
	}
	order := func(a, b api.Attempt) int {
		return cmp.Or(verdict(a)-verdict(b), failed[a.ThreadID]-failed[b.ThreadID], b.Guarded*max(a.Sites, 1)-a.Guarded*max(b.Sites, 1))
	}
	slices.SortStableFunc(attempts, order)
	for i := range attempts {
		if attempts[i].Rank = i + 1; i > 0 && order(attempts[i-1], attempts[i]) == 0 {
			attempts[i].Rank = attempts[i-1].Rank
		}
	}
}
