package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-dev/drover/internal/proof/browser"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
	"github.com/drover-dev/drover/internal/proof/plan"
)

// attempts runs a row on a side until it has its number of attempts there, or one of them is enough.
func (x *executor) attempts(ctx context.Context, s side, row plan.Row, enough func(judge.Outcome) bool) error {
	for {
		var outcomes []judge.Outcome
		x.read(func(*judge.Results) { outcomes = x.outcomesLocked(row, s.Trial) })
		if len(outcomes) >= row.Attempts || slices.ContainsFunc(outcomes, enough) {
			return nil
		}
		if s.Stage != evidence.Undone {
			x.progress(Progress{Text: "Running row " + row.ID + " on " + describe(s.Trial)})
		}
		problem, err := x.preparePlan(ctx, s)
		if err != nil {
			return err
		}
		attempt := evidence.Attempt{Trial: s.Trial, Row: row.ID}
		if attempt.Problem = problem; problem == "" {
			if err := x.inSandbox(func(box sandbox) error { return x.attempt(ctx, s, box, row, &attempt) }); err != nil {
				return err
			}
		}
		x.record(func(r *evidence.Record) {
			r.Attempts = append(r.Attempts, attempt)
			x.outcomes = append(x.outcomes, judge.Observe(x.Evidence, row, attempt).Outcome)
		})
	}
}

func (x *executor) outcomesLocked(row plan.Row, trial evidence.Trial) (outcomes []judge.Outcome) {
	for i, a := range x.Evidence.Record.Attempts {
		if a.Row == row.ID && a.Tree == trial.Tree && (a.Stage == evidence.Control) == (trial.Stage == evidence.Control) {
			outcomes = append(outcomes, x.outcomes[i])
		}
	}
	return outcomes
}

// planEnvironment is what a plan's commands see. Each gets its own copy of the drivers, so none can leave a note there.
func (x *executor) planEnvironment(s side, box sandbox) (environment, error) {
	env := box.env.with("PLAN_DIR="+box.path("plan"), "SCRATCH="+s.scratch, x.toolPath(s.worktree, "."))
	return env, x.Evidence.Record.Plan.Write(box.path("plan"))
}

// expanded adds a plan's variables, whose values may use those that are already set.
func expanded(env environment, variables map[string]string) environment {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := name + "=" + os.Expand(variables[name], env.get)
		if value == name+"="+os.Expand(variables[name], func(used string) string { return lookup(env.own, used) }) {
			env = env.with(value)
		} else { // it has something of the user's in it
			env.passed = append(slices.Clone(env.passed), value)
		}
	}
	return env
}

func (x *executor) attempt(ctx context.Context, s side, box sandbox, row plan.Row, attempt *evidence.Attempt) error {
	env, err := x.planEnvironment(s, box)
	if err != nil {
		return err
	}
	env = env.with("ARTIFACTS=" + box.path("artifacts"))
	if len(row.Covers) > 0 {
		env = env.with("GOCOVERDIR="+box.path("coverage"), "NODE_V8_COVERAGE="+box.path("coverage"))
	}
	if len(row.Borrows()) > 0 && !x.Lend {
		err = errors.New("it borrows " + row.Borrows()[0] + ", which takes a person's approval (--lend)")
	} else if env, err = x.borrow(env, row.Borrow); err == nil {
		err = x.exercise(ctx, s, env, row, attempt)
	}
	if err != nil {
		x.record(func(*evidence.Record) { attempt.Problem = string(x.redactLocked([]byte(err.Error()))) })
	}
	x.attach(box.path("artifacts"), attempt)
	if s.Stage == evidence.After && len(row.Covers) > 0 {
		if counters, _ := filepath.Glob(filepath.Join(box.path("coverage"), "covcounters.*")); len(counters) > 0 {
			x.run(ctx, s.dir, box.env, time.Minute, []string{"go", "tool", "covdata", "textfmt", "-i", box.path("coverage"), "-o", box.path("coverage/go.out")})
		}
		attempt.Coverage = x.coverage(s, box, ".")
	}
	altered, err := x.restore(ctx, s)
	attempt.Problem = cmp.Or(attempt.Problem, altered)
	return cmp.Or(context.Cause(ctx), err)
}

