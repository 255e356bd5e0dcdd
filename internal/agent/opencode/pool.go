package opencode

import (
	"context"
	"net/http"
	"sync"

	"github.com/drover-dev/drover/internal/agent"
)

// launch is all that a server is started with.
type launch struct {
	agent.Program
	loose looseProfiles
}

// pool shares servers between threads. A server lives while any thread holds a folder on it.
type pool struct {
	transport http.RoundTripper

	mu      sync.Mutex // covers the fields below
	folders map[*server]map[string]bool
	// first has a channel, by the agent's name, that is closed when the start of its first server ends. Others wait
	// for that, to share it if they can, and so that no two create OpenCode's database at once.
	first map[string]chan struct{}
}

func newPool(transport http.RoundTripper) *pool {
	return &pool{transport: transport, folders: map[*server]map[string]bool{}, first: map[string]chan struct{}{}}
}

// acquire holds dir on a server where no other thread has it, and starts one if there is none.
func (p *pool) acquire(ctx context.Context, l launch, dir string) (*server, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		running := false
		for s, held := range p.folders {
			if !s.launch.CanShare(l.Program) || !s.alive() {
				continue
			}
			if running = true; s.major > 1 && !held[dir] {
				held[dir] = true
				return s, nil
			}
		}
		if running {
			break
		}
		first, waiting := p.first[l.Name]
		if !waiting {
			first = make(chan struct{})
			p.first[l.Name] = first
			defer close(first)
			defer delete(p.first, l.Name)
			break
		}
		p.mu.Unlock()
		select {
		case <-first:
		case <-ctx.Done():
		}
		p.mu.Lock()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	p.mu.Unlock()
	s, err := startServer(ctx, l, p.transport)
	p.mu.Lock()
	if err == nil {
		p.folders[s] = map[string]bool{dir: true}
	}
	return s, err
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
