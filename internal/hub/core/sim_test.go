package core_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// The simulation puts the core between people (sim_people_test.go) and a model of one to three runners and their agents
// (sim_runner_test.go, sim_machines_test.go, sim_agent_test.go). Each offers the moves that it could make now, and the seed picks one. The
// oracle (sim_oracle_test.go) judges the core by what the model really did.
//
// To add a feature: offer its command in people, obey its order in station.work, and give the oracle its rule.
// sim_operations_test.go has all three for reverts, archives, proofs and edits of the inbox.

var (
	seeds = flag.Int("seeds", 150, "how many seeds to simulate in memory; one in 50 more go through SQLite")
	seed  = flag.Int("seed", 0, "replay this seed alone, and print each input with what it caused")
)

const (
	stormyMoves = 500
	// calmMoves is far more than any world needs to come to rest.
	calmMoves = 20_000
)

func TestSimulation(t *testing.T) {
	simulateSeeds(t, *seeds, func(*testing.T) func(view) disk { return inMemory })
}

func TestSimulationOnSQLite(t *testing.T) { simulateSeeds(t, max(*seeds/50, 1), inSQLite) }

func simulateSeeds(t *testing.T, count int, open func(*testing.T) func(view) disk) {
	first := 1
	if *seed != 0 {
		first, count = *seed, *seed
	}
	for n := first; n <= count && !t.Failed(); n++ {
		name := t.Name()
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			w := newWorld(n, open(t))
			if *seed != 0 {
				w.trace = t.Output()
			}
			if fault := caught(w.live); fault != "" {
				t.Fatalf("%s\nReplay it with: go test ./internal/hub/core -run '^%s$' -seed %d", fault, name, n)
			}
		})
	}
}

// The oracle must not be blind to the fault that matters most: a child that is taken for finished in the gap between
// the end of its last job and its wake.
func TestSimulationCatchesAnInferredFinish(t *testing.T) {
	for n := 1; n <= 100; n++ {
		w := newWorld(n, inMemory)
		w.tamper = func(fact link.Fact) link.Fact {
			if fact.Jobs != nil && len(fact.Jobs.Jobs) == 0 && w.view[fact.Thread].openRun() == nil {
				return link.Fact{Thread: fact.Thread, Finished: true}
			}
			return fact
		}
		if fault := caught(w.live); fault != "" {
			if !endedEarly.MatchString(fault) {
				t.Fatalf("seed %d failed for another reason: %s", n, fault)
			}
			return
		}
	}
	t.Fatal("no seed noticed")
}

// caught returns the fault that f panics with, if any.
func caught(f func()) (fault string) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			fault = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		default:
			fault = fmt.Sprint(cause)
		}
	}()
	f()
	return ""
}

type world struct {
	*rig
	rand    *rand.Rand
	runners []*runner
	oracle  oracle
	// calls are the commands on their way to the hub, which keep no order among themselves or with facts.
	calls []call
	// calm means that nothing new begins and nothing breaks, so everything must come to rest.
	calm bool
	// weather scales the weight of each kind of move, so that seeds differ in what is quick, slow or absent.
	weather map[string]int
	moves   []move
	ids     int

	trace  io.Writer
	tamper func(link.Fact) link.Fact
}

type call struct {
	thread string
	input  core.Input
	reply  func(error) // may be nil
}

type move struct {
	weight int
	make   func()
}

func newWorld(seed int, open func(view) disk) *world {
	w := &world{rig: newRig(open), rand: rand.New(rand.NewPCG(uint64(seed), 0)), weather: map[string]int{}}
	w.addRunners(1 + seed%3)
	w.oracle = oracle{w: w, threads: map[string]*truth{}, messages: map[string]*message{}, ended: map[string]bool{}}
	return w
}

func (w *world) live() {
	for i := range stormyMoves {
		if w.step(); i == stormyMoves/2 {
			w.disk.audit()
		}
	}
	w.calm = true
	w.rest()
	// A result whose run was stopped or refused must reach the parent with its next prompt.
	for _, id := range w.oracle.unheard() {
		w.send(id, false)
	}
	w.rest()
	w.oracle.atRest()
	w.disk.audit()
}