// exercise starts the services, runs the row and stops them. Its error is the attempt's, and not the proof's.
func (x *executor) exercise(ctx context.Context, s side, env environment, row plan.Row, attempt *evidence.Attempt) error {
	services, env, err := x.reserve(row, env)
	defer func() { attempt.Services = x.stop(services) }()
	if err != nil {
		return err
	}
	env = expanded(env, row.Env)
	attempt.Requires = map[string]evidence.Command{}
	for _, line := range slices.Sorted(maps.Keys(row.Requires)) {
		attempt.Requires[line] = x.run(ctx, s.dir, env, time.Minute, shell(line))
	}
	unmet := ""
	if x.read(func(*judge.Results) { unmet = judge.Unmet(x.Evidence, row, *attempt) }); unmet != "" {
		return errors.New(unmet)
	}
	limit := row.Timeout
	if s.Stage == evidence.Control { // a driver may wait for its service for as long as it is allowed
		x.read(func(*judge.Results) { limit = min(limit, 10*time.Second+3*x.took[row.ID]) })
	} else if err := x.launch(ctx, s, env, services); err != nil {
		return err
	}
	began := time.Now()
	ctx, cancel := within(ctx, limit)
	defer cancel()
	if row.Run != "" {
		attempt.Command = new(x.run(ctx, s.dir, env, row.Timeout, shell(row.Run)))
	}
	if row.Browser != nil {
		service, path, _ := row.Page()
		err = x.visit(ctx, env.get(plan.Variable("URL", service))+path, *row.Browser, attempt)
	}
	if s.Stage == evidence.After {
		x.record(func(*evidence.Record) { x.took[row.ID] = max(x.took[row.ID], time.Since(began)) })
	}
	return err
}

func (x *executor) visit(ctx context.Context, url string, script plan.Browser, attempt *evidence.Attempt) error {
	x.browsing.Lock()
	defer x.browsing.Unlock()
	if x.browser == nil {
		program, err := browser.Find(lookup(x.Environ, browser.Variable), x.env.get("PATH"))
		if err != nil {
			return err
		}
		if x.browser, err = browser.Start(x.Keeper, program, x.env.get("PATH")); err != nil {
			return err
		}
		x.noteVersion(ctx, x.Work, x.env.with("HOME="+x.Work), []string{program, "--version"})
	}
	visit, err := x.browser.Visit(ctx, url, script)
	if err != nil {
		if !errors.Is(err, browser.ErrNotLoaded) {
			x.browser.Close()
			x.browser = nil
		}
		return fmt.Errorf("in the browser, %w", err)
	}
	page, err := json.Marshal(visit.Page)
	attempt.Page, attempt.Shots = x.keep(page, ".json"), map[string]evidence.Artifact{}
	for name, picture := range visit.Shots {
		attempt.Shots[name] = x.keep(picture, ".png")
	}
	return err
}

// maxAttachments is how many of the files that an attempt leaves are kept.
const maxAttachments = 100

func (x *executor) attach(dir string, attempt *evidence.Attempt) {
	attempt.Files = map[string]evidence.Artifact{}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		ending := filepath.Ext(name)
		if !slices.Contains([]string{".png", ".jpg", ".json", ".webm", ".mp4"}, ending) {
			ending = ".txt" // so that a browser never runs it
		}
		if len(attempt.Files) == maxAttachments {
			return fs.SkipAll
		} else if kept := x.keepFile(filepath.Join(dir, name), ending); kept != "" {
			attempt.Files[name] = kept
		}
		return nil
	})
}
