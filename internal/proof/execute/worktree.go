package execute

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// worktree is a throwaway checkout. It holds one tree after another, and its path does not tell which: that keeps
// build caches warm, and a test from knowing its side.
type worktree struct {
	dir, scratch, cache string

	// Whoever has taken it from the pool owns the fields below.
	holds    string          // the tree that is checked out and set up
	problem  string          // why the project's setup failed on it
	planned  bool            // the plan's setup has run on it
	unusable string          // why that failed
	made     map[string]bool // the paths that setup made
	locks    string          // stands for the lock files for which dependencies are installed
	installs bool            // the project's setup made nothing but those
}

// pool lends worktrees: at most Jobs at a time, and one at a time for each tree.
type pool struct {
	mu    sync.Mutex // covers the fields below
	freed *sync.Cond
	all   []*worktree
	trees map[*worktree]string // what each was last lent for
	busy  map[*worktree]bool
}

// side is a worktree, lent for a tree.
type side struct {
	*worktree
	evidence.Trial
}

// on calls use with a worktree for a tree. The tree is checked out only when something is to run.
func (x *executor) on(ctx context.Context, trial evidence.Trial, use func(side) error) error {
	p := &x.pool
	p.mu.Lock()
	w := x.pickLocked(trial.Tree)
	for ; w == nil; w = x.pickLocked(trial.Tree) {
		p.freed.Wait()
	}
	p.trees[w], p.busy[w] = trial.Tree, true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		delete(p.busy, w)
		p.mu.Unlock()
		p.freed.Broadcast()
	}()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return use(side{w, trial})
}

func (x *executor) pickLocked(tree string) *worktree {
	p := &x.pool
	if len(p.busy) >= x.Jobs {
		return nil
	}
	var spare *worktree
	limit := x.Jobs
	for _, w := range p.all {
		switch held := p.trees[w]; {
		case held == tree && p.busy[w]:
			return nil
		case held == tree:
			return w
		case x.hasSetup() && (held == x.Change.Before || held == x.Change.Sides.HeadTree):
			limit++ // the two sides keep theirs, so that setup runs once on each
		case !p.busy[w] && (spare == nil || p.trees[spare] == x.Change.Before || p.trees[spare] == x.Change.Sides.HeadTree):
			spare = w
		}
	}
	if len(p.all) >= limit {
		return spare
	}
	name := fmt.Sprint("w", len(p.all))
	p.all = append(p.all, &worktree{dir: filepath.Join(x.Work, name), scratch: filepath.Join(x.Work, name+"-scratch"), cache: filepath.Join(x.Cache, name)})
	return p.all[len(p.all)-1]
}

func (x *executor) hasSetup() bool {
	return x.Project.Setup != "" || x.Evidence.Plan != nil && x.Evidence.Plan.Setup != ""
}

// prepare checks the side's tree out and gives it the project's setup, unless that has been done.
func (x *executor) prepare(ctx context.Context, s side) error {
	if s.holds == s.Tree {
		return nil
	}
	if s.made == nil {
		if err := x.Store.Init(s.dir, x.Change.Sides.Before); err != nil {
			return err
		}
	}
	s.holds, s.problem, s.planned, s.unusable = "", "", false, ""
	for path := range s.made {
		if !isDependencies(path) {
			RemoveAll(filepath.Join(s.dir, path))
			delete(s.made, path)
		}
	}
	if _, err := git.Run(ctx, s.dir, "read-tree", "--reset", "-u", s.Tree); err != nil {
		return err
	}
	locks := x.locksIn(s.dir)
	if locks != s.locks {
		for path := range s.made {
			RemoveAll(filepath.Join(s.dir, path))
		}
		s.made, s.locks, s.installs = map[string]bool{}, locks, false
	}
	reused, err := x.reuseDependencies(s)
	if err != nil {
		return err
	}
	// Installing the same packages again for each site would take most of the budget.
	setUp := x.Project.Setup != "" && (!s.installs || s.Stage != evidence.Undone && s.DecoyOf == "")
	if setUp {
		if s.problem, err = x.setUp(ctx, s, x.Project.Setup, false); err != nil {
			return err
		}
	}
	if setUp || reused {
		changed, err := s.adopt(ctx)
		if err != nil {
			return err
		}
		s.installs = s.problem == "" && len(changed) == 0
		for path := range s.made {
			s.installs = s.installs && isDependencies(path)
		}
	}
	s.holds = s.Tree
	return nil
}

