package git

import (
	"crypto/rand"
	"testing"
)

// noted is run in a worktree of Drover's, where the branch is part of what a revert takes back.
func (c *checkout) noted(script string) RunSpan {
	c.t.Helper()
	ctx, run := c.t.Context(), RunSpan{ID: rand.Text()}
	run.Before = c.keep()
	must(0, c.snapshots.NotePlace(ctx, "t1", ""))
	c.sh(script)
	run.After = c.keep()
	must(0, c.snapshots.NotePlace(ctx, "t1", run.ID))
	return run
}

func undoOf(plan RevertPlan) RunSpan {
	if plan.Branch == nil {
		return RunSpan{Span: plan.Span}
	}
	return RunSpan{Span: plan.Span, ID: plan.ID}
}

func TestARevertTakesTheBranchAndTheIndexBack(t *testing.T) {
	t.Parallel()
	const state = "git status | grep -v '^ *$'; git rev-parse HEAD drover/thread main; git ls-files -s; " + show
	const conflict = "echo 3 >a; save; git merge main || true"
	for name, c := range map[string]struct{ first, second string }{
		"merge":           {"echo 1 >work", "git merge -q main; echo 1 >token; save"},
		"rebase":          {"echo 1 >work; save", "git rebase -q main"},
		"only a commit":   {"echo 1 >work; git add work; echo 2 >work", "save"},
		"only staged":     {"", "echo 1 >token; git add token"},
		"inside a merge":  {"", conflict},
		"inside a rebase": {"", "echo 3 >a; save; git rebase main || true"},
		"out of a merge":  {conflict, "echo 4 >a; save"},
		"another branch":  {"", "git checkout -qb other; echo 1 >token; save"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, "echo 1 >a; save")
			w := r.add(WorktreeOptions{})
			r.sh("echo 2 >a; echo 1 >mine; save")
			w.noted(c.first)
			before := w.sh(state)
			run := w.noted(c.second)
			after := w.sh(state)
			plan := w.revert(RevertChoices{}, run)
			w.expect(state, before)
			r.sh(collect)
			w.revert(RevertChoices{}, undoOf(plan))
			w.expect(state, after)
		})
	}
}

func TestARevertKeepsTheCommitsOfOthers(t *testing.T) {
	t.Parallel()
	c, ctx := newRepo(t, "echo 1 >a; save"), t.Context()
	w := c.add(WorktreeOptions{})
	const log = "git log --format=%s; git status -s"

	// Drover's own commit goes, unless it has been merged.
	run := w.noted("echo 1 >token")
	must(0, Commit(ctx, w.top, "Token"))
	w.revert(RevertChoices{}, run)
	w.expect(log, "saved")
	run = w.noted("echo 1 >b")
	must(Merge(ctx, w.top, MergeOptions{Into: "main", Method: MethodSquash, Message: "B"}))
	w.revert(RevertChoices{}, run)
	w.expect(log+"; git checkout -q b", "B\nsaved\n D b")

	first := w.noted("echo 1 >c; save")
	w.sh("echo 1 >mine; git add mine; git commit -qm Mine")
	second := w.noted("echo 1 >d; save")
	w.sh("echo 1 >staged; git add staged")
	_, err := w.snapshots.PlanRevert(ctx, []RunSpan{first, second}, RevertChoices{})
	wantError(t, err, `("Mine")`)
	_, err = w.snapshots.PlanRevert(ctx, []RunSpan{{Span: first.Span, ID: "unknown"}}, RevertChoices{})
	wantError(t, err, "no record")

	plan := w.plan(RevertChoices{Uncommit: true}, first, second)
	before := w.sh(log + `; touch "$(git rev-parse --git-path index.lock)"`)
	wantError(t, w.apply(plan), "index.lock")
	w.expect(`rm "$(git rev-parse --git-path index.lock)"; `+log, before)
	must(0, w.apply(plan))
	w.expect(log, "B\nsaved\nA  staged\n?? mine")
}
