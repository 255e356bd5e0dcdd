package runner

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// conversations lists what the agents keep, less the conversations in Drover's own worktrees.
func (as *agents) conversations() api.ConversationList {
	list := api.ConversationList{Conversations: []api.Conversation{}}
	for _, a := range as.existing() {
		importer, can := as.drivers[a.Driver].(agent.Importer)
		program, err := as.program(a)
		if !can || err != nil {
			continue
		}
		found, err := importer.Conversations(program)
		if err != nil {
			as.r.log.Warn("cannot list conversations", "agent", a.Name, "error", err)
		}
		for _, conversation := range found {
			if conversation.Agent = a.Name; !strings.HasPrefix(conversation.Cwd, as.r.home.Path("worktrees")+"/") {
				list.Conversations = append(list.Conversations, conversation)
			}
		}
	}
	slices.SortFunc(list.Conversations, func(a, b api.Conversation) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return list
}

func (as *agents) transcript(ctx context.Context, which api.Import) (link.Transcript, error) {
	a, err := as.find(ctx, which.Agent)
	if err != nil {
		return link.Transcript{}, err
	}
	importer, can := as.drivers[a.Driver].(agent.Importer)
	if !can {
		return link.Transcript{}, api.Errorf(http.StatusBadRequest, "conversations of %s cannot be imported; `drover import` lists the ones that can", a.Name)
	}
	program, err := as.program(a)
	if err != nil {
		return link.Transcript{}, err
	}
	transcript, err := importer.Transcript(program, which.ID)
	if err != nil {
		return transcript, api.Errorf(http.StatusNotFound, "%v", err)
	}
	transcript.Agent = a.Name
	return transcript, nil
}
