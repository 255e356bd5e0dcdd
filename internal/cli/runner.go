package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) runnerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runner",
		Short: "Add other machines for threads to work on",
		Long: `Another machine joins by dialling the hub's one port. Threads go there with
"drover run --on", their code follows by git, and their branch comes back.`,
		Example: `  drover runner invite --name big --label gpu    # here
  drover runner join LINK                        # there
  drover run --on gpu "make the training test pass"`,
		Args: takes(),
		RunE: a.withHub(a.listRunners),
	}
	cmd.AddCommand(
		a.inviteCommand(), a.joinCommand(),
		&cobra.Command{Use: "ls", Short: "List the runners", Args: takes(), RunE: a.withHub(a.listRunners)},
		a.drainCommand(), a.labelCommand(), a.removeRunnerCommand(),
		&cobra.Command{ // how the hub starts its machine's runner
			Use: "serve", Hidden: true, Args: takes(),
			RunE: action(func(ctx context.Context, _ []string) error { return a.programs.Runner(ctx, a.home) }),
		},
	)
	return cmd
}

func (a *app) listRunners(ctx context.Context, hub *api.Client, _ []string) error {
	list, err := hub.Runners(ctx)
	if err != nil {
		return err
	}
	return a.print(list.Runners, func() { printRunners(a.out, list.Runners...) })
}

func printRunners(s *screen, runners ...api.Runner) {
	rows := [][]styled{header("NAME", "STATUS", "THREADS", "LABELS")}
	for _, r := range runners {
		state := green("connected")
		switch {
		case r.Removed:
			state = red("half removed; run rm again")
		case !r.Connected:
			state = red("unreachable")
		case r.Draining && r.Threads == 0:
			state = yellow("drained")
		case r.Draining:
			state = yellow("draining")
		}
		rows = append(rows, []styled{plain(r.Name), state, plain(fmt.Sprint(r.Threads)), plain(strings.Join(r.Labels, ", "))})
	}
	s.table("", rows)
}

func (a *app) inviteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print a link with which one machine can join",
		Long: `The link works once, within an hour. A machine that has joined gets the code of
the threads that you send there, and its agents can delegate to your other machines.`,
		Args: takes(),
	}
	var wanted api.NewRunner
	cmd.Flags().StringVar(&wanted.Name, "name", "", "the runner's `NAME` (default: its host name)")
	cmd.Flags().StringSliceVar(&wanted.Labels, "label", nil, "a `LABEL` that --on can ask for (repeats)")
	cmd.Flags().StringVar(&wanted.URL, "url", "", "the hub's `ADDRESS` as that machine reaches it")
	tunnel := tunnelFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("url", "tunnel")
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if err := a.personOnly("let a machine join"); err != nil {
			return err
		}
		if err := a.saveTunnel(*tunnel); err != nil {
			return err
		}
		hub, err := a.connect(ctx)
		if err != nil {
			return err
		}
		if wanted.URL == "" {
			wanted.URL = a.remote.URL
		}
		invite, err := hub.InviteRunner(ctx, wanted)
		if err != nil {
			return err
		}
		return a.print(invite, func() {
			a.out.printf("%s\n", invite.URL)
			a.err.printf("On the other machine, run `drover runner join LINK` before %s.\n", clock(invite.ExpiresAt))
			if invite.Local {
				a.err.printf("This address works only on this machine, or at the far end of an ssh tunnel. Add --tunnel or --url for another.\n")
			}
		})
	})
	return cmd
}

func (a *app) editRunner(edit func(args []string) api.RunnerEdit) func(*cobra.Command, []string) error {
	return a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
		if err := a.personOnly("change a runner"); err != nil {
			return err
		}
		runner, err := hub.EditRunner(ctx, args[0], edit(args))
		if err != nil {
			return err
		}
		return a.print(runner, func() { printRunners(a.out, runner) })
	})
}

func (a *app) drainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drain RUNNER", Short: "Give a runner no new threads, and let those that it has go on", Args: takes("RUNNER")}
	off := cmd.Flags().Bool("off", false, "let it take new threads again")
	cmd.RunE = a.editRunner(func([]string) api.RunnerEdit { return api.RunnerEdit{Draining: new(!*off)} })
	return cmd
}

func (a *app) labelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "label RUNNER [LABEL]...", Short: "Replace a runner's labels", Args: cobra.MinimumNArgs(1),
		RunE: a.editRunner(func(args []string) api.RunnerEdit { return api.RunnerEdit{Labels: new(args[1:])} }),
	}
}

func (a *app) removeRunnerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rm RUNNER",
		Short: "Revoke a runner's credential, and move its threads to others",
		Long: `Its threads keep their conversations, and the files as of their last run that came
back. The machine ends its agents as soon as it reaches the hub, and not before.`,
		Args: takes("RUNNER"),
	}
	var how api.RunnerRemoval
	cmd.Flags().BoolVar(&how.GiveUp, "give-up", false, "also if threads there have not settled, or have work that has not come back")
	cmd.Flags().StringVar(&how.To, "to", "", "move them to this `RUNNER` or label (default any)")
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
		if err := a.personOnly("remove a runner"); err != nil {
			return err
		}
		removed, err := hub.RemoveRunner(ctx, args[0], how)
		if err != nil {
			return err
		}
		return a.print(removed, func() {
			a.out.printf("Removed %s\n", removed.Name)
			for _, id := range slices.Sorted(maps.Keys(removed.Moved)) {
				a.out.printf("Thread %s is now on %s\n", id, removed.Moved[id])
			}
		})
	})
	return cmd
}
