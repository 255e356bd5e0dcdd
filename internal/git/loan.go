package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A repository lends a branch to a copy of itself on another machine, and takes the work back. It keeps these refs
// under the loan's name, beside the checkpoints that have come back.
const (
	lentRef     = "lent/"    // followed by the branch; where the work began
	returnedRef = "returned" // where Drover last put the branch
	workRef     = "work"     // the newest work, even if the branch could not be moved there
)

// Loan is what a copy needs to know to work on a branch.
type Loan struct {
	Repo   Repo   `json:"repo"`
	Branch string `json:"branch"`
	// Base is where the work began. Tip is the same, until some has come back.
	Base string `json:"base"`
	Tip  string `json:"tip"`
	// Carried is the user's uncommitted changes that it began with, as NoteCarried takes them.
	Carried Span `json:"carried,omitzero"`
	// Trees are the checkpoints that have come back.
	Trees      []string `json:"trees,omitempty"`
	BaseBranch string   `json:"baseBranch,omitempty"`
	BaseTip    string   `json:"baseTip,omitempty"`
	// Shallow lists the commits whose parents the repository lacks.
	Shallow []string `json:"shallow,omitempty"`
	// Author holds the user's name and address, by their keys in git's configuration.
	Author map[string]string `json:"author,omitempty"`
}

// loanSuffix makes a branch's name unique, so that it is free in the copy too.
func loanSuffix(name string) string { return fmt.Sprintf("-%.6s", name) }

// Lend makes a branch as AddWorktree would, but no worktree. A later call with the same name gives the same branch.
func Lend(ctx context.Context, repo Repo, name string, options WorktreeOptions) (loan Loan, err error) {
	g := at(repo.Top)
	prefix, err := refsOf(name)
	if err != nil {
		return loan, err
	}
	lock, err := g.lock(ctx)
	if err != nil {
		return loan, err
	}
	defer lock.Close()
	loan, err = g.loanOf(ctx, prefix)
	if err == nil && loan.Branch == "" {
		loan, err = g.firstLoan(ctx, prefix, repo.Head, cmp.Or(options.Branch, branchPrefix+slug(options.Title)+loanSuffix(name)), options)
	}
	if err == nil {
		loan.BaseBranch, err = BaseBranch(ctx, repo, options.Base)
	}
	if err == nil && loan.BaseBranch != "" {
		loan.BaseTip, err = g.commitOf(ctx, headRefs+loan.BaseBranch)
	}
	if err != nil {
		return loan, err
	}
	loan.Repo, loan.Author = repo, map[string]string{}
	for _, key := range []string{"user.name", "user.email"} {
		loan.Author[key], _ = g.ask(ctx, "config", key) // the copy has a default
	}
	loan.Shallow, _, err = g.shallow(ctx)
	return loan, err
}

// loanOf returns a loan with no branch if none was made.
func (g program) loanOf(ctx context.Context, prefix string) (loan Loan, err error) {
	refs, err := g.refs(ctx, prefix)
	for ref, id := range refs {
		if branch, ok := strings.CutPrefix(ref, prefix+lentRef); ok {
			loan.Branch, loan.Base = branch, id
		} else if ref == prefix+id {
			loan.Trees = append(loan.Trees, id)
		}
	}
	loan.Tip, loan.Carried = cmp.Or(refs[prefix+workRef], loan.Base), Span{refs[prefix+carriedBefore], refs[prefix+carriedAfter]}
	return loan, err
}

func (g program) firstLoan(ctx context.Context, prefix, head, branch string, options WorktreeOptions) (Loan, error) {
	if err := g.checkBranchName(ctx, branch); err != nil {
		return Loan{}, err
	}
	base, err := g.commitOf(ctx, headRefs+branch)
	var create string
	switch {
	case err != nil:
	case base == "":
		base, err = startingPoint(ctx, g, options)
		create = fmt.Sprintf("create %s\x00%s\x00", headRefs+branch, base)
	case options.Base != "":
		err = fmt.Errorf("the branch %q exists, so it cannot start from somewhere else; choose another name", branch)
	}
	loan := Loan{Branch: branch, Base: base, Tip: base}
	refs := map[string]string{prefix + lentRef + branch: base, prefix + returnedRef: base}
	if options.Snapshot && create != "" && base != head {
		loan.Carried, refs[prefix+carriedAfter] = Span{head, base}, base
		if head != "" {
			refs[prefix+carriedBefore] = head
		}
	}
	if err == nil {
		err = g.updateRefs(ctx, create, refs)
	}
	return loan, err
}

func (g program) shallow(ctx context.Context) (commits []string, path string, err error) {
	path, err = g.path(ctx, "shallow")
	list, _ := os.ReadFile(path) // most repositories have none
	return strings.Fields(string(list)), path, err
}

// OpenCopy makes the repository that takes another's loans, unless it is there. Its own folder never has files.
func OpenCopy(ctx context.Context, top string, loan Loan) error {
	if err := cmp.Or(checkIDs(append(loan.Shallow, loan.Tip)), os.MkdirAll(top, 0o700)); err != nil {
		return err
	}
	g := at(top)
	if ready := filepath.Join(top, ".git", "drover-copy"); !exists(ready) {
		format := map[int]string{40: "sha1", 64: "sha256"}[len(loan.Tip)]
		_, err := g.run(ctx, "init", "--quiet", "--template=", "--initial-branch=drover-copy", "--object-format="+format)
		for _, key := range []string{"user.name", "user.email"} {
			if value := loan.Author[key]; err == nil && value != "" {
				_, err = g.run(ctx, "config", "--", key, value)
			}
		}
		if err == nil {
			err = os.WriteFile(ready, nil, 0o600)
		}
		if err != nil {
			return err
		}
	}
	if len(loan.Shallow) == 0 {
		return nil
	}
	known, path, err := g.shallow(ctx)
	if err != nil {
		return err
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(known, loan.Shallow...))))
	return os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666)
}

