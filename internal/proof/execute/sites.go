package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
)

var errBudget = errors.New("the budget ran out")

// undoSites takes each site out of head in turn, for as long as the budget lasts.
func (x *executor) undoSites(ctx context.Context) error {
	j := x.judgment()
	if x.Rows != nil || j.Verdict == api.Refuted {
		return nil
	}
	sites := slices.DeleteFunc(slices.Clone(x.Change.Sites), func(site evidence.Site) bool { return site.Kind != evidence.Code })
	budget, cancel := context.WithTimeoutCause(ctx, x.Evidence.Record.Settings.Budget, errBudget)
	defer cancel()
	group, undoing := errgroup.WithContext(budget)
	group.SetLimit(x.Jobs)
	var done atomic.Int64
	for _, site := range sites {
		group.Go(func() error {
			if undoing.Err() != nil {
				return nil
			}
			defer done.Add(1)
			x.progress(Progress{Text: "Undoing " + judge.Where(site.File, site.Line, site.Function), Done: int(done.Load()), Total: len(sites)})
			return x.undoSite(undoing, site, j.Rows)
		})
	}
	err := group.Wait()
	if x.overBudget = errors.Is(context.Cause(budget), errBudget); x.overBudget {
		x.note("The budget of " + x.Evidence.Record.Settings.Budget.String() + " for undoing sites ran out. Give --budget more.")
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (x *executor) undoSite(ctx context.Context, site evidence.Site, judged []api.ProofRow) error {
	var tried []string
	for _, way := range x.Change.Undoings(site.ID) {
		var err error
		if way.Tree, err = x.Change.Without(ctx, way); err != nil {
			return err
		}
		if way.Tree == x.Change.Sides.HeadTree || slices.Contains(tried, way.Tree) {
			continue
		}
		tried = append(tried, way.Tree)
		x.record(func(r *evidence.Record) { r.Undoings = append(r.Undoings, way.Undoing) })
		decided := false
		if err := x.on(ctx, evidence.Trial{Stage: evidence.Undone, Tree: way.Tree}, func(s side) (err error) {
			decided, err = x.tryWithout(ctx, s, site, judged)
			return err
		}); err != nil || decided {
			return err
		}
	}
	return nil
}

// tryWithout runs tests and rows on a tree that lacks a site, the likeliest first, until one fails that the policy
// takes. It is decided if one does, or if all run and pass.
func (x *executor) tryWithout(ctx context.Context, s side, site evidence.Site, judged []api.ProofRow) (decided bool, err error) {
	guarded, breaks := false, false
	tests := func(units []judge.Unit) error {
		var sure, once []evidence.TestID
		err := x.runUnits(ctx, s, units)
		if x.read(func(r *judge.Results) { sure, once = r.Guards(s.Tree) }); err == nil && len(sure) == 0 {
			err = x.runTests(ctx, s, once, "")
		}
		x.read(func(r *judge.Results) {
			sure, _ = r.Guards(s.Tree)
			guarded, breaks = guarded || len(sure) > 0, breaks || r.Breaks(s.Tree) != ""
		})
		return err
	}
	if err := tests(x.changedUnits()); err != nil {
		return false, err
	}
	need := judge.Needs(x.Evidence, site)
	byTest, served := guarded && judge.Serves(api.ProofRow{Level: api.LevelUnit}, need), false
	for _, covering := range []bool{true, false} {
		for i, row := range x.Evidence.Planned() {
			if served || byTest && !covering || len(row.Tests) > 0 || judged[i].Status != api.RowPassed || judge.Covers(row.Covers, site) != covering ||
				!covering && row.Level == api.LevelLive || guarded && !judge.Serves(judged[i], need) {
				continue
			}
			outcomes, err := x.tryRow(ctx, s, row)
			if err != nil {
				return false, err
			}
			fails := slices.Contains(outcomes, judge.Fails)
			guarded, served = guarded || fails, fails && judge.Serves(judged[i], need)
			breaks = breaks || !fails && !slices.Contains(outcomes, judge.Holds)
		}
	}
	if !guarded && !breaks {
		err = tests(x.results.Affected())
	}
	return guarded || !breaks, err
}

func (x *executor) tryRow(ctx context.Context, s side, row plan.Row) (outcomes []judge.Outcome, err error) {
	sometimes := false
	x.read(func(*judge.Results) { sometimes = x.sometimesLocked(row) })
	err = x.attempts(ctx, s, row, func(o judge.Outcome) bool { return o != judge.Unexercised && (o != judge.Holds || !sometimes) })
	x.read(func(*judge.Results) { outcomes = x.outcomesLocked(row, s.Trial) })
	return outcomes, err
}

// measure gathers coverage for the sites that undoing left open.
func (x *executor) measure(ctx context.Context) error {
	j := x.judgment()
	if x.Rows != nil || j.Verdict == api.Refuted {
		return nil
	}
	open := func(matters func(evidence.Site, string) bool) bool {
		for i, site := range x.Change.Sites {
			if j.Sites[i].Status != api.SiteGuarded && len(site.Probes) > 0 && site.Kind == evidence.Code && matters(site, j.Sites[i].Status) {
				return true
			}
		}
		return false
	}
	return x.on(ctx, evidence.Trial{Stage: evidence.Covered, Tree: x.Change.Sides.HeadTree}, func(s side) (err error) {
		for _, row := range x.Evidence.Planned() {
			var tests []evidence.TestID
			x.read(func(r *judge.Results) {
				for _, name := range row.Tests {
					tests = append(tests, r.Named(name)...)
				}
			})
			if err == nil && open(func(site evidence.Site, _ string) bool { return judge.Covers(row.Covers, site) }) {
				err = x.runTests(ctx, s, tests, row.ID)
			}
		}
		undecided := open(func(site evidence.Site, status string) bool {
			return status == api.SiteUnknown && slices.ContainsFunc(x.Evidence.Record.Undoings, func(u evidence.Undoing) bool { return u.Site == site.ID })
		})
		for i, suite := range x.Evidence.Record.Suites {
			if err == nil && undecided && !x.overBudget && runners.Measures(suite) {
				_, err = x.runSuite(ctx, s, evidence.Run{Suite: i, Units: suite.Affected}, nil)
			}
		}
		return err
	})
}
