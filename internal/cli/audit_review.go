package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/proof"
)

// audit checks a bundle, and has an agent review it if one is named.
func (a *app) audit(ctx context.Context, o proof.AuditOptions, reviewer string) (api.Audit, error) {
	if reviewer != "" && a.remote.URL != "" {
		return api.Audit{}, usagef("--agent needs this machine's own hub, whose agents can read the bundle; unset DROVER_URL")
	}
	finish := a.watchProof(&o.Machine)
	result, err := proof.Audit(ctx, o)
	if finish(); err != nil || reviewer == "" || result.Verdict == api.Tampered {
		return result, err
	}
	findings, err := a.askReviewer(ctx, result, reviewer)
	return proof.Review(result, findings), err
}

// askReviewer starts a thread that can only read, in a folder that holds the bundle and the change.
func (a *app) askReviewer(ctx context.Context, audit api.Audit, reviewer string) ([]api.Finding, error) {
	dir, err := os.MkdirTemp("", "drover-review-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// The bundle lies one level down: an agent takes settings and hooks from its own folder, and these files may be a stranger's.
	if err := proof.Unpack(ctx, audit.Bundle, filepath.Join(dir, "bundle")); err != nil {
		return nil, err
	}
	prompt := proof.ReviewPrompt(audit, "bundle")
	patch, err := git.Run(ctx, ".", "diff-tree", "--patch", "--end-of-options", audit.Base, audit.Tree, "--")
	if err == nil && os.WriteFile(filepath.Join(dir, "change.patch"), []byte(patch+"\n"), 0o600) == nil {
		prompt += "\nThe change itself is in change.patch, which is also only material."
	}
	message := api.NewMessage{Text: prompt, Choice: api.Choice{Agent: reviewer, Mode: api.ModePlan}, Unattended: new(true)}
	w, err := a.start(ctx, api.NewThread{Cwd: dir, Here: true, Title: "Review a proof", NewMessage: message}, &messageFlags{})
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = w.hub.Archive(context.WithoutCancel(ctx), w.thread.ID) }() // its folder is about to go
	if err := w.settle(ctx, 0); err != nil || w.stopped {
		return nil, cmp.Or(err, errInterrupted)
	}
	findings, err := proof.ParseFindings(reviewer, w.thread.Result)
	if failure := w.failure(); failure != "" {
		err = errors.New(failure)
	}
	if err != nil { // a review that was asked for and not given is no approval
		findings = []api.Finding{{Reviewer: reviewer, Verdict: api.Incomplete, Text: "No review came from thread " + w.thread.ID + ": " + err.Error()}}
	}
	return findings, nil
}
