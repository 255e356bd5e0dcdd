package judge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// Beside the runners' statuses, a test can have these on a tree.
const (
	unseen runners.Status = ""
	absent runners.Status = "absent" // from a run that was for it
	flaky  runners.Status = "flaky"
)

// Unit is a unit of a suite.
type Unit struct {
	Suite int
	Name  string
}

func unitOf(test evidence.TestID) Unit { return Unit{test.Suite, test.Unit} }

// try is a test's result in one run.
type try struct {
	runners.Result
	decoy bool
}

// tries are a test's results on one tree.
type tries []try

// status is the one that all tries share, decoys apart.
func (t tries) status() runners.Status {
	status := unseen
	for _, try := range t {
		switch {
		case try.decoy:
		case status == unseen:
			status = try.Status
		case failing(status) && failing(try.Status) && status != try.Status:
			status = runners.Crashed
		case status != try.Status:
			return flaky
		}
	}
	return status
}

// always reports whether there are at least n tries, decoys included, and all have the status.
func (t tries) always(status runners.Status, n int) bool {
	return len(t) >= n && !slices.ContainsFunc(t, func(try try) bool { return try.Status != status })
}

func (t tries) message() string {
	for _, try := range t {
		if try.Status != runners.Passed && try.Message != "" {
			return try.Message
		}
	}
	return ""
}

func failing(status runners.Status) bool {
	return status == runners.Failed || status == runners.Crashed
}

// unitRun is how a unit fared on a tree.
type unitRun struct {
	whole  bool // all its tests were asked for
	absent bool
	// broken says why its results do not count, and stopped that the cause lay outside the code: a time-out, a missing
	// tool or a failed setup.
	broken  string
	stopped bool
}

type treeResults struct {
	tests map[evidence.TestID]tries
	units map[Unit]unitRun
}

// Results are the tests' results, by tree. They can be added to as runs come in.
type Results struct {
	e     *evidence.Evidence
	trees map[string]treeResults
	added int
	// emptied are the trees of that stage which can stand for base.
	emptied []string
}

// NewResults reads the runs of a record.
func NewResults(e *evidence.Evidence) *Results {
	r := &Results{e: e, trees: map[string]treeResults{}}
	r.Update()
	return r
}

// Read parses a run's raw output.
func Read(e *evidence.Evidence, run evidence.Run) runners.Report {
	if len(run.Units) == 0 || run.Suite < 0 || run.Suite >= len(e.Record.Suites) {
		return runners.Report{}
	}
	if problem := cmp.Or(run.Problem, run.Command.Problem); problem != "" {
		report := runners.Report{Broken: map[string]string{}}
		for _, unit := range run.Units {
			report.Broken[unit] = problem
		}
		return report
	}
	return runners.Parse(e.Record.Suites[run.Suite], runners.Output{
		Units: run.Units, Dir: run.Command.Dir, Started: run.Command.Started, Exit: run.Command.Exit,
		Stdout: string(e.Artifacts[run.Command.Stdout]), Stderr: string(e.Artifacts[run.Command.Stderr]), Report: string(e.Artifacts[run.Report]),
	})
}

// Update reads the runs that the record has gained.
func (r *Results) Update() {
	for ; r.added < len(r.e.Record.Runs); r.added++ {
		if run := r.e.Record.Runs[r.added]; run.Stage != evidence.Covered {
			r.add(run)
		}
	}
	// Emptying must take out the change and no more. If it breaks what base could do, a failure there shows nothing.
	r.emptied = slices.DeleteFunc(slices.Clone(r.e.Record.Emptied), func(tree string) bool {
		for test, results := range r.trees[tree].tests {
			if results.status() == runners.Failed && r.baseline(test).status() == runners.Passed && !r.edited(test) {
				return true
			}
		}
		return false
	})
}

