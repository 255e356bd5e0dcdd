package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Repo is a folder's place in a repository. Its paths have their symlinks resolved.
type Repo struct {
	Top     string // the top folder of the checkout
	Project string // the main checkout, also from a linked worktree; Top if the repository has none
	Prefix  string // the folder relative to Top, with no slash at the end; empty at the top
	Branch  string // empty if HEAD is detached
	Head    string // empty if there is no commit yet
}

// Inspect finds the repository that dir is in. Its error is one line that says why git cannot serve there.
func Inspect(ctx context.Context, dir string) (Repo, error) {
	g := program{dir: dir}
	top, err := g.run(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Repo{}, explain(dir, err)
	}
	prefix, prefixErr := g.run(ctx, "rev-parse", "--show-prefix")
	common, commonErr := g.commonDir(ctx)
	branch, branchErr := g.branch(ctx)
	head, headErr := g.commitOf(ctx, "HEAD")
	if err := cmp.Or(prefixErr, commonErr, branchErr, headErr); err != nil {
		return Repo{}, err
	}
	if !filepath.IsAbs(common) { // an older git repeats the option that it does not know
		return Repo{}, errors.New("git is too old; install version 2.31 or later")
	}
	repo := Repo{Top: top, Project: top, Prefix: strings.TrimSuffix(prefix, "/"), Branch: branch, Head: head}
	if filepath.Base(common) == ".git" {
		repo.Project = filepath.Dir(common)
		return repo, nil
	}
	// A submodule's files are away from its repository, which says where.
	main, err := g.ask(ctx, "config", "--file", filepath.Join(common, "config"), "core.worktree")
	if filepath.IsAbs(main) {
		repo.Project = main
	} else if main != "" {
		repo.Project = filepath.Join(common, main)
	}
	return repo, err
}

// commonDir returns the folder that all of a repository's worktrees share.
func (g program) commonDir(ctx context.Context) (string, error) {
	return g.run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
}

func explain(dir string, err error) error {
	switch text := err.Error(); {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is not installed, or not on PATH")
	case strings.Contains(text, "not a git repository"):
		return fmt.Errorf("%q is not in a git repository; run git init there", dir)
	case strings.Contains(text, "dubious ownership"), strings.Contains(text, "unsafe repository"):
		return fmt.Errorf("the repository of %q belongs to another user; if you trust it, add it to git's safe.directory", dir)
	case strings.Contains(text, "must be run in a work tree"), strings.Contains(text, "bare repository"):
		return fmt.Errorf("%q is in a bare repository or a .git folder; use a checkout", dir)
	}
	return err
}

// Uncommitted counts the files that differ from the last commit, untracked ones included.
func Uncommitted(ctx context.Context, repo Repo) (n int, err error) {
	changes, err := at(repo.Top).peek(ctx)
	paths := map[string]bool{}
	for _, c := range changes {
		paths[c.path] = true
	}
	return len(paths), err
}

// difference is a line of git status. Its two letters compare the index with HEAD and the file with the index: '.' for
// the same, 'A' added, 'D' deleted, and '?' in both for an untracked file.
type difference struct {
	path        string
	index, file byte
}

// peek is status for the user's index, which it keeps git from refreshing.
func (g program) peek(ctx context.Context) ([]difference, error) {
	all, _, err := g.withEnv("GIT_OPTIONAL_LOCKS=0").status(ctx)
	return all, err
}

// checkedOutAt is HEAD. It has no branch if it is detached, and no commit before the first.
type checkedOutAt struct{ branch, commit string }

func (g program) status(ctx context.Context) (all []difference, head checkedOutAt, err error) {
	out, err := g.run(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--untracked-files=all", "--no-renames",
		"--ignore-submodules=dirty")
	if err != nil {
		return nil, head, err
	}
	for _, record := range records(out) {
		switch record[0] {
		case '#':
			if commit, ok := strings.CutPrefix(record, "# branch.oid "); ok && commit != "(initial)" {
				head.commit = commit
			} else if branch, ok := strings.CutPrefix(record, "# branch.head "); ok && branch != "(detached)" {
				head.branch = branch
			}
		case '?':
			all = append(all, difference{record[2:], '?', '?'})
		case '1':
			all = append(all, difference{strings.SplitN(record, " ", 9)[8], record[2], record[3]})
		case 'u':
			all = append(all, difference{strings.SplitN(record, " ", 11)[10], 'U', 'U'})
		}
	}
	return all, head, nil
}
