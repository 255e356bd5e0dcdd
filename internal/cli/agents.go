package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

const noAgents = "no agent was found; install Claude Code, Codex, OpenCode or Gemini CLI, or list one under `agents` in config.yaml. " +
	"`drover demo` needs none"

func (a *app) agentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "agents",
		Short:   "List the agents, with their models, options and quota",
		Long:    "Lists what --agent, --model and --option take. A * marks a default.",
		Example: "  drover agents\n  drover run --agent claude --model opus --option effort=high \"…\"",
		Args:    takes(),
	}
	fresh := cmd.Flags().Bool("fresh", false, "ask each program again, as after installing or signing in")
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, _ []string) error {
		list, err := hub.Agents(ctx, *fresh)
		if err != nil {
			return err
		}
		if len(list.Agents) == 0 {
			a.err.printf("drover: %s\n", noAgents)
		}
		return a.print(append([]api.Agent{}, list.Agents...), func() {
			for i, agent := range list.Agents {
				if i > 0 {
					a.out.printf("\n")
				}
				printAgent(a.out, agent)
			}
		})
	})
	return cmd
}

func starred(text string, isDefault bool) string {
	if isDefault {
		return text + "*"
	}
	return text
}

func printAgent(s *screen, agent api.Agent) {
	s.printf("%s  %s\n", bold(starred(agent.Name, agent.Default)), dim(strings.TrimSpace("driver "+agent.Driver+"  "+agent.Version)))
	if agent.Problem != "" {
		s.printf("  %s %s\n", red("✗"), agent.Problem)
	}
	for _, note := range agent.Notes {
		s.printf("  %s %s\n", yellow("!"), note)
	}
	for _, quota := range agent.Quota {
		used := "use " + notReported
		if quota.UsedPercent != nil {
			used = fmt.Sprintf("%.0f%% used", *quota.UsedPercent)
		}
		if quota.ResetsAt != nil {
			used += ", resets " + clock(*quota.ResetsAt)
		}
		s.printf("  Quota %s: %s\n", quota.Window, used)
	}
	var rows [][]styled
	for _, model := range agent.Models {
		about := strings.Join(model.Aliases, ", ")
		if model.Custom {
			about = strings.TrimSpace(about + " (custom)")
		}
		options := make([]string, len(model.Options))
		for i, option := range model.Options {
			options[i] = describeOption(option)
		}
		rows = append(rows, []styled{plain(starred(model.Slug, model.Default)), dim(about), plain(strings.Join(options, "  "))})
	}
	s.table("  ", rows)
}

func describeOption(option api.OptionDescriptor) string {
	values := make([]string, len(option.Options))
	for i, value := range option.Options {
		values[i] = starred(value.ID, value.IsDefault)
	}
	if option.Type == "boolean" {
		values = []string{"true", "false"}
	}
	return option.ID + "=" + cmp.Or(strings.Join(values, "|"), "VALUE")
}
