package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// A worktree can start with the user's uncommitted files, which no diff of its thread shows. Two refs say which.
const carriedBefore, carriedAfter = "carried/before", "carried/after"

// NoteCarried records that the worktree at path began with the user's uncommitted changes in span, whose Before is empty
// if there was no commit. If it was made from source, another of Drover's, it has what that one began with instead.
func NoteCarried(ctx context.Context, top, path, source string, span Span) (err error) {
	g := at(top)
	if source != "" {
		span, err = g.carried(ctx, source)
	} else if span.Before == "" {
		span.Before, err = g.run(ctx, "mktree")
	}
	if err != nil || span.After == "" || span.After == span.Before {
		return err
	}
	prefix := worktreeRefs(path)
	return g.setRefs(ctx, map[string]string{prefix + carriedBefore: span.Before, prefix + carriedAfter: span.After})
}

// Carried returns what NoteCarried has recorded for the worktree at path.
func Carried(ctx context.Context, top, path string) (Span, error) { return at(top).carried(ctx, path) }

// InheritCarried records that a loan began with what the loan named source did, as that of a fork does.
func InheritCarried(ctx context.Context, top, name, source string) error {
	g := at(top)
	to, toErr := refsOf(name)
	from, fromErr := refsOf(source)
	if err := cmp.Or(toErr, fromErr); err != nil {
		return err
	}
	found, err := g.refs(ctx, from+carriedBefore, from+carriedAfter)
	if err != nil || len(found) == 0 {
		return err
	}
	refs := map[string]string{}
	for ref, id := range found {
		refs[to+ref[len(from):]] = id
	}
	return g.setRefs(ctx, refs)
}

func (g program) carried(ctx context.Context, path string) (Span, error) {
	prefix := worktreeRefs(path)
	refs, err := g.refs(ctx, prefix+carriedBefore, prefix+carriedAfter)
	return Span{refs[prefix+carriedBefore], refs[prefix+carriedAfter]}, err
}

// CheckCarried refuses a worktree whose files or commits hold changes that NoteCarried recorded. It passes over those
// that one of the known refs has too, since the user has committed or sent them.
func CheckCarried(ctx context.Context, top string, known ...string) error {
	g := at(top)
	span, err := g.carried(ctx, top)
	if err != nil || span.After == "" {
		return err
	}
	changes, err := g.changesOf(ctx, span)
	if err != nil {
		return err
	}
	private := map[string]bool{}
	for _, c := range changes {
		private[c.path] = true
	}
	log := []string{"log", "-z", "--format=", "--name-only", "--no-renames", "--root", "-m", "--no-show-signature", "HEAD"}
	for _, name := range append(known, span.Before) {
		commit, err := g.commitOf(ctx, name)
		if err != nil {
			return err
		} else if commit == "" {
			continue
		}
		if changes, err = g.changesOf(ctx, Span{commit, span.After}); err != nil {
			return err
		}
		differs := map[string]bool{}
		for _, c := range changes {
			differs[c.path] = true
		}
		maps.DeleteFunc(private, func(name string, _ bool) bool { return !differs[name] })
		log = append(log, "^"+commit)
	}
	committed, logErr := g.run(ctx, append(log, "--")...)
	work, err := g.peek(ctx)
	leaving := setOf(records(committed))
	for _, d := range work {
		leaving[d.path] = true
	}
	maps.DeleteFunc(private, func(name string, _ bool) bool { return !leaving[name] })
	if err := cmp.Or(logErr, err); err != nil || len(private) == 0 {
		return err
	}
	return fmt.Errorf("the thread began with your uncommitted changes to %s, which its diff does not show; "+
		"give --carried to include them, or take them out of the files and commits in %q", listed(slices.Sorted(maps.Keys(private))), top)
}
