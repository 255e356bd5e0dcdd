// Package execute gathers a proof's evidence. It runs tests and rows in throwaway worktrees and records all that they
// do. It asks the judge what is still open, and concludes nothing itself.
package execute

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/browser"
	"github.com/drover-dev/drover/internal/proof/change"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// Progress is a step that has begun.
type Progress struct {
	Text string
	// Done and Total count sites, while those are being undone.
	Done, Total int
}

// Job is a proof to gather the evidence for.
type Job struct {
	Store   *change.Store
	Change  *change.Change
	Project project.File // base's
	// Evidence has its record filled in as far as the suites. The rest is added to it.
	Evidence *evidence.Evidence
	// Rows, if set, limits the work to these rows of the plan.
	Rows []string
	Lend bool

	// Work is an empty folder, and Cache is one that later proofs use again.
	Work, Cache string
	Keeper      *process.Keeper
	Environ     []string
	Jobs        int
	Progress    func(Progress)
}

type executor struct {
	Job
	env        environment
	locks      []string
	pool       pool
	overBudget bool

	links, versions sync.Map
	reporting       sync.Mutex // held during a call of Progress

	browsing sync.Mutex // covers browser
	browser  *browser.Browser

	mu       sync.Mutex // covers Evidence's runs, attempts and artifacts, and the fields below
	results  *judge.Results
	outcomes []judge.Outcome // of the record's attempts
	secrets  []string
	slowest  time.Duration            // of the test runs
	took     map[string]time.Duration // each row's slowest attempt on the after side
}

func begin(job Job) (*executor, error) {
	x := &executor{Job: job, results: judge.NewResults(job.Evidence), took: map[string]time.Duration{}}
	x.pool.freed, x.pool.trees, x.pool.busy = sync.NewCond(&x.pool.mu), map[*worktree]string{}, map[*worktree]bool{}
	x.locks = x.findLocks()
	var secrets []string
	x.env, secrets = scrubbed(job.Environ)
	for _, secret := range secrets {
		x.hide(secret)
	}
	return x, os.CopyFS(job.Work, runners.Plugins)
}

