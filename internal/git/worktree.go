package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/gofrs/flock"
	"golang.org/x/sync/singleflight"
)

const (
	branchPrefix = "drover/"
	branchRefs   = "refs/heads/" + branchPrefix
	maxSlug      = 40
)

// WorktreeOptions says which worktree to make.
type WorktreeOptions struct {
	Path  string // absolute; a folder that is missing or empty
	Title string // names the branch
	Base  string // a branch, tag or commit to start from; HEAD if empty
	// Snapshot starts from the checkout's files as they are now, in place of Base: a commit on top of HEAD holds what
	// is uncommitted or untracked.
	Snapshot bool
}

// Worktree is a checkout that Drover made.
type Worktree struct {
	Path   string
	Branch string
	Base   string // the id of the commit that the branch started from
}

// adding joins calls for the same path.
var adding singleflight.Group

// AddWorktree makes a worktree on a new branch, drover/<title>. A later call with the same Path gives the same worktree,
// whatever its other options: it finishes one that a crash left half made, checks the branch out again if the folder
// was removed, and otherwise changes nothing.
func AddWorktree(ctx context.Context, repo Repo, options WorktreeOptions) (Worktree, error) {
	if !filepath.IsAbs(options.Path) {
		return Worktree{}, fmt.Errorf("the path of a worktree must be absolute, and %q is not", options.Path)
	}
	options.Path = filepath.Clean(options.Path)
	made, err, _ := adding.Do(options.Path, func() (any, error) {
		w, err := register(ctx, at(repo.Top), options)
		if err != nil {
			return Worktree{}, err
		}
		return w, checkOut(ctx, at(w.Path))
	})
	return made.(Worktree), err
}

// register makes the branch and a worktree with no files yet.
func register(ctx context.Context, g program, options WorktreeOptions) (Worktree, error) {
	common, err := g.commonDir(ctx)
	if err != nil {
		return Worktree{}, err
	}
	// Git fails when it meets a worktree that another git is still registering.
	lock := flock.New(filepath.Join(common, "drover.flock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return Worktree{}, fmt.Errorf("cannot lock the repository to add a worktree: %w", err)
	}
	defer lock.Close()

	w, err := reserveBranch(ctx, g, options)
	if err != nil {
		return Worktree{}, err
	}
	if _, err := at(w.Path).run(ctx, "symbolic-ref", "HEAD"); err == nil || hasFiles(w.Path) {
		return w, nil
	}
	// Clear what a crash or a removal left of this worktree. Pruning would also forget the user's on an unplugged disk.
	_ = os.Remove(filepath.Join(w.Path, ".git"))
	_ = syscall.Rmdir(w.Path)
	if _, err := os.Lstat(w.Path); errors.Is(err, os.ErrNotExist) {
		_, _ = g.run(ctx, "worktree", "remove", "--force", "--force", w.Path)
	}
	_, err = g.run(ctx, "worktree", "add", "--quiet", "--no-checkout", w.Path, w.Branch)
	return w, err
}

// hasFiles reports whether dir may hold anything but a worktree's .git file.
func hasFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	return len(entries) > 1 || len(entries) == 1 && (entries[0].Name() != ".git" || entries[0].IsDir())
}

// reserveBranch returns the branch that belongs to a path, creating it if it is missing. A hidden ref, made in the same
// transaction, remembers the choice: it is named after the path and the branch, and points at the base.
func reserveBranch(ctx context.Context, g program, options WorktreeOptions) (Worktree, error) {
	memo := fmt.Sprintf("refs/drover/worktrees/%.10x/", sha256.Sum256([]byte(options.Path)))
	out, err := g.run(ctx, "for-each-ref", "--format=%(refname) %(objectname)", memo, strings.TrimSuffix(branchRefs, "/"))
	if err != nil {
		return Worktree{}, err
	}
	var name, base string
	taken := map[string]bool{}
	for line := range strings.Lines(out) {
		ref, id, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if rest, ok := strings.CutPrefix(ref, memo); ok {
			name, base = rest, id
		} else if rest, ok := strings.CutPrefix(ref, branchRefs); ok {
			first, _, _ := strings.Cut(rest, "/")
			taken[strings.ToLower(first)] = true
		} else {
			return Worktree{}, errors.New(`a branch named "drover" keeps git from making branches under drover/; rename it`)
		}
	}
	if name == "" {
		if hasFiles(options.Path) {
			return Worktree{}, fmt.Errorf("%q already holds files; choose another place for the worktree", options.Path)
		}
		if base, err = startingPoint(ctx, g, options); err != nil {
			return Worktree{}, err
		}
		name = slug(options.Title)
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", slug(options.Title), n)
		}
	}
	if !taken[name] {
		script := fmt.Sprintf("create %s\x00%s\x00update %s\x00%[2]s\x00\x00", branchRefs+name, base, memo+name)
		err = g.updateRefs(ctx, script, []string{branchRefs + name, memo + name})
	}
	return Worktree{Path: options.Path, Branch: branchPrefix + name, Base: base}, err
}

// checkOut fills a worktree, unless that was done before: git writes the index after the last file.
func checkOut(ctx context.Context, g program) error {
	index, err := g.path(ctx, "index")
	if err != nil {
		return err
	}
	if _, err := os.Stat(index); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	_ = os.Remove(index + ".lock") // nobody but an earlier try has been here
	_, err = g.run(ctx, "read-tree", "--reset", "-u", "HEAD")
	return err
}

// startingPoint returns the commit that a new branch starts from.
func startingPoint(ctx context.Context, g program, options WorktreeOptions) (string, error) {
	name := cmp.Or(options.Base, "HEAD")
	if options.Snapshot && name != "HEAD" {
		return "", fmt.Errorf("a worktree starts either from %q or from the files as they are now; choose one", name)
	}
	commit, err := g.commitOf(ctx, name)
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot start from %q: %w", name, err)
	case options.Snapshot:
		return commitFiles(ctx, g, commit)
	case commit != "":
		return commit, nil
	case name == "HEAD":
		return "", errors.New("the repository has no commit to start a worktree from; make a first commit")
	}
	return "", fmt.Errorf("cannot start from %q: the repository has no such branch, tag or commit; check the name, or fetch it", name)
}

// commitFiles returns a commit of the checkout's files: head itself if they match it, or else a child of head.
func commitFiles(ctx context.Context, g program, head string) (string, error) {
	tree, err := withTempIndex(func(index string) (string, error) {
		snapshot, err := NewSnapshots(g.dir, index).Take(ctx)
		return snapshot.Tree, err
	})
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "Carry over uncommitted work", tree}
	if head != "" {
		if committed, err := g.run(ctx, "rev-parse", head+"^{tree}"); err != nil || committed == tree {
			return head, err
		}
		args = append(args, "-p", head)
	}
	if g, err = g.asAuthor(ctx); err != nil {
		return "", err
	}
	return g.run(ctx, args...)
}

// slug turns a title into lower-case words joined by hyphens.
func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return cmp.Or(strings.TrimSuffix(fmt.Sprintf("%.*s", maxSlug, strings.Join(words, "-")), "-"), "thread")
}
