package hub

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
)

var errFound = errors.New("found")

// Outcome waits for the operation that a command began, which a retry of that command does too. Its failure is an error.
func (h *Hub) Outcome(ctx context.Context, receipt api.Receipt) (done api.Operation, err error) {
	thread, err := h.Store.Find(receipt.ThreadID)
	if err != nil {
		return done, err
	}
	err = h.Follow(ctx, store.Scope{Path: thread.Path}, receipt.Seq, func(frames []store.Frame) error {
		for _, frame := range frames {
			var event struct{ Data api.Operation }
			if frame.Type == api.EventThreadDeleted {
				return errFound
			}
			if frame.Type == api.EventOperationEnded && json.Unmarshal(frame.JSON, &event) == nil && event.Data.ID == receipt.OperationID {
				done = event.Data
				return errFound
			}
		}
		return nil
	})
	switch {
	case !errors.Is(err, errFound):
		return done, err
	case done.Error != "":
		return done, api.Errorf(http.StatusConflict, "%s", done.Error)
	}
	return done, nil
}

// AwaitState returns a thread's state once done accepts it.
func (h *Hub) AwaitState(ctx context.Context, prefix string, done func(*core.Thread) bool) (t *core.Thread, err error) {
	found, err := h.Store.Find(prefix)
	if err != nil {
		return nil, err
	}
	err = h.Await(ctx, store.Scope{Path: found.Path}, func() (_ bool, err error) {
		t, err = h.Store.State(found.ID)
		return err == nil && done(t), err
	})
	return t, err
}

// Search finds text in all that has been committed. It has the writer bring the index up to date first, a batch at a
// time between its other work.
func (h *Hub) Search(ctx context.Context, text string, before int64, limit int) (api.SearchResults, error) {
	for until, indexed := h.Seq(), make(chan int64, 1); before == 0; {
		select {
		case h.searches <- indexed:
		case <-ctx.Done():
			return api.SearchResults{}, ctx.Err()
		}
		if seq := <-indexed; seq >= until || seq < 0 {
			break
		}
	}
	return h.Store.Search(text, before, limit)
}

// index fills in a batch of the search index, and returns how far that reaches, or -1 if it cannot be written.
func (h *Hub) index() int64 {
	seq, err := h.writer.Index()
	if err != nil {
		h.log.Warn("cannot fill the search index", "error", err)
		return -1
	}
	return seq
}
