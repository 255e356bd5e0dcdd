package runner

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
)

// operate does an operation, and reports how it went. The context ends if the thread is stopped, which only a proof
// heeds: the others are short, and must not be left half done.
func (t *thread) operate(ctx context.Context, op *link.Operation) {
	done := &link.Operated{Operation: api.Operation{ID: op.ID, Kind: op.Kind}}
	var err error
	switch op.Kind {
	case api.OperationPrepare:
		err = t.operateIn(op, func() error { return nil })
	case api.OperationRevert:
		err = t.operateIn(op, func() error { return t.revert(op) })
	case api.OperationMerge:
		err = t.operateIn(op, func() (err error) { done.Merged, err = t.merge(op); return err })
	case api.OperationPublish:
		err = t.operateIn(op, func() (err error) { done.PullRequest, err = t.publish(op); return err })
	case api.OperationProve:
		if file, err := loadProject(op.Workspace); err == nil {
			t.r.trusted(op.Workspace, t.id, file) // so that a copy learns of it before the proof looks
		}
		err = t.prove(ctx, op, done)
	case api.OperationArchive:
		err = t.archive(op)
	case api.OperationUnarchive:
		if op.Workspace.Worktree != "" {
			err = t.operateIn(op, func() error { return nil })
		}
	case api.OperationDelete:
		err = t.purge(op)
	default:
		err = errors.New("the runner is older than the hub; run `drover down`, and try again")
	}
	if err != nil {
		done.Error = err.Error()
	}
	t.emit(link.Fact{Operated: done})
}

// operateIn calls work once the workspace is there, and keeps it there meanwhile.
func (t *thread) operateIn(op *link.Operation, work func() error) (err error) {
	defer t.r.folders.lock(op.Workspace.Worktree)()
	if op.Workspace, err = t.findWorkspace(t.r.ctx, op.Workspace, op.Prepare, op.Tree); err != nil {
		return err
	}
	return work()
}

// revert moves the files. The hub moves the conversation in the commit that learns of it, so both move or neither.
func (t *thread) revert(op *link.Operation) error {
	f, err := t.r.folders.of(t.r.ctx, op.Workspace)
	if err != nil {
		return err
	}
	if op.Revert.Branch != nil {
		if err := t.checkAlone(op.Workspace); err != nil {
			return err
		}
	}
	t.closeAgent() // it remembers the runs, and must not be given the next prompt
	defer t.r.folders.disturb(f.top)()
	p := op.Revert
	err = f.snapshots.ApplyRevert(t.r.ctx, t.id, git.RevertPlan{
		ID: p.ID, Span: git.Span{Before: p.Before, After: p.After}, Restore: p.Restore, Delete: p.Delete, Merge: p.Merge, Branch: p.Branch,
	})
	if err == nil {
		t.offer(op.Workspace, p.Before, p.After)
	}
	return err
}

func (r *runner) planRevert(ctx context.Context, ask *link.PlanRevert) (api.RevertPlan, error) {
	f, err := r.folders.of(ctx, ask.Workspace)
	if err != nil {
		return api.RevertPlan{}, err
	}
	runs := make([]git.RunSpan, len(ask.Runs))
	for i, run := range ask.Runs {
		runs[i] = git.RunSpan{Span: git.Span{Before: run.Before, After: run.After}, Shared: run.Shared, Named: run.Named, Skipped: run.Skipped}
		if ask.Workspace.Worktree != "" {
			runs[i].ID = run.RunID
		}
	}
	p, err := f.snapshots.PlanRevert(ctx, runs, git.RevertChoices{Also: ask.Also, Force: ask.Force, Leave: ask.Leave, Uncommit: ask.Uncommit})
	return api.RevertPlan{
		ID: p.ID, Before: p.Span.Before, After: p.Span.After, Branch: p.Branch,
		Restore: p.Restore, Delete: p.Delete, Merge: p.Merge, Conflicts: p.Conflicts, Ambiguous: p.Ambiguous, Left: p.Left,
	}, err
}

