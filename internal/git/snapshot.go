package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

// MaxUntracked is the size in bytes above which a file that was never committed stays out of snapshots.
const MaxUntracked = 20 << 20

// Snapshot is a workspace's files at one moment.
type Snapshot struct {
	Tree string
	// Skipped lists, sorted, the paths whose present content is not in Tree, and which a revert must leave alone: huge
	// untracked files, unreadable files, nested repositories (these end in a slash), and copies made for .worktreeinclude
	// that have lost their ignore rule. Ignored files are not listed.
	Skipped []string
}

// Snapshots takes the snapshots of one workspace. It is safe for concurrent use: calls take turns.
type Snapshots struct {
	top, index string
	git        program // uses index

	turn     *semaphore.Weighted // covers the index and the fields below
	tree     string              // what the index holds; empty if the index has to be seeded again
	skipped  []string            // what the last Take left out of tree
	checked  time.Time           // when the last Take began
	patterns string              // the path of the sparse checkout's patterns
	sparse   string              // their content when the index was seeded
	included map[string]bool     // the files that .worktreeinclude brought
	idSize   int                 // the bytes in an object id
	pinned   map[string]string   // refs that we made lately

	admin, common string       // git's folders for this checkout, and for all of the repository
	head          checkedOutAt // as the last Take saw it

	theirIndex  stamp           // the user's index, when newlyStaged was read from it
	newlyStaged map[string]bool // the files that it has and HEAD lacks
	veiled      map[string]bool // the files that left the snapshots because they came to be ignored

	stamps    map[string]stamp     // the uncommitted files, as the last Take read them
	exact     map[string]exactFile // those that tree does not hold exactly
	exactTree string               // holds those
	exactOf   map[string]string    // the same for recent trees

	staged      []byte // of the last place
	stagedKey   string // the HEAD and index that it was read from
	keptPlace   place  // the last that was pinned
	placeKeeper string // the name that it was pinned under
}

// NewSnapshots returns the Snapshots of the checkout at top. The file at indexPath, outside the checkout, is a cache
// that belongs to this value alone. It may be deleted between calls.
func NewSnapshots(top, indexPath string) *Snapshots {
	return &Snapshots{
		top: top, index: indexPath, git: at(top).withIndex(indexPath),
		turn: semaphore.NewWeighted(1), pinned: map[string]string{}, veiled: map[string]bool{}, exactOf: map[string]string{},
	}
}

// Take stores the files as they are now. If none has changed since the last Take, it costs one git status. Until Keep
// is called, git may collect the tree.
func (s *Snapshots) Take(ctx context.Context) (Snapshot, error) {
	asked := time.Now()
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return Snapshot{}, err
	}
	defer s.turn.Release(1)
	// One that began after this call is as good as its own, so all the threads of a folder that wait together share one.
	if s.tree != "" && s.checked.After(asked) {
		return Snapshot{Tree: s.tree, Skipped: s.skipped}, nil
	}
	return s.takeLocked(ctx)
}

func (s *Snapshots) takeLocked(ctx context.Context) (Snapshot, error) {
	fresh := s.tree == ""
	snapshot, err := s.take(ctx)
	s.tree = snapshot.Tree
	if err != nil && !fresh { // the index may be damaged, or name objects that git has collected
		snapshot, err = s.take(ctx)
		s.tree = snapshot.Tree
	}
	return snapshot, err
}

func (s *Snapshots) take(ctx context.Context) (Snapshot, error) {
	began := time.Now()
	_ = os.Remove(s.index + ".lock") // it is our turn, so only a killed git can have left it
	tree := s.tree
	if sparse, _ := os.ReadFile(s.patterns); tree == "" || string(sparse) != s.sparse {
		if err := s.seed(ctx); err != nil {
			return Snapshot{}, err
		}
		tree = ""
	}
	// Dropped from the index, a file shows in the status as new, and is read again.
	doubtful, err := s.doubtful()
	if err != nil {
		return Snapshot{}, err
	}
	if err := s.update(ctx, doubtful, "--force-remove"); err != nil {
		return Snapshot{}, err
	}
	differences, head, err := s.git.status(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	s.head = head
	differences, restaged, err := s.followIndex(ctx, differences)
	if err != nil {
		return Snapshot{}, err
	}
	ignored, err := s.newlyIgnored(ctx, differences, tree == "" || restaged)
	if err != nil {
		return Snapshot{}, err
	}
	add, remove, skipped := s.sort(differences, ignored)
	if err := s.update(ctx, remove, "--force-remove"); err != nil {
		return Snapshot{}, err
	}
	if err := s.update(ctx, add, "--add", "--remove", "--replace"); err != nil {
		return Snapshot{}, err
	}
	if tree == "" || len(doubtful)+len(add)+len(remove) > 0 {
		if tree, err = s.git.run(ctx, "write-tree"); err != nil {
			return Snapshot{}, err
		}
	}
	var uncommitted []string
	for _, d := range differences {
		if d.file == '.' {
			uncommitted = append(uncommitted, d.path)
		}
	}
	if s.takeExact(ctx, add, uncommitted) != nil { // a file that has just gone must not cost the run its checkpoint
		s.stamps, s.exact, s.exactTree = nil, nil, ""
	}
	s.rememberExact(tree, s.exactTree)
	s.checked, s.skipped = began, skipped
	return Snapshot{Tree: tree, Skipped: skipped}, nil
}

func (s *Snapshots) update(ctx context.Context, paths []string, options ...string) error {
	if len(paths) == 0 {
		return nil
	}
	args := slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})
	_, err := s.git.feed(ctx, joinRecords(paths), args...)
	return err
}

