package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) forkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork THREAD [PROMPT]",
		Short: "Start a new thread from another's files and conversation",
		Long: `Makes a thread in a worktree of its own, with the files and the conversation that
THREAD had after a run. THREAD stays as it is. The agent, model and mode carry
over unless you choose others. With no PROMPT, it prints the new id and nothing runs.

` + waitingHelp,
		Example: `  drover fork 3fa8 "try it with a channel instead"
  drover fork 3fa8 --run 1 --agent codex "take it from here"`,
		Args: func(cmd *cobra.Command, args []string) error {
			return takes([]string{"THREAD", "PROMPT"}[:min(max(len(args), 1), 2)]...)(cmd, args)
		},
		ValidArgsFunction: a.completeThreads,
	}
	var fork api.Fork
	run := cmd.Flags().Int("run", 0, "start from just after run `N` (default: the last); 0 is before the first")
	cmd.Flags().StringVar(&fork.Title, "title", "", "the new thread's `TITLE` (default: the same)")
	completeFlag(cmd, "run", a.completeRuns)
	flags := a.messageFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, args []string) (err error) {
		if *run < 0 {
			return usagef("--run cannot be negative; 0 is before the first run")
		}
		if cmd.Flags().Changed("run") {
			fork.Run = run
		}
		// Without a prompt the other flags still count, so the thread's id stands in for one while they are read.
		if fork.NewMessage, err = flags.message(ctx, args[len(args)-1], a.in); err != nil {
			return err
		}
		if len(args) == 1 {
			fork.Text = ""
		}
		w, err := a.fork(ctx, args[0], fork, flags)
		if err != nil {
			return err
		}
		if fork.Text == "" && len(fork.Attachments)+len(flags.attach) == 0 {
			a.err.printf("%s\n", dim("Forked into "+w.thread.Cwd+". Go on with: drover send "+w.thread.ID+` "…"`))
			return a.print(w.thread, func() { a.out.printf("%s\n", w.thread.ID) })
		}
		return w.conclude(ctx, flags)
	})
	return cmd
}

func (a *app) fork(ctx context.Context, id string, fork api.Fork, flags *messageFlags) (*watcher, error) {
	hub, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	source, err := hub.Thread(ctx, id)
	if err != nil {
		return nil, err
	}
	if fork.Mode, err = a.permittedMode(ctx, hub, cmp.Or(fork.Mode, source.Mode), ""); err != nil {
		return nil, err
	}
	if fork.Attachments, err = flags.upload(ctx, hub); err != nil {
		return nil, err
	}
	late, cancel := sending(ctx)
	defer cancel()
	thread, err := hub.Fork(late, source.ID, fork)
	if err != nil {
		return nil, err
	}
	w := a.newWatcher(hub, thread)
	w.owner = true
	page, err := hub.Items(late, thread.ID, 0, 0)
	for _, item := range page.Items {
		if item.Run == 0 && item.Kind != api.ItemNotice { // what it has inherited is not shown again
			w.timeline.floor, w.timeline.newest = item.N, item.N
		}
	}
	return w, err
}
