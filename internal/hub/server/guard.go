package server

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/access"
)

// listed reports whether the config or the tunnel names an address as the hub's.
func (s *server) listed(u *url.URL) bool {
	settings, _ := s.config.Get() // the last good one serves
	hosts := slices.Clone(settings.Hosts)
	for _, address := range []string{settings.URL, s.tunnel.state().URL} {
		if public, err := url.Parse(address); err == nil && public.Host != "" {
			hosts = append(hosts, public.Hostname())
		}
	}
	return slices.ContainsFunc(hosts, func(host string) bool {
		return strings.EqualFold(host, u.Host) || strings.EqualFold(host, u.Hostname())
	})
}

func (s *server) checkHost(host *url.URL) error {
	// Only a name can be pointed at another machine, so any address will do.
	if _, err := netip.ParseAddr(host.Hostname()); err == nil || strings.EqualFold(host.Hostname(), "localhost") || s.listed(host) {
		return nil
	}
	settings, _ := s.config.Get()
	if own, _, _ := net.SplitHostPort(settings.Listen); strings.EqualFold(host.Hostname(), own) {
		return nil
	}
	return api.Errorf(http.StatusForbidden, "the host %.100q is not one of this hub's; if it should be, add it to `hosts` in config.yaml", host.Host)
}

// checkOrigin refuses what a web page of another site makes a browser send, also under a name that it has pointed here.
func (s *server) checkOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Nothing but the app is a page: whatever else a browser is shown, it runs nothing and keeps nothing.
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		settings, _ := s.config.Get()
		s.tunnel.follow(settings.Tunnel)
		if err := s.checkHost(&url.URL{Host: r.Host}); err != nil {
			writeError(w, err)
			return
		}
		if from := r.Header.Get("Origin"); from != "" {
			if origin, err := url.Parse(from); err != nil || origin.Host != r.Host && !s.listed(origin) {
				writeError(w, api.Errorf(http.StatusForbidden, "the origin %.100q is not one of this hub's; if it should be, add its host to `hosts` in config.yaml", from))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// readable is all that a read-only device may call, so a new route is closed to it until it is named here. Files are
// left out: a workspace can hold secrets, and can be the folder that holds the owner's token.
var readable = []string{
	"GET /me", "DELETE /me", "GET /openapi.json", "GET /status", "GET /agents", "GET /usage", "GET /search", "GET /log", "GET /events",
	"GET /requests", "GET /requests/{id}", "GET /blobs/{id}", "GET /threads", "GET /threads/{id}", "GET /threads/{id}/runs",
	"GET /threads/{id}/items", "GET /threads/{id}/diff", "GET /threads/{id}/changes", "GET /threads/{id}/patches",
	"GET /threads/{id}/proof", "GET /threads/{id}/proof/file", "GET /runners", "GET /metrics", "GET /schedules", "GET /schedules/{id}",
}

// readOnly is the API as a read-only device has it.
func (s *server) readOnly(full http.Handler) http.Handler {
	mux := http.NewServeMux()
	for _, pattern := range readable {
		handler := full
		switch pattern {
		case "GET /agents":
			handler = plain(s.agentsWithoutSecrets)
		case "GET /threads/{id}":
			handler = plain(s.threadWithoutSecrets)
		case "GET /status":
			handler = plain(s.statusWithoutSecrets)
		}
		mux.Handle(strings.Replace(pattern, " ", " "+prefix, 1), handler)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, api.Errorf(http.StatusForbidden, "this device is read-only; `drover pair` signs it in with full access"))
	})
	return mux
}

type callerKey struct{}

func callerOf(ctx context.Context) access.Caller { return ctx.Value(callerKey{}).(access.Caller) }

// authorize lets through the owner and the devices, each as far as it may go, and for as long as it is signed in.
func (s *server) authorize(full http.Handler) http.Handler {
	readOnly := s.readOnly(full)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.gate.Identify(r)
		if errors.Is(err, access.ErrUnknown) && s.failures.TooMany(r) {
			w.Header().Set("Retry-After", "1")
			err = api.Errorf(http.StatusTooManyRequests, "too many wrong tokens have come from this address; the right one still works")
		} else if errors.Is(err, access.ErrUnknown) || errors.Is(err, access.ErrNoSecret) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			err = api.Errorf(http.StatusUnauthorized, "the token is missing or wrong; send `Authorization: Bearer` with what `drover token` prints, or sign a browser in with `drover open` or `drover pair`")
		}
		if err != nil {
			writeError(w, err)
			return
		}
		if !s.requests.TryRLock() {
			writeError(w, api.Errorf(http.StatusServiceUnavailable, "the hub is shutting down; try again"))
			return
		}
		defer s.requests.RUnlock()
		<-s.caughtUp
		ctx, cancel := context.WithCancel(context.WithValue(r.Context(), callerKey{}, caller))
		defer cancel()
		defer context.AfterFunc(caller.Valid, cancel)()
		if caller.Access == api.AccessFull {
			full.ServeHTTP(w, r.WithContext(ctx))
		} else {
			readOnly.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}

// asError gives any error a status.
func asError(err error) *api.Error {
	var known *api.Error
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, context.Canceled): // a caller that has gone hears nothing, so this is the hub going
		return api.Errorf(http.StatusServiceUnavailable, "the hub is shutting down; try again")
	}
	return api.Errorf(http.StatusInternalServerError, "%v", err)
}

func writeError(w http.ResponseWriter, err error) {
	reply := asError(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_ = json.NewEncoder(w).Encode(reply)
}

// plain answers with a value, for a route that is described elsewhere.
func plain[Out any](handle func(*http.Request) (Out, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out, err := handle(r)
		if err != nil {
			writeError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out)
	})
}
