package git

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// RunSpan is a run to revert.
type RunSpan struct {
	Span
	// ID is the one that NotePlace was given, or that of a plan with a Branch. If it is empty, the branch and index stay.
	ID      string
	Shared  bool     // someone else may have worked in the same folder meanwhile
	Named   []string // the paths that the run's edit tools named, absolute or from the top; read only if Shared
	Skipped []string // the Skipped of both its snapshots
}

// RevertChoices answers the questions of an earlier plan. Its paths are as the plan gave them.
type RevertChoices struct {
	Also  []string `json:"also,omitempty"`  // ambiguous paths to revert; "." stands for all
	Force []string `json:"force,omitempty"` // conflicts to put back as they were before the runs, dropping later edits
	Leave []string `json:"leave,omitempty"` // paths to leave as they are
	// Uncommit lets the branch go back past commits that others made. Their changes stay in the files.
	Uncommit bool `json:"uncommit,omitempty"`
}

// RevertPlan is a preview of a revert, and all that ApplyRevert needs. It survives JSON. Its paths are sorted, start
// from the top of the checkout, and are each in one list.
type RevertPlan struct {
	ID   string `json:"id"`   // different for each plan
	Span Span   `json:"span"` // the files when the plan was made, and as the revert will leave them

	Restore []string `json:"restore,omitempty"` // get an earlier content back
	Delete  []string `json:"delete,omitempty"`  // were made by the runs
	Merge   []string `json:"merge,omitempty"`   // lose the runs' edits, and keep those that others made since

	// Conflicts were changed by others in a way that cannot be merged. Answer with Force or Leave. A path that other
	// files stand in the way of stays a conflict under Force.
	Conflicts []string `json:"conflicts,omitempty"`
	// Ambiguous changed during a shared run whose edit tools did not name them. Answer with Also or Leave.
	Ambiguous []string `json:"ambiguous,omitempty"`
	// Left stay as they are: they are ignored, skipped, submodules, outside a sparse checkout, or in Leave.
	Left []string `json:"left,omitempty"`

	Branch *api.BranchMove `json:"branch,omitempty"` // nil if the branch and the index stay
}

// Ready reports whether the plan has no question left, so that it can be applied.
func (p RevertPlan) Ready() bool { return len(p.Conflicts)+len(p.Ambiguous) == 0 }

// PlanRevert works out how to take the runs' changes, given oldest first, out of the files as they are now. It changes
// no file and no ref. To undo a revert, plan one for the Span of its plan, and its ID if it has a Branch.
func (s *Snapshots) PlanRevert(ctx context.Context, runs []RunSpan, choices RevertChoices) (RevertPlan, error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return RevertPlan{}, err
	}
	defer s.turn.Release(1)
	now, err := s.takeLocked(ctx)
	if err != nil {
		return RevertPlan{}, err
	}
	p := planner{
		top: s.top, git: s.git, plan: RevertPlan{ID: rand.Text(), Span: Span{now.Tree, now.Tree}},
		history: map[string][]change{}, unsure: map[string]bool{}, untouchable: setOf(now.Skipped), merged: map[string]bool{},
		origins: map[string]string{},
	}
	if p.plan.Branch, err = s.planMove(ctx, runs, choices.Uncommit); err != nil {
		return RevertPlan{}, err
	}
	for _, run := range runs {
		if err := p.add(ctx, run); err != nil {
			return RevertPlan{}, err
		}
	}
	wanted := map[string]bool{}
	for name := range p.history {
		wanted[name] = true
		for dir := range parents(name) {
			wanted[dir] = true
		}
	}
	if p.now, err = versionsIn(s.index, s.idSize, wanted); err != nil {
		return RevertPlan{}, err
	}
	steps, err := p.decide(ctx, choices)
	if err != nil || len(steps) == 0 {
		return p.plan, err
	}
	p.plan.Span.After, err = withTempIndex(func(index string) (string, error) {
		if err := copyIndex(s.index, index); err != nil {
			return "", err
		}
		return at(s.top).withIndex(index).treeWith(ctx, steps)
	})
	if err != nil {
		return p.plan, err
	}
	return p.plan, s.planExact(ctx, p.plan.Span.After, steps, p.origins)
}

