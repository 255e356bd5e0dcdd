package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// entries runs git ls-files --stage, and returns each path's versions: one, or those of a conflict.
func (g program) entries(ctx context.Context) ([]change, error) {
	out, err := g.run(ctx, "ls-files", "-z", "--stage")
	var all []change
	for _, record := range records(out) {
		head, name, _ := strings.Cut(record, "\t")
		words := strings.Fields(head)
		all = append(all, change{path: name, new: version{words[0], words[1]}})
	}
	return all, err
}

// cloneSubmodules fills a new checkout's submodules from those that are checked out in source. That needs no network,
// and follows no URL that a repository's .gitmodules names. It returns a notice for each one that it could not fill.
func cloneSubmodules(ctx context.Context, source string, to program) (notices []string, err error) {
	if !exists(filepath.Join(to.dir, ".gitmodules")) {
		return nil, nil
	}
	entries, err := to.entries(ctx)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		from, dir := filepath.Join(source, e.path), filepath.Join(to.dir, e.path)
		if e.new.mode != submoduleMode || !isDir(dir) || underFile(to.dir, e.path) || !exists(filepath.Join(from, ".git")) {
			continue
		}
		if commit, _ := at(from).commitOf(ctx, e.new.id); commit == "" {
			notices = append(notices, fmt.Sprintf("The submodule %q is empty, because %q lacks its commit. Run git submodule update --init.", e.path, from))
			continue
		}
		if err := cloneAt(ctx, from, dir, e.new.id); err != nil {
			return nil, fmt.Errorf("cannot check out the submodule %q: %w", e.path, err)
		}
		more, err := cloneSubmodules(ctx, from, at(dir))
		if err != nil {
			return nil, err
		}
		notices = append(notices, more...)
	}
	return notices, ctx.Err()
}

func cloneAt(ctx context.Context, from, dir, commit string) error {
	if err := os.RemoveAll(dir); err != nil { // what an earlier try left
		return err
	}
	if _, err := at(from).run(ctx, "clone", "--quiet", "--no-checkout", "--origin=origin", "--template=", "--", from, dir); err != nil {
		return err
	}
	if _, err := at(dir).run(ctx, "checkout", "--quiet", "--detach", commit); err != nil {
		return err
	}
	url, err := at(from).ask(ctx, "config", "remote.origin.url")
	if url != "" {
		_, err = at(dir).run(ctx, "config", "--", "remote.origin.url", url)
	}
	return err
}

// shareSubmoduleCommits copies the commits that the changes put submodules on, from the worktree's clones to those of
// another checkout. Otherwise a merged branch would need commits that go when the worktree goes.
func shareSubmoduleCommits(ctx context.Context, worktree, other string, changes []change) error {
	for _, c := range changes {
		from, to := filepath.Join(worktree, c.path), filepath.Join(other, c.path)
		if c.new.mode != submoduleMode || !exists(filepath.Join(from, ".git")) || !exists(filepath.Join(to, ".git")) {
			continue
		}
		if commit, _ := at(from).commitOf(ctx, c.new.id); commit == "" {
			continue
		}
		if err := at(to).fetch(ctx, from, c.new.id+":"+hiddenRefs+"merged/"+c.new.id); err != nil {
			return fmt.Errorf("cannot copy the commits of the submodule %q: %w", c.path, err)
		}
	}
	return nil
}
