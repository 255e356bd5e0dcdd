// Package evidence is the record of a proof: what changed, and everything that was run. It holds observations and no
// conclusions, so that the verdict can be worked out again from it.
package evidence

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/plan"
)

// Record is evidence.json.
type Record struct {
	Drover  string    `json:"drover"` // its version
	System  string    `json:"system"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`

	Sides    Sides    `json:"sides"`
	Settings Settings `json:"settings"`
	// Project is base's project file.
	Project Artifact     `json:"project,omitempty"`
	Plan    *plan.Folder `json:"plan,omitempty"`
	Issue   Artifact     `json:"issue,omitempty"`
	// Commits is a git bundle of what is not pushed.
	Commits Artifact  `json:"commits,omitempty"`
	Earlier []Earlier `json:"earlier,omitempty"`

	Change Change  `json:"change"`
	Suites []Suite `json:"suites"`
	// Orphans are test files that the change may affect and that no runner takes.
	Orphans []string  `json:"orphans,omitempty"`
	Tools   []Command `json:"tools,omitempty"` // each prints a version
	// Emptied are the trees of that stage, in the order in which they were tried.
	Emptied  []string  `json:"emptied,omitempty"`
	Undoings []Undoing `json:"undoings,omitempty"`
	Setups   []Setup   `json:"setups,omitempty"`
	Runs     []Run     `json:"runs"`
	Attempts []Attempt `json:"attempts,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
}

// Sides are the commits that a proof compares.
type Sides struct {
	BaseName string `json:"baseName"`
	// Base is the commit that BaseName stood for. It is empty if base was a tree, and so has no merge-base.
	Base        string `json:"base,omitempty"`
	Before      string `json:"before"`
	BeforeTree  string `json:"beforeTree"`
	Head        string `json:"head"`
	HeadTree    string `json:"headTree"`
	Branch      string `json:"branch,omitempty"`
	Uncommitted bool   `json:"uncommitted,omitempty"`
}

// Settings are the choices of whoever asked for the proof.
type Settings struct {
	Strict   bool          `json:"strict,omitempty"`
	Level    api.Level     `json:"level,omitempty"`
	Accepted []string      `json:"accepted,omitempty"`
	Budget   time.Duration `json:"budget"`
	// PlanPath is where the plan is in the repository, if it is there.
	PlanPath string `json:"planPath,omitempty"`
}

// Earlier is a proof of the same thread or branch.
type Earlier struct {
	At        time.Time   `json:"at"`
	Verdict   api.Verdict `json:"verdict"`
	Digest    string      `json:"digest"`
	SameTrees bool        `json:"sameTrees"`
	SamePlan  bool        `json:"samePlan"`
	Flaky     []string    `json:"flaky,omitempty"`
	Failed    bool        `json:"failed,omitempty"` // a test or row ran, and refuted it
	// PlanDiff leads from that proof's plan and drivers to those of the next.
	PlanDiff string `json:"planDiff,omitempty"`
}

// Change is what differs between the sides. It follows from their trees alone.
type Change struct {
	Files []File `json:"files"`
	Sites []Site `json:"sites"`
	// Before is the tree of base's code with head's tests, and Old that of head's code with base's tests.
	Before string `json:"before"`
	Old    string `json:"old"`
}

// Undoing is one way to take a site out of head. What ran on its tree is the evidence for the site.
type Undoing struct {
	Site string `json:"site"`
	// Sites are all that were undone, and Emptied says that new functions among them were emptied, not removed.
	Sites   []string `json:"sites"`
	Emptied bool     `json:"emptied,omitempty"`
	Tree    string   `json:"tree"`
}

// Kind is what a file or a site is for. Only code needs evidence.
type Kind string

// The kinds.
const (
	Code      Kind = "code"
	Test      Kind = "test" // with its data, helpers and the runner's own settings
	Doc       Kind = "doc"
	Generated Kind = "generated"
	Comment   Kind = "comment" // or spacing
	Driver    Kind = "plan"
)

// File is a changed file. Those that are not code or generated are the overlay: the before side has them from head.
type File struct {
	Path    string `json:"path"`
	Kind    Kind   `json:"kind"`
	Added   bool   `json:"added,omitempty"`
	Removed bool   `json:"removed,omitempty"`
	// Tests says that tests in it changed, which in Rust can also be so for code.
	Tests bool `json:"tests,omitempty"`
	// Edited names the test functions that are new or changed, and Shared says that helpers or data changed as well.
	Edited []string `json:"edited,omitempty"`
	Shared bool     `json:"shared,omitempty"`
	// Harness says that settings in it which decide how tests run have changed, and cannot be told apart from the code.
	Harness bool `json:"harness,omitempty"`
	// Secret says that its content must stay out of the bundle.
	Secret bool `json:"secret,omitempty"`
}

// Site is a hunk, or a whole file that is not code.
type Site struct {
	ID       string `json:"id"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Last     int    `json:"last"`
	Function string `json:"function,omitempty"`
	Kind     Kind   `json:"kind"`
	// Probes are the lines of which one must run for the site to have run.
	Probes []int  `json:"probes,omitempty"`
	Diff   string `json:"diff,omitempty"` // its first lines
}

