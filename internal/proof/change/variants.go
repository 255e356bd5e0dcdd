package change

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
)

// emptyBodies is how many ways to empty a function there are, at most.
const emptyBodies = 3

// undo returns a file's code without some of its hunks, which are in order.
func undo(f *file, hunks []*hunk) string {
	var out strings.Builder
	done := 0
	for _, h := range hunks {
		out.WriteString(f.new.Text[done:f.new.Offset(h.new.start)] + h.old.text(f.old))
		done = f.new.Offset(h.new.end)
	}
	return out.String() + f.new.Text[done:]
}

// hollow takes the change out of the picked functions in a version of a file, and keeps their signatures: a new one
// gets an empty body, and one that base has gets base's.
func (c *Change) hollow(f *file, text string, body int, pick func(outline.Function) bool) string {
	var out strings.Builder
	done := 0
	for _, function := range outline.Of(f.Path, text).Functions {
		now, inHead := f.new.Function(function.Name)
		if !inHead || !pick(now) {
			continue
		}
		replacement := text[function.Body:function.End]
		if was, existed := f.old.Function(function.Name); existed {
			replacement = f.old.Text[was.Body:was.End]
		} else if c.isNew(f, now) {
			replacement = function.Empty[min(body, len(function.Empty)-1)]
		}
		out.WriteString(text[done:function.Body] + replacement)
		done = function.End
	}
	return out.String() + text[done:]
}

// addsFunction reports whether removing the hunk would take away a function, and so only break what calls it.
func (c *Change) addsFunction(h *hunk) bool {
	return slices.ContainsFunc(h.new.functions(h.file.new), func(function outline.Function) bool { return c.isNew(h.file, function) })
}

// Undoing is a way to take a site out of head, whose tree is yet to be made.
type Undoing struct {
	evidence.Undoing
	body int
}

// Undoings lists the ways to undo a site, to be tried until one builds: alone, then with the hunks that it needs.
func (c *Change) Undoings(site string) []Undoing {
	h := c.hunks[site]
	var needed []string
	exports := map[string]bool{}
	for name := range h.uses {
		exports[name] = c.declares(h, name)
	}
	for _, s := range c.Sites {
		other := c.hunks[s.ID]
		if s.Kind != evidence.Code || other == h {
			continue
		}
		for name := range other.uses {
			// It uses what the site declares, or the two brought in a name or took it out together.
			if exports[name] || h.own[name] && other.own[name] && (other.file == h.file || c.declares(other, name)) {
				needed = append(needed, s.ID)
				break
			}
		}
	}
	groups := [][]string{{site}}
	if len(needed) > 0 && !c.addsFunction(h) {
		groups = append(groups, append([]string{site}, needed...))
		if len(h.new.functions(h.file.new)) == 0 { // a declaration or an export does nothing but through its users
			groups = append(groups, needed)
		}
	}
	var ways []Undoing
	for _, group := range groups {
		emptied := slices.ContainsFunc(group, func(id string) bool { return c.addsFunction(c.hunks[id]) })
		for body := range emptyBodies {
			if body == 0 || emptied {
				ways = append(ways, Undoing{evidence.Undoing{Site: site, Sites: group, Emptied: emptied}, body})
			}
		}
	}
	return ways
}

// declares reports whether the hunk is where a name that other files can use comes from.
func (c *Change) declares(h *hunk, name string) bool {
	in := func(lines span, f *outline.File) bool {
		functions := lines.functions(f)
		return len(functions) == 0 && h.own[name] && lines.names(f)[name] && len(name) > 2 && !keywords[name] ||
			slices.ContainsFunc(functions, func(function outline.Function) bool {
				return function.Short() == name && function.Start >= f.Offset(lines.start)
			})
	}
	return in(h.new, h.file.new) || in(h.old, h.file.old)
}

var keywords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`const let var type struct enum class interface import from export exports module require
		use pub mod impl package func function return true false nil null None True False int string bool error new self this default`) {
		words[word] = true
	}
	return words
}()

