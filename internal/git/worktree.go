package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/singleflight"
)

// WorktreeOptions says which worktree to make.
type WorktreeOptions struct {
	Path  string // absolute; a folder that is missing or empty
	Title string // names the branch drover/<title>, unless Branch is set
	// Branch is the branch's exact name. One that exists is checked out as it is, and must be checked out nowhere else.
	// A new one starts from Base, or with no Base from a remote's branch of that name if there is one.
	Branch string
	Base   string // a branch, tag or commit to start from; HEAD if empty
	// Snapshot starts from the checkout's files as they are now, in place of Base: a commit on top of HEAD holds what
	// is uncommitted or untracked.
	Snapshot bool
	// Files is a checkpoint's tree. The worktree gets its files, as uncommitted changes to the branch. For a fork, set
	// Base to HeadAt of that checkpoint or, if that is empty, to the Base of the worktree that it was taken in.
	Files string
}

// Worktree is a linked checkout.
type Worktree struct {
	Path   string
	Branch string
	Base   string // the id of the commit that the branch was at when the worktree was first made
	// Notice has a line for each thing that the user would expect in the worktree and will not find. Only the call
	// that fills the worktree gives it.
	Notice string
	// Adopted means that git had forgotten the worktree, and has been told of it again. Its files are as they were.
	Adopted bool
}

// ErrWorktreeGone is what CheckWorktree wraps for a worktree that was removed or never finished.
var ErrWorktreeGone = errors.New("the worktree is gone")

// adding joins calls for the same path.
var adding singleflight.Group

// AddWorktree makes a worktree. From repo.Top it copies the ignored files that .worktreeinclude lists, and clones the
// submodules that are checked out there. A sparse checkout stays sparse, and filters such as Git LFS run.
//
// A later call with the same Path gives the same worktree, whatever branch its options ask for: it finishes one that a
// crash left half made, checks the branch out again if the folder was removed, and otherwise changes nothing.
func AddWorktree(ctx context.Context, repo Repo, options WorktreeOptions) (Worktree, error) {
	return addWorktree(ctx, repo, options, "")
}

// RecreateWorktree makes a worktree of Drover's again after it was removed, and changes nothing if it is there. It gets
// the files of checkpoint, the last tree that Keep pinned under name, on the commit that it had then. With an empty
// checkpoint it gets the branch as it is. A deleted branch is made again. If the branch is checked out elsewhere or has
// moved on, it is left alone, and the result names a new one. Repo is the project's main checkout.
func RecreateWorktree(ctx context.Context, repo Repo, path, name, checkpoint string) (Worktree, error) {
	g := at(repo.Top)
	m, err := g.ownMemo(ctx, path)
	if err != nil {
		return Worktree{}, err
	}
	var head string
	if checkpoint != "" {
		if head, err = HeadAt(ctx, repo.Top, name, checkpoint); err != nil {
			return Worktree{}, err
		} else if head == "" {
			head = m.base // on a later commit, the old files would undo somebody's work
		}
	}
	return addWorktree(ctx, repo, WorktreeOptions{Path: path, Files: checkpoint}, head)
}

// ownMemo is memoOf for a worktree that must be Drover's.
func (g program) ownMemo(ctx context.Context, path string) (memo, error) {
	m, err := g.memoOf(ctx, path)
	if err == nil && m.branch == "" {
		err = fmt.Errorf("%q is not a worktree that Drover made", path)
	}
	return m, err
}

// OpenWorktree describes the linked worktree that dir is in, and changes nothing. If Drover did not make it, Base is
// its HEAD, and Commit, Archive and RecreateWorktree will refuse it.
func OpenWorktree(ctx context.Context, dir string) (Worktree, error) {
	repo, err := Inspect(ctx, dir)
	if err != nil {
		return Worktree{}, err
	}
	if _, err := adminDir(ctx, repo.Top); err != nil {
		return Worktree{}, fmt.Errorf("%q is the main checkout, not a worktree; work in place instead", repo.Top)
	}
	m, err := at(repo.Top).memoOf(ctx, repo.Top)
	if m.base == "" {
		m.base = repo.Head
	}
	return Worktree{Path: repo.Top, Branch: repo.Branch, Base: m.base}, err
}

// CheckWorktree returns nil if path is the top of a whole linked worktree. It never takes a repository further up for
// it. The error wraps ErrWorktreeGone, unless the context ended.
func CheckWorktree(ctx context.Context, path string) error {
	admin, err := adminDir(ctx, path)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil || !exists(filepath.Join(admin, "index")) {
		return fmt.Errorf("%w from %q", ErrWorktreeGone, path)
	}
	return nil
}

// adminDir returns the folder in which git keeps a linked worktree's HEAD and index.
func adminDir(ctx context.Context, top string) (string, error) {
	dir, err := at(top).run(ctx, "rev-parse", "--absolute-git-dir")
	if err == nil && !exists(filepath.Join(dir, "commondir")) {
		err = fmt.Errorf("%q is not a linked worktree", top)
	}
	return dir, err
}

