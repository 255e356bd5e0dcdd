package judge

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// judgeUnits checks that every unit which the change can affect was run, on base and on head.
func (j *judge) judgeUnits() {
	record := j.Record
	for _, unit := range j.results.Affected() {
		base, old, after := j.results.trees[record.Sides.BeforeTree].units[unit], j.results.trees[record.Change.Old].units[unit], j.results.unitAfter(unit)
		name := j.unitName(unit)
		switch {
		case !base.whole || !old.whole || !after.whole:
			j.lacks("%s can be affected by the change, and was not run.", name)
		case after.broken != "" && old.broken != "" && base.broken == "" && !base.absent && !after.stopped:
			j.refute("%s worked on base, and does not on head: %s", name, after.broken)
		case after.broken != "" && base.broken == "":
			j.lacks("%s gives no result on head: %s", name, after.broken)
		case after.broken != "", old.broken != "" && (base.broken != "" || old.stopped):
			j.unless(unit.Name, "%s can be affected by the change, and its tests could not be run: %s. If it needs dependencies, give the project file a setup.",
				name, strings.TrimSuffix(cmp.Or(after.broken, old.broken), "."))
		}
	}
	for _, file := range record.Orphans {
		j.unless(path.Dir(file), "No runner that Drover knows takes the tests in %s, such as %s. Name their command under test in base's .drover/project.yaml.",
			path.Dir(file)+"/", path.Base(record.Orphans[slices.IndexFunc(record.Orphans, func(f string) bool { return path.Dir(f) == path.Dir(file) })]))
	}
	for _, f := range record.Change.Files {
		if f.Harness {
			j.unless(f.Path, "The change alters how tests are run or judged, in %s, and the old form cannot be tried.", f.Path)
		}
	}
}

func (j *judge) unitName(unit Unit) string {
	if suite := j.Record.Suites[unit.Suite]; unit.Name == "." {
		return "`" + runners.Line(suite) + "`"
	}
	return unit.Name
}

// judgeTests accounts for every test of base and of head.
func (j *judge) judgeTests() {
	r := j.results
	var fixed, idle, expectations, lost, weakened, broke []evidence.TestID
	for _, test := range r.tests() {
		base, old, after := r.baseline(test).status(), r.old(test).status(), r.after(test).status()
		existed := base == runners.Passed || failing(base) || base == unseen && (old == runners.Passed || failing(old))
		if base == runners.Passed && old == runners.Passed {
			j.OldPassed++
		}
		switch {
		case base == flaky && after != runners.Passed:
			j.note("%s flips between tries on base already, so it shows nothing.", test)
		case after == flaky:
			j.Flaky = append(j.Flaky, test.String())
			j.unless(test.String(), "%s flips between tries on head: %s", test, cmp.Or(r.after(test).message(), "it does not always run"))
		case failing(after) && failing(base) && (!r.edited(test) || r.failsAlike(test)):
			j.note("%s fails on both sides.", test)
		case failing(after) && (failing(base) || base == unseen && existed && !r.edited(test)):
			j.unless(test.String(), "%s fails on head, and is not known to pass on base: %s", test, r.after(test).message())
		case failing(after):
			broke = append(broke, test)
		case after == runners.Passed:
			oldBroken := r.trees[j.Record.Change.Old].units[unitOf(test)].broken != "" && old == unseen
			differs := existed && old != runners.Passed && (!oldBroken || r.edited(test))
			if r.fixed(test) {
				fixed = append(fixed, test)
				if differs {
					expectations = append(expectations, test)
				}
			} else if differs {
				weakened = append(weakened, test)
			} else if _, before, _ := r.prior(test); !existed || before.status() != runners.Passed && !oldBroken {
				idle = append(idle, test)
			}
		case existed && r.unitAfter(unitOf(test)).broken == "" && !j.moved(test):
			lost = append(lost, test)
		case after == runners.Skipped && base == unseen:
			idle = append(idle, test)
		}
	}
	j.report(fixed, idle, broke)
	for _, test := range innermost(expectations) {
		j.Expectations = append(j.Expectations, Expectation{test.String(), cmp.Or(r.old(test).message(), "it does not build against the new code")})
		if j.kept() && failing(r.old(test).status()) {
			j.refute("The claim is that behaviour is kept, and %s had to be changed to pass.", test)
		} else if j.kept() {
			j.unlessTest(test, "The claim is that behaviour is kept, and the old form of %s cannot be run to show that.", test)
		}
	}
	for _, test := range outermost(lost) {
		how := "was removed"
		if r.after(test).status() == runners.Skipped {
			how = "is now skipped"
		}
		if failing(r.old(test).status()) {
			how += ", and its old form fails on head"
		}
		j.unlessTest(test, "The old test %s %s. Bring it back.", test, how)
	}
	for _, test := range innermost(weakened) {
		j.unlessTest(test, "The old form of %s no longer passes (%s), and its new form does not fail before, so it may have been weakened.",
			test, cmp.Or(r.old(test).message(), r.trees[j.Record.Change.Old].units[unitOf(test)].broken, "it does not run"))
	}
}

