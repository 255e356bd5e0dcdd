package server

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

func (s *server) status(context.Context, *struct{}) (status api.Status, err error) {
	status = api.Status{URL: s.url, HubPID: os.Getpid(), RunnerPID: s.home.Holder(home.Runner).PID, Version: api.Version()}
	if _, err := s.config.Get(); err != nil {
		status.Problems = append(status.Problems, err.Error())
	}
	if problem := s.hub.Problem(); problem != "" {
		status.Problems = append(status.Problems, problem)
	}
	if problem := s.runner.problem.Load(); problem != nil {
		status.Problems = append(status.Problems, *problem)
	}
	status.Problems = append(status.Problems, s.schedules.Problems()...)
	status.Threads, err = s.hub.Store.Live()
	return status, err
}

type threadsInput struct {
	Limit    int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
	Before   int64  `query:"before" minimum:"0" doc:"The next of the page before"`
	Project  string `query:"project" doc:"Only the threads of this folder"`
	Parent   string `query:"parent" doc:"The children of this thread, instead of the roots"`
	All      bool   `query:"all" doc:"Children as well as roots"`
	Archived bool   `query:"archived" doc:"The archived and removed threads, instead of the others"`
}

func (s *server) threads(_ context.Context, in *threadsInput) (api.ThreadPage, error) {
	query := store.ThreadQuery{Project: in.Project, All: in.All, Archived: in.Archived, Before: in.Before, Limit: in.Limit}
	if in.Parent != "" {
		parent, err := s.hub.Store.Find(in.Parent)
		if err != nil {
			return api.ThreadPage{}, err
		}
		query.Parent = parent.ID
	}
	return s.hub.Store.Threads(query)
}

func (s *server) thread(_ context.Context, in *Named) (api.Thread, error) {
	found, err := s.hub.Store.Find(in.ID)
	if err != nil {
		return api.Thread{}, err
	}
	return s.hub.Store.Thread(found.ID)
}

type pageInput struct {
	Named
	Limit  int `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Before int `query:"before" minimum:"0" doc:"The next of the page that follows"`
}

func (s *server) runs(_ context.Context, in *pageInput) (api.RunPage, error) {
	found, err := s.hub.Store.Find(in.ID)
	if err != nil {
		return api.RunPage{}, err
	}
	return s.hub.Store.Runs(found.ID, in.Before, in.Limit)
}

func (s *server) items(w http.ResponseWriter, _ *http.Request, in *pageInput) error {
	found, err := s.hub.Store.Find(in.ID)
	if err != nil {
		return err
	}
	page, err := s.hub.Store.Items(found.ID, in.Before, in.Limit)
	if err != nil {
		return err
	}
	next := ""
	if page.Next != 0 {
		next = fmt.Sprintf(`"next":%d,`, page.Next)
	}
	_, err = fmt.Fprintf(w, `{"items":[%s],%s"seq":%d}`, bytes.Join(page.Items, []byte(",")), next, page.Seq)
	return err
}

func (s *server) openRequests(context.Context, *struct{}) (list api.RequestList, err error) {
	list.Requests, err = s.hub.Store.Requests()
	return list, err
}

func (s *server) request(_ context.Context, in *Named) (api.Request, error) {
	return s.hub.Store.Request(in.ID)
}

type agentsInput struct {
	Fresh  bool   `query:"fresh" doc:"Ask each agent again, instead of using what it said before"`
	Runner string `query:"runner" default:"local" doc:"The runner whose agents are meant"`
}

func (s *server) agents(ctx context.Context, in *agentsInput) (api.AgentList, error) {
	runner, err := s.hub.Roster.Find(cmp.Or(in.Runner, api.LocalRunner))
	if err != nil {
		return api.AgentList{}, err
	}
	return hub.Ask[api.AgentList](ctx, s.hub, link.Read{Runner: runner.Name, Agents: &link.Agents{Fresh: in.Fresh}})
}

type usageInput struct {
	By    []string `query:"by" enum:"day,project,agent,model" doc:"What to group by"`
	Since string   `query:"since" format:"date" doc:"The first day, as YYYY-MM-DD"`
}

func (s *server) usage(_ context.Context, in *usageInput) (api.Usage, error) {
	return s.hub.Store.Usage(in.Since, in.By)
}
