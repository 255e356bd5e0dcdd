package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	branchPrefix = "drover/"
	maxSlug      = 40
)

// memo remembers which branch belongs to the worktree at a path. It is a hidden ref that is named after both, points at
// the base, and is made in one transaction with the branch.
type memo struct {
	path, branch, base string
	made               bool // Drover made the branch
}

// worktreeRefs returns the prefix of the hidden refs about the worktree at path.
func worktreeRefs(path string) string {
	return fmt.Sprintf("%sworktrees/%.10x/", hiddenRefs, sha256.Sum256([]byte(resolve(path))))
}

func (m memo) ref() string {
	if m.made {
		return worktreeRefs(m.path) + "made/" + m.branch
	}
	return worktreeRefs(m.path) + "given/" + m.branch
}

// owns reports whether Drover may commit to a branch in this worktree, and move it.
func (m memo) owns(branch string) bool {
	return branch != "" && (branch == m.branch || strings.HasPrefix(branch, branchPrefix))
}

func (m memo) worktree() Worktree { return Worktree{Path: m.path, Branch: m.branch, Base: m.base} }

// memoOf returns a memo with no branch if Drover made no worktree at path.
func (g program) memoOf(ctx context.Context, path string) (memo, error) {
	prefix := worktreeRefs(path)
	refs, err := g.refs(ctx, prefix+"made/", prefix+"given/")
	for ref, id := range refs {
		kind, branch, _ := strings.Cut(strings.TrimPrefix(ref, prefix), "/")
		return memo{path: path, branch: branch, base: id, made: kind == "made"}, nil
	}
	return memo{path: path}, err
}

// bind stores m in place of old, and creates its branch if start is not empty.
func (g program) bind(ctx context.Context, old, m memo, start string) error {
	refs := map[string]string{}
	if old.branch != "" {
		refs[old.ref()] = ""
	}
	refs[m.ref()] = m.base
	var create string
	if start != "" {
		create = fmt.Sprintf("create %s\x00%s\x00", headRefs+m.branch, start)
	}
	return g.updateRefs(ctx, create, refs)
}

// firstBranch picks the branch of a new worktree, and creates it if need be.
func (g program) firstBranch(ctx context.Context, options WorktreeOptions) (m memo, err error) {
	m = memo{path: options.Path, branch: options.Branch, made: true}
	if m.branch == "" {
		if m.branch, err = g.freeName(ctx, slug(options.Title)); err != nil {
			return m, err
		}
	} else {
		if err := g.checkBranchName(ctx, m.branch); err != nil {
			return m, err
		}
		refs, err := g.refs(ctx, headRefs+m.branch, "refs/remotes/*/"+m.branch)
		if err != nil {
			return m, err
		}
		if m.base = refs[headRefs+m.branch]; m.base != "" {
			m.made = false
			return m, g.useBranch(ctx, m, options)
		}
		maps.DeleteFunc(refs, func(ref, _ string) bool { return strings.HasPrefix(ref, headRefs) })
		if tips := slices.Compact(slices.Sorted(maps.Values(refs))); len(tips) > 0 && options.Base == "" && !options.Snapshot {
			if len(tips) > 1 {
				return m, fmt.Errorf("several remotes have a branch %q; name one as the base", m.branch)
			}
			options.Base = tips[0]
		}
	}
	if m.base, err = startingPoint(ctx, g, options); err != nil {
		return m, err
	}
	return m, g.bind(ctx, memo{}, m, m.base)
}

func (g program) checkBranchName(ctx context.Context, name string) error {
	_, err := g.run(ctx, "check-ref-format", headRefs+name)
	if exitCode(err) == 1 || name == "HEAD" || name == "@" || strings.HasPrefix(name, "-") {
		return fmt.Errorf("%q cannot be the name of a branch; see git help check-ref-format", name)
	}
	return err
}

// useBranch binds a branch that exists.
func (g program) useBranch(ctx context.Context, m memo, options WorktreeOptions) error {
	if options.Base != "" || options.Snapshot {
		return fmt.Errorf("the branch %q exists, so it cannot start from somewhere else; choose another name", m.branch)
	}
	switch place, err := g.checkedOut(ctx, m.branch, m.path); {
	case err != nil:
		return err
	case place != "":
		return fmt.Errorf("the branch %q is checked out in %q; work there, or start a new branch from it", m.branch, place)
	}
	return g.bind(ctx, memo{}, m, "")
}

