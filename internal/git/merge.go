package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Method is a way to bring a branch into another.
type Method string

// The methods.
const (
	MethodMerge  Method = "merge"  // a fast-forward if that is possible, or else a merge commit
	MethodSquash Method = "squash" // one new commit
	MethodRebase Method = "rebase" // a copy of each commit, with its author and message
)

// MergeOptions says how to merge.
type MergeOptions struct {
	Into    string // a local branch
	Method  Method // MethodMerge if empty
	Message string // for the commit of uncommitted work, and for a squash
}

// Merged is the outcome of a merge.
type Merged struct {
	Commit  string // where Into is now
	Already bool   // Into had all the work before
}

// ConflictError is a merge that needs a person or an agent.
type ConflictError struct {
	Into  string
	Files []string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the work conflicts with %s in %s; merge %[1]s into the worktree and resolve that first", e.Into, listed(e.Files))
}

// DirtyError is a merge that would overwrite uncommitted, untracked or ignored files.
type DirtyError struct {
	Checkout string
	Files    []string
}

func (e *DirtyError) Error() string {
	return fmt.Sprintf("the merge would overwrite %s in %q; commit or move that first", listed(e.Files), e.Checkout)
}

// Merge commits the work in the worktree at top, as Commit does, and brings what is checked out there into another
// branch. The result is worked out away from any checkout, which takes git 2.38, and Into then only moves forward. If
// Into is checked out, its files follow, and uncommitted work on other files stays as it is.
//
// On a *ConflictError, a *DirtyError or any other error, nothing has changed but for that first commit. The worktree's
// own branch is never rewritten, and can be merged again after more work, also after a squash or a rebase. No hooks
// run, and nothing is signed.
func Merge(ctx context.Context, top string, options MergeOptions) (Merged, error) {
	options.Method = cmp.Or(options.Method, MethodMerge)
	if !slices.Contains([]Method{MethodMerge, MethodSquash, MethodRebase}, options.Method) {
		return Merged{}, fmt.Errorf("%q is no way to merge; choose merge, squash or rebase", options.Method)
	}
	g, err := at(top).asAuthor(ctx)
	if err != nil {
		return Merged{}, err
	}
	nameErr := g.checkBranchName(ctx, options.Into)
	branch, branchErr := g.branch(ctx)
	switch _, err := g.need(ctx, headRefs+options.Into); {
	case cmp.Or(nameErr, err, branchErr) != nil:
		return Merged{}, cmp.Or(nameErr, err, branchErr)
	case branch == "":
		return Merged{}, fmt.Errorf("%q is on no branch; finish the rebase there, or check a branch out", top)
	case branch == options.Into:
		return Merged{}, fmt.Errorf("the work is on %s already; name another branch to merge into", branch)
	}
	if err := Commit(ctx, top, options.Message); err != nil {
		return Merged{}, err
	}
	lock, err := g.lock(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer lock.Close()
	m, err := g.newMerger(ctx, headRefs+options.Into)
	if err != nil {
		return Merged{}, err
	}
	m.into = options.Into
	result, err := m.result(ctx, options, branch)
	if err != nil {
		return Merged{}, err
	}
	if result != m.target {
		if err := m.advance(ctx, result); err != nil {
			return Merged{}, err
		}
	}
	// Should this note be lost, the next merge only has more to compare.
	_ = g.setRefs(context.WithoutCancel(ctx), map[string]string{m.notes + "work": m.head, m.notes + "result": result})
	return Merged{Commit: result, Already: result == m.target}, nil
}

// merger compares a worktree's HEAD with a target commit.
type merger struct {
	git          program
	into         string
	head, target string
	notes        string // the prefix of the refs that remember the last merge
	earlier      string // a commit of the worktree whose work target has from a squash or rebase; may be empty
}

func (g program) newMerger(ctx context.Context, into string) (*merger, error) {
	m := &merger{git: g, into: into, notes: worktreeRefs(g.dir) + "merged/"}
	var headErr, targetErr error
	m.head, headErr = g.need(ctx, "HEAD")
	m.target, targetErr = g.need(ctx, into)
	notes, err := g.refs(ctx, m.notes)
	if err := cmp.Or(headErr, targetErr, err); err != nil || len(notes) < 2 {
		return m, err
	}
	ours, ourErr := g.isAncestor(ctx, notes[m.notes+"work"], m.head)
	theirs, theirErr := g.isAncestor(ctx, notes[m.notes+"result"], m.target)
	if ours && theirs {
		m.earlier = notes[m.notes+"work"]
	}
	return m, cmp.Or(ourErr, theirErr)
}

// result returns the commit that the target should move to.
func (m *merger) result(ctx context.Context, options MergeOptions, branch string) (string, error) {
	g := m.git
	tree, same, err := m.mergedTree(ctx)
	if err != nil || same {
		return m.target, err
	}
	forward, err := g.isAncestor(ctx, m.target, m.head)
	switch {
	case err != nil:
		return "", err
	case options.Method == MethodSquash:
		return g.newCommit(ctx, cmp.Or(options.Message, "Squash "+branch), tree, m.target)
	case options.Method == MethodRebase:
		return m.rebase(ctx, tree)
	case forward:
		return m.head, nil
	}
	return g.newCommit(ctx, fmt.Sprintf("Merge branch '%s' into %s", branch, m.into), tree, m.target, m.head)
}

// mergedTree returns the tree with both sides' work, and whether the target has that tree already.
func (m *merger) mergedTree(ctx context.Context) (tree string, same bool, err error) {
	ours, err := m.git.run(ctx, "rev-parse", m.target+"^{tree}")
	if err != nil {
		return "", false, err
	}
	if m.earlier == "" {
		tree, err = m.mergeTree(ctx, m.target, m.head)
	} else {
		tree, err = m.mergeOnto(ctx, ours, m.head, m.target, m.earlier)
	}
	return tree, tree == ours, err
}

// mergeOnto merges a commit into a tree, as if the tree descended from the given parents.
func (m *merger) mergeOnto(ctx context.Context, tree, commit string, parents ...string) (string, error) {
	standIn, err := m.git.newCommit(ctx, "Stand in for a merge", tree, parents...)
	if err != nil {
		return "", err
	}
	return m.mergeTree(ctx, standIn, commit)
}

func (m *merger) mergeTree(ctx context.Context, ours, theirs string) (string, error) {
	out, err := m.git.run(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	switch fields := records(out); {
	case err == nil:
		return fields[0], nil
	case exitCode(err) == 1 && len(fields) > 0:
		return "", &ConflictError{Into: m.into, Files: fields[1:]}
	case exitCode(err) == 129:
		return "", errors.New("git is too old to merge; install version 2.38 or later")
	}
	return "", err
}

// rebase copies the worktree's commits onto the target, and checks that they add up to the tree want.
func (m *merger) rebase(ctx context.Context, want string) (string, error) {
	g := m.git
	out, err := g.run(ctx, "log", "-z", "--reverse", "--topo-order", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--date=raw",
		"--format=%H%x00%P%x00%an%x00%ae%x00%ad%x00%B", m.head, "^"+m.target, "^"+cmp.Or(m.earlier, m.target), "--")
	if err != nil {
		return "", err
	}
	tip := m.target
	tree, err := g.run(ctx, "rev-parse", tip+"^{tree}")
	if err != nil {
		return "", err
	}
	for fields := range slices.Chunk(records(out), 6) {
		commit, parent, message := fields[0], fields[1], fields[5]
		next, err := m.mergeOnto(ctx, tree, commit, parent)
		switch conflict, ok := errors.AsType[*ConflictError](err); {
		case ok: // the work merges as a whole, so there is nothing to hand to an agent
			return "", fmt.Errorf("commit %.12s by itself conflicts in %s; use merge or squash", commit, listed(conflict.Files))
		case err != nil:
			return "", err
		case parent == tip:
			tip = commit
		case next != tree:
			author := g.withEnv("GIT_AUTHOR_NAME="+fields[2], "GIT_AUTHOR_EMAIL="+fields[3], "GIT_AUTHOR_DATE=@"+fields[4])
			if tip, err = author.newCommit(ctx, message, next, tip); err != nil {
				return "", err
			}
		}
		tree = next
	}
	if tree != want {
		return "", errors.New("a rebase would lose changes made in the branch's merge commits; use merge or squash")
	}
	return tip, nil
}

// advance moves the target branch forward to a commit, with its checkout if it has one.
func (m *merger) advance(ctx context.Context, to string) error {
	place, placeErr := m.git.checkedOut(ctx, m.into, "")
	repo, repoErr := Inspect(ctx, m.git.dir)
	changes, err := m.git.changesOf(ctx, Span{m.target, to})
	if err := cmp.Or(placeErr, repoErr, err); err != nil {
		return err
	}
	if err := shareSubmoduleCommits(ctx, m.git.dir, cmp.Or(place, repo.Project), changes); err != nil {
		return err
	}
	if place == "" { // unlike update-ref, fetch refuses a branch that is being rebased
		return m.git.withEnv("GIT_REFLOG_ACTION=drover merge").fetch(ctx, ".", to+":"+headRefs+m.into)
	}

	g := at(place).withEnv("GIT_REFLOG_ACTION=drover merge")
	work, err := g.peek(ctx)
	if err != nil {
		return fmt.Errorf("%s is checked out in %q, which cannot be read: %w", m.into, place, err)
	}
	uncommitted := map[string]bool{}
	for _, d := range work {
		uncommitted[d.path] = true
	}
	dirty := &DirtyError{Checkout: place}
	blocked := obstacles(place, slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.new.mode == submoduleMode }))
	for _, c := range changes {
		if uncommitted[c.path] || blocked[c.path] && c.old.mode != submoduleMode || c.old == absent && holdsFile(place, c.path) {
			dirty.Files = append(dirty.Files, c.path)
		}
	}
	if len(dirty.Files) > 0 {
		return dirty
	}
	// Stopped halfway, git would leave the checkout between two commits.
	_, err = g.with("branch."+m.into+".mergeOptions=").run(context.WithoutCancel(ctx),
		"merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", to)
	return err
}

