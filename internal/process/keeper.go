// Package process starts programs so that each can be ended together with everything that it started.
//
// A kept process gets a session of its own and a mark in its environment, which its descendants inherit. Marks,
// sessions and parents together find descendants that were orphaned, made a session or cleared their environment. Only
// one that did all three escapes, and whatever was started with Detach.
package process

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// shortGrace is the time between SIGTERM and SIGKILL where no caller chose one.
const shortGrace = time.Second

// ErrClosed is the answer of a Keeper that is asked to start something after Close.
var ErrClosed = errors.New("shutting down, so no process can start")

// Keeper starts processes, and sees that none outlives its Close or the next Keeper's start. It is safe for concurrent use.
type Keeper struct {
	dir    string // holds a record of each process: an empty file
	prefix string // starts the mark of every process kept in dir, by this Keeper or an earlier one

	closed  context.Context
	close   context.CancelFunc
	mu      sync.Mutex // keeps running from growing once closed is done
	running sync.WaitGroup
}

// NewKeeper ends whatever an earlier Keeper of dir left running. A dir must have one Keeper at a time.
func NewKeeper(dir string) (*Keeper, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	k := &Keeper{dir: dir, prefix: fmt.Sprintf("%.8x-", sha256.Sum256([]byte(dir)))}
	// Records only add to the marks, so a full disk stops nothing, here or in Start.
	_ = os.MkdirAll(dir, 0o700)
	if err := k.sweep(); err != nil {
		return nil, fmt.Errorf("cannot list this machine's processes: %w", err)
	}
	k.closed, k.close = context.WithCancel(context.Background())
	return k, nil
}

func (k *Keeper) sweep() error {
	left := &family{mark: k.prefix, known: map[identity]bool{}}
	records, _ := os.ReadDir(k.dir)
	var paths []string
	for _, record := range records {
		var id identity
		var boot string
		if _, err := fmt.Sscanf(record.Name(), recordName, &id.pid, &id.started, &boot); err == nil {
			left.known[id] = boot == bootID()
			paths = append(paths, filepath.Join(k.dir, record.Name()))
		}
	}
	graceOver, cancel := context.WithTimeout(context.Background(), shortGrace)
	defer cancel()
	if err := left.end(graceOver); err != nil {
		return err
	}
	for _, path := range paths {
		_ = os.Remove(path)
	}
	return nil
}

// recordName is made of a pid, a start time and a boot's id.
const recordName = "%d-%d-%s"

// Start starts cmd in a session of its own. When it exits, its descendants are ended. Do not call cmd.Wait.
func (k *Keeper) Start(cmd *exec.Cmd) (*Process, error) {
	return k.start(cmd, func() {})
}

// start calls gone once the process and its descendants are gone, just before Done is closed.
func (k *Keeper) start(cmd *exec.Cmd, gone func()) (*Process, error) {
	mark := k.prefix + rand.Text()
	isolate(cmd, mark)
	dieWithParent(cmd.SysProcAttr)
	if cmd.WaitDelay == 0 {
		cmd.WaitDelay = shortGrace // a process that escaped may hold a pipe for ever
	}
	p := newProcess(cmd)
	started := make(chan error)

	k.mu.Lock()
	if k.closed.Err() != nil {
		k.mu.Unlock()
		return nil, ErrClosed
	}
	k.running.Go(func() {
		// The parent-death signal comes when the starting thread ends, so that thread is held for the process's life.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			k.keep(p, mark)
			gone()
			close(p.done)
		}
	})
	k.mu.Unlock()

	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// keep returns when p and its descendants are gone.
func (k *Keeper) keep(p *Process, mark string) {
	leader, _ := inspect(p.PID())
	record := filepath.Join(k.dir, fmt.Sprintf(recordName, p.PID(), leader.started, bootID()))
	_ = os.WriteFile(record, nil, 0o600)
	defer os.Remove(record)
	defer context.AfterFunc(k.closed, func() { p.beginStop(shortGrace) })()
	p.supervise(&family{mark: mark, leader: p.PID(), since: leader.started, known: map[identity]bool{}})
}

// Close stops every process, giving each a second, and returns when all are gone.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.close()
	k.mu.Unlock()
	k.running.Wait()
}

// Detach starts cmd in a session of its own, to outlive the caller. No Keeper ends it or its descendants, even if the
// caller descends from a kept process, as when an agent's command starts a hub. If it exits while the caller lives, it
// is reaped, cmd.ProcessState is set and exited is closed.
func Detach(cmd *exec.Cmd) (exited <-chan struct{}, err error) {
	isolate(cmd, detached)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait()
	}()
	return done, nil
}

// isolate gives cmd a mark and a session of its own.
func isolate(cmd *exec.Cmd, mark string) {
	cmd.Env = append(cmd.Environ(), markVariable+"="+mark)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setpgid = true, false
}
