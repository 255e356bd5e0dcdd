package proof

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/bundle"
	"github.com/drover-dev/drover/internal/proof/change"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/execute"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// session is one call's hold on a repository and on a folder to work in.
type session struct {
	Machine
	dir    string // the home's folder for proofs
	slot   string // one that only this session uses, for now
	lock   *flock.Flock
	keeper *process.Keeper // if it is our own
	store  *change.Store
}

func proofsDir(m Machine) string { return m.Home.Path("proofs") }

// open takes the first free slot. Its path is the same from proof to proof because build caches go by path, and so that
// the next proof clears up after one that was killed.
func open(ctx context.Context, m Machine, dir string) (_ *session, err error) {
	repo, err := git.Inspect(ctx, cmp.Or(dir, "."))
	if err != nil {
		return nil, CallError{err}
	}
	if err := cmp.Or(m.Home.Create(), os.MkdirAll(filepath.Join(proofsDir(m), "slots"), 0o700)); err != nil {
		return nil, err
	}
	s := &session{Machine: m}
	if s.dir, err = filepath.EvalSymlinks(proofsDir(m)); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(s.dir, ".gitignore"), []byte("*\n"), 0o600); err != nil { // a home can be in a checkout
		return nil, err
	}
	for n, locked := 0, false; !locked; n++ {
		s.slot = filepath.Join(s.dir, "slots", strconv.Itoa(n))
		s.lock = flock.New(s.slot + ".lock")
		if locked, err = s.lock.TryLock(); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if s.Keeper == nil {
		if s.keeper, err = process.NewKeeper(filepath.Join(s.slot, "processes")); err != nil {
			return nil, err
		}
		s.Keeper = s.keeper
	}
	if s.Environ == nil {
		s.Environ = os.Environ()
	}
	if s.Jobs < 1 {
		s.Jobs = min(runtime.GOMAXPROCS(0), 4)
	}
	execute.RemoveAll(s.work())
	s.store, err = change.NewStore(ctx, repo, filepath.Join(s.work(), "store"))
	return s, err
}

func (s *session) work() string { return filepath.Join(s.slot, "work") }

func (s *session) close() {
	if s.keeper != nil {
		s.keeper.Close()
	}
	execute.RemoveAll(s.work())
	s.lock.Close()
}

// draft is a proof for which nothing has run yet.
type draft struct {
	*session
	*evidence.Evidence
	change  *change.Change
	project project.File
}

// begin reads a call's plan and compares its sides.
func (s *session) begin(ctx context.Context, o Options) (*draft, error) {
	if o.Level != "" && o.Level.Rank() == 0 {
		return nil, CallError{fmt.Errorf("the level must be unit, scripted, runtime or live, not %q", o.Level)}
	}
	record := &evidence.Record{Settings: evidence.Settings{Strict: o.Strict, Level: o.Level, Accepted: o.Accept, Budget: cmp.Or(o.Budget, 10*time.Minute)}}
	if o.Plan != "" {
		file, err := filepath.Abs(absolute(o.Dir, o.Plan))
		if err == nil {
			file, err = filepath.EvalSymlinks(file)
		}
		if err != nil {
			return nil, CallError{fmt.Errorf("cannot read the plan: %w", err)}
		}
		folder, err := plan.Freeze(file)
		if err != nil {
			return nil, CallError{fmt.Errorf("cannot read the plan: %w", err)}
		}
		record.Plan = &folder
		if rel, err := filepath.Rel(s.store.Repo.Top, file); err == nil && filepath.IsLocal(rel) {
			record.Settings.PlanPath = rel
		}
	}
	var skipped []string
	var err error
	if record.Sides, skipped, err = s.store.Sides(ctx, o.Base, o.Head); err != nil {
		return nil, CallError{err}
	}
	for _, file := range skipped {
		record.Notes = append(record.Notes, "Head leaves out "+file+", which is huge, unreadable or a repository of its own.")
	}
	return s.compare(ctx, record)
}

func absolute(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}