// Gather runs everything that the proof needs. An error means that Drover could not go on, never that a command failed.
func Gather(ctx context.Context, job Job) error {
	x, err := begin(job)
	if err != nil {
		return err
	}
	defer func() {
		if x.browser != nil {
			x.browser.Close()
		}
	}()
	for _, phase := range []func(context.Context) error{x.runSides, x.runEmptied, x.confirmTests, x.confirmRows, x.undoSites, x.measure} {
		if err := phase(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

// Tests runs the changed tests on one tree, and nothing else.
func Tests(ctx context.Context, job Job, tree string) error {
	x, err := begin(job)
	if err != nil {
		return err
	}
	return x.on(ctx, evidence.Trial{Stage: evidence.After, Tree: tree}, func(s side) error { return x.runUnits(ctx, s, x.changedUnits()) })
}

func (x *executor) record(add func(*evidence.Record)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	add(x.Evidence.Record)
}

func (x *executor) read(look func(*judge.Results)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.results.Update()
	look(x.results)
}

func (x *executor) judgment() (j judge.Judgment) {
	x.read(func(r *judge.Results) { j = r.Judge() })
	return j
}

func (x *executor) note(text string) {
	x.record(func(r *evidence.Record) {
		if !slices.Contains(r.Notes, text) {
			r.Notes = append(r.Notes, text)
		}
	})
}

func (x *executor) progress(p Progress) {
	if x.Progress != nil {
		x.reporting.Lock()
		defer x.reporting.Unlock()
		x.Progress(p)
	}
}

func (x *executor) timeout() time.Duration { return cmp.Or(x.Project.Proof.Timeout, 15*time.Minute) }

func (x *executor) changedUnits() []judge.Unit {
	return slices.DeleteFunc(x.results.Affected(), func(unit judge.Unit) bool {
		return !slices.Contains(x.Evidence.Record.Suites[unit.Suite].Changed, unit.Name)
	})
}

// observedRows are the rows that run a command or a browser.
func (x *executor) observedRows() []plan.Row {
	return slices.DeleteFunc(slices.Clone(x.Evidence.Planned()), func(row plan.Row) bool {
		return len(row.Tests) > 0 || x.Rows != nil && !slices.Contains(x.Rows, row.ID)
	})
}

func (x *executor) after() evidence.Trial {
	return evidence.Trial{Stage: evidence.After, Tree: x.Change.Sides.HeadTree}
}

// runSides runs head's tests and the rows on both sides, and base's tests on base and on head.
func (x *executor) runSides(ctx context.Context) error {
	changed, affected := x.changedUnits(), x.results.Affected()
	if x.Rows != nil && x.Evidence.Plan != nil {
		affected = changed
	}
	type work struct {
		trial evidence.Trial
		units []judge.Unit
		rows  []plan.Row
	}
	var all []work
	for _, w := range []work{
		{x.after(), changed, x.observedRows()},
		{evidence.Trial{Stage: evidence.Before, Tree: x.Change.Before}, changed, x.observedRows()},
		{evidence.Trial{Stage: evidence.Old, Tree: x.Change.Old}, affected, nil},
		{evidence.Trial{Stage: evidence.Baseline, Tree: x.Change.Sides.BeforeTree}, affected, nil},
	} {
		if i := slices.IndexFunc(all, func(other work) bool { return other.trial.Tree == w.trial.Tree }); i >= 0 {
			all[i].units = slices.Concat(all[i].units, w.units)
		} else {
			all = append(all, w)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(x.Jobs)
	for _, w := range all {
		group.Go(func() error {
			return x.on(ctx, w.trial, func(s side) error {
				err := x.runUnits(ctx, s, w.units)
				for _, row := range w.rows {
					if err == nil {
						err = x.attempts(ctx, s, row, func(judge.Outcome) bool { return false })
					}
				}
				return err
			})
		})
	}
	return group.Wait()
}

// runEmptied finds a before for the tests that use what base does not declare.
func (x *executor) runEmptied(ctx context.Context) error {
	doubt := x.Change.TestsUseNewFunctions()
	undecided := func() (units []judge.Unit) {
		x.read(func(r *judge.Results) { units = r.Undecided(doubt) })
		return units
	}
	if len(undecided()) == 0 {
		return nil
	}
	for tree, err := range x.Change.Emptied(ctx) {
		if err != nil {
			return err
		}
		units := undecided()
		x.record(func(r *evidence.Record) { r.Emptied = append(r.Emptied, tree) })
		err := x.on(ctx, evidence.Trial{Stage: evidence.Emptied, Tree: tree}, func(s side) error { return x.runUnits(ctx, s, units) })
		if err != nil || len(undecided()) == 0 {
			return err
		}
	}
	return nil
}

// confirmTests runs again whatever would decide the verdict. It runs one thing at a time, since a test that failed
// may only have met its twin from the other side, on a fixed port or file.
func (x *executor) confirmTests(ctx context.Context) (err error) {
	var candidates map[string][]evidence.TestID
	var failed, lost, green []evidence.TestID
	x.read(func(r *judge.Results) {
		candidates = r.Candidates()
		failed, lost = r.Suspects()
	})
	again := func(trial evidence.Trial, tests []evidence.TestID) {
		if err == nil && len(tests) > 0 {
			err = x.on(ctx, trial, func(s side) error { return x.runTests(ctx, s, tests, "") })
		}
	}
	// The last try is on a decoy. Should that not build, a plain one takes its place.
	last := func(trial evidence.Trial, tests []evidence.TestID) {
		if err != nil || len(tests) == 0 {
			return
		}
		var decoy evidence.Trial
		decoy, err = x.decoy(ctx, trial)
		had := map[evidence.TestID]int{}
		x.read(func(r *judge.Results) {
			for _, test := range tests {
				had[test] = r.Tries(trial.Tree, test)
			}
		})
		again(decoy, tests)
		x.read(func(r *judge.Results) {
			tests = slices.DeleteFunc(slices.Clone(tests), func(test evidence.TestID) bool { return r.Tries(trial.Tree, test) > had[test] })
		})
		again(trial, tests)
	}
	befores := slices.Sorted(maps.Keys(candidates))
	for _, tree := range befores {
		green = append(green, candidates[tree]...)
	}
	for range x.Evidence.Tries() - 2 {
		for _, tree := range befores {
			again(evidence.Trial{Stage: evidence.Before, Tree: tree}, candidates[tree])
		}
		again(x.after(), slices.Concat(green, failed))
	}
	last(x.after(), green)
	for _, tree := range befores {
		last(evidence.Trial{Stage: evidence.Before, Tree: tree}, candidates[tree])
	}
	again(evidence.Trial{Stage: evidence.Baseline, Tree: x.Change.Sides.BeforeTree}, lost)
	return err
}

// decoy returns the decoy of a trial, or the trial itself if its files take no comments.
func (x *executor) decoy(ctx context.Context, trial evidence.Trial) (evidence.Trial, error) {
	tree, err := x.Change.Decoy(ctx, trial.Tree, trial.Stage)
	if err == nil && tree != trial.Tree {
		trial.Tree, trial.DecoyOf = tree, trial.Tree
	}
	return trial, err
}

// confirmRows tries each row that looks good without its services, where it must fail, and on a decoy of each side.
func (x *executor) confirmRows(ctx context.Context) error {
	var controlled, fixed []plan.Row
	x.read(func(*judge.Results) {
		for _, row := range x.observedRows() {
			if !slices.Contains(x.outcomesLocked(row, x.after()), judge.Holds) {
				continue
			}
			if row.NeedsService() {
				controlled = append(controlled, row)
			}
			if row.Expect == plan.Fixed && !x.sometimesLocked(row) && row.Level != api.LevelLive {
				fixed = append(fixed, row)
			}
		}
	})
	group, ctx := errgroup.WithContext(ctx)
	try := func(trial evidence.Trial, rows []plan.Row, enough func(judge.Outcome) bool) {
		for _, row := range rows {
			group.Go(func() error { return x.on(ctx, trial, func(s side) error { return x.attempts(ctx, s, row, enough) }) })
		}
	}
	if len(fixed) > 0 {
		before, err := x.decoy(ctx, evidence.Trial{Stage: evidence.Before, Tree: x.Change.Before})
		if err != nil {
			return err
		}
		after, err := x.decoy(ctx, x.after())
		if err != nil {
			return err
		}
		try(before, fixed, func(o judge.Outcome) bool { return o == judge.Fails })
		try(after, fixed, func(o judge.Outcome) bool { return o == judge.Holds })
	}
	try(evidence.Trial{Stage: evidence.Control, Tree: x.Change.Sides.HeadTree}, controlled, func(judge.Outcome) bool { return true })
	return group.Wait()
}

// sometimesLocked reports whether a row's fault shows only in some attempts, as a race does.
func (x *executor) sometimesLocked(row plan.Row) bool {
	return row.Expect == plan.Fixed && slices.Contains(x.outcomesLocked(row, evidence.Trial{Tree: x.Change.Before}), judge.Holds)
}