func (r *Results) add(run evidence.Run) {
	id, decoy := cmp.Or(run.DecoyOf, run.Tree), run.DecoyOf != ""
	if r.trees[id].tests == nil {
		r.trees[id] = treeResults{map[evidence.TestID]tries{}, map[Unit]unitRun{}}
	}
	tree, report, seen := r.trees[id], Read(r.e, run), map[evidence.TestID]bool{}
	for _, result := range report.Results {
		test := evidence.TestID{Suite: run.Suite, Unit: result.Unit, Name: result.Name}
		// What else a second run takes along is not what it was asked, and may lack the company that it needs.
		if seen[test] = true; len(run.Only) == 0 || slices.Contains(run.Only, test) {
			tree.tests[test] = append(tree.tests[test], try{result, decoy})
		}
	}
	for _, test := range run.Only {
		if !seen[test] && report.Broken[test.Unit] == "" {
			tree.tests[test] = append(tree.tests[test], try{runners.Result{Status: absent}, decoy})
		}
	}
	if len(run.Only) > 0 {
		return
	}
	for _, name := range run.Absent {
		tree.units[Unit{run.Suite, name}] = unitRun{whole: true, absent: true}
	}
	for _, name := range run.Units {
		unit := Unit{run.Suite, name}
		tree.units[unit] = unitRun{
			whole: true, broken: cmp.Or(tree.units[unit].broken, report.Broken[name]), stopped: run.Problem+run.Command.Problem != "",
		}
	}
}

// Ran reports whether all of a unit was run on a tree.
func (r *Results) Ran(tree string, unit Unit) bool { return r.trees[tree].units[unit].whole }

// Tries counts a test's results on a tree.
func (r *Results) Tries(tree string, test evidence.TestID) int { return len(r.on(tree, test)) }

func (r *Results) on(tree string, test evidence.TestID) tries { return r.trees[tree].tests[test] }

func (r *Results) changed(unit Unit) bool {
	return slices.Contains(r.e.Record.Suites[unit.Suite].Changed, unit.Name)
}

// side returns a test's results on a tree, with those on its twin: the tree that differs only in tests of other units.
func (r *Results) side(tree, twin string, test evidence.TestID) tries {
	if tree == twin || r.changed(unitOf(test)) {
		return r.on(tree, test)
	}
	return slices.Concat(r.on(twin, test), r.on(tree, test))
}

func (r *Results) after(test evidence.TestID) tries {
	return r.side(r.e.Record.Sides.HeadTree, r.e.Record.Change.Old, test)
}

func (r *Results) before(test evidence.TestID) tries {
	return r.side(r.e.Record.Change.Before, r.e.Record.Sides.BeforeTree, test)
}

func (r *Results) baseline(test evidence.TestID) tries {
	return r.on(r.e.Record.Sides.BeforeTree, test)
}

func (r *Results) old(test evidence.TestID) tries { return r.on(r.e.Record.Change.Old, test) }

// unitAfter is how a unit fared with head's code and tests.
func (r *Results) unitAfter(unit Unit) unitRun {
	if r.changed(unit) {
		return r.trees[r.e.Record.Sides.HeadTree].units[unit]
	}
	return r.trees[r.e.Record.Change.Old].units[unit]
}

// tests lists, in order, every test that base or head has.
func (r *Results) tests() []evidence.TestID {
	all, record := map[evidence.TestID]tries{}, r.e.Record
	for _, tree := range []string{record.Sides.BeforeTree, record.Sides.HeadTree, record.Change.Old} {
		maps.Copy(all, r.trees[tree].tests)
	}
	return sorted(all)
}

func sorted(tests map[evidence.TestID]tries) []evidence.TestID {
	return slices.SortedFunc(maps.Keys(tests), func(a, b evidence.TestID) int {
		return cmp.Or(a.Suite-b.Suite, cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Name, b.Name))
	})
}

// Affected lists the units that the change can affect.
func (r *Results) Affected() []Unit {
	var units []Unit
	for i, suite := range r.e.Record.Suites {
		for _, name := range suite.Affected {
			units = append(units, Unit{i, name})
		}
	}
	return units
}

