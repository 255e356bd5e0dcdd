package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/tunnel"
)

// tunnelKeeper is what the hub knows of its tunnel.
type tunnelKeeper struct {
	// asks wakes keepTunnel, which closes what it is sent once the tunnel is the one that the config names.
	asks chan chan struct{}

	mu      sync.Mutex // covers the fields below
	spec    string
	now     tunnel.State
	settled chan struct{} // closed once there is an address or a problem, or no tunnel is wanted
}

func (t *tunnelKeeper) state() tunnel.State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.now
}

// follow has the tunnel changed soon if it is not the one that is wanted. Each request calls it, so an edit of the
// config needs no watching.
func (t *tunnelKeeper) follow(wanted string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spec != wanted {
		select {
		case t.asks <- make(chan struct{}):
		default: // it is being changed
		}
	}
}

// begin forgets the last tunnel, and returns where the next one reports.
func (t *tunnelKeeper) begin(spec string) (report func(tunnel.State)) {
	settled := make(chan struct{})
	settle := sync.OnceFunc(func() { close(settled) })
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spec, t.now, t.settled = spec, tunnel.State{}, settled
	return func(state tunnel.State) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.now = state
		settle()
	}
}

// keepTunnel runs the tunnel that the config names, until the context ends.
func (s *server) keepTunnel(ctx context.Context) {
	var running sync.WaitGroup
	var asked chan struct{}
	for ctx.Err() == nil {
		settings, _ := s.config.Get()
		spec, report := settings.Tunnel, s.tunnel.begin(settings.Tunnel)
		this, stop := context.WithCancel(ctx)
		running.Go(func() { s.runTunnel(this, spec, report) })
		// One that has failed is tried afresh when someone asks, who may have just mended the cause.
		for keep := true; keep; {
			if asked != nil {
				close(asked)
			}
			select {
			case asked = <-s.tunnel.asks:
				settings, _ = s.config.Get()
				keep = settings.Tunnel == spec && s.tunnel.state().Problem == ""
			case <-ctx.Done():
				keep = false
			}
		}
		stop()
		running.Wait()
	}
}

func (s *server) runTunnel(ctx context.Context, spec string, report func(tunnel.State)) {
	records := s.home.Path("tunnel")
	if _, err := os.Stat(records); err != nil && spec == "" {
		report(tunnel.State{})
		return
	}
	keeper, err := process.NewKeeper(records) // ends the tunnel of a hub that was killed
	if err != nil {
		report(tunnel.State{Problem: err.Error()})
		return
	}
	defer os.Remove(records)
	defer keeper.Close()
	kind, err := tunnel.Parse(spec)
	if err != nil { // the config has checked it, so there is none
		report(tunnel.State{})
		return
	}
	kind.Keep(ctx, keeper, os.Getenv("PATH"), strings.TrimPrefix(s.url, "http://"), func(state tunnel.State) {
		if ctx.Err() == nil {
			s.log.Info("tunnel", "url", state.URL, "problem", state.Problem)
		}
		report(state)
	})
}

// syncTunnel returns once the tunnel that the config names has been started, and any other has ended.
func (s *server) syncTunnel(ctx context.Context) error {
	done := make(chan struct{})
	select {
	case s.tunnel.asks <- done:
		return closed(ctx, done)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func closed(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitTunnel returns once the tunnel is up or none is wanted, and otherwise says why not.
func (s *server) awaitTunnel(ctx context.Context) error {
	if err := s.syncTunnel(ctx); err != nil {
		return err
	}
	s.tunnel.mu.Lock()
	settled := s.tunnel.settled
	s.tunnel.mu.Unlock()
	if err := closed(ctx, settled); err != nil {
		return err
	}
	if problem := s.tunnel.state().Problem; problem != "" {
		return api.Errorf(http.StatusBadGateway, "the tunnel is not up: %s", problem)
	}
	return nil
}

// publicURL is where other machines reach the hub, or empty.
func (s *server) publicURL() string {
	settings, _ := s.config.Get()
	return strings.TrimSuffix(cmp.Or(settings.URL, s.tunnel.state().URL), "/")
}

// listenTLS opens the port for other machines. It reads the certificate for each connection, so that a renewal counts.
func listenTLS(settings *config.TLS, configPath string) (net.Listener, error) {
	certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(settings.Cert, settings.Key)
		return &pair, err
	}
	_, err := certificate(nil)
	var listener net.Listener
	if err == nil {
		listener, err = tls.Listen("tcp", settings.Listen, &tls.Config{GetCertificate: certificate})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve https: %w; change `tls` in %s", err, configPath)
	}
	return listener, nil
}
