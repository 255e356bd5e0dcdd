package change

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
	"github.com/drover-dev/drover/internal/proof/runners"
)

// Change is the difference between two sides. It is safe for concurrent use.
type Change struct {
	evidence.Change
	Sides      evidence.Sides
	Base, Head Listing
	Paths      []string // of both, in order

	store *Store
	files map[string]*file
	hunks map[string]*hunk // by site
	moved map[string]bool  // the bodies of the functions that base had and head has not
}

// file is a changed file.
type file struct {
	evidence.File
	was, is Entry
	// text says that both versions could be read. old and new leave out the tests at the end of a Rust file.
	text               bool
	old, new           *outline.File
	oldTests, newTests string
	hunks              []*hunk
}

// Analyse compares the sides. Base is the listing of the one before.
func Analyse(ctx context.Context, store *Store, sides evidence.Sides, base Listing, rules Rules) (*Change, error) {
	c := &Change{Sides: sides, Base: base, store: store, files: map[string]*file{}, hunks: map[string]*hunk{}, moved: map[string]bool{}}
	var err error
	if c.Head, err = store.List(ctx, sides.HeadTree); err != nil {
		return nil, err
	}
	both := maps.Clone(c.Base)
	maps.Copy(both, c.Head)
	c.Paths = slices.Sorted(maps.Keys(both))
	paths := slices.DeleteFunc(slices.Clone(c.Paths), func(path string) bool { return c.Base[path] == c.Head[path] })
	olds, err := store.Read(ctx, c.Base, paths)
	if err != nil {
		return nil, err
	}
	news, err := store.Read(ctx, c.Head, paths)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		c.files[path] = c.describe(path, olds, news, rules)
	}
	c.markDrivers(rules)
	for _, path := range paths {
		if f := c.files[path]; f.Kind == evidence.Test && c.imported(f) {
			f.Kind, f.Tests, f.Edited, f.Shared = evidence.Code, false, nil, false
		}
		c.Files = append(c.Files, c.files[path].File)
	}
	renames := c.findMoves()
	if c.Before, err = store.tree(ctx, sides.BeforeTree, c.overlay()); err != nil {
		return nil, err
	}
	if c.Old, err = store.tree(ctx, sides.HeadTree, c.oldTests(renames)); err != nil {
		return nil, err
	}
	return c, c.findSites(ctx)
}

func (c *Change) describe(name string, olds, news map[string]string, rules Rules) *file {
	f := &file{was: c.Base[name], is: c.Head[name]}
	f.Path, f.Added, f.Removed = name, f.was.ID == "", f.is.ID == ""
	old, hasOld := olds[name]
	now, hasNew := news[name]
	f.text = (hasOld || f.Added) && (hasNew || f.Removed)
	f.old, f.new = outline.Of(name, old), outline.Of(name, now)
	f.Secret = project.MayBeSecret(name)
	switch f.Kind = rules.kind(f); f.Kind {
	case evidence.Test:
		f.Edited, f.Shared = editedTests(f.old, f.new)
		f.Tests, f.Shared = true, f.Shared || !f.text
	case evidence.Code:
		f.Harness = rules.harness(name, old) != rules.harness(name, now) && (!f.Added || name != project.Path && c.hadFolder(name))
		oldCode, oldTests := outline.SplitTests(name, old)
		newCode, newTests := outline.SplitTests(name, now)
		if f.text && oldTests+newTests != "" {
			f.old, f.new, f.oldTests, f.newTests = outline.Of(name, oldCode), outline.Of(name, newCode), oldTests, newTests
			f.Tests = oldTests != newTests
			f.Edited, f.Shared = editedTests(outline.Of(name, oldTests), outline.Of(name, newTests))
		}
		f.Harness = f.Harness || losesInlineTests(f.old, f.new)
	}
	return f
}

// hadFolder reports whether base has files that settings in a new file would apply to. A new package may bring its own.
func (c *Change) hadFolder(name string) bool {
	folder := strings.TrimSuffix(path.Dir(name), ".cargo")
	for file := range c.Base {
		if folder == "." || strings.HasPrefix(file, strings.TrimSuffix(folder, "/")) {
			return true
		}
	}
	return false
}

// markDrivers exempts the new files that are there only for the plan: those that it runs from $PLAN_DIR, or all in a
// folder that came with it. Naming code in a plan must not make it exempt, so what is built or what code names is none.
func (c *Change) markDrivers(rules Rules) {
	if rules.Plan == nil || rules.PlanPath == "" {
		return
	}
	folder := path.Dir(rules.PlanPath)
	own, drivers := !c.hadFolder(rules.PlanPath), map[*file]bool{}
	for name := range rules.Plan.Files {
		f := c.files[path.Join(folder, name)]
		if f != nil && f.Added && f.Kind == evidence.Code && !f.Harness && f.new.Language != outline.Go && f.new.Language != outline.Rust && (own || rules.Plan.Runs(name)) {
			drivers[f] = true
		}
	}
	var code strings.Builder
	for _, f := range c.files {
		if f.Kind == evidence.Code && !drivers[f] {
			code.WriteString(f.new.Text + "\n")
		}
	}
	for f := range drivers {
		name := path.Base(f.Path)
		uses := []string{name, "/" + strings.TrimSuffix(name, path.Ext(name)), "import " + strings.TrimSuffix(name, ".py"), "from " + strings.TrimSuffix(name, ".py")}
		if own {
			uses = append(uses, path.Base(folder)+"/", path.Base(folder)+`"`, path.Base(folder)+"'", "from "+path.Base(folder), "import "+path.Base(folder))
		}
		if slices.ContainsFunc(uses, func(use string) bool { return strings.Contains(code.String(), use) }) {
			return // and that one may use the others
		}
	}
	for f := range drivers {
		f.Kind = evidence.Driver
	}
}

