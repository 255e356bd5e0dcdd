package runners

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
)

var (
	testName = regexp.MustCompile(`_test\.go$|\.(test|spec)\.[cm]?[jt]sx?$|(^|/)(test|test-[^/]*|[^/]*[_-]test)\.[cm]?js$|(^|/)test_[^/]*\.(py|rb|sh|c)$` +
		`|_(test|spec)\.(py|rb|sh|c|cc|cpp|exs|dart|lua)$|Tests?\.(java|kt|cs|swift|scala|php)$|\.bats$|(^|/)tests?\.(sh|py)$`)
	jsTestFolder = regexp.MustCompile(`(^|/)(tests?|__tests__)/`)
	jsTestCall   = regexp.MustCompile(`(?m)^\s*(await )?(test|it|describe)(\.\w+)?\(`)
	notSource    = regexp.MustCompile(`(^|/)(testdata|fixtures|__fixtures__|vendor|node_modules)/`)
	manifests    = []string{"go.mod", "package.json", "Cargo.toml"}
)

// IsTest reports whether a file is a test by its name.
func IsTest(file string) bool { return testName.MatchString(file) }

// Wants reports whether Select needs a file's text.
func Wants(file string) bool {
	language := outline.LanguageOf(file)
	return !notSource.MatchString(file) && (language == outline.Go || language == outline.JavaScript || language == outline.Python ||
		slices.Contains(manifests, path.Base(file)))
}

// Trees are the two sides of a change, as far as choosing tests needs them.
type Trees struct {
	Paths []string // of both sides, in order
	// Head has the texts that Wants asks for, and Base has base's where they differ.
	Head, Base map[string]string
	Changed    []evidence.File
	Project    []project.Suite
	// Named are the tests that rows name.
	Named []string
}

// both returns the text of a file on both sides together.
func (t *Trees) both(file string) string { return t.Head[file] + "\n" + t.Base[file] }

func (t *Trees) has(file string) bool {
	_, found := slices.BinarySearch(t.Paths, file)
	return found
}

// nearest returns the closest folder above a file that is accepted, or "".
func nearest(file string, accept func(dir string) bool) string {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if accept(dir) {
			return dir
		} else if dir == "." || dir == "/" {
			return ""
		}
	}
}

func within(dir, file string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

type selection struct {
	*Trees
	suites map[[3]string]*evidence.Suite
}

// add puts a unit into its suite.
func (s *selection) add(suite evidence.Suite, unit string, affected, changed bool) {
	key := [3]string{suite.Dir, suite.Runner, suite.Run}
	if s.suites[key] == nil {
		s.suites[key] = &suite
	}
	if affected || changed {
		s.suites[key].Affected = append(s.suites[key].Affected, unit)
	}
	if changed {
		s.suites[key].Changed = append(s.suites[key].Changed, unit)
	}
}

// Select returns the suites that have tests which the change can affect, and the test files that no runner takes. It
// errs on the side of running more.
func Select(t *Trees) (suites []evidence.Suite, orphans []string) {
	relevant := *t
	relevant.Changed = slices.DeleteFunc(slices.Clone(t.Changed), func(f evidence.File) bool { return f.Kind == evidence.Doc || f.Kind == evidence.Driver })
	relevant.Changed = append(relevant.Changed, t.readers()...)
	s := &selection{Trees: &relevant, suites: map[[3]string]*evidence.Suite{}}
	for _, suite := range s.Project {
		touched := slices.ContainsFunc(s.Changed, func(f evidence.File) bool {
			return len(suite.Paths) == 0 || suite.Paths.Match(f.Path) || suite.Tests.Match(f.Path) || strings.Contains(suite.Run, path.Base(f.Path))
		})
		touched = touched || slices.ContainsFunc(t.Changed, func(f evidence.File) bool { return suite.Paths.Match(f.Path) })
		dir := path.Clean(suite.Cwd)
		s.add(evidence.Suite{Runner: JUnit, Dir: dir, Run: suite.Run}, dir, touched, touched || len(s.Named) > 0)
	}
	s.selectGo()
	s.selectCargo()
	orphans = s.selectScripts()
	for _, key := range slices.SortedFunc(maps.Keys(s.suites), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		if suite := *s.suites[key]; len(suite.Affected) > 0 {
			suite.Affected = slices.Compact(slices.Sorted(slices.Values(suite.Affected)))
			suite.Changed = slices.Compact(slices.Sorted(slices.Values(suite.Changed)))
			suites = append(suites, suite)
		}
	}
	return suites, orphans
}

// readers returns the sources that may embed or read a changed doc, which can break a test as a change to them would.
func (t *Trees) readers() (files []evidence.File) {
	var docs []string
	marks := map[string]bool{}
	for _, f := range t.Changed {
		if f.Kind == evidence.Doc {
			docs, marks[path.Base(f.Path)] = append(docs, f.Path), true
			if ending := path.Ext(f.Path); ending != "" {
				marks["*"+ending], marks["}"+ending], marks[`"`+ending+`"`], marks["'"+ending+"'"] = true, true, true, true
			}
		}
	}
	if len(docs) == 0 {
		return nil
	}
	words := slices.Collect(maps.Keys(marks))
	for file, text := range t.Head {
		embeds := strings.Contains(text, "//go:embed") && slices.ContainsFunc(docs, func(doc string) bool { return within(path.Dir(file), doc) })
		if embeds || outline.LanguageOf(file) != "" && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) }) {
			files = append(files, evidence.File{Path: file, Kind: evidence.Code})
		}
	}
	return files
}