// IsMerged reports whether a worktree has work and all of it is in the branch into, which may be a remote-tracking one:
// by a merge, a rebase or a squash, made here or elsewhere. Uncommitted work makes it false, and so does a branch that
// is still at w.Base.
func IsMerged(ctx context.Context, w Worktree, into string) (bool, error) {
	g, err := at(w.Path).asAuthor(ctx)
	if err != nil {
		return false, err
	}
	work, err := g.peek(ctx)
	if err != nil || len(work) > 0 {
		return false, err
	}
	m, err := g.newMerger(ctx, into)
	if err != nil || m.head == w.Base {
		return false, err
	}
	if _, same, err := m.mergedTree(ctx); err == nil {
		return same, nil
	} else if _, conflict := errors.AsType[*ConflictError](err); !conflict {
		return false, err
	}
	// The same lines may have changed again since. Then an earlier commit of into had all the work.
	return m.everHeld(ctx)
}

// everHeld reports whether an earlier commit of the target had all the work. It tries the first hundred that changed a
// file which the work changed.
func (m *merger) everHeld(ctx context.Context) (bool, error) {
	base, err := m.git.run(ctx, "merge-base", m.target, m.head)
	if err != nil {
		return false, err
	}
	_, files, err := m.git.filesOf(ctx, []Span{{base, m.head}})
	if err != nil || len(files) == 0 {
		return false, err
	}
	args := []string{"rev-list", "--first-parent", "--reverse", m.target, "^" + m.head, "--"}
	for _, c := range files[:min(len(files), 200)] {
		args = append(args, ":(literal)"+c.path)
	}
	out, err := m.git.run(ctx, args...)
	commits := strings.Fields(out)
	for _, commit := range commits[:min(len(commits), 100)] {
		then := merger{git: m.git, head: m.head, target: commit}
		if _, same, _ := then.mergedTree(ctx); same {
			return true, nil
		}
	}
	return false, cmp.Or(err, ctx.Err())
}

// CheckoutOf returns the checkout whose files a merge into a branch would change, or "" if there is none.
func CheckoutOf(ctx context.Context, top, branch string) (string, error) {
	return at(top).checkedOut(ctx, branch, "")
}
