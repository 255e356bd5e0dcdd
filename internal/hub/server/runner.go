package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/tools"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/process"
)

// supervisor is what the hub knows about keeping its machine's runner going.
type supervisor struct {
	// problem says why there is none, after one has failed to start.
	problem atomic.Pointer[string]
}

// superviseRunner starts a runner whenever the home has none, until the context ends.
func (s *server) superviseRunner(ctx context.Context) {
	const shortest, longest = 20 * time.Millisecond, 5 * time.Second
	var starting <-chan struct{} // closed when the runner that we last started has exited
	for pause := shortest; ctx.Err() == nil; {
		select {
		case <-starting:
			problem := "the runner keeps exiting; " + s.home.Log(home.Runner) + " may say why"
			s.runner.problem.Store(&problem)
			starting, pause = nil, min(2*pause, longest)
		default:
		}
		if starting == nil && s.home.Holder(home.Runner).PID == 0 {
			var err error
			if starting, err = s.startRunner(); err != nil {
				problem := fmt.Sprintf("cannot start the runner: %v; run `drover restart`", err)
				s.runner.problem.Store(&problem)
				pause = longest
			}
		}
		waiting, cancel := context.WithTimeout(ctx, pause)
		if s.hub.AwaitRunner(waiting, "", true) == nil {
			s.runner.problem.Store(nil)
			_ = s.hub.AwaitRunner(ctx, "", false)
			starting, pause = nil, shortest
		}
		cancel()
	}
}

// renewRunner has a runner that was there before this hub replaced if it is another build, as soon as nothing would be cut.
func (s *server) renewRunner(ctx context.Context) {
	for s.hub.AwaitRunner(ctx, "", true) == nil && ctx.Err() == nil {
		build, err := hub.Ask[string](ctx, s.hub, link.Read{Build: true})
		if err == nil && build == process.Build() {
			return
		}
		if err == nil && s.hub.Read(ctx, link.Read{Idle: true}, io.Discard) == nil {
			if retired, _ := s.hub.RetireLocal(ctx); retired {
				return
			}
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

// keepJoined does for a home that has joined another hub what a hub does for its own: it starts a runner whenever there
// is none. It returns when the context ends, or the runner has been removed.
func (s *server) keepJoined(ctx context.Context) {
	for {
		if joined, _ := s.home.Membership(); joined == nil || ctx.Err() != nil {
			return
		}
		var exited <-chan struct{}
		again := time.After(500 * time.Millisecond) // so that one that cannot start does not spin
		if s.home.Holder(home.Runner).PID == 0 {
			var err error
			if exited, err = s.startRunner(); err != nil {
				s.log.Error("cannot start the runner", "error", err)
			}
		}
		if exited != nil {
			_ = closed(ctx, exited)
		}
		select {
		case <-again:
		case <-ctx.Done():
		}
	}
}

func (s *server) startRunner() (exited <-chan struct{}, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "runner", "serve")
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "DROVER_HOME="+string(s.home))
	s.log.Info("starting the runner")
	return process.Detach(cmd)
}

// serveRunner answers a runner's reads, which may concern only its own threads.
func (s *server) serveRunner(ctx context.Context, runner string, read link.Read, w io.Writer) error {
	switch {
	case read.Carry != nil:
		// After a restart, this must not overtake the facts that say where the workspaces are.
		if err := s.hub.AwaitRunner(ctx, runner, true); err != nil {
			return asError(err)
		}
		return s.carry(ctx, runner, *read.Carry, w)
	case read.Rules != "":
		settings, _ := s.config.Get() // the last good one serves
		var rules link.Rules
		rules.Allow, rules.Deny = settings.Rules(read.Rules)
		return json.NewEncoder(w).Encode(rules)
	case read.Blob != "":
		if needed, err := s.hub.Store.Needs(runner, read.Blob); !needed {
			return cmp.Or(err, notYours("that blob"))
		}
		data, err := s.hub.Store.Blob(read.Blob)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	case read.History != nil:
		if err := s.checkOwn(runner, read.History.Thread); err != nil {
			return err
		}
		text, err := s.hub.Store.History(*read.History)
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	case read.Tool != nil:
		// After a restart, a call must not overtake the facts that say where and how its agent works.
		if err := s.hub.AwaitRunner(ctx, runner, true); err != nil {
			return asError(err)
		}
		if err := s.checkOwn(runner, read.Tool.Thread); err != nil {
			return err
		}
		caller := tools.Caller{ID: read.Tool.ID, Runner: runner, Thread: func(ctx context.Context) (string, error) {
			// A call travels apart from the facts, and must not be judged by the mode and workspace of the run before.
			_, err := s.hub.AwaitState(ctx, read.Tool.Thread, func(t *core.Thread) bool { return t.Run == nil || t.Run.Launched })
			return read.Tool.Thread, err
		}}
		reply, err := s.tools.Serve(ctx, caller, read.Tool.Header, read.Tool.Body)
		if err == nil {
			err = json.NewEncoder(w).Encode(reply)
		}
		return err
	}
	return api.Errorf(http.StatusNotImplemented, "this hub does not know that read; run `drover restart`")
}

// Down holds every thread, so that nothing continues by itself, and ends the runner with its agents. The home's hub
// must have been stopped.
func Down(ctx context.Context, h home.Home) (err error) {
	lock, err := h.Lock(home.Hub)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	// Even if the threads cannot be held, as on a full disk, the agents must end.
	return errors.Join(holdAll(ctx, h), endRunner(ctx, h))
}

func holdAll(ctx context.Context, h home.Home) error {
	if _, err := os.Stat(h.Database()); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	writer, err := hub.Open(h.Database(), h.Logger(home.Hub))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { writer.Run(ctx) })
	err = writer.StopAll(ctx)
	cancel()
	wg.Wait()
	return errors.Join(err, writer.Close())
}

func endRunner(ctx context.Context, h home.Home) error {
	signal, began := syscall.SIGTERM, time.Now()
	for pid := h.Holder(home.Runner).PID; pid != 0; pid = h.Holder(home.Runner).PID {
		if time.Since(began) > 15*time.Second {
			signal = syscall.SIGKILL
		}
		if signal != 0 {
			_ = syscall.Kill(pid, signal) // it may have just gone
			signal = 0
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	// A runner that was killed leaves processes for the next one to end, and there will be none.
	keeper, err := process.NewKeeper(h.Processes())
	if err == nil {
		keeper.Close()
	}
	return err
}
