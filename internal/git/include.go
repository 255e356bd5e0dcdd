package git

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// includeFile lists, in the syntax of .gitignore, the ignored files that a new worktree needs.
const includeFile = ".worktreeinclude"

// includedList is the file, beside a worktree's index, that names the copies. They stay out of checkpoints and of
// Drover's commits even if an agent rewrites .gitignore.
const includedList = "drover-included"

func includedIn(admin string) map[string]bool {
	list, _ := os.ReadFile(filepath.Join(admin, includedList))
	return setOf(records(string(list)))
}

// includedNames returns the listed files that source ignores.
func includedNames(ctx context.Context, source string) ([]string, error) {
	list := filepath.Join(source, includeFile)
	if !exists(list) {
		return nil, nil
	}
	out, err := at(source).run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+list)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(records(out), func(name string) bool { return strings.HasSuffix(name, "/") }) // nested repositories
	there, err := at(source).ignored(ctx, names)
	return slices.DeleteFunc(names, func(name string) bool { return !there[name] }), err
}

// copyIncluded copies those files. It leaves out, and returns, those that the new worktree does not ignore, since they
// would enter its checkpoints.
func copyIncluded(ctx context.Context, source string, to program, admin string) (left []string, err error) {
	names, err := includedNames(ctx, source)
	if err != nil || len(names) == 0 {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return underFile(to.dir, name) })
	// A folder such as .venv ignores itself, by a file that is among those to copy.
	root, err := os.OpenRoot(to.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	rules := map[string]bool{}
	for _, name := range names {
		if path.Base(name) == ".gitignore" && !exists(filepath.Join(to.dir, name)) {
			rules[name] = true
			if err := copyFile(source, root, name); err != nil {
				return nil, err
			}
		}
	}
	here, hereErr := to.ignored(ctx, names)
	out, err := to.run(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-from="+filepath.Join(source, includeFile))
	if hereErr != nil || err != nil {
		return nil, cmp.Or(hereErr, err)
	}
	tracked := setOf(records(out))
	var copied []string
	for _, name := range names {
		switch {
		case tracked[name]:
		case !here[name]:
			if left = append(left, name); rules[name] {
				_ = root.Remove(name)
			}
		default:
			if err := copyFile(source, root, name); err != nil {
				return nil, err
			}
			copied = append(copied, name)
		}
	}
	return left, os.WriteFile(filepath.Join(admin, includedList), []byte(joinRecords(copied)), 0o666)
}

// underFile reports whether a file or symlink stands where name needs a folder.
func underFile(top, name string) bool {
	for dir := range parents(name) {
		if holdsFile(top, dir) {
			return true
		}
	}
	return false
}

func copyFile(source string, root *os.Root, name string) error {
	from := filepath.Join(source, name)
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if target, err := os.Readlink(from); err == nil {
		if !filepath.IsAbs(target) && !filepath.IsLocal(path.Join(path.Dir(name), target)) {
			target = filepath.Join(filepath.Dir(from), target) // the worktree has other neighbours
		}
		_ = root.Remove(name)
		return root.Symlink(target, name)
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return writeFile(root, name, info.Mode().Perm(), file)
}
