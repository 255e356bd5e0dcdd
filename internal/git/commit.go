package git

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// committedRefs, under a worktree's refs, tell Drover's commits from the user's.
const committedRefs = "committed/"

// Commit commits the work in a worktree of Drover's to its branch, and does nothing if there is none. It leaves out what
// Skipped lists, runs no hooks and signs nothing. It refuses unresolved conflicts and, even with nothing to commit, the
// main checkout and any branch but a drover/ one or the one that AddWorktree was given.
func Commit(ctx context.Context, top, message string) error {
	g := at(top)
	branch, branchErr := g.branch(ctx)
	_, notLinked := adminDir(ctx, top)
	m, memoErr := g.memoOf(ctx, top)
	if err := cmp.Or(branchErr, memoErr, ctx.Err()); err != nil {
		return err
	}
	if notLinked != nil || !m.owns(branch) {
		return fmt.Errorf("%q is not a worktree that Drover made, on its own branch; check that branch out, or commit there yourself", top)
	}
	work, skipped, err := g.work(ctx)
	merging, mergingErr := g.commitOf(ctx, "MERGE_HEAD")
	if err := cmp.Or(err, mergingErr); err != nil || len(work) == 0 && merging == "" {
		return err
	}
	if i := slices.IndexFunc(work, func(d difference) bool { return d.index == 'U' }); i >= 0 {
		return fmt.Errorf("%q has an unresolved conflict; resolve it and git add it first", work[i].path)
	}
	paths, unstage := []string{"."}, []string{}
	for _, d := range skipped {
		if paths = append(paths, ":(exclude,literal)"+strings.TrimSuffix(d.path, "/")); d.index == 'A' {
			unstage = append(unstage, d.path)
		}
	}
	if _, err := g.feed(ctx, joinRecords(paths), "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return err
	}
	if len(unstage) > 0 {
		if _, err := g.feed(ctx, joinRecords(unstage), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	// What was staged may have been undone in the files since.
	staged, err := g.run(ctx, "diff-index", "--cached", "--name-only", "--ignore-submodules=none", "HEAD", "--")
	if err != nil || staged == "" && merging == "" {
		return err
	}
	if g, err = g.asAuthor(ctx); err != nil {
		return err
	}
	if _, err = g.feed(ctx, message, "commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "--allow-empty-message", "--file=-"); err != nil {
		return err
	}
	commit, err := g.need(ctx, "HEAD")
	if err != nil {
		return err
	}
	return g.setRefs(ctx, map[string]string{worktreeRefs(top) + committedRefs + commit: commit})
}

// Skipped lists the paths of a worktree that Commit leaves out, because no checkpoint or diff has them.
func Skipped(ctx context.Context, top string) (paths []string, err error) {
	_, skipped, err := at(top).work(ctx)
	for _, d := range skipped {
		paths = append(paths, d.path)
	}
	return paths, err
}

// work returns all that is uncommitted, and the part of it that snapshots skip.
func (g program) work(ctx context.Context) (all, skipped []difference, err error) {
	all, err = g.peek(ctx)
	if err != nil || len(all) == 0 {
		return nil, nil, err
	}
	admin, err := g.run(ctx, "rev-parse", "--absolute-git-dir")
	included := includedIn(admin)
	declares := slices.ContainsFunc(all, func(d difference) bool { return d.path == ".gitmodules" })
	for _, d := range all {
		full := filepath.Join(g.dir, d.path)
		nested := d.index == 'A' && !declares && isDir(full) && exists(filepath.Join(full, ".git"))
		if nested || (holdsFile(g.dir, d.path) || d.index == '?') && skips(g.dir, d, included) {
			skipped = append(skipped, d)
		}
	}
	return all, skipped, err
}

// asAuthor returns git with Drover's name and address for whichever of them the user has not set.
func (g program) asAuthor(ctx context.Context) (program, error) {
	g = g.with("i18n.commitEncoding=UTF-8")
	for key, ours := range map[string]string{"user.name": "Drover", "user.email": "drover@localhost"} {
		theirs, err := g.ask(ctx, "config", key)
		if err != nil {
			return g, err
		}
		if theirs == "" {
			g = g.with(key + "=" + ours)
		}
	}
	return g, nil
}