// report makes rows of the tests that the change brought or turned. With a plan, its rows stand in their place.
func (j *judge) report(fixed, idle, broke []evidence.TestID) {
	row := func(test evidence.TestID, status, detail string) {
		if j.Plan == nil {
			j.Rows = append(j.Rows, api.ProofRow{
				ID: test.String(), Status: status, Level: api.LevelUnit, Expect: plan.Fixed, Optional: status == api.RowIncomplete,
				Detail: detail, Values: []api.ProofValue{j.testValue("result", test)},
			})
		}
	}
	for _, test := range innermost(broke) {
		was := "fails on head"
		if j.results.baseline(test).status() == runners.Passed {
			was = "passed on base and fails on head"
		}
		j.Failed = true
		j.refute("%s %s: %s", test, was, j.results.after(test).message())
		row(test, api.RowFailed, "It "+was+".")
	}
	for _, test := range innermost(fixed) {
		detail := ""
		if _, _, emptied := j.results.prior(test); emptied {
			detail = "Before is base with the new declarations emptied."
		}
		row(test, api.RowPassed, detail)
	}
	for _, test := range innermost(idle) {
		if !slices.ContainsFunc(fixed, func(other evidence.TestID) bool { return inside(other, test) }) {
			row(test, api.RowIncomplete, "It "+j.whyNotFixed(test)+".")
		}
		if _, before, _ := j.results.prior(test); before.status() == flaky {
			j.Flaky = append(j.Flaky, test.String())
		}
	}
}

// whyNotFixed says why a test that does not fail on head is no evidence.
func (j *judge) whyNotFixed(test evidence.TestID) string {
	_, before, emptied := j.results.prior(test)
	after := j.results.after(test)
	switch status := before.status(); {
	case after.status() == runners.Skipped:
		return "is skipped"
	case after.status() == flaky || status == flaky:
		return "flips between tries"
	case status == runners.Passed && emptied:
		return "passes even with the new code emptied, so it asserts nothing about it"
	case status == runners.Passed:
		return "passes on both sides, so it proves nothing"
	case status == runners.Skipped:
		return "is skipped on the before side"
	case status == runners.Crashed:
		return fmt.Sprintf("crashes before, which is not a failed assertion (%s); have it catch the fault and assert", before.message())
	case status == runners.Failed && (!before.always(runners.Failed, 0) || !after.always(runners.Passed, 0)):
		return "gives another result when only comments are added, so it is flaky or reads the source instead of running it"
	case status == runners.Failed:
		return "could not be run again to confirm its result"
	}
	why := j.results.trees[j.Record.Change.Before].units[unitOf(test)].broken
	for _, tree := range j.Record.Emptied {
		if results := j.results.on(tree, test); results.status() == runners.Crashed {
			return fmt.Sprintf("crashes with the new code emptied (%s); have it first assert that there is a result", results.message())
		}
		why = cmp.Or(j.results.trees[tree].units[unitOf(test)].broken, why)
	}
	return "does not run on base, and no before could be made on which it does: " + cmp.Or(why, "it is not there")
}

