// Package schedule starts work at set times and for signed webhooks. Each schedule is a file of its own. A slot runs
// once because its command has a receipt in the hub, whatever has become of that file.
package schedule

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
)

const maxSchedules = 500

// Hub is how schedules act.
type Hub interface {
	Once(ctx context.Context, key hub.Key, build func() (hub.Command, error)) (api.Receipt, error)
	PlaceNew(ctx context.Context, create *core.Create) error
	Await(ctx context.Context, scope store.Scope, done func() (bool, error)) error
}

// Store is how schedules learn what came of it.
type Store interface {
	Find(prefix string) (store.Found, error)
	Thread(id string) (api.Thread, error)
	Blob(id string) ([]byte, error)
}

// Scheduler holds a home's schedules. Run must be going for their slots to come.
//
// Where a method takes a caller, that is the thread whose agent asks, or empty for a person.
type Scheduler struct {
	hub     Hub
	store   Store
	folder  folder
	now     func() time.Time
	damaged []string
	wake    chan struct{}

	mu      sync.Mutex // covers the fields below and the files. While it is held, only the placing of a slot waits for a runner
	records []*record  // oldest first
	notices []api.Notice
}

// Open reads the schedules in a folder. One that is damaged is left as it is, and named by Problems.
func Open(dir string, h Hub, st Store) *Scheduler {
	s := &Scheduler{hub: h, store: st, folder: folder(dir), wake: make(chan struct{}, 1)}
	s.now = func() time.Time { return time.Now().UTC() } // UTC drops the monotonic reading, which stands still in sleep
	s.records, s.damaged = s.folder.load()
	return s
}

// Problems names the schedules that cannot be read or written.
func (s *Scheduler) Problems() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	problems := slices.Clone(s.damaged)
	for _, r := range s.records {
		if r.unsaved != nil {
			problems = append(problems, fmt.Sprintf("cannot save the history of schedule %s: %v", r.ID, r.unsaved))
		}
	}
	return problems
}

// view is a schedule as others may see it, which is without its secret.
func (r *record) view() api.Schedule {
	view := r.Schedule
	view.Secret, view.History = "", slices.Clone(r.History)
	if len(view.History) > 0 { // a skip must not hide the slot that caused it
		view.Last = &view.History[max(0, slices.IndexFunc(view.History, func(slot api.Slot) bool { return slot.Status != api.SlotSkipped }))]
	}
	if r.PausedBy != "" {
		view.Next = nil
	}
	return view
}

func (r *record) setNext(next time.Time) {
	if r.Next = &next; next.IsZero() {
		r.Next = nil
	}
}

