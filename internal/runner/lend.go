package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/project"
)

// loan answers Carry.Lend.
type loan struct {
	git.Loan
	Lender string `json:"lender"`
	// OfCopy means that the lender's repository is not the project itself.
	OfCopy bool `json:"ofCopy,omitempty"`
}

// serveCarry answers the other runner of a loan. The hub has checked that it may ask.
func (r *runner) serveCarry(ctx context.Context, ask *link.Carry, w io.Writer) error {
	if ask.Back != nil {
		top, ok := r.returning.Load(ask.Thread)
		if !ok {
			return api.Errorf(http.StatusConflict, "thread %s is not returning any work", ask.Thread)
		}
		return git.WritePack(ctx, top.(string), git.Wanted(*ask.Back), w)
	}
	repo, err := lentRepository(ctx, ask.Folders)
	var reply any
	switch {
	case err != nil:
	case ask.Pack != nil:
		return git.WritePack(ctx, repo.Top, git.Wanted(*ask.Pack), w)
	case ask.Included:
		return git.WriteIncluded(ctx, repo.Top, w)
	case ask.Lend:
		reply, err = r.lend(repo, ask)
	case ask.Tip != "":
		reply, err = git.Tip(ctx, repo.Top, ask.Tip)
	case ask.Return != nil:
		reply, err = r.takeBack(ctx, repo, ask)
	case ask.Release:
		err = git.Purge(ctx, repo, git.PurgeOptions{Name: ask.Thread})
	case ask.Trusted:
		if file, err := loadProject(api.Workspace{Worktree: repo.Top, Project: repo.Project}); err == nil && project.Trusted(r.home, repo.Project, file) {
			reply = file.Content
		}
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(reply)
}

func lentRepository(ctx context.Context, folders []string) (git.Repo, error) {
	for _, folder := range folders {
		if exists(folder) {
			repo, err := git.Inspect(ctx, folder)
			if err != nil {
				err = fmt.Errorf("code gets to another runner by git, and %w", err)
			}
			return repo, err
		}
	}
	return git.Repo{}, errors.New("there is no folder " + strings.Join(folders, " or ") + "; bring it back and try again")
}

func (r *runner) lend(repo git.Repo, ask *link.Carry) (lent loan, err error) {
	how := ask.Prepare
	copies, err := filepath.EvalSymlinks(r.home.Path("copies"))
	lent.Lender, lent.OfCopy = ask.Lender, err == nil && filepath.Dir(filepath.Dir(repo.Project)) == copies
	lent.Loan, err = git.Lend(r.ctx, repo, ask.Thread, git.WorktreeOptions{Title: how.Title, Branch: how.Branch, Base: how.Base, Snapshot: how.Snapshot})
	if err == nil && how.Fork != nil { // for when the fork moves to another runner
		err = git.InheritCarried(r.ctx, repo.Top, ask.Thread, how.Fork.Thread)
	}
	if source := r.ownWorktree(repo.Top); err == nil && source != "" { // what is uncommitted there is an agent's
		lent.Carried, err = git.Carried(r.ctx, repo.Top, source)
	}
	return lent, err
}

func (r *runner) takeBack(ctx context.Context, repo git.Repo, ask *link.Carry) (notice string, err error) {
	work := ask.Return
	want := append([]string{work.Commit}, work.Trees...)
	if work.Merged != nil {
		want = append(want, work.Merged.Commit)
	}
	err = git.Receive(ctx, repo.Top, git.ReceiveOptions{Want: want, Strict: true, Pack: func(wanted git.Wanted, pack *os.File) error {
		return r.askHub(ctx, link.Read{Carry: &link.Carry{Thread: ask.Thread, Back: (*link.Wanted)(&wanted)}}, fileReply{pack})
	}})
	// A link that breaks now must not leave a lock, or a checkout between two commits.
	if err == nil {
		notice, err = git.TakeBack(r.ctx, repo.Top, ask.Thread, git.Work{Commit: work.Commit, Trees: work.Trees, Branch: work.Branch})
	}
	if err == nil && work.Merged != nil {
		defer r.disturbBranch(repo.Top, work.Merged.Into)()
		err = git.Advance(r.ctx, repo.Top, work.Merged.Into, work.Merged.Commit)
	}
	return notice, err
}
