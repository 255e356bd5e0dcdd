package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

// Diffed picks a diff.
type Diffed struct {
	Named
	Run    int  `query:"run" minimum:"0" doc:"One run, from 1; by default the whole thread"`
	Branch bool `query:"branch" doc:"The files as they are now against the thread's base, whoever changed them"`
}

func (s *server) diff(w http.ResponseWriter, r *http.Request, in *Diffed) error {
	diff, err := s.diffOf(r.Context(), in)
	if err != nil || diff == nil {
		return err
	}
	return s.hub.Read(r.Context(), link.Read{Diff: diff}, w)
}

func (s *server) changes(ctx context.Context, in *Diffed) (api.Changes, error) {
	diff, err := s.diffOf(ctx, in)
	if err != nil || diff == nil {
		return api.Changes{Files: []api.FileChange{}}, err
	}
	diff.Files = true
	return hub.Ask[api.Changes](ctx, s.hub, link.Read{Diff: diff})
}

type patchesInput struct {
	Diffed
	Path   string `query:"path" doc:"Only this file"`
	File   int    `query:"file" minimum:"0"`
	Offset int    `query:"offset" minimum:"0"`
}

func (s *server) patches(ctx context.Context, in *patchesInput) (page api.PatchPage, err error) {
	diff, err := s.diffOf(ctx, &in.Diffed)
	if err == nil && diff != nil {
		diff.Page, diff.Path = &api.PatchPosition{File: in.File, Offset: in.Offset}, in.Path
		page, err = hub.Ask[api.PatchPage](ctx, s.hub, link.Read{Diff: diff})
	}
	page.Files = append([]api.FilePatch{}, page.Files...)
	return page, err
}

// checked returns a thread's state once its checkpoints have been taken.
func (s *server) checked(ctx context.Context, prefix string) (*core.Thread, error) {
	t, err := s.hub.AwaitState(ctx, prefix, func(t *core.Thread) bool { return len(t.Unchecked) == 0 || t.Standing.Unreachable })
	switch {
	case err != nil:
		return nil, err
	case len(t.Unchecked) > 0:
		return nil, hub.Away(t.Settings.Runner)
	}
	return s.arrived(ctx, t)
}

func noRun(t *core.Thread, n int) error {
	return api.Errorf(http.StatusNotFound, "thread %s has no run %d; `drover show %[1]s` lists its runs", t.ID, n)
}

func noGit(t *core.Thread, what string) error {
	return api.Errorf(http.StatusConflict, "thread %s has no %s, because git cannot serve in %s; its first notice says why", t.ID, what, t.Settings.Cwd)
}

func noCheckpoint(t *core.Thread, checkpoint api.Checkpoint) error {
	return api.Errorf(http.StatusConflict, "run %d has no checkpoint: %s; the files are in %s", checkpoint.Run, checkpoint.Error, t.Settings.Cwd)
}

// diffOf says what to ask the runner. It is nil if no agent has worked yet.
func (s *server) diffOf(ctx context.Context, in *Diffed) (*link.Diff, error) {
	t, err := s.checked(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	diff := &link.Diff{Workspace: t.Settings.Workspace, Branch: in.Branch}
	open := t.Run != nil && (in.Run == 0 || in.Run == t.Run.N)
	switch {
	case in.Run > t.Last.N && !open:
		return nil, noRun(t, in.Run)
	case in.Run != 0 && in.Branch:
		return nil, api.Errorf(http.StatusBadRequest, "a diff is of a run or of the branch; choose one")
	case t.Prepare != nil:
		return nil, nil
	case !t.Settings.Git:
		return nil, noGit(t, "diffs")
	case in.Branch:
		return diff, t.Unarchived()
	case open && t.Run.Launched:
		diff.Open = &link.Checkpoint{Run: t.Run.ID, Before: t.Before()}
	}
	if in.Run == 0 {
		diff.Spans, err = s.spansOf(t)
		return diff, err
	}
	checkpoint, err := s.hub.Store.Checkpoint(t.ID, in.Run)
	if checkpoint.Error != "" {
		return nil, noCheckpoint(t, checkpoint)
	}
	diff.Spans = []link.Span{spanOf(checkpoint)}
	return diff, err
}

func spanOf(checkpoint api.Checkpoint) link.Span {
	return link.Span{Before: checkpoint.Before, After: checkpoint.After}
}

// spansOf lists all that a thread has done to its files, from where it began to where it is.
func (s *server) spansOf(t *core.Thread) (spans []link.Span, err error) {
	work, err := s.hub.Store.Work(t)
	if n := len(work); n > 0 && work[n-1].Checkpoint.Error != "" { // a patch that silently lacked a run would be a wrong one
		return nil, noCheckpoint(t, work[n-1].Checkpoint)
	}
	if t.Inherited != nil {
		spans = append(spans, *t.Inherited)
	}
	// A child's run can end before the first run of the thread, which began earlier.
	if i := slices.IndexFunc(work, func(w store.Work) bool { return w.Thread == t.ID && w.Checkpoint.Before != "" }); i > 0 {
		spans = append(spans, spanOf(work[i].Checkpoint))
	}
	rewound := t.Rewound
	for _, w := range work {
		for ; len(rewound) > 0 && !rewound[0].At.After(w.Run.StartedAt); rewound = rewound[1:] {
			spans = append(spans, rewound[0].Span)
		}
		spans = append(spans, spanOf(w.Checkpoint))
	}
	for _, r := range rewound {
		spans = append(spans, r.Span)
	}
	if t.Restored != nil {
		spans = append(spans, *t.Restored)
	}
	return spans, err
}

// review sends comments on a diff as one message.
func (s *server) review(ctx context.Context, in *namedBody[api.Review]) (api.Receipt, error) {
	var text strings.Builder
	text.WriteString(strings.TrimSpace("Here is a review of your change. Deal with each comment.\n\n" + in.Body.Text))
	for _, c := range in.Body.Comments {
		fmt.Fprintf(&text, "\n\n%s:%d", c.Path, c.Line)
		if c.EndLine > c.Line {
			fmt.Fprintf(&text, "-%d", c.EndLine)
		}
		if c.Old {
			text.WriteString(" (as it was before your change)")
		}
		for line := range strings.Lines(strings.TrimRight(c.Quote, "\r\n")) {
			text.WriteString("\n> " + strings.TrimRight(line, "\r\n"))
		}
		text.WriteString("\n" + c.Text)
	}
	return s.send(ctx, &namedBody[api.NewMessage]{in.Named, in.Keyed, api.NewMessage{Text: text.String()}})
}