// compare fills in all of a record that follows from its sides and its plan.
func (s *session) compare(ctx context.Context, record *evidence.Record) (d *draft, err error) {
	d = &draft{session: s, Evidence: &evidence.Evidence{Record: record, Artifacts: map[evidence.Artifact][]byte{}}}
	record.Drover, record.System, record.Started = api.Version(), runtime.GOOS+"/"+runtime.GOARCH, time.Now().UTC()
	trees, rules := &runners.Trees{}, change.Rules{Plan: record.Plan, PlanPath: record.Settings.PlanPath}
	if record.Plan != nil {
		if d.Plan, err = plan.Parse(*record.Plan); err != nil {
			return nil, CallError{err}
		}
		for _, row := range d.Plan.Rows {
			trees.Named = append(trees.Named, row.Tests...)
		}
	}
	base, err := s.store.List(ctx, record.Sides.BeforeTree)
	if err != nil {
		return nil, err
	}
	if d.project, err = s.projectIn(ctx, base, record.Sides.BaseName); err != nil {
		return nil, err
	}
	record.Project, d.Policy, rules.Project = d.Add(d.project.Content, ".txt"), d.project.Proof, d.project
	if d.change, err = change.Analyse(ctx, s.store, record.Sides, base, rules); err != nil {
		return nil, err
	}
	record.Change, trees.Changed, trees.Project = d.change.Change, d.change.Files, d.project.Test
	trees.Paths = d.change.Paths
	wanted := slices.DeleteFunc(slices.Clone(trees.Paths), func(file string) bool { return !runners.Wants(file) })
	if trees.Head, err = s.store.Read(ctx, d.change.Head, wanted); err != nil {
		return nil, err
	}
	if trees.Base, err = s.store.Read(ctx, base, slices.DeleteFunc(wanted, func(file string) bool { return base[file] == d.change.Head[file] })); err != nil {
		return nil, err
	}
	record.Suites, record.Orphans = runners.Select(trees)
	return d, nil
}

// projectIn reads a tree's project file. A misspelt key in it is an error here, since it may be a rule that would go unheeded.
func (s *session) projectIn(ctx context.Context, tree change.Listing, name string) (project.File, error) {
	texts, err := s.store.Read(ctx, tree, []string{project.Path})
	if _, has := tree[project.Path]; err != nil || !has {
		return project.File{}, err
	}
	text, readable := texts[project.Path]
	if !readable {
		return project.File{}, CallError{fmt.Errorf("%s:%s must be a file of text", name, project.Path)}
	}
	f, err := project.Parse(name+":"+project.Path, []byte(text))
	if err == nil && len(f.Warnings) > 0 {
		err = fmt.Errorf("%s; a proof ignores nothing there, so mend it on %s first", f.Warnings[0], name)
	}
	if err != nil {
		return f, CallError{err}
	}
	return f, nil
}

func (d *draft) preview() Preview {
	used := d.project
	used.Scripts = nil
	p := Preview{Untrusted: !project.Trusted(d.Home, d.store.Repo.Project, used)}
	add := func(list *[]string, items ...string) {
		for _, item := range items {
			if item != "" && !slices.Contains(*list, item) {
				*list = append(*list, item)
			}
		}
	}
	add(&p.Commands, d.project.Setup)
	for _, suite := range d.Record.Suites {
		add(&p.Commands, runners.Line(suite))
	}
	var drivers map[string][]byte
	if d.Plan != nil {
		add(&p.Commands, d.Plan.Commands()...)
		for _, row := range d.Plan.Rows {
			add(&p.Borrows, row.Borrows()...)
		}
		p.Issue, drivers = d.Plan.Issue, maps.Clone(d.Record.Plan.Files)
	}
	all, _ := json.Marshal([]any{p.Commands, p.Borrows, p.Issue, drivers})
	p.Digest = bundle.Digest(all)
	return p
}

// allowed checks that what is about to run is what the caller agreed to.
func (d *draft) allowed(o Options) error {
	switch p := d.preview(); {
	case o.Previewed != "" && o.Previewed != p.Digest:
		return CallError{errors.New("the plan or the commands changed after they were shown; ask for the proof again")}
	case p.Untrusted && !o.Trust:
		return CallError{fmt.Errorf("%s on %s has commands that are not trusted; a person can read them with: drover trust --base %s",
			project.Path, d.Record.Sides.BaseName, d.Record.Sides.Before[:12])}
	}
	return nil
}

func (d *draft) job(lend bool) execute.Job {
	return execute.Job{
		Store: d.store, Change: d.change, Project: d.project, Evidence: d.Evidence, Lend: lend,
		Work: d.work(), Cache: filepath.Join(d.slot, "cache"), Keeper: d.Keeper, Environ: d.Environ, Jobs: d.Jobs, Progress: d.Progress,
	}
}
