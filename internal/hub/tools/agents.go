package tools

import (
	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/link"
)

const agentsDescription = "List the agents that a task can go to, with their models and each model's options."

// maxModels keeps an agent that offers hundreds of models from filling the caller's context.
const maxModels = 30

type agentOutput struct {
	Agent      string        `json:"agent"`
	Problem    string        `json:"problem,omitempty"`
	Models     []modelOutput `json:"models,omitempty"`
	MoreModels int           `json:"moreModels,omitempty"`
}

type modelOutput struct {
	Model   string              `json:"model"`
	Default bool                `json:"default,omitempty"`
	Options map[string][]string `json:"options,omitempty"`
}

func (c *call) agents(struct{}) ([]agentOutput, error) {
	list, err := hub.Ask[api.AgentList](c.ctx, c.hub, link.Read{Agents: &link.Agents{}})
	out := make([]agentOutput, len(list.Agents))
	for i, agent := range list.Agents {
		out[i] = agentOutput{Agent: agent.Name, Problem: agent.Problem}
		for _, model := range agent.Models {
			if len(out[i].Models) >= maxModels && !model.Default && !model.Custom {
				out[i].MoreModels++
				continue
			}
			options := map[string][]string{}
			for _, option := range model.Options {
				options[option.ID] = []string{"true", "false"}
				for j, value := range option.Options {
					options[option.ID] = append(options[option.ID][:j], value.ID)
				}
			}
			out[i].Models = append(out[i].Models, modelOutput{Model: model.Slug, Default: model.Default, Options: options})
		}
	}
	return out, err
}
