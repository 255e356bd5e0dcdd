package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
)

func (r *runner) diff(ctx context.Context, diff *link.Diff, w io.Writer) error {
	top, spans, err := r.spans(ctx, diff)
	switch {
	case err != nil:
		return err
	case diff.Files:
		files, err := git.Changes(ctx, top, spans)
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(api.Changes{Files: append([]api.FileChange{}, files...)})
	case diff.Page == nil:
		return git.Diff(ctx, top, spans, w)
	}
	var page git.Page
	if diff.Path == "" {
		page, err = git.DiffPage(ctx, top, spans, git.Position(*diff.Page), api.MaxPageBytes)
	} else {
		page, err = git.FileDiff(ctx, top, spans, diff.Path, diff.Page.Offset, api.MaxPageBytes)
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(page) // it has the shape of api.PatchPage
}

// spans returns what a diff is made of, and a checkout whose repository has those trees.
func (r *runner) spans(ctx context.Context, diff *link.Diff) (top string, spans []git.Span, err error) {
	workspace := diff.Workspace
	for _, span := range diff.Spans {
		spans = append(spans, git.Span(span))
	}
	if workspace.Worktree != "" && diff.Open == nil && !diff.Branch {
		return workspace.Repository(), spans, nil // the repository outlives a worktree
	}
	f, err := r.folders.of(ctx, workspace)
	if err != nil {
		return "", nil, err
	}
	if diff.Open == nil && !diff.Branch {
		return f.top, spans, nil
	}
	now, err := f.snapshots.Take(ctx)
	if err != nil {
		return "", nil, err
	}
	if !diff.Branch {
		before, err := f.snapshots.WithoutIgnored(ctx, git.Span{Before: diff.Open.Before, After: now.Tree})
		return f.top, append(spans, git.Span{Before: before, After: now.Tree}), err
	}
	span, err := git.BranchSpan(ctx, f.top, cmp.Or(workspace.BaseBranch, workspace.Base), now.Tree)
	return f.top, []git.Span{span}, err
}
