package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrMoved is wrapped by the error for a plan whose files have changed since it was made.
var ErrMoved = errors.New("files changed since the revert was planned")

// stagingDir holds new files until all are written. It is in the checkout so that they can be renamed into place.
const stagingDir = ".drover-revert"

// ApplyRevert changes the files that a Ready plan lists, and no others. It touches the index and the branch only
// if the plan has a Branch. First it pins plan.Span under name, as Keep does, so that the revert can be undone.
//
// It changes all the files or, if it returns an error, none. It refuses with ErrMoved if one of them has changed since
// the plan. After a crash, call it with the same plan: it finishes the revert, or if a file has changed meanwhile it
// puts the others back and refuses. Once it has succeeded, a call with that plan does nothing.
//
// A file that was uncommitted gets its bytes and permissions back. Other content passes through git's filters and
// line-end rules, as in a checkout.
func (s *Snapshots) ApplyRevert(ctx context.Context, name string, plan RevertPlan) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	prefix, err := refsOf(name)
	if err != nil {
		return err
	}
	begun, done := prefix+"revert-"+plan.ID+"-begun", prefix+"revert-"+plan.ID+"-done"
	marks, err := s.git.refs(ctx, begun, done)
	if err != nil || marks[done] != "" {
		return err
	}
	steps, err := s.stepsOf(ctx, plan)
	if err != nil {
		return err
	}
	todo, made, err := s.progress(ctx, steps, marks[begun] != "")
	var branch move
	moved := false // the branch may have moved
	if plan.Branch != nil {
		var moveErr error
		branch, moveErr = s.beginMove(ctx, name, plan, marks[begun] != "")
		err, moved = cmp.Or(err, moveErr), moveErr == nil && marks[begun] != ""
	}
	if err == nil {
		refs := map[string]string{begun: plan.Span.Before}
		for _, tree := range []string{plan.Span.Before, plan.Span.After} {
			if refs[prefix+tree] = tree; s.exactOf[tree] != "" {
				refs[prefix+tree+exactSuffix] = s.exactOf[tree]
			}
		}
		err = s.git.setRefs(ctx, refs)
	}
	if err == nil {
		var more []change
		more, err = s.write(ctx, plan.Span.After, todo)
		made = append(made, more...)
	}
	ctx = context.WithoutCancel(ctx)
	finished := map[string]string{done: plan.Span.After}
	if err == nil && plan.Branch != nil {
		err, moved, finished[prefix+plan.Span.After+headSuffix] = s.goTo(ctx, branch.To), true, branch.To.Head
	}
	if err == nil {
		if err = s.git.setRefs(ctx, finished); err == nil {
			return nil
		}
	}
	if moved {
		_ = s.goTo(ctx, branch.From) // a lock that stops it has stopped the way there too
	}
	if undoErr := s.unwrite(ctx, plan.Span.Before, made); undoErr != nil {
		return fmt.Errorf("%w; some files could not be put back (%w), and checkpoint %s holds them", err, undoErr, plan.Span.Before)
	}
	_ = s.git.setRefs(ctx, map[string]string{begun: ""})
	return err
}

// unwrite takes steps back, but for those that other files have since come in the way of.
func (s *Snapshots) unwrite(ctx context.Context, tree string, made []change) error {
	for i, c := range made {
		made[i].old, made[i].new = c.new, c.old
	}
	blocked := obstacles(s.top, made)
	_, err := s.write(ctx, tree, slices.DeleteFunc(made, func(c change) bool { return blocked[c.path] }))
	if err == nil && len(blocked) > 0 {
		err = fmt.Errorf("other files are in the way of %s", listed(slices.Sorted(maps.Keys(blocked))))
	}
	return err
}

func (s *Snapshots) stepsOf(ctx context.Context, plan RevertPlan) ([]change, error) {
	if !plan.Ready() {
		return nil, fmt.Errorf("the revert needs a choice about %s", listed(slices.Concat(plan.Conflicts, plan.Ambiguous)))
	}
	return at(s.top).changesOf(ctx, plan.Span)
}

// progress reads the files, and returns the steps that are still to make and, if the revert was begun, those that are
// made. It returns the latter also when it refuses.
func (s *Snapshots) progress(ctx context.Context, steps []change, begun bool) (todo, made []change, err error) {
	now, err := s.onDisk(ctx, steps)
	if err != nil {
		return nil, nil, err
	}
	var moved []string
	for _, c := range steps {
		switch {
		case now[c.path] == c.old:
			todo = append(todo, c)
		case now[c.path] == c.new && begun:
			made = append(made, c)
		default:
			moved = append(moved, c.path)
		}
	}
	blocked := obstacles(s.top, todo)
	for _, c := range todo {
		if blocked[c.path] {
			moved = append(moved, c.path)
		}
	}
	if len(moved) > 0 {
		return nil, made, fmt.Errorf("%w: %s; try again", ErrMoved, listed(moved))
	}
	for _, c := range todo {
		dir := filepath.Dir(filepath.Join(s.top, c.path))
		for !isDir(dir) {
			dir = filepath.Dir(dir)
		}
		if err := unix.Access(dir, unix.W_OK); err != nil {
			return nil, made, fmt.Errorf("cannot revert %q: %w", c.path, err)
		}
	}
	return todo, made, nil
}

