package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-dev/drover/api"
)

// Span is the trees (or commits) from before and after a run. A span that lacks either is passed over.
type Span struct{ Before, After string }

// compare starts every comparison of two trees.
var compare = []string{"diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}

// noIndex names an index that is not there. A comparison needs none, but git would read it all.
const noIndex = "GIT_INDEX_FILE=/dev/no-index"

// findRenames has a limit of its own, so that the user's does not count.
var findRenames = []string{"--find-renames", "-l1000"}

// BranchSpan returns the span that shows a checkout's branch against its base: from where HEAD and base last met to
// the tree now, which is a snapshot of the files. So what base has gained since does not show. Base is a branch, tag
// or commit.
func BranchSpan(ctx context.Context, top, base, now string) (Span, error) {
	g := at(top)
	commit, err := g.need(ctx, base)
	if err != nil {
		return Span{}, err
	}
	met, err := g.ask(ctx, "merge-base", commit, "HEAD")
	if err == nil && met == "" {
		err = fmt.Errorf("the branch has no commit in common with %q; name another base", base)
	}
	return Span{met, now}, err
}

// Diff writes a patch for git apply, from the first span's Before. It holds only the paths that some span changed, each
// as the last such span left it, so what others did to them afterwards, or to other files, stays out.
func Diff(ctx context.Context, top string, spans []Span, w io.Writer) error {
	g := at(top)
	whole, err := g.join(ctx, spans)
	if err != nil || whole.Before == whole.After {
		return err
	}
	return g.diff(ctx, whole, w, "--binary")
}

// diff compares the two sides of a span, and finds renames.
func (g program) diff(ctx context.Context, span Span, w io.Writer, options ...string) error {
	err := g.withEnv(noIndex).stream(ctx, "", w, diffArgs(span, options...)...)
	if exitCode(err) > 0 {
		_, gone := g.treesOf(ctx, []Span{span})
		return cmp.Or(gone, err)
	}
	return err
}

func diffArgs(span Span, options ...string) []string {
	return slices.Concat(compare, findRenames, options, []string{span.Before, span.After, "--"})
}

// Changes lists the files of the patch that Diff would write, in its order.
func Changes(ctx context.Context, top string, spans []Span) ([]api.FileChange, error) {
	g := at(top)
	files := []api.FileChange{}
	whole, err := g.join(ctx, spans)
	if err != nil || whole.Before == whole.After {
		return files, err
	}
	var out strings.Builder
	if err := g.diff(ctx, whole, &out, "-z", "--raw", "--numstat"); err != nil {
		return nil, err
	}
	changes, counts := parseRaw(records(out.String()))
	for _, c := range changes {
		file := api.FileChange{Path: c.path, From: c.from, Status: "modified"}
		columns := strings.SplitN(counts[0], "\t", 3)
		counts = counts[1:]
		switch c.status {
		case 'A':
			file.Status = "added"
		case 'D':
			file.Status = "deleted"
		case 'R':
			file.Status = "renamed"
			counts = counts[2:] // its two paths follow
		}
		file.Binary = columns[0] == "-"
		file.Added, _ = strconv.Atoi(columns[0])
		file.Removed, _ = strconv.Atoi(columns[1])
		files = append(files, file)
	}
	return files, nil
}

// join makes one span of several. Its After is the first Before with the spans' last version of each changed path:
// a tree has room for any number of paths, where a command line has not.
func (g program) join(ctx context.Context, spans []Span) (Span, error) {
	spans = slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.Before == "" || s.After == "" })
	switch len(spans) {
	case 0:
		return Span{}, nil
	case 1:
		return spans[0], cmp.Or(checkID(spans[0].Before), checkID(spans[0].After))
	}
	spans, err := g.treesOf(ctx, spans)
	if err != nil {
		return Span{}, err
	}
	whole := Span{spans[0].Before, spans[len(spans)-1].After}
	unbroken := true
	for i, span := range spans[1:] {
		unbroken = unbroken && span.Before == spans[i].After
	}
	if unbroken {
		return whole, nil
	}

	within, err := g.changesIn(ctx, spans...)
	if err != nil {
		return Span{}, err
	}
	latest := map[string]version{}
	for _, c := range within {
		latest[c.path] = c.new
	}
	overall, err := g.changesOf(ctx, whole)
	if err != nil {
		return Span{}, err
	}
	var ours []change
	for _, c := range overall {
		if v, touched := latest[c.path]; touched && v != c.old {
			ours = append(ours, change{path: c.path, old: c.old, new: v})
		}
	}
	whole.After, err = g.changedTree(ctx, whole.Before, ours)
	return whole, err
}

