package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/schedule"
)

// hooksPath is outside the API, since a webhook's sender has a signature and no token.
const hooksPath = "/hooks/"

func (s *server) scheduleRoutes(r huma.API) {
	route(r, "GET /schedules", "listSchedules", "List the schedules", s.listSchedules)
	route(r, "POST /schedules", "addSchedule", "Make a schedule; only this reply has a webhook's secret", s.addSchedule)
	route(r, "GET /schedules/{id}", "getSchedule", "Read a schedule with its history", func(_ context.Context, in *Named) (api.Schedule, error) {
		return s.withURL(s.schedules.Get(in.ID))
	})
	route(r, "POST /schedules/{id}/pause", "pauseSchedule", "Keep a schedule from starting work", func(_ context.Context, in *Named) (api.Schedule, error) {
		return s.withURL(s.schedules.SetPaused("", in.ID, true))
	})
	route(r, "POST /schedules/{id}/resume", "resumeSchedule", "Let a schedule go on", func(_ context.Context, in *Named) (api.Schedule, error) {
		return s.withURL(s.schedules.SetPaused("", in.ID, false))
	})
	route(r, "POST /schedules/{id}/run", "runSchedule", "Start a schedule's work now", func(ctx context.Context, in *stopInput) (api.Slot, error) {
		return s.schedules.RunNow(ctx, in.Key, in.ID)
	})
	route(r, "DELETE /schedules/{id}", "removeSchedule", "Delete a schedule and its history; its threads stay", func(_ context.Context, in *Named) (api.Schedule, error) {
		return s.schedules.Remove("", in.ID)
	})
}

func (s *server) runSchedules(ctx context.Context) {
	// Until the runner has reported, work that ended while the hub was away looks open, and would cost a slot.
	waiting, cancel := context.WithTimeout(ctx, 30*time.Second)
	_ = s.hub.AwaitRunner(waiting, "", true)
	cancel()
	s.schedules.Run(ctx, func(notice api.Notice) { s.sendNotice(ctx, notice, time.Second, 10*time.Second, time.Minute) })
}

func (s *server) withURL(found api.Schedule, err error) (api.Schedule, error) {
	if found.Webhook {
		found.URL = cmp.Or(s.publicURL(), s.url) + hooksPath + found.ID
	}
	return found, err
}

func (s *server) listSchedules(context.Context, *struct{}) (api.ScheduleList, error) {
	list := s.schedules.List("")
	for i := range list {
		list[i], _ = s.withURL(list[i], nil)
	}
	return api.ScheduleList{Schedules: list}, nil
}

// addSchedule fixes the agent and the mode of new threads now, so that a later change of the defaults widens nothing.
func (s *server) addSchedule(ctx context.Context, in *body[api.NewSchedule]) (api.Schedule, error) {
	request := schedule.Request{Command: in.Key, Asked: in.Body, NewSchedule: in.Body}
	runner, err := "", s.hub.Store.CheckBlobs(request.Attachments)
	switch {
	case err != nil:
	case request.ThreadID != "":
		request.ThreadID, runner, err = s.scheduledThread(request.ThreadID)
	case request.Mode == "":
		request.Mode, err = s.defaultMode()
	}
	create := core.Create{ID: api.NewID(), NewThread: api.NewThread{On: request.On, Here: request.Here, NewMessage: request.NewMessage}}
	switch {
	case err != nil:
	case request.ThreadID == "" && s.hub.Destination(create) != "":
		err = s.hub.PlaceNew(ctx, &create)
		request.Agent = create.Agent
	case request.ThreadID == "" || request.Agent != "":
		request.Agent, err = s.hub.ResolveAgent(ctx, runner, request.Agent)
	}
	if err != nil {
		return api.Schedule{}, err
	}
	return s.withURL(s.schedules.Add(request))
}

func (s *server) scheduledThread(prefix string) (id, runner string, err error) {
	found, err := s.hub.Store.Find(prefix)
	var t *core.Thread
	if err == nil {
		t, err = s.hub.Store.State(found.ID)
	}
	if err != nil {
		return "", "", err
	}
	return t.ID, t.Settings.Runner, t.Unarchived()
}

// webhook takes a delivery. Anyone may send one, so the body is bounded in size and time before anything is held for it.
func (s *server) webhook(w http.ResponseWriter, r *http.Request) {
	plain(func(r *http.Request) (api.Delivery, error) {
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(30 * time.Second)) // every listener of ours has deadlines
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxWebhookBytes))
		switch {
		case errors.As(err, new(*http.MaxBytesError)):
			return api.Delivery{}, api.Errorf(http.StatusRequestEntityTooLarge, "the limit is %d KiB for a webhook's body; send a link to the rest", api.MaxWebhookBytes>>10)
		case err != nil:
			return api.Delivery{}, api.Errorf(http.StatusBadRequest, "the body did not arrive whole; send it again")
		case !s.requests.TryRLock():
			return api.Delivery{}, context.Canceled
		}
		defer s.requests.RUnlock()
		_ = control.SetReadDeadline(time.Time{})
		<-s.caughtUp
		return s.schedules.Deliver(r.Context(), r.PathValue("id"), r.Header, body)
	}).ServeHTTP(w, r)
}
