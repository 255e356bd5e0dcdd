package hub

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

// maxBatch bounds one transaction, so that a command never waits long behind facts.
const maxBatch = 2000

// input is one thing for the writer: a call, a change of runner, or what a runner or a timer says of a thread.
type input struct {
	call *call
	// runner is the one that link or at is about. A call with a link only waits for it.
	runner string
	link   *linkChange

	thread string
	says   core.Input
	// at follows the facts of a batch, and is their position.
	at *link.Position
}

// Run is the writer. It takes whatever inputs are waiting and commits them together, until the context ends.
func (h *Hub) Run(ctx context.Context) {
	defer close(h.stopped)
	var stalled []input // what a full disk has refused; later reports wait behind it
	var tick <-chan time.Time
	for {
		if tick == nil && (len(stalled) > 0 || h.needsTick()) {
			tick = time.After(tickEvery)
		}
		reports := h.reports
		if len(stalled) > 0 {
			reports = nil
		}
		var inputs []input
		select {
		case <-ctx.Done():
			return
		case command := <-h.commands:
			inputs = append(inputs, command)
		case inputs = <-reports:
		case indexed := <-h.searches:
			indexed <- h.index()
		case <-tick:
			tick, inputs, stalled = nil, slices.Concat(stalled, h.tick()), nil
		}
		stalled = append(stalled, h.apply(h.gather(inputs, reports))...)
	}
}

func (h *Hub) gather(inputs []input, reports chan []input) []input {
	for len(inputs) < maxBatch {
		select {
		case command := <-h.commands:
			inputs = append(inputs, command)
		case more := <-reports:
			inputs = append(inputs, more...)
		default:
			return inputs
		}
	}
	return inputs
}

// apply commits inputs and answers their callers. It returns the reports that must wait for the disk.
func (h *Hub) apply(inputs []input) (stalled []input) {
	if len(inputs) == 0 {
		return nil
	}
	err := h.commit(inputs)
	if err != nil {
		h.trees.drop()
	}
	switch {
	case err == nil:
		h.problem.Store(nil)
	case api.HasStatus(err, http.StatusInsufficientStorage):
		if problem := err.Error(); h.problem.Swap(&problem) == nil {
			h.log.Error("cannot commit", "error", err)
		}
		stalled = slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return in.call != nil || in.says == core.Tick{} })
	case len(inputs) > 1:
		// Some input fails by itself. Halve until it is alone, so that it harms only its thread.
		first, rest := inputs[:len(inputs)/2], inputs[len(inputs)/2:]
		if stalled = h.apply(first); len(stalled) == 0 {
			return h.apply(rest)
		}
		err, inputs = api.Errorf(http.StatusServiceUnavailable, "the hub cannot write just now; try again"), rest
		stalled = append(stalled, slices.DeleteFunc(slices.Clone(rest), func(in input) bool { return in.call != nil })...)
	default:
		h.log.Error("an input is set aside", "thread", inputs[0].thread, "error", err)
		if fact, ok := inputs[0].says.(*core.Fact); ok && fact.Item == nil && fact.Delta == nil {
			stalled = h.apply([]input{{thread: inputs[0].thread, says: core.SetAside{Cause: err.Error()}}})
		}
	}
	for _, in := range inputs {
		if in.call != nil {
			if err != nil {
				in.call.err = err
			}
			close(in.call.done)
		}
	}
	return stalled
}

// commit decides on inputs, stores all that follows in one transaction, and then lets the world know.
func (h *Hub) commit(inputs []input) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in Drover (%v); logs/hub.log in its home has the details", cause)
		}
	}()
	if err := h.trees.loadLive(); err != nil {
		return err
	}
	began := time.Now()
	commit := store.Commit{Positions: maps.Clone(h.writer.Positions()), Sent: h.outbox.unrecorded()}
	env, links, relinked := core.Env{Now: began.UTC().Truncate(time.Millisecond)}, h.links, false
	links.fill(&env)
	for _, in := range inputs {
		switch {
		case in.link != nil:
			links.change(in.runner, in.link, &commit)
			links.fill(&env)
			h.trees.runnerUp(env, in.runner, &commit.Change)
			relinked = true
		case in.call != nil:
			err = h.decideCall(env, in.call, &commit)
		case in.says != nil:
			// A fact changes nothing if its thread is another runner's, or not in this database, as after a restore.
			if err = h.trees.decide(env, in.thread, in.says, &commit.Change); api.HasStatus(err, http.StatusNotFound) {
				err = nil
			}
		}
		if err != nil {
			return err
		}
		if in.at != nil {
			commit.Positions[in.runner] = *in.at
		}
	}
	// Power loss must not undo what the runner has been told to do.
	commit.Sync = commit.Sync || len(commit.Orders) > 0
	frames, err := h.writer.Commit(&commit)
	if err != nil {
		return err
	}
	h.outbox.add(commit.Orders, commit.Sent)
	for _, order := range commit.Orders {
		if r := h.runner(order.Runner); r != nil {
			signal(r.orders)
		}
	}
	h.feed.publish(frames)
	if relinked {
		h.announce(links)
	}
	h.counters.commits.Add(1)
	h.counters.events.Add(int64(len(frames)))
	h.counters.writing.Add(int64(time.Since(began)))
	h.committed(commit.Sync)
	h.trees.prune(frames)
	return nil
}

// decideCall leaves a refusal in the call. An error is a failure.
func (h *Hub) decideCall(env core.Env, c *call, commit *store.Commit) error {
	commit.Sync = true
	if c.Key.id != "" {
		first, err := h.writer.Receipt(c.Key.id)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(commit.Receipts, func(r store.Receipt) bool { return r.ID == c.Key.id }); i >= 0 {
			first = &commit.Receipts[i]
		}
		if first != nil {
			c.result, c.err = c.Key.replay(first)
			return nil
		}
	}
	c.result, c.err = c.Receipt, nil
	c.result.Seq = h.writer.Seq() + int64(len(commit.Events))
	if c.Input != nil {
		if c.err = h.trees.decide(env, c.Thread, c.Input, &commit.Change); c.err != nil {
			return nil //nolint:nilerr // a refusal has changed nothing, so the other inputs go on
		}
	}
	commit.Blobs = append(commit.Blobs, c.Blobs...)
	if c.Key.id != "" {
		commit.Receipts = append(commit.Receipts, store.Receipt{ID: c.Key.id, Digest: c.Key.digest, Receipt: c.result})
	}
	return nil
}
