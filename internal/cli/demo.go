package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Take a tour that needs no account",
		Long: `A scripted agent fixes a bug in a sample repository, and delegates a review. It all
happens in a throwaway folder, which is removed afterwards. No model is called.

With --agent claude the real Claude Code CLI plays the same script, against a stub
model, with a throwaway HOME and a fake key.`,
		Example: "  drover demo\n  drover demo --agent claude\n  drover demo --agent claude --program /opt/claude/bin/claude",
		Args:    takes(),
	}
	agent := cmd.Flags().String("agent", "scripted", "the `NAME` of who plays the script: scripted or claude")
	program := cmd.Flags().String("program", "", "the `PATH` of the Claude Code CLI (default: claude, on your PATH)")
	completeFlag(cmd, "agent", completeWords("scripted", "claude"))
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		command, err := demoAgent(*agent, *program)
		if err != nil {
			return err
		}
		return a.demo(ctx, *agent, command)
	})
	return cmd
}

func demoAgent(name, program string) ([]string, error) {
	switch {
	case name == "scripted" && program == "":
		self, err := os.Executable()
		return []string{self, "stub", "agent"}, err
	case name == "scripted":
		return nil, usagef("--program goes with --agent claude")
	case name != "claude":
		return nil, usagef("the demo has no agent %q; choose scripted or claude", name)
	}
	path, err := exec.LookPath(cmp.Or(program, name))
	if err != nil {
		return nil, fmt.Errorf("cannot find Claude Code (%w); name it with --program, or leave out --agent", err)
	}
	path, err = filepath.Abs(path)
	return []string{path}, err
}

func (a *app) demo(ctx context.Context, agent string, command []string) (err error) {
	// A closed terminal or pipe must not end us before we have cleaned up.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	stage, err := demo.Set(agent, command)
	if err != nil {
		return err
	}
	tour := *a
	tour.home, tour.environ, tour.remote, tour.caller = stage.Home, stage.Env, api.Endpoint{}, ""
	defer func() {
		if cleanup := errors.Join(tour.down(context.WithoutCancel(ctx)), stage.Close()); cleanup != nil {
			err = cleanup
		} else if err == nil {
			a.err.printf("\nThe demo has stopped its processes and removed its folder. In a repository of your own, try:\n")
			a.err.printf("  drover doctor\n  drover run \"fix the failing test\"\n")
		}
	}()

	if agent == "claude" {
		a.err.printf("%s The real Claude Code CLI runs, but a stub gives it every reply.\n", bold("The model is scripted."))
	} else {
		a.err.printf("%s No model is called, and its words are written in advance.\n", bold("The agent is scripted."))
	}
	a.err.printf("The hub, the worktree, the commands and the edits are real.\n\n%s\n", bold(`$ drover run "`+demo.Prompt+`"`))
	flags := &messageFlags{timeout: 2 * time.Minute}
	w, err := tour.start(ctx, api.NewThread{Cwd: stage.Repo, NewMessage: api.NewMessage{Text: demo.Prompt}}, flags)
	if err != nil {
		return err
	}
	if err := w.conclude(ctx, flags); err != nil || a.json {
		return err
	}
	a.err.printf("\n%s\n", bold("$ drover diff "+w.thread.ID))
	patch, err := w.hub.Diff(ctx, w.thread.ID, api.DiffQuery{})
	printPatch(a.out, string(patch))
	return err
}
