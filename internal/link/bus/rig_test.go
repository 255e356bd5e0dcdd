package bus

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-dev/drover/internal/link"
)

func TestMain(m *testing.M) {
	if os.Getenv(hubProcessVar) != "" {
		hubProcess()
		return
	}
	goleak.VerifyTestMain(m)
}

const token = "a t0ken:/@"

// rig is a place where hubs and runners come and go.
type rig struct {
	testing.TB
	dir    string
	log    *slog.Logger
	url    atomic.Value
	orders chan link.Order
	// Set these before starting the side that uses them.
	hubServe, runnerServe ServeFunc
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, dir: t.TempDir(), orders: make(chan link.Order, 100)}
	if _, ok := t.(*testing.T); ok {
		r.log = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	r.url.Store("")
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) options() RunnerOptions {
	return RunnerOptions{
		Dir: r.dir, Token: token, Log: r.log, Serve: r.runnerServe,
		HubURL: func() string { return r.url.Load().(string) },
		Take:   func(o link.Order) { r.orders <- o },
	}
}

func (r *rig) runner() *Runner {
	runner, err := NewRunner(r.options())
	r.must(err)
	r.Cleanup(runner.Close)
	return runner
}

// seen is one call of a Handler.
type seen struct {
	at    link.Position
	facts []link.Fact
	up    int64
	down  bool
}

type testHub struct {
	*Hub
	rig  *rig
	seen chan seen
	at   link.Position // of the last batch taken from seen
	stop func()
}

// hub starts a hub on a new port.
func (r *rig) hub(from link.Position) *testHub {
	hub, err := NewHub(HubOptions{Token: token, Log: r.log, Serve: r.hubServe})
	r.must(err)
	web := httptest.NewServer(hub)
	h := &testHub{Hub: hub, rig: r, seen: make(chan seen), at: from}
	ctx, cancel := context.WithCancel(context.Background())
	see := func(s seen) {
		select {
		case h.seen <- s:
		case <-ctx.Done():
		}
	}
	var following sync.WaitGroup
	following.Go(func() {
		hub.Follow(ctx, from, Handler{
			Facts: func(at link.Position, b link.Batch) { see(seen{at: at, facts: b.Facts}) },
			Up:    func(epoch int64) { see(seen{up: epoch}) },
			Down:  func() { see(seen{down: true}) },
		})
	})
	h.stop = sync.OnceFunc(func() {
		cancel()
		web.Close()
		hub.Close()
		following.Wait()
	})
	r.Cleanup(h.stop)
	r.url.Store(web.URL)
	return h
}

// pair returns a hub and a runner that are connected.
func (r *rig) pair() (*testHub, *Runner) {
	hub, runner := r.hub(link.Position{}), r.runner()
	hub.untilUp()
	return hub, runner
}

func (h *testHub) next() seen {
	h.rig.Helper()
	s := receive(h.rig, h.seen)
	if s.facts != nil {
		if s.at.Epoch < h.at.Epoch || s.at.Epoch == h.at.Epoch && s.at.Seq <= h.at.Seq {
			h.rig.Fatalf("position %v follows %v", s.at, h.at)
		}
		h.at = s.at
	}
	return s
}

// untilUp returns the Woke of each fact before the next Up, and that Up's epoch.
func (h *testHub) untilUp() (woke []string, epoch int64) {
	h.rig.Helper()
	for {
		s := h.next()
		if s.up != 0 {
			return woke, s.up
		}
		for _, f := range s.facts {
			woke = append(woke, f.Woke)
		}
	}
}

// count takes batches of numbered facts until it has reached to, and returns the next number.
func (h *testHub) count(from, to int) int {
	h.rig.Helper()
	for from < to {
		for _, f := range h.next().facts {
			if f.Woke != fmt.Sprint(from) {
				h.rig.Fatalf("got fact %s, want %d", f.Woke, from)
			}
			from++
		}
	}
	return from
}

// numbered makes a fact that count accepts, with padding in its Thread.
func numbered(n int, padding string) link.Fact {
	return link.Fact{Thread: padding, Woke: fmt.Sprint(n)}
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(time.Minute):
		t.Fatal("nothing came for a minute")
		panic("unreachable")
	}
}

type readFunc func(context.Context, link.Read, io.Writer) error

// connectFunc connects two sides. closeFar closes the one that serves.
type connectFunc func(ServeFunc) (read readFunc, closeFar func())

// bothWays runs a test of reads from the hub and from the runner.
func bothWays(t *testing.T, test func(t *testing.T, connect connectFunc)) {
	for _, from := range []string{"hub", "runner"} {
		t.Run("from the "+from, func(t *testing.T) {
			t.Parallel()
			test(t, func(serve ServeFunc) (readFunc, func()) {
				r := newRig(t)
				r.hubServe, r.runnerServe = serve, serve
				hub, runner := r.pair()
				if from == "hub" {
					return hub.Read, runner.Close
				}
				return runner.Read, hub.stop
			})
		})
	}
}

// eventually polls for a state that no event announces.
func eventually(t *testing.T, ok func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !ok() {
		if !pause(ctx, 5*time.Millisecond) {
			t.Fatal("still not so after a minute")
		}
	}
}
