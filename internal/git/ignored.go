package git

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
)

// newlyIgnored returns the files that an ignore rule came to cover after they had entered the index. It asks git only
// if a rule may have changed, or if such a file's new content would enter.
func (s *Snapshots) newlyIgnored(ctx context.Context, differences []difference, seeded bool) (map[string]bool, error) {
	var uncommitted []string
	due := seeded
	for _, d := range differences {
		if d.index == 'A' {
			uncommitted = append(uncommitted, d.path)
		}
		due = due || d.file != '.' && (d.index == 'A' || path.Base(d.path) == ".gitignore")
	}
	if !due || len(uncommitted) == 0 {
		return nil, nil
	}
	out, err := s.git.run(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	ignored := setOf(records(out))
	maps.DeleteFunc(ignored, func(name string, _ bool) bool { return s.newlyStaged[name] })
	return ignored, err
}

// followIndex adds the files that the user has staged and not yet committed, which git add -f can do for ignored ones.
// It asks git only if their index has changed.
func (s *Snapshots) followIndex(ctx context.Context, differences []difference) (all []difference, changed bool, err error) {
	if now := stampOf(filepath.Join(s.admin, "index")); now != s.theirIndex {
		args := []string{"diff-index", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=A", s.head.commit, "--"}
		if s.head.commit == "" {
			args = []string{"ls-files", "-z"}
		}
		out, err := at(s.top).run(ctx, args...)
		if err != nil {
			return nil, false, err
		}
		s.theirIndex, s.newlyStaged, changed = now, setOf(records(out)), true
	}
	seen := map[string]bool{}
	for _, d := range differences {
		seen[d.path] = true
	}
	for name := range s.newlyStaged {
		if !seen[name] && holdsFile(s.top, name) {
			differences = append(differences, difference{name, 'A', 'M'})
		}
	}
	return differences, changed, nil
}

// WithoutIgnored returns the tree from before a run without the files that the run only came to ignore. They are missing from
// the tree after it, so its patch would otherwise delete them. Call it before Keep.
func (s *Snapshots) WithoutIgnored(ctx context.Context, span Span) (before string, err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return span.Before, err
	}
	defer s.turn.Release(1)
	if len(s.veiled) == 0 || span.Before == span.After || span.Before == "" || span.After == "" {
		return span.Before, nil
	}
	changes, err := s.git.changesOf(ctx, span)
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.new != absent || !s.veiled[c.path] || !holdsFile(s.top, c.path) })
	if err != nil || len(changes) == 0 {
		return span.Before, err
	}
	if before, err = at(s.top).changedTree(ctx, span.Before, changes); err != nil {
		return span.Before, err
	}
	s.rememberExact(before, s.exactOf[span.Before])
	return before, nil
}
