package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Commit commits all the work in a worktree of Drover's to its branch, and does nothing if there is none. It runs no
// hooks and signs nothing. It refuses the main checkout, unresolved conflicts, and any branch but a drover/ one or the
// one that AddWorktree was given.
func Commit(ctx context.Context, top, message string) error {
	g := at(top)
	work, err := g.peek(ctx)
	merging, mergingErr := g.commitOf(ctx, "MERGE_HEAD")
	if err := cmp.Or(err, mergingErr); err != nil || len(work) == 0 && merging == "" {
		return err
	}
	if i := slices.IndexFunc(work, func(d difference) bool { return d.index == 'U' }); i >= 0 {
		return fmt.Errorf("%q has an unresolved conflict; resolve it and git add it first", work[i].path)
	}
	branch, branchErr := g.branch(ctx)
	own, ownErr := g.run(ctx, "rev-parse", "--absolute-git-dir")
	common, commonErr := g.commonDir(ctx)
	m, memoErr := g.memoOf(ctx, top)
	if err := cmp.Or(branchErr, ownErr, commonErr, memoErr); err != nil {
		return err
	}
	if own == common || branch == "" || branch != m.branch && !strings.HasPrefix(branch, branchPrefix) {
		return fmt.Errorf("%q is not a worktree that Drover made, on its own branch; commit there yourself", top)
	}
	paths, included := []string{"."}, includedIn(own)
	for _, d := range work {
		if d.index == '?' && included[d.path] {
			paths = append(paths, ":(exclude,literal)"+d.path)
		}
	}
	if _, err := g.feed(ctx, joinRecords(paths), "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"); err != nil {
		return err
	}
	// What was staged may have been undone in the files since.
	staged, err := g.run(ctx, "diff-index", "--cached", "--name-only", "--ignore-submodules=none", "HEAD", "--")
	if err != nil || staged == "" && merging == "" {
		return err
	}
	if g, err = g.asAuthor(ctx); err != nil {
		return err
	}
	_, err = g.feed(ctx, message, "commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "--allow-empty-message", "--file=-")
	return err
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
