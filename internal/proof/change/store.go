// Package change works out what differs between the two sides of a proof, and makes the trees in between: base with
// head's tests, head with base's, head without one site.
package change

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/drover-dev/drover/internal/git"
)

// Store is a repository of the proof's own that borrows the user's objects. What a proof makes goes here, so the user's
// repository gains no ref and no worktree.
type Store struct {
	Repo   git.Repo
	dir    string
	common string // the user's .git
	sha256 bool
	trees  atomic.Int64
}

// NewStore makes a store in dir.
func NewStore(ctx context.Context, repo git.Repo, dir string) (*Store, error) {
	common, err := git.Run(ctx, repo.Top, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	s := &Store{Repo: repo, dir: dir, common: common, sha256: len(repo.Head) == 64}
	return s, s.Init(dir, "ref: refs/heads/none")
}

// Init makes dir an empty checkout that can read all of the store's objects, with head as its HEAD.
func (s *Store) Init(dir, head string) error {
	files := map[string]string{
		"HEAD": head + "\n", "refs/heads/.keep": "", "objects/info/alternates": filepath.Join(s.common, "objects") + "\n",
		"config": fmt.Sprintf("[core]\nrepositoryformatversion = 1\nautocrlf = false\nsparseCheckout = false\n[lfs]\nstorage = %s\n", quote(filepath.Join(s.common, "lfs"))),
	}
	if dir != s.dir {
		files["objects/info/alternates"] += filepath.Join(s.dir, ".git", "objects") + "\n"
	}
	if s.sha256 {
		files["config"] += "[extensions]\nobjectformat = sha256\n"
	}
	if shallow, err := os.ReadFile(filepath.Join(s.common, "shallow")); err == nil {
		files["shallow"] = string(shallow)
	}
	for name, content := range files {
		path := filepath.Join(dir, ".git", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) git(ctx context.Context, args ...string) (string, error) {
	return git.Run(ctx, s.dir, args...)
}

// Entry is a file in a tree.
type Entry struct {
	Mode, ID string
	Size     int
}

// Regular reports whether the entry is a file, and neither a link nor a submodule.
func (e Entry) Regular() bool { return strings.HasPrefix(e.Mode, "100") }

// Listing is a tree's files, by path.
type Listing map[string]Entry

// List reads a tree, or only some paths in it.
func (s *Store) List(ctx context.Context, tree string, paths ...string) (Listing, error) {
	literally := git.Command{Dir: s.dir, Env: []string{"GIT_LITERAL_PATHSPECS=1"}}
	out, err := literally.Run(ctx, append([]string{"ls-tree", "-r", "-l", "-z", "--end-of-options", tree}, paths...)...)
	listing := Listing{}
	for record := range strings.SplitSeq(out, "\x00") {
		about, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 4 {
			size, _ := strconv.Atoi(fields[3])
			listing[path] = Entry{Mode: fields[0], ID: fields[2], Size: size}
		}
	}
	return listing, err
}

// maxText is the size above which a file is not read, and is one site.
const maxText = 2 << 20

// Read returns the content of those of the paths that the listing has as text.
func (s *Store) Read(ctx context.Context, listing Listing, paths []string) (map[string]string, error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !listing[path].Regular() || listing[path].Size > maxText })
	texts := map[string]string{}
	if len(paths) == 0 {
		return texts, nil
	}
	var ids strings.Builder
	for _, path := range paths {
		ids.WriteString(listing[path].ID + "\n")
	}
	var out strings.Builder
	if err := (git.Command{Dir: s.dir, Stdin: ids.String()}).Stream(ctx, &out, "cat-file", "--batch=%(objecttype)"); err != nil {
		return nil, err
	}
	rest := out.String()
	for _, path := range paths {
		content, ok := strings.CutPrefix(rest, "blob\n")
		size := listing[path].Size
		if !ok || len(content) <= size {
			return nil, fmt.Errorf("the repository lacks the content of %s; if it is a partial clone, fetch it in full", path)
		}
		if rest = content[size+1:]; !strings.Contains(content[:size], "\x00") {
			texts[path] = content[:size]
		}
	}
	return texts, nil
}

// edit is a file's new state: an entry, new text in an entry's mode, or nothing.
type edit struct {
	Entry
	text *string
}

func written(like Entry, text string) edit { return edit{like, &text} }

// tree returns another tree with some files replaced.
func (s *Store) tree(ctx context.Context, from string, edits map[string]edit) (string, error) {
	if len(edits) == 0 {
		return from, nil
	}
	var removals, writes bytes.Buffer
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		switch e := edits[path]; {
		case e.text != nil:
			fmt.Fprintf(&writes, "M %s inline %s\ndata %d\n%s\n", e.Mode, quote(path), len(*e.text), *e.text)
		case e.ID != "":
			fmt.Fprintf(&writes, "M %s %s %s\n", e.Mode, e.ID, quote(path))
		default:
			fmt.Fprintf(&removals, "D %s\n", quote(path))
		}
	}
	// One process does what would otherwise take three, and one more for each file.
	script := fmt.Sprintf("commit refs/trees/%d\ncommitter Drover <drover@localhost> 0 +0000\ndata 0\nM 040000 %s \"\"\n%s%sls \"\"\n",
		s.trees.Add(1), from, &removals, &writes)
	out, err := git.Command{Dir: s.dir, Stdin: script, Settings: []string{"fastimport.unpackLimit=0", "core.fsync=none"}}.Run(ctx, "fast-import", "--quiet")
	if fields := strings.Fields(out); err == nil && len(fields) >= 3 {
		return fields[2], nil
	}
	return "", fmt.Errorf("cannot make a tree: %w", err)
}

// quote writes a path as git reads one.
func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}
