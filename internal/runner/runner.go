// Package runner does what the hub orders on this machine, and reports what happens: it makes workspaces, starts and
// ends agents, and takes checkpoints. It remembers nothing over a restart, and works on while the hub is away.
package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/link/bus"
	"github.com/drover-dev/drover/internal/process"
)

const (
	// lonely is how long a runner with no hub and nothing live stays.
	lonely     = time.Minute
	checkEvery = 5 * time.Second
)

type runner struct {
	// ctx ends when the runner is shutting down. From then on it reports nothing, so that the hub treats cut work as
	// it does after a crash.
	ctx     context.Context
	home    home.Home
	log     *slog.Logger
	config  *config.File
	keeper  *process.Keeper
	wire    *bus.Runner
	agents  *agents
	folders folders
	slots   slots
	ports   ports
	proving *semaphore.Weighted
	tools   toolPort
	desk    desk
	// joined is set if the hub is on another machine.
	joined *home.Membership
	// build is which file of the program this is.
	build string
	exit  context.CancelFunc
	// returning holds, by its loan, the copy of each workspace whose work is on its way back.
	returning sync.Map
	// began is signalled when a run begins.
	began chan struct{}
	wg    sync.WaitGroup

	mu      sync.Mutex // covers threads, and the queue of each.
	threads map[string]*thread
}

// Serve runs a home's runner until the context ends, or it has been of no use for a while. It then ends every agent.
// It fails with home.ErrTaken if the home has a runner.
func Serve(ctx context.Context, h home.Home, drivers map[string]agent.Driver) (err error) {
	lock, err := h.Lock(home.Runner)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &runner{
		ctx: ctx, home: h, log: h.Logger(home.Runner), config: config.Open(h.Config()),
		build: process.Build(), exit: cancel, began: make(chan struct{}, 1), threads: map[string]*thread{},
	}
	defer func() {
		r.log.Info("stopped", "error", err)
		err = errors.Join(err, lock.Release())
	}()
	r.log.Info("starting", "pid", os.Getpid())
	if crashes, err := os.OpenFile(h.Log(home.Runner), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_ = debug.SetCrashOutput(crashes, debug.CrashOptions{}) // a detached process has no stderr
		crashes.Close()
	}
	if r.keeper, err = process.NewKeeper(h.Processes()); err != nil {
		return err
	}
	defer r.keeper.Close()
	r.agents = newAgents(r, drivers)
	r.folders.indexes = h.Path("runner", "indexes")
	r.slots.limit = r.maxAgents
	r.ports.dir = h.Path("runner", "ports")
	r.proving = semaphore.NewWeighted(int64(max(1, runtime.NumCPU()/4)))
	if err := r.tools.listen(r); err != nil {
		return err
	}
	defer r.tools.close()
	if err := r.connect(); err != nil {
		return err
	}
	r.wg.Go(r.tools.serve)
	if r.joined != nil {
		r.wg.Go(func() { r.announce(lock) })
	}
	r.watch()

	cancel()
	r.tools.close()
	r.wire.Close()
	r.wg.Wait()
	return nil
}

func (r *runner) connect() (err error) {
	options := bus.RunnerOptions{
		Dir: r.home.Path("runner", "facts"), Log: r.log, Take: r.take, Serve: r.serve,
		HubURL: func() string { return r.home.Holder(home.Hub).URL },
	}
	if r.joined, err = r.home.Membership(); r.joined != nil {
		options.Dir, options.Token, options.Remote, options.Dismissed = r.home.JoinedFacts(), r.joined.Token, true, r.dismissed
		options.HubURL = r.joinedHub
	} else if err == nil {
		options.Token, err = r.home.LinkToken()
	}
	if err != nil {
		return err
	}
	r.mu.Lock() // an order can come before the link has been returned
	defer r.mu.Unlock()
	r.wire, err = bus.NewRunner(options)
	return err
}