// taken reports whether a file is not for us to run: a suite of the project file has it, or it is only data.
func (s *selection) taken(file string) bool {
	return notSource.MatchString(file) || slices.ContainsFunc(s.Project, func(suite project.Suite) bool {
		return len(suite.Paths) == 0 || suite.Paths.Match(file) || suite.Tests.Match(file)
	})
}

var nameParts = regexp.MustCompile(` > |::|/|\[`)

// wanted reports whether a test file was changed, or may hold a test that a row names.
func (s *selection) wanted(file string) bool {
	return slices.ContainsFunc(s.Changed, func(f evidence.File) bool { return f.Path == file }) ||
		slices.ContainsFunc(s.Named, func(name string) bool {
			if unit, rest, ok := strings.Cut(name, "::"); ok && (unit == file || unit == path.Dir(file)) {
				name = rest
			}
			return strings.Contains(s.Head[file], nameParts.Split(name, 2)[0])
		})
}

// sharedChanged reports whether helpers, data or settings changed that the tests of a language may use.
func (s *selection) sharedChanged(language outline.Language, isUnit func(string) bool) bool {
	return slices.ContainsFunc(s.Changed, func(f evidence.File) bool {
		other := outline.LanguageOf(f.Path)
		return (f.Kind == evidence.Test || f.Harness) && !isUnit(f.Path) && (other == language || !IsTest(f.Path))
	})
}

func (s *selection) selectCargo() {
	for _, file := range s.Paths {
		if path.Base(file) != "Cargo.toml" || s.taken(file) {
			continue
		}
		root := cmp.Or(nearest(file, func(dir string) bool { return strings.Contains(s.both(path.Join(dir, "Cargo.toml")), "[workspace") }), path.Dir(file))
		// Crates can depend on each other by path, so any change to Rust may reach this one.
		affected := slices.ContainsFunc(s.Changed, func(f evidence.File) bool {
			return within(root, f.Path) || outline.LanguageOf(f.Path) == outline.Rust
		})
		changed := slices.ContainsFunc(s.Changed, func(f evidence.File) bool { return within(root, f.Path) && (f.Tests || f.Harness) })
		s.add(evidence.Suite{Runner: Cargo, Dir: root}, root, affected, changed || len(s.Named) > 0)
	}
}
