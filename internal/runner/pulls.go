package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/forge"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/proof"
)

// forgePatience bounds all that one operation asks of a remote, which may hang.
const forgePatience = 5 * time.Minute

// publish commits the thread's work, pushes it, and opens or updates its pull request.
func (t *thread) publish(op *link.Operation) (*api.PullRequest, error) {
	ctx, cancel := context.WithTimeout(t.r.ctx, forgePatience)
	defer cancel()
	w, how := op.Workspace, op.Publish
	site, remote, err := forge.Find(ctx, w.Worktree, how.Remote, w.Branch, t.r.agents.environ(nil))
	var skipped []string
	if err == nil {
		theirs := "refs/remotes/" + remote.Name + "/"
		skipped, err = t.checkLanding(w, how.Carried, theirs+w.Branch, theirs+how.Into)
	}
	var repo git.Repo
	if err == nil {
		repo, err = git.Inspect(ctx, w.Worktree)
	}
	if err == nil {
		err = site.CheckHead(ctx, repo.Branch, how.Into)
	}
	if err == nil {
		err = git.Commit(ctx, w.Worktree, how.Title) // which refuses any branch but the thread's own
	}
	if err == nil {
		err = git.Push(ctx, w.Worktree, remote, repo.Branch)
	}
	if err != nil {
		return nil, err
	}
	section := "No proof was made of this change."
	if how.Proof != nil {
		if section, err = t.publishProof(ctx, site, remote, w, *how.Proof); err != nil {
			return nil, fmt.Errorf("the branch is pushed, but its proof could not be published: %w", err)
		}
	}
	body := fmt.Sprintf("%.*s\n\n%s", forge.MaxBody-len(section)-2, how.Body, section)
	pull, _, err := site.OpenPull(ctx, forge.PullOptions{Head: repo.Branch, Base: how.Into, Title: how.Title, Body: body})
	if err != nil {
		return nil, err
	}
	return &api.PullRequest{Number: pull.Number, URL: pull.URL, Remote: remote.Name, Skipped: skipped}, nil
}

// publishProof puts a proof's bundle on the forge, and returns what the pull request says of it.
func (t *thread) publishProof(ctx context.Context, site *forge.Client, remote git.Remote, w api.Workspace, p api.Proof) (string, error) {
	tree, err := git.Run(ctx, w.Worktree, "rev-parse", "HEAD^{tree}")
	if err != nil {
		return "", err
	}
	if tree != p.Tree {
		return "The last proof was of other files than these, so it is left out.", nil
	}
	archive, err := os.Create(filepath.Join(t.proofs(), "proof.zip"))
	if err != nil {
		return "", err
	}
	defer os.Remove(archive.Name())
	if err := cmp.Or(proof.Pack(p.Bundle, archive), archive.Close()); err != nil {
		return "", err
	}
	published, err := site.Publish(ctx, w.Worktree, remote, archive.Name())
	return forge.ProofSection(p, published.URL), err
}

// checkOutPullRequest has a new worktree start from a pull request, with all of that as its change.
func (t *thread) checkOutPullRequest(repo git.Repo, number int, options *git.WorktreeOptions, w *api.Workspace) error {
	ctx, cancel := context.WithTimeout(t.r.ctx, forgePatience)
	defer cancel()
	site, remote, err := forge.Find(ctx, repo.Top, "", repo.Branch, t.r.agents.environ(nil))
	if err != nil {
		return err
	}
	pull, err := site.Fetch(ctx, repo.Top, remote, number, t.id)
	if err != nil {
		return err
	}
	options.Base, w.BaseBranch = pull.HeadCommit, pull.Base
	if w.Base, err = git.Run(ctx, repo.Top, "merge-base", pull.BaseCommit, pull.HeadCommit); err != nil {
		return err
	}
	// On the pull request's own branch, `drover pr` adds to it. That takes a local one that is free and the same.
	local, _ := git.Run(ctx, repo.Top, "for-each-ref", "--format=%(objectname)%(worktreepath)", "refs/heads/"+pull.Head)
	switch {
	case pull.Fork:
		t.notice("This pull request comes from another repository, so it may be a stranger's code. The project's setup is not run on it.")
		return mark(t.r.foreignMark(options.Path))
	case local == "" || local == pull.HeadCommit:
		if options.Branch = pull.Head; local != "" {
			options.Base = ""
		}
		t.emit(link.Fact{PullRequest: &api.PullRequest{Number: number, URL: pull.URL, Remote: remote.Name}})
	default:
		t.notice(fmt.Sprintf("Your branch %s is checked out or differs from the pull request, so the thread works on a new one.", pull.Head))
	}
	return nil
}

func (r *runner) news(ctx context.Context, watch *link.Watch) (link.News, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	site, _, err := forge.Find(ctx, watch.Workspace.Project, watch.PullRequest.Remote, "", r.agents.environ(nil))
	if err != nil {
		return link.News{}, err
	}
	found, err := site.News(ctx, watch.PullRequest.Number, watch.Cursor)
	news := link.News{Cursor: found.Cursor, Closed: found.Pull.State != "open"}
	for _, check := range found.Failed {
		news.Reports = append(news.Reports, strings.TrimSpace(fmt.Sprintf("The check %s failed. %s\n%s", check.Name, check.URL, check.Summary)))
	}
	for _, comment := range found.Comments {
		who := comment.Author
		if comment.Association != "" {
			who += " (" + strings.ToLower(comment.Association) + ")"
		}
		switch {
		case comment.Path != "":
			who += fmt.Sprintf(" comments on %s:%d", comment.Path, comment.Line)
		case comment.ChangesRequested:
			who += " asks for changes"
		default:
			who += " comments"
		}
		news.Reports = append(news.Reports, who+":\n"+comment.Body)
	}
	return news, err
}