// planner makes one plan.
type planner struct {
	top  string
	git  program
	plan RevertPlan

	history     map[string][]change // what the runs did to each path, oldest first
	now         map[string]version  // those paths and their folders in the present snapshot
	unsure      map[string]bool     // paths that another thread may have changed
	untouchable map[string]bool     // paths, and folders ending in a slash, whose content some snapshot lacks
	merged      map[string]bool
	origins     map[string]string // the tree from before each path's first change, unless the path is merged
}

// add takes in the next run.
func (p *planner) add(ctx context.Context, run RunSpan) error {
	if run.Before == "" || run.After == "" {
		return errors.New("a run has no checkpoint, so its changes cannot be reverted")
	}
	changes, err := p.git.changesOf(ctx, run.Span)
	if err != nil {
		return err
	}
	unveiled, err := p.unveiled(ctx, run.Before, changes)
	if err != nil {
		return err
	}
	maps.Copy(p.untouchable, unveiled)
	maps.Copy(p.untouchable, setOf(run.Skipped))
	named := map[string]bool{}
	for _, name := range run.Named {
		if !filepath.IsAbs(name) {
			name = filepath.Join(p.top, name)
		}
		// A tool that edits a symlink changes its target, and one that deletes it does not.
		for _, full := range []string{resolve(name), filepath.Join(resolve(filepath.Dir(name)), filepath.Base(name))} {
			named[strings.TrimPrefix(full, resolve(p.top)+"/")] = true
		}
	}
	for _, c := range changes {
		if run.Shared && !named[c.path] {
			p.unsure[c.path] = true
		}
		if c.old.mode == submoduleMode || c.new.mode == submoduleMode {
			p.untouchable[c.path] = true
		}
		if past := p.history[c.path]; len(past) > 0 && past[len(past)-1].new == c.old {
			past[len(past)-1].new = c.new // nobody came between, so the two are one change
		} else {
			p.history[c.path], p.origins[c.path] = append(past, c), cmp.Or(p.origins[c.path], run.Before)
		}
	}
	return nil
}

// unveiled returns the added paths that the tree before ignored. They may have been there all along, as a .env is
// when a run rewrites .gitignore, or adds it by force.
func (p *planner) unveiled(ctx context.Context, before string, changes []change) (map[string]bool, error) {
	var added []string
	isRules := func(c change) bool { return path.Base(c.path) == ".gitignore" }
	for _, c := range changes {
		if c.old == absent {
			added = append(added, c.path)
		}
	}
	if len(added) == 0 || !slices.ContainsFunc(changes, isRules) {
		return at(p.top).ignored(ctx, slices.DeleteFunc(added, func(name string) bool { return !holdsFile(p.top, name) }))
	}
	return withTempIndex(func(index string) (map[string]bool, error) {
		g, dir := at(p.top).withIndex(index), filepath.Join(filepath.Dir(index), "rules")
		repository, dirErr := g.run(ctx, "rev-parse", "--absolute-git-dir")
		_, readErr := g.run(ctx, "read-tree", before)
		rules, listErr := g.run(ctx, "ls-files", "-z", "--", ":(glob)**/.gitignore")
		if err := cmp.Or(dirErr, readErr, listErr, os.Mkdir(dir, 0o700)); err != nil {
			return nil, err
		}
		if _, err := g.feed(ctx, rules, "checkout-index", "--prefix="+dir+"/", "-z", "--stdin"); err != nil {
			return nil, err
		}
		g.dir = dir
		return g.withEnv("GIT_DIR="+repository, "GIT_WORK_TREE="+dir).ignored(ctx, added)
	})
}

