package hub

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/roster"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/link/bus"
)

// ServeFunc answers a read from a runner.
type ServeFunc func(ctx context.Context, runner string, read link.Read, w io.Writer) error

// fleet is the runners as a whole.
type fleet struct {
	// Roster says which there are, and Switch is where they dial.
	Roster *roster.Roster
	Switch bus.Switch

	runners sync.Map // a *runner by its name
	linked  context.Context
	serve   ServeFunc
	// membership is held while a runner joins or is removed.
	membership sync.Mutex
	placing    placing
}

// Link joins the hub to its runners, until the context ends and Unlink is called. It must be called before Run.
func (h *Hub) Link(ctx context.Context, members *roster.Roster, localToken string, serve ServeFunc) error {
	h.Roster, h.linked, h.serve = members, ctx, serve
	for _, digest := range members.Dismissed() {
		h.Switch.Dismiss(digest)
	}
	for _, m := range members.Members() {
		switch {
		case m.Removed:
			continue
		case m.Name == "":
			m.Digest = bus.Digest(localToken)
		default:
			h.links.joined[m.Name] = 0
		}
		if err := h.attach(m, h.writer.Positions()[m.Name]); err != nil {
			h.Unlink()
			return err
		}
	}
	return nil
}

func (h *Hub) attach(m roster.Member, from link.Position) error {
	wire, err := bus.NewHub(bus.HubOptions{
		Digest: m.Digest, Remote: m.Name != "", Log: h.log.With("runner", roster.Shown(m.Name)),
		Serve: func(ctx context.Context, read link.Read, w io.Writer) error { return h.serve(ctx, m.Name, read, w) },
	})
	if err == nil {
		h.start(h.linked, m.Name, wire, from)
		h.Switch.Add(wire)
	}
	return err
}

// Unlink drops every runner, and waits for the reads that are being served.
func (h *Hub) Unlink() {
	h.membership.Lock()
	defer h.membership.Unlock()
	var wg sync.WaitGroup
	for _, r := range h.runners.Range {
		wg.Go(r.(*runner).stop)
	}
	wg.Wait()
}

// Join lets a machine in that has an invite.
func (h *Hub) Join(join api.Join) (api.Runner, error) {
	h.membership.Lock()
	defer h.membership.Unlock()
	if h.linked.Err() != nil {
		return api.Runner{}, errStopping
	}
	m, err := h.Roster.Join(join)
	if err == nil && h.runner(m.Name) == nil {
		// Should the roster have been lost, a runner that comes back under its name has a new epoch, and is recovered.
		if err = h.changeLink(h.linked, m.Name, linkChange{epoch: new(int64)}); err == nil {
			err = h.attach(m, link.Position{})
		}
	}
	return api.Runner{Name: m.Name, Labels: append([]string{}, m.Labels...)}, err
}

// Runners lists the runners, the local one first.
func (h *Hub) Runners() (list api.RunnerList, err error) {
	load, err := h.load()
	for _, m := range h.Roster.Members() {
		shown := api.Runner{Name: roster.Shown(m.Name), Labels: append([]string{}, m.Labels...), Draining: m.Draining, Removed: m.Removed, Threads: load[m.Name]}
		if r := h.runner(m.Name); r != nil {
			shown.Connected, _ = r.state()
		}
		list.Runners = append(list.Runners, shown)
	}
	return list, err
}

// Remove revokes a runner's credential, and gives its threads to others. If it fails halfway it can be called again.
func (h *Hub) Remove(ctx context.Context, name string, how api.RunnerRemoval) (api.RunnerRemoved, error) {
	h.membership.Lock()
	defer h.membership.Unlock()
	removed := api.RunnerRemoved{Name: name, Moved: map[string]string{}}
	m, err := h.Roster.Find(name)
	if err == nil {
		err = h.checkRemoval(m, how)
	}
	if err == nil && m.Name != "" {
		err = h.checkThreads(ctx, m, how)
	}
	if err == nil {
		err = h.Roster.Dismiss(name)
	}
	if err != nil {
		return removed, err
	}
	h.Switch.Dismiss(m.Digest)
	if r := h.runner(name); r != nil {
		r.stop()
		h.runners.Delete(name)
	}
	// The caller's going must not leave threads behind. From this commit on, none is made for the runner.
	ctx = context.WithoutCancel(ctx)
	if err := h.changeLink(ctx, name, linkChange{gone: true}); err != nil {
		return removed, err
	}
	threads, err := h.statesOn(name)
	if err != nil {
		return removed, err
	}
	lost := stranded(threads)
	for _, t := range threads {
		to, err := h.successor(ctx, t, how)
		if err != nil {
			return removed, err
		}
		if _, err := h.Do(ctx, Command{Thread: t.ID, Input: core.Move{From: name, To: to, Lost: slices.Contains(lost, t.ID)}}); err != nil {
			return removed, err
		}
		removed.Moved[t.ID] = roster.Shown(to)
	}
	h.outbox.dropAll(name)
	return removed, h.Roster.Forget(name)
}