// preparePlan is prepare, and then the plan's setup.
func (x *executor) preparePlan(ctx context.Context, s side) (problem string, err error) {
	if err := x.prepare(ctx, s); err != nil || s.problem != "" || s.planned {
		return cmp.Or(s.problem, s.unusable), err
	}
	RemoveAll(s.scratch)
	if err := os.MkdirAll(s.scratch, 0o700); err != nil {
		return "", err
	}
	if line := x.Evidence.Plan.Setup; line != "" {
		if s.unusable, err = x.setUp(ctx, s, line, true); err != nil {
			return "", err
		}
		changed, err := s.adopt(ctx)
		if err != nil {
			return "", err
		}
		s.unusable = cmp.Or(s.unusable, x.altered("the plan's setup", changed))
	}
	s.planned = true
	return s.unusable, nil
}

func (x *executor) setUp(ctx context.Context, s side, line string, planned bool) (problem string, err error) {
	x.progress(Progress{Text: "Setting up " + describe(s.Trial)})
	err = x.inSandbox(func(box sandbox) error {
		env := box.env
		if planned {
			if env, err = x.planEnvironment(s, box); err != nil {
				return err
			}
		} else if home := lookup(x.Environ, "HOME"); home != "" { // trusted, and may need the user's registry
			env.passed = append(slices.Clone(env.passed), "npm_config_userconfig="+filepath.Join(home, ".npmrc"))
		}
		command := x.run(ctx, s.dir, env, x.timeout(), shell(line))
		x.record(func(r *evidence.Record) {
			r.Setups = append(r.Setups, evidence.Setup{Tree: s.Tree, Command: &command})
			if command.Exit != 0 || command.Problem != "" {
				said := x.Evidence.Artifacts[cmp.Or(command.Stderr, command.Stdout)]
				problem = "setup failed: " + cmp.Or(command.Problem, runners.Tail(string(said)), fmt.Sprint("it exited with ", command.Exit))
			}
		})
		return context.Cause(ctx)
	})
	return problem, err
}

// differences lists the tree's files that were changed, and the paths that are new, ignored or not.
func (w *worktree) differences(ctx context.Context) (changed, added []string, err error) {
	out, err := git.Run(ctx, w.dir, "ls-files", "-z", "-t", "--modified", "--others", "--directory")
	for record := range strings.SplitSeq(out, "\x00") {
		if path, ok := strings.CutPrefix(record, "? "); ok {
			added = append(added, strings.TrimSuffix(path, "/"))
		} else if path, ok := strings.CutPrefix(record, "C "); ok {
			changed = append(changed, path)
		}
	}
	return changed, added, err
}

// adopt makes what setup did part of the worktree's starting state.
func (w *worktree) adopt(ctx context.Context) (changed []string, err error) {
	changed, added, err := w.differences(ctx)
	for _, path := range added {
		w.made[path] = true
	}
	if err == nil && len(changed) > 0 {
		_, err = git.Run(ctx, w.dir, "add", "--update")
	}
	return changed, err
}

// restore takes back what a command did to the worktree, so that no try sees another's traces. A command that changed
// the code has shown nothing about it, and restore says so.
func (x *executor) restore(ctx context.Context, s side) (problem string, err error) {
	ctx = context.WithoutCancel(ctx) // the worktree is used again after the budget has run out
	changed, added, err := s.differences(ctx)
	for _, path := range added {
		if !s.made[path] {
			RemoveAll(filepath.Join(s.dir, path))
		}
	}
	if err == nil && len(changed) > 0 {
		_, err = git.Command{Dir: s.dir, Stdin: strings.Join(changed, "\x00")}.Run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin")
	}
	return x.altered("it", changed), err
}

func (x *executor) altered(who string, changed []string) string {
	for _, path := range changed {
		isCode := slices.Contains([]outline.Language{outline.Go, outline.JavaScript, outline.Python, outline.Rust}, outline.LanguageOf(path))
		if isCode || slices.ContainsFunc(x.Change.Files, func(f evidence.File) bool { return f.Path == path && f.Kind == evidence.Code }) {
			return fmt.Sprintf("%s changed %s, so what ran is not this side's code", who, path)
		}
	}
	return ""
}

func describe(trial evidence.Trial) string {
	if trial.DecoyOf != "" {
		return "a decoy of the " + string(trial.Stage) + " side"
	}
	return map[evidence.Stage]string{
		evidence.After: "the after side", evidence.Before: "the before side", evidence.Emptied: "the before side, with new declarations emptied",
		evidence.Old: "head, with base's tests", evidence.Baseline: "base", evidence.Undone: "head, with a site undone",
		evidence.Covered: "the after side, for coverage", evidence.Control: "the after side, without services",
	}[trial.Stage]
}
