package server

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

// Keyed is the header of every command.
type Keyed struct {
	Key string `header:"Idempotency-Key" maxLength:"200" doc:"The command's id. A retry with it gets the first result"`
}

func (k Keyed) key(parts ...any) hub.Key {
	if k.Key == "" {
		return hub.Key{}
	}
	return hub.NewKey("api/"+k.Key, parts...)
}

// Named is the path of a thread or a request.
type Named struct {
	ID string `path:"id" doc:"An id, or a unique prefix of one"`
}

type body[T any] struct {
	Keyed
	Body T
}

type namedBody[T any] struct {
	Named
	Keyed
	Body T
}

func (s *server) create(ctx context.Context, in *body[api.NewThread]) (api.Thread, error) {
	receipt, err := s.hub.Once(ctx, in.key("create", in.Body), func() (hub.Command, error) {
		return s.newThread(ctx, core.Create{NewThread: in.Body})
	})
	if err != nil {
		return api.Thread{}, err
	}
	return s.hub.Store.Thread(receipt.ThreadID)
}

// newThread fills in a new thread's ids and defaults.
func (s *server) newThread(ctx context.Context, create core.Create) (hub.Command, error) {
	if !filepath.IsAbs(create.Cwd) {
		return hub.Command{}, api.Errorf(http.StatusBadRequest, "cwd must be an absolute path, unlike %.200q", create.Cwd)
	}
	mode, err := s.defaultMode()
	if err == nil {
		err = s.hub.Store.CheckBlobs(create.Attachments)
	}
	create.ID, create.MessageID, create.Cwd, create.Mode = api.NewID(), api.NewID(), filepath.Clean(create.Cwd), cmp.Or(create.Mode, mode)
	create.On = s.hub.Destination(create)
	here := &link.Resolve{Agent: create.Agent, Cwd: create.Cwd, Base: create.Base}
	switch {
	case err != nil:
	case create.On != "":
		if _, err = hub.Ask[any](ctx, s.hub, link.Read{Folder: here}); err == nil {
			err = s.hub.PlaceNew(ctx, &create)
		}
	case create.Runner != "": // a fork
		create.Agent, err = s.hub.ResolveAgent(ctx, create.Runner, create.Agent)
	default:
		create.Agent, err = hub.Ask[string](ctx, s.hub, link.Read{Resolve: here})
	}
	return hub.Command{Input: create, Receipt: api.Receipt{ThreadID: create.ID}}, err
}

// defaultMode fails while the config is broken, since no run could start.
func (s *server) defaultMode() (api.Mode, error) {
	settings, err := s.config.Get()
	if err != nil {
		return "", api.Errorf(http.StatusConflict, "%v\nMend the config and try again; nothing was sent", err)
	}
	return settings.DefaultMode, nil
}

// command does something to the thread that a prefix names.
func (s *server) command(ctx context.Context, key hub.Key, prefix string, build func(*hub.Command) error) (api.Receipt, error) {
	return s.hub.Once(ctx, key, func() (_ hub.Command, err error) {
		thread := store.Found{ID: prefix}
		if len(prefix) != api.IDLength { // the writer refuses a whole id that names nothing
			thread, err = s.hub.Store.Find(prefix)
		}
		command := hub.Command{Thread: thread.ID, Receipt: api.Receipt{ThreadID: thread.ID}}
		if err == nil {
			err = build(&command)
		}
		return command, err
	})
}

func just(input core.Input) func(*hub.Command) error {
	return func(command *hub.Command) error {
		command.Input = input
		return nil
	}
}

func (s *server) send(ctx context.Context, in *namedBody[api.NewMessage]) (api.Receipt, error) {
	return s.command(ctx, in.key("send", in.ID, in.Body), in.ID, func(command *hub.Command) error {
		command.Receipt.MessageID = api.NewID()
		command.Input = core.Send{ID: command.Receipt.MessageID, NewMessage: in.Body}
		_, err := s.defaultMode()
		if err == nil && in.Body.Agent != "" {
			var t *core.Thread
			if t, err = s.hub.Store.State(command.Thread); err == nil {
				_, err = s.hub.ResolveAgent(ctx, t.Settings.Runner, in.Body.Agent)
			}
		}
		return cmp.Or(err, s.hub.Store.CheckBlobs(in.Body.Attachments))
	})
}

type stopInput struct {
	Named
	Keyed
}

func (s *server) stop(ctx context.Context, in *stopInput) (api.Receipt, error) {
	return s.command(ctx, in.key("stop", in.ID), in.ID, just(core.Stop{}))
}

func (s *server) resume(ctx context.Context, in *namedBody[*api.Resume]) (api.Receipt, error) {
	return s.command(ctx, in.key("resume", in.ID, in.Body), in.ID, just(core.Resume(*cmp.Or(in.Body, &api.Resume{}))))
}

type stopJobInput struct {
	Named
	Keyed
	Job string `path:"job"`
}

func (s *server) stopJob(ctx context.Context, in *stopJobInput) (api.Receipt, error) {
	return s.command(ctx, in.key("stopJob", in.ID, in.Job), in.ID, just(core.StopJob{Job: in.Job}))
}

func (s *server) answer(ctx context.Context, in *namedBody[api.Answer]) (api.Receipt, error) {
	return s.hub.Once(ctx, in.key("answer", in.ID, in.Body), func() (hub.Command, error) {
		request, err := s.hub.Store.Request(in.ID)
		input := core.Answer{Request: request.ID, Answer: in.Body}
		return hub.Command{Thread: request.ThreadID, Input: input, Receipt: api.Receipt{ThreadID: request.ThreadID}}, err
	})
}