// branchAt gives a lost worktree a branch that is checked out nowhere else and is at the commit head, or has exactly
// the tree files. That is its old branch if possible. No branch is moved.
func (g program) branchAt(ctx context.Context, old memo, head, files string) (memo, error) {
	tip, tipErr := g.commitOf(ctx, headRefs+old.branch)
	place, placeErr := g.checkedOut(ctx, old.branch, old.path)
	if err := cmp.Or(tipErr, placeErr); err != nil {
		return old, err
	}
	m := old
	head = cmp.Or(head, tip, old.base)
	if tip != "" && files != "" {
		if tree, err := g.run(ctx, "rev-parse", tip+"^{tree}"); err != nil {
			return m, err
		} else if tree == files {
			head = tip
		}
	}
	if place == "" && tip == head {
		return m, nil
	}
	if place != "" || tip != "" {
		var err error
		if m.branch, err = g.freeName(ctx, slug(strings.TrimPrefix(old.branch, branchPrefix))); err != nil {
			return m, err
		}
	}
	m.made = true
	return m, g.bind(ctx, old, m, head)
}

// freeName returns drover/<name>, with a number after it if that is taken.
func (g program) freeName(ctx context.Context, name string) (string, error) {
	refs, err := g.refs(ctx, strings.TrimSuffix(headRefs+branchPrefix, "/"))
	taken := map[string]bool{}
	for ref := range refs {
		rest, ok := strings.CutPrefix(ref, headRefs+branchPrefix)
		if !ok {
			return "", errors.New(`a branch named "drover" keeps git from making branches under drover/; rename it`)
		}
		first, _, _ := strings.Cut(rest, "/")
		taken[strings.ToLower(first)] = true
	}
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return branchPrefix + free, err
}

// checkedOut returns the checkout, other than except, that is on a branch, or "" if there is none.
func (g program) checkedOut(ctx context.Context, branch, except string) (string, error) {
	out, err := g.run(ctx, "for-each-ref", "--format=%00%(refname)%00%(worktreepath)%00", headRefs+branch)
	for fields := strings.Split(out, "\x00"); len(fields) > 3; fields = fields[3:] {
		if place := fields[2]; fields[1] == headRefs+branch && place != "" && resolve(place) != resolve(except) {
			// Git names a submodule's main checkout, and a bare repository, by the repository's folder.
			if place = strings.TrimSuffix(place, "/.git"); exists(place+"/objects") && !exists(place+"/.git") {
				top, _ := program{dir: place}.run(ctx, "rev-parse", "--show-toplevel")
				return top, nil
			}
			return place, nil
		}
	}
	return "", err
}

// BaseBranch returns the local branch that work started from base should be merged into, or "" if there is none, as
// for a tag or a commit. An empty base is the checkout's branch, and origin/main gives main.
func BaseBranch(ctx context.Context, repo Repo, base string) (string, error) {
	if base == "" || base == "HEAD" {
		return repo.Branch, nil
	}
	g := at(repo.Top)
	ref, err := g.ask(ctx, "rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", base)
	if branch, ok := strings.CutPrefix(ref, headRefs); ok {
		return branch, nil
	}
	remote, ok := strings.CutPrefix(ref, "refs/remotes/")
	if !ok {
		return "", err
	}
	_, branch, _ := strings.Cut(remote, "/")
	if tip, err := g.commitOf(ctx, headRefs+branch); tip == "" {
		return "", err
	}
	return branch, nil
}

// startingPoint returns the commit that a new branch starts from.
func startingPoint(ctx context.Context, g program, options WorktreeOptions) (string, error) {
	name := cmp.Or(options.Base, "HEAD")
	if name != "HEAD" {
		if options.Snapshot {
			return "", fmt.Errorf("a worktree starts either from %q or from the files as they are now; choose one", name)
		}
		commit, err := g.need(ctx, name)
		if err != nil {
			return "", fmt.Errorf("cannot start from %w", err)
		}
		return commit, nil
	}
	head, err := g.commitOf(ctx, name)
	switch {
	case err == nil && options.Snapshot:
		return commitFiles(ctx, g, head)
	case err == nil && head == "":
		return "", errors.New("the repository has no commit to start a worktree from; make a first commit")
	}
	return head, err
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
	var parents []string
	if head != "" {
		if committed, err := g.run(ctx, "rev-parse", head+"^{tree}"); err != nil || committed == tree {
			return head, err
		}
		parents = []string{head}
	}
	if g, err = g.asAuthor(ctx); err != nil {
		return "", err
	}
	return g.newCommit(ctx, "Carry over uncommitted work", tree, parents...)
}

// slug turns a title into lower-case words joined by hyphens.
func slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return cmp.Or(strings.TrimSuffix(fmt.Sprintf("%.*s", maxSlug, strings.Join(words, "-")), "-"), "thread")
}
