package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// view is what both reports show.
type view struct {
	judge.Judgment
	Record *evidence.Record
	Plan   *plan.Plan
	// Summary is the verdict line without the verdict and level.
	Summary            string
	Took               time.Duration
	Code, Exempt       []site
	Cases              []row
	Passed, GuardedNow int
	Steps              []step
	Tools              []string
	Artifacts, Ports   int
}

type site struct {
	api.ProofSite
	Diff string
}

type row struct {
	api.ProofRow
	Asserts []assertion
	Covers  []string
	// Before and After are the raw outputs of the two sides.
	Before, After []link
}

type assertion struct{ Key, Text string }

type link struct {
	Name string
	To   evidence.Artifact
}

// step is something that ran.
type step struct {
	Where, Tree, What, Result string
	Took                      time.Duration
	Links                     []link
	started                   time.Time
}

func newView(e *evidence.Evidence, j judge.Judgment) *view {
	record := e.Record
	v := &view{Judgment: j, Record: record, Plan: e.Plan, Artifacts: len(e.Artifacts), Took: round(record.Ended.Sub(record.Started))}
	_, v.Summary, _ = strings.Cut(j.Line, ": ")
	v.GuardedNow, _ = j.Guarded()
	for i, s := range j.Sites {
		if s.Status == api.SiteExempt {
			v.Exempt = append(v.Exempt, site{s, ""})
		} else {
			v.Code = append(v.Code, site{s, record.Change.Sites[i].Diff})
		}
	}
	for i, r := range j.Rows {
		v.Cases = append(v.Cases, v.row(e, i, r))
		if r.Status == api.RowPassed {
			v.Passed++
		}
	}
	for _, tool := range record.Tools {
		version := runners.Tail(string(e.Artifacts[cmp.Or(tool.Stdout, tool.Stderr)]))
		if name := path.Base(strings.Join(tool.Args[:min(1, len(tool.Args))], "")); !strings.Contains(strings.ToLower(version), name) {
			version = name + " " + version
		}
		v.Tools = append(v.Tools, version)
	}
	slices.Sort(v.Tools)
	v.addSteps(e)
	return v
}

func round(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) }

func (v *view) row(e *evidence.Evidence, i int, r api.ProofRow) row {
	shown, tests := row{ProofRow: r}, []string{r.ID}
	if e.Plan != nil {
		p := e.Plan.Rows[i]
		shown.Covers, tests = p.Covers, p.Tests
		list := func(items []string) string { return strings.Join(items, ", ") }
		shown.Asserts = slices.DeleteFunc([]assertion{
			{"run", p.Run}, {"given", p.Given}, {"before", p.Before}, {"absent before", list(p.Absent.Before)}, {"after", p.After},
			{"absent after", list(p.Absent.After)}, {"same", list(p.Same)}, {"agree", list(p.Agree)},
		}, func(a assertion) bool { return a.Text == "" })
	}
	add := func(trial evidence.Trial, outcome string, to evidence.Artifact) {
		links := map[evidence.Stage]*[]link{evidence.Before: &shown.Before, evidence.Emptied: &shown.Before, evidence.After: &shown.After}[trial.Stage]
		if links != nil {
			*links = append(*links, link{strings.TrimSpace(fmt.Sprint("#", len(*links)+1, " ", outcome)), to})
		}
	}
	for n, attempt := range e.Record.Attempts {
		if attempt.Row == r.ID && attempt.DecoyOf == "" {
			add(attempt.Trial, string(v.Observations[n].Outcome), cmp.Or(cmp.Or(attempt.Command, &evidence.Command{}).Stdout, attempt.Page))
		}
	}
	for _, run := range e.Record.Runs {
		forOthers := len(run.Only) > 0 && !slices.ContainsFunc(run.Only, func(test evidence.TestID) bool {
			return test.String() == r.ID || slices.ContainsFunc(r.Values, func(value api.ProofValue) bool { return value.Name == test.String() })
		})
		if len(tests) > 0 && !forOthers && (len(e.Record.Suites) == 1 || slices.ContainsFunc(run.Units, func(unit string) bool {
			return slices.ContainsFunc(r.Values, func(value api.ProofValue) bool { return unit == "." || strings.HasPrefix(value.Name, unit) }) || strings.HasPrefix(r.ID, unit)
		})) {
			add(run.Trial, "", cmp.Or(run.Command.Stdout, run.Report, run.Command.Stderr))
		}
	}
	return shown
}

