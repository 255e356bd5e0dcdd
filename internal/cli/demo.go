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
	"github.com/drover-dev/drover/internal/proof"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Take a tour that needs no account",
		Long: `A scripted agent fixes a bug in a sample repository, and delegates a review. Drover
proves the fix, and audits that proof. On a terminal with a display, the web app then
opens on a few more threads, until Ctrl-C. It all happens in a throwaway folder, which
is removed afterwards. No model is called.

With --agent claude the real Claude Code CLI plays the same script, against a stub
model, with a throwaway HOME and a fake key.`,
		Example: "  drover demo\n  drover demo --serve\n  drover demo --agent claude\n  drover demo --agent claude --program /opt/claude/bin/claude",
		Args:    takes(),
	}
	agent := cmd.Flags().String("agent", "scripted", "the `NAME` of who plays the script: scripted or claude")
	program := cmd.Flags().String("program", "", "the `PATH` of the Claude Code CLI (default: claude, on your PATH)")
	noOpen := cmd.Flags().Bool("no-open", false, "do not open the web app")
	serve := cmd.Flags().Bool("serve", false, "print a link to the web app, and keep it up until Ctrl-C")
	completeFlag(cmd, "agent", completeWords("scripted", "claude"))
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		command, err := demoAgent(*agent, *program)
		if err != nil {
			return err
		}
		_, noBrowser := browserCommand()
		open := !*noOpen && !*serve && !a.json && a.caller == "" && a.out.tty != nil && noBrowser == nil
		return a.demo(ctx, *agent, command, func(ctx context.Context, tour *watcher) error {
			if !open && !*serve {
				return nil
			}
			return tour.showApp(ctx, !open)
		})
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

func (a *app) demo(ctx context.Context, agent string, command []string, finale func(context.Context, *watcher) error) (err error) {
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
	a.err.printf("The hub, the worktree, the commands and the edits are real.\n\n%s\n", bold(`$ drover run --prove "`+demo.Prompt+`"`))
	flags := &messageFlags{timeout: 2 * time.Minute}
	w, err := tour.start(ctx, api.NewThread{Cwd: stage.Repo, NewMessage: api.NewMessage{Text: demo.Prompt, Prove: new(true)}}, flags)
	if err != nil {
		return err
	}
	if err = w.conclude(ctx, flags); err == nil && !a.json {
		err = w.showEvidence(ctx)
	}
	if err != nil {
		return err
	}
	return finale(ctx, w)
}

// showEvidence prints the demo's change, and audits its proof.
func (w *watcher) showEvidence(ctx context.Context) error {
	w.err.printf("\n%s\n", bold("$ drover diff "+w.thread.ID))
	patch, err := w.hub.Diff(ctx, w.thread.ID, api.DiffQuery{})
	if err != nil {
		return err
	}
	printPatch(w.out, string(patch))
	proven, err := w.hub.Proof(ctx, w.thread.ID)
	if err != nil {
		return err
	}
	w.err.printf("\n%s\n", bold("$ drover audit BUNDLE --rerun"))
	audit, err := w.audit(ctx, proof.AuditOptions{Dir: w.thread.Cwd, Bundle: proven.Bundle, Rerun: true}, "")
	if err != nil {
		return err
	}
	return w.app.conclude(audit, audit.Verdict, func() { printChecks(w.out, audit) })
}

// showApp starts more threads in the demo's project, and serves the web app until ctx ends.
func (w *watcher) showApp(ctx context.Context, onlyPrint bool) error {
	for _, thread := range demo.Others(w.thread.Project) {
		if _, err := w.hub.CreateThread(ctx, thread); err != nil {
			return err
		}
	}
	w.err.printf("\n%s\n", bold("$ drover open"))
	if err := w.open(ctx, w.thread.ID, onlyPrint); err != nil {
		return err
	}
	w.err.printf("A few more scripted threads are at work there. Ctrl-C ends the demo.\n")
	<-ctx.Done()
	return nil
}
