package runner

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/link"
)

// thread is what the runner has of a thread. It lasts while the thread has an agent, a proof or something queued.
// Orders and checkpoints take turns in its queue. Facts come from the agent's goroutine.
type thread struct {
	r  *runner
	id string
	// changed is signalled when a run ends, the agent finishes or it is gone.
	changed chan struct{}
	// open is set while the thread has an agent. It can be read without the thread's lock, which a full disk can hold up.
	open atomic.Bool
	// delegated counts the tasks that its agent has asked for.
	delegated atomic.Int32
	// weight is how many slots its agent takes.
	weight atomic.Int32
	// proving counts its proofs that have not been wound up.
	proving atomic.Int32
	// hubRules are those of a hub on another machine, as of the last run or operation.
	hubRules atomic.Pointer[link.Rules]

	// The runner's lock covers these.
	queue       []func()
	draining    bool
	cancelStart context.CancelFunc
	cancelProof context.CancelFunc

	mu        sync.Mutex // covers the fields below, and keeps the thread's facts in order
	root      string
	workspace api.Workspace
	folder    *folder // nil without git
	mode      api.Mode
	agent     *liveAgent
	run       *run // the open one
	last      *run
	// after is the newest checkpoint, where a wake begins.
	after string
	// looked is when it last began a snapshot.
	looked   time.Time
	jobs     []api.Job
	requests map[string]pendingRequest
	// finished means that the agent has said so since it was last given work, or that there is none.
	finished bool
	// starting is set from getting a slot until the prompt is sent.
	starting bool
	stopping bool
	// waits counts the agent's tool calls that wait for a child.
	waits     int
	idleSince time.Time
	idleTimer *time.Timer
}

// liveAgent is a thread's open conversation.
type liveAgent struct {
	agent.Session
	config config.Agent
	model  string
	// cwd is the folder that it started in. One that was removed and made again has the same name, and is another.
	cwd os.FileInfo
	// held keeps its Session fact until the hub has been told that this agent is the thread's.
	held     *link.Fact
	launched bool
	// gone is closed once its end has been reported.
	gone chan struct{}
}

type run struct {
	id    string
	woken bool
	// before is its first snapshot, or failure says why there is none. A wake has neither until it ends.
	before, failure string
	skipped         []string
	folder          *folder
	shared          bool // covered by the lock of folders
}

func newThread(r *runner, id string) *thread {
	return &thread{
		r: r, id: id, changed: make(chan struct{}, 1), cancelStart: func() {}, cancelProof: func() {},
		finished: true, requests: map[string]pendingRequest{},
	}
}

// do queues work for the thread.
func (t *thread) do(work func()) {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	t.doLocked(work)
}

func (t *thread) doLocked(work func()) {
	t.queue = append(t.queue, work)
	if !t.draining && t.r.ctx.Err() == nil {
		t.draining = true
		t.r.wg.Go(func() {
			for work := t.next(); work != nil; work = t.next() {
				work()
			}
		})
	}
}

// next takes work from the queue, and lets the runner forget a thread that has nothing left.
func (t *thread) next() (work func()) {
	t.r.mu.Lock()
	defer t.r.mu.Unlock()
	if len(t.queue) > 0 && t.r.ctx.Err() == nil {
		work, t.queue = t.queue[0], t.queue[1:]
		return work
	}
	t.draining = false
	if !t.open.Load() && t.proving.Load() == 0 && t.r.threads[t.id] == t {
		delete(t.r.threads, t.id)
	}
	return nil
}

func (t *thread) live() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.finished || t.starting || t.proving.Load() > 0
}

func (t *thread) current() *liveAgent {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.agent
}

// emit reports a fact of the thread.
func (t *thread) emit(fact link.Fact) {
	if t.r.ctx.Err() == nil {
		fact.Thread = t.id
		t.r.wire.Emit(fact)
	}
}

// notice puts a line of Drover's own in the timeline.
func (t *thread) notice(text string) {
	t.emit(link.Fact{Item: &api.Item{ID: api.NewID(), Kind: api.ItemNotice, Status: api.ItemCompleted, Text: text}})
}

// balanceLocked has the thread hold a slot exactly while its agent works. One that only waits holds none, so a deep
// tree cannot deadlock.
func (t *thread) balanceLocked() {
	if t.starting || t.run != nil && t.waits == 0 && len(t.requests) == 0 {
		t.r.slots.take(t.id, t.slot(t.root))
	} else {
		t.r.slots.release(t.id)
	}
}

func (t *thread) slot(root string) slot { return slot{root, int(t.weight.Load())} }
