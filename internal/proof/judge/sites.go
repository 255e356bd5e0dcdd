package judge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/plan"
)

// Serves reports whether a row that passed, or a test if it has the level unit, is evidence of the kind that is required.
func Serves(row api.ProofRow, need project.Requirement) bool {
	pictured := slices.ContainsFunc(row.Pictures, func(p api.ProofPicture) bool { return p.Changed > 0 || row.Expect == plan.Kept })
	return row.Level.Rank() >= need.Level.Rank() && (pictured || !need.Pictures)
}

// Needs returns what the policy requires for a site.
func Needs(e *evidence.Evidence, site evidence.Site) (need project.Requirement) {
	for _, r := range e.Policy.Require {
		if r.Paths.Match(site.File) {
			if need.Pictures = need.Pictures || r.Pictures; r.Level.Rank() > need.Level.Rank() {
				need.Level = r.Level
			}
		}
	}
	return need
}

// Covers reports whether a list names a site.
func Covers(covers plan.Covers, site evidence.Site) bool {
	return covers.Match(site.File, site.Function, site.Line, site.Last)
}

// Where is a site's place, for people.
func Where(file string, line int, function string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s:%d (%s)", file, line, function), " ()")
}

func (j *judge) judgeSites() {
	strict := j.Record.Settings.Strict || j.Policy.Strict || j.Plan != nil
	for _, site := range j.Record.Change.Sites {
		result := api.ProofSite{ID: site.ID, File: site.File, Line: site.Line, Function: site.Function, Status: api.SiteExempt, Detail: string(site.Kind)}
		if site.Kind != evidence.Code {
			j.Sites = append(j.Sites, result)
			continue
		}
		by := j.undone(site, &result)
		for _, row := range j.passed() {
			if Covers(row.plan.Covers, site) && j.ranIn(row.plan, site) && !slices.ContainsFunc(by, func(r api.ProofRow) bool { return r.ID == row.ID }) {
				if by = append(by, row.ProofRow); result.Status != api.SiteGuarded {
					result.Status, result.Detail = api.SiteExercised, "It ran in a row that covers it. "+result.Detail
				}
			}
		}
		if result.Status == api.SiteUnknown && slices.ContainsFunc(j.Record.Runs, func(run evidence.Run) bool { return j.ran(run.Trial, site) }) {
			result.Status, result.Detail = api.SiteExercised, "Coverage shows that it ran. "+result.Detail
		}
		for _, row := range by {
			result.By = append(result.By, row.ID)
		}
		need, where := Needs(j.Evidence, site), Where(site.File, site.Line, site.Function)
		served := slices.ContainsFunc(by, func(row api.ProofRow) bool { return Serves(row, need) })
		required := need.Level != "" || need.Pictures
		switch {
		case served || j.gapped(site, &result):
		case required:
			pictures := map[bool]string{true: " with screenshots that show the change"}[need.Pictures]
			j.lacks("The project's policy wants %s shown by a row of level %s or higher%s. Add one to a plan (drover prove init).", where, cmp.Or(need.Level, api.LevelUnit), pictures)
		case strict:
			j.lacks("%s is %s. %s Add a test or row that fails without it, or a gap that covers it.", where, result.Status, result.Detail)
		}
		j.Sites = append(j.Sites, result)
	}
}

type passedRow struct {
	api.ProofRow
	plan plan.Row
}

func (j *judge) passed() (rows []passedRow) {
	for i, row := range j.Planned() {
		if j.Rows[i].Status == api.RowPassed {
			rows = append(rows, passedRow{j.Rows[i], row})
		}
	}
	return rows
}

const notUndone = "It was not undone: the budget ran out, or the proof had already failed."

