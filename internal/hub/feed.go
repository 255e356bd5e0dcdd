package hub

import (
	"context"
	"strings"
	"sync"

	"github.com/drover-dev/drover/internal/hub/store"
)

const (
	// maxLag is how many bytes of frames wait for a follower. One that falls further behind reads the log instead.
	maxLag  = 4 << 20
	logPage = 1000
)

// feed hands committed frames to followers, and never waits for one.
type feed struct {
	mu      sync.Mutex // covers the fields below, and those of each follower
	seq     int64
	readers map[*follower]bool
}

type follower struct {
	scope store.Scope
	// watching means that it wants to be woken by a change of anything but an item, and keeps no frames.
	watching bool
	wake     chan struct{}

	frames []store.Frame
	size   int
	lagged bool
}

func (f *feed) publish(frames []store.Frame) {
	if len(frames) == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seq = frames[len(frames)-1].Seq
	for r := range f.readers {
		news := false
		for _, frame := range frames {
			if !r.scope.Has(frame.Path) || r.watching && strings.HasPrefix(frame.Type, "item.") {
				continue
			}
			news = true
			if !r.watching && !r.lagged {
				r.frames, r.size = append(r.frames, frame), r.size+len(frame.JSON)
			}
		}
		if r.size > maxLag {
			r.frames, r.size, r.lagged = nil, 0, true
		}
		if news {
			signal(r.wake)
		}
	}
}

func (f *feed) join(r *follower) (leave func()) {
	r.wake = make(chan struct{}, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers[r] = true
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.readers, r)
	}
}

func (f *feed) take(r *follower) (frames []store.Frame, lagged bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	frames, lagged = r.frames, r.lagged
	r.frames, r.size, r.lagged = nil, 0, false
	return frames, lagged
}

// Seq returns the end of the log, as published.
func (h *Hub) Seq() int64 {
	h.feed.mu.Lock()
	defer h.feed.mu.Unlock()
	return h.feed.seq
}

// Follow gives send the events after a sequence number, in order and each once, until either fails. It never delays
// the writer: a follower that is behind gets what the log still has, where completed items stand for their deltas.
func (h *Hub) Follow(ctx context.Context, scope store.Scope, after int64, send func([]store.Frame) error) error {
	r := &follower{scope: scope, lagged: true}
	defer h.feed.join(r)()
	for {
		frames, behind := h.feed.take(r)
		for behind {
			page, err := h.Store.Log(scope, after, logPage)
			if err == nil && len(page.Frames) > 0 {
				err = send(page.Frames)
			}
			if err != nil {
				return err
			}
			after, behind = page.Seq, page.More
		}
		for len(frames) > 0 && frames[0].Seq <= after {
			frames = frames[1:]
		}
		if len(frames) > 0 {
			if err := send(frames); err != nil {
				return err
			}
			after = frames[len(frames)-1].Seq
		}
		select {
		case <-r.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Await returns when done says so. It asks at once, and again whenever a thread in the scope has changed.
func (h *Hub) Await(ctx context.Context, scope store.Scope, done func() (bool, error)) error {
	r := &follower{scope: scope, watching: true}
	defer h.feed.join(r)()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-r.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