// addWorktree puts a worktree that was lost on the commit head, if that is not empty.
func addWorktree(ctx context.Context, repo Repo, options WorktreeOptions, head string) (Worktree, error) {
	if !filepath.IsAbs(options.Path) {
		return Worktree{}, fmt.Errorf("the path of a worktree must be absolute, and %q is not", options.Path)
	}
	options.Path = filepath.Clean(options.Path)
	g := at(repo.Top)
	if options.Files != "" {
		if _, err := g.treesOf(ctx, []Span{{options.Files, options.Files}}); err != nil {
			return Worktree{}, err
		}
	}
	made, err, _ := adding.Do(options.Path, func() (any, error) {
		w, err := register(ctx, g, options, head)
		if err != nil {
			return Worktree{}, err
		}
		if !w.Adopted {
			w.Notice, err = fill(ctx, repo.Top, w.Path, options.Files)
		}
		return w, err
	})
	return made.(Worktree), err
}

// lock keeps Drover's other changes to the repository's worktrees and branches waiting, until the result is closed. Git
// fails when it meets a worktree that another git is still registering.
func (g program) lock(ctx context.Context) (*flock.Flock, error) {
	common, err := g.commonDir(ctx)
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(common, "drover.flock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock the repository: %w", err)
	}
	return lock, nil
}

// register makes the branch and a worktree with no files yet.
func register(ctx context.Context, g program, options WorktreeOptions, head string) (Worktree, error) {
	lock, err := g.lock(ctx)
	if err != nil {
		return Worktree{}, err
	}
	defer lock.Close()

	path := options.Path
	m, err := g.memoOf(ctx, path)
	if err != nil {
		return Worktree{}, err
	}
	if m.branch != "" && exists(filepath.Join(path, ".git")) {
		if _, err := adminDir(ctx, path); err == nil {
			return m.worktree(), nil
		}
	}
	switch {
	case m.branch != "" && Forgotten(ctx, path):
		if m, err = g.branchAt(ctx, m, head, options.Files); err == nil {
			err = g.adopt(ctx, m)
		}
		w := m.worktree()
		w.Adopted = true
		return w, err
	case hasFiles(path):
		return Worktree{}, fmt.Errorf("%q already holds files; move them, or choose another place for the worktree", path)
	case exists(path + asideSuffix):
		return Worktree{}, fmt.Errorf("the worktree %q is half archived; unarchive it", path)
	case m.branch == "":
		m, err = g.firstBranch(ctx, options)
	default:
		g.forget(ctx, path)
		m, err = g.branchAt(ctx, m, head, options.Files)
	}
	if err != nil {
		return Worktree{}, err
	}
	_, err = g.run(ctx, "worktree", "add", "--quiet", "--no-checkout", path, m.branch)
	return m.worktree(), err
}

// forget clears what a crash or a removal left of a worktree that has no files. Pruning would also forget the user's on
// an unplugged disk.
func (g program) forget(ctx context.Context, path string) {
	if !hasFiles(path) {
		_ = os.Remove(filepath.Join(path, ".git"))
		_ = syscall.Rmdir(path)
	}
	if !exists(path) {
		_, _ = g.run(ctx, "worktree", "remove", "--force", "--force", resolve(path))
	}
}

// hasFiles reports whether dir may hold anything but a worktree's .git file.
func hasFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	return len(entries) > 1 || len(entries) == 1 && (entries[0].Name() != ".git" || entries[0].IsDir())
}

// fill gives a worktree its files, unless that was done before: the index takes its place last.
func fill(ctx context.Context, source, top, files string) (notice string, err error) {
	index, err := at(top).path(ctx, "index")
	if err != nil || exists(index) {
		return "", err
	}
	draft := index + ".drover"
	_ = os.Remove(draft)
	_ = os.Remove(draft + ".lock")
	_ = os.Remove(index + ".lock") // nobody but an earlier try has been here
	g := at(top).withEnv("GIT_INDEX_FILE=" + draft)
	tree := "HEAD"
	if files != "" {
		tree = files
	}
	if _, err := g.run(ctx, "read-tree", "--reset", "-u", tree); err != nil {
		return "", err
	}
	notices, err := cloneSubmodules(ctx, source, g)
	if err != nil {
		return "", err
	}
	if files != "" {
		if _, err := g.run(ctx, "read-tree", "--reset", "HEAD"); err != nil {
			return "", err
		}
	}
	left, err := copyIncluded(ctx, source, g, filepath.Dir(index))
	if err != nil {
		return "", fmt.Errorf("cannot copy what %s lists: %w", includeFile, err)
	}
	if len(left) > 0 {
		notices = append(notices, fmt.Sprintf("%s lists %s, which the worktree's ignore rules do not cover. Commit a rule, and it will be copied.",
			includeFile, listed(left)))
	}
	return strings.Join(notices, "\n"), os.Rename(draft, index)
}
