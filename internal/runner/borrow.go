package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/project"
)

// A thread whose project is on another machine works in a copy of that repository, on a branch that it has borrowed.
// After each run its work goes back. The other side of this is in lend.go.

// fileReply takes a reply that is too large for memory.
type fileReply struct{ *os.File }

// Reset cannot report a failure, but the next write or git's checksum will.
func (f fileReply) Reset() {
	_ = f.Truncate(0)
	_, _ = f.Seek(0, io.SeekStart)
}

// carry asks the other runner of a loan, and decodes its answer.
func carry[T any](ctx context.Context, r *runner, ask link.Carry) (T, error) {
	return askFor[T](ctx, r, link.Read{Carry: &ask})
}

// patiently does work again for as long as it fails because the other runner is unreachable.
func (t *thread) patiently(ctx context.Context, work func() error) error {
	for told := false; ; told = true {
		err := work()
		if !api.HasStatus(err, http.StatusBadGateway) {
			return err
		}
		if !told {
			t.notice("Waiting for the machine that has the repository, since " + err.Error() + ".")
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// receive makes a copy hold some of the lender's objects.
func (r *runner) receive(ctx context.Context, w api.Workspace, want ...string) error {
	return git.Receive(ctx, w.Copy, git.ReceiveOptions{Want: want, Pack: func(wanted git.Wanted, pack *os.File) error {
		return r.askHub(ctx, link.Read{Carry: &link.Carry{Thread: w.Loan, Pack: (*link.Wanted)(&wanted)}}, fileReply{pack})
	}})
}

// borrow makes the worktree of a thread whose code is elsewhere. It is safe to repeat.
func (t *thread) borrow(ctx context.Context, known api.Workspace, how link.Prepare) (w api.Workspace, err error) {
	r := t.r
	lent, err := carry[loan](ctx, r, link.Carry{Thread: t.id, Lend: true})
	if err != nil {
		return known, err
	}
	if known.Copy == "" { // a fork stays in the copy that has its checkpoint
		key := sha256.Sum256([]byte(lent.Lender + "\x00" + lent.Repo.Project))
		known.Copy = r.home.Path("copies", fmt.Sprintf("%.6x", key), fileName(filepath.Base(lent.Repo.Project)))
	}
	if !lent.OfCopy {
		known.Project = lent.Repo.Project
	}
	defer r.folders.lock(known.Copy)()
	if err := git.OpenCopy(r.ctx, known.Copy, lent.Loan); err != nil {
		return known, err
	}
	if err := r.receive(ctx, known, append(lent.Trees, lent.Tip, lent.Base, lent.BaseTip, lent.Carried.Before, lent.Carried.After)...); err != nil {
		return known, fmt.Errorf("cannot get the project's code: %w", err)
	}
	repo, err := git.Inspect(r.ctx, known.Copy)
	if err == nil && lent.BaseTip != "" {
		err = git.Follow(r.ctx, known.Copy, lent.BaseBranch, lent.BaseTip)
	}
	if err != nil {
		return known, err
	}
	if filepath.IsLocal(lent.Repo.Prefix) {
		repo.Prefix = lent.Repo.Prefix
	}
	if w, err = t.addWorktree(repo, link.Prepare{Branch: lent.Branch, Base: lent.Tip, Fork: how.Fork}); err != nil {
		return known, err
	}
	if w = w.Beside(known); how.Fork == nil {
		w.Base, w.BaseBranch = lent.Base, lent.BaseBranch
		if err := git.NoteCarried(r.ctx, known.Copy, w.Worktree, "", lent.Carried); err != nil {
			return known, err
		}
	}
	if how.Snapshot && how.Fork == nil && lent.Tip == lent.Base && lent.Base != lent.Repo.Head && !lent.OfCopy {
		t.notice("Uncommitted changes came along, as the first commit of " + w.Branch + ". Commit them where they are too, before you merge.")
	}
	if how.Included {
		err = git.WithTempFile(func(file *os.File) error {
			if err := r.askHub(ctx, link.Read{Carry: &link.Carry{Thread: t.id, Included: true}}, fileReply{file}); err != nil {
				return err
			}
			return git.TakeIncluded(r.ctx, w.Worktree, file)
		})
	} else if exists(filepath.Join(w.Worktree, ".worktreeinclude")) {
		t.notice("What .worktreeinclude lists was not sent to this machine. `drover run --send-included` sends it.")
	}
	f, folderErr := r.folders.of(r.ctx, w)
	if err := cmp.Or(err, folderErr); err != nil {
		return known, err
	}
	return w, f.snapshots.Keep(r.ctx, t.id, append(lent.Trees, "")...) // none of them is of the present HEAD
}

// follow brings a copy's branch up to date with the lender's.
func (r *runner) follow(ctx context.Context, w api.Workspace, branch string) error {
	if w.Loan == "" {
		return nil
	}
	tip, err := carry[string](ctx, r, link.Carry{Thread: w.Loan, Tip: branch})
	if err == nil {
		err = r.receive(ctx, w, tip)
	}
	if err != nil {
		return err
	}
	return git.Follow(ctx, w.Copy, branch, tip)
}

// giveBack sends a borrowed workspace's work to the lender. The last tree, if there is any, is its files as they are.
func (t *thread) giveBack(w api.Workspace, merged *api.Merged, trees ...string) error {
	if w.Loan == "" {
		return nil
	}
	ctx, work := t.r.ctx, &link.Return{Branch: w.Branch, Merged: merged}
	var files string
	for _, files = range trees {
		if files != "" && !slices.Contains(work.Trees, files) {
			work.Trees = append(work.Trees, files)
		}
	}
	// Threads that share the worktree take turns, so that older work never replaces newer.
	defer t.r.folders.lock("loan " + w.Loan)()
	t.r.returning.Store(w.Loan, w.Copy)
	defer t.r.returning.Delete(w.Loan)
	var err error
	if work.Commit, err = git.Parcel(ctx, w.Worktree, w.Loan, files); err != nil {
		return err
	}
	notice, err := carry[string](ctx, t.r, link.Carry{Thread: w.Loan, Return: work})
	if notice != "" {
		t.notice(notice)
	}
	if err == nil {
		t.emit(link.Fact{Returned: new(true)})
	}
	return err
}

// offer is giveBack for work that the next run's return will hold too.
func (t *thread) offer(w api.Workspace, trees ...string) {
	if err := t.giveBack(w, nil, trees...); err != nil {
		t.emit(link.Fact{Returned: new(false)})
		t.notice(fmt.Sprintf("The branch %s does not have this work yet, and gets it after the next run or a merge: %v", w.Branch, err))
	}
}

// trusted reports whether a project file's commands may run. For a copy, a person's word on the hub's machine counts.
func (r *runner) trusted(w api.Workspace, thread string, file project.File) bool {
	if known := project.Trusted(r.home, w.Repository(), file); known || w.Copy == "" {
		return known
	}
	content, err := carry[[]byte](r.ctx, r, link.Carry{Thread: thread, Trusted: true})
	return err == nil && bytes.Equal(content, file.Content) && project.Trust(r.home, w.Copy, file) == nil
}
