package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
)

const (
	keptSlots = 50
	// keptText is how many characters of an answer or an error the history keeps.
	keptText = 1000
	// maxDeliveries is how many of a webhook's slots may be open together.
	maxDeliveries = 8
	// placeLimit bounds the search for a runner, which holds up the other schedules.
	placeLimit = 15 * time.Second
)

// The causes of a slot.
const (
	byTime    = "time"
	byWebhook = "webhook"
	byPerson  = "person"
)

// skip is why a slot does not run, though nothing is wrong.
type skip struct {
	status int
	why    string
}

func (e skip) Error() string { return e.why }

// passing reports whether an error only means that the hub or the caller is going.
func passing(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() != nil || api.HasStatus(err, http.StatusServiceUnavailable)
}

func (r *record) key(slot string) hub.Key { return hub.NewKey("schedule/" + r.ID + "/" + slot) }

// startLocked starts a slot's work unless it has been started before, and adds to the history what became of it.
// Outside is text that follows the prompt.
func (s *Scheduler) startLocked(ctx context.Context, r *record, slot api.Slot, outside string) (_ api.Slot, repeated bool, _ error) {
	if old := r.started(slot.ID); old != nil {
		return *old, true, nil
	}
	repeated = true
	receipt, err := s.hub.Once(ctx, r.key(slot.ID), func() (hub.Command, error) {
		repeated = false
		return s.command(ctx, r, slot, outside)
	})
	var skipped skip
	switch {
	case err == nil:
		return s.startedLocked(r, slot, receipt), repeated, nil
	case passing(ctx, err):
		return slot, false, err
	case errors.As(err, &skipped):
		slot.Status, slot.Count, slot.Note = api.SlotSkipped, 1, skipped.why
		err = api.Errorf(skipped.status, "schedule %s started nothing. %s", r.ID, skipped.why)
	default:
		slot.Status, slot.Note = api.SlotFailed, clip(err.Error())
		// Each later slot would meet the same archived or deleted thread.
		if api.HasStatus(err, http.StatusNotFound) || api.HasStatus(err, http.StatusConflict) {
			r.PausedBy, slot.Note = cmp.Or(r.PausedBy, api.PausedByDrover), "The schedule is now paused: "+slot.Note
		}
		s.noticeLocked(r, slot, "failed", "A schedule could not start. ")
	}
	r.remember(slot)
	return slot, false, err
}

// started returns the slot with an id, if it has been given to a thread.
func (r *record) started(id string) *api.Slot {
	if i := slices.IndexFunc(r.History, func(slot api.Slot) bool { return slot.ID == id && slot.ThreadID != "" }); i >= 0 {
		return &r.History[i]
	}
	return nil
}

func (s *Scheduler) startedLocked(r *record, slot api.Slot, receipt api.Receipt) api.Slot {
	if old := r.started(slot.ID); old != nil {
		return *old
	}
	slot.Status, slot.ThreadID, slot.MessageID = api.SlotQueued, receipt.ThreadID, receipt.MessageID
	r.remember(slot)
	s.refreshLocked(r)
	return r.History[0]
}

// command is what a slot asks of the hub.
func (s *Scheduler) command(ctx context.Context, r *record, slot api.Slot, outside string) (command hub.Command, err error) {
	message := r.NewMessage
	message.Text += outside
	if err := r.room(slot); err != nil {
		return command, err
	}
	if r.CreatedBy != "" {
		if err := s.confine(r, &message); err != nil {
			return command, err
		}
	}
	command.Receipt = api.Receipt{ThreadID: cmp.Or(r.ThreadID, api.NewID()), MessageID: api.NewID()}
	if command.Thread = r.ThreadID; r.ThreadID != "" {
		command.Input = core.Send{ID: command.Receipt.MessageID, NewMessage: message, Origin: api.OriginSchedule}
	} else {
		create := core.Create{
			ID: command.Receipt.ThreadID, MessageID: command.Receipt.MessageID, Origin: api.OriginSchedule,
			NewThread: api.NewThread{Cwd: r.Cwd, Here: r.Here, Base: r.Base, On: r.On, Title: r.Title, NewMessage: message},
		}
		placing, cancel := context.WithTimeout(ctx, placeLimit)
		defer cancel()
		if err := s.hub.PlaceNew(placing, &create); passing(ctx, err) {
			return command, err
		} else if err != nil { // with a status that pauses nothing, since the next slot may find a runner
			return command, api.Errorf(http.StatusBadGateway, "%v", err)
		}
		create.On = "" // or it would take along whatever the user has not committed at that moment
		command.Input = create
	}
	command.Blobs, err = s.folder.attachments(r)
	return command, err
}

// room is the rule for overlaps. Deliveries each bring news of their own, so several may be open.
func (r *record) room(slot api.Slot) error {
	open := slices.DeleteFunc(slices.Clone(r.History), func(old api.Slot) bool {
		// A thread that only waits on jobs or tasks can take its next message.
		return !old.Status.Open() || old.Status == api.SlotWaiting && r.ThreadID != ""
	})
	switch {
	case slot.Cause == byWebhook && r.PausedBy != "":
		return skip{http.StatusConflict, "The schedule was paused."}
	case r.Webhook && len(open) >= maxDeliveries:
		return skip{http.StatusTooManyRequests, fmt.Sprintf("The limit is %d deliveries at work together; send it again later.", maxDeliveries)}
	case !r.Webhook && len(open) > 0:
		return skip{http.StatusConflict, fmt.Sprintf("The slot before it was still %s, in thread %s.", open[0].Status, open[0].ThreadID)}
	}
	return nil
}

