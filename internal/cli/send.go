package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send THREAD PROMPT",
		Short: "Send a thread its next message, and stream it until it settles",
		Long: `Sends a message, which waits in the inbox if the thread is busy. It also releases
a thread that was stopped. A choice of agent, model, option or mode lasts until
it is changed. A PROMPT of "-" is read from stdin. Ctrl-C stops the thread.

` + waitingHelp,
		Example: `  drover send 3fa8 "now add a test"
  drover send 3fa8 --steer "leave the parser alone"
  drover send 3fa8 --agent codex "review what was done so far"`,
		Args:              takes("THREAD", "PROMPT"),
		ValidArgsFunction: a.completeThreads,
	}
	steer := cmd.Flags().Bool("steer", false, "join the open run instead of waiting for it")
	flags := a.messageFlags(cmd)
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		message, err := flags.message(ctx, args[1], a.in)
		if err != nil {
			return err
		}
		message.Steer = *steer
		w, err := a.attach(ctx, args[0])
		if err != nil {
			return err
		}
		if err := w.send(ctx, message, flags); err != nil {
			if a.json {
				err = errors.Join(err, a.out.json(w.thread))
			}
			return err
		}
		return w.conclude(ctx, flags)
	})
	return cmd
}

func (w *watcher) send(ctx context.Context, message api.NewMessage, flags *messageFlags) (err error) {
	if err := w.personOnly("release a thread from its proof"); err != nil && message.Prove != nil && !*message.Prove && w.thread.Prove {
		return err
	}
	if message.Mode, err = w.permittedMode(ctx, w.hub, message.Mode, w.thread.Mode); err != nil {
		return err
	}
	if message.Attachments, err = flags.upload(ctx, w.hub); err != nil {
		return err
	}
	late, cancel := sending(ctx)
	defer cancel()
	receipt, err := w.hub.Send(late, w.thread.ID, message)
	if err != nil {
		return err
	}
	w.owner, w.message = true, receipt.MessageID
	if !message.Steer && w.thread.Status != api.ThreadIdle && w.thread.Status != api.ThreadWaiting {
		w.err.printf("%s\n", dim("Queued: the thread is "+string(w.thread.Status)+"."))
	}
	if flags.detach {
		return w.read(late)
	}
	return nil
}