// imported reports whether the change makes code import a file, which is then code too, whatever its name and folder.
func (c *Change) imported(test *file) bool {
	if test.new.Language != outline.JavaScript && test.new.Language != outline.Python {
		return false
	}
	stem := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSuffix(path.Base(test.Path), path.Ext(test.Path)), "?"))
	folder := regexp.QuoteMeta(strings.ToValidUTF8(path.Base(path.Dir(test.Path)), "?"))
	use := regexp.MustCompile(`\b(import|require|from)\b.*\b` + folder + `([/.]| import )` + stem + `\b`)
	if runners.IsTest(test.Path) {
		use = regexp.MustCompile(`\b(import |(require|import|from)\b.*/|from )` + stem + `\b`)
	}
	for _, f := range c.files {
		if f.Kind == evidence.Code && f.new.Language == test.new.Language && use.MatchString(f.new.Text) {
			return true
		}
	}
	return false
}

// code yields the changed files that are code, in order.
func (c *Change) code(yield func(*file) bool) {
	for _, f := range c.Files {
		if f.Kind == evidence.Code && !yield(c.files[f.Path]) {
			return
		}
	}
}

// shape is a function's body, apart from spacing, comments and its own name.
func shape(f *outline.File, function outline.Function) string {
	return strings.ReplaceAll(f.Essence(function.Body, function.End), function.Short()+"(", "(")
}

// findMoves notes the functions that only moved or got another name, and returns the new names by the old.
func (c *Change) findMoves() map[string]string {
	gone, stillUsed := map[string]string{}, map[string]bool{}
	for f := range c.code {
		maps.Copy(stillUsed, f.new.Names(0, len(f.new.Text)))
		for _, function := range f.old.Functions {
			if _, kept := f.new.Function(function.Name); !kept {
				gone[shape(f.old, function)], c.moved[shape(f.old, function)] = function.Short(), true
			}
		}
	}
	renames := map[string]string{}
	for f := range c.code {
		for _, function := range f.new.Functions {
			_, existed := f.old.Function(function.Name)
			if was, ok := gone[shape(f.new, function)]; ok && !existed && !stillUsed[was] {
				renames[was] = function.Short()
			}
		}
	}
	return renames
}

// isNew reports whether base has nothing like the function, under any name.
func (c *Change) isNew(f *file, function outline.Function) bool {
	_, existed := f.old.Function(function.Name)
	return !existed && !c.moved[shape(f.new, function)]
}

// overlay turns base into the before side. It takes docs along, so that a test which reads one shows nothing.
func (c *Change) overlay() map[string]edit {
	edits := map[string]edit{}
	for path, f := range c.files {
		switch {
		case f.Kind != evidence.Code && f.Kind != evidence.Generated:
			edits[path] = edit{Entry: f.is}
		case f.Tests && !f.Added:
			edits[path] = written(f.was, f.old.Text+f.newTests)
		}
	}
	return edits
}

// oldTests puts base's tests back into head. They follow functions that were only renamed.
func (c *Change) oldTests(renames map[string]string) map[string]edit {
	edits := map[string]edit{}
	for path, f := range c.files {
		switch {
		case f.Kind == evidence.Test && f.text && !f.Added:
			edits[path] = written(f.was, f.old.Rename(renames))
		case f.Kind == evidence.Test:
			edits[path] = edit{Entry: f.was}
		case f.Tests && !f.Removed:
			edits[path] = written(f.is, f.new.Text+outline.Of(path, f.oldTests).Rename(renames))
		}
	}
	return edits
}

// TestsOn returns another change's head with the tests of this one in place of its own.
func (c *Change) TestsOn(ctx context.Context, other *Change) (string, error) {
	edits := other.oldTests(nil)
	for path, f := range c.files {
		if f.Kind == evidence.Test {
			edits[path] = edit{Entry: f.is}
		} else if entry, ok := other.Head[path]; f.Tests && ok {
			code := f.old.Text
			if theirs := other.files[path]; theirs != nil {
				code = theirs.new.Text
			}
			edits[path] = written(entry, code+f.newTests)
		}
	}
	return c.store.tree(ctx, other.Sides.HeadTree, edits)
}

// TestsUseNewFunctions reports whether a changed test names a function that base lacks. Such a test may fail on base
// for that reason alone.
func (c *Change) TestsUseNewFunctions() bool {
	used := map[string]bool{}
	for _, f := range c.files {
		if f.Kind == evidence.Test {
			maps.Copy(used, outline.Of("", f.new.Text).Names(0, len(f.new.Text))) // in strings too
		}
	}
	for f := range c.code {
		for _, function := range f.new.Functions {
			if _, existed := f.old.Function(function.Name); !existed && used[function.Short()] {
				return true
			}
		}
	}
	return false
}
