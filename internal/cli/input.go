package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// input reads stdin until a context ends. A plain read cannot be called off, and would take the next line from
// whoever reads after us.
type input struct {
	ctx  context.Context
	file *os.File
}

func (in input) Read(p []byte) (int, error) {
	for in.ctx.Err() == nil {
		if ready, err := readable(in.file, 50*time.Millisecond); err != nil {
			return 0, err
		} else if ready {
			return in.file.Read(p)
		}
	}
	return 0, context.Cause(in.ctx)
}

// readable uses select, because macOS cannot poll a terminal.
func readable(file *os.File, wait time.Duration) (bool, error) {
	var set unix.FdSet
	fd, timeout := int(file.Fd()), unix.NsecToTimeval(int64(wait))
	set.Set(fd)
	n, err := unix.Select(fd+1, &set, nil, nil, &timeout)
	if errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return n > 0, err
}

// dropTypeahead discards what was typed so far, so that no key meant for something else answers a request.
func dropTypeahead(tty *os.File) {
	state, err := term.MakeRaw(int(tty.Fd())) // an unfinished line can be read only in raw mode
	if err != nil {
		return
	}
	defer term.Restore(int(tty.Fd()), state) //nolint:errcheck // the terminal is gone
	for ready, _ := readable(tty, 0); ready; ready, _ = readable(tty, 0) {
		if _, err := tty.Read(make([]byte, 1024)); err != nil {
			return
		}
	}
}
