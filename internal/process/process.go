package process

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Process is a program that a Keeper started, together with its descendants. It is safe for concurrent use.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed

	stopping  context.Context // done once SIGTERM is due
	terminate context.CancelFunc
	graceOver context.Context // done once SIGKILL is due
	kill      context.CancelFunc
}

func newProcess(cmd *exec.Cmd) *Process {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	p.stopping, p.terminate = context.WithCancel(context.Background())
	p.graceOver, p.kill = context.WithCancel(context.Background())
	return p
}

// PID returns the program's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the program and all its descendants are gone.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says how the program ended, as exec.Cmd.Wait does. It is nil until Done is closed.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

// Stop sends SIGTERM to the program and its descendants, and SIGKILL to those left after grace. It returns when Done is
// closed. Of several calls, the earliest deadline counts.
func (p *Process) Stop(grace time.Duration) {
	defer p.beginStop(grace).Stop()
	<-p.done
}

func (p *Process) beginStop(grace time.Duration) *time.Timer {
	p.terminate()
	return time.AfterFunc(grace, p.kill)
}

// supervise sleeps until the program exits or is stopped, then ends its family and reaps it.
func (p *Process) supervise(f *family) {
	var ending sync.WaitGroup
	ending.Go(func() {
		<-p.stopping.Done()
		if err := f.end(p.graceOver); err != nil {
			// The process table cannot be read, say for lack of descriptors. The group is all that we can reach.
			_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
		}
	})
	// It is reaped last: until then its pid, which also names its session, cannot go to another process.
	awaitExit(p.PID())
	if p.stopping.Err() == nil {
		defer p.beginStop(shortGrace).Stop()
	}
	ending.Wait()
	if p.err = p.cmd.Wait(); errors.Is(p.err, exec.ErrWaitDelay) {
		p.err = nil
	}
}
