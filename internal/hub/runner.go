package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/link/bus"
)

// runnerPatience is how long a read waits for the runner to connect.
const runnerPatience = 10 * time.Second

// Link joins the hub to its runner. It has Run's lifetime, and must be called before Run.
func (h *Hub) Link(ctx context.Context, wg *sync.WaitGroup, wire *bus.Hub) {
	h.wire = wire
	report := func(inputs ...input) {
		select {
		case h.reports <- inputs:
		case <-ctx.Done():
		}
	}
	from := h.writer.Position()
	wg.Go(func() {
		err := wire.Follow(ctx, from, bus.Handler{
			Facts: func(at link.Position, batch link.Batch) {
				inputs := make([]input, len(batch.Facts)+1)
				for i := range batch.Facts {
					inputs[i] = input{thread: batch.Facts[i].Thread, says: (*core.Fact)(&batch.Facts[i])}
				}
				inputs[len(batch.Facts)].at = &at
				report(inputs...)
			},
			Up:   func(epoch int64) { report(input{epoch: &epoch}) },
			Down: func() { report(input{epoch: new(int64)}) },
		})
		if ctx.Err() == nil {
			h.log.Error("the link has ended", "error", err)
		}
	})
	wg.Go(func() { h.sendOrders(ctx, wire.Send) })
	wg.Go(func() {
		for {
			select {
			case position := <-h.synced:
				_ = wire.Trim(ctx, position) // the next one makes up for one that fails
			case <-ctx.Done():
				return
			}
		}
	})
}

// AwaitRunner returns when the runner is connected and its backlog is stored, or when it is not connected.
func (h *Hub) AwaitRunner(ctx context.Context, connected bool) error {
	return h.runner.await(ctx, connected)
}

// Read asks the runner, and writes its reply.
func (h *Hub) Read(ctx context.Context, read link.Read, w io.Writer) error {
	waiting, cancel := context.WithTimeout(ctx, runnerPatience)
	defer cancel()
	err := bus.ErrAway
	if h.runner.await(waiting, true) == nil {
		err = h.wire.Read(ctx, read, w)
	}
	if errors.Is(err, bus.ErrAway) {
		return api.Errorf(http.StatusServiceUnavailable, "the runner is not answering; try again, and see `drover doctor` and logs/runner.log in Drover's home")
	}
	return err
}

// Ask is Read for a reply in JSON.
func Ask[T any](ctx context.Context, h *Hub, read link.Read) (reply T, err error) {
	var raw bytes.Buffer
	if err = h.Read(ctx, read, &raw); err == nil {
		err = json.Unmarshal(raw.Bytes(), &reply)
	}
	return reply, err
}

// ResolveAgent checks that an agent exists and returns its name. No name means the default one.
func (h *Hub) ResolveAgent(ctx context.Context, name string) (string, error) {
	return Ask[string](ctx, h, link.Read{Resolve: &link.Resolve{Agent: name}})
}

// presence says whether the runner is connected.
type presence struct {
	mu        sync.Mutex // covers the fields below
	connected bool
	changed   chan struct{} // closed and replaced at each change
}

func (p *presence) set(connected bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
	p.connected, p.changed = connected, make(chan struct{})
}

func (p *presence) await(ctx context.Context, want bool) error {
	for {
		p.mu.Lock()
		connected, changed := p.connected, p.changed
		p.mu.Unlock()
		if connected == want {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
