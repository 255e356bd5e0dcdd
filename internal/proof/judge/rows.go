package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/picture"
	"github.com/drover-dev/drover/internal/proof/plan"
)

// rowResult is a row being judged. It keeps the first of its worst faults.
type rowResult struct {
	api.ProofRow
	heldBefore bool
}

func (r *rowResult) fails(format string, args ...any) {
	if r.Status != api.RowFailed {
		r.Status, r.Detail = api.RowFailed, fmt.Sprintf(format, args...)
	}
}

func (r *rowResult) lacks(format string, args ...any) {
	if r.Status == "" {
		r.Status, r.Detail = api.RowIncomplete, fmt.Sprintf(format, args...)
	}
}

func (j *judge) judgeRows() {
	for _, row := range j.Plan.Rows {
		var result rowResult
		if len(row.Tests) > 0 {
			result = j.testRow(row)
		} else {
			result = j.observedRow(row)
		}
		result.ID, result.Title, result.Level, result.Expect, result.Optional = row.ID, row.Title, row.Level, row.Expect, row.Optional
		switch result.Status = cmp.Or(result.Status, api.RowPassed); {
		case result.Status == api.RowFailed && (!row.Optional || row.Expect == plan.Kept && result.heldBefore):
			j.Failed = true
			j.refute("Row %s: %s.", row.ID, result.Detail)
		case result.Status == api.RowIncomplete && !row.Optional:
			j.lacks("Row %s: %s.", row.ID, result.Detail)
		}
		j.Rows = append(j.Rows, result.ProofRow)
	}
}

// observe reads some of the attempts of a row.
func (j *judge) observe(row plan.Row, pick func(evidence.Attempt) bool) []Observation {
	var all []Observation
	for i, attempt := range j.Record.Attempts {
		if attempt.Row == row.ID && pick(attempt) {
			if j.Observations[i].Outcome == "" {
				j.Observations[i] = Observe(j.Evidence, row, attempt)
			}
			all = append(all, j.Observations[i])
		}
	}
	return all
}

func on(tree string) func(evidence.Attempt) bool {
	return func(a evidence.Attempt) bool { return a.Tree == tree && a.Stage != evidence.Control }
}

func having(all []Observation, outcomes ...Outcome) []Observation {
	return slices.DeleteFunc(slices.Clone(all), func(o Observation) bool { return !slices.Contains(outcomes, o.Outcome) })
}

// observedRow judges a row that runs a command or a browser.
func (j *judge) observedRow(row plan.Row) (result rowResult) {
	before, after := j.observe(row, on(j.Record.Change.Before)), j.observe(row, on(j.Record.Sides.HeadTree))
	if len(after) < row.Attempts || len(before) < row.Attempts {
		result.lacks("it was not run %d times on each side", row.Attempts)
		return result
	}
	result.heldBefore = len(having(before, Holds)) > 0
	typo := unknownField(row, slices.Concat(before, after))
	for _, o := range after {
		switch {
		case o.Outcome == Fails && typo == "":
			result.fails("on the after side, %s", o.Why)
		case o.Outcome == NoData && o.lacking != nil && slices.ContainsFunc(before, func(b Observation) bool { return o.lacking.Present(b.input) }):
			result.fails("the before side has %s, and the after side does not", o.lacking)
		case o.Outcome == NoData, o.Outcome == Errored:
			result.lacks("on the after side, %s", o.Why)
		}
	}
	if exercised := len(having(after, Holds, Fails)); exercised < row.MinExercised {
		result.lacks("%d of %d attempts on the after side exercised the case, and it needs %d (%s)",
			exercised, len(after), row.MinExercised, cmp.Or(append(whys(after), "")...))
	}
	if typo != "" {
		result.lacks("neither side's output has %s; is it mistyped?", typo)
	}

	shown := slices.IndexFunc(before, func(o Observation) bool { return o.showsFault(row) == "" })
	telling := slices.Concat(having(before, Fails), having(before, Holds), having(before, NoData), before)[0]
	switch {
	case row.Expect == plan.Fixed && shown < 0:
		result.lacks("the before side does not show the fault: %s", telling.showsFault(row))
	case row.Expect == plan.Fixed:
		telling = before[shown]
		j.checkDecoy(row, before, &result)
	case telling.Outcome != Holds:
		result.lacks("it must hold on both sides, and on the before side %s", telling.Why)
	}
	outcome := slices.Concat(having(after, Fails), having(after, Holds), after)[0]
	checkSame(row, having(before, Holds, Fails), having(after, Holds), &result)
	j.checkControl(row, outcome, &result)
	result.Values = values(row, telling.input, outcome.input)
	j.comparePictures(row, telling, outcome, &result)
	return result
}

func whys(all []Observation) (texts []string) {
	for _, o := range all {
		texts = append(texts, o.Why)
	}
	return texts
}

