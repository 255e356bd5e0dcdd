package change

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
)

var (
	testFolder  = regexp.MustCompile(`(^|/)(tests?|spec|e2e|testdata|__tests__|__mocks__|__snapshots__|__fixtures__)/`)
	testSupport = regexp.MustCompile(`^(conftest\.py|\.?pytest\.(ini|toml)|(jest|vitest)\.(config|setup|workspace)\.\w+|setupTests\.\w+|(\w+_)?tests\.rs)$`)
	docName     = regexp.MustCompile(`(?i)\.(md|markdown|rst|adoc)$|(^|/)(readme|licen[cs]e|copying|notice|authors|changelog|codeowners)(\.txt)?$|^docs?/.*\.(txt|png|jpe?g|gif|svg|pdf)$`)
	lockName    = regexp.MustCompile(`^(go\.sum|go\.work\.sum|package-lock\.json|pnpm-lock\.yaml|(yarn|bun|Cargo|uv|poetry|Gemfile|composer)\.lock)$`)
	madeName    = regexp.MustCompile(`[._](pb|gen|generated|pb2|string|sql)\.\w+$|^zz_`)
	madeHeader  = regexp.MustCompile(`(?m)^\W*(Code generated .* DO NOT EDIT|@generated\b)`)
)

// Rules are what, beside its name and content, decides a file's kind.
type Rules struct {
	Project project.File // from base
	// Plan is the plan's folder, and PlanPath where the plan is in the repository, if it is there.
	Plan     *plan.Folder
	PlanPath string
}

func (r Rules) kind(f *file) evidence.Kind {
	name := path.Base(f.Path)
	generated := func(text string) bool { return madeHeader.MatchString(text[:min(len(text), 1024)]) }
	switch {
	case f.Path == r.PlanPath, r.keptWithProofs(f.Path):
		return evidence.Driver
	case runners.IsTest(f.Path), testSupport.MatchString(name), r.runsTests(f.Path):
		return evidence.Test
	case testFolder.MatchString(f.Path) && (path.Ext(name) != ".go" || strings.Contains(f.Path, "testdata/")):
		return evidence.Test
	case docName.MatchString(f.Path):
		return evidence.Doc
	// Nor must writing "generated" at its top.
	case lockName.MatchString(name), r.Project.Proof.Generated.Match(f.Path),
		generated(f.old.Text) && (f.Removed || generated(f.new.Text)), f.Added && generated(f.new.Text) && madeName.MatchString(name):
		return evidence.Generated
	}
	return evidence.Code
}

// keptWithProofs reports whether a file belongs to a plan that is where a project keeps its proofs.
func (r Rules) keptWithProofs(file string) bool {
	name, beside := strings.CutPrefix(file, path.Dir(r.PlanPath)+"/")
	if !beside || r.Plan == nil || !strings.HasPrefix(file, "proofs/") && !strings.HasPrefix(file, ".drover/proofs/") {
		return false
	}
	_, frozen := r.Plan.Files[name]
	return frozen
}

// runsTests reports whether a file belongs to a suite of the project file: as a test, or as the script that runs them.
func (r Rules) runsTests(file string) bool {
	return slices.ContainsFunc(r.Project.Test, func(suite project.Suite) bool {
		return suite.Tests.Match(file) || slices.ContainsFunc(strings.Fields(suite.Run), func(word string) bool {
			return path.Join(suite.Cwd, strings.Trim(word, `"';`)) == file
		})
	})
}

var (
	section      = regexp.MustCompile(`(?m)^\[`)
	testSection  = regexp.MustCompile(`^.*(pytest|\[test\]|profile\.test|target\.)|(?m)^\s*(harness|test|doctest|autotests|runner)\s*=`)
	viteTests    = regexp.MustCompile(`(?s)\btest\s*:.*`)
	scriptRunner = regexp.MustCompile(`\b(npm|pnpm|yarn|make)\b`)
)

