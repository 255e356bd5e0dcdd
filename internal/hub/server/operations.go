package server

import (
	"cmp"
	"context"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// begin starts an operation on the thread that a prefix names. Build is given the ids of both.
func (s *server) begin(ctx context.Context, key hub.Key, prefix string, build func(thread, id string) (core.Input, error)) (api.Receipt, error) {
	return s.command(ctx, key, prefix, func(command *hub.Command) error {
		t, err := s.hub.Store.State(command.Thread)
		if err == nil {
			err = s.hub.Reachable(ctx, t.Settings.Runner)
		}
		if err != nil {
			return err
		}
		command.Receipt.OperationID = api.NewID()
		command.Input, err = build(command.Thread, command.Receipt.OperationID)
		return err
	})
}

// operate is begin, and waits for the outcome.
func (s *server) operate(ctx context.Context, key hub.Key, prefix string, build func(thread, id string) (core.Input, error)) (api.Operation, error) {
	receipt, err := s.begin(ctx, key, prefix, build)
	if err != nil {
		return api.Operation{}, err
	}
	return s.hub.Outcome(ctx, receipt)
}

func (s *server) merge(ctx context.Context, in *namedBody[*api.Merge]) (api.Merged, error) {
	done, err := s.operate(ctx, in.key("merge", in.ID, in.Body), in.ID, func(thread, id string) (core.Input, error) {
		return core.Merge{ID: id, Merge: *cmp.Or(in.Body, &api.Merge{})}, s.arrive(ctx, thread)
	})
	return *cmp.Or(done.Merged, &api.Merged{}), err
}

func (s *server) publish(ctx context.Context, in *namedBody[*api.NewPullRequest]) (api.PullRequest, error) {
	done, err := s.operate(ctx, in.key("publish", in.ID, in.Body), in.ID, func(thread, id string) (core.Input, error) {
		t, err := s.hub.Store.State(thread)
		if err != nil {
			return nil, err
		}
		publish := link.Publish{NewPullRequest: *cmp.Or(in.Body, &api.NewPullRequest{})}
		if publish.Body == "" {
			publish.Body, err = s.hub.Store.Whole(t.Answer.Text, t.Answer.Blob)
		}
		if t.Proof != nil && t.Proof.Tree != "" && err == nil {
			publish.Proof = new(api.Proof)
			*publish.Proof, err = s.hub.Store.Proof(thread)
		}
		return core.Publish{ID: id, Publish: publish}, err
	})
	return *cmp.Or(done.PullRequest, &api.PullRequest{}), err
}

func (s *server) edit(ctx context.Context, in *namedBody[api.Edit]) (api.Receipt, error) {
	return s.command(ctx, in.key("edit", in.ID, in.Body), in.ID, just(core.Edit(in.Body)))
}

// Queued is the path of a message in an inbox.
type Queued struct {
	Named
	Keyed
	Message string `path:"message"`
}

type editInboxInput struct {
	Queued
	Body api.InboxEdit
}

func (s *server) editInbox(ctx context.Context, in *editInboxInput) (api.Receipt, error) {
	input := core.EditInbox{Message: in.Message, InboxEdit: in.Body}
	return s.command(ctx, in.key("editInbox", in.ID, input), in.ID, just(input))
}

func (s *server) dropMessage(ctx context.Context, in *Queued) (api.Receipt, error) {
	return s.command(ctx, in.key("dropMessage", in.ID, in.Message), in.ID, just(core.EditInbox{Message: in.Message, Drop: true}))
}
