package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
)

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

func completeWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// suggest completes from the hub, if one is running. A press of Tab never starts one, and never shows an error.
func (a *app) suggest(list func(ctx context.Context, hub *api.Client, offer func(word, about string))) ([]string, cobra.ShellCompDirective) {
	var words []string
	if hub, err := a.running(); hub != nil && err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		list(ctx, hub, func(word, about string) {
			words = append(words, harmless(word, "")+"\t"+harmless(brief(about, 60), ""))
		})
	}
	return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) completeThreads(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.suggestThreads(args, api.ThreadQuery{All: true})
}

func (a *app) completeArchived(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.suggestThreads(args, api.ThreadQuery{All: true, Archived: true})
}

func (a *app) completeRuns(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.suggest(func(ctx context.Context, hub *api.Client, offer func(string, string)) {
		if len(args) > 0 {
			thread, _ := hub.Thread(ctx, args[0])
			offer("0", "before the first run")
			for _, run := range thread.Runs {
				offer(strconv.Itoa(run.N), string(run.Status)+": "+run.Result)
			}
		}
	})
}

func (a *app) suggestThreads(args []string, query api.ThreadQuery) ([]string, cobra.ShellCompDirective) {
	return a.suggest(func(ctx context.Context, hub *api.Client, offer func(string, string)) {
		if len(args) == 0 {
			page, _ := hub.Threads(ctx, query)
			for _, thread := range page.Threads {
				offer(thread.ID, thread.Title)
			}
		}
	})
}

func (a *app) completeJobs(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.suggest(func(ctx context.Context, hub *api.Client, offer func(string, string)) {
		if len(args) > 0 {
			thread, _ := hub.Thread(ctx, args[0])
			for _, job := range thread.Jobs {
				offer(job.ID, job.Title)
			}
		}
	})
}

func (a *app) completeAnswer(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return []string{string(api.Allow), string(api.Always), string(api.Deny)}, cobra.ShellCompDirectiveNoFileComp
	}
	return a.suggest(func(ctx context.Context, hub *api.Client, offer func(string, string)) {
		if len(args) == 0 {
			open, _ := hub.Requests(ctx)
			for _, request := range open.Requests {
				offer(request.ID, request.Title)
			}
		}
	})
}

func (a *app) completeAgents(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	c, _ := config.Open(a.home.Config()).Get()
	for _, agent := range c.Candidates() {
		names = append(names, harmless(agent.Name, ""))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeModels(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	chosen := cmd.Flag("agent").Value.String()
	return a.suggest(func(ctx context.Context, hub *api.Client, offer func(string, string)) {
		list, _ := hub.Agents(ctx, false)
		for _, agent := range list.Agents {
			if chosen == "" || agent.Name == chosen {
				for _, model := range agent.Models {
					offer(model.Slug, agent.Name)
				}
			}
		}
	})
}
