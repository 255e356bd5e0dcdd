// Package project reads .drover/project.yaml, the file in which a repository says how it is set up, tested and proven.
package project

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// Path is where the file is, from the top of a checkout.
const Path = ".drover/project.yaml"

// File is a project file. The zero value stands for a project that has none.
type File struct {
	Setup      string            `json:"setup,omitempty" doc:"A shell command that makes a fresh worktree ready for work"`
	Scripts    map[string]string `json:"scripts,omitempty" doc:"Shell commands, by name"`
	Disposable Globs             `json:"disposable,omitempty" doc:"Ignored paths that archiving a worktree may drop"`
	Test       []Suite           `json:"test,omitempty" doc:"Tests that drover prove does not find by itself"`
	Proof      Policy            `json:"proof,omitzero" doc:"What a proof must show"`

	// Content is the file as it was read, which is what a person trusts.
	Content []byte `json:"-"`
	// Warnings name the keys that were ignored.
	Warnings []string `json:"-"`
}

// Suite is a command that runs tests and reports them as JUnit XML.
type Suite struct {
	Paths Globs  `json:"paths,omitempty" doc:"The code and tests that it is about; the default is everything"`
	Tests Globs  `json:"tests,omitempty" doc:"Its test files, where their names do not tell"`
	Cwd   string `json:"cwd,omitempty" doc:"The folder that it runs in"`
	Run   string `json:"run" doc:"A shell command that writes JUnit XML to the file $JUNIT, or prints it"`
}

// Policy is what the project asks of every proof.
type Policy struct {
	Strict    bool          `json:"strict,omitempty" doc:"Every site must be accounted for, as with --strict"`
	Require   []Requirement `json:"require,omitempty" doc:"The least evidence that a change to some paths needs"`
	Gaps      []Gap         `json:"gaps,omitempty" doc:"Gaps that a plan may claim without asking a person"`
	Generated Globs         `json:"generated,omitempty" doc:"Generated files, which are exempt"`
	Tries     int           `json:"tries,omitempty" doc:"How often a test must give the same result on each side; at least 3, the default"`
	Timeout   time.Duration `json:"timeout,omitempty" doc:"The limit for setup and for one run of the tests; the default is 15m"`
}

// Requirement is the least evidence for the sites in some paths.
type Requirement struct {
	Paths    Globs     `json:"paths"`
	Level    api.Level `json:"level,omitempty" enum:"unit,scripted,runtime,live"`
	Pictures bool      `json:"pictures,omitempty" doc:"The row must have paired screenshots"`
}

// Gap accepts the gap of this id in any plan, for the sites in Paths.
type Gap struct {
	ID    string `json:"id"`
	Paths Globs  `json:"paths"`
}

// Globs are patterns of paths from the top of the checkout. ** crosses folders, and a folder stands for all in it.
type Globs []string

// Match reports whether a path, written with slashes, matches one of the patterns.
func (g Globs) Match(path string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		glob = strings.Trim(strings.TrimPrefix(glob, "./"), "/")
		return glob == "." || glob == path || doublestar.MatchUnvalidated(glob+"/**", path) || doublestar.MatchUnvalidated(glob, path)
	})
}

// Check reports the first pattern that is wrong, at its line in the list that n is.
func (g Globs) Check(n *yamlfile.Node) error {
	for i, glob := range g {
		if glob == "" || !doublestar.ValidatePattern(glob) || slices.Contains(strings.Split(glob, "/"), "..") {
			return n.At(i).Errorf("%q is not a pattern of paths in the repository, such as web/**", glob)
		}
	}
	return nil
}

// Load reads the project file of the checkout at top. A checkout without one gives the zero File.
func Load(top string) (File, error) {
	path := filepath.Join(top, Path)
	content, err := yamlfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, nil
	} else if err != nil {
		return File{}, err
	}
	return Parse(path, content)
}

// Parse reads a project file. Errors start with name and a line.
func Parse(name string, content []byte) (File, error) {
	root, err := yamlfile.Parse(name, content)
	if err != nil {
		return File{}, err
	}
	f := File{Content: content}
	if f.Warnings, err = root.Decode(&f); err != nil {
		return File{}, err
	}
	return f, f.check(root)
}

func (f File) check(root *yamlfile.Node) error {
	proof := root.At("proof")
	errs := []error{f.Disposable.Check(root.At("disposable")), f.Proof.Generated.Check(proof.At("generated"))}
	need := func(ok bool, n *yamlfile.Node, problem string) {
		if !ok {
			errs = append(errs, n.Errorf("%s", problem))
		}
	}
	for _, name := range root.At("scripts").Keys() {
		need(f.Scripts[name] != "", root.At("scripts", name), "a script needs a command")
	}
	for i, suite := range f.Test {
		n := root.At("test", i)
		need(suite.Run != "", n, "a test entry needs run: a command that writes JUnit XML to $JUNIT")
		need(suite.Cwd == "" || filepath.IsLocal(suite.Cwd), n.At("cwd"), "cwd must be a folder inside the repository")
		errs = append(errs, suite.Paths.Check(n.At("paths")), suite.Tests.Check(n.At("tests")))
	}
	for i, r := range f.Proof.Require {
		n := proof.At("require", i)
		need(len(r.Paths) > 0 && (r.Level != "" || r.Pictures), n, "a requirement needs paths, and a level or pictures")
		errs = append(errs, r.Paths.Check(n.At("paths")))
	}
	for i, gap := range f.Proof.Gaps {
		n := proof.At("gaps", i)
		need(gap.ID != "" && len(gap.Paths) > 0, n, "an accepted gap needs an id and paths")
		errs = append(errs, gap.Paths.Check(n.At("paths")))
	}
	need(f.Proof.Tries == 0 || f.Proof.Tries >= 3 && f.Proof.Tries <= 100, proof.At("tries"), "tries must be from 3 to 100")
	return errors.Join(errs...)
}

// Commands lists every shell command in the file.
func (f File) Commands() []string {
	var all []string
	if f.Setup != "" {
		all = append(all, f.Setup)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Scripts)) {
		all = append(all, f.Scripts[name])
	}
	for _, suite := range f.Test {
		all = append(all, suite.Run)
	}
	return all
}