// changedTree returns a tree after some changes.
func (g program) changedTree(ctx context.Context, tree string, changes []change) (string, error) {
	return withTempIndex(func(index string) (string, error) {
		g := g.withIndex(index)
		if _, err := g.run(ctx, "read-tree", tree); err != nil {
			return "", err
		}
		return g.treeWith(ctx, changes)
	})
}

// stage puts the new side of each change in the index.
func (g program) stage(ctx context.Context, changes []change) error {
	var entries strings.Builder
	for _, c := range changes {
		if c.new == absent {
			c.new = version{"0", c.old.id} // a mode of 0 removes, and any id will do
		}
		fmt.Fprintf(&entries, "%s %s\t%s\x00", c.new.mode, c.new.id, c.path)
	}
	_, err := g.feed(ctx, entries.String(), "update-index", "-z", "--index-info")
	return err
}

// treeWith returns the index's tree after the changes.
func (g program) treeWith(ctx context.Context, changes []change) (string, error) {
	if err := g.stage(ctx, changes); err != nil {
		return "", err
	}
	return g.run(ctx, "write-tree", "--missing-ok") // a partial clone need not fetch what we will not read
}

// treesOf returns the spans with trees in place of commits, and fails if any is gone.
func (g program) treesOf(ctx context.Context, spans []Span) ([]Span, error) {
	var names strings.Builder
	for _, span := range spans {
		if err := cmp.Or(checkID(span.Before), checkID(span.After)); err != nil {
			return nil, err
		}
		fmt.Fprintf(&names, "%s^{tree}\n%s^{tree}\n", span.Before, span.After)
	}
	out, err := g.feed(ctx, names.String(), "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return nil, err
	}
	var trees []Span
	for pair := range slices.Chunk(strings.Split(out, "\n"), 2) {
		for _, line := range pair {
			if id, _, missing := strings.Cut(line, "^"); missing {
				return nil, fmt.Errorf("checkpoint %.12s is no longer in the repository", id)
			}
		}
		trees = append(trees, Span{pair[0], pair[1]})
	}
	return trees, nil
}

// changesOf is changesIn for a span that may name commits, or be gone.
func (g program) changesOf(ctx context.Context, span Span) ([]change, error) {
	if err := cmp.Or(checkID(span.Before), checkID(span.After)); err != nil {
		return nil, err
	}
	var out strings.Builder
	if err := g.diff(ctx, span, &out, "--no-renames", "-z", "--raw"); err != nil {
		return nil, err
	}
	changes, _ := parseRaw(records(out.String()))
	return changes, nil
}

// changesIn returns the changes of all spans, with no renames.
func (g program) changesIn(ctx context.Context, spans ...Span) ([]change, error) {
	var pairs strings.Builder
	for _, span := range spans {
		fmt.Fprintf(&pairs, "%s %s\n", span.Before, span.After)
	}
	out, err := g.withEnv(noIndex).feed(ctx, pairs.String(), slices.Concat(compare, []string{"-z", "--raw", "--stdin"})...)
	if err != nil {
		return nil, err
	}
	changes, _ := parseRaw(records(out))
	return changes, nil
}

// version is what a tree holds at a path.
type version struct{ mode, id string }

// absent is the version of a path that is not there.
var absent version

const (
	executableMode = "100755"
	submoduleMode  = "160000"
)

func newVersion(mode, id string) version {
	if mode == "000000" {
		return absent
	}
	return version{mode, id}
}

func (v version) regular() bool { return strings.HasPrefix(v.mode, "100") }

// change is a record of git's raw diff format.
type change struct {
	path, from string
	old, new   version
	status     byte
}

// parseRaw reads raw records from the start of fields, and returns the fields that follow them.
func parseRaw(fields []string) (changes []change, rest []string) {
	for len(fields) > 0 {
		// With --stdin, git repeats each pair of trees on a line before that pair's first record.
		head := fields[0]
		colon := strings.IndexAny(head, ":\t")
		if colon < 0 || head[colon] != ':' {
			break
		}
		words := strings.Fields(head[colon+1:])
		c := change{path: fields[1], old: newVersion(words[0], words[2]), new: newVersion(words[1], words[3]), status: words[4][0]}
		if fields = fields[2:]; c.status == 'R' {
			c.from, c.path, fields = c.path, fields[0], fields[1:]
		}
		changes = append(changes, c)
	}
	return changes, fields
}
