package process

import (
	"errors"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// zombie is SZOMB of sys/proc.h.
const zombie = 5

// dieWithParent does nothing: macOS has no parent-death signal, so the next Keeper's sweep has to do.
func dieWithParent(*syscall.SysProcAttr) {}

// awaitExit returns when a child has exited, and leaves it unreaped.
func awaitExit(pid int) {
	queue, err := unix.Kqueue()
	for ; err != nil; queue, err = unix.Kqueue() { // out of descriptors; returning now would end a healthy process
		time.Sleep(time.Second)
	}
	defer unix.Close(queue)
	watch := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	for {
		// A child that has exited already comes back at once, as an error event.
		if _, err := unix.Kevent(queue, watch, make([]unix.Kevent_t, 1), nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// bootID need not tell boots apart, since start times are by the calendar.
func bootID() string { return "boot" }

func processTable() ([]entry, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]entry, len(all))
	for i := range all {
		table[i] = entryOf(&all[i])
	}
	return table, err
}

func inspect(pid int) (entry, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, err
	}
	return entryOf(info), nil
}

func entryOf(info *unix.KinfoProc) entry {
	pid := int(info.Proc.P_pid)
	session, err := unix.Getsid(pid)
	return entry{
		identity: identity{pid: pid, started: uint64(info.Proc.P_starttime.Nano())},
		parent:   int(info.Eproc.Ppid),
		session:  session,
		exited:   err != nil || pid == 0 || info.Proc.P_stat == zombie,
	}
}

// environment returns the arguments and variables that a process started with. macOS withholds the variables of its
// own programs, which are then found by their session or parent.
func environment(pid int) []byte {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return block
}

// awakeCommand keeps the machine from sleeping until its standard input ends.
func awakeCommand() *exec.Cmd { return exec.Command("/usr/bin/caffeinate", "-i", "/bin/cat") }

// TotalMemory returns the bytes of memory that the machine has.
func TotalMemory() uint64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return total
}
