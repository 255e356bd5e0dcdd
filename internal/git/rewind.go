package git

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// A revert that only changed files would leave the runs' commits on the branch, for a merge or a push to carry on. It
// would also turn a merge of the base into a deletion of all that the base had gained. So it takes the branch back too.

// planMove returns how a revert moves the worktree's branch and index, or nil if they stay.
func (s *Snapshots) planMove(ctx context.Context, runs []RunSpan, uncommit bool) (*api.BranchMove, error) {
	if runs = slices.DeleteFunc(slices.Clone(runs), func(run RunSpan) bool { return run.ID == "" }); len(runs) == 0 {
		return nil, nil
	}
	g, moves := at(s.top), s.moves()
	now, err := s.place(ctx)
	if err != nil {
		return nil, err
	}
	var first, last move
	var others [][2]string // from one commit to another, where none of the runs was alone at work
	committed, staged := false, false
	for i, run := range runs {
		m, known := moves[run.ID]
		if !known {
			return nil, g.checkUnmoved(ctx, now)
		}
		if i == 0 || m.began < first.began {
			first = m
		}
		committed, staged = committed || !m.From.sameHistory(m.To), staged || !m.From.same(m.To)
		if !run.Shared {
			others, last = append(others, [2]string{last.To.Head, m.From.Head}), m
		}
	}
	to := first.From
	if !committed {
		if back, err := g.mayGoBack(ctx, now, to); err != nil || !back || !staged && now.Head == to.Head {
			return nil, err
		}
	}
	if len(now.UnderWay) == 0 { // what someone has staged since stays staged
		theRuns := setOf(records(string(moves[runs[len(runs)-1].ID].To.Staged)))
		since := slices.DeleteFunc(records(string(now.Staged)), func(record string) bool { return theRuns[record] })
		to.Staged = slices.Concat(to.Staged, []byte(joinRecords(since)))
	}
	if now.same(to) {
		return nil, nil
	}
	others = append(others, [2]string{last.To.Head, now.Head})
	tip, err := g.checkMovable(ctx, to)
	if err != nil {
		return nil, err
	}
	if to.Branch != now.Branch && tip != "" && tip != to.Head {
		now.Tips = map[string]string{to.Branch: tip}
		if !slices.ContainsFunc(runs, func(run RunSpan) bool { return moves[run.ID].From.Head == tip || moves[run.ID].To.rebases(tip) }) {
			others = append(others, [2]string{last.To.Head, tip})
		}
	}
	if !uncommit {
		if err := g.checkNoneLost(ctx, others, to.Head); err != nil {
			return nil, err
		}
	}
	encoded, err := json.Marshal(move{From: now, To: to})
	if err != nil {
		return nil, err
	}
	state, err := g.feed(ctx, string(encoded), "hash-object", "-w", "--stdin")
	return &api.BranchMove{Branch: to.Branch, From: now.Head, To: to.Head, State: state}, err
}

// checkUnmoved allows the revert of a run whose place was not noted only if it cannot have committed.
func (g program) checkUnmoved(ctx context.Context, now place) error {
	m, err := g.memoOf(ctx, g.dir)
	if err == nil && (now.Head != m.base || len(now.UnderWay) > 0) {
		err = fmt.Errorf("there is no record of where the branch %s was before those runs, so they cannot be reverted; fork the thread from an earlier run", m.branch)
	}
	return err
}

// mayGoBack reports whether the only commits between two places are Drover's, and have not been merged or pushed.
func (g program) mayGoBack(ctx context.Context, now, to place) (bool, error) {
	head := now.Head
	if now.Head = to.Head; !now.sameHistory(to) || head == to.Head {
		return now.sameHistory(to), nil
	}
	ours, ourErr := g.ownCommits(ctx)
	all, allErr := g.run(ctx, "rev-list", head, "^"+to.Head, "--")
	private, err := g.run(ctx, "rev-list", head, "--not", to.Head, "--exclude="+now.Branch, "--branches", "--remotes",
		"--glob="+worktreeRefs(g.dir)+"merged/*", "--")
	theirs := slices.ContainsFunc(strings.Fields(all), func(commit string) bool { return !ours[commit] })
	return all != "" && all == private && !theirs, cmp.Or(ourErr, allErr, err)
}

