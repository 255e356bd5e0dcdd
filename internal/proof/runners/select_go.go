package runners

import (
	"go/build/constraint"
	"go/parser"
	"go/token"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
)

// goNode is a package, as both sides have it.
type goNode struct {
	module               string // its folder
	imports, testImports []string
	main, wanted         bool
	builds               bool // some file of it needs no tag of its own
}

func (s *selection) selectGo() {
	modules := map[string]string{} // paths by folder
	for _, file := range s.Paths {
		if path.Base(file) == "go.mod" && !notSource.MatchString(file) {
			modules[path.Dir(file)] = modfile.ModulePath([]byte(strings.TrimPrefix(s.both(file), "\uFEFF")))
		}
	}
	packages, folders := map[string]*goNode{}, map[string]string{} // by folder, and by import path
	for _, file := range s.Paths {
		if path.Ext(file) != ".go" || notSource.MatchString(file) || strings.Contains("/"+file, "/_") || strings.Contains("/"+file, "/.") {
			continue
		}
		dir, module := path.Dir(file), nearest(file, func(dir string) bool { return modules[dir] != "" })
		if module == "" {
			continue
		}
		if packages[dir] == nil {
			packages[dir] = &goNode{module: module}
			folders[path.Join(modules[module], local(evidence.Suite{Dir: module}, []string{dir})[0])] = dir
		}
		packages[dir].read(file, s.Head[file])
		packages[dir].read(file, s.Base[file])
		packages[dir].wanted = packages[dir].wanted || IsTest(file) && s.wanted(file)
	}

	reached, everything := map[string]bool{}, false
	for _, f := range s.Changed {
		owner, _, isData := strings.Cut("./"+f.Path, "/testdata/")
		switch p := packages[path.Clean(owner)]; {
		case isData && p != nil:
			p.wanted = true
		case path.Ext(f.Path) == ".go" && packages[path.Dir(f.Path)] != nil:
			reached[path.Dir(f.Path)] = reached[path.Dir(f.Path)] || !IsTest(f.Path)
		case !IsTest(f.Path): // any package may embed it, or any test read it
			everything = true
		}
	}
	uses := func(imports []string, set map[string]bool) bool {
		return slices.ContainsFunc(imports, func(from string) bool { return set[folders[from]] || set[from] })
	}
	// A test can also build a program and run it, which no import shows.
	runs := map[string]bool{"os/exec": true, "github.com/rogpeppe/go-internal/testscript": true}
	program := false
	for grew := true; grew; {
		grew = false
		for dir, p := range packages {
			for _, set := range []map[string]bool{reached, runs} {
				if !set[dir] && uses(p.imports, set) {
					set[dir], grew = true, true
				}
			}
			program = program || reached[dir] && p.main
		}
	}
	shared := s.sharedChanged(outline.Go, func(file string) bool {
		owner, _, _ := strings.Cut("./"+file, "/testdata/")
		return IsTest(file) || packages[path.Clean(owner)] != nil
	})
	for dir, p := range packages {
		if p.builds && !s.taken(path.Join(dir, "x_test.go")) {
			affected := everything || reached[dir] || uses(p.testImports, reached) || program && uses(p.testImports, runs)
			s.add(evidence.Suite{Runner: Go, Dir: p.module, Module: modules[p.module]}, dir, affected, p.wanted || shared && affected)
		}
	}
}

func (p *goNode) read(file, text string) {
	if text == "" {
		return
	}
	parsed, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly|parser.SkipObjectResolution)
	for _, spec := range parsed.Imports {
		if from, _ := strconv.Unquote(spec.Path.Value); IsTest(file) {
			p.testImports = append(p.testImports, from)
		} else {
			p.imports = append(p.imports, from)
		}
	}
	p.main = p.main || parsed.Name.Name == "main"
	head, _, _ := strings.Cut(text, "\npackage ")
	for line := range strings.Lines(head) {
		if expression, err := constraint.Parse(strings.TrimSpace(line)); err == nil && !expression.Eval(usualTag) {
			return
		}
	}
	p.builds = true
}

func usualTag(tag string) bool {
	return strings.HasPrefix(tag, "go1") || slices.Contains([]string{"unix", "cgo", "gc", runtime.GOOS, runtime.GOARCH}, tag)
}
