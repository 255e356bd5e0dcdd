package process

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }

// awaitExit returns when a child has exited, and leaves it unreaped.
func awaitExit(pid int) {
	for {
		if err := unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// bootID tells boots apart, since start times count from the boot.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return "boot" + strings.TrimSpace(string(id))
})

func processTable() ([]entry, error) {
	names, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []entry
	for _, name := range names {
		if pid, err := strconv.Atoi(name.Name()); err == nil {
			if e, err := inspect(pid); err == nil {
				table = append(table, e)
			}
		}
	}
	return table, nil
}

func inspect(pid int) (entry, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return entry{}, err
	}
	// The program's name comes in parentheses, and may hold anything.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return entry{}, fmt.Errorf("cannot read the state of process %d", pid)
	}
	// A process whose first thread has exited shows as a zombie while its other threads run.
	e := entry{identity: identity{pid: pid}, exited: fields[0] == "X" || fields[0] == "Z" && fields[17] == "1"}
	e.parent, _ = strconv.Atoi(fields[1])
	e.session, _ = strconv.Atoi(fields[3])
	e.started, err = strconv.ParseUint(fields[19], 10, 64)
	return e, err
}

// environment returns the variables that a process started with, or nothing if it is not ours to read.
func environment(pid int) []byte {
	block, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return block
}

// awakeCommand keeps the machine from sleeping until its standard input ends.
func awakeCommand() *exec.Cmd {
	return exec.Command("systemd-inhibit", "--what=idle", "--who=Drover", "--why=Agents are working", "cat")
}

// TotalMemory returns the bytes of memory that this process may use: the machine's, or its cgroup's limit if lower.
func TotalMemory() uint64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info)                                                    // fails only for a bad pointer
	return limitMemory(os.DirFS("/"), uint64(info.Totalram)*uint64(info.Unit)) //nolint:unconvert // narrower on 32 bits
}

// limitMemory lowers total to the limit of our cgroup and of each above it, in either version of cgroups.
func limitMemory(root fs.FS, total uint64) uint64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		file, ok := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group = path.Join("/", group); ok; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, group, file))
			if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				total = min(total, limit)
			}
			ok = group != "/"
		}
	}
	return total
}
