// Package core decides what happens in a tree of threads. It reads no clock, disk or network: time and messages come in
// as values and work goes out as values, so any race is a list of inputs.
package core

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Tree holds, by id, the loaded threads of one tree. It must have every live thread, the one that an input is for, and
// the ancestors of all those.
type Tree map[string]*Thread

// Env is what the core may know of the world.
type Env struct {
	Now time.Time
	// Epoch is the start of the local runner that is connected, or 0. Work is dispatched only to a connected runner.
	Epoch int64
	// Joined has the same for each of the other runners, by its name.
	Joined map[string]int64
}

// Input is a command, a fact or a timer.
type Input interface {
	// apply returns an error only before it has changed anything.
	apply(s *step, t *Thread) error
}

// These inputs are never refused.
var _ = []Input{Import{}, &Fact{}, RunnerUp{}, Tick{}, SetAside{}, Stop{}, Edit{}}

// Change is what inputs cause. All of it is committed together.
type Change struct {
	Events []Event
	Orders []link.Order
	Blobs  []Blob
	// Threads holds those whose stored state has changed.
	Threads map[string]*Thread
}

// Event is an entry for the log. Data is a value of the type that package api names for Type.
type Event struct {
	Thread *Thread
	At     time.Time
	Type   string
	Data   any
}

// Decide applies an input for a thread to the tree, and adds what follows to out. An error is a refusal, and then
// nothing has changed. Thread is empty for an input that starts a tree.
func (tree Tree) Decide(env Env, thread string, in Input, out *Change) error {
	if t := tree[thread]; t != nil && t.deleted { // by an earlier input of the same commit
		return api.Errorf(notFound, "thread %s has been deleted", thread)
	}
	s := step{Env: env, tree: tree, out: out}
	if err := in.apply(&s, tree[thread]); err != nil {
		return err
	}
	// Children first, so that a parent's standing is worked out from theirs.
	for len(s.touched) > 0 {
		t := slices.MaxFunc(s.touched, func(a, b *Thread) int { return cmp.Compare(len(a.Path), len(b.Path)) })
		s.advance(t)
		s.touched = slices.DeleteFunc(s.touched, func(other *Thread) bool { return other == t })
	}
	return nil
}

// Prune drops the threads that the tree need not hold, and returns their ids.
func (tree Tree) Prune() (dropped []string) {
	needed := map[string]bool{}
	for _, t := range tree {
		if t.Live() {
			for ; t != nil && !needed[t.ID]; t = tree.parent(t) {
				needed[t.ID] = true
			}
		}
	}
	for id := range tree {
		if !needed[id] {
			delete(tree, id)
			dropped = append(dropped, id)
		}
	}
	return dropped
}

// below returns a thread and its loaded descendants, parents first.
func (tree Tree) below(top *Thread) []*Thread {
	var threads []*Thread
	for _, t := range tree {
		if strings.HasPrefix(t.Path, top.Path) {
			threads = append(threads, t)
		}
	}
	slices.SortFunc(threads, func(a, b *Thread) int { return strings.Compare(a.Path, b.Path) })
	return threads
}

func (tree Tree) parent(t *Thread) *Thread {
	if t.Settings.ParentID == nil {
		return nil
	}
	return tree[*t.Settings.ParentID]
}

// step is one call of Decide.
type step struct {
	Env
	tree    Tree
	out     *Change
	touched []*Thread
}

// save marks a thread's stored state as changed.
func (s *step) save(t *Thread) {
	if s.out.Threads == nil {
		s.out.Threads = map[string]*Thread{}
	}
	s.out.Threads[t.ID] = t
}

// touch saves a thread, and has it advance at the end of the step.
func (s *step) touch(t *Thread) {
	s.save(t)
	if !slices.Contains(s.touched, t) {
		s.touched = append(s.touched, t)
	}
}

func (s *step) emit(t *Thread, kind string, data any) {
	s.out.Events = append(s.out.Events, Event{Thread: t, At: s.Now, Type: kind, Data: data})
}

// order sends an order to the runner that has the thread.
func (s *step) order(t *Thread, order link.Order) {
	order.Thread, order.Runner, order.Epoch = t.ID, t.Settings.Runner, t.Epoch
	s.out.Orders = append(s.out.Orders, order)
}

// deriveID makes an id that looks like a random one and is the same in a replay.
func deriveID(thread, kind string, n int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", thread, kind, n))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10])[:api.IDLength])
}

// The HTTP statuses of refusals.
const (
	badRequest = 400
	forbidden  = 403
	notFound   = 404
	conflict   = 409
	tooLarge   = 413
)
