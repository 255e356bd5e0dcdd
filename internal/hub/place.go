package hub

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/roster"
)

const (
	// placedFor is how long a thread that is not in the store counts for the runner that it was given to.
	placedFor = 2 * time.Second
	// askFor bounds the wait for a runner that seems connected, and is not.
	askFor = 5 * time.Second
)

// placing keeps threads that are made at once from all going to the same runner.
type placing struct {
	mu     sync.Mutex
	recent map[string]placed // by thread
}

type placed struct {
	runner string
	at     time.Time
}

// load counts the threads that have not settled, by runner, with any others that are named.
func (h *Hub) load(more ...map[string]placed) (map[string]int, error) {
	runners, err := h.Store.Busy()
	if err != nil {
		return nil, err
	}
	for _, recent := range more {
		for thread, p := range recent {
			runners[thread] = p.runner
		}
	}
	load := map[string]int{}
	for _, runner := range runners {
		load[runner]++
	}
	return load, nil
}

// candidates returns the runners that a name, a label or "any" stands for, and that take new threads.
func (h *Hub) candidates(on string) ([]roster.Member, error) {
	members := h.Roster.Members()
	if m, err := h.Roster.Find(on); err == nil {
		members = []roster.Member{m}
	} else if on != api.AnyRunner {
		if members = slices.DeleteFunc(members, func(m roster.Member) bool { return !slices.Contains(m.Labels, on) }); len(members) == 0 {
			return nil, api.Errorf(http.StatusBadRequest, "no runner has the name or label %.60q; `drover runner ls` lists them", on)
		}
	}
	if members = slices.DeleteFunc(members, func(m roster.Member) bool { return m.Draining || m.Removed }); len(members) == 0 {
		return nil, api.Errorf(http.StatusConflict, "every runner that %q stands for is draining; choose another, or run `drover runner drain --off NAME`", on)
	}
	return members, nil
}

// Place chooses a thread's runner: the one that is named, or the least busy one with that label, or of any, that is
// connected and has the agent. It returns that runner's name for the agent too, in case the default one is meant.
func (h *Hub) Place(ctx context.Context, thread, on, agent string) (runner, found string, err error) {
	members, err := h.candidates(on)
	if err != nil {
		return "", "", err
	}
	return h.placeAmong(ctx, members, thread, on, agent)
}

// PlaceNew gives a new thread its runner and its agent, if it is for another runner or the local one is draining.
func (h *Hub) PlaceNew(ctx context.Context, create *core.Create) (err error) {
	if create.On = h.Destination(*create); create.On != "" {
		create.Runner, create.Agent, err = h.Place(ctx, create.ID, create.On, create.Agent)
	}
	return err
}

// Destination returns the name or label that a new thread is placed by, or "" if it stays on the hub's machine.
func (h *Hub) Destination(create core.Create) string {
	// What needs this machine's own folder stays here, even while it is draining.
	if local, _ := h.Roster.Find(api.LocalRunner); local.Draining && !create.Here && create.PullRequest == 0 && create.From == nil {
		return cmp.Or(create.On, api.AnyRunner)
	}
	return create.On
}

func (h *Hub) placeAmong(ctx context.Context, members []roster.Member, thread, on, agent string) (runner, found string, err error) {
	if only := members[0].Name; roster.Shown(only) == on {
		if found, err = h.ResolveAgent(ctx, only, agent); err != nil {
			return "", "", err
		}
		return only, found, nil
	}
	for len(members) > 0 {
		if runner, err = h.leastBusy(thread, members); err != nil {
			return "", "", err
		}
		asking, cancel := context.WithTimeout(ctx, askFor)
		found, err = h.resolve(asking, runner, agent)
		if cancel(); err == nil {
			return runner, found, nil
		}
		members = slices.DeleteFunc(members, func(m roster.Member) bool { return m.Name == runner })
	}
	return "", "", cmp.Or[error](ctx.Err(), api.Errorf(http.StatusConflict, "no runner that %q stands for is connected and has the agent (%s: %v)", on, roster.Shown(runner), err))
}

// leastBusy chooses among some runners, the connected ones first, and counts the thread as that one's.
func (h *Hub) leastBusy(thread string, members []roster.Member) (string, error) {
	p := &h.placing
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.recent, func(id string, one placed) bool {
		_, missing := h.Store.Find(id) // once it is stored, it counts only until it settles
		return id == thread || missing == nil || time.Since(one.at) > placedFor
	})
	load, err := h.load(p.recent)
	absent := func(m roster.Member) int {
		if r := h.runner(m.Name); r != nil {
			if connected, _ := r.state(); connected {
				return 0
			}
		}
		return 1
	}
	best := slices.MinFunc(members, func(a, b roster.Member) int { return cmp.Or(absent(a)-absent(b), load[a.Name]-load[b.Name]) })
	p.recent[thread] = placed{best.Name, time.Now()}
	return best.Name, err
}
