package core_test

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// rig drives the core as the hub's writer does: it loads threads on demand, commits inputs in batches, drops what has
// settled, and can lose all that it has not stored.
type rig struct {
	core.Env
	disk   disk
	view   view // folded from the core's events as they are decided
	trees  map[string]core.Tree
	change core.Change
}

// disk is what outlives a hub.
type disk interface {
	commit(*core.Change)
	load(id string) *core.Thread
	// reopen returns the paths of the live threads.
	reopen() []string
	// audit compares all that it would tell a client with the view.
	audit()
}

func newRig(open func(view) disk) *rig {
	r := &rig{Env: core.Env{Now: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), Epoch: 1}, view: view{}, trees: map[string]core.Tree{}}
	r.disk = open(r.view)
	return r
}

// decide returns what one input has caused.
func (r *rig) decide(thread string, in core.Input) ([]core.Event, []link.Order, error) {
	tree := core.Tree{}
	if seen := r.view[thread]; seen != nil && seen.Deleted && !slices.ContainsFunc(r.loaded(), func(t *core.Thread) bool { return t.ID == thread }) {
		return nil, nil, errors.New("there is no such thread")
	}
	if thread != "" {
		tree = r.tree(thread)
	}
	before := r.change
	err := tree.Decide(r.Env, thread, in, &r.change)
	events, orders := r.change.Events[len(before.Events):], r.change.Orders[len(before.Orders):]
	require(err == nil || len(events)+len(orders) == 0, "a refusal had effects: %v", err)
	for _, event := range events {
		r.trees[event.Thread.Root()] = tree
		r.view.fold(event.Thread.ID, event.Data)
	}
	return events, orders, err
}

// tree returns a thread's tree, with the thread and its ancestors in it.
func (r *rig) tree(id string) core.Tree {
	for _, tree := range r.trees {
		if tree[id] != nil {
			return tree
		}
	}
	t, tree := r.disk.load(id), core.Tree{}
	if t.Settings.ParentID != nil {
		tree = r.tree(*t.Settings.ParentID)
	}
	t.HeardAt, tree[id], r.trees[t.Root()] = r.Now, t, tree
	return tree
}

func (r *rig) commit() {
	r.disk.commit(&r.change)
	r.change = core.Change{}
	for root, tree := range r.trees {
		held := maps.Clone(tree)
		for _, id := range tree.Prune() {
			if !r.view[id].Deleted {
				r.checkStored(held[id])
			}
		}
		if len(tree) == 0 {
			delete(r.trees, root)
		}
	}
}

// crash starts a new hub, which has not yet heard from its runner.
func (r *rig) crash() {
	live, lost := r.disk.reopen(), r.loaded()
	r.trees, r.Epoch = map[string]core.Tree{}, 0
	for _, path := range live {
		lineage := core.Lineage(path)
		r.tree(lineage[len(lineage)-1])
	}
	agree("the threads before and after a restart", mapped(lost, whole), mapped(r.loaded(), whole))
}

func (r *rig) checkStored(t *core.Thread) {
	agree("a thread and its stored form", whole(t), whole(r.disk.load(t.ID)))
}

// whole adds the parts of a thread that its JSON leaves out.
func whole(t *core.Thread) any {
	return struct {
		*core.Thread
		Inbox    []api.Message             `json:",omitempty"`
		Requests []api.Request             `json:",omitempty"`
		Tasks    []api.Task                `json:",omitempty"`
		Open     map[string]*core.OpenItem `json:",omitempty"`
		Items    int
	}{t, t.Inbox, t.Requests, t.Tasks, t.Open, t.Items}
}

func (r *rig) roots() []string { return slices.Sorted(maps.Keys(r.trees)) }

func (r *rig) loaded() (threads []*core.Thread) {
	for _, root := range r.roots() {
		for _, id := range slices.Sorted(maps.Keys(r.trees[root])) {
			threads = append(threads, r.trees[root][id])
		}
	}
	return threads
}

// due returns the threads whose time has come.
func (r *rig) due() (ids []string) {
	for _, t := range r.loaded() {
		if t.Reset(r.Now) || t.Silent(r.Now) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

func mapped[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, value := range list {
		out[i] = f(value)
	}
	return out
}
