package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/forge"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/proof"
)

// fetchedPull is a pull request whose commits are in this repository until it is released.
type fetchedPull struct {
	forge.Pull
	site    *forge.Client
	release func()
}

func (a *app) fetchPull(ctx context.Context, number int) (p fetchedPull, err error) {
	if number < 1 {
		return p, usagef("--pr takes the number of a pull request")
	}
	repo, err := git.Inspect(ctx, ".")
	if err != nil {
		return p, err
	}
	var remote git.Remote
	if p.site, remote, err = forge.Find(ctx, repo.Top, "", repo.Branch, a.environ); err != nil {
		return p, err
	}
	pin := api.NewID()
	p.release = func() { _ = git.Purge(context.WithoutCancel(ctx), repo, git.PurgeOptions{Name: pin}) } // at worst two hidden refs stay
	if p.Pull, err = p.site.Fetch(ctx, repo.Top, remote, number, pin); err != nil {
		p.release()
	}
	return p, err
}

// aimAtPull makes a pull request the change to prove. Code from another repository runs only once a person agrees.
func (a *app) aimAtPull(ctx context.Context, number int, o *proof.Options, dry bool) (release func(), err error) {
	if o.Base != "" || o.Head != "" {
		return nil, usagef("--pr sets both sides, so it cannot go with --base or --head")
	}
	pull, err := a.fetchPull(ctx, number)
	if err != nil {
		return nil, err
	}
	o.Base, o.Head, o.Series = pull.BaseCommit, pull.HeadCommit, pull.URL
	if !pull.Fork || o.Trust || dry {
		return pull.release, nil
	}
	preview, err := proof.Commands(ctx, *o)
	if err == nil {
		printPreview(a.err, preview)
		a.err.printf("Pull request %d is from another repository, by %s. Its code would run as you.\n", number, pull.Author)
		if o.Previewed = preview.Digest; a.caller == "" && a.agrees(ctx, "Run it?") {
			return pull.release, nil
		}
	}
	pull.release()
	return nil, cmp.Or(err, usagef("nothing was run; read the pull request, then give --trust"))
}

// auditPull audits the bundle that a pull request's body names, for that pull request's commits as they are now.
func (a *app) auditPull(ctx context.Context, number int, o proof.AuditOptions, reviewer string) (api.Audit, error) {
	pull, err := a.fetchPull(ctx, number)
	if err != nil {
		return api.Audit{}, err
	}
	defer pull.release()
	url, digest := forge.FindProof(pull.Body)
	if url == "" {
		return api.Audit{}, fmt.Errorf("pull request %d names no proof; `drover prove --pr %[1]d` makes one", number)
	}
	archive, err := os.CreateTemp("", "drover-proof-*.zip")
	if err != nil {
		return api.Audit{}, err
	}
	defer os.Remove(archive.Name())
	if err := cmp.Or(pull.site.Download(ctx, url, archive), archive.Close()); err != nil {
		return api.Audit{}, err
	}
	o.Bundle, o.Base, o.Head, o.SHA256 = archive.Name(), pull.BaseCommit, pull.HeadCommit, cmp.Or(o.SHA256, digest)
	result, err := a.audit(ctx, o, reviewer)
	result.Bundle = url
	return result, err
}
