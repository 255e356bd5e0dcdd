package git

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
)

func (c *checkout) diff(spans ...Span) string {
	c.t.Helper()
	var patch strings.Builder
	if err := Diff(c.t.Context(), c.top, spans, &patch); err != nil {
		c.t.Fatal(err)
	}
	return patch.String()
}

func (c *checkout) expectChanges(spans []Span, want ...api.FileChange) {
	c.t.Helper()
	if got, err := Changes(c.t.Context(), c.top, spans); !slices.Equal(got, want) || err != nil {
		c.t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestDiffAppliesAndChangesAgree(t *testing.T) {
	t.Parallel()
	c := newRepo(t, `seq 50 >old; echo 1 >gone; echo 2 >run; echo 3 >kind; printf 'a\r\nb' >crlf; save`)
	span := c.turn(`mv old ':new	name'; rm gone kind; ln -s run kind; chmod +x run; printf 'a\r\nc' >crlf; printf '\0\1' >'bin
ary'`)
	c.expectChanges([]Span{span},
		api.FileChange{Path: ":new\tname", From: "old", Status: "renamed"},
		api.FileChange{Path: "bin\nary", Status: "added", Binary: true},
		api.FileChange{Path: "crlf", Status: "modified", Added: 1, Removed: 1},
		api.FileChange{Path: "gone", Status: "deleted", Removed: 1},
		api.FileChange{Path: "kind", Status: "modified", Added: 1, Removed: 1},
		api.FileChange{Path: "run", Status: "modified"})
	os.WriteFile(c.top+"/.git/patch", []byte(c.diff(span)), 0o600)
	c.expect("git clone -q . .git/copy; cd .git/copy; git apply --index ../patch; git write-tree", span.After)
}

func TestF25EditsBetweenRunsStayOut(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >'*'; echo 1 >theirs; echo 1 >undone; echo f >d; seq 50 >old; save")
	first := c.turn("echo 2 >'*'; echo 2 >undone; mv old mid; rm d; mkdir d; echo x >d/x")
	c.sh("echo 2 >theirs; echo notes >d/notes")
	idle := c.turn("")
	second := c.turn("echo 3 >>'*'; echo 1 >undone; mv mid new; save")
	first.Before = c.sh("git rev-parse HEAD^") // a commit does as well as its tree
	c.expectChanges([]Span{first, idle, {Before: idle.After}, second},
		api.FileChange{Path: "*", Status: "modified", Added: 2, Removed: 1},
		api.FileChange{Path: "d", Status: "deleted", Removed: 1},
		api.FileChange{Path: "d/x", Status: "added", Added: 1},
		api.FileChange{Path: "new", From: "old", Status: "renamed"})
	if patch := c.diff(first, second); strings.Contains(patch, "theirs") || !strings.Contains(patch, "rename from old") {
		t.Errorf("the patch is\n%s", patch)
	}
	c.expectChanges([]Span{idle})
	c.expectChanges(nil)
}

func TestDiffErrors(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "")
	for after, want := range map[string]string{strings.Repeat("1", 40): "no longer in", "--output=x": "not the id"} {
		_, err := Changes(t.Context(), c.top, []Span{{c.take().Tree, after}})
		wantError(t, err, want)
	}
}

func TestEachPathComesFromTheLastSpanThatChangedIt(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "seq 10 >a; save")
	first := c.turn("{ echo ours; seq 2 10; } >a")
	c.sh("echo theirs >>a")
	if patch := c.diff(first, c.turn("echo 1 >b")); strings.Contains(patch, "theirs") || !strings.Contains(patch, "+ours") {
		t.Errorf("the patch is\n%s", patch)
	}
}