// Tip returns the commit of a branch that must exist.
func Tip(ctx context.Context, top, branch string) (string, error) {
	if err := at(top).checkBranchName(ctx, branch); err != nil {
		return "", err
	}
	return at(top).need(ctx, headRefs+branch)
}

// Follow puts a copy's branch where the lender has it. One that is checked out in the copy stays as it is.
func Follow(ctx context.Context, top, branch, commit string) error {
	g := at(top)
	place, err := g.checkedOut(ctx, branch, "")
	if err := cmp.Or(err, checkID(commit)); err != nil || place != "" {
		return err
	}
	_, err = g.run(ctx, "update-ref", headRefs+branch, commit)
	return err
}

// Parcel returns a commit with all of a worktree's work: its HEAD, or a child of that with the files of a checkpoint.
// It moves no branch, and gives the same commit for as long as nothing changes.
func Parcel(ctx context.Context, top, name, tree string) (string, error) {
	g := at(top)
	prefix, err := refsOf(name)
	if err != nil {
		return "", err
	}
	out, err := g.run(ctx, "rev-parse", "HEAD", "HEAD^{tree}")
	head, committed, _ := strings.Cut(out, "\n")
	if err != nil || tree == "" || tree == committed {
		return head, err
	}
	last, err := g.run(ctx, "for-each-ref", "--format=%(objectname) %(tree) %(parent)", prefix+"parcel")
	if commit, same := strings.CutSuffix(last, " "+tree+" "+head); same || err != nil {
		return commit, err
	}
	if g, err = g.asAuthor(ctx); err != nil {
		return "", err
	}
	commit, err := g.newCommit(ctx, "Bring back uncommitted work", tree, head)
	if err != nil {
		return "", err
	}
	return commit, g.setRefs(ctx, map[string]string{prefix + "parcel": commit})
}

// Work is what comes back from a copy.
type Work struct {
	Commit string   `json:"commit"`
	Trees  []string `json:"trees,omitempty"` // checkpoints
	// Branch is the copy's name for it. It counts only in a repository that has taken the lender's place.
	Branch string `json:"branch"`
}

// TakeBack keeps work whose objects have been received, and moves the lent branch to it. If the user has checked that
// branch out or put commits on it, it stays as it is, and the notice says where the work is.
func TakeBack(ctx context.Context, top, name string, work Work) (notice string, err error) {
	g := at(top)
	prefix, err := refsOf(name)
	if err := cmp.Or(err, checkIDs(append(work.Trees, work.Commit))); err != nil {
		return "", err
	}
	lock, err := g.lock(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	loan, err := g.loanOf(ctx, prefix)
	if err != nil {
		return "", err
	}
	refs := map[string]string{prefix + workRef: work.Commit}
	for _, tree := range work.Trees {
		refs[prefix+tree] = tree
	}
	if loan.Branch == "" {
		loan.Branch = branchPrefix + slug(strings.TrimSuffix(strings.TrimPrefix(work.Branch, branchPrefix), loanSuffix(name))) + loanSuffix(name)
		refs[prefix+lentRef+loan.Branch] = work.Commit
	}
	now, nowErr := g.commitOf(ctx, headRefs+loan.Branch)
	last, lastErr := g.commitOf(ctx, prefix+returnedRef)
	place, err := g.checkedOut(ctx, loan.Branch, "")
	if err := cmp.Or(nowErr, lastErr, err); err != nil {
		return "", err
	}
	ours := now == "" || now == last
	if !ours {
		if ours, err = g.isAncestor(ctx, now, work.Commit); err != nil {
			return "", err
		}
	}
	var move string
	switch {
	case now == work.Commit:
	case place != "":
		notice = fmt.Sprintf("The branch %s is checked out in %s, so it was not moved. The work is at %s there.", loan.Branch, place, prefix+workRef)
	case !ours:
		notice = fmt.Sprintf("The branch %s in %s has commits of its own, so it was not moved. The work is at %s there.", loan.Branch, top, prefix+workRef)
	default:
		move = fmt.Sprintf("update %s\x00%s\x00%s\x00", headRefs+loan.Branch, work.Commit, cmp.Or(now, strings.Repeat("0", len(work.Commit))))
		refs[prefix+returnedRef] = work.Commit
	}
	return notice, g.updateRefs(ctx, move, refs)
}

// Advance moves a branch forward to a merge that a copy has made, with the care that Merge takes of a checkout.
func Advance(ctx context.Context, top, branch, commit string) error {
	g := at(top)
	lock, err := g.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	tip, err := Tip(ctx, top, branch)
	if err := cmp.Or(err, checkID(commit)); err != nil || tip == commit {
		return err
	}
	if forward, err := g.isAncestor(ctx, tip, commit); err != nil || !forward {
		return cmp.Or(err, fmt.Errorf("the branch %s has just moved; merge again", branch))
	}
	return (&merger{git: g, into: branch, target: tip}).advance(ctx, commit)
}