// remember adds a slot to the history. Skips for one reason share an entry, so that they push nothing else out.
func (r *record) remember(slot api.Slot) {
	if len(r.History) > 0 && slot.Count > 0 {
		if last := &r.History[0]; last.Status == slot.Status && last.Note == slot.Note && last.Cause == slot.Cause {
			last.Count += slot.Count
			return
		}
	}
	r.History = slices.Insert(r.History, 0, slot)
	for i := len(r.History) - 1; i > 0 && len(r.History) > keptSlots; i-- {
		if !r.History[i].Status.Open() {
			r.History = slices.Delete(r.History, i, i+1)
		}
	}
}

// refreshLocked brings the open slots up to date with their threads.
func (s *Scheduler) refreshLocked(r *record) {
	changed := false
	for i, before := range r.History {
		if !before.Status.Open() {
			continue
		}
		slot := s.outcome(r, before)
		if slot.Status == api.SlotEmpty {
			s.noticeLocked(r, slot, "attention", "A scheduled run needs a look. ")
		}
		r.History[i] = slot
		changed = changed || slot.Status != before.Status || slot.Note != before.Note
	}
	if changed {
		s.saveLocked(r)
	}
}

// outcome reads how a slot stands. Its work is its own run and those that follow from it, as for the results of tasks.
// That ends when the thread settles, or turns to something else.
func (s *Scheduler) outcome(r *record, slot api.Slot) api.Slot {
	ends := func(status api.SlotStatus, note string) api.Slot {
		slot.Status, slot.Note = status, clip(note)
		return slot
	}
	thread, err := s.store.Thread(slot.ThreadID)
	if err != nil {
		return ends(api.SlotFailed, "Its thread cannot be read: "+err.Error())
	}
	first := slices.IndexFunc(thread.Runs, func(run api.Run) bool { return slices.Contains(run.MessageIDs, slot.MessageID) })
	switch queued := slices.ContainsFunc(thread.Inbox, func(m api.Message) bool { return m.ID == slot.MessageID }); {
	case queued && thread.Status == api.ThreadArchived:
		return ends(api.SlotInterrupted, "Its thread was archived before it ran.")
	case queued && thread.Held:
		return ends(api.SlotQueued, "Its thread is stopped; `drover resume "+thread.ID+"` lets it run.")
	case queued:
		return ends(api.SlotQueued, "")
	case first < 0 && slot.StartedAt == nil:
		return ends(api.SlotInterrupted, "Its message was taken out of the inbox.")
	case first >= 0:
		slot.StartedAt = &thread.Runs[first].StartedAt
	}
	// If its own run is no longer among the newest, they have all followed from it.
	runs := thread.Runs[max(first, 0):]
	if len(runs) == 0 {
		return ends(api.SlotFailed, "Its thread no longer has its run.")
	}
	if other := slices.IndexFunc(runs[1:], beginsWork); other >= 0 {
		runs = runs[:other+1]
	} else if stopped := thread.Held && runs[len(runs)-1].Status != api.RunRunning; !stopped && !thread.Status.Settled() {
		return ends(openStatus(thread), "")
	}
	for _, run := range runs {
		if run.ResultBlob != "" {
			text, _ := s.store.Blob(run.ResultBlob) // the thread has the whole
			run.Result = cmp.Or(string(text), "…")
		}
		slot.Result = cmp.Or(clip(run.Result), slot.Result)
	}
	last := runs[len(runs)-1]
	slot.EndedAt = last.EndedAt
	deadline, limited := r.deadline(slot)
	switch status := cmp.Or(last.Was, last.Status); {
	case status == api.RunFailed:
		return ends(api.SlotFailed, *cmp.Or(last.Error, new("")))
	case limited && !deadline.After(s.now()) && thread.Held:
		return ends(api.SlotInterrupted, "It was stopped at its timeout of "+r.Timeout+".")
	case status != api.RunCompleted, thread.Held && slot.Status == api.SlotWaiting:
		return ends(api.SlotInterrupted, "It was stopped.")
	case slot.Result == "":
		return ends(api.SlotEmpty, "The agent ended without an answer.")
	}
	return ends(api.SlotCompleted, "")
}

func beginsWork(run api.Run) bool {
	return run.Origin == api.OriginUser || run.Origin == api.OriginSchedule || run.Origin == api.OriginOutside
}

func openStatus(thread api.Thread) api.SlotStatus {
	switch thread.Status {
	case api.ThreadBlocked:
		return api.SlotBlocked
	case api.ThreadWaiting:
		return api.SlotWaiting
	}
	return api.SlotRunning
}

func (s *Scheduler) noticeLocked(r *record, slot api.Slot, kind, lead string) {
	s.notices = append(s.notices, api.Notice{
		Kind: kind, ThreadID: slot.ThreadID, Title: r.Title, Body: fmt.Sprintf("%s%.250s", lead, slot.Note), Path: "/schedules/" + r.ID,
	})
}

func clip(text string) string {
	text = strings.TrimSpace(text)
	if cut := fmt.Sprintf("%.*s", keptText, text); len(cut) < len(text) {
		return cut + "…"
	}
	return text
}
