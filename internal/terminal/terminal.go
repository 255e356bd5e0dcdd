// Package terminal runs a program on a pseudo-terminal, and keeps the end of its output for whoever looks later.
package terminal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/drover-dev/drover/internal/process"
)

const (
	// Scrollback is how much of the newest output is kept.
	Scrollback = 1 << 20
	// grace is how long a program has to leave after a hang-up.
	grace = 2 * time.Second
)

// Terminal is one program and its output. It is safe for concurrent use, and no reader delays the program.
type Terminal struct {
	pty     *os.File
	process *process.Process
	done    chan struct{}

	mu       sync.Mutex // covers the fields below
	ring     []byte     // the byte at offset n is at n % Scrollback
	end      int64      // how much has been written in all
	exitCode *int       // set after the last output
	changed  chan struct{}
}

// Start runs cmd on a new terminal.
func Start(keeper *process.Keeper, cmd *exec.Cmd, cols, rows int) (*Terminal, error) {
	master, tty, err := open()
	if err != nil {
		return nil, fmt.Errorf("cannot open a terminal: %w", err)
	}
	defer tty.Close()
	t := &Terminal{pty: master, done: make(chan struct{}), changed: make(chan struct{})}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setctty: true}
	if err = t.Resize(cols, rows); err == nil {
		t.process, err = keeper.Start(cmd)
	}
	if err != nil {
		return nil, errors.Join(err, master.Close())
	}
	go t.run(cmd)
	return t, nil
}

// open returns a master that does not block, which is what lets Close and deadlines interrupt a read or a write.
func open() (master, tty *os.File, err error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, nil, errors.Join(err, tty.Close())
	}
	return os.NewFile(uintptr(fd), "pty"), tty, nil
}

func (t *Terminal) run(cmd *exec.Cmd) {
	var reading sync.WaitGroup
	reading.Go(func() {
		buffer := make([]byte, 16<<10)
		for {
			n, err := t.pty.Read(buffer)
			if t.keep(buffer[:n]); err != nil {
				return
			}
		}
	})
	<-t.process.Done()
	_ = t.pty.SetReadDeadline(time.Now().Add(time.Second)) // a process that escaped may hold the other end for ever
	reading.Wait()
	t.pty.Close()

	code := cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal()) // as a shell says it
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exitCode = &code
	close(t.changed)
	close(t.done)
}

func (t *Terminal) keep(output []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(output) > 0 {
		n := min(len(output), Scrollback-len(t.ring))
		if n > 0 {
			t.ring = append(t.ring, output[:n]...)
		} else {
			n = copy(t.ring[t.end%Scrollback:], output)
		}
		t.end, output = t.end+int64(n), output[n:]
	}
	close(t.changed)
	t.changed = make(chan struct{})
}

// Output returns all that is kept from an offset on, and where that begins. With an exit code, nothing follows it.
func (t *Terminal) Output(offset int64) (from int64, output []byte, exitCode *int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	from = min(max(offset, t.end-int64(len(t.ring))), t.end)
	output = make([]byte, t.end-from)
	copy(output[copy(output, t.ring[from%Scrollback:]):], t.ring)
	return from, output, t.exitCode
}

// Await returns when there is output at an offset, or the program has ended.
func (t *Terminal) Await(ctx context.Context, offset int64) error {
	for {
		t.mu.Lock()
		ready, changed := t.end > offset || t.exitCode != nil, t.changed
		t.mu.Unlock()
		if ready {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ExitCode is nil until the program and all that it started are gone.
func (t *Terminal) ExitCode() *int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.exitCode
}

// Type gives the program input. It waits while the program does not read.
func (t *Terminal) Type(ctx context.Context, input []byte) error {
	for len(input) > 0 {
		// A deadline is shared by all who type, so it only serves to look at the context again.
		_ = t.pty.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
		n, err := t.pty.Write(input)
		if input = input[n:]; !os.IsTimeout(err) || ctx.Err() != nil {
			return err
		}
	}
	return nil
}

// Resize tells the program of a new size.
func (t *Terminal) Resize(cols, rows int) (err error) {
	// Not pty.Setsize, which would make the master block again.
	raw, err := t.pty.SyscallConn()
	if err != nil {
		return err
	}
	var failed error
	err = raw.Control(func(fd uintptr) {
		failed = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
	})
	return errors.Join(err, failed)
}

// Close hangs up, as closing a window does, and returns when the program and all that it started are gone.
func (t *Terminal) Close() {
	t.pty.Close()
	t.process.Stop(grace)
	<-t.done
}
