package schedule

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
)

// The limits of the schedules that agents make.
const (
	agentGap     = 5 * time.Minute
	agentsInTree = 5
	agentsInAll  = 20
	// agentsSpent is how many are kept whose one time has passed.
	agentsSpent = 20
	// checkedSlots is how many of a new schedule's slots are checked for their gaps.
	checkedSlots = 2000
)

// reachableBy holds for a person, and for the thread that made the schedule and those above it.
func (r *record) reachableBy(caller string) bool {
	return caller == "" || slices.Contains(core.Lineage(r.Owner), caller)
}

func (r *record) spent() bool {
	return !r.Webhook && r.Next == nil && !slices.ContainsFunc(r.History, func(slot api.Slot) bool { return slot.Status.Open() })
}

// admitLocked holds an agent's new schedule to the limits.
func (s *Scheduler) admitLocked(r *record) error {
	owner, err := s.store.Find(r.CreatedBy)
	if err != nil {
		return err
	}
	r.Owner = owner.Path
	if r.Webhook || r.ThreadID != "" && (r.ThreadID != r.CreatedBy || r.Mode != "") {
		return api.Errorf(http.StatusForbidden, "only a person can make a webhook, or a schedule for another thread or mode")
	}
	if r.tooOften() {
		return invalid("the limit for an agent is one run in 5 minutes, and a single time must be that far ahead; ask for less")
	}
	if err := s.confine(r, &r.NewMessage); err != nil {
		return err
	}
	var inTree, inAll int
	var spent []*record
	for _, other := range s.records {
		switch {
		case other.Owner == "":
		case other.spent():
			spent = append(spent, other)
		case strings.HasPrefix(other.Owner, core.Lineage(r.Owner)[0]):
			inTree++
		default:
			inAll++
		}
	}
	if inTree >= agentsInTree || inTree+inAll >= agentsInAll {
		return api.Errorf(http.StatusConflict, "the limit for agents is %d schedules to a tree of threads and %d in all; remove one first", agentsInTree, agentsInAll)
	}
	for _, old := range spent[:max(0, len(spent)-agentsSpent)] {
		if err := s.removeLocked(old); err != nil {
			return err
		}
	}
	return nil
}

func (r *record) tooOften() bool {
	if r.At != "" { // or a chain of single times would go round the limit
		return r.Next.Sub(r.CreatedAt.Truncate(time.Second)) < agentGap
	}
	at := *r.Next
	for range checkedSlots {
		next := r.next(at)
		if next.IsZero() {
			break
		}
		if next.Sub(at) < agentGap {
			return true
		}
		at = next
	}
	return false
}

// confine gives the work of an agent's schedule no more freedom than that agent has now.
func (s *Scheduler) confine(r *record, message *api.NewMessage) error {
	for _, id := range core.Lineage(r.Owner) {
		thread, err := s.store.Thread(id)
		switch {
		case err != nil:
			return err
		case thread.Status == api.ThreadArchived:
			return api.Errorf(http.StatusConflict, "thread %s, which made the schedule or is above the one that did, is archived", id)
		case thread.Held && id != r.ThreadID: // in its own thread, the message waits in the inbox
			return skip{http.StatusConflict, "Thread " + id + " is stopped, and with it the schedules that its agents made."}
		case r.ThreadID != "": // which keeps its mode and its budget
			continue
		case thread.Budget != nil:
			return skip{http.StatusForbidden, "Thread " + id + " has a budget, which a new thread would escape."}
		}
		if message.Mode == "" || message.Mode.Wider(thread.Mode) {
			message.Mode = thread.Mode
		}
		if thread.Unattended {
			message.Unattended = new(true)
		}
	}
	return nil
}