// unknownField returns something that the row reads, or calls absent, and that no attempt on either side has.
func unknownField(row plan.Row, all []Observation) string {
	if len(having(all, Holds, Fails)) == 0 {
		return ""
	}
	var excused []any
	for _, path := range paths(slices.Concat(row.Absent.Before, row.Absent.After)) {
		both := slices.Contains(row.Absent.Before, path.String()) && slices.Contains(row.Absent.After, path.String())
		if both {
			excused = append(excused, path...)
		} else if !slices.ContainsFunc(all, func(o Observation) bool { return path.Present(o.input) }) {
			return path.String()
		}
	}
	for _, source := range []string{row.After, row.Before} {
		assertion, err := plan.Compile(source)
		if source == "" || err != nil {
			continue
		}
		for _, field := range assertion.Fields {
			if !slices.Contains(excused, any(field)) && !slices.ContainsFunc(all, func(o Observation) bool { return plan.HasField(o.input, field) }) {
				return plan.Path{field}.String()
			}
		}
	}
	return ""
}

func checkSame(row plan.Row, before, after []Observation, result *rowResult) {
	if len(before) == 0 {
		return
	}
	for _, path := range paths(row.Same) {
		want, _ := path.Find(before[0].input)
		differs := func(o Observation) bool { got, _ := path.Find(o.input); return !plan.Equal(got, want) }
		switch {
		case want == nil:
			result.lacks("%s must be the same on both sides, and the before side has none", path)
		case slices.ContainsFunc(before, differs):
			result.lacks("%s differs between attempts on the before side", path)
		case slices.ContainsFunc(after, differs):
			result.fails("%s is not the same on both sides", path)
		}
	}
}

// checkDecoy catches a row that looks for the fix, or the fault, in the source. A fault that only some attempts show cannot be told so.
func (j *judge) checkDecoy(row plan.Row, before []Observation, result *rowResult) {
	turns := func(tree string, from, to Outcome) bool {
		decoys := j.observe(row, func(a evidence.Attempt) bool { return a.DecoyOf == tree })
		return len(having(decoys, to)) > 0 && len(having(decoys, from)) == 0
	}
	if len(having(before, Holds)) == 0 && turns(j.Record.Change.Before, Fails, Holds) || turns(j.Record.Sides.HeadTree, Holds, Fails) {
		result.lacks("it gives another result once the other side's lines are added as comments, so it is flaky or reads the source instead of running it")
	}
}

// checkControl demands that a runtime row needs its services: it must not give the same result without them.
func (j *judge) checkControl(row plan.Row, after Observation, result *rowResult) {
	if !row.NeedsService() {
		return
	}
	controls := j.observe(row, func(a evidence.Attempt) bool { return a.Stage == evidence.Control })
	var same rowResult
	checkSame(row, []Observation{after}, controls, &same)
	if len(controls) == 0 {
		result.lacks("it was not tried without its services")
	} else if controls[0].Outcome == Holds && same.Status == "" {
		result.lacks("it holds even when its services are not started, so it is no %s evidence; have it use one, or call it scripted", row.Level)
	}
}

// values lists what a row's assertions look at, on both sides.
func values(row plan.Row, before, after map[string]any) []api.ProofValue {
	var expressions []string
	for _, source := range []string{row.After, row.Before} {
		if assertion, err := plan.Compile(source); source != "" && err == nil {
			expressions = append(expressions, assertion.Operands()...)
		}
	}
	var all []api.ProofValue
	for _, expression := range slices.Concat(expressions, row.Same, row.Agree, row.Absent.Before, row.Absent.After) {
		show := func(input map[string]any) string {
			if input == nil {
				return ""
			}
			return cut(plan.Value(expression, input))
		}
		if !slices.ContainsFunc(all, func(v api.ProofValue) bool { return v.Name == expression }) {
			all = append(all, api.ProofValue{Name: expression, Before: show(before), After: show(after)})
		}
	}
	return all
}

func cut(text string) string {
	if short := fmt.Sprintf("%.300s", text); short != text {
		return short + "…"
	}
	return text
}

func (j *judge) comparePictures(row plan.Row, before, after Observation, result *rowResult) {
	if before.input == nil || after.input == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(after.Shots)) {
		difference, changed, err := picture.Difference(j.Artifacts[before.Shots[name]], j.Artifacts[after.Shots[name]])
		if err != nil {
			result.lacks("the picture %s has no pair: %v", name, err)
			continue
		}
		path := fmt.Sprintf("differences/%d.png", len(j.Differences)+1)
		j.Differences[path] = difference
		result.Pictures = append(result.Pictures, api.ProofPicture{
			Name: name, Before: string(before.Shots[name]), After: string(after.Shots[name]), Difference: path, Changed: changed,
		})
		if row.Expect == plan.Kept && row.After == "" && changed > 0 {
			result.fails("the picture %s is not the same on both sides", name)
		}
	}
}