func (h *Hub) checkRemoval(m roster.Member, how api.RunnerRemoval) error {
	if how.To == m.Name {
		return api.Errorf(http.StatusBadRequest, "the threads cannot go to the runner that is being removed; name another")
	}
	if _, err := h.candidates(how.To); err != nil && how.To != api.AnyRunner {
		return err
	}
	load, err := h.load()
	if n := load[m.Name]; n > 0 && m.Name != "" && !how.GiveUp && !m.Removed {
		return api.Errorf(http.StatusConflict, "%d thread(s) on %s have not settled. Run `drover runner drain %[2]s` and wait for them, "+
			"or add --give-up to continue them elsewhere, without what their open runs have changed", n, m.Name)
	}
	return err
}

// links is which runners the writer gives work to.
type links struct {
	local  int64
	joined map[string]int64 // never changed once a commit has it
	// paused keeps new work from the local runner, though it is connected.
	paused bool
}

func (l links) fill(env *core.Env) {
	if env.Epoch, env.Joined = l.local, l.joined; l.paused {
		env.Epoch = 0
	}
}

// linkChange is news of one runner.
type linkChange struct {
	// epoch is the start of it that is connected from now on, or 0 for none.
	epoch *int64
	gone  bool
	pause *bool
}

// changeLink returns once a change is committed, after all that the runners have reported so far.
func (h *Hub) changeLink(ctx context.Context, runner string, change linkChange) error {
	c := &call{done: make(chan struct{})}
	select {
	case h.reports <- []input{{call: c, runner: runner, link: &change}}:
	case <-h.stopped:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-c.done:
		return c.err
	case <-h.stopped:
		return errStopping
	}
}

func (l *links) change(runner string, change *linkChange, commit *store.Commit) {
	switch {
	case change.pause != nil:
		l.paused = *change.pause
	case change.gone:
		l.joined = maps.Clone(l.joined)
		delete(l.joined, runner)
		delete(commit.Positions, runner)
	case runner == "":
		l.local = *change.epoch
	default:
		l.joined = maps.Clone(l.joined)
		l.joined[runner] = *change.epoch
	}
	if change.epoch != nil && *change.epoch > commit.Positions[runner].Epoch {
		commit.Positions[runner] = link.Position{Epoch: *change.epoch}
	}
}

// announce tells those who wait for a runner what a commit has changed.
func (h *Hub) announce(next links) {
	before, after := core.Env{Epoch: h.links.local, Joined: h.links.joined}, core.Env{Epoch: next.local, Joined: next.joined}
	for name, r := range h.runners.Range {
		if epoch := after.EpochOf(name.(string)); epoch != before.EpochOf(name.(string)) {
			r.(*runner).set(epoch != 0)
		}
	}
	h.links = next
}

// RetireLocal has the local runner exit if it has nothing under way, and reports whether it will. No order is given
// meanwhile, so none is cut.
func (h *Hub) RetireLocal(ctx context.Context) (bool, error) {
	if err := h.changeLink(ctx, "", linkChange{pause: new(true)}); err != nil {
		return false, err
	}
	defer func() {
		for ctx.Err() == nil && h.changeLink(ctx, "", linkChange{pause: new(false)}) != nil {
			pause(ctx, tickEvery) // the disk is full
		}
	}()
	if len(h.outbox.of("")) > 0 {
		return false, nil
	}
	changed := h.runner("").next()
	// One that retires may be gone before it has answered.
	if retiring, err := Ask[bool](ctx, h, link.Read{Retire: true}); !retiring && !api.HasStatus(err, http.StatusServiceUnavailable) {
		return false, err
	}
	select {
	case <-changed:
		return true, nil
	case <-time.After(localPatience):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
