package git

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPagesAddUpToTheDiff(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "seq 50 >z-old; echo 1 >kind; echo 1 >d; echo 1 >gone; save")
	spans := []Span{c.turn(`mv z-old 'a new'; rm kind d gone; ln -s x kind; mkdir d; seq 900 >d/x; printf '\0\1' >bin; echo 1 >'*'; echo 1 >'new
line'; echo 'diff --git a/x b/x' >patch; for i in $(seq 900); do printf 日本; done >long`)}
	want := must(Run(t.Context(), c.top, "diff-tree", "-r", "-p", "-M", spans[0].Before, spans[0].After)) + "\n"
	files := must(Changes(t.Context(), c.top, spans))
	patches := make([]string, len(files))
	for _, limit := range []int{0, 3000, 1 << 20} {
		clear(patches)
		for next := new(Position); next != nil; {
			page := must(DiffPage(t.Context(), c.top, spans, *next, limit))
			size := 0
			for _, f := range page.Files {
				if f.Path != files[f.File].Path || f.Offset != len(patches[f.File]) || !utf8.ValidString(f.Patch) {
					t.Fatalf("limit %d: got %+v", limit, f)
				}
				patches[f.File] += f.Patch
				size += len(f.Patch)
			}
			if next = page.Next; size == 0 || size > max(limit, minPage) {
				t.Fatalf("limit %d: a page has %d bytes", limit, size)
			}
		}
		if got := strings.Join(patches, ""); got != want {
			t.Errorf("limit %d: got\n%s", limit, got)
		}
	}
	for i, file := range files {
		var got string
		for next := new(Position); next != nil; {
			page := must(FileDiff(t.Context(), c.top, spans, file.Path, next.Offset, 4000))
			got, next = got+page.Files[0].Patch, page.Next
		}
		if got != patches[i] {
			t.Errorf("%q: got\n%s", file.Path, got)
		}
	}
	_, err := FileDiff(t.Context(), c.top, spans, "other", 0, 0)
	wantError(t, err, "not among")
	if page, err := DiffPage(t.Context(), c.top, nil, Position{}, 0); len(page.Files) > 0 || page.Next != nil || err != nil {
		t.Errorf("with no spans: got %+v, %v", page, err)
	}
}

func TestF25EachTurnKeepsItsDiff(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >base; save")
	one, two := c.add(WorktreeOptions{}), c.add(WorktreeOptions{})
	turns := map[string]Span{"a": one.turn("echo 1 >a"), "b": two.turn("echo 1 >b; save"), "c": one.turn("echo 1 >c; save")}
	for name, span := range turns {
		if files := must(Changes(t.Context(), c.top, []Span{span})); len(files) != 1 || files[0].Path != name {
			t.Errorf("%s: got %+v", name, files)
		}
	}

	c.sh("echo 2 >base; save")
	one.sh("git merge -q --no-edit main; echo 1 >d")
	c.sh("echo 3 >base; save")
	one.expect("git diff --name-only "+strings.Trim(fmt.Sprint(must(BranchSpan(t.Context(), one.top, "main", one.take().Tree))), "{}"), "a\nc\nd")
	_, err := BranchSpan(t.Context(), one.top, "--all", "")
	wantError(t, err, "no such branch")
}
