package schedule

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
)

// farEnd stands for the hub and its store: each message starts a run, which lasts until the test ends it.
type farEnd struct {
	mu       sync.Mutex
	receipts map[hub.Key]api.Receipt
	threads  map[string]*api.Thread
	commands []hub.Command
	changed  chan struct{}
	refusal  error
}

func (*farEnd) PlaceNew(context.Context, *core.Create) error { return nil }

func (f *farEnd) Once(_ context.Context, key hub.Key, build func() (hub.Command, error)) (api.Receipt, error) {
	f.mu.Lock()
	receipt, done := f.receipts[key]
	f.mu.Unlock()
	if done {
		return receipt, nil
	}
	command, err := build()
	if err != nil {
		return receipt, err
	}
	if f.refusal != nil {
		return receipt, f.refusal
	}
	f.change(command.Receipt.ThreadID, func(t *api.Thread) {
		f.receipts[key], f.commands = command.Receipt, append(f.commands, command)
		if command.Input == (core.Stop{}) {
			t.Status, t.Held, t.Runs[len(t.Runs)-1].Status = api.ThreadIdle, true, api.RunInterrupted
			return
		}
		t.Status = api.ThreadRunning
		t.Runs = append(t.Runs, api.Run{Origin: api.OriginSchedule, Status: api.RunRunning, MessageIDs: []string{command.Receipt.MessageID}, StartedAt: time.Now()})
	})
	return command.Receipt, nil
}

func (f *farEnd) change(id string, change func(*api.Thread)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.threads[id] == nil {
		f.threads[id] = &api.Thread{ThreadSummary: api.ThreadSummary{ID: id}}
	}
	change(f.threads[id])
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *farEnd) Await(ctx context.Context, _ store.Scope, done func() (bool, error)) error {
	for {
		f.mu.Lock()
		changed := f.changed
		f.mu.Unlock()
		done()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *farEnd) Thread(id string) (api.Thread, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.threads[id] == nil {
		return api.Thread{}, api.Errorf(404, "there is no thread %s", id)
	}
	t := *f.threads[id]
	t.Runs = slices.Clone(t.Runs)
	return t, nil
}

func (f *farEnd) Find(id string) (store.Found, error) {
	t, err := f.Thread(id)
	found := store.Found{ID: id, Path: id + "/"}
	if t.ParentID != nil {
		found.Path = *t.ParentID + "/" + found.Path
	}
	return found, err
}

func (f *farEnd) Blob(id string) ([]byte, error) { return []byte("body of " + id), nil }

// world is a scheduler with a clock that the test sets.
type world struct {
	*Scheduler
	t     *testing.T
	far   *farEnd
	dir   string
	clock time.Time
	told  []api.Notice
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, dir: t.TempDir(), clock: at("2027-01-04 12:00Z")}
	w.far = &farEnd{receipts: map[hub.Key]api.Receipt{}, threads: map[string]*api.Thread{}, changed: make(chan struct{})}
	w.restart()
	return w
}

func (w *world) restart() {
	w.Scheduler = Open(w.dir, w.far, w.far)
	w.now = func() time.Time { return w.clock }
}

func request(when api.When) Request {
	return Request{NewSchedule: api.NewSchedule{When: when, Cwd: "/repo", NewMessage: api.NewMessage{Text: "look"}}}
}

func (w *world) add(r Request) api.Schedule {
	w.t.Helper()
	made, err := w.Add(r)
	must(w.t, err)
	return made
}

// pass moves the clock, and lets the scheduler look at it.
func (w *world) pass(d time.Duration) {
	w.clock = w.clock.Add(d)
	_, _, notices := w.step(w.t.Context())
	w.told = append(w.told, notices...)
}

func (w *world) get(id string) api.Schedule {
	w.t.Helper()
	found, err := w.Get(id)
	must(w.t, err)
	return found
}

// finish ends every open run with an answer.
func (w *world) finish(result string) {
	w.far.mu.Lock()
	ids := slices.Collect(maps.Keys(w.far.threads))
	w.far.mu.Unlock()
	for _, id := range ids {
		w.far.change(id, func(t *api.Thread) {
			if n := len(t.Runs) - 1; n >= 0 && t.Runs[n].Status == api.RunRunning {
				t.Status, t.Runs[n].Status, t.Runs[n].Result = api.ThreadIdle, api.RunCompleted, result
			}
		})
	}
}

// history checks a schedule's slots, oldest first.
func (w *world) history(id, want string) {
	w.t.Helper()
	var got []string
	for _, slot := range slices.Backward(w.get(id).History) {
		text := slot.At.Format("15:04 ") + string(slot.Status)
		if slot.Count > 1 {
			text += "×" + strconv.Itoa(slot.Count)
		}
		got = append(got, text)
	}
	equal(w.t, "history", strings.Join(got, ", "), want)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func refused(t *testing.T, err error, status int, text string) {
	t.Helper()
	if !api.HasStatus(err, status) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %d with %q", err, status, text)
	}
}
