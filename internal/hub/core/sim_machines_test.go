package core_test

import (
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// This is the part of the simulation that is about several runners: which the hub hears, and giving one up.

func (w *world) addRunners(n int) {
	w.Joined = map[string]int64{}
	for _, name := range []string{"", "b", "c"}[:n] {
		// Epochs are clock readings, so two runners can have the same one.
		w.runners = append(w.runners, &runner{w: w, name: name, epoch: 1, heard: 1})
		w.setEpoch(name, 1)
	}
}

func (w *world) runnerOf(name string) *runner {
	return w.runners[slices.IndexFunc(w.runners, func(r *runner) bool { return r.name == name })]
}

// present returns the runners that have not been given up.
func (w *world) present() []*runner {
	return slices.DeleteFunc(slices.Clone(w.runners), func(r *runner) bool { return r.givenUp })
}

func (w *world) setEpoch(name string, epoch int64) {
	if name == "" {
		w.Epoch = epoch
	} else {
		w.Joined[name] = epoch
	}
}

func (w *world) announce(r *runner) {
	for _, root := range w.roots() {
		check(w.apply(root, core.RunnerUp{Runner: r.name}))
	}
	w.commit()
}

func (w *world) disconnect(r *runner) {
	if w.setEpoch(r.name, 0); r.name != "" {
		w.announce(r)
	}
}

func (w *world) linkMoves(r *runner) {
	// The hub hears of a runner only after all the facts of its earlier starts.
	if w.EpochOf(r.name) != r.epoch && (len(r.facts) == 0 || r.facts[0].epoch == r.epoch) {
		w.will("connect", 50, func() {
			w.setEpoch(r.name, r.epoch)
			w.oracle.connected(r)
			w.announce(r)
		})
	}
	w.may("disconnect", 2, func() { w.disconnect(r) })
	if r.name == "" || len(w.oracle.order) == 0 {
		return
	}
	w.may("foreign fact", 2, func() {
		if t := w.oracle.threads[pick(w, w.oracle.order)]; t.runner != r {
			require(w.apply(t.id, core.Report{Runner: r.name, Fact: &core.Fact{Finished: true}}) != nil, "%s is heard about %s, which is not its own", r.name, t.id)
			w.commit()
		}
	})
	// The model's files are not by machine, so it cannot lose an operation that was done and never heard of.
	if !slices.ContainsFunc(w.oracle.order, func(id string) bool {
		t := w.oracle.threads[id]
		return t.runner == r && slices.Contains(t.done, t.op)
	}) && w.oneIn(3) {
		w.may("give up", 1, func() { w.giveUp(r) })
	}
}

// giveUp loses a runner with all that it had yet to say. Its threads are moved one by one, between other inputs.
func (w *world) giveUp(r *runner) {
	w.log("runner %s is given up", r.name)
	r.loseStations()
	r.givenUp, r.facts = true, nil
	delete(w.Joined, r.name)
	w.announce(r)
}

func (w *world) moveMoves() {
	for _, id := range w.oracle.order {
		if from := w.oracle.threads[id].runner; from.givenUp {
			w.will("move", 60, func() {
				check(w.apply(id, core.Move{From: from.name, To: pick(w, w.present()).name}))
				w.commit()
			})
			return
		}
	}
}

// moved notes that a thread is another runner's.
func (o *oracle) moved(t *truth, move core.Move) {
	t.runner, t.isolated, t.stale, t.ordered, t.deaths = o.w.runnerOf(move.To), t.parent != nil, true, true, 0
	t.commitFailed = false
}

// route checks that an order goes to the thread's one runner, and gives work only to one that the hub hears.
func (o *oracle) route(order link.Order) {
	r := o.threads[order.Thread].runner
	require(order.Runner == r.name, "an order for %s goes to runner %q, and the thread is on %q", order.Thread, order.Runner, r.name)
	if order.Start != nil || order.Operation != nil || order.Commit != nil {
		require(order.Epoch != 0 && order.Epoch == o.w.EpochOf(r.name), "%s is given work while its runner is not heard", order.Thread)
	}
	r.orders = append(r.orders, order)
}

// checkReach checks that a thread reads as unreachable exactly while it is.
func (o *oracle) checkReach(t *truth, standing api.Standing) {
	want := t.runner.name != "" && o.w.EpochOf(t.runner.name) == 0 && !standing.Status.Settled()
	require(standing.Unreachable == want, "thread %s is %s, and its runner is unreachable: %t", t.id, text(standing), want)
}