// onDisk hashes the files that the steps are about, ignored or not.
func (s *Snapshots) onDisk(ctx context.Context, steps []change) (map[string]version, error) {
	var present []string
	var known []change
	idSize := 0
	for _, c := range steps {
		if holdsFile(s.top, c.path) {
			present = append(present, c.path)
			// Line ends and modes are judged by what the index has.
			known = append(known, change{path: c.path, new: cmp.Or(c.old, c.new)})
			idSize = len(cmp.Or(c.old, c.new).id) / 2
		}
	}
	if len(present) == 0 {
		return nil, nil
	}
	return withTempIndex(func(index string) (map[string]version, error) {
		g := at(s.top).withIndex(index)
		if err := g.stage(ctx, known); err != nil {
			return nil, err
		}
		if _, err := g.feed(ctx, joinRecords(present), "update-index", "--index-version=2", "--info-only", "--remove", "-z", "--stdin"); err != nil {
			return nil, err
		}
		return versionsIn(index, idSize, setOf(present))
	})
}

// obstacles returns the paths that the steps cannot write without destroying something that they do not list: a file
// where a folder must be, or a folder with files where a file must be.
func obstacles(top string, steps []change) map[string]bool {
	deleted, written, blocked := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, c := range steps {
		deleted[c.path], written[c.path] = c.new == absent, c.new != absent
	}
	for _, c := range steps {
		if c.new == absent {
			continue
		}
		for dir := range parents(c.path) {
			if written[dir] || !deleted[dir] && holdsFile(top, dir) {
				blocked[c.path] = true
			}
		}
		if full := filepath.Join(top, c.path); isDir(full) && !underFile(top, c.path) {
			_ = filepath.WalkDir(full, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.IsDir() && !deleted[c.path+name[len(full):]] {
					blocked[c.path] = true
					return fs.SkipAll
				}
				return nil
			})
		}
	}
	return blocked
}

// write makes the steps towards a tree, and returns those that it made. What can fail for want of space or of a filter
// comes before the first change, and each change is one rename or removal.
func (s *Snapshots) write(ctx context.Context, tree string, steps []change) (made []change, err error) {
	staging := filepath.Join(s.top, stagingDir)
	if err := os.RemoveAll(staging); err != nil || len(steps) == 0 {
		return nil, err
	}
	defer os.RemoveAll(staging)
	writes := slices.DeleteFunc(slices.Clone(steps), func(c change) bool { return c.new == absent })
	exact, err := s.exactIn(ctx, tree)
	if err := cmp.Or(err, s.prepare(ctx, writes)); err != nil {
		return nil, err
	}
	for _, c := range writes {
		from, to := filepath.Join(staging, "files", c.path), filepath.Join(s.top, c.path)
		if file, odd := exact[c.path]; odd && c.new.regular() {
			err = s.git.overwrite(ctx, from, to, file)
		} else {
			err = keepPermissions(from, to, c)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, c := range steps {
		if c.new != absent {
			continue
		}
		if err := os.Remove(filepath.Join(s.top, c.path)); err != nil {
			return made, err
		}
		made = append(made, c)
		for dir := range parents(c.path) {
			_ = syscall.Rmdir(filepath.Join(s.top, dir))
		}
	}
	for _, c := range writes {
		to := filepath.Join(s.top, c.path)
		removeEmpty(to)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(to), 0o777), os.Rename(filepath.Join(staging, "files", c.path), to)); err != nil {
			return made, err
		}
		made = append(made, c)
	}
	return made, nil
}

// prepare writes the new files under stagingDir, which ignores itself.
func (s *Snapshots) prepare(ctx context.Context, writes []change) error {
	if len(writes) == 0 {
		return nil
	}
	staging := filepath.Join(s.top, stagingDir)
	if err := cmp.Or(os.Mkdir(staging, 0o700), os.WriteFile(filepath.Join(staging, ".gitignore"), []byte("*\n"), 0o600)); err != nil {
		return err
	}
	_, err := withTempIndex(func(index string) (string, error) {
		g := at(s.top).withIndex(index)
		if err := g.stage(ctx, writes); err != nil {
			return "", err
		}
		return g.run(ctx, "checkout-index", "--all", "--prefix="+stagingDir+"/files/")
	})
	return err
}

// keepPermissions gives a prepared file those of the file that it will replace, so that a private one stays private.
func keepPermissions(from, to string, c change) error {
	if info, err := os.Lstat(to); err == nil && info.Mode().IsRegular() && c.new.regular() {
		perm := info.Mode().Perm()
		if c.new.mode != c.old.mode {
			if perm &^= 0o111; c.new.mode == executableMode {
				perm |= perm & 0o444 >> 2
			}
		}
		return os.Chmod(from, perm)
	}
	return nil
}

// removeEmpty removes a folder that holds only folders.
func removeEmpty(dir string) {
	if !isDir(dir) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		removeEmpty(filepath.Join(dir, entry.Name()))
	}
	_ = syscall.Rmdir(dir)
}
