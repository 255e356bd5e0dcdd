package runner

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
)

// These keep a revert, a merge, a push or an archive to the thread's own work.

// checkAlone refuses to commit in a worktree, or to move its branch, while another thread works there. The caller holds
// the worktree's lock, so none can start.
func (t *thread) checkAlone(w api.Workspace) error {
	for _, other := range t.r.allThreads() {
		other.mu.Lock()
		inside := other.workspace.Worktree == w.Worktree
		other.mu.Unlock()
		if inside && other != t && other.live() {
			return fmt.Errorf("thread %s is at work in the same worktree; wait for it, or run `drover stop %[1]s`", other.id)
		}
	}
	return nil
}

// checkLanding refuses a merge or a push that would take along what is not the thread's, and returns the paths that it
// will leave out. The user's own changes may go if they say so, or if the base branch or a known ref has them.
func (t *thread) checkLanding(w api.Workspace, carried bool, known ...string) (skipped []string, err error) {
	if err = t.checkAlone(w); err == nil && !carried {
		err = git.CheckCarried(t.r.ctx, w.Worktree, append(known, "refs/heads/"+w.BaseBranch)...)
	}
	if err != nil {
		return nil, err
	}
	return git.Skipped(t.r.ctx, w.Worktree)
}

// noteCarried records which of the user's uncommitted changes a new worktree began with.
func (t *thread) noteCarried(repo git.Repo, how link.Prepare, source string, made git.Worktree) error {
	switch {
	case how.Fork != nil:
		return git.NoteCarried(t.r.ctx, repo.Top, made.Path, source, git.Span{Before: how.Fork.Base, After: how.Fork.Before})
	case how.Snapshot:
		return git.NoteCarried(t.r.ctx, repo.Top, made.Path, source, git.Span{Before: repo.Head, After: made.Base})
	}
	return nil
}

// notePlace records where a worktree's branch is, before a run or, with its id, after it. Without that, a revert that
// needs it is refused.
func (t *thread) notePlace(f *folder, w api.Workspace, run string) {
	if w.Worktree == "" {
		return
	}
	if err := f.snapshots.NotePlace(t.r.ctx, t.id, run); err != nil {
		t.r.log.Warn("cannot note where the branch is", "thread", t.id, "error", err)
	}
}

// disturb says that Drover itself changes the files of a checkout, from now until the result is called.
func (fs *folders) disturb(top string) (done func()) {
	mark := func(change int) {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		if f := fs.byPath[top]; f != nil {
			f.disturbing, f.disturbed = max(0, f.disturbing+change), time.Now()
		}
	}
	mark(1)
	return func() { mark(-1) }
}

// disturbBranch is disturb for the checkout of a branch, if it has one.
func (r *runner) disturbBranch(top, branch string) (done func()) {
	checkout, _ := git.CheckoutOf(r.ctx, top, branch) // the merge asks too, and reports a failure
	return r.folders.disturb(checkout)
}

// disturbedSince reports whether a run that began at a time may have such a change among its own.
func (fs *folders) disturbedSince(f *folder, began time.Time) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return f.disturbing > 0 || !began.IsZero() && f.disturbed.After(began)
}

// packAway archives a worktree, also one that git has forgotten. One that has lost its repository is only set aside.
func (t *thread) packAway(op *link.Operation) error {
	w := op.Workspace
	repo, err := git.Owner(t.r.ctx, w.Repository(), w.Worktree)
	if err != nil {
		shelf, err := git.Shelve(w.Worktree)
		if err == nil && shelf != "" {
			t.notice(fmt.Sprintf("The repository at %s is gone, so the files were only set aside, in %s. "+
				"Move the repository back before you unarchive the thread.", w.Repository(), shelf))
		}
		return err
	}
	if git.Forgotten(t.r.ctx, w.Worktree) || git.Forgotten(t.r.ctx, git.Shelf(w.Worktree)) && t.unpacked(w) {
		if _, err := t.bringBack(w, op.Tree); err != nil {
			return err
		}
	}
	options := t.archiveOptions(w)
	if file, err := loadProject(w); err == nil { // without it, only less is dropped
		options.Disposable = file.Disposable
	}
	// What setup made is among the things that are dropped.
	return cmp.Or(os.RemoveAll(t.r.setupMark(w)), git.Archive(t.r.ctx, repo, options))
}

// unpacked reports whether a worktree has no archive, whole or begun.
func (t *thread) unpacked(w api.Workspace) bool {
	archived, _ := os.ReadDir(t.archiveOptions(w).Dir)
	return len(archived) == 0
}
