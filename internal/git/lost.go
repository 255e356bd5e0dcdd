package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Forgotten reports whether a worktree's files are there although git no longer knows it, as after a backup is restored.
// RecreateWorktree mends that.
func Forgotten(ctx context.Context, path string) bool {
	if info, err := os.Lstat(filepath.Join(path, ".git")); err != nil || !info.Mode().IsRegular() || !hasFiles(path) {
		return false
	}
	_, err := adminDir(ctx, path)
	return exitCode(err) > 0
}

// adopt registers a forgotten worktree around its files, and changes none of them.
func (g program) adopt(ctx context.Context, m memo) error {
	// Git makes a worktree only in an empty folder, and names it after that.
	parent := m.path + ".drover-adopt"
	draft := filepath.Join(parent, filepath.Base(m.path))
	g.forget(ctx, draft)
	defer os.RemoveAll(parent)
	if _, err := g.run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--force", draft, m.branch); err != nil {
		return err
	}
	if _, err := at(draft).run(ctx, "read-tree", "HEAD"); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(draft, ".git"), filepath.Join(m.path, ".git")); err != nil {
		return err
	}
	if _, err := at(m.path).run(ctx, "worktree", "repair"); err != nil {
		return err
	}
	// This marks what a sparse checkout leaves out, which would otherwise count as deleted. It fails for any other.
	_, _ = at(m.path).run(ctx, "sparse-checkout", "reapply")
	return nil
}

// Owner is Inspect for the repository that Drover made the worktree at path from. Its error names the next step.
func Owner(ctx context.Context, project, path string) (Repo, error) {
	repo, err := Inspect(ctx, project)
	if err == nil {
		_, err = at(repo.Top).ownMemo(ctx, path)
	}
	if err != nil {
		where := "the thread's files"
		if found := cmp.Or(ifThere(path), ifThere(path+asideSuffix)); found != "" {
			where += fmt.Sprintf(", which are in %q,", found)
		}
		return repo, fmt.Errorf("%s need the repository that was at %q; if it has moved, move it back, or else remove the thread with drover rm (%w)", where, project, err)
	}
	return repo, nil
}

func ifThere(path string) string {
	if hasFiles(path) {
		return path
	}
	return ""
}

// Shelve is Archive for a worktree that has lost its repository. It only sets the folder aside, where Restore finds it
// should the repository come back, and returns that place, or "" if there are no files.
func Shelve(path string) (string, error) {
	if hasFiles(path) {
		return Shelf(path), os.Rename(path, Shelf(path))
	}
	return ifThere(Shelf(path)), nil
}

// DropShelf deletes what Shelve set aside.
func DropShelf(path string) error { return removeAll(Shelf(path)) }

// Shelf returns where Shelve puts a worktree.
func Shelf(path string) string { return filepath.Clean(path) + asideSuffix }
