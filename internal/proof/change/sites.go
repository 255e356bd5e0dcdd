package change

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/outline"
)

// span is a range of lines, from 0 and without its end.
type span struct{ start, end int }

func (s span) text(f *outline.File) string { return f.Text[f.Offset(s.start):f.Offset(s.end)] }

func (s span) essence(f *outline.File) string { return f.Essence(f.Offset(s.start), f.Offset(s.end)) }

func (s span) names(f *outline.File) map[string]bool {
	return f.Names(f.Offset(s.start), f.Offset(s.end))
}

// functions returns those that the lines touch, or that an empty span is inside of.
func (s span) functions(f *outline.File) []outline.Function {
	return slices.DeleteFunc(slices.Clone(f.Functions), func(function outline.Function) bool {
		return function.End <= f.Offset(s.start) || function.Start >= f.Offset(s.end)
	})
}

// hunk is a site in code. One that is whole stands for its file.
type hunk struct {
	file     *file
	id       string
	old, new span
	whole    bool
	heading  string // git's guess at the function
	comment  bool
	// uses are the names in it. Those are its own that it is the first in its file to use, or the last.
	uses, own map[string]bool
}

func (c *Change) findSites(ctx context.Context) error {
	var patch strings.Builder
	err := git.Command{Dir: c.store.dir, Settings: []string{"core.attributesFile=/dev/null", "core.bigFileThreshold=4m"}}.Stream(ctx, &patch,
		"diff-tree", "-r", "-p", "--unified=0", "--inter-hunk-context=0", "--diff-algorithm=histogram", "--indent-heuristic",
		"--no-renames", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", c.Before, c.Sides.HeadTree)
	if err != nil {
		return err
	}
	diffs, _, err := gitdiff.Parse(strings.NewReader(patch.String()))
	if err != nil {
		return fmt.Errorf("cannot read git's diff: %w", err)
	}
	fragments := map[string][]*gitdiff.TextFragment{}
	for _, diff := range diffs {
		fragments[diff.NewName] = diff.TextFragments
	}
	for _, changed := range c.Files {
		f := c.files[changed.Path]
		if f.Kind != evidence.Code {
			c.add(evidence.Site{File: f.Path, Line: 1, Last: 1, Kind: f.Kind})
			continue
		}
		f.hunks = c.hunksOf(f, fragments[f.Path])
		markComments(f)
		oldNames, newNames := f.old.Names(0, len(f.old.Text)), f.new.Names(0, len(f.new.Text))
		for _, h := range f.hunks {
			h.uses, h.own = h.names(), map[string]bool{}
			for name := range h.uses {
				h.own[name] = !oldNames[name] || !newNames[name]
			}
			h.id = c.add(h.site())
			c.hunks[h.id] = h
		}
		if f.Tests {
			line := strings.Count(f.new.Text, "\n") + 1
			c.add(evidence.Site{File: f.Path, Line: line, Last: line, Kind: evidence.Test})
		}
	}
	return nil
}

func (c *Change) add(site evidence.Site) string {
	site.ID = fmt.Sprint("S", len(c.Sites)+1)
	c.Sites = append(c.Sites, site)
	return site.ID
}

func (c *Change) hunksOf(f *file, fragments []*gitdiff.TextFragment) []*hunk {
	all := func(o *outline.File) span { return span{0, o.Line(len(o.Text)) + min(1, len(o.Text))} }
	whole := &hunk{file: f, old: all(f.old), new: all(f.new), whole: true}
	switch {
	case !f.text, f.Removed, !f.Added && f.was.Mode != f.is.Mode && len(fragments) == 0:
		return []*hunk{whole}
	case f.Added:
		return c.split(whole)
	case len(fragments) == 0 && f.old.Text != f.new.Text:
		return []*hunk{whole}
	}
	var hunks []*hunk
	for _, fragment := range fragments {
		lines := func(position, count int64) span {
			start := int(position - min(1, count)) // an empty range is named by the line before it
			return span{start, start + int(count)}
		}
		hunks = append(hunks, c.split(&hunk{
			file: f, heading: fragment.Comment,
			old: lines(fragment.OldPosition, fragment.OldLines), new: lines(fragment.NewPosition, fragment.NewLines),
		})...)
	}
	return hunks
}

// split gives each new function in a hunk a site of its own, so that a tested one cannot vouch for its neighbour.
func (c *Change) split(h *hunk) []*hunk {
	hunks, functions := []*hunk{h}, h.new.functions(h.file.new)
	for i := 1; i < len(functions); i++ {
		last, cut := hunks[len(hunks)-1], h.file.new.Line(functions[i-1].End-1)+1
		if c.isNew(h.file, functions[i]) && last.new.start < cut && cut <= h.file.new.Line(functions[i].Start) {
			hunks = append(hunks, &hunk{file: h.file, old: span{h.old.end, h.old.end}, new: span{cut, last.new.end}})
			last.new.end, last.whole = cut, false
		}
	}
	return hunks
}

// markComments finds the hunks that change only comments and spacing.
func markComments(f *file) {
	if !f.text || f.new.Language == "" || f.Added || f.Removed {
		return
	}
	var comments []*hunk
	for _, h := range f.hunks {
		if !h.whole && h.old.essence(f.old) == h.new.essence(f.new) && (f.new.Language != outline.JavaScript || plainComments(h)) {
			comments = append(comments, h)
		}
	}
	// Two such hunks can open and close a comment around code.
	without := outline.Of(f.Path, undo(f, comments))
	for _, h := range comments {
		h.comment = without.Essence(0, len(without.Text)) == f.new.Essence(0, len(f.new.Text))
	}
}

// plainComments reports whether each line is a comment on its face. In JSX, a // further on may be text.
func plainComments(h *hunk) bool {
	for line := range strings.Lines(h.old.text(h.file.old) + "\n" + h.new.text(h.file.new)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '/' && line[0] != '*' {
			return false
		}
	}
	return true
}

func (h *hunk) names() map[string]bool {
	names := h.new.names(h.file.new)
	for name := range h.old.names(h.file.old) {
		names[name] = true
	}
	if h.file.new.Language == outline.Go && len(h.new.functions(h.file.new)) == 0 { // an import has its name in a string
		text := h.old.text(h.file.old) + h.new.text(h.file.new)
		maps.Copy(names, outline.Of("", text).Names(0, len(text)))
	}
	return names
}

var headingName = regexp.MustCompile(`(\w+) ?\(`)

// diffLines is how much of each half of a hunk is shown.
const diffLines = 20

func (h *hunk) site() evidence.Site {
	f := h.file
	site := evidence.Site{File: f.Path, Kind: evidence.Code, Line: h.new.start + 1, Last: max(h.new.end, h.new.start+1)}
	for site.Line < site.Last && strings.TrimSpace(span{site.Line - 1, site.Line}.text(f.new)) == "" {
		site.Line++
	}
	if h.comment {
		site.Kind = evidence.Comment
	}
	functions := h.new.functions(f.new)
	if named := slices.Concat(functions, h.old.functions(f.old)); len(named) > 0 {
		site.Function = named[0].Name
	} else if guess := headingName.FindStringSubmatch(h.heading); guess != nil && len(f.new.Functions) == 0 && f.new.Language != "" {
		site.Function = guess[1]
	}
	site.Probes = h.probes(functions)
	if f.text && !f.Secret {
		site.Diff = marked("-", h.old.text(f.old)) + marked("+", h.new.text(f.new))
	}
	return site
}

// probes leaves out the lines that run by merely loading the file, such as a function's first, where it can.
func (h *hunk) probes(functions []outline.Function) []int {
	f := h.file.new
	pick := func(lines span, inBody bool) (probes []int) {
		for line := max(0, lines.start); line < lines.end; line++ {
			inside := slices.ContainsFunc(functions, func(function outline.Function) bool {
				first, last := f.Line(function.Body), f.Line(function.End-1)
				return line <= last && (line > first || line == first && first == last && f.Language != outline.Python)
			})
			if strings.Trim(span{line, line + 1}.essence(f), " \t\n{}()[];,") != "" && (inside || !inBody) {
				probes = append(probes, line+1)
			}
		}
		return probes
	}
	switch {
	case len(functions) == 0:
		return pick(h.new, false)
	case h.new.start == h.new.end: // lines were removed, so look at those around
		return pick(span{h.new.start - 1, h.new.end + 1}, true)
	case len(pick(h.new, true)) == 0 && f.Line(functions[0].Body) >= h.new.start: // only its signature changed
		return pick(span{h.new.start, f.Line(functions[0].End-1) + 1}, true)
	}
	return pick(h.new, true)
}

func marked(mark, text string) string {
	var out strings.Builder
	lines := slices.Collect(strings.Lines(strings.ToValidUTF8(text, "\uFFFD")))
	for _, line := range lines[:min(len(lines), diffLines)] {
		fmt.Fprintf(&out, "%s%.200s\n", mark, strings.TrimRight(line, "\r\n"))
	}
	if len(lines) > diffLines {
		fmt.Fprintf(&out, " … and %d more\n", len(lines)-diffLines)
	}
	return out.String()
}
