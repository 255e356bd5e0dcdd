package server

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

func (s *server) fork(ctx context.Context, in *namedBody[api.Fork]) (api.Thread, error) {
	receipt, err := s.hub.Once(ctx, in.key("fork", in.ID, in.Body), func() (hub.Command, error) {
		t, err := s.checked(ctx, in.ID)
		if err != nil {
			return hub.Command{}, err
		}
		create := core.Create{NewThread: forkOf(t, in.Body)}
		if create.From, err = s.source(t, in.Body.Run); err != nil {
			return hub.Command{}, err
		}
		if create.Runner, create.From.Copy = t.Settings.Runner, t.Settings.Copy; create.From.Copy != "" {
			if create.Cwd, err = s.folderOf(t); err != nil {
				return hub.Command{}, err
			}
		}
		command, err := s.newThread(ctx, create)
		command.Receipt.OperationID = command.Receipt.ThreadID
		return command, err
	})
	if err == nil {
		_, err = s.hub.Outcome(ctx, receipt)
	}
	if err != nil {
		return api.Thread{}, err
	}
	return s.hub.Store.Thread(receipt.ThreadID)
}

// forkOf gives a fork the settings of its source, but for those that it chooses.
func forkOf(t *core.Thread, fork api.Fork) api.NewThread {
	from := t.Settings
	thread := api.NewThread{Cwd: from.Cwd, Title: cmp.Or(fork.Title, from.Title), SendIncluded: from.SendIncluded, NewMessage: fork.NewMessage}
	if from.Worktree != "" { // which may be archived
		thread.Cwd = filepath.Join(from.Project, strings.TrimPrefix(from.Cwd, from.Worktree))
	}
	thread.Mode = cmp.Or(thread.Mode, from.Mode)
	if thread.Agent = cmp.Or(thread.Agent, from.Agent); thread.Agent == from.Agent {
		thread.Model, thread.Options = cmp.Or(thread.Model, &from.Model), map[string]string{}
		maps.Copy(thread.Options, from.Options)
		maps.Copy(thread.Options, fork.Options)
	}
	return thread
}

// source returns a thread's conversation and files as they were after a run, or as they are if none is named.
func (s *server) source(t *core.Thread, run *int) (*core.Source, error) {
	from, last := &core.Source{}, *cmp.Or(run, &t.Last.N)
	if last > t.Last.N {
		return nil, noRun(t, last)
	}
	var revived *core.Reverted // a reverted run is forked with those that went with it
	if run != nil {
		revived = t.RevertOf(last)
	}
	for item, err := range s.hub.Store.Timeline(t.ID) {
		if err != nil {
			return nil, err
		}
		if revert := t.RevertOf(item.Run); item.Run <= last && (revert == nil || revert == revived) {
			from.Items = append(from.Items, item)
		}
	}
	if !t.Settings.Git {
		return from, nil
	}
	spans, err := s.spansOf(t)
	if err != nil {
		return nil, err
	}
	fork := &link.Fork{Thread: t.ID, Worktree: t.Settings.Worktree, Base: t.Settings.Base, BaseBranch: t.Settings.BaseBranch}
	for _, span := range spans {
		fork.Before, fork.After = cmp.Or(fork.Before, span.Before), cmp.Or(span.After, fork.After)
	}
	if run != nil {
		fork.After = cmp.Or(t.Inherited, &link.Span{After: fork.Before}).After
		for n := last; n > 0; n-- { // a run that was refused has no snapshots
			checkpoint, err := s.hub.Store.Checkpoint(t.ID, n)
			if err != nil || checkpoint.Error != "" {
				return nil, cmp.Or(err, noCheckpoint(t, checkpoint))
			}
			if checkpoint.After != "" {
				fork.After = checkpoint.After
				break
			}
		}
	}
	if fork.After != "" {
		from.Fork = fork
	}
	return from, nil
}
