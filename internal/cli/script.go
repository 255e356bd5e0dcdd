package cli

import (
	"bytes"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) scriptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "script THREAD [NAME]",
		Short: "Run one of the project's scripts in a thread's workspace",
		Long: `Starts a script of .drover/project.yaml, unless it is running, and shows its
output. It keeps running when you leave with Ctrl-C, and the app shows it among
the thread's terminals. PORT is the workspace's own. With no NAME, lists them.`,
		Example:           "  drover script 3fa8 dev\n  drover script 3fa8 dev --stop",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeThreads,
	}
	stop := cmd.Flags().Bool("stop", false, "end the script, or with no NAME all of the thread's")
	detach := cmd.Flags().BoolP("detach", "d", false, "start it, and return at once")
	cmd.MarkFlagsMutuallyExclusive("stop", "detach")
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
		thread, name := args[0], append(args, "")[1]
		if name != "" && !*stop {
			return a.runScript(ctx, hub, thread, name, *detach)
		}
		list, err := hub.Terminals(ctx, thread)
		if err != nil {
			return err
		}
		if *stop {
			return a.stopScripts(ctx, hub, list, name)
		}
		return a.print(list, func() { a.printScripts(list) })
	})
	return cmd
}

func (a *app) printScripts(list api.TerminalList) {
	rows := [][]styled{header("NAME", "STATUS", "COMMAND")}
	for _, script := range list.Scripts {
		state := dim("-")
		for _, t := range list.Terminals {
			if t.Script == script.Name && t.ExitCode == nil {
				state = green("running")
			} else if t.Script == script.Name {
				state = plain(fmt.Sprint("exit ", *t.ExitCode))
			}
		}
		rows = append(rows, []styled{plain(script.Name), state, plain(brief(script.Command, 80))})
	}
	if len(list.Scripts) > 0 {
		a.out.table("", rows)
	}
	if list.Problem != "" {
		a.err.printf("%s\n", paragraph(list.Problem))
	} else if len(list.Scripts) == 0 {
		a.err.printf("No scripts. Add them under scripts in .drover/project.yaml, which `drover init` drafts.\n")
	}
}

func (a *app) stopScripts(ctx context.Context, hub *api.Client, list api.TerminalList, name string) error {
	stopped := []api.Terminal{}
	for _, t := range list.Terminals {
		if t.Script != "" && (name == "" || t.Script == name) && t.ExitCode == nil {
			closed, err := hub.CloseTerminal(ctx, t.ThreadID, t.ID)
			if err != nil {
				return err
			}
			stopped = append(stopped, closed)
		}
	}
	return a.print(stopped, func() {
		for _, t := range stopped {
			a.out.printf("Stopped %s\n", t.Script)
		}
		if len(stopped) == 0 {
			a.err.printf("No such script is running.\n")
		}
	})
}

func (a *app) runScript(ctx context.Context, hub *api.Client, thread, name string, detach bool) error {
	// A script runs what the agent has written, without the approval that its own command would need.
	if err := a.personOnly("start a project's script"); err != nil {
		return err
	}
	terminal, err := hub.OpenTerminal(ctx, thread, api.NewTerminal{Script: name})
	if err != nil {
		return err
	}
	if a.json {
		return a.out.json(terminal)
	}
	how := shellLine("drover", "script", thread, name, "--stop")
	if a.err.printf("%s is running, with PORT=%d. End it with: %s\n", bold(name), terminal.Port, how); detach {
		return nil
	}
	code, err := hub.FollowTerminal(ctx, terminal.ThreadID, terminal.ID, func(output []byte) error {
		// This is a terminal's own output, so its colours pass.
		if a.out.tty == nil {
			output = bytes.ReplaceAll(output, []byte("\r"), nil)
		}
		_, err := a.out.w.Write(output)
		return err
	})
	if a.out.ansi {
		a.out.write("\x1b[0m\x1b[?25h") // the colour and the cursor, as the script may have left them
	}
	switch {
	case ctx.Err() != nil:
		a.err.printf("\n%s keeps running. End it with: %s\n", bold(name), how)
		return nil //nolint:nilerr // leaving is no failure
	case err == nil && code != 0:
		return fmt.Errorf("%s ended with exit code %d", name, code)
	}
	return err
}