// merge brings the thread's work into a branch. In a copy it makes the merge there, and the lender's branch follows.
func (t *thread) merge(op *link.Operation) (*api.Merged, error) {
	how, w := op.Merge, op.Workspace
	if w.Loan != "" {
		defer t.r.folders.lock(w.Copy)()
	}
	if err := t.r.follow(t.r.ctx, w, how.Into); err != nil {
		return nil, err
	}
	skipped, err := t.checkLanding(w, how.Carried, "refs/heads/"+how.Into)
	if err != nil {
		return nil, err
	}
	defer t.r.disturbBranch(w.Worktree, how.Into)()
	result, err := git.Merge(t.r.ctx, w.Worktree, git.MergeOptions{Into: how.Into, Method: git.Method(how.Method), Message: how.Message})
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		t.offer(w)
		return &api.Merged{Into: how.Into, Conflicts: conflict.Files}, nil
	} else if err != nil {
		return nil, err
	}
	merged := &api.Merged{Into: how.Into, Commit: result.Commit, Already: result.Already, Skipped: skipped}
	if err := t.giveBack(w, merged); err != nil {
		return nil, err
	}
	return merged, nil
}

// commit answers only once the work is where the parent can merge it.
func (t *thread) commit(order *link.Commit) {
	committed := &link.Committed{}
	err := git.Commit(t.r.ctx, order.Workspace.Worktree, order.Message)
	if err == nil {
		err = t.patiently(t.r.ctx, func() error { return t.giveBack(order.Workspace, nil) })
	}
	if err != nil {
		committed.Error = err.Error()
	}
	t.emit(link.Fact{Committed: committed})
}

// archive ends the thread's processes, and packs its worktree away unless someone else is in it.
func (t *thread) archive(op *link.Operation) error {
	t.closeAgent()
	t.r.desk.closeThread(t.id)
	w := op.Workspace
	defer t.r.folders.lock(w.Worktree)()
	if op.InUse || t.r.occupied(w, t) {
		return nil
	}
	if w.Worktree != "" {
		if err := t.packAway(op); err != nil {
			return err
		}
		t.r.folders.forget(w.Worktree)
	}
	t.r.ports.release(cmp.Or(w.Worktree, w.Cwd))
	return nil
}

func (t *thread) archiveOptions(w api.Workspace) git.ArchiveOptions {
	return git.ArchiveOptions{Path: w.Worktree, Name: worktreeName(w), Dir: t.r.home.Path("archives", worktreeName(w))}
}

// occupied reports whether a thread that the hub did not yet know of has started in a worktree.
func (r *runner) occupied(w api.Workspace, except *thread) bool {
	for _, t := range r.allThreads() {
		t.mu.Lock()
		inside := t.workspace.Worktree == w.Worktree && (t.agent != nil || t.starting)
		t.mu.Unlock()
		if inside && t != except && w.Worktree != "" {
			return true
		}
	}
	return false
}

// purge deletes all that the runner keeps of an archived thread. A branch with commits of its own stays.
func (t *thread) purge(op *link.Operation) error {
	ctx, w := t.r.ctx, op.Workspace
	// Two threads that are archived at the same moment each leave their worktree to the other.
	if w.Worktree != "" && !op.InUse && (exists(w.Worktree) || exists(git.Shelf(w.Worktree))) {
		if err := t.archive(op); err != nil {
			return err
		}
		op.InUse = exists(w.Worktree)
	}
	errs := []error{os.RemoveAll(t.attachments()), os.RemoveAll(t.proofs())}
	if w.Loan == t.id {
		_, _ = carry[any](ctx, t.r, link.Carry{Thread: t.id, Release: true}) // a lender that is away keeps some hidden refs
	}
	repo, err := git.Inspect(ctx, w.Repository())
	if err == nil {
		errs = append(errs, git.Purge(ctx, repo, git.PurgeOptions{Name: t.id}))
	}
	if archive := t.archiveOptions(w); w.Worktree != "" && !op.InUse {
		errs = append(errs, os.RemoveAll(t.r.foreignMark(w.Worktree)))
		if _, lost := git.Owner(ctx, w.Repository(), w.Worktree); lost != nil {
			errs = append(errs, git.DropShelf(w.Worktree))
		}
		if err == nil {
			own, err := git.Run(ctx, repo.Top, "rev-list", "--max-count=1", "refs/heads/"+w.Branch, "--not", "--exclude="+w.Branch, "--branches", "--remotes")
			errs = append(errs, git.Purge(ctx, repo, git.PurgeOptions{Name: archive.Name, Path: w.Worktree, Dir: archive.Dir, Branch: err == nil && own == ""}))
		} else {
			errs = append(errs, os.RemoveAll(archive.Dir))
		}
	}
	return errors.Join(errs...)
}
