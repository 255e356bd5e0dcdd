package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/access"
	"github.com/drover-dev/drover/internal/hub/roster"
	"github.com/drover-dev/drover/internal/link"
)

func (s *server) machineRoutes(r huma.API) {
	route(r, "GET /runners", "listRunners", "List the machines that threads can work on", s.runners)
	route(r, "POST /runners/invites", "inviteRunner", "Make a link that lets one machine join", s.invite)
	route(r, "PATCH /runners/{name}", "editRunner", "Drain a runner, or change its labels", s.editRunner)
	route(r, "DELETE /runners/{name}", "removeRunner", "Revoke a runner's credential, and move its threads to others", s.removeRunner)
	stream[api.Reran](r, "POST /runners/{name}/rerun", "rerun", "Gather a proof's evidence afresh on a runner; `drover audit --on` makes the body", "application/json", s.rerun)
	stream[string](r, "GET /metrics", "metrics", "Read the hub's metrics, for Prometheus", "text/plain; version=0.0.4; charset=utf-8", s.metrics)
}

func (s *server) runners(context.Context, *struct{}) (api.RunnerList, error) { return s.hub.Runners() }

func (s *server) invite(ctx context.Context, in *struct{ Body api.NewRunner }) (api.Invite, error) {
	address, err := s.reachableAt(ctx, in.Body.URL)
	if err != nil {
		return api.Invite{}, err
	}
	invite, err := s.hub.Roster.Invite(callerOf(ctx).Valid, access.Origin(address), in.Body)
	invite.Local = config.Loopback(address.Hostname())
	return invite, err
}

// join answers a machine that has an invite, and no token yet.
func (s *server) join(r *http.Request) (api.Runner, error) {
	var join api.Join
	if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, 4<<10)).Decode(&join); err != nil {
		return api.Runner{}, api.Errorf(http.StatusBadRequest, "this address is for `drover runner join`")
	}
	runner, err := s.hub.Join(join)
	if !errors.Is(err, access.ErrUnknown) {
		return runner, err
	}
	if r.Header.Set("Authorization", join.Code); s.failures.TooMany(r) { // which tells guesses apart by their headers
		return runner, api.Errorf(http.StatusTooManyRequests, "too many wrong invites have come from this address; a right one still works")
	}
	return runner, api.Errorf(http.StatusUnauthorized, "this invite has been used or has expired, or the hub was restarted; get a new one from `drover runner invite`")
}

// connectRunner takes the runners' sockets.
func (s *server) connectRunner(w http.ResponseWriter, r *http.Request) {
	if !s.hub.Switch.Knows(r) && s.failures.TooMany(r) {
		http.Error(w, "too many wrong tokens have come from this address", http.StatusTooManyRequests)
		return
	}
	s.hub.Switch.ServeHTTP(w, r)
}

// NamedRunner is the path of a runner.
type NamedRunner struct {
	Name string `path:"name"`
}

type editRunnerInput struct {
	NamedRunner
	Body api.RunnerEdit
}

func (s *server) editRunner(_ context.Context, in *editRunnerInput) (api.Runner, error) {
	if err := s.hub.Roster.Edit(in.Name, in.Body); err != nil {
		return api.Runner{}, err
	}
	list, err := s.hub.Runners()
	for _, runner := range list.Runners {
		if runner.Name == in.Name {
			return runner, err
		}
	}
	return api.Runner{}, err
}

type removeRunnerInput struct {
	NamedRunner
	api.RunnerRemoval
}

func (s *server) removeRunner(ctx context.Context, in *removeRunnerInput) (api.RunnerRemoved, error) {
	in.To = cmp.Or(in.To, api.AnyRunner)
	return s.hub.Remove(ctx, in.Name, in.RunnerRemoval)
}

func (s *server) rerun(w http.ResponseWriter, r *http.Request, in *NamedRunner) error {
	runner, _, err := s.hub.Place(r.Context(), api.NewID(), in.Name, hub.NoAgent)
	if err != nil {
		return err
	}
	body, err := readBody(r, api.MaxRerunBytes, "the files of a rerun; run `drover audit` on that machine")
	if err != nil {
		return err
	}
	var rerun api.Rerun
	if err := json.Unmarshal(body, &rerun); err != nil {
		return api.Errorf(http.StatusBadRequest, "the body is no Rerun: %v", err)
	}
	proof, err := hub.Ask[api.Proof](r.Context(), s.hub, link.Read{Runner: runner, Rerun: &rerun})
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(api.Reran{Runner: roster.Shown(runner), Proof: proof})
}
