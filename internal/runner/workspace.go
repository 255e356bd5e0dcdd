package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
)

// enterWorkspace returns when the run's workspace is there and set up.
func (t *thread) enterWorkspace(ctx context.Context, l *launch) (err error) {
	worktree := l.Workspace.Worktree
	if l.Prepare != nil && l.Prepare.Here { // it joins either before an archive of that worktree or not at all
		worktree = cmp.Or(worktree, t.r.ownWorktree(l.Workspace.Cwd))
	}
	defer t.r.folders.lock(worktree)()
	if l.Workspace, err = t.findWorkspace(ctx, l.Workspace, l.Prepare, l.Tree); err != nil && l.Prepare == nil {
		return mendable{err}
	} else if err != nil {
		return err
	}
	if l.Workspace.Git {
		if l.run.folder, err = t.r.folders.of(t.r.ctx, l.Workspace); err != nil {
			l.run.failure = err.Error() // a checkpoint never fails a run
		}
	}
	t.mu.Lock()
	t.workspace, t.folder = l.Workspace, l.run.folder
	t.mu.Unlock()
	return t.setUp(ctx, l.Workspace, l.Previous == "")
}

// findWorkspace makes the thread's workspace if it has none yet, or brings it back if it has gone, and tells the hub of
// any change. A stop cuts short only the wait for another machine, so that it leaves no half-made worktree.
func (t *thread) findWorkspace(ctx context.Context, known api.Workspace, prepare *link.Prepare, tree string) (w api.Workspace, err error) {
	w = known
	if w.Worktree != "" && !t.whole(w) {
		if w, err = t.bringBack(w, tree); err != nil {
			return known, fmt.Errorf("the thread's worktree %s is gone, and cannot be made again: %w", known.Worktree, err)
		}
	}
	switch info, missing := os.Stat(w.Cwd); {
	case prepare != nil && w.Loan != "":
		err = t.patiently(ctx, func() (err error) {
			w, err = t.borrow(ctx, known, *prepare)
			return err
		})
	case missing != nil || !info.IsDir():
		err = fmt.Errorf("there is no folder %s; bring it back and try again, or start a thread elsewhere", w.Cwd)
	case prepare != nil:
		w, err = t.prepare(w.Cwd, *prepare)
		w = w.Beside(known)
	}
	if err != nil {
		return known, err
	}
	if w.Port = t.r.ports.claim(cmp.Or(w.Worktree, w.Cwd), w.Port); w != known || prepare != nil {
		t.emit(link.Fact{Workspace: new(w)})
	}
	return w, t.fetchRules(ctx, w.Project)
}

// whole reports whether a worktree is ready for work. A crash can leave one half restored, or half made again.
func (t *thread) whole(w api.Workspace) bool {
	return t.unpacked(w) && git.CheckWorktree(t.r.ctx, w.Worktree) == nil
}

// bringBack restores a worktree from its archive or, if it was removed behind Drover's back, from its last checkpoint.
func (t *thread) bringBack(w api.Workspace, tree string) (api.Workspace, error) {
	ctx := t.r.ctx
	repo, err := git.Owner(ctx, w.Repository(), w.Worktree)
	if err != nil {
		return w, err
	}
	t.r.folders.forget(w.Worktree)
	worktree, err := git.Restore(ctx, repo, t.archiveOptions(w))
	if errors.Is(err, git.ErrNoArchive) {
		_ = os.Remove(t.r.setupMark(w)) // there may be none
		if worktree, err = git.RecreateWorktree(ctx, repo, w.Worktree, t.id, tree); err == nil && worktree.Adopted {
			t.notice("Git had forgotten the worktree, so it was registered again. Its files are as they were, and nothing is staged.")
		} else if err == nil {
			t.notice("The worktree had been removed, so it was made again with the files of the thread's last checkpoint.")
		}
	}
	if err != nil {
		return w, err
	}
	if worktree.Branch != w.Branch && worktree.Branch != "" {
		t.notice(fmt.Sprintf("The branch %s has moved or is checked out elsewhere, so the thread goes on with %s.", w.Branch, worktree.Branch))
		w.Branch = worktree.Branch
	}
	return w, os.MkdirAll(w.Cwd, 0o777)
}

