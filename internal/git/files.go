package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// parents yields the folders above a relative path, nearest first.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if !yield(dir) {
				return
			}
		}
	}
}

// exists is true also if it cannot tell.
func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func isDir(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

// holdsFile reports whether the checkout has a file or symlink at name, reached through real folders.
func holdsFile(top, name string) bool {
	if info, err := os.Lstat(filepath.Join(top, name)); err != nil || info.IsDir() {
		return false
	}
	for dir := range parents(name) {
		if !isDir(filepath.Join(top, dir)) {
			return false
		}
	}
	return true
}

// resolve returns an absolute path with the symlinks resolved in as much of it as exists.
func resolve(name string) string {
	name = filepath.Clean(name)
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if filepath.Dir(name) == name {
		return name
	}
	return filepath.Join(resolve(filepath.Dir(name)), filepath.Base(name))
}

// removeAll is os.RemoveAll for a tree that may have read-only folders, as Go's module cache has.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// writeFile creates or replaces a file under root, with exactly these permissions.
func writeFile(root *os.Root, name string, perm fs.FileMode, content io.Reader) error {
	_ = root.Remove(name)
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Chmod(perm), file.Close())
}

// ignored returns those of the paths that an ignore rule covers. None may lie beyond a symlink.
func (g program) ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	found := map[string]bool{}
	if len(paths) == 0 {
		return found, nil
	}
	var input strings.Builder
	for _, name := range paths {
		input.WriteString("./" + name + "\x00") // a colon in front would be pathspec magic
	}
	out, err := g.feed(ctx, input.String(), "check-ignore", "--no-index", "-z", "--stdin")
	for _, name := range records(out) {
		found[strings.TrimPrefix(name, "./")] = true
	}
	if exitCode(err) == 1 {
		return found, nil
	}
	return found, err
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