// Request asks for a new schedule.
type Request struct {
	// Command is the same in each retry, or empty.
	Command string
	// Asked is all that the caller said, before any default was filled in.
	Asked  any
	Caller string
	// A thread's id is whole. For new threads, the agent and the mode are filled in.
	api.NewSchedule
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// Add makes a schedule, and returns it with its secret.
func (s *Scheduler) Add(request Request) (api.Schedule, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked, err := json.Marshal(request.Asked)
	if err != nil {
		return api.Schedule{}, err
	}
	r := &record{Command: request.Command, Digest: digest(asked)}
	switch i := slices.IndexFunc(s.records, func(old *record) bool { return r.Command != "" && old.Command == r.Command }); {
	case i < 0:
		r.Schedule = api.Schedule{ID: api.NewID(), NewSchedule: request.NewSchedule, CreatedBy: request.Caller, CreatedAt: s.now()}
		if err := s.addLocked(r); err != nil {
			return api.Schedule{}, err
		}
	case s.records[i].Digest != r.Digest:
		return api.Schedule{}, api.Errorf(http.StatusConflict, "the id %q was used for a different command; give each command an id of its own", r.Command)
	default:
		r = s.records[i]
	}
	view := r.view()
	view.Secret = r.Secret
	return view, nil
}

func (s *Scheduler) addLocked(r *record) error {
	if r.Webhook {
		r.Secret = rand.Text()
	}
	if err := r.compile(); err != nil {
		return err
	}
	r.Title = cmp.Or(core.TitleOf(r.Title), core.TitleOf(r.Text))
	switch r.setNext(r.next(r.CreatedAt)); {
	case r.Next == nil && r.At != "":
		return invalid("the time %s has passed; give one that lies ahead", r.At)
	case r.Next == nil && r.Cron != "":
		return invalid("the cron expression %q names no day in the next five years; check its day and month", r.Cron)
	case r.At != "":
		r.At = r.Next.Format(time.RFC3339)
	}
	if r.CreatedBy != "" {
		if err := s.admitLocked(r); err != nil {
			return err
		}
	}
	if len(s.records) >= maxSchedules {
		return api.Errorf(http.StatusConflict, "the limit is %d schedules; remove one with `drover schedule rm`", maxSchedules)
	}
	if err := s.create(r); err != nil {
		_ = s.folder.remove(r.ID) // the first error says more
		return err
	}
	s.records = append(s.records, r)
	s.signal()
	return nil
}

func (s *Scheduler) create(r *record) error {
	for _, attachment := range r.Attachments {
		data, err := s.store.Blob(attachment.Blob)
		if err == nil {
			err = s.folder.keep(r.ID, attachment.Blob, data)
		}
		if err != nil {
			return err
		}
	}
	return s.folder.save(r)
}

// List returns the schedules that the caller may reach.
func (s *Scheduler) List(caller string) []api.Schedule {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := []api.Schedule{}
	for _, r := range s.records {
		if r.reachableBy(caller) {
			s.refreshLocked(r)
			view := r.view()
			view.History = nil
			list = append(list, view)
		}
	}
	return list
}

// with does something to the schedule that a prefix names, and returns it as it then is.
func (s *Scheduler) with(caller, prefix string, do func(*record) error) (api.Schedule, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := slices.DeleteFunc(slices.Clone(s.records), func(r *record) bool {
		return prefix == "" || !strings.HasPrefix(r.ID, prefix) || !r.reachableBy(caller)
	})
	switch {
	case len(found) > 1:
		return api.Schedule{}, api.Errorf(http.StatusConflict, "%q begins several schedules; give more of the id", prefix)
	case len(found) == 0 && caller != "":
		return api.Schedule{}, api.Errorf(http.StatusNotFound, "you have no schedule %.40q; the action list shows yours", prefix)
	case len(found) == 0:
		return api.Schedule{}, api.Errorf(http.StatusNotFound, "there is no schedule %.40q; `drover schedule ls` lists them", prefix)
	}
	s.refreshLocked(found[0])
	if err := do(found[0]); err != nil {
		return api.Schedule{}, err
	}
	return found[0].view(), nil
}

// Get returns a schedule with its whole history.
func (s *Scheduler) Get(prefix string) (api.Schedule, error) {
	return s.with("", prefix, func(*record) error { return nil })
}

// SetPaused pauses or resumes a schedule. One that repeats goes on from its next slot.
func (s *Scheduler) SetPaused(caller, prefix string, paused bool) (api.Schedule, error) {
	return s.with(caller, prefix, func(r *record) error {
		changed := *r
		switch {
		case paused && caller == "":
			changed.PausedBy = api.PausedByPerson
		case paused:
			changed.PausedBy = cmp.Or(r.PausedBy, api.PausedByAgent)
		case r.PausedBy == "":
			return nil
		case caller != "" && r.PausedBy == api.PausedByPerson:
			return api.Errorf(http.StatusForbidden, "a person has paused schedule %s, so only a person can resume it", r.ID)
		default:
			if changed.PausedBy = ""; r.At == "" {
				changed.setNext(r.next(s.now()))
			}
		}
		if err := s.folder.save(&changed); err != nil {
			return err
		}
		*r = changed
		s.signal()
		return nil
	})
}

// Remove deletes a schedule and its history. What it has started goes on.
func (s *Scheduler) Remove(caller, prefix string) (api.Schedule, error) {
	return s.with(caller, prefix, s.removeLocked)
}

func (s *Scheduler) removeLocked(r *record) error {
	if err := s.folder.remove(r.ID); err != nil {
		return err
	}
	s.records = slices.DeleteFunc(s.records, func(other *record) bool { return other == r })
	s.signal()
	return nil
}

// RunNow starts a schedule's work for a person, also while it is paused. The command is the same in each retry, or empty.
func (s *Scheduler) RunNow(ctx context.Context, command, prefix string) (slot api.Slot, err error) {
	_, err = s.with("", prefix, func(r *record) (err error) {
		slot, _, err = s.startLocked(ctx, r, api.Slot{ID: "run-" + digest([]byte(cmp.Or(command, rand.Text()))), At: s.now(), Cause: byPerson}, "")
		s.saveLocked(r)
		return err
	})
	return slot, err
}

// saveLocked stores what has happened, which cannot be taken back if that fails. Run then tries again.
func (s *Scheduler) saveLocked(r *record) {
	r.unsaved = s.folder.save(r)
	s.signal()
}

func (s *Scheduler) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