func (j *judge) testValue(name string, test evidence.TestID) api.ProofValue {
	show := func(t tries) string {
		return strings.TrimSuffix(cmp.Or(string(t.status()), "not run")+": "+t.message(), ": ")
	}
	_, before, _ := j.results.prior(test)
	return api.ProofValue{Name: name, Before: show(before), After: show(j.results.after(test))}
}

// testRow judges a row that names tests.
func (j *judge) testRow(row plan.Row) (result rowResult) {
	for _, name := range row.Tests {
		tests := j.results.Named(name)
		if len(tests) == 0 {
			result.lacks("no test that ran on head is named %q", name)
		}
		anyFixed := slices.ContainsFunc(tests, j.results.fixed)
		for _, test := range tests {
			result.Values = append(result.Values, j.testValue(test.String(), test))
			_, before, _ := j.results.prior(test)
			switch after := j.results.after(test); {
			case failing(after.status()):
				result.fails("%s fails on head: %s", test, after.message())
			case after.status() != runners.Passed, row.Expect == plan.Fixed && !anyFixed:
				result.lacks("%s %s", test, j.whyNotFixed(test))
			case row.Expect == plan.Kept && before.status() != runners.Passed:
				result.lacks("%s does not pass on the before side, so it does not show that anything is kept", test)
			}
		}
	}
	return result
}

// edited reports whether the change touched a test, or what it shares with others.
func (r *Results) edited(test evidence.TestID) bool {
	if !r.changed(unitOf(test)) {
		return false
	}
	words := strings.FieldsFunc(test.Name, func(r rune) bool { return strings.ContainsRune(":/[ ", r) })
	runner := r.e.Record.Suites[test.Suite].Runner
	return slices.ContainsFunc(r.e.Record.Change.Files, func(f evidence.File) bool {
		here := f.Path == test.Unit || path.Dir(f.Path) == test.Unit || !runners.IsTest(f.Path) || runner == runners.Cargo || runner == runners.JUnit
		return f.Tests && here && (f.Shared || f.Added && f.Path == test.Unit || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(f.Edited, word) }))
	})
}

// failsAlike reports whether a test fails on head just as on base, in its old form and its new.
func (r *Results) failsAlike(test evidence.TestID) bool {
	was := r.baseline(test).message()
	return was != "" && r.old(test).message() == was && r.after(test).message() == was
}

// moved reports whether a test that still passes in its old form has only gone to another file.
func (j *judge) moved(test evidence.TestID) bool {
	return j.results.old(test).status() == runners.Passed && slices.ContainsFunc(j.results.Named(test.Name), func(other evidence.TestID) bool {
		return other.Name == test.Name && other != test && len(j.results.baseline(other)) == 0 && j.results.after(other).status() == runners.Passed
	})
}

// names reports whether a name is a test's: all of it or its last parts, with or without its parameters.
func names(name string, test evidence.TestID) bool {
	plain, _, _ := strings.Cut(test.String(), "[")
	return slices.ContainsFunc([]string{test.String(), plain}, func(id string) bool {
		return id == name || strings.HasSuffix(id, "::"+name) || strings.HasSuffix(id, " > "+name)
	})
}

// inside reports whether a test is a subtest of another.
func inside(test, outer evidence.TestID) bool {
	rest, ok := strings.CutPrefix(test.Name, outer.Name)
	return ok && unitOf(test) == unitOf(outer) && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, " > "))
}

func innermost(tests []evidence.TestID) []evidence.TestID {
	return slices.DeleteFunc(slices.Clone(tests), func(test evidence.TestID) bool {
		return slices.ContainsFunc(tests, func(other evidence.TestID) bool { return inside(other, test) })
	})
}

func outermost(tests []evidence.TestID) []evidence.TestID {
	return slices.DeleteFunc(slices.Clone(tests), func(test evidence.TestID) bool {
		return slices.ContainsFunc(tests, func(other evidence.TestID) bool { return inside(test, other) })
	})
}
