package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

const (
	archiveFile = "worktree.tar.zst"
	// asideSuffix names the folder that holds a worktree's files while they are packed or unpacked. While there is an
	// archive it is a partial copy, and while there is none it is the real thing.
	asideSuffix = ".drover-aside"
	// lockReason keeps git from pruning a worktree that is aside.
	lockReason = "Drover is archiving or restoring it\n"
)

// KnownDisposable are the folders that Archive drops wherever they are ignored, since tools make them again.
var KnownDisposable = []string{
	"node_modules/", ".next/", ".nuxt/", ".svelte-kit/", ".turbo/", ".parcel-cache/",
	".venv/", "__pycache__/", ".mypy_cache/", ".pytest_cache/", ".ruff_cache/", ".tox/", ".gradle/",
}

// ErrNoArchive is what Restore wraps if there is neither an archive nor a worktree. RecreateWorktree may help.
var ErrNoArchive = errors.New("there is no archive")

// ArchiveOptions says which worktree to archive or restore.
type ArchiveOptions struct {
	Path string // the worktree, which AddWorktree made
	Name string // names the refs that keep its commits, as for Keep
	Dir  string // a folder for this worktree's archive alone, outside any checkout; made if it is missing
	// Disposable has more patterns like KnownDisposable, in the syntax of .gitignore; "!.venv/" keeps a known one. They
	// apply only to what git ignores. Restore does not read them.
	Disposable []string
}

// Archive removes a worktree, and keeps all that Restore needs to bring it back: its commits, index, any merge or rebase
// under way, and every file, ignored, huge or in a nested repository. Only disposable paths, sockets and pipes are lost.
// Files that differ from the last commit go in Dir/worktree.tar.zst, which only the user can read, and none enters git.
// The branch stays, and is free to be checked out. Repo is the project's main checkout.
//
// End the worktree's processes first, and make one call at a time for a Path. On an error the worktree is as it was, or
// the archive is whole. After a crash, call Archive or Restore. If the worktree was removed elsewhere, Archive does
// nothing.
func Archive(ctx context.Context, repo Repo, options ArchiveOptions) error {
	g, path := at(repo.Top), filepath.Clean(options.Path)
	aside, file := path+asideSuffix, filepath.Join(options.Dir, archiveFile)
	if err := resume(ctx, g, options); err != nil {
		return err
	}
	if exists(file) {
		return g.removePacked(ctx, path)
	}
	if !exists(aside) {
		if !hasFiles(path) {
			return nil
		}
		if err := setAside(ctx, path); err != nil {
			return err
		}
	}
	if err := pack(ctx, aside, file, options); err != nil {
		if _, statErr := os.Lstat(file); statErr == nil {
			return err
		}
		return cmp.Or(putBack(context.WithoutCancel(ctx), path), fmt.Errorf("cannot archive %q: %w", path, err))
	}
	return g.removePacked(ctx, path)
}

// Restore brings an archived worktree back at its Path, and then deletes the archive. If its branch has since moved or
// is checked out elsewhere, that is left alone, and the result names a new one; a deleted branch is made again. If the
// worktree is there already, Restore only describes it.
func Restore(ctx context.Context, repo Repo, options ArchiveOptions) (Worktree, error) {
	g, path := at(repo.Top), filepath.Clean(options.Path)
	aside, file := path+asideSuffix, filepath.Join(options.Dir, archiveFile)
	err := resume(ctx, g, options)
	switch {
	case err != nil:
	case exists(file):
		err = restore(ctx, g, path, file)
	case exists(aside):
		if err = putBack(ctx, path); err == nil && Forgotten(ctx, path) {
			err = fmt.Errorf("%w of %q", ErrNoArchive, path)
		}
	case CheckWorktree(ctx, path) != nil:
		err = cmp.Or(ctx.Err(), fmt.Errorf("%w of %q", ErrNoArchive, path))
	}
	if err != nil {
		return Worktree{}, err
	}
	w, err := OpenWorktree(ctx, path)
	w.Path = path
	return w, err
}

