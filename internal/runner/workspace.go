package runner

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
)

// enterWorkspace makes the thread's workspace if it has none yet, and checks that it is still there.
func (t *thread) enterWorkspace(l *launch) (err error) {
	if info, err := os.Stat(l.Workspace.Cwd); err != nil || !info.IsDir() {
		if l.Workspace.Worktree != "" {
			return fmt.Errorf("the thread's worktree is gone; bring it back with `git -C %s worktree add -f %s %s`, and send the message again",
				l.Workspace.Project, l.Workspace.Worktree, l.Workspace.Branch)
		}
		return fmt.Errorf("there is no folder %s; bring it back and send the message again, or start a thread elsewhere", l.Workspace.Cwd)
	}
	if l.Prepare != nil {
		workspace, err := t.prepare(l.Workspace.Cwd, *l.Prepare)
		if err != nil {
			return err
		}
		l.Workspace = workspace
		t.emit(link.Fact{Workspace: &workspace})
	}
	if l.Workspace.Git {
		if l.run.folder, err = t.r.folders.of(t.r.ctx, l.Workspace); err != nil {
			l.run.failure = err.Error() // a checkpoint never fails a run
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.workspace, t.folder = l.Workspace, l.run.folder
	return nil
}

// prepare is not cut short by a stop, so that it leaves no half-made worktree.
func (t *thread) prepare(cwd string, how link.Prepare) (api.Workspace, error) {
	ctx := t.r.ctx
	repo, err := git.Inspect(ctx, cwd)
	switch {
	case err != nil && how.Base != "":
		return api.Workspace{}, fmt.Errorf("cannot start from %s: %w", how.Base, err)
	case err != nil:
		t.notice(fmt.Sprintf("Working in place, with no worktree, checkpoints or diffs: %v.", err))
		return api.Workspace{Project: cwd, Cwd: cwd}, nil
	case repo.Head == "" && !how.Here && !how.Snapshot && how.Base == "":
		t.notice("Working in place, because the repository has no commit that a worktree could start from.")
		fallthrough
	case how.Here:
		return api.Workspace{Project: repo.Project, Cwd: cwd, Branch: repo.Branch, Git: true}, nil
	}
	worktree, err := git.AddWorktree(ctx, repo, git.WorktreeOptions{
		Path: t.r.home.Path("worktrees", filepath.Base(repo.Project)+"-"+t.id), Title: how.Title, Base: how.Base, Snapshot: how.Snapshot,
	})
	if err != nil {
		return api.Workspace{}, err
	}
	if !how.Snapshot {
		if n, _ := git.Uncommitted(ctx, repo); n > 0 {
			t.notice(fmt.Sprintf("Uncommitted changes to %d file(s) stay behind in %s: the agent works on a copy of the last commit. "+
				"Commit them first, or use --here, if it should see them.", n, repo.Top))
		}
	}
	workspace := api.Workspace{
		Project: repo.Project, Cwd: filepath.Join(worktree.Path, repo.Prefix),
		Worktree: worktree.Path, Branch: worktree.Branch, Base: worktree.Base, Git: true,
	}
	return workspace, os.MkdirAll(workspace.Cwd, 0o777) // the folder may have nothing committed in it
}

func (t *thread) commit(order *link.Commit) {
	committed := &link.Committed{}
	if err := git.Commit(t.r.ctx, order.Workspace.Worktree, order.Message); err != nil {
		committed.Error = err.Error()
	}
	t.emit(link.Fact{Committed: committed})
}