// joinedHub reads the hub's address afresh, since `drover runner join` may have changed it.
func (r *runner) joinedHub() string {
	now, _ := r.home.Membership()
	return cmp.Or(now, r.joined).Hub
}

// announce lets this machine's commands see whether the runner has its hub.
func (r *runner) announce(lock *home.Lock) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for r.ctx.Err() == nil && r.wire.AwaitHub(r.ctx) == nil {
		_ = lock.Announce(r.joinedHub()) // the link works without it
		for r.ctx.Err() == nil && r.wire.Connected() {
			select {
			case <-ticker.C:
			case <-r.ctx.Done():
			}
		}
		_ = lock.Announce("")
	}
}

// dismissed ends every agent, since their threads have gone to other runners. The worktrees stay.
func (r *runner) dismissed() {
	r.log.Warn("the hub has removed this runner", "error", os.Remove(r.home.MembershipFile()))
	r.exit()
}

// watch keeps the machine awake while agents work, and returns when the runner should go.
func (r *runner) watch() {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	var allowSleep func()
	for needed := time.Now(); time.Since(needed) < lonely; {
		began, working := r.began, true
		if allowSleep != nil {
			began = nil
		}
		select {
		case <-r.ctx.Done():
			return
		case <-began:
		case <-ticker.C:
			r.slots.grant()
			working = false
			for _, t := range r.allThreads() {
				working = working || t.live()
			}
		}
		if working && allowSleep == nil {
			allowSleep = process.KeepAwake(r.keeper)
		} else if !working && allowSleep != nil {
			allowSleep()
			allowSleep = nil
		}
		if working || r.joined != nil || r.desk.live() || r.wire.Connected() {
			needed = time.Now()
		}
	}
}

// take acts on an order, without waiting for anything.
func (r *runner) take(order link.Order) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.threads[order.Thread]
	if t == nil {
		t = newThread(r, order.Thread)
		r.threads[t.id] = t
	}
	switch {
	case order.Start != nil:
		ctx, cancel := context.WithCancel(r.ctx)
		t.cancelStart = cancel
		t.doLocked(func() {
			defer cancel()
			t.start(ctx, order.Start)
		})
	case order.Steer != nil:
		t.doLocked(func() { t.steer(order.Steer) })
	case order.Answer != nil:
		// Not in turn: the thread's queue may be waiting for a slot, while one of its subagents waits for this.
		r.wg.Go(func() { t.answer(order.Answer) })
		t.doLocked(func() {})
	case order.Stop != nil:
		t.cancelStart()
		t.cancelProof()
		t.doLocked(t.stop)
	case order.StopJob != nil:
		t.doLocked(func() { t.stopJob(order.StopJob.Job) })
	case order.Commit != nil:
		t.doLocked(func() { t.commit(order.Commit) })
	case order.Operation != nil && order.Operation.Kind == api.OperationProve:
		// Not in turn: it takes minutes, and its agent may be in a run that is steered or stopped meanwhile.
		ctx, cancel := context.WithCancel(r.ctx)
		t.cancelProof = cancel
		t.proving.Add(1)
		r.wg.Go(func() {
			defer cancel()
			t.operate(ctx, order.Operation)
			t.do(func() { t.proving.Add(-1) })
		})
	case order.Operation != nil:
		t.doLocked(func() { t.operate(r.ctx, order.Operation) })
	case order.Checkpoint != nil:
		t.doLocked(func() { t.checkpointOwed(order.Checkpoint) })
	default:
		t.doLocked(func() {
			t.notice("This runner is older than the hub, and does not know an order. Run `drover down`, and try again.")
		})
	}
}

func (r *runner) allThreads() []*thread {
	r.mu.Lock()
	defer r.mu.Unlock()
	threads := make([]*thread, 0, len(r.threads))
	for _, t := range r.threads {
		threads = append(threads, t)
	}
	return threads
}

// settings returns the config, which is the last good one while the file is broken.
func (r *runner) settings() *config.Config {
	settings, _ := r.config.Get()
	return settings
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