func (v *view) addSteps(e *evidence.Evidence) {
	record := e.Record
	for _, setup := range record.Setups {
		if c := setup.Command; c != nil {
			v.Steps = append(v.Steps, step{"setup", setup.Tree, strings.Join(c.Args[min(2, len(c.Args)):], " "), ended(*c), round(c.Took), outputs(*c, ""), c.Started})
		}
	}
	for _, run := range record.Runs {
		if len(run.Units) == 0 {
			continue
		}
		report, counts := judge.Read(e, run), map[runners.Status]int{}
		for _, result := range report.Results {
			counts[result.Status]++
		}
		var said []string
		for _, status := range slices.Sorted(maps.Keys(counts)) {
			said = append(said, fmt.Sprint(counts[status], " ", status))
		}
		if units := slices.Sorted(maps.Keys(report.Broken)); len(units) > 0 {
			said = append(said, report.Broken[units[0]])
		}
		what := strings.TrimSuffix(runners.Line(record.Suites[run.Suite]), " ./...") + " " + run.Units[0]
		if len(run.Units) > 1 {
			what += fmt.Sprintf(" and %d more", len(run.Units)-1)
		}
		v.Steps = append(v.Steps, step{
			v.where(run.Trial), run.Tree, what, cmp.Or(strings.Join(said, ", "), "no tests"), round(run.Command.Took),
			kept(append(outputs(run.Command, ""), link{"report", run.Report}, link{"coverage", run.Coverage})), run.Command.Started,
		})
	}
	for n, attempt := range record.Attempts {
		c, o := cmp.Or(attempt.Command, &evidence.Command{}), v.Observations[n]
		links, started := append(outputs(*c, ""), link{"page", attempt.Page}, link{"coverage", attempt.Coverage}), c.Started
		for _, service := range attempt.Services {
			if links = append(links, link{service.Name + " journal", service.Journal}); service.Command != nil {
				links, started = append(links, outputs(*service.Command, service.Name+" ")...), service.Command.Started
			}
			if service.PortFreed {
				v.Ports++
			}
		}
		for _, named := range []map[string]evidence.Artifact{attempt.Shots, attempt.Files} {
			for _, name := range slices.Sorted(maps.Keys(named)) {
				links = append(links, link{name, named[name]})
			}
		}
		result := strings.Trim(string(o.Outcome)+": "+cmp.Or(o.Why, attempt.Problem), ": ")
		v.Steps = append(v.Steps, step{v.where(attempt.Trial), attempt.Tree, "row " + attempt.Row, result, round(c.Took), kept(links), cmp.Or(started, record.Ended)})
	}
	slices.SortStableFunc(v.Steps, func(a, b step) int { return a.started.Compare(b.started) })
}

func (v *view) where(trial evidence.Trial) string {
	switch i := slices.IndexFunc(v.Record.Undoings, func(u evidence.Undoing) bool { return u.Tree == trial.Tree }); {
	case trial.DecoyOf != "":
		return string(trial.Stage) + ", decoy"
	case trial.Stage == evidence.Undone && i >= 0:
		return "without " + strings.Join(v.Record.Undoings[i].Sites, ", ")
	}
	return cmp.Or(map[evidence.Stage]string{
		evidence.Old: "after, old tests", evidence.Baseline: "base", evidence.Emptied: "before, emptied",
		evidence.Covered: "after, coverage", evidence.Control: "after, no services",
	}[trial.Stage], string(trial.Stage))
}

func ended(c evidence.Command) string { return cmp.Or(c.Problem, fmt.Sprint("exit ", c.Exit)) }

func outputs(c evidence.Command, prefix string) []link {
	return kept([]link{{prefix + "stdout", c.Stdout}, {prefix + "stderr", c.Stderr}})
}

func kept(links []link) []link {
	return slices.DeleteFunc(links, func(l link) bool { return l.To == "" })
}
