// Package server is the hub as a process: its one port, with the HTTP and WebSocket API and the runner's link.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/access"
	"github.com/drover-dev/drover/internal/hub/notify"
	"github.com/drover-dev/drover/internal/hub/roster"
	"github.com/drover-dev/drover/internal/hub/schedule"
	"github.com/drover-dev/drover/internal/hub/tools"
	"github.com/drover-dev/drover/internal/link/bus"
	"github.com/drover-dev/drover/web"
)

// catchUp is how long the API of a hub that has just started waits for the runner's backlog, so as not to show what
// is no longer true.
const catchUp = 500 * time.Millisecond

type server struct {
	home      home.Home
	url       string
	log       *slog.Logger
	config    *config.File
	hub       *hub.Hub
	tools     *tools.Server
	schedules *schedule.Scheduler
	runner    supervisor
	api       func() http.Handler
	gate      *access.Gate
	failures  access.Failures
	notices   notify.Sender
	tunnel    tunnelKeeper
	// caughtUp is closed when the API may answer.
	caughtUp chan struct{}
	// requests counts those being answered, which http.Server does not do for a WebSocket or after Close.
	requests sync.RWMutex
}

// Serve runs a home's hub until the context ends, and leaves its runner and agents running. It calls ready once the hub
// listens. It fails with home.ErrTaken if the home has a hub. In a home that has joined another hub, it only keeps the
// runner going.
func Serve(ctx context.Context, h home.Home, ready func(url string)) (err error) {
	lock, err := h.Lock(home.Hub)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	s := &server{home: h, log: h.Logger(home.Hub), config: config.Open(h.Config()), caughtUp: make(chan struct{})}
	// Describing the routes takes about as long as opening the store, so the two overlap.
	s.api = sync.OnceValue(s.routes)
	go s.api()
	defer s.api()
	if joined, err := h.Membership(); joined != nil || err != nil {
		s.keepJoined(ctx)
		return err
	}
	s.gate = access.New(h, s.log)
	s.notices.Gate, s.notices.KeyFile = s.gate, h.Path("push-keys.json")
	s.tunnel.asks = make(chan chan struct{})
	settings, err := s.config.Get()
	if err != nil {
		return err
	}
	for _, warning := range settings.Warnings {
		s.log.Warn(warning)
	}
	listener, err := listen(settings, h)
	if err != nil {
		return err
	}
	defer listener.Close()
	s.url = urlOf(listener)
	listeners := []net.Listener{listener}
	if settings.TLS != nil {
		secure, err := listenTLS(settings.TLS, h.Config())
		if err != nil {
			return err
		}
		defer secure.Close()
		listeners = append(listeners, secure)
	}
	if s.hub, err = hub.Open(h.Database(), s.log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.hub.Close()) }()
	s.schedules = schedule.Open(h.Path("schedules"), s.hub, s.hub.Store)
	s.tools = tools.New(s.hub, s.schedules, api.Version())
	return s.serve(ctx, listeners, func() error {
		s.log.Info("listening", "url", s.url, "version", api.Version())
		if err := lock.Announce(s.url); err != nil {
			return err
		}
		ready(s.url)
		return nil
	})
}

func (s *server) serve(ctx context.Context, listeners []net.Listener, announce func() error) error {
	token, err := s.home.LinkToken()
	if err != nil {
		return err
	}
	live, err := s.hub.Store.Live()
	if err != nil {
		return err
	}
	members, err := roster.Open(s.home.Path("runners.json"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := s.hub.Link(ctx, members, token, s.serveRunner); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc(bus.Path, s.connectRunner)
	mux.Handle(api.JoinPath, plain(s.join))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc(access.LinkPath, s.signIn)
	mux.HandleFunc("POST "+hooksPath+"{id}", s.webhook)
	mux.Handle("/api/", s.authorize(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.api().ServeHTTP(w, r) })))
	mux.Handle("/", page(web.Files))
	front := &http.Server{
		Handler: s.checkOrigin(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog:    slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}

	var wg sync.WaitGroup
	seq := s.hub.Seq() // of live, since nothing has been written yet
	wg.Go(func() { s.hub.Run(ctx) })
	wg.Go(func() { s.sendNotices(ctx, live, seq) })
	wg.Go(func() { s.upkeep(ctx) })
	wg.Go(func() { s.runSchedules(ctx) })
	wg.Go(func() { s.keepTunnel(ctx) })
	for _, listener := range listeners {
		wg.Go(func() { _ = front.Serve(listener) }) // it returns only when closed
	}
	wg.Go(func() {
		defer close(s.caughtUp)
		if len(live) > 0 {
			ctx, cancel := context.WithTimeout(ctx, catchUp)
			defer cancel()
			_ = s.hub.AwaitRunner(ctx, "", true)
		}
	})
	if err = announce(); err == nil {
		if s.home.Holder(home.Runner).PID != 0 {
			wg.Go(func() { s.renewRunner(ctx) })
		}
		s.superviseRunner(ctx)
	}
	cancel()
	front.Close()
	s.hub.Unlink()
	s.requests.Lock() // and never unlocked: nothing may use the store from here on
	wg.Wait()
	return err
}

func listen(settings *config.Config, h home.Home) (net.Listener, error) {
	listener, err := net.Listen("tcp", settings.Listen)
	switch {
	case !errors.Is(err, syscall.EADDRINUSE) && err != nil:
		return nil, fmt.Errorf("cannot listen: %w; change `listen` in %s", err, h.Config())
	case err == nil:
		return listener, nil
	case settings.ListenChosen:
		return nil, fmt.Errorf("the address %s is taken by another program; stop that, or change `listen` in %s (port 0 picks a free one)", settings.Listen, h.Config())
	}
	// Nobody asked for the default port, and another home may have it.
	return net.Listen("tcp", "127.0.0.1:0")
}

func urlOf(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