// decide fills in the plan's lists, and returns the changes to make.
func (p *planner) decide(ctx context.Context, choices RevertChoices) ([]change, error) {
	also, force, leave := chosen(choices.Also), chosen(choices.Force), chosen(choices.Leave)
	var steps []change
	for _, name := range slices.Sorted(maps.Keys(p.history)) {
		if leave(name) || p.mustLeave(name) {
			p.plan.Left = append(p.plan.Left, name)
			continue
		}
		target, clean := p.history[name][0].old, true
		if !force(name) {
			var err error
			if target, clean, err = p.rewind(ctx, name); err != nil {
				return nil, fmt.Errorf("cannot work out the revert of %q: %w", name, err)
			}
		}
		if target != p.history[name][0].old {
			delete(p.origins, name)
		}
		switch {
		case clean && target == p.now[name]:
		case p.unsure[name] && !also(name) && !also(".") && !force(name):
			p.plan.Ambiguous = append(p.plan.Ambiguous, name)
		case !clean:
			p.plan.Conflicts = append(p.plan.Conflicts, name)
		default:
			steps = append(steps, change{path: name, old: p.now[name], new: target})
		}
	}
	blocked := obstacles(p.top, steps)
	steps = slices.DeleteFunc(steps, func(c change) bool {
		list := &p.plan.Restore
		switch {
		case blocked[c.path]:
			list = &p.plan.Conflicts
		case c.new == absent:
			list = &p.plan.Delete
		case p.merged[c.path]:
			list = &p.plan.Merge
		}
		*list = append(*list, c.path)
		return blocked[c.path]
	})
	slices.Sort(p.plan.Conflicts)
	return steps, nil
}

// chosen tests for a path among names, which may have passed through JSON and lost any bytes that are not UTF-8.
func chosen(names []string) func(string) bool {
	set := setOf(names)
	return func(name string) bool { return set[name] || set[string([]rune(name))] }
}

// mustLeave reports whether the snapshots do not tell the truth about a path.
func (p *planner) mustLeave(name string) bool {
	for dir := range parents(name) {
		if p.untouchable[dir+"/"] || p.now[dir].mode == submoduleMode {
			return true
		}
	}
	// Only on disk, it is ignored. Only in the snapshot, it is outside a sparse checkout, or a submodule.
	return p.untouchable[name] || holdsFile(p.top, name) != (p.now[name] != absent)
}

// rewind takes a path's changes out of its present version, newest first.
func (p *planner) rewind(ctx context.Context, name string) (v version, clean bool, err error) {
	v = p.now[name]
	for _, c := range slices.Backward(p.history[name]) {
		switch {
		case v == c.old, c.old == c.new:
		case v == c.new:
			v = c.old
		case !v.regular() || !c.old.regular() || !c.new.regular():
			return v, false, nil
		default:
			if v.mode == c.new.mode {
				v.mode = c.old.mode
			}
			if v.id, err = p.git.mergeBlobs(ctx, v.id, c.new.id, c.old.id); v.id == "" {
				return v, false, err
			}
			p.merged[name] = true
		}
	}
	return v, true, nil
}

// mergeBlobs returns the blob with the changes from base to both ours and theirs, or "" if they conflict.
func (g program) mergeBlobs(ctx context.Context, ours, base, theirs string) (string, error) {
	switch base {
	case ours:
		return theirs, nil
	case theirs:
		return ours, nil
	}
	return withTempIndex(func(temp string) (string, error) {
		files := []string{temp + "-ours", temp + "-base", temp + "-theirs"}
		for i, id := range []string{ours, base, theirs} {
			file, err := os.Create(files[i])
			if err != nil {
				return "", err
			}
			if err := cmp.Or(g.stream(ctx, "", file, "cat-file", "blob", id), file.Close()); err != nil {
				return "", err
			}
		}
		if _, err := g.run(ctx, append([]string{"merge-file"}, files...)...); exitCode(err) > 0 { // conflicts, or a binary file
			return "", nil
		} else if err != nil {
			return "", err
		}
		return g.run(ctx, "hash-object", "-w", "--no-filters", files[0])
	})
}