// undone gives a site the status that its undoing showed, and returns the rows and tests that failed without it.
func (j *judge) undone(site evidence.Site, result *api.ProofSite) (by []api.ProofRow) {
	result.Status, result.Detail = api.SiteUnknown, notUndone
	for _, undoing := range j.Record.Undoings {
		if undoing.Site != site.ID {
			continue
		}
		if result.Detail == notUndone {
			result.Detail = "Not everything was run without it: the budget ran out, or a live row does not cover it."
		}
		sure, _ := j.results.Guards(undoing.Tree)
		complete := !slices.ContainsFunc(j.results.Affected(), func(unit Unit) bool {
			return !j.results.Ran(undoing.Tree, unit) || j.results.trees[undoing.Tree].units[unit].stopped
		})
		breaks, unnamed := j.results.Breaks(undoing.Tree), innermost(sure)
		for _, row := range j.passed() {
			named := func(test evidence.TestID) bool {
				return slices.ContainsFunc(row.plan.Tests, func(name string) bool { return names(name, test) })
			}
			seen := j.observe(row.plan, on(undoing.Tree))
			if slices.ContainsFunc(sure, named) || len(having(seen, Fails)) > 0 {
				by, unnamed = append(by, row.ProofRow), slices.DeleteFunc(unnamed, named)
			} else if len(row.plan.Tests) == 0 && len(having(seen, Holds)) == 0 {
				complete, breaks = false, cmp.Or(append([]string{breaks}, whys(seen)...)...)
			}
		}
		for _, test := range unnamed[:min(len(unnamed), 3)] {
			by = append(by, api.ProofRow{ID: test.String(), Level: api.LevelUnit})
		}
		switch {
		case len(by) > 0:
			result.Status, result.Detail = api.SiteGuarded, how(undoing)
			return by
		case breaks != "":
			if len(undoing.Sites) == 1 && undoing.Sites[0] == site.ID {
				result.Detail = "Undoing it reaches no assertion: " + strings.TrimSuffix(breaks, ".") + "."
			}
		case complete:
			result.Status, result.Detail = api.SiteUnguarded, strings.TrimSpace("Nothing fails without it. "+how(undoing))
			return nil
		}
	}
	return nil
}

func how(u evidence.Undoing) string {
	switch others := slices.DeleteFunc(slices.Clone(u.Sites), func(id string) bool { return id == u.Site }); {
	case len(others) == len(u.Sites):
		return "Undone through what uses it: " + strings.Join(others, ", ") + "."
	case len(others) > 0:
		return "Undone together with " + strings.Join(others, ", ") + "."
	case u.Emptied:
		return "Undone by emptying the new function."
	}
	return ""
}

func (j *judge) ran(trial evidence.Trial, site evidence.Site) bool {
	var lines map[string][]int
	if trial.Coverage == "" || trial.Problem != "" || json.Unmarshal(j.Artifacts[trial.Coverage], &lines) != nil {
		return false
	}
	return slices.ContainsFunc(site.Probes, func(line int) bool { return slices.Contains(lines[site.File], line) })
}

// ranIn reports whether a site ran in a row. What has no coverage, such as a style sheet, ran if it changes a picture.
func (j *judge) ranIn(row plan.Row, site evidence.Site) bool {
	after := having(j.observe(row, on(j.Record.Sides.HeadTree)), Holds)
	if slices.ContainsFunc(j.Record.Runs, func(run evidence.Run) bool { return run.Row == row.ID && j.ran(run.Trial, site) }) ||
		slices.ContainsFunc(after, func(o Observation) bool { return j.ran(o.Trial, site) }) {
		return true
	}
	differs := func(o Observation) bool { return !maps.Equal(o.Shots, after[0].Shots) }
	return len(after) > 1 && !slices.ContainsFunc(after, differs) && slices.ContainsFunc(j.Record.Undoings, func(u evidence.Undoing) bool {
		return u.Site == site.ID && slices.ContainsFunc(having(j.observe(row, on(u.Tree)), Holds), differs)
	})
}

// gapped reports whether a gap claims a site. Unless it is accepted, that is then what the proof lacks.
func (j *judge) gapped(site evidence.Site, result *api.ProofSite) bool {
	if j.Plan == nil {
		return false
	}
	i := slices.IndexFunc(j.Plan.Gaps, func(gap plan.Gap) bool { return Covers(gap.Covers, site) })
	if i < 0 {
		return false
	}
	gap := j.Plan.Gaps[i]
	result.By = append(result.By, "gap "+gap.ID)
	switch {
	case slices.ContainsFunc(j.Policy.Gaps, func(g project.Gap) bool { return g.ID == gap.ID && g.Paths.Match(site.File) }):
		j.Gaps[gap.ID] = cmp.Or(j.Gaps[gap.ID], "accepted by base's policy")
	case j.unless(gap.ID, "The gap %s (%s) covers sites that have no evidence.", gap.ID, gap.About):
		j.Gaps[gap.ID] = "accepted by a person"
	default:
		j.Gaps[gap.ID] = "not accepted"
	}
	return true
}

func (j *judge) judgeUntouched() {
	check := func(who string, globs project.Globs) {
		for _, f := range j.Record.Change.Files {
			if globs.Match(f.Path) {
				j.refute("%s says that %s is untouched, and the change touches it.", who, f.Path)
			}
		}
	}
	check("The plan", j.Plan.Untouched)
	for _, gap := range j.Plan.Gaps {
		check("The gap "+gap.ID, gap.Untouched)
	}
}
