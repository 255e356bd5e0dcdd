package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) scheduleCommand() *cobra.Command {
	list := a.withHub(func(ctx context.Context, hub *api.Client, _ []string) error {
		list, err := hub.Schedules(ctx)
		if err != nil {
			return err
		}
		return a.print(list.Schedules, func() { a.printSchedules(list.Schedules) })
	})
	cmd := &cobra.Command{
		Use:     "schedule",
		Aliases: []string{"schedules"},
		Short:   "Send a prompt at set times, or for each signed webhook",
		Long: `Schedules run while the hub does; "drover service" keeps it running. Each slot runs
once. One that comes while the last is still at work is skipped. After a sleep the
newest missed slot runs, if it is less than a day late. SCHEDULE is an id from
"drover schedule ls", or the start of one.`,
		Args: takes(),
		RunE: list,
		PersistentPreRunE: action(func(context.Context, []string) error {
			return a.personOnly("reach every schedule (its own are in the tool schedule_task)")
		}),
	}
	cmd.AddCommand(
		a.scheduleAddCommand(),
		&cobra.Command{Use: "ls", Short: "List the schedules, with how each last went", Args: takes(), RunE: list},
		scheduleVerb(a, "show", "Show a schedule and its history", (*api.Client).Schedule, a.printSchedule),
		scheduleVerb(a, "pause", "Start no more work; what has started goes on", (*api.Client).PauseSchedule, func(s api.Schedule) {
			a.out.printf("Paused %s (%s)\n", s.ID, s.Title)
		}),
		scheduleVerb(a, "resume", "Go on from the next slot", (*api.Client).ResumeSchedule, func(s api.Schedule) {
			a.out.printf("Resumed %s (%s). Next: %s\n", s.ID, s.Title, describeNext(s))
		}),
		scheduleVerb(a, "run", "Start the work now, and print its thread's id", (*api.Client).RunSchedule, func(slot api.Slot) {
			a.out.printf("%s\n", slot.ThreadID)
			a.err.printf("%s\n", dim(strings.TrimSpace(slot.Note+" Follow it with: drover wait "+slot.ThreadID)))
		}),
		scheduleVerb(a, "rm", "Delete a schedule and its history; its threads stay", (*api.Client).RemoveSchedule, func(s api.Schedule) {
			a.out.printf("Removed %s (%s)\n", s.ID, s.Title)
		}),
	)
	return cmd
}

// scheduleVerb is a subcommand that makes one call about one schedule.
func scheduleVerb[T any](a *app, name, short string, call func(*api.Client, context.Context, string) (T, error), human func(T)) *cobra.Command {
	return &cobra.Command{
		Use: name + " SCHEDULE", Short: short, Args: takes("SCHEDULE"), ValidArgsFunction: a.completeSchedules,
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
			reply, err := call(hub, ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(reply, func() { human(reply) })
		}),
	}
}

func (a *app) completeSchedules(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.suggest(func(ctx context.Context, hub *api.Client, offer func(string, string)) {
		if len(args) == 0 {
			list, _ := hub.Schedules(ctx)
			for _, s := range list.Schedules {
				offer(s.ID, s.Title)
			}
		}
	})
}

func (a *app) scheduleAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add (--cron EXPR | --every TIME | --at TIME | --webhook) PROMPT",
		Short: "Make a schedule",
		Long: `Each slot starts a new thread for this folder, as "drover run" does, or with
--thread sends a message, as "drover send" does. Nobody may be there to answer a
request, so consider --unattended and --timeout. A PROMPT of "-" is read from stdin.`,
		Example: `  drover schedule add --cron "0 9 * * mon-fri" --tz Europe/Berlin "update the dependencies"
  drover schedule add --every 30m --thread 3fa8 "see whether CI has passed"
  drover schedule add --at 02:00 --unattended --timeout 1h --budget 5usd - < task.md
  drover schedule add --webhook --mode plan "triage this issue"`,
		Args:              takes("PROMPT"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var body api.NewSchedule
	cmd.Flags().StringVar(&body.Cron, "cron", "", "at the times of a cron `EXPR`: five fields, or a name such as @daily")
	cmd.Flags().StringVar(&body.Every, "every", "", "at an interval of this `TIME`, such as 30m or 1d")
	cmd.Flags().StringVar(&body.At, "at", "", "once, at this `TIME`: 09:00, \"2030-01-31 09:00\", RFC 3339, or a delay such as 2h")
	cmd.Flags().BoolVar(&body.Webhook, "webhook", false, "for each signed delivery; prints the address and the secret")
	cmd.Flags().StringVar(&body.TimeZone, "tz", "", "the time `ZONE` of --cron and --at, such as Europe/Berlin (default: the hub's)")
	cmd.Flags().StringVar(&body.ThreadID, "thread", "", "send to this `THREAD`, instead of starting new ones")
	cmd.Flags().BoolVar(&body.Here, "here", false, "work in this folder itself, not in a new worktree")
	cmd.Flags().StringVar(&body.Base, "base", "", "start each worktree from this git `REF` (default HEAD)")
	cmd.Flags().StringVar(&body.On, "on", "", "start each thread on this `RUNNER`: a name, a label, or any")
	cmd.Flags().StringVar(&body.Title, "title", "", "the `TITLE` of the schedule and its threads (default: from the prompt)")
	cmd.MarkFlagsOneRequired("cron", "every", "at", "webhook")
	cmd.MarkFlagsMutuallyExclusive("cron", "every", "at", "webhook")
	cmd.MarkFlagsMutuallyExclusive("thread", "here", "base")
	cmd.MarkFlagsMutuallyExclusive("thread", "here", "on")
	completeFlag(cmd, "thread", func(cmd *cobra.Command, _ []string, word string) ([]string, cobra.ShellCompDirective) {
		return a.completeThreads(cmd, nil, word)
	})
	flags := a.messageFlags(cmd)
	cmd.Flags().Lookup("detach").Hidden = true // a schedule's work always is
	cmd.RunE = action(func(ctx context.Context, args []string) (err error) {
		flags.detach = false
		if body.NewMessage, err = flags.message(ctx, args[0], a.in); err != nil {
			return err
		}
		if flags.timeout > 0 {
			body.Timeout = strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(flags.timeout.String())
		}
		if !cmd.Flags().Changed("thread") {
			if body.Cwd, err = os.Getwd(); err != nil {
				return err
			}
		}
		hub, err := a.connect(ctx)
		if err != nil {
			return err
		}
		if body.Attachments, err = flags.upload(ctx, hub); err != nil {
			return err
		}
		made, err := hub.AddSchedule(ctx, body)
		if err != nil {
			return err
		}
		return a.print(made, func() { a.printAdded(made) })
	})
	return cmd
}