// resume checks the options, and ends a restore that was all but done.
func resume(ctx context.Context, g program, options ArchiveOptions) error {
	if !filepath.IsAbs(options.Path) || !filepath.IsAbs(options.Dir) || strings.HasPrefix(resolve(options.Dir)+"/", resolve(options.Path)+"/") {
		return errors.New("a worktree and its archive need absolute paths, with the archive outside the worktree")
	}
	_, nameErr := refsOf(options.Name)
	_, err := g.ownMemo(ctx, options.Path)
	if err := cmp.Or(nameErr, err); err != nil {
		return err
	}
	file := filepath.Join(options.Dir, archiveFile)
	if _, err := os.Lstat(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err // whether there is an archive decides what may be deleted
	}
	return finishRestore(ctx, options.Path, file)
}

func setAside(ctx context.Context, path string) error {
	admin, err := adminDir(ctx, path)
	if err != nil {
		return fmt.Errorf("git no longer knows %q as a worktree; save its files yourself: %w", path, err)
	}
	if !isDir(path) {
		return fmt.Errorf("%q has become a symlink; move the worktree back to archive it", path)
	}
	lock := filepath.Join(admin, "locked")
	if reason, err := os.ReadFile(lock); err == nil && string(reason) != lockReason {
		return fmt.Errorf("the worktree %q is locked; run git worktree unlock on it first", path)
	}
	if err := writeLock(admin); err != nil {
		return err
	}
	return os.Rename(path, path+asideSuffix)
}

// writeLock never leaves a lock without its reason, which would pass for the user's.
func writeLock(admin string) error {
	draft := filepath.Join(admin, "locked.drover")
	if err := os.WriteFile(draft, []byte(lockReason), 0o666); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(admin, "locked"))
}

// putBack is the reverse of setAside.
func putBack(ctx context.Context, path string) error {
	_ = syscall.Rmdir(path)
	if err := os.Rename(path+asideSuffix, path); err != nil {
		return fmt.Errorf("the worktree's files are in %q, and cannot move back: %w", path+asideSuffix, err)
	}
	return finishRestore(ctx, path, "")
}

// finishRestore deletes the archive of a worktree that has just come back from it, and unlocks the worktree.
func finishRestore(ctx context.Context, path, file string) error {
	if CheckWorktree(ctx, path) != nil {
		return ctx.Err()
	}
	admin, err := adminDir(ctx, path)
	if err != nil {
		return err
	}
	lock := filepath.Join(admin, "locked")
	if reason, _ := os.ReadFile(lock); string(reason) != lockReason {
		if exists(file) {
			return fmt.Errorf("there is both a worktree at %q and an earlier archive of it, %q; move one away", path, file)
		}
		return nil
	}
	if exists(file) {
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return os.Remove(lock)
}

// removePacked removes what is left of a worktree whose archive is whole.
func (g program) removePacked(ctx context.Context, path string) error {
	if err := removeAll(path + asideSuffix); err != nil {
		return err
	}
	lock, err := g.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	g.forget(ctx, path)
	return ctx.Err()
}

var objectIDs = regexp.MustCompile(`\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b`)

// pinState keeps git from collecting what only the worktree needs: HEAD, the staged content, and each commit that its
// reflog or an operation under way names.
func pinState(ctx context.Context, g program, admin, name, head string) error {
	ids := []string{head}
	err := filepath.WalkDir(admin, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case file == filepath.Join(admin, "modules"):
			return fs.SkipDir
		case !entry.Type().IsRegular() || strings.Contains(entry.Name(), "index"):
			return nil
		}
		text, err := os.ReadFile(file)
		ids = append(ids, objectIDs.FindAllString(string(text), -1)...)
		return err
	})
	if err != nil {
		return err
	}
	staged, err := stagedTree(ctx, g, admin)
	if err != nil {
		return err
	}
	slices.Sort(ids)
	out, err := g.feed(ctx, strings.Join(append(slices.Compact(ids), staged), "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return err
	}
	refs := map[string]string{}
	for id := range strings.SplitSeq(out, "\n") {
		if checkID(id) == nil { // the others are missing
			refs[hiddenRefs+name+"/archive/"+id] = id
		}
	}
	return g.setRefs(ctx, refs)
}

