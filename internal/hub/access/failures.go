package access

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	failureBurst = 30
	failureEvery = time.Second
	maxSources   = 1024
)

// Failures counts wrong secrets by where they came from. Its zero value is ready, and safe for concurrent use.
//
// Only failures are limited. Behind a tunnel everyone has one address, so refusing an address outright would let a
// stranger lock the owner out.
type Failures struct {
	mu      sync.Mutex
	sources map[netip.Addr]*rate.Limiter
}

// TooMany counts a failure from a host and port, and reports whether that host is over the limit.
func (f *Failures) TooMany(remote string) bool {
	source, _ := netip.ParseAddrPort(remote)
	f.mu.Lock()
	defer f.mu.Unlock()
	limiter := f.sources[source.Addr()]
	if limiter == nil {
		if f.sources == nil || len(f.sources) >= maxSources {
			f.sources = map[netip.Addr]*rate.Limiter{}
		}
		limiter = rate.NewLimiter(rate.Every(failureEvery), failureBurst)
		f.sources[source.Addr()] = limiter
	}
	return !limiter.Allow()
}
