package opencode

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/drover-dev/drover/internal/agent"
)

// launch is all that a server is started with.
type launch struct {
	agent.Program
	loose looseProfiles
}

func (l launch) equal(other launch) bool {
	return l.Processes == other.Processes && slices.Equal(l.Command, other.Command) && slices.Equal(l.loose, other.loose) &&
		slices.Equal(slices.Sorted(slices.Values(l.Env)), slices.Sorted(slices.Values(other.Env)))
}

// pool shares servers between threads. A server lives while any thread holds a folder on it.
type pool struct {
	transport http.RoundTripper

	mu      sync.Mutex // covers the fields below
	folders map[*server]map[string]bool
	// starting has a channel, by the agent's name, that is closed when its start ends. An agent starts one server at
	// a time: those who wait can then share it, and no two create its database at once.
	starting map[string]chan struct{}
}

func newPool(transport http.RoundTripper) *pool {
	return &pool{transport: transport, folders: map[*server]map[string]bool{}, starting: map[string]chan struct{}{}}
}

// acquire holds dir on a server where no other thread has it, and starts one if there is none.
func (p *pool) acquire(ctx context.Context, l launch, dir string) (*server, error) {
	for {
		shared, started := p.join(l, dir)
		if shared != nil {
			return shared, nil
		}
		if started == nil {
			break
		}
		select {
		case <-started:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	s, err := startServer(ctx, l, p.transport)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.folders[s] = map[string]bool{dir: true}
	}
	close(p.starting[l.Name])
	delete(p.starting, l.Name)
	return s, err
}

// join returns a running server, or else a start to wait for. If it returns neither, the caller must start one.
func (p *pool) join(l launch, dir string) (*server, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s, held := range p.folders {
		if !held[dir] && s.launch.equal(l) && s.alive() {
			held[dir] = true
			return s, nil
		}
	}
	started := p.starting[l.Name]
	if started == nil {
		p.starting[l.Name] = make(chan struct{})
	}
	return nil, started
}

// shared reports whether more than one thread is on the server.
func (p *pool) shared(s *server) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.folders[s]) > 1
}

// release gives up dir, and ends the server if that was its last.
func (p *pool) release(s *server, dir string) {
	p.mu.Lock()
	delete(p.folders[s], dir)
	last := len(p.folders[s]) == 0
	if last {
		delete(p.folders, s)
	}
	p.mu.Unlock()
	if last {
		s.stop()
	}
}
