package server

import (
	"context"
	"time"

	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// longestPause is how many rounds a thread that keeps failing is left out of, at most.
const longestPause = 60

// upkeep reads the news of watched pull requests and deletes the threads that were removed long enough ago, until the
// context ends.
func (s *server) upkeep(ctx context.Context) {
	type trouble struct{ pause, next int }
	troubles := map[string]trouble{}
	for round := 0; ; round++ {
		settings, _ := s.config.Get() // the last good one serves
		select {
		case <-time.After(settings.WatchInterval):
		case <-ctx.Done():
			return
		}
		due, _ := s.hub.Store.Due() // the next round makes up for one that fails
		for _, id := range due {
			before := troubles[id]
			if round < before.next {
				continue
			}
			delete(troubles, id)
			if err := s.tend(ctx, id, settings.KeepRemoved); err != nil && ctx.Err() == nil {
				if before.pause == 0 {
					s.log.Warn("cannot watch or delete a thread", "thread", id, "error", err)
				}
				pause := min(2*before.pause+1, longestPause)
				troubles[id] = trouble{pause, round + pause}
			}
		}
	}
}

func (s *server) tend(ctx context.Context, id string, keepRemoved time.Duration) error {
	t, err := s.hub.Store.State(id)
	switch {
	case err != nil:
		return err
	case t.RemovedAt != nil && time.Since(*t.RemovedAt) >= keepRemoved:
		if below, err := s.hub.Store.Below(t.Path); err != nil || len(below) > 1 {
			return err
		}
		_, err = s.operate(ctx, hub.Key{}, id, func(_, op string) (core.Input, error) {
			sharers, _, err := s.hub.Store.Sharers(t)
			return core.Delete{ID: op, InUse: sharers > 0}, err
		})
		return err
	case t.Archived || t.Settings.PullRequest == nil:
		return nil
	}
	watch := &link.Watch{Workspace: t.Settings.Workspace, PullRequest: *t.Settings.PullRequest, Cursor: t.Cursor}
	news, err := hub.Ask[link.News](ctx, s.hub, link.Read{Watch: watch})
	if err == nil && (news.Cursor != t.Cursor || news.Closed) {
		_, err = s.hub.Do(ctx, hub.Command{Thread: id, Input: core.News{Since: t.Cursor, News: news}})
	}
	return err
}
