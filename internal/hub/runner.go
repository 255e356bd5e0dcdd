package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/link/bus"
)

const (
	// localPatience is how long a read waits for the local runner, which the hub starts.
	localPatience = 10 * time.Second
	// grace is how long after a joined runner was last there it is expected back at any moment.
	grace = 3 * time.Second
)

// runner is the hub's end of one runner. The local one has no name.
type runner struct {
	name string
	wire *bus.Hub
	presence
	// orders wakes the sender of its outbox.
	orders chan struct{}
	// synced holds its newest position that would survive a loss of power, until it has been told.
	synced chan link.Position
	facts  atomic.Int64
	// stop returns when nothing more will come from it.
	stop func()
}

// start follows a runner's facts, and sends it its orders.
func (h *Hub) start(ctx context.Context, name string, wire *bus.Hub, from link.Position) {
	r := &runner{
		name: name, wire: wire, presence: presence{changed: make(chan struct{}), since: time.Now()},
		orders: make(chan struct{}, 1), synced: make(chan link.Position, 1),
	}
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	r.stop = func() {
		cancel()
		wire.Close()
		wg.Wait()
		r.set(false)
	}
	h.runners.Store(name, r)
	report := func(inputs ...input) {
		select {
		case h.reports <- inputs:
		case <-ctx.Done():
		}
	}
	connected := func(epoch int64) { report(input{runner: name, link: &linkChange{epoch: &epoch}}) }
	wg.Go(func() {
		if name != "" {
			connected(0)
		}
		err := wire.Follow(ctx, from, bus.Handler{
			Facts: func(at link.Position, batch link.Batch) {
				inputs := make([]input, len(batch.Facts)+1)
				for i := range batch.Facts {
					inputs[i] = input{thread: batch.Facts[i].Thread, says: core.Report{Runner: name, Fact: (*core.Fact)(&batch.Facts[i])}}
				}
				inputs[len(batch.Facts)] = input{runner: name, at: &at}
				r.facts.Add(int64(len(batch.Facts)))
				report(inputs...)
			},
			Up:   connected,
			Down: func() { connected(0) },
		})
		if ctx.Err() == nil {
			h.log.Error("the link has ended", "runner", name, "error", err)
		}
	})
	wg.Go(func() { h.sendOrders(ctx, r) })
	wg.Go(func() {
		for {
			select {
			case position := <-r.synced:
				_ = wire.Trim(ctx, position) // the next one makes up for one that fails
			case <-ctx.Done():
				return
			}
		}
	})
}

// runner returns nil for one that the hub does not have.
func (h *Hub) runner(name string) *runner {
	found, _ := h.runners.Load(name)
	r, _ := found.(*runner)
	return r
}

// AwaitRunner returns when a runner is connected and its backlog is stored, or when it is not connected.
func (h *Hub) AwaitRunner(ctx context.Context, name string, connected bool) error {
	if r := h.runner(name); r != nil {
		return r.await(ctx, connected)
	}
	return Away(name)
}

// Away is the error for a runner that does not answer. Only the local one is sure to be back, so that a client should
// try again by itself.
func Away(name string) error {
	if name == "" {
		return api.Errorf(http.StatusServiceUnavailable, "the runner is not answering; try again, and see `drover doctor` and logs/runner.log in Drover's home")
	}
	return api.Errorf(http.StatusBadGateway, "the runner %s is unreachable; try again when `drover runner ls` has it connected", name)
}

// reach returns a runner that is connected, after waiting a moment for one that is expected, or else nil.
func (h *Hub) reach(ctx context.Context, name string) *runner {
	r := h.runner(name)
	if r == nil {
		return nil
	}
	_, since := r.state()
	deadline := since.Add(grace)
	if name == "" {
		deadline = time.Now().Add(localPatience)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if r.await(ctx, true) != nil {
		return nil
	}
	return r
}

// Reachable fails if a runner that has joined is not connected, and so may not be for days.
func (h *Hub) Reachable(ctx context.Context, name string) error {
	if name != "" && h.reach(ctx, name) == nil {
		return Away(name)
	}
	return nil
}

// Read asks the runner that a read is for, and writes its reply.
func (h *Hub) Read(ctx context.Context, read link.Read, w io.Writer) error {
	err := bus.ErrAway
	if r := h.reach(ctx, read.To()); r != nil {
		err = r.wire.Read(ctx, read, w)
	}
	if errors.Is(err, bus.ErrAway) {
		return Away(read.To())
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

// ResolveAgent checks that a runner has an agent, and returns its name. No name means the default one. A runner that is
// unreachable is taken to have any that is named, so that work can wait for it.
func (h *Hub) ResolveAgent(ctx context.Context, runner, name string) (string, error) {
	found, err := h.resolve(ctx, runner, name)
	if name != "" && api.HasStatus(err, http.StatusBadGateway) {
		return name, nil
	}
	return found, err
}

// NoAgent is for work that needs none, and so only a runner that answers.
const NoAgent = "\x00"

func (h *Hub) resolve(ctx context.Context, runner, agent string) (string, error) {
	if agent == NoAgent {
		return "", h.Read(ctx, link.Read{Runner: runner, Build: true}, io.Discard)
	}
	return Ask[string](ctx, h, link.Read{Runner: runner, Resolve: &link.Resolve{Agent: agent}})
}

// presence says whether a runner is connected.
type presence struct {
	mu        sync.Mutex // covers the fields below
	connected bool
	since     time.Time
	changed   chan struct{} // closed and replaced at each change
}

func (p *presence) set(connected bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
	p.connected, p.since, p.changed = connected, time.Now(), make(chan struct{})
}

func (p *presence) state() (connected bool, since time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.connected, p.since
}

// next returns a channel that is closed at the next change.
func (p *presence) next() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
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