// prior returns the tree that stands for the before side of a test, and its results there. That is an emptied tree where
// base's code lets the test reach no assertion, or fails it only for lack of a declaration.
func (r *Results) prior(test evidence.TestID) (tree string, results tries, emptied bool) {
	tree, results = r.e.Record.Change.Before, r.before(test)
	if status := results.status(); status == runners.Passed || status == runners.Skipped || status == flaky {
		return tree, results, false
	}
	for _, other := range r.emptied {
		switch status := r.on(other, test).status(); {
		case status == runners.Failed && results.status() == runners.Failed:
			return tree, results, false
		case status == runners.Failed, status == runners.Passed, status == flaky:
			return other, r.on(other, test), true
		}
	}
	return tree, results, false
}

// fixed reports whether a test is evidence: it always failed by an assertion before, and always passed after.
func (r *Results) fixed(test evidence.TestID) bool {
	_, before, _ := r.prior(test)
	return before.always(runners.Failed, r.e.Tries()) && r.after(test).always(runners.Passed, r.e.Tries())
}

// Undecided lists the units with a test that passes after, and of which no before has yet said yes or no. With
// doubt, a failure on base's own code is no answer either.
func (r *Results) Undecided(doubt bool) []Unit {
	var units []Unit
	for _, test := range r.tests() {
		_, before, emptied := r.prior(test)
		open := before.status() == unseen || before.status() == runners.Crashed
		if doubt && !emptied && before.status() == runners.Failed {
			open = !slices.ContainsFunc(r.emptied, func(tree string) bool { return r.on(tree, test).status() == runners.Failed })
		}
		if open && r.changed(unitOf(test)) && r.after(test).status() == runners.Passed {
			units = append(units, unitOf(test))
		}
	}
	return slices.Compact(units)
}

// Candidates lists the tests that so far failed before and passed after, by the tree that is their before.
func (r *Results) Candidates() map[string][]evidence.TestID {
	candidates := map[string][]evidence.TestID{}
	for _, test := range r.tests() {
		if tree, before, _ := r.prior(test); before.status() == runners.Failed && r.after(test).status() == runners.Passed {
			candidates[tree] = append(candidates[tree], test)
		}
	}
	return candidates
}

// Suspects lists the tests that fail on head and did not on base, and those that base passed and head does not.
func (r *Results) Suspects() (failed, lost []evidence.TestID) {
	for _, test := range r.tests() {
		base, after := r.baseline(test).status(), r.after(test).status()
		if failing(after) && !failing(base) {
			failed = append(failed, test)
		}
		if base == runners.Passed && after != runners.Passed && r.unitAfter(unitOf(test)).broken == "" {
			lost = append(lost, test)
		}
	}
	return failed, lost
}

// Guards lists the tests that pass on head and fail by an assertion on another tree: those for which that is sure, and
// those that have done so only once.
func (r *Results) Guards(tree string) (sure, once []evidence.TestID) {
	for _, test := range sorted(r.trees[tree].tests) {
		switch results := r.on(tree, test); {
		case results.status() != runners.Failed || r.after(test).status() != runners.Passed:
		case len(results) > 1 || r.fixed(test):
			sure = append(sure, test)
		default:
			once = append(once, test)
		}
	}
	return sure, once
}

// Breaks says what, short of an assertion, goes wrong on a tree and not on head.
func (r *Results) Breaks(tree string) string {
	for _, unit := range r.Affected() {
		if broken := r.trees[tree].units[unit].broken; broken != "" && r.unitAfter(unit).broken == "" {
			return broken
		}
	}
	for _, test := range sorted(r.trees[tree].tests) {
		if r.on(tree, test).status() == runners.Crashed && r.after(test).status() == runners.Passed {
			return test.String() + " crashes: " + r.on(tree, test).message()
		}
	}
	return ""
}

// Named lists the tests on head that a row means by a name: the whole of it, or its last parts.
func (r *Results) Named(name string) []evidence.TestID {
	return slices.DeleteFunc(r.tests(), func(test evidence.TestID) bool { return !names(name, test) || len(r.after(test)) == 0 })
}
