package hub

import (
	"log/slog"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
)

// trees is the state that the core works on. Between commits it holds the live threads and their ancestors, as stored.
type trees struct {
	writer *store.Writer
	log    *slog.Logger
	// byRoot is nil when it must be loaded again.
	byRoot   map[string]core.Tree
	byThread map[string]core.Tree
	// crowded holds the roots of the trees that may have threads to drop.
	crowded []string
}

func (ts *trees) drop() { ts.byRoot, ts.byThread = nil, nil }

func (ts *trees) loadLive() error {
	if ts.byRoot != nil {
		return nil
	}
	paths, err := ts.writer.LivePaths()
	if err != nil {
		return err
	}
	ts.byRoot, ts.byThread = map[string]core.Tree{}, map[string]core.Tree{}
	for _, path := range paths {
		lineage := core.Lineage(path)
		if _, err := ts.load(lineage[len(lineage)-1]); err != nil {
			ts.log.Error("cannot load a thread", "path", path, "error", err)
		}
	}
	return nil
}

// load returns a thread's tree, with the thread and its ancestors in it.
func (ts *trees) load(id string) (core.Tree, error) {
	if tree := ts.byThread[id]; tree != nil {
		return tree, nil
	}
	t, err := ts.writer.Load(id)
	if err != nil {
		return nil, err
	}
	tree := core.Tree{}
	if t.Settings.ParentID != nil {
		if tree, err = ts.load(*t.Settings.ParentID); err != nil {
			return nil, err
		}
	}
	if t.Standing.Attention == "" { // or else it is still silent
		t.HeardAt = time.Now()
	}
	tree[id] = t
	ts.index(tree, t)
	return tree, nil
}

func (ts *trees) index(tree core.Tree, t *core.Thread) {
	ts.byRoot[t.Root()], ts.byThread[t.ID] = tree, tree
	ts.crowded = append(ts.crowded, t.Root())
}

func (ts *trees) decide(env core.Env, thread string, in core.Input, out *core.Change) (err error) {
	tree := core.Tree{}
	if thread != "" {
		if tree, err = ts.load(thread); err != nil {
			return err
		}
	}
	before := len(out.Events)
	err = tree.Decide(env, thread, in, out)
	for _, event := range out.Events[before:] {
		if event.Type == api.EventThreadCreated {
			ts.index(tree, event.Thread)
		}
	}
	return err
}

func (ts *trees) runnerUp(env core.Env, runner string, out *core.Change) {
	if runner == "" && env.Epoch == 0 { // it will be back in a moment
		return
	}
	for root, tree := range ts.byRoot {
		_ = tree.Decide(env, root, core.RunnerUp{Runner: runner}, out) // never refused
	}
}

// prune drops the threads that have settled, now that they are stored.
func (ts *trees) prune(frames []store.Frame) {
	roots := map[string]bool{}
	for _, root := range ts.crowded {
		roots[root] = true
	}
	for _, frame := range frames {
		if frame.Type == api.EventThreadStatus {
			root, _, _ := strings.Cut(frame.Path, "/")
			roots[root] = true
		}
	}
	ts.crowded = nil
	for root := range roots {
		for _, id := range ts.byRoot[root].Prune() {
			delete(ts.byThread, id)
		}
		if len(ts.byRoot[root]) == 0 {
			delete(ts.byRoot, root)
		}
	}
}