// ownCommits returns those that Commit made in this worktree.
func (g program) ownCommits(ctx context.Context) (map[string]bool, error) {
	refs, err := g.refs(ctx, worktreeRefs(g.dir)+committedRefs)
	return setOf(slices.Collect(maps.Values(refs))), err
}

// checkMovable refuses a place whose branch is not Drover's to move or to check out, and returns where that branch is.
func (g program) checkMovable(ctx context.Context, to place) (tip string, err error) {
	if to.Branch == "" {
		return "", nil
	}
	tip, tipErr := g.commitOf(ctx, headRefs+to.Branch)
	m, memoErr := g.memoOf(ctx, g.dir)
	elsewhere, err := g.checkedOut(ctx, to.Branch, g.dir)
	switch err := cmp.Or(tipErr, memoErr, err); {
	case err != nil:
		return "", err
	case elsewhere != "":
		return "", fmt.Errorf("the revert goes back to the branch %s, which is checked out in %q; leave that branch there first", to.Branch, elsewhere)
	case tip != to.Head && !m.owns(to.Branch):
		return "", fmt.Errorf("the revert would move the branch %s, which is not the thread's own; reset it to %.12s yourself first", to.Branch, to.Head)
	}
	return tip, nil
}

// checkNoneLost refuses to take a commit off the branch that was made in one of the stretches, unless Drover made it.
func (g program) checkNoneLost(ctx context.Context, stretches [][2]string, target string) error {
	ours, err := g.ownCommits(ctx)
	if err != nil {
		return err
	}
	for _, stretch := range stretches {
		from, to := cmp.Or(stretch[0], target), stretch[1]
		if from == to {
			continue
		}
		out, err := g.run(ctx, "log", "-z", "--no-show-signature", "--format=%H %s", to, "^"+from, "^"+target, "--")
		if err != nil {
			return err
		}
		for _, record := range records(out) {
			if commit, subject, _ := strings.Cut(record, " "); !ours[commit] {
				return fmt.Errorf("the revert takes the branch to %.12s, and so past commit %.12s (%.80q), which may not be the work of those runs; "+
					"give --uncommit to keep the changes of such commits as uncommitted work", target, commit, subject)
			}
		}
	}
	return nil
}

// beginMove reads a plan's move, checks that nothing has moved since, and keeps all that an undo needs.
func (s *Snapshots) beginMove(ctx context.Context, name string, plan RevertPlan, begun bool) (m move, err error) {
	if err := checkID(plan.Branch.State); err != nil {
		return m, err
	}
	g := at(s.top)
	encoded, err := g.run(ctx, "cat-file", "blob", plan.Branch.State)
	if err := cmp.Or(err, json.Unmarshal([]byte(encoded), &m)); err != nil {
		return m, err
	}
	if _, err := s.takeLocked(ctx); err != nil {
		return m, err
	}
	switch now, err := s.place(ctx); {
	case err != nil:
		return m, err
	case begun && (now.Head == m.From.Head || now.Head == m.To.Head):
		return m, nil
	case begun || !now.same(m.From):
		return m, fmt.Errorf("%w: the branch or the index; try again", ErrMoved)
	}
	refs := map[string]string{hiddenRefs + name + "/revert-" + plan.ID + "-move": plan.Branch.State}
	for _, tip := range m.From.Tips {
		refs[hiddenRefs+name+"/"+tip+"-place"] = tip
	}
	if err := cmp.Or(s.pinPlace(ctx, name, m.From), g.setRefs(ctx, refs)); err != nil {
		return m, err
	}
	return m, s.notePlaces(placeNote{name, "", m.From}, placeNote{name, plan.ID, m.To})
}
