package server

import (
	"context"
	"io"
	"net/http"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/tools"
	"github.com/drover-dev/drover/internal/link"
)

type mcpInput struct {
	Keyed
	Cwd    string `query:"cwd" required:"true" doc:"The folder that the agent works in"`
	Caller string `query:"caller" required:"true" maxLength:"200" doc:"Any id that stays the same for one of its conversations"`
}

// mcp serves the tools to an agent that Drover does not run. Its tasks hang from a thread that stands for it.
func (s *server) mcp(w http.ResponseWriter, r *http.Request, in *mcpInput) error {
	message, err := readBody(r, api.MaxBodyBytes, "a message; put long text in a file")
	if err != nil {
		return err
	}
	caller := tools.Caller{ID: in.Key, Outside: true, Thread: func(ctx context.Context) (string, error) {
		receipt, err := s.hub.Once(ctx, hub.NewKey("outside/"+in.Caller+"/"+in.Cwd), func() (hub.Command, error) {
			return s.newThread(ctx, core.Create{Outside: true, NewThread: api.NewThread{Cwd: in.Cwd, Here: true, Title: "Tasks from an outside agent"}})
		})
		return receipt.ThreadID, err
	}}
	reply, err := s.tools.Serve(r.Context(), caller, link.ToolHeader(r.Header), message)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", reply.ContentType)
	w.WriteHeader(reply.Status)
	_, err = io.WriteString(w, reply.Body)
	return err
}

// importID is the id of the one command that adopts a conversation, so that its receipt names the thread.
func importID(agent, conversation string) string { return "import/" + agent + "/" + conversation }

func (s *server) conversations(ctx context.Context, _ *struct{}) (api.ConversationList, error) {
	list, err := hub.Ask[api.ConversationList](ctx, s.hub, link.Read{Conversations: true})
	for i, conversation := range list.Conversations {
		receipt, err := s.hub.Store.Receipt(importID(conversation.Agent, conversation.ID))
		if err != nil {
			return list, err
		}
		if receipt != nil {
			list.Conversations[i].ThreadID = receipt.ThreadID
		}
	}
	return list, err
}

func (s *server) adopt(ctx context.Context, in *body[api.Import]) (api.Thread, error) {
	receipt, err := s.hub.Once(ctx, hub.NewKey(importID(in.Body.Agent, in.Body.ID)), func() (_ hub.Command, err error) {
		input := core.Import{ID: api.NewID()}
		if input.Mode, err = s.defaultMode(); err == nil {
			input.Transcript, err = hub.Ask[link.Transcript](ctx, s.hub, link.Read{Transcript: &in.Body})
		}
		return hub.Command{Input: input, Receipt: api.Receipt{ThreadID: input.ID}}, err
	})
	if err != nil {
		return api.Thread{}, err
	}
	return s.hub.Store.Thread(receipt.ThreadID)
}
