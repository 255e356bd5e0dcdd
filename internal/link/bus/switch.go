package bus

import (
	"net/http"
	"sync"
)

// dismissedHeader marks the refusal of a runner that was removed. A status alone could be a proxy's.
const dismissedHeader = "Drover-Dismissed"

// Switch takes each runner that dials to its own Hub, by its token. Its zero value is ready, and safe for concurrent use.
type Switch struct {
	// hubs holds a *Hub by each token's digest, or nil for one that is dismissed.
	hubs sync.Map
}

// Add lets a Hub's runner in.
func (s *Switch) Add(h *Hub) { s.hubs.Store(h.digest, h) }

// Dismiss has the runner with a digest told that it is removed, the next time it dials. Close its Hub to make it dial.
func (s *Switch) Dismiss(digest string) { s.hubs.Store(digest, (*Hub)(nil)) }

// Knows reports whether a request has the token of a runner, present or past.
func (s *Switch) Knows(r *http.Request) bool {
	_, known := s.hubs.Load(digestOf(r))
	return known
}

func (s *Switch) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, known := s.hubs.Load(digestOf(r))
	switch hub, _ := found.(*Hub); {
	case !known:
		http.Error(w, "the link needs a runner's token", http.StatusUnauthorized)
	case hub == nil:
		w.Header().Set(dismissedHeader, "1")
		http.Error(w, "this runner has been removed", http.StatusGone)
	default:
		hub.ServeHTTP(w, r)
	}
}
