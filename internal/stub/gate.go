package stub

import (
	"context"
	"fmt"
)

// A gate holds replies until it is opened, and then stays open. It exists from
// its first mention, so opening and arriving may come in either order.
type gate struct{ reached, opened chan struct{} }

// Open lets through whatever waits at the gate, now and later.
func (m *Model) Open(name string) { m.signal(m.gate(name).opened) }

// Reached waits until something has arrived at the gate.
func (m *Model) Reached(ctx context.Context, name string) error {
	select {
	case <-m.gate(name).reached:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("nothing reached the gate %q: %w", name, ctx.Err())
	}
}

// pass arrives at the gate, and waits until it is open or ctx is done.
func (m *Model) pass(ctx context.Context, name string) {
	g := m.gate(name)
	m.signal(g.reached)
	select {
	case <-g.opened:
	case <-ctx.Done():
	}
}

func (m *Model) gate(name string) *gate {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gates[name] == nil {
		m.gates[name] = &gate{make(chan struct{}), make(chan struct{})}
	}
	return m.gates[name]
}

func (m *Model) signal(c chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-c:
	default:
		close(c)
	}
}
