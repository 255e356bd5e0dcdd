package tools

import (
	"cmp"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/link"
)

const agentsDescription = "List the agents that a task can go to, with their models and each model's options."

// maxModels keeps an agent that offers hundreds of models from filling the caller's context.
const maxModels = 30

type agentOutput struct {
	Agent      string        `json:"agent"`
	Runner     string        `json:"runner,omitempty"`
	Labels     []string      `json:"labels,omitempty"`
	Problem    string        `json:"problem,omitempty"`
	Models     []modelOutput `json:"models,omitempty"`
	MoreModels int           `json:"moreModels,omitempty"`
}

type modelOutput struct {
	Model   string              `json:"model"`
	Default bool                `json:"default,omitempty"`
	Options map[string][]string `json:"options,omitempty"`
}

// agents lists those of the caller's runner in full, and those of the others that take tasks by name alone.
func (c *call) agents(struct{}) ([]agentOutput, error) {
	out, err := c.agentsOf(c.Runner)
	runners, listErr := c.hub.Runners()
	for i, runner := range runners.Runners {
		name := runner.Name
		if i == 0 {
			name = ""
		}
		if name == c.Runner || !runner.Connected || runner.Draining {
			continue
		}
		theirs, _ := c.agentsOf(name) // one that has just gone takes no task
		for _, agent := range theirs {
			out = append(out, agentOutput{Agent: agent.Agent, Runner: runner.Name, Labels: runner.Labels, Problem: agent.Problem})
		}
	}
	return out, cmp.Or(err, listErr)
}

func (c *call) agentsOf(runner string) ([]agentOutput, error) {
	list, err := hub.Ask[api.AgentList](c.ctx, c.hub, link.Read{Runner: runner, Agents: &link.Agents{}})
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
