// Package judge gives the verdict. It is a pure function of the plan and the stored evidence: it reads raw outputs, and
// no clock, disk or process, so an audit reaches the same verdict from the same bundle.
package judge

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/plan"
)

// Judgment is a proof's summary, with what only its report shows.
type Judgment struct {
	api.Proof
	// OldPassed counts base's tests that pass on head as they were written.
	OldPassed    int
	Expectations []Expectation
	// Accepted holds what would be missing if a person had not accepted it.
	Accepted []string
	// Gaps says, by id, what became of each gap that claims a site.
	Gaps  map[string]string
	Flaky []string
	// Failed says that a test or row ran and refutes. What only failed to build may have lacked an installed package.
	Failed bool
	// Observations match the record's attempts. One that had no bearing is empty.
	Observations []Observation
	// Differences are the pictures that rows refer to, by their paths.
	Differences map[string]*image.Paletted
}

// Expectation is an old test that fails on head, and whose new form is red before and green after.
type Expectation struct{ Test, OldFailure string }

type judge struct {
	*evidence.Evidence
	Judgment
	results           *Results
	refuting, lacking []string
	usedAcceptances   []string
}

// Judge gives the verdict on evidence.
func Judge(e *evidence.Evidence) Judgment { return NewResults(e).Judge() }

// Judge gives the verdict on the evidence so far.
func (r *Results) Judge() Judgment {
	record := r.e.Record
	j := &judge{Evidence: r.e, results: r, Judgment: Judgment{
		Proof: api.Proof{
			Base: record.Sides.Before, Head: record.Sides.Head, Tree: record.Sides.HeadTree, At: record.Ended,
			Rows: []api.ProofRow{}, Sites: []api.ProofSite{}, Notes: slices.Clone(record.Notes),
		},
		Gaps: map[string]string{}, Observations: make([]Observation, len(record.Attempts)), Differences: map[string]*image.Paletted{},
	}}
	j.judgeUnits()
	j.judgeTests()
	if j.Plan != nil {
		j.Claim = cmp.Or(j.Plan.Claim.Fixed, j.Plan.Claim.Kept)
		j.judgeRows()
		j.judgeUntouched()
	}
	j.judgeClaim()
	j.judgeSites()
	j.judgeCause()
	j.judgeEarlier()
	for _, id := range record.Settings.Accepted {
		if !slices.Contains(j.usedAcceptances, id) {
			j.note("Nothing needed the acceptance of %s.", id)
		}
	}

	j.Missing, j.Verdict = append(append([]string{}, j.refuting...), j.lacking...), api.Sufficient
	if len(j.refuting) > 0 {
		j.Verdict = api.Refuted
	} else if len(j.lacking) > 0 {
		j.Verdict = api.Incomplete
	}
	j.Line = j.line()
	return j.Judgment
}

func (j *judge) kept() bool { return j.Plan != nil && j.Plan.Claim.Kept != "" }

// judgeClaim demands a row that shows the claim, and sets the level from such rows.
func (j *judge) judgeClaim() {
	claims := func(row api.ProofRow) bool { return row.Expect == plan.Fixed || j.kept() }
	for _, row := range j.Rows {
		if row.Status == api.RowPassed && claims(row) && row.Level.Rank() > j.Level.Rank() {
			j.Level = row.Level
		}
	}
	switch least := j.Record.Settings.Level; {
	case len(j.Record.Change.Files) == 0:
		j.lacks("Head does not differ from %s. Say with --base what to compare it with.", j.Record.Sides.BaseName)
	case j.Level.Rank() < least.Rank() && j.Level != "":
		j.lacks("The evidence reaches the level %s, and %s was asked for. Add a row of that level to a plan.", j.Level, least)
	case j.Level != "" || len(j.refuting) > 0:
	case j.Plan != nil && !slices.ContainsFunc(j.Rows, claims):
		j.lacks("No row expects fixed, so nothing shows that the change does anything. Add one, or claim {kept: …} for a refactoring.")
	case j.Plan != nil && (len(j.lacking) == 0 || !slices.ContainsFunc(j.Rows, func(row api.ProofRow) bool { return claims(row) && !row.Optional })):
		j.lacks("No row that shows the claim has its evidence.")
	case j.Plan == nil:
		j.lacks("No test fails before the change, by its own assertion, and passes after it. Add one, or for a refactoring write a plan that claims kept.")
		for _, row := range j.Rows[:min(len(j.Rows), 10)] {
			j.lacks("%s %s", row.ID, strings.TrimPrefix(row.Detail, "It "))
		}
	}
}

