package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// tailSize is how much of a program's standard error is kept.
const tailSize = 8 << 10

// Piped is a Process that we talk to through its standard streams.
type Piped struct {
	*Process
	// Stdin is closed at the latest when Done is, which releases a blocked Write.
	Stdin io.WriteCloser
	// Stdout has one reader. It gives all that was written, also after Done, and then io.EOF.
	Stdout io.Reader

	stderr tail
}

// StartPiped is Start for a command whose three standard streams are still unset.
func (k *Keeper) StartPiped(cmd *exec.Cmd) (*Piped, error) {
	// The pipes of exec.Cmd will not do: Wait closes them on output that is still unread.
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer childOut.Close()

	p := &Piped{Stdin: stdin, Stdout: &output{pipe: stdout}}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, &p.stderr
	p.Process, err = k.start(cmd, func() {
		_ = stdin.Close()
		_ = stdout.SetReadDeadline(time.Now())
	})
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	return p, nil
}

// Stderr returns the last 8 KiB of the program's standard error, trimmed. It is final once Done is closed.
func (p *Piped) Stderr() string { return p.stderr.String() }

// output reads a pipe whose deadline passes when its rightful writers are gone. From then on it takes what the pipe
// holds without waiting, because a detached process may keep the other end open.
type output struct {
	pipe  *os.File
	ended bool
}

func (o *output) Read(b []byte) (int, error) {
	if o.ended {
		return 0, io.EOF
	}
	n, err := o.pipe.Read(b)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		n, err = o.readRest(b)
	}
	if errors.Is(err, io.EOF) {
		o.ended = true
		_ = o.pipe.Close()
	}
	return n, err
}

func (o *output) readRest(b []byte) (n int, err error) {
	raw, err := o.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	if err := raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), b) }); err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}

// tail keeps the last tailSize bytes written to it.
type tail struct {
	mu   sync.Mutex // covers kept
	kept []byte
}

func (t *tail) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, b[max(0, len(b)-tailSize):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailSize):]
	return len(b), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), ""))
}
