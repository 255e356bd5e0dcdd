package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
)

// folder is a checkout that threads work in.
type folder struct {
	top       string
	snapshots *git.Snapshots
	runs      map[*run]bool // the open ones

	disturbing int       // counts Drover's reverts and merges that are changing its files
	disturbed  time.Time // when the last one began or ended
}

// folders gives each checkout one folder, so that its snapshots take turns and share an index.
type folders struct {
	indexes string

	mu     sync.Mutex // covers the maps, and the runs and disturbances of each folder
	byPath map[string]*folder
	locks  map[string]*sync.Mutex
}

// lock keeps a worktree from being archived, brought back or set up by two threads at once.
func (fs *folders) lock(worktree string) (unlock func()) {
	if worktree == "" {
		return func() {}
	}
	fs.mu.Lock()
	if fs.locks == nil {
		fs.locks = map[string]*sync.Mutex{}
	}
	lock := cmp.Or(fs.locks[worktree], new(sync.Mutex))
	fs.locks[worktree] = lock
	fs.mu.Unlock()
	lock.Lock()
	return lock.Unlock
}

// forget drops what is known of a worktree that has gone.
func (fs *folders) forget(worktree string) {
	parent, _ := filepath.EvalSymlinks(filepath.Dir(worktree))
	top := filepath.Join(parent, filepath.Base(worktree))
	fs.mu.Lock()
	defer fs.mu.Unlock()
	maps.DeleteFunc(fs.byPath, func(_ string, f *folder) bool { return f.top == top })
	os.Remove(fs.index(top))
}

func (fs *folders) index(top string) string {
	return filepath.Join(fs.indexes, fmt.Sprintf("%.16x", sha256.Sum256([]byte(top))))
}

func (fs *folders) of(ctx context.Context, workspace api.Workspace) (*folder, error) {
	if workspace.Worktree != "" && !exists(filepath.Join(workspace.Worktree, ".git")) { // git might find a repository further up
		return nil, fmt.Errorf("the worktree %s has been removed; the thread's next message makes it again from its last checkpoint", workspace.Worktree)
	}
	fs.mu.Lock()
	known := fs.byPath[workspace.Cwd]
	fs.mu.Unlock()
	if known != nil {
		return known, nil
	}
	repo, err := git.Inspect(ctx, workspace.Cwd)
	if err != nil {
		return nil, err
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.byPath == nil {
		fs.byPath = map[string]*folder{}
	}
	if fs.byPath[repo.Top] == nil {
		fs.byPath[repo.Top] = &folder{top: repo.Top, snapshots: git.NewSnapshots(repo.Top, fs.index(repo.Top)), runs: map[*run]bool{}}
	}
	fs.byPath[workspace.Cwd] = fs.byPath[repo.Top]
	return fs.byPath[repo.Top], nil
}

// enter notes that a run has begun, and marks the runs that overlap.
func (fs *folders) enter(entering *run) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := entering.folder; f != nil {
		for other := range f.runs {
			other.shared, entering.shared = true, true
		}
		f.runs[entering] = true
	}
}

func (fs *folders) leave(run *run) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if run != nil && run.folder != nil {
		delete(run.folder.runs, run)
	}
}

// snapshotBefore finds where a run begins: at the files as they are, so that edits between runs are not the agent's.
func (t *thread) snapshotBefore(l *launch) {
	if l.run.folder == nil {
		return
	}
	t.mu.Lock()
	// The hub counts a wake that it had not heard of as part of this run.
	if wake := cmp.Or(t.run, t.last); wake != nil && wake.woken && wake.id != l.Previous {
		l.run.before = cmp.Or(wake.before, t.after)
	}
	if l.run.before == "" {
		t.looked = time.Now()
	}
	t.mu.Unlock()
	if l.run.before == "" {
		snapshot, err := l.run.folder.snapshots.Take(t.r.ctx)
		if l.run.before, l.run.skipped = snapshot.Tree, snapshot.Skipped; err != nil {
			l.run.failure = err.Error()
		} else {
			t.notePlace(l.run.folder, l.Workspace, "")
		}
	}
}

// checkpoint takes the snapshot at a run's end, and reports the pair. It never fails the run.
func (t *thread) checkpoint(run *run) {
	checkpoint := &api.Checkpoint{RunID: run.id, Shared: run.shared, Error: run.failure}
	if run.folder != nil {
		now := time.Now()
		snapshot, err := run.folder.snapshots.Take(t.r.ctx)
		t.mu.Lock()
		checkpoint.Shared = run.shared || t.r.folders.disturbedSince(run.folder, t.looked)
		t.looked = now
		if run.woken {
			run.before = t.after
		}
		t.after = cmp.Or(snapshot.Tree, t.after)
		workspace := t.workspace
		t.mu.Unlock()
		checkpoint.Before, checkpoint.After = cmp.Or(run.before, snapshot.Tree), snapshot.Tree
		if err == nil {
			t.notePlace(run.folder, workspace, run.id)
			checkpoint.Before, err = run.folder.snapshots.WithoutIgnored(t.r.ctx, git.Span{Before: checkpoint.Before, After: checkpoint.After})
		}
		checkpoint.Skipped = slices.Compact(slices.Sorted(slices.Values(append(snapshot.Skipped, run.skipped...))))
		if err = cmp.Or(err, run.folder.snapshots.Keep(t.r.ctx, t.id, checkpoint.Before, checkpoint.After)); err != nil {
			checkpoint.Error = err.Error()
		} else {
			t.offer(workspace, checkpoint.Before, checkpoint.After)
		}
	}
	if checkpoint.Error != "" {
		t.notice("This run has no checkpoint, so its diff is missing: " + checkpoint.Error)
	}
	t.emit(link.Fact{Checkpoint: checkpoint})
}

// checkpointOwed takes the checkpoint of a run that ended with the agent or the runner before this one.
func (t *thread) checkpointOwed(order *link.Checkpoint) {
	owed := &run{id: order.Run, before: order.Before, woken: order.Before == ""}
	var err error
	if owed.folder, err = t.r.folders.of(t.r.ctx, order.Workspace); err != nil {
		owed.failure = err.Error()
	}
	t.mu.Lock()
	t.workspace = order.Workspace
	t.mu.Unlock()
	t.checkpoint(owed)
}
