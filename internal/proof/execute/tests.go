package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/judge"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// maxCrashes is how many crashing tests of one unit are stepped over.
const maxCrashes = 20

// runUnits runs those of the units that have not been run on the side's tree.
func (x *executor) runUnits(ctx context.Context, s side, units []judge.Unit) error {
	for i, suite := range x.Evidence.Record.Suites {
		run := evidence.Run{Suite: i}
		x.read(func(r *judge.Results) {
			for _, unit := range units {
				if unit.Suite == i && !r.Ran(s.Tree, unit) && !slices.Contains(run.Units, unit.Name) {
					run.Units = append(run.Units, unit.Name)
				}
			}
		})
		if len(run.Units) == 0 {
			continue
		}
		report, err := x.runSuite(ctx, s, run, nil)
		if err != nil {
			return err
		}
		unfinished := runners.Unfinished(suite, report)
		for _, unit := range slices.Sorted(maps.Keys(unfinished)) {
			skip := unfinished[unit]
			for range maxCrashes {
				if report, err = x.runSuite(ctx, s, evidence.Run{Suite: i, Units: []string{unit}}, skip); err != nil {
					return err
				}
				more := runners.Unfinished(suite, report)[unit]
				if skip = append(skip, more...); len(more) == 0 {
					break
				}
			}
		}
	}
	return nil
}

// runTests runs some tests once more, or for a row's coverage.
func (x *executor) runTests(ctx context.Context, s side, tests []evidence.TestID, row string) error {
	for i := range x.Evidence.Record.Suites {
		run := evidence.Run{Suite: i, Row: row}
		for _, test := range tests {
			if test.Suite == i {
				run.Only, run.Units = append(run.Only, test), append(run.Units, test.Unit)
			}
		}
		if run.Units = slices.Compact(slices.Sorted(slices.Values(run.Units))); len(run.Units) > 0 {
			if _, err := x.runSuite(ctx, s, run, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// runSuite calls a runner once, and records the run.
func (x *executor) runSuite(ctx context.Context, s side, run evidence.Run, skip []string) (report runners.Report, err error) {
	if err := x.prepare(ctx, s); err != nil {
		return report, err
	}
	suite := x.Evidence.Record.Suites[run.Suite]
	run.Trial, run.Problem = s.Trial, s.problem
	run.Units = slices.DeleteFunc(slices.Clone(run.Units), func(unit string) bool {
		if !has(s.dir, suite, unit) {
			run.Absent = append(run.Absent, unit)
		}
		return slices.Contains(run.Absent, unit)
	})
	if len(run.Units) > 0 && run.Problem == "" {
		if s.Stage != evidence.Undone {
			x.progress(Progress{Text: "Running " + runners.Line(suite) + " on " + describe(s.Trial)})
		}
		if err := x.inSandbox(func(box sandbox) error { return x.call(ctx, s, box, &run, skip) }); err != nil {
			return report, err
		}
	}
	x.record(func(r *evidence.Record) {
		r.Runs = append(r.Runs, run)
		x.slowest = max(x.slowest, run.Command.Took)
		if suite.Runner == runners.Go && run.Command.Exit != 0 {
			report = judge.Read(x.Evidence, run)
		}
	})
	return report, nil
}

func (x *executor) call(ctx context.Context, s side, box sandbox, run *evidence.Run, skip []string) error {
	suite := x.Evidence.Record.Suites[run.Suite]
	call := runners.Call{
		Units: run.Units, Skip: skip, Top: s.dir, Foreign: x.checkouts(), Plugins: filepath.Join(x.Work, "plugins"),
		Cache: s.cache, Report: box.path("report"), Coverage: box.path("coverage"),
	}
	for _, test := range run.Only {
		call.Only = append(call.Only, test.Name)
	}
	if s.Stage == evidence.Covered {
		call.Cover = x.codeFiles()
	}
	limit := x.timeout()
	if s.Stage == evidence.Undone { // undoing a site can make a loop endless
		x.read(func(*judge.Results) { limit = min(limit, time.Minute+5*x.slowest) })
	}
	args, variables := runners.Command(suite, call)
	env, dir := box.env.with(x.toolPath(s.worktree, suite.Dir)), filepath.Join(s.dir, suite.Dir)
	run.Command = x.run(ctx, dir, env.with(variables...), limit, args)
	run.Report = x.keepFile(call.Report, ".txt")
	if s.Stage == evidence.Covered {
		run.Coverage = x.coverage(s, box, suite.Dir)
	}
	if version := runners.Version(suite); version != nil && s.Stage != evidence.Undone {
		x.noteVersion(ctx, dir, env, version)
	}
	var err error
	run.Problem, err = x.restore(ctx, s)
	return cmp.Or(context.Cause(ctx), err)
}

// noteVersion records a tool's version, once.
func (x *executor) noteVersion(ctx context.Context, dir string, env environment, args []string) {
	if _, known := x.versions.LoadOrStore(args[0], true); !known {
		command := x.run(ctx, dir, env, time.Minute, args)
		x.record(func(r *evidence.Record) { r.Tools = append(r.Tools, command) })
	}
}

// has reports whether a worktree has a unit.
func has(top string, suite evidence.Suite, unit string) bool {
	path := filepath.Join(top, unit)
	switch suite.Runner {
	case runners.Go:
		entries, _ := os.ReadDir(path)
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".go") })
	case runners.Cargo:
		path = filepath.Join(path, "Cargo.toml")
	}
	_, err := os.Stat(path)
	return err == nil
}

func (x *executor) codeFiles() (files []string) {
	for _, f := range x.Change.Files {
		if f.Kind == evidence.Code && !f.Removed {
			files = append(files, f.Path)
		}
	}
	return files
}

// coverage keeps the lines of changed files that ran. The raw profiles can be as large as all dependencies.
func (x *executor) coverage(s side, box sandbox, dir string) evidence.Artifact {
	lines := runners.Coverage(box.path("coverage"), s.dir, dir, x.Evidence.Record.Suites, x.codeFiles())
	if len(lines) == 0 {
		return ""
	}
	content, _ := json.Marshal(lines)
	return x.keep(content, ".json")
}
