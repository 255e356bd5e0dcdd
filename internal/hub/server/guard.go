package server

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// checkOrigin refuses what a web page of another site makes a browser send, also under a name that it has pointed here.
func (s *server) checkOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		settings, _ := s.config.Get() // the last good one serves
		listed := func(u *url.URL) bool {
			return slices.ContainsFunc(settings.Hosts, func(host string) bool {
				return strings.EqualFold(host, u.Host) || strings.EqualFold(host, u.Hostname())
			})
		}
		host := &url.URL{Host: r.Host}
		own, _, _ := net.SplitHostPort(settings.Listen)
		// Only a name can be pointed at another machine, so any address will do.
		_, notAddress := netip.ParseAddr(host.Hostname())
		if notAddress != nil && !strings.EqualFold(host.Hostname(), "localhost") && !strings.EqualFold(host.Hostname(), own) && !listed(host) {
			writeError(w, api.Errorf(http.StatusForbidden, "the host %.100q is not one of this hub's; if it should be, add it to `hosts` in config.yaml", r.Host))
			return
		}
		if from := r.Header.Get("Origin"); from != "" {
			if origin, err := url.Parse(from); err != nil || origin.Host != r.Host && !listed(origin) {
				writeError(w, api.Errorf(http.StatusForbidden, "the origin %.100q is not one of this hub's; if it should be, add its host to `hosts` in config.yaml", from))
				return
			}
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

// authorize lets only the owner through.
func (s *server) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, err := s.home.Token() // read each time, so that a rotation acts at once
		if err != nil {
			writeError(w, err)
			return
		}
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, api.Errorf(http.StatusUnauthorized, "the token is missing or wrong; send `Authorization: Bearer` with what `drover token` prints"))
			return
		}
		if !s.requests.TryRLock() {
			writeError(w, api.Errorf(http.StatusServiceUnavailable, "the hub is shutting down; try again"))
			return
		}
		defer s.requests.RUnlock()
		<-s.caughtUp
		next.ServeHTTP(w, r)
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