func (t *thread) prepare(cwd string, how link.Prepare) (api.Workspace, error) {
	repo, err := git.Inspect(t.r.ctx, cwd)
	named := how.Base != "" || how.Branch != "" || how.PullRequest != 0
	switch {
	case err != nil && (named || how.Snapshot):
		return api.Workspace{}, fmt.Errorf("cannot make the worktree that was asked for: %w", err)
	case err != nil:
		t.notice(fmt.Sprintf("Working in place, with no worktree, checkpoints or diffs: %v.", err))
		return api.Workspace{Project: cwd, Cwd: cwd}, nil
	case repo.Head == "" && !how.Here && !how.Snapshot && how.Fork == nil && !named:
		t.notice("Working in place, because the repository has no commit that a worktree could start from.")
	case !how.Here:
		return t.addWorktree(repo, how)
	}
	w := api.Workspace{Project: repo.Project, Cwd: cwd, Branch: repo.Branch, Base: repo.Head, Git: true}
	if own := t.r.ownWorktree(repo.Top); own != "" && own != t.r.ownWorktree(filepath.Dir(repo.Top)) {
		w.Worktree = own // it joins another thread's, which then stays for as long as either needs it
	}
	return w, nil
}

// ownWorktree returns the worktree of Drover's that a folder is in, if any.
func (r *runner) ownWorktree(dir string) string {
	all, _ := filepath.EvalSymlinks(r.home.Path("worktrees"))
	dir, _ = filepath.EvalSymlinks(dir)
	below, inside := strings.CutPrefix(dir, all+"/")
	if !inside || all == "" {
		return ""
	}
	name, _, _ := strings.Cut(below, "/")
	return r.home.Path("worktrees", name)
}

func (t *thread) addWorktree(repo git.Repo, how link.Prepare) (w api.Workspace, err error) {
	ctx := t.r.ctx
	options := git.WorktreeOptions{
		Path:  t.r.home.Path("worktrees", filepath.Base(repo.Project)+"-"+t.id),
		Title: how.Title, Branch: how.Branch, Base: how.Base, Snapshot: how.Snapshot,
	}
	source := t.r.ownWorktree(repo.Top)
	switch fork := how.Fork; {
	case fork != nil:
		w.Base, w.BaseBranch, options.Files = fork.Base, fork.BaseBranch, fork.After
		options.Base, err = git.HeadAt(ctx, repo.Top, fork.Thread, fork.After)
		options.Base, source = cmp.Or(options.Base, fork.Base), fork.Worktree
	case how.PullRequest != 0:
		err = t.checkOutPullRequest(repo, how.PullRequest, &options, &w)
	default:
		w.BaseBranch, err = git.BaseBranch(ctx, repo, how.Base)
	}
	if err == nil && source != "" && exists(t.r.foreignMark(source)) {
		err = mark(t.r.foreignMark(options.Path))
	}
	if err != nil {
		return w, err
	}
	worktree, err := git.AddWorktree(ctx, repo, options)
	if err == nil {
		err = t.noteCarried(repo, how, source, worktree)
	}
	if err != nil {
		return w, err
	}
	if worktree.Notice != "" {
		t.notice(worktree.Notice)
	}
	if options.Base == "" && options.Branch == "" && !how.Snapshot {
		if n, _ := git.Uncommitted(ctx, repo); n > 0 {
			t.notice(fmt.Sprintf("Uncommitted changes to %d of your files stay behind in %s: the agent works on a copy of the last commit. "+
				"Commit them first, or use --here, if it should see them.", n, repo.Top))
		}
	}
	w.Project, w.Cwd, w.Git = repo.Project, filepath.Join(worktree.Path, repo.Prefix), true
	w.Worktree, w.Branch, w.Base = worktree.Path, worktree.Branch, cmp.Or(w.Base, worktree.Base)
	if err := os.MkdirAll(w.Cwd, 0o777); err != nil || how.Fork == nil { // the folder may have nothing committed in it
		return w, err
	}
	f, err := t.r.folders.of(ctx, w)
	if err != nil {
		return w, err
	}
	return w, f.snapshots.Keep(ctx, t.id, how.Fork.Before, how.Fork.After) // so that they outlive the other thread
}

// worktreeName names what Drover keeps for a worktree, which several threads can share. It is the id of the first.
func worktreeName(w api.Workspace) string {
	return "worktree-" + w.Worktree[max(0, len(w.Worktree)-api.IDLength):]
}

// checkPlace refuses a new thread that could never start.
func checkPlace(ctx context.Context, cwd, base string) error {
	if info, err := os.Stat(cwd); cwd != "" && (err != nil || !info.IsDir()) {
		return api.Errorf(http.StatusBadRequest, "there is no folder %.200q", cwd)
	}
	if base == "" {
		return nil
	}
	if _, err := git.Run(ctx, cwd, "rev-parse", "--verify", "--end-of-options", base+"^{commit}"); err != nil {
		return api.Errorf(http.StatusBadRequest, "cannot start from %.200q: it is no branch, tag or commit in %s", base, cwd)
	}
	return nil
}