// harness returns the part of a file that decides how tests are run, for files that hold other things too.
func (r Rules) harness(file, text string) string {
	scripted := slices.ContainsFunc(r.Project.Test, func(suite project.Suite) bool { return scriptRunner.MatchString(suite.Run) })
	switch name := path.Base(file); {
	case file == project.Path, name == "Makefile" && scripted:
		return text
	case name == "package.json":
		var manifest struct{ Jest, Scripts any }
		_ = json.Unmarshal([]byte(text), &manifest) // the runner will complain
		if !scripted {
			manifest.Scripts = nil
		}
		if manifest.Jest == nil && manifest.Scripts == nil {
			return ""
		}
		settings, _ := json.Marshal(manifest)
		return string(settings)
	case strings.HasPrefix(name, "vite.config."):
		return viteTests.FindString(text)
	case slices.Contains([]string{"pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml"}, name), strings.HasSuffix(file, ".cargo/config.toml"):
		return strings.Join(slices.DeleteFunc(section.Split(text, -1), func(part string) bool {
			return !testSection.MatchString(part) || name == "Cargo.toml" && strings.HasPrefix(part, "target.")
		}), "")
	}
	return ""
}

var (
	testFunction = regexp.MustCompile(`^(Test|Example|Fuzz|Benchmark|test)`)
	importLine   = regexp.MustCompile(`^\s*(import\b|from\b|use\b|(\w+ ?)?"[\w./-]+"\s*$|\)\s*$)`)
)

// editedTests names the test functions that are new or changed, and says whether anything that tests share was changed.
func editedTests(old, head *outline.File) (edited []string, shared bool) {
	if old.Text != "" && !slices.Contains([]outline.Language{outline.Go, outline.Python, outline.Rust}, old.Language) {
		return nil, true
	}
	isTest := func(f *outline.File, function outline.Function) bool {
		return testFunction.MatchString(function.Short()) || markedAsTest(f, function)
	}
	for _, now := range head.Functions {
		was, existed := old.Function(now.Name)
		if existed && old.Essence(was.Start, was.End) == head.Essence(now.Start, now.End) {
			continue
		}
		if isTest(head, now) {
			edited = append(edited, now.Short())
		}
		shared = shared || existed && !isTest(head, now) || now.Name == "TestMain" || now.Name == "init"
	}
	for _, was := range old.Functions { // a helper that left may have come back elsewhere, weakened
		_, stays := head.Function(was.Name)
		shared = shared || !stays && !isTest(old, was)
	}
	kept := outside(head)
	for line := range maps.Keys(outside(old)) {
		shared = shared || !kept[line] && !importLine.MatchString(line)
	}
	return edited, shared
}

// markedAsTest reports whether a Rust function has #[test], or the like, above it.
func markedAsTest(f *outline.File, function outline.Function) bool {
	return strings.Contains(f.Text[f.Offset(max(0, f.Line(function.Start)-2)):function.Body], "test]")
}

var docExample = regexp.MustCompile("(?s)//[/!] ?```.*?```")

// losesInlineTests reports whether Rust code no longer has, word for word, a doc test or a test that stood amid it.
// Base's form of such a test cannot be put back into head, so nothing would show that it was weakened.
func losesInlineTests(old, head *outline.File) bool {
	if old.Language != outline.Rust {
		return false
	}
	tests := docExample.FindAllString(old.Text, -1)
	for _, function := range old.Functions {
		if markedAsTest(old, function) {
			tests = append(tests, old.Text[function.Start:function.End])
		}
	}
	return slices.ContainsFunc(tests, func(test string) bool { return !strings.Contains(head.Text, test) })
}

// outside returns the lines that are in no function.
func outside(f *outline.File) map[string]bool {
	lines, done := map[string]bool{}, 0
	for _, function := range append(slices.Clone(f.Functions), outline.Function{Start: len(f.Text), End: len(f.Text)}) {
		for line := range strings.Lines(f.Essence(done, function.Start)) {
			lines[line] = true
		}
		done = function.End
	}
	return lines
}
