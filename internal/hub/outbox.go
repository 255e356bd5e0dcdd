package hub

import (
	"context"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/link"
)

// outbox mirrors the table of orders that the runner may not have yet.
type outbox struct {
	wake chan struct{}

	mu      sync.Mutex // covers the fields below
	waiting []link.Order
	// Always recorded <= sent: the table may hold orders that the runner has, and a repeat does nothing.
	sent, recorded int64
}

// add takes committed orders, and notes how far that commit cleared the table.
func (o *outbox) add(orders []link.Order, cleared int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.recorded = max(o.recorded, cleared)
	if len(orders) > 0 {
		o.waiting = append(o.waiting, orders...)
		signal(o.wake)
	}
}

// unrecorded returns the last order that the runner has, if the table still holds it, and otherwise 0.
func (o *outbox) unrecorded() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sent > o.recorded {
		return o.sent
	}
	return 0
}

// sendOrders gives the runner each order, in order, until the context ends.
func (h *Hub) sendOrders(ctx context.Context, send func(context.Context, []link.Order) error) {
	o := &h.outbox
	for {
		o.mu.Lock()
		orders := o.waiting
		o.mu.Unlock()
		var retry <-chan time.Time
		if len(orders) > 0 && h.runner.await(ctx, true) == nil {
			if send(ctx, orders) == nil {
				o.mu.Lock()
				o.waiting, o.sent = o.waiting[len(orders):], orders[len(orders)-1].ID
				o.mu.Unlock()
				continue
			}
			retry = time.After(50 * time.Millisecond)
		}
		select {
		case <-o.wake:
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
