package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof/evidence"
)

// Sides finds the two commits of a proof. Skipped are the files of the working tree that head leaves out.
func (s *Store) Sides(ctx context.Context, base, head string) (sides evidence.Sides, skipped []string, err error) {
	if s.Repo.Head == "" {
		return sides, nil, errors.New("the repository has no commit, so there is nothing to compare with")
	}
	if sides, skipped, err = s.Head(ctx, head); err != nil {
		return sides, nil, err
	}
	if sides.BaseName = base; base == "" {
		if sides.BaseName = s.DefaultBranch(ctx); sides.BaseName == "" {
			return sides, nil, errors.New("there is no origin/HEAD, main, master or trunk; say with --base what to compare with")
		}
	}
	if sides.Base, sides.BeforeTree, err = s.Resolve(ctx, sides.BaseName); err != nil {
		return sides, nil, err
	}
	if sides.Base == "" {
		sides.Before, err = s.commit(ctx, sides.BeforeTree)
		return sides, skipped, err
	}
	if sides.Before = s.MergeBase(ctx, sides.Base, sides.Head); sides.Before == "" {
		return sides, nil, fmt.Errorf("head and %s have no commit in common; in a shallow clone, run git fetch --unshallow", sides.BaseName)
	}
	sides.BeforeTree = s.TreeOf(ctx, sides.Before)
	return sides, skipped, nil
}

// Head finds the after side: a ref, a commit or a tree, or the working tree if name is empty.
func (s *Store) Head(ctx context.Context, name string) (sides evidence.Sides, skipped []string, err error) {
	if name == "" {
		snapshot, err := git.NewSnapshots(s.Repo.Top, filepath.Join(s.dir, "snapshot")).Take(ctx)
		if err != nil {
			return sides, nil, err
		}
		sides.HeadTree, sides.Branch, skipped = snapshot.Tree, s.Repo.Branch, snapshot.Skipped
	} else if sides.Head, sides.HeadTree, err = s.Resolve(ctx, name); err != nil {
		return sides, nil, err
	}
	if sides.Head == "" {
		sides.Head, err = s.commit(ctx, sides.HeadTree)
		sides.Uncommitted = sides.Head != s.Repo.Head
	}
	return sides, skipped, err
}

// Resolve returns the commit and tree that a name stands for in the user's repository. A tree has no commit.
func (s *Store) Resolve(ctx context.Context, name string) (commit, tree string, err error) {
	out, err := git.Command{Dir: s.Repo.Top, Stdin: name + "^{commit}\n" + name + "^{tree}\n"}.Run(ctx, "cat-file", "--batch-check=%(objectname)")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 2 || strings.Contains(lines[1], " ") {
		return "", "", cmp.Or(ctx.Err(), fmt.Errorf("%q is not a branch, tag, commit or tree of this repository", name))
	}
	if strings.Contains(lines[0], " ") {
		lines[0] = ""
	}
	return lines[0], lines[1], nil
}

// DefaultBranch returns the branch that changes are made against, or "". The local one comes first, unless the remote
// one is ahead of it: either way, what is already on it is no part of the change.
func (s *Store) DefaultBranch(ctx context.Context) string {
	out, _ := git.Run(ctx, s.Repo.Top, "for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=3)", "refs/heads", "refs/remotes/origin")
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		name, target, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = cmp.Or(target, name)
	}
	for _, name := range []string{refs["origin/HEAD"], "main", "master", "trunk"} {
		switch local, remote := refs[name], refs["origin/"+name]; {
		case local != "" && remote != "":
			// Commits made on the default branch itself, and not pushed, are the change.
			if _, err := git.Run(ctx, s.Repo.Top, "merge-base", "--is-ancestor", "refs/heads/"+local, "refs/remotes/"+remote); err == nil || s.Repo.Branch == local {
				return remote
			}
			return local
		case local != "" || remote != "":
			return cmp.Or(local, remote)
		}
	}
	return ""
}

// MergeBase returns the best common ancestor of two commits, or "".
func (s *Store) MergeBase(ctx context.Context, a, b string) string {
	id, _ := s.git(ctx, "merge-base", "--end-of-options", a, b)
	return id
}

// TreeOf returns a commit's tree, or "" if the store has no such commit.
func (s *Store) TreeOf(ctx context.Context, commit string) string {
	id, _ := s.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", commit+"^{commit}^{tree}")
	return id
}

// commit returns a commit with the tree: HEAD if it has it, and otherwise one on top that is the same every time.
func (s *Store) commit(ctx context.Context, tree string) (string, error) {
	if s.TreeOf(ctx, s.Repo.Head) == tree {
		return s.Repo.Head, nil
	}
	var env []string
	for _, who := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		env = append(env, who+"_NAME=Drover", who+"_EMAIL=drover@localhost", who+"_DATE=@0 +0000")
	}
	return git.Command{Dir: s.dir, Env: env}.Run(ctx, "commit-tree", "--no-gpg-sign", "-p", s.Repo.Head, "-m", "Files as they were proven", tree)
}

// Unpushed returns a git bundle of the commits that someone with base would lack, or nil if they are all pushed. If one
// of them has a file that may hold a secret, even one that a later commit removes, it returns that file's path instead.
func (s *Store) Unpushed(ctx context.Context, sides evidence.Sides) (bundle []byte, secret string, err error) {
	remotes, err := git.Run(ctx, s.Repo.Top, "for-each-ref", "--format=^%(objectname)", "refs/remotes")
	if err != nil {
		return nil, "", err
	}
	known := sides.Before
	if sides.Base == "" {
		known = cmp.Or(s.MergeBase(ctx, sides.Before, sides.Head), s.Repo.Head)
	}
	for name, id := range map[string]string{"before": sides.Before, "head": sides.Head} {
		if err := os.WriteFile(filepath.Join(s.dir, ".git", "refs", "heads", name), []byte(id+"\n"), 0o600); err != nil {
			return nil, "", err
		}
	}
	wanted := git.Command{Dir: s.dir, Stdin: "refs/heads/head\nrefs/heads/before\n^" + known + "\n" + remotes + "\n"}
	if first, err := wanted.Run(ctx, "rev-list", "--max-count=1", "--stdin"); err != nil || first == "" {
		return nil, "", err
	}
	written, err := wanted.Run(ctx, "log", "--format=", "--name-only", "-z", "--no-renames", "--diff-filter=d", "--diff-merges=combined", "--no-show-signature", "--stdin")
	if err != nil {
		return nil, "", err
	}
	for file := range strings.SplitSeq(written, "\x00") {
		if project.MayBeSecret(file) {
			return nil, file, nil
		}
	}
	path := filepath.Join(s.dir, "commits")
	if _, err := wanted.Run(ctx, "bundle", "create", "--quiet", path, "--stdin"); err != nil {
		return nil, "", err
	}
	bundle, err = os.ReadFile(path)
	return bundle, "", err
}

// Import adds the commits of a git bundle to the store.
func (s *Store) Import(ctx context.Context, bundle []byte) error {
	path := filepath.Join(s.dir, "commits")
	if err := os.WriteFile(path, bundle, 0o600); err != nil {
		return err
	}
	_, err := s.git(ctx, "bundle", "unbundle", path)
	return err
}
