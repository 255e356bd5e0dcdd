package process

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	markVariable = "DROVER_PROCESS"
	detached     = "detached" // the mark of a process that belongs to no family

	// killPatience bounds the wait for a process that SIGKILL does not end, such as one stuck on a dead mount.
	killPatience = 5 * time.Second
)

// identity names one process of a boot, which a pid alone does not.
type identity struct {
	pid     int
	started uint64
}

// entry is a row of the machine's process table.
type entry struct {
	identity
	parent, session int
	exited          bool // and not yet reaped
}

// family is the set of processes that are to end together.
type family struct {
	mark   string            // a member's mark starts with this
	leader int               // the pid of an unreaped child whose session belongs, or 0
	since  uint64            // no member started before this
	known  map[identity]bool // members seen so far: they stay members when they are orphaned
}

// end sends SIGTERM to the members, and SIGKILL once graceOver is done. It returns when none is left.
func (f *family) end(graceOver context.Context) error {
	var killedAt time.Time
	warned := map[identity]bool{}
	wasEmpty := false
	for round := 0; ; round++ {
		members, err := f.members()
		if err != nil {
			return err
		}
		// Reading the table takes time, so one reading can miss a process that forks and exits meanwhile.
		if len(members) == 0 && wasEmpty {
			return nil
		}
		wasEmpty = len(members) == 0
		if graceOver.Err() != nil && killedAt.IsZero() {
			killedAt = time.Now()
		}
		// What the leader starts after its SIGTERM is its own clean-up, and may run for as long as the leader does.
		cleaningUp := round > 0 && slices.ContainsFunc(members, func(id identity) bool { return id.pid == f.leader })
		for _, id := range members {
			switch {
			case !killedAt.IsZero():
				_ = syscall.Kill(id.pid, syscall.SIGKILL)
			case !warned[id] && !cleaningUp:
				warned[id] = true
				_ = syscall.Kill(id.pid, syscall.SIGTERM)
			}
		}
		if !killedAt.IsZero() && time.Since(killedAt) > killPatience {
			return nil
		}
		// No portable event tells of the exit of a process that is not our child.
		if wasEmpty {
			round = 0
		}
		time.Sleep(time.Millisecond << min(round, 5))
	}
}

// members returns the living members that we may signal: those known or marked, whatever shares a session with a
// member, and the children of members. Detached processes and the caller's own session are never among them.
func (f *family) members() ([]identity, error) {
	table, err := processTable()
	if err != nil {
		return nil, err
	}
	self, err := inspect(os.Getpid())
	if err != nil {
		return nil, err
	}
	var queue []entry
	children, sessions := map[int][]entry{}, map[int][]entry{}
	for _, e := range table {
		if e.exited || e.started < f.since || e.session == self.session {
			continue
		}
		mark := markIn(environment(e.pid))
		if mark == detached {
			continue
		}
		children[e.parent] = append(children[e.parent], e)
		sessions[e.session] = append(sessions[e.session], e)
		if f.known[e.identity] || strings.HasPrefix(mark, f.mark) || f.leader != 0 && e.session == f.leader {
			queue = append(queue, e)
		}
	}
	var members []identity
	seen := map[int]bool{}
	for i := 0; i < len(queue); i++ {
		e := queue[i]
		if seen[e.pid] {
			continue
		}
		seen[e.pid], f.known[e.identity] = true, true
		if syscall.Kill(e.pid, 0) == nil {
			members = append(members, e.identity)
		}
		queue = append(queue, children[e.pid]...)
		if e.session != 0 { // 0 is any session that began outside this container
			queue = append(queue, sessions[e.session]...)
			delete(sessions, e.session)
		}
	}
	return members, nil
}

// markIn finds the mark in a block of NUL-separated variables.
func markIn(block []byte) string {
	for variable := range bytes.SplitSeq(block, []byte{0}) {
		if mark, ok := bytes.CutPrefix(variable, []byte(markVariable+"=")); ok {
			return string(mark)
		}
	}
	return ""
}