// judgeCause demands that code is what turned the evidence.
func (j *judge) judgeCause() {
	_, sites := j.Guarded()
	idle := !slices.ContainsFunc(j.Sites, func(s api.ProofSite) bool { return s.Status != api.SiteUnguarded && s.Status != api.SiteExempt })
	generated := slices.ContainsFunc(j.Record.Change.Files, func(f evidence.File) bool { return f.Kind == evidence.Generated })
	switch {
	case j.Level == "" || j.kept():
	case sites == 0 && !generated:
		j.lacks("The change has no code in it, so what turned the evidence is a comment, or chance.")
	case sites > 0 && idle && j.Plan == nil:
		j.lacks("Every site can be undone with nothing failing, so none of them is what turned the evidence.")
	}
}

// judgeEarlier keeps a proof from being run until it happens to pass.
func (j *judge) judgeEarlier() {
	for _, earlier := range j.Record.Earlier {
		switch {
		case !earlier.SameTrees || earlier.Verdict == api.Sufficient || len(j.refuting)+len(j.lacking) > 0:
		case len(earlier.Flaky) > 0:
			j.unless("earlier", "In an earlier proof of the same files, %s flipped between tries.", earlier.Flaky[0])
		case earlier.SamePlan && earlier.Failed:
			j.unless("earlier", "An earlier proof of the same files and plan was refuted, so the result depends on chance or on the machine.")
		}
	}
}

func (j *judge) line() string {
	guarded, of := j.Guarded()
	line := fmt.Sprintf("%s (%s): %d of %d sites guarded", strings.ToUpper(string(j.Verdict)), cmp.Or(j.Level, "no evidence"), guarded, of)
	if j.kept() {
		line += ", claims only that behaviour is kept"
	}
	if n := len(j.Expectations); n > 0 {
		line += ", " + Plural(n, "changed expectation")
	}
	if n := len(j.Accepted); n > 0 {
		line += fmt.Sprintf(", %d accepted by a person", n)
	}
	return line
}

// Plural counts things.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func once(list *[]string, text string) {
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

func (j *judge) refute(format string, args ...any) { once(&j.refuting, fmt.Sprintf(format, args...)) }

func (j *judge) lacks(format string, args ...any) { once(&j.lacking, fmt.Sprintf(format, args...)) }

func (j *judge) note(format string, args ...any) { once(&j.Notes, fmt.Sprintf(format, args...)) }

// unless is lacks for something that a person can accept, and reports whether one has.
func (j *judge) unless(id, format string, args ...any) bool {
	text := fmt.Sprintf(format, args...)
	if slices.Contains(j.Record.Settings.Accepted, id) {
		once(&j.Accepted, text)
		once(&j.usedAcceptances, id)
		return true
	}
	once(&j.Acceptable, id)
	j.lacks("%s A person can accept this with --accept '%s'.", strings.TrimSuffix(text, ".")+".", strings.ReplaceAll(id, "'", `'\''`))
	return false
}

// unlessTest is unless for a test, which can also be accepted by its name alone or with all of its unit.
func (j *judge) unlessTest(test evidence.TestID, format string, args ...any) {
	id := test.String()
	for _, given := range j.Record.Settings.Accepted {
		if names(given, test) || given == test.Unit {
			id = given
		}
	}
	j.unless(id, format, args...)
}