// stagedTree returns a tree that holds every blob of the worktree's index.
func stagedTree(ctx context.Context, g program, admin string) (string, error) {
	return withTempIndex(func(index string) (string, error) {
		if err := copyIndex(filepath.Join(admin, "index"), index); err != nil {
			return "", err
		}
		g := g.withIndex(index)
		if tree, err := g.run(ctx, "write-tree"); err == nil {
			return tree, nil
		}
		// A conflict has several versions of a path, so each goes under its id.
		entries, err := g.entries(ctx)
		for i, e := range entries {
			entries[i].path = e.new.id
		}
		if err := cmp.Or(err, os.Remove(index)); err != nil {
			return "", err
		}
		return g.treeWith(ctx, entries)
	})
}

// disposable returns the untracked paths that match a pattern and that git ignores. Folders end in a slash.
func disposable(ctx context.Context, g program, patterns []string) (map[string]bool, error) {
	args := []string{"ls-files", "-z", "--others", "--ignored", "--directory"}
	for _, pattern := range slices.Concat(KnownDisposable, patterns) {
		args = append(args, "--exclude="+pattern)
	}
	out, err := g.run(ctx, args...)
	if err != nil {
		return nil, err
	}
	return g.ignored(ctx, records(out))
}

// PurgeOptions says what to forget for good.
type PurgeOptions struct {
	Name string // whose refs to delete, as given to Keep, ApplyRevert, Fetch and Archive
	// Path is the thread's worktree, which must be archived or gone. Leave it and the rest empty if the thread had none,
	// or if another thread still uses it.
	Path string
	Dir  string // the folder of the worktree's archive, which is deleted
	// Branch also deletes the worktree's branch, if Drover made it and it is checked out nowhere.
	Branch bool
}

// Purge deletes a thread's hidden refs and archive, so that git can collect what they kept. It cannot be undone.
func Purge(ctx context.Context, repo Repo, options PurgeOptions) error {
	g := at(repo.Top)
	prefix, err := refsOf(options.Name)
	if err != nil {
		return err
	}
	patterns, deleteBranch := []string{prefix}, ""
	if path := options.Path; path != "" {
		if exists(filepath.Join(path, ".git")) || exists(path+asideSuffix) {
			return fmt.Errorf("the worktree %q is still there; archive it first", path)
		}
		m, err := g.memoOf(ctx, path)
		if err != nil {
			return err
		}
		if m.branch != "" {
			g.forget(ctx, path)
		}
		if options.Branch && m.made {
			if place, err := g.checkedOut(ctx, m.branch, path); err != nil {
				return err
			} else if place == "" {
				deleteBranch = "delete " + headRefs + m.branch + "\x00\x00"
			}
		}
		common, err := g.commonDir(ctx)
		if err := cmp.Or(err, os.RemoveAll(placesFile(common, path))); err != nil {
			return err
		}
		patterns = append(patterns, worktreeRefs(path))
	}
	if options.Dir != "" {
		file := filepath.Join(options.Dir, archiveFile)
		if err := cmp.Or(os.RemoveAll(file), os.RemoveAll(file+draftSuffix)); err != nil {
			return err
		}
		_ = syscall.Rmdir(options.Dir)
	}
	refs, err := g.refs(ctx, patterns...)
	if err != nil {
		return err
	}
	for ref := range refs {
		refs[ref] = ""
	}
	return g.updateRefs(ctx, deleteBranch, refs)
}
