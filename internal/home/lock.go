package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Role is one of the two processes of a home.
type Role string

// The roles.
const (
	Hub    Role = "hub"
	Runner Role = "runner"
)

// ErrTaken means that another process holds the role.
var ErrTaken = errors.New("already running")

// Holder is the process that holds a role.
type Holder struct {
	// PID is 0 if there is none. It comes from the kernel's lock table, so it is never stale.
	PID int `json:"-"`
	// URL is where a hub listens. It is empty until the hub is ready.
	URL string `json:"url"`
	// Crashed is set when there is no holder, and the last one did not release the role.
	Crashed bool `json:"-"`
}

// Lock holds a role until it is released or the process ends.
//
// It is a POSIX record lock, because others can ask who holds one without taking it. Closing any descriptor of the
// file drops such a lock, so a process must not call Holder for a role that it holds.
type Lock struct{ file *os.File }

// Lock takes a role, or fails with ErrTaken.
func (h Home) Lock(role Role) (*Lock, error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(h.lockPath(role), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		err = ErrTaken
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	lock := &Lock{file}
	return lock, lock.Announce("")
}

// Announce tells others where the holder listens. The record has a fixed size, so it can be rewritten on a full disk.
func (l *Lock) Announce(url string) error {
	return l.write(fmt.Sprintf(`{"url":%q}`, url))
}

// Release gives the role up.
func (l *Lock) Release() error { return errors.Join(l.write(""), l.file.Close()) }

func (l *Lock) write(record string) error {
	_, err := l.file.WriteAt(fmt.Appendf(nil, "%-511s\n", record), 0)
	return err
}

// Holder says who holds a role.
func (h Home) Holder(role Role) Holder {
	file, err := os.Open(h.lockPath(role))
	if err != nil {
		return Holder{}
	}
	defer file.Close()
	var holder Holder
	raw, _ := io.ReadAll(file)
	announced := json.Unmarshal(raw, &holder) == nil
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return Holder{Crashed: announced}
	}
	holder.PID = int(lock.Pid)
	return holder
}

func (h Home) lockPath(role Role) string { return h.Path(string(role) + ".lock") }