// Suite is a test runner in one folder. It runs units: packages for Go, files for most others, or "." for everything.
type Suite struct {
	Runner string `json:"runner"`
	Dir    string `json:"dir"`
	Run    string `json:"run,omitempty"`    // for a suite from the project file
	Module string `json:"module,omitempty"` // for Go
	// Affected are the units that the change can affect, and Changed those whose tests it touched or a row names.
	Affected []string `json:"affected"`
	Changed  []string `json:"changed"`
}

// Stage says why a tree was used. One tree can serve several stages, and is then run once.
type Stage string

// The stages.
const (
	After    Stage = "after"    // head
	Before   Stage = "before"   // base's code with head's tests
	Emptied  Stage = "emptied"  // a before on which those tests build: it has head's new declarations, which do nothing
	Old      Stage = "old"      // head's code with base's tests
	Baseline Stage = "baseline" // base
	Undone   Stage = "undone"   // head without some sites
	Covered  Stage = "covered"  // head, with coverage
	Control  Stage = "control"  // head, with its services not started
)

// Command is one run of a program.
type Command struct {
	Args    []string      `json:"args"`
	Dir     string        `json:"dir"`
	Env     []string      `json:"env"` // what is borrowed or passed on is given by name only
	Started time.Time     `json:"started"`
	Took    time.Duration `json:"took"`
	CPU     time.Duration `json:"cpu"`
	Exit    int           `json:"exit"`
	// Problem says why it did not run to its end.
	Problem string   `json:"problem,omitempty"`
	Stdout  Artifact `json:"stdout,omitempty"`
	Stderr  Artifact `json:"stderr,omitempty"`
}

// Setup is a setup command, or the reuse of installed dependencies, on one tree.
type Setup struct {
	Tree    string   `json:"tree"`
	Reused  string   `json:"reused,omitempty"`
	Command *Command `json:"command,omitempty"`
}

// Trial says where something ran, and why.
type Trial struct {
	Stage Stage  `json:"stage"`
	Tree  string `json:"tree"`
	// DecoyOf is the tree that this one is, but for the other side's lines added as comments. That changes the result
	// only for a check that reads the source instead of running it.
	DecoyOf string `json:"decoyOf,omitempty"`
	// Coverage is a JSON object of changed files and their lines that ran.
	Coverage Artifact `json:"coverage,omitempty"`
	// Problem says why nothing of the trial counts.
	Problem string `json:"problem,omitempty"`
}

// TestID names a test.
type TestID struct {
	Suite int    `json:"suite"`
	Unit  string `json:"unit"`
	Name  string `json:"name"`
}

func (t TestID) String() string { return strings.TrimPrefix(t.Unit+"::"+t.Name, ".::") }

// Run is one call of a test runner.
type Run struct {
	Trial
	Suite int      `json:"suite"`
	Units []string `json:"units"`
	// Absent are the units that were asked for, and that the tree does not have.
	Absent []string `json:"absent,omitempty"`
	// Only, if set, lists the tests that it was run for. The runner may have run more.
	Only    []TestID `json:"only,omitempty"`
	Row     string   `json:"row,omitempty"` // whose coverage it measures
	Command Command  `json:"command"`
	Report  Artifact `json:"report,omitempty"`
}

// Attempt is one run of a row.
type Attempt struct {
	Trial
	Row      string              `json:"row"`
	Requires map[string]Command  `json:"requires,omitempty"`
	Services []Service           `json:"services,omitempty"`
	Command  *Command            `json:"command,omitempty"`
	Page     Artifact            `json:"page,omitempty"` // what the browser read
	Shots    map[string]Artifact `json:"shots,omitempty"`
	Files    map[string]Artifact `json:"files,omitempty"` // attachments, which satisfy nothing
}

// Service is a service during one attempt.
type Service struct {
	Name      string   `json:"name"`
	Port      int      `json:"port"`
	PID       int      `json:"pid,omitempty"` // none for the stub model, which is part of Drover
	Command   *Command `json:"command,omitempty"`
	Journal   Artifact `json:"journal,omitempty"`
	Died      bool     `json:"died,omitempty"` // before it was stopped
	PortFreed bool     `json:"portFreed"`
}

// Artifact is the path of a raw output in the bundle. It is empty for an output that is.
type Artifact string

// Name returns the path under which content is kept.
func Name(content []byte, ending string) Artifact {
	return Artifact(path.Join("artifacts", fmt.Sprintf("%x%s", sha256.Sum256(content), ending)))
}

// Evidence is a record with all that it refers to.
type Evidence struct {
	Record    *Record
	Artifacts map[Artifact][]byte
	Plan      *plan.Plan // nil without one
	Policy    project.Policy
}

// Add keeps content as an artifact.
func (e *Evidence) Add(content []byte, ending string) Artifact {
	if len(content) == 0 {
		return ""
	}
	name := Name(content, ending)
	e.Artifacts[name] = content
	return name
}

// Tries is how often a test must give the same result on a side.
func (e *Evidence) Tries() int { return max(3, e.Policy.Tries) }

// Planned returns the plan's rows, if there is a plan.
func (e *Evidence) Planned() []plan.Row {
	if e.Plan == nil {
		return nil
	}
	return e.Plan.Rows
}