// Without returns head with the sites undone.
func (c *Change) Without(ctx context.Context, u Undoing) (string, error) {
	edits := map[string]edit{}
	for f := range c.code {
		var plain []*hunk
		var emptied []outline.Function
		for _, h := range f.hunks {
			switch {
			case !slices.Contains(u.Sites, h.id):
			case c.addsFunction(h):
				emptied = append(emptied, h.new.functions(f.new)...)
			default:
				plain = append(plain, h)
			}
		}
		switch {
		case len(plain)+len(emptied) == 0:
		case len(plain) > 0 && plain[0].whole:
			edits[f.Path] = edit{Entry: f.was}
		default:
			text := c.hollow(f, undo(f, plain), u.body, func(function outline.Function) bool {
				return slices.ContainsFunc(emptied, func(e outline.Function) bool { return e.Name == function.Name })
			})
			if len(emptied) > 0 || len(u.Sites) > 1 || len(plain[0].new.functions(f.new)) > 0 { // or it would put an import back
				text = outline.FixImports(text, f.new, f.old)
			}
			edits[f.Path] = written(f.is, text+f.newTests)
		}
	}
	return c.store.tree(ctx, c.Sides.HeadTree, edits)
}

// Emptied yields trees on which head's tests may build though the change is out: first those with base's bodies and
// values everywhere, then those in which only the new functions are emptied.
func (c *Change) Emptied(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		seen := map[string]bool{c.Sides.HeadTree: true, c.Before: true}
		for i := range 2 * emptyBodies {
			everywhere, edits := i < emptyBodies, map[string]edit{}
			for f := range c.code {
				if f.Removed && everywhere && f.old.Language != outline.Go {
					edits[f.Path] = edit{Entry: f.was}
				} else if f.text && !f.Removed {
					edits[f.Path] = written(f.is, c.emptied(f, i%emptyBodies, everywhere)+f.newTests)
				}
			}
			tree, err := c.store.tree(ctx, c.Sides.HeadTree, edits)
			if !seen[tree] && !yield(tree, err) {
				return
			}
			seen[tree] = true
		}
	}
}

func (c *Change) emptied(f *file, body int, everywhere bool) string {
	if !everywhere {
		return outline.FixImports(c.hollow(f, f.new.Text, body, func(function outline.Function) bool { return c.isNew(f, function) }), f.new)
	}
	values := slices.DeleteFunc(slices.Clone(f.hunks), func(h *hunk) bool {
		was := h.old.names(f.old)
		for name := range h.new.names(f.new) {
			if !was[name] && name != "true" && name != "false" && name != "True" && name != "False" {
				return true
			}
		}
		return f.Added || len(h.new.functions(f.new))+len(h.old.functions(f.old)) > 0
	})
	text := c.hollow(f, undo(f, values), body, func(outline.Function) bool { return true })
	for _, function := range f.old.Functions { // base's bodies may call what head has removed
		if _, kept := f.new.Function(function.Name); !kept && !c.declaredElsewhere(f, function) &&
			(f.old.Language == outline.Go || !strings.ContainsAny(f.old.Text[function.Start:function.Start+1], " \t")) {
			text += "\n" + f.old.Text[function.Start:function.End] + "\n"
		}
	}
	return outline.FixImports(text, f.new, f.old)
}

func (c *Change) declaredElsewhere(from *file, function outline.Function) bool {
	for f := range c.code {
		if _, ok := f.new.Function(function.Name); ok && f != from {
			return true
		}
	}
	return false
}

// Decoy returns a tree with the other side's lines added to its code as comments, which changes no behaviour.
func (c *Change) Decoy(ctx context.Context, tree string, stage evidence.Stage) (string, error) {
	var paths []string
	for f := range c.code {
		if f.text && f.new.Language != "" {
			paths = append(paths, f.Path)
		}
	}
	listing, err := c.store.List(ctx, tree, paths...)
	if err != nil {
		return "", err
	}
	texts, err := c.store.Read(ctx, listing, paths)
	if err != nil {
		return "", err
	}
	edits := map[string]edit{}
	for path, text := range texts {
		f := c.files[path]
		decoy := f.new.Language.LineComment() + " >\n" // so that even a checksum differs
		for _, h := range f.hunks {
			other := h.new.text(f.new)
			if stage == evidence.After {
				other = h.old.text(f.old)
			}
			for line := range strings.Lines(other) {
				decoy += f.new.Language.LineComment() + " > " + breaks.Replace(line) + "\n"
			}
		}
		edits[path] = written(listing[path], text+"\n"+decoy)
	}
	return c.store.tree(ctx, tree, edits)
}

// breaks drops whatever would end a comment, or keep it from ending.
var breaks = strings.NewReplacer("\\\n", "", "\n", "", "\r", "", "\u2028", "", "\u2029", "", "\uFEFF", "")
