package bus

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/nats-io/nats.go"
)

// connection is one life of the tunnel. Both sides know it by the same id, and nothing in flight outlives it.
type connection struct {
	id      string
	nats    *nats.Conn
	subject string // where the other side takes calls
	ctx     context.Context
	end     context.CancelFunc
}

// within returns a context that ends with ctx or with the connection.
func (c *connection) within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// answerFunc answers one call.
type answerFunc func(ctx context.Context, op string, body []byte, w io.Writer) error

// peer is what hub and runner have in common: it knows whether the other side is there, and answers its calls.
type peer struct {
	log    *slog.Logger
	answer answerFunc
	ctx    context.Context // ends at close
	stop   context.CancelFunc
	busy   sync.WaitGroup // counts connections and calls; grows only under mu, while ctx is live

	mu      sync.Mutex // covers the fields below
	open    map[string]*connection
	current *connection   // the last that has carried a call; it may have ended
	changed chan struct{} // closed when current is replaced
	calls   map[string]*incoming
}

func newPeer(log *slog.Logger, answer answerFunc) *peer {
	p := &peer{
		log:     cmp.Or(log, slog.New(slog.DiscardHandler)),
		answer:  answer,
		open:    map[string]*connection{},
		changed: make(chan struct{}),
		calls:   map[string]*incoming{},
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// during runs f for a new connection, which ends when f returns.
func (p *peer) during(id string, nc *nats.Conn, subject string, f func(*connection)) {
	c := &connection{id: id, nats: nc, subject: subject}
	c.ctx, c.end = context.WithCancel(p.ctx)
	defer c.end()

	p.mu.Lock()
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		return
	}
	p.open[id] = c
	p.busy.Add(1)
	p.mu.Unlock()

	defer func() {
		p.mu.Lock()
		delete(p.open, id)
		p.mu.Unlock()
		p.busy.Done()
	}()
	f(c)
}

// confirmLocked notes that a call has crossed c, so the leaf has been let in and its subjects are known.
func (p *peer) confirmLocked(c *connection) {
	if p.current == c || c.ctx.Err() != nil {
		return
	}
	if p.current != nil {
		p.current.end()
	}
	p.current = c
	close(p.changed)
	p.changed = make(chan struct{})
}

// live returns the connection, or nil and a channel that is closed when there may be one.
func (p *peer) live() (*connection, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || p.current.ctx.Err() != nil {
		return nil, p.changed
	}
	return p.current, nil
}

// await returns the connection once there is one, or ErrAway after close.
func (p *peer) await(ctx context.Context) (*connection, error) {
	for ctx.Err() == nil {
		c, changed := p.live()
		if c != nil {
			return c, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-p.ctx.Done():
			return nil, ErrAway
		}
	}
	return nil, ctx.Err()
}

// call makes a call on the live connection.
func (p *peer) call(ctx context.Context, op string, request any, w io.Writer) error {
	c, _ := p.live()
	if c == nil {
		return ErrAway
	}
	return c.call(ctx, op, request, w)
}

// answerSafely makes a panic fail one call, as it would one HTTP request, and not every agent of the process.
func (p *peer) answerSafely(ctx context.Context, op string, body []byte, w io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p.log.Error("panic in a call over the link", "op", op, "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return p.answer(ctx, op, body, w)
}

func (p *peer) close() {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	p.busy.Wait()
}