func (w *world) rest() {
	for moves := 0; w.step(); moves++ {
		require(moves < calmMoves, "the world never comes to rest")
	}
}

// step makes one move, if any can be made.
func (w *world) step() bool {
	w.moves = w.moves[:0]
	w.hubMoves()
	w.peopleMoves()
	for _, r := range w.present() {
		w.linkMoves(r)
		r.moves()
	}
	w.moveMoves()
	total := 0
	for _, m := range w.moves {
		total += m.weight
	}
	if total == 0 {
		return false
	}
	n := w.rand.IntN(total)
	for _, m := range w.moves {
		if n -= m.weight; n < 0 {
			m.make()
			break
		}
	}
	return true
}

// will offers a move that is bound to be made in the end.
func (w *world) will(kind string, weight int, f func()) {
	w.moves = append(w.moves, move{weight * max(w.scale(kind), 1), f})
}

// may offers a move that need never be made, and is not once the world is calm.
func (w *world) may(kind string, weight int, f func()) {
	if !w.calm {
		w.moves = append(w.moves, move{weight * w.scale(kind), f})
	}
}

func (w *world) scale(kind string) int {
	scale, known := w.weather[kind]
	if !known {
		scale = pick(w, []int{0, 3, 3, 3, 9})
		w.weather[kind] = scale
	}
	return scale
}

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

// fault reports whether something goes wrong this time.
func (w *world) fault(kind string, n int) bool { return !w.calm && w.rand.IntN(3*n) < w.scale(kind) }

func pick[T any](w *world, from []T) T { return from[w.rand.IntN(len(from))] }

func (w *world) id(prefix string) string {
	w.ids++
	return prefix + strconv.Itoa(w.ids)
}

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, format+"\n", args...)
	}
}

func (w *world) hubMoves() {
	if len(w.talking())+len(w.calls) > 0 {
		w.will("commit", 100, w.batch)
	}
	w.may("hub crash", 2, func() {
		w.log("the hub crashes")
		w.crash()
		for _, r := range w.present() {
			w.disconnect(r)
		}
	})
	w.may("time", 3, w.passTime)
	for _, tree := range w.trees {
		for _, t := range tree {
			if t.Limit != nil {
				w.will("reset", 2, w.passTime)
				return
			}
		}
	}
}

func (w *world) passTime() {
	w.Now = w.Now.Add(time.Duration(w.rand.IntN(20*60)) * time.Second)
	for _, id := range w.due() {
		w.calls = append(w.calls, call{thread: id, input: core.Tick{}})
	}
}

// talking returns a runner for each fact that waits.
func (w *world) talking() (runners []*runner) {
	for _, r := range w.runners {
		for range r.facts {
			runners = append(runners, r)
		}
	}
	return runners
}

// batch commits some of what waits for the writer.
func (w *world) batch() {
	for n := 1 + w.rand.IntN(4); n > 0 && len(w.talking())+len(w.calls) > 0; n-- {
		if i := w.rand.IntN(len(w.talking()) + len(w.calls)); i < len(w.calls) {
			c := w.calls[i]
			w.calls = append(w.calls[:i], w.calls[i+1:]...)
			if err := w.apply(c.thread, c.input); c.reply != nil {
				c.reply(err)
			}
			continue
		}
		r := pick(w, w.talking())
		next := r.facts[0]
		r.facts = r.facts[1:]
		for _, m := range next.confirms {
			m.confirmed = true
		}
		if w.tamper != nil {
			next.Fact = w.tamper(next.Fact)
		}
		if !w.oracle.threads[next.Thread].deleted {
			check(w.apply(next.Thread, core.Report{Runner: r.name, Fact: (*core.Fact)(&next.Fact)}))
		}
	}
	w.commit()
	w.oracle.committed()
}

// apply gives the core one input, and the oracle all that follows.
func (w *world) apply(thread string, in core.Input) error {
	events, orders, err := w.decide(thread, in)
	if w.trace != nil {
		w.log("%s %T %s", thread, in, text(in))
		for _, line := range describe(events, orders, err) {
			w.log("    => %s", line)
		}
	}
	if err == nil {
		w.oracle.decided(thread, in, events, orders)
		for _, order := range orders {
			w.oracle.route(order)
		}
	}
	return err
}
