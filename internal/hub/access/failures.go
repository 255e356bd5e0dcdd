package access

import (
	"hash/maphash"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	failureBurst = 10
	failureEvery = time.Second
	maxSources   = 1024
)

// Failures counts wrong secrets by where they came from. Its zero value is ready, and safe for concurrent use.
//
// Only failures are limited. Behind a tunnel everyone has one address, so refusing an address outright would let a
// stranger lock the owner out.
type Failures struct {
	mu      sync.Mutex
	sources map[netip.Addr]*source
}

type source struct {
	limiter *rate.Limiter
	// tried stands for its last wrong secrets. To repeat one, as a device does that was signed out, is no new guess.
	tried []uint64
}

var seed = maphash.MakeSeed()

// TooMany counts a request that had a wrong secret, and reports whether its sender is over the limit.
func (f *Failures) TooMany(r *http.Request) bool {
	query := r.URL.Query()
	guess := maphash.Comparable(seed, [...]string{r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Header.Get(KeyHeader), query.Get("key"), query.Get("code")})
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.sources[from.Addr()]
	if s == nil {
		if f.sources == nil || len(f.sources) >= maxSources {
			f.sources = map[netip.Addr]*source{}
		}
		s = &source{limiter: rate.NewLimiter(rate.Every(failureEvery), failureBurst)}
		f.sources[from.Addr()] = s
	}
	if slices.Contains(s.tried, guess) {
		return false
	}
	if !s.limiter.Allow() {
		return true
	}
	s.tried = append(s.tried[max(0, len(s.tried)-failureBurst):], guess)
	return false
}
