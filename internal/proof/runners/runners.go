// Package runners knows the test runners: which tests a change can affect, how to call each runner, and how to read
// what it reports. It runs nothing itself.
package runners

import (
	"cmp"
	"embed"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

// The runners.
const (
	Go     = "go"
	Node   = "node"
	Vitest = "vitest"
	Jest   = "jest"
	Pytest = "pytest"
	Cargo  = "cargo"
	JUnit  = "junit" // a command from the project file
)

// Plugins make node and pytest say whether a test failed by an assertion, which their own reports leave out.
//
//go:embed plugins
var Plugins embed.FS

type runner struct {
	// line is the start of each call, and version prints the runner's version.
	line, version []string
	arguments     func(evidence.Suite, Call) (args, env []string)
	parse         func(evidence.Suite, Output, *Report)
}

var all = map[string]runner{
	Go:     {[]string{"go", "test"}, []string{"go", "version"}, goArguments, parseGo},
	Node:   {[]string{"node", "--test"}, []string{"node", "--version"}, nodeArguments, parseLines},
	Vitest: {[]string{"vitest", "run"}, []string{"node", "--version"}, vitestArguments, parseJest},
	Jest:   {[]string{"jest"}, []string{"node", "--version"}, jestArguments, parseJest},
	Pytest: {[]string{"pytest"}, []string{"pytest", "--version"}, pytestArguments, parseLines},
	Cargo:  {[]string{"cargo", "test"}, []string{"cargo", "--version"}, cargoArguments, parseCargo},
	JUnit:  {[]string{"sh", "-c"}, nil, junitArguments, parseJUnit},
}

// Call says which tests to run, and where things are. Its paths are absolute.
type Call struct {
	Units []string
	// Only and Skip narrow the units to some tests, where the runner lets that be done exactly.
	Only, Skip []string
	// Cover lists the files, from the top of the tree, whose coverage is wanted.
	Cover []string

	Top      string   // the worktree
	Foreign  []string // checkouts from which no source may be loaded
	Plugins  string
	Cache    string // outlives the proof
	Report   string // the file that the runner is to write
	Coverage string // an empty folder
}

// Command returns a call's arguments and variables. It runs in the suite's folder.
func Command(suite evidence.Suite, call Call) (args, env []string) {
	r := all[suite.Runner]
	args, env = r.arguments(suite, call)
	return append(append([]string{}, r.line...), args...), env
}

// Line is a suite's command, for people and for rules.
func Line(suite evidence.Suite) string {
	if suite.Runner == Go {
		return "go test ./..."
	}
	return cmp.Or(suite.Run, strings.Join(all[suite.Runner].line, " "))
}

// Version returns the command that prints a runner's version, if there is one.
func Version(suite evidence.Suite) []string { return all[suite.Runner].version }

// Measures reports whether a runner can give coverage.
func Measures(suite evidence.Suite) bool { return suite.Runner != Cargo }

// local returns the units as the suite's folder sees them.
func local(suite evidence.Suite, units []string) []string {
	paths := make([]string, len(units))
	for i, unit := range units {
		rel, _ := filepath.Rel(suite.Dir, unit)
		paths[i] = strings.TrimSuffix("./"+rel, "/.")
	}
	return paths
}

// Status is how a test ended.
type Status string

// The statuses. Only the first two are evidence.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"  // by an assertion
	Crashed Status = "crashed" // by anything else: an exception, a panic, a time-out
	Skipped Status = "skipped"
)

// Result is one test.
type Result struct {
	Unit, Name string
	Status     Status
	Message    string
}

// Output is what a call left behind.
type Output struct {
	Units                  []string
	Dir                    string // where it ran
	Started                time.Time
	Exit                   int
	Stdout, Stderr, Report string
}

// Report is what a call showed.
type Report struct {
	Results []Result
	// Broken says, by unit, why it did not build, or failed outside any test.
	Broken map[string]string

	seen map[[2]string]int
}

// Parse reads a call's output. It demands positive evidence: whatever it cannot account for makes the units broken.
func Parse(suite evidence.Suite, out Output) Report {
	report := Report{Broken: map[string]string{}, seen: map[[2]string]int{}}
	r, known := all[suite.Runner]
	if !known {
		report.breakAll(out, "Drover does not know the runner "+suite.Runner)
		return report
	}
	r.parse(suite, out, &report)
	explained := len(report.Broken) > 0
	for _, result := range report.Results {
		explained = explained || result.Status == Failed || result.Status == Crashed
	}
	if out.Exit != 0 && !explained {
		report.breakAll(out, fmt.Sprintf("the runner exited with %d though no test failed: %s", out.Exit, Tail(cmp.Or(out.Stderr, out.Stdout))))
	}
	return report
}

// add keeps a result. Tests of one name are told apart by their order.
func (r *Report) add(result Result) {
	key := [2]string{result.Unit, result.Name}
	if r.seen[key]++; r.seen[key] > 1 {
		result.Name += fmt.Sprintf(" #%d", r.seen[key])
	}
	result.Message = brief(result.Message)
	r.Results = append(r.Results, result)
}

func (r *Report) breakAll(out Output, why string) {
	for _, unit := range out.Units {
		r.Broken[unit] = brief(why)
	}
}

// unitOf turns the absolute path of a test file into one from the top of the tree.
func unitOf(suite evidence.Suite, out Output, file string) string {
	rel, err := filepath.Rel(out.Dir, file)
	if err != nil {
		return file
	}
	return path.Join(suite.Dir, rel)
}

// brief makes one short line of a message, without its stack.
func brief(message string) string {
	message, _, _ = strings.Cut(message, "\n    at ")
	line := strings.ToValidUTF8(strings.Join(strings.Fields(message[:min(len(message), 2000)]), " "), "")
	if cut := fmt.Sprintf("%.300s", line); cut != line {
		return cut + "…"
	}
	return line
}

// Tail returns the end of a program's output, as one short line.
func Tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return brief(strings.Join(lines[max(0, len(lines)-4):], " "))
}
