package hub

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/link"
)

// outbox mirrors the table of orders that their runners may not have yet.
type outbox struct {
	mu      sync.Mutex // covers the fields below
	waiting map[string][]link.Order
	// sent holds the last order that each runner has, for as long as the table still holds it. A repeat does nothing.
	sent map[string]int64
}

// add takes committed orders, and notes how far that commit cleared the table.
func (o *outbox) add(orders []link.Order, cleared map[string]int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.sent, func(runner string, id int64) bool { return id <= cleared[runner] })
	for _, order := range orders {
		o.waiting[order.Runner] = append(o.waiting[order.Runner], order)
	}
}

func (o *outbox) unrecorded() map[string]int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.sent) == 0 {
		return nil
	}
	return maps.Clone(o.sent)
}

func (o *outbox) of(runner string) []link.Order {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.waiting[runner]
}

// drop takes out the first orders of a runner, which it has got or never will.
func (o *outbox) drop(runner string, n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if orders := o.waiting[runner]; len(orders) > 0 {
		n = min(n, len(orders))
		o.waiting[runner], o.sent[runner] = orders[n:], orders[n-1].ID
	}
}

func (o *outbox) dropAll(runner string) { o.drop(runner, math.MaxInt) }

// sendOrders gives a runner each order, in order, until the context ends.
func (h *Hub) sendOrders(ctx context.Context, r *runner) {
	for {
		var retry <-chan time.Time
		if orders := h.outbox.of(r.name); len(orders) > 0 && r.await(ctx, true) == nil {
			if r.wire.Send(ctx, orders) == nil {
				h.outbox.drop(r.name, len(orders))
				continue
			}
			retry = time.After(50 * time.Millisecond)
		}
		select {
		case <-r.orders:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

// signal wakes whoever waits on a channel of one slot.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
