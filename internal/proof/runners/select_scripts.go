package runners

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
)

// selectScripts picks JavaScript's and Python's test files, and returns those of any language that no runner takes.
func (s *selection) selectScripts() (orphans []string) {
	reached, shared := map[outline.Language]func(string) bool{}, map[outline.Language]bool{}
	for _, language := range []outline.Language{outline.JavaScript, outline.Python} {
		reached[language], shared[language] = s.reach(language), s.sharedChanged(language, s.isTestFile)
	}
	for _, file := range s.Paths {
		language := outline.LanguageOf(file)
		if !s.isTestFile(file) || s.taken(file) || language == outline.Go {
			continue
		}
		var suites []evidence.Suite
		switch language {
		case outline.JavaScript:
			for _, text := range []string{s.Head[file], s.Base[file]} {
				if suite := s.jsSuite(file, text); text != "" && suite.Runner != "" {
					suites = append(suites, suite)
				}
			}
		case outline.Python:
			suites = append(suites, evidence.Suite{Runner: Pytest, Dir: cmp.Or(nearest(file, func(dir string) bool {
				return slices.ContainsFunc([]string{"pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py"}, func(name string) bool {
					return s.has(path.Join(dir, name))
				})
			}), ".")})
		}
		for _, suite := range suites {
			s.add(suite, file, reached[language](file), shared[language] || s.wanted(file))
		}
		if len(suites) == 0 && slices.ContainsFunc(s.Changed, func(f evidence.File) bool {
			return path.Ext(f.Path) == path.Ext(file) || language == outline.JavaScript && outline.LanguageOf(f.Path) == language
		}) {
			orphans = append(orphans, file)
		}
	}
	return orphans
}

func (s *selection) isTestFile(file string) bool {
	if outline.LanguageOf(file) == outline.JavaScript && !strings.Contains(file, ".test.") && !strings.Contains(file, ".spec.") {
		return (IsTest(file) || jsTestFolder.MatchString(file)) && (jsTestCall.MatchString(s.both(file)) || nodeTest.MatchString(s.both(file)))
	}
	return IsTest(file)
}

var nodeTest = regexp.MustCompile(`['"]node:test['"]`)

var jsImport = regexp.MustCompile(`['"](node:test|vitest|@jest/globals|@playwright/test|bun:test|ava|tape?)['"]`)

// jsSuite says who runs a test file: the runner that it imports, or else the one that its package uses.
func (s *selection) jsSuite(file, text string) evidence.Suite {
	uses := func(runner string) func(string) bool {
		return func(dir string) bool {
			return strings.Contains(s.both(path.Join(dir, "package.json")), `"`+runner+`"`) ||
				slices.ContainsFunc([]string{"js", "mjs", "cjs", "ts", "mts", "json"}, func(ending string) bool {
					return s.has(path.Join(dir, runner+".config."+ending))
				})
		}
	}
	runner := ""
	if imported := jsImport.FindStringSubmatch(text); imported != nil {
		runner = map[string]string{"node:test": Node, "vitest": Vitest, "@jest/globals": Jest}[imported[1]]
	} else if dir := nearest(file, func(dir string) bool { return uses(Vitest)(dir) || uses(Jest)(dir) }); dir != "" {
		runner = map[bool]string{true: Vitest, false: Jest}[uses(Vitest)(dir)]
	}
	inPackage := nearest(file, func(dir string) bool { return s.has(path.Join(dir, "package.json")) })
	return evidence.Suite{Runner: runner, Dir: cmp.Or(nearest(file, uses(runner)), inPackage, ".")}
}

var (
	// dynamic finds the files that may load or run code without naming it.
	dynamic = regexp.MustCompile(`\b(readdir(Sync)?|child_process|execa|import\.meta\.glob|require\.context|importlib|pkgutil|__import__|subprocess|runpy|entry_points)\b|\b(require|import)\(\s*[^'"\s]|(require|import)\(\s*['"][^'"]*['"]\s*\+|(from |(require|import)\(\s*)['"]#`)
	folder  = regexp.MustCompile(`['"](\.{1,2}/?)+['"]|from \.+ import`)
	setup   = regexp.MustCompile(`(?i)^conftest\.py$|config|setup`)
)

// reach returns a test for the files that the change may affect. Imports have too many forms to resolve (aliases,
// workspaces, re-exports), so a file counts as using another if it has that one's name anywhere in it.
func (s *selection) reach(language outline.Language) func(file string) bool {
	all := func(string) bool { return true }
	var queue []string
	for _, f := range s.Changed {
		if outline.LanguageOf(f.Path) == language && !notSource.MatchString(f.Path) {
			queue = append(queue, f.Path)
		} else if !IsTest(f.Path) { // data, settings, or a program that a test may run
			return all
		}
	}
	if len(queue) == 0 {
		return func(string) bool { return false }
	}
	users := map[string][]string{} // by word
	for _, file := range s.Paths {
		if outline.LanguageOf(file) != language {
			continue
		}
		text, words := s.both(file), map[string]bool{}
		for word := range strings.FieldsFuncSeq(text, notInName) {
			words[word] = true
		}
		words["."] = folder.MatchString(text)
		for word, has := range words {
			if has {
				users[word] = append(users[word], file)
			}
		}
		if dynamic.MatchString(text) {
			queue = append(queue, file)
		}
	}
	reached := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if file := queue[0]; !reached[file] {
			if setup.MatchString(path.Base(file)) && !IsTest(file) {
				return all
			}
			reached[file] = true
			for _, name := range s.namesOf(file) {
				queue = append(queue, users[name]...)
				delete(users, name)
			}
		}
	}
	return func(file string) bool { return reached[file] }
}

func notInName(r rune) bool {
	return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// namesOf returns the words by which other files may import a file.
func (s *selection) namesOf(file string) []string {
	if s.isTestFile(file) && outline.LanguageOf(file) == outline.JavaScript {
		return nil
	}
	names := strings.FieldsFunc(strings.TrimSuffix(path.Base(file), path.Ext(file)), notInName)
	if len(names) == 0 || names[0] == "index" || names[0] == "__init__" {
		names = append(names, ".")
		names = append(names, strings.FieldsFunc(path.Base(path.Dir(file)), notInName)...)
	}
	if dir := nearest(file, func(dir string) bool { return s.has(path.Join(dir, "package.json")) }); dir != "" {
		var manifest struct{ Name string }
		_ = json.Unmarshal([]byte(s.Head[path.Join(dir, "package.json")]), &manifest) // then it has no name to import
		names = append(append(names, "."), strings.FieldsFunc(path.Base(manifest.Name), notInName)...)
	}
	return names
}