// sort decides what becomes of each path that differs.
func (s *Snapshots) sort(differences []difference, ignored map[string]bool) (add, remove, skipped []string) {
	committed := map[string]bool{} // in HEAD, and missing from the index; git lists these before untracked files
	for _, d := range differences {
		switch {
		case d.file == 'D', d.index == 'A' && ignored[d.path]:
			if d.file != 'D' {
				s.veiled[d.path] = true
			}
			remove = append(remove, d.path)
			continue
		case d.index == 'D':
			// If it is there it belongs, even if it is huge or ignored.
			if committed[d.path] = holdsFile(s.top, d.path); !committed[d.path] {
				continue
			}
		case d.file == '.', committed[d.path]:
			continue
		}
		switch _, err := os.Lstat(filepath.Join(s.top, d.path)); {
		case errors.Is(err, fs.ErrNotExist):
			remove = append(remove, d.path)
		case skips(s.top, d, s.included):
			skipped = append(skipped, d.path)
		default:
			add = append(add, d.path)
		}
	}
	slices.Sort(skipped)
	return add, remove, skipped
}

// skips reports whether what is at a path stays out of snapshots, and so out of Drover's commits.
func skips(top string, d difference, included map[string]bool) bool {
	full := filepath.Join(top, d.path)
	info, err := os.Lstat(full)
	return err != nil || strings.HasSuffix(d.path, "/") || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket|fs.ModeDevice) != 0 ||
		d.index == '?' && included[d.path] ||
		info.Size() > MaxUntracked && (d.index == '?' || d.index == 'A') ||
		info.Mode().IsRegular() && unix.Access(full, unix.R_OK) != nil
}

// Keep pins each tree as refs/drover/<name>/<tree>, so that git does not collect it. Empty trees, as a failed Take
// gives, are passed over. The last tree should be the newest: the present HEAD is pinned with it, for HeadAt. Keep
// starts one process, and none for trees that it pinned lately under the same name.
func (s *Snapshots) Keep(ctx context.Context, name string, trees ...string) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	refs := map[string]string{}
	var newest string
	for i, tree := range trees {
		newest = hiddenRefs + name + "/" + tree
		if exact := s.exactOf[tree]; exact != s.pinned[newest+exactSuffix] {
			refs[newest+exactSuffix] = exact
		}
		if tree == "" || s.pinned[newest] != "" && (i < len(trees)-1 || s.pinned[newest+headSuffix] != "") {
			continue
		}
		if err := checkID(tree); err != nil {
			return err
		}
		refs[newest] = tree
	}
	if len(refs) == 0 {
		return nil
	}
	withHead := maps.Clone(refs)
	if refs[newest] != "" {
		withHead[newest+headSuffix] = "HEAD"
	}
	if s.git.setRefs(ctx, withHead) != nil { // there may be no commit yet
		if err := s.git.setRefs(ctx, refs); err != nil {
			s.tree = "" // git may have collected it
			return err
		}
	}
	if len(s.pinned) > 256 {
		clear(s.pinned)
	}
	maps.Copy(s.pinned, withHead)
	return nil
}

const headSuffix = "-head"

// HeadAt returns the commit that was checked out when Keep pinned tree as the newest under name, or "" if there is
// none. Top is any checkout of the repository.
func HeadAt(ctx context.Context, top, name, tree string) (string, error) {
	return at(top).commitOf(ctx, hiddenRefs+name+"/"+tree+headSuffix)
}
