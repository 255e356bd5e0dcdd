// Package cli is the drover command. It has one file for each subcommand, and reaches the hub only through package api.
package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
)

// Programs are the parts of the binary that the CLI runs but may not import.
type Programs struct {
	// Serve runs the hub until ctx ends, calling ready once it listens. It fails with home.ErrTaken if there is one.
	Serve func(ctx context.Context, h home.Home, ready func(url string)) error
	// Runner runs the runner until ctx ends. It fails with home.ErrTaken if there is one.
	Runner func(ctx context.Context, h home.Home) error
	// Down holds every thread, and ends the runner and its agents. The hub has already stopped.
	Down func(ctx context.Context, h home.Home) error
}

// app is what the commands share.
type app struct {
	programs Programs
	home     home.Home
	remote   api.Endpoint // from DROVER_URL and DROVER_TOKEN; each part overrides the home's
	caller   string       // the thread whose agent is calling, if one is
	json     bool
	environ  []string // what a hub that we start inherits

	in       *os.File
	out, err *screen
}

// Main runs the command in os.Args, and returns its exit code.
func Main(programs Programs) int {
	a := &app{
		programs: programs,
		remote:   api.Endpoint{URL: os.Getenv("DROVER_URL"), Token: os.Getenv("DROVER_TOKEN")},
		caller:   os.Getenv(home.ThreadVariable),
		environ:  os.Environ(),
		in:       os.Stdin, out: newScreen(os.Stdout), err: newScreen(os.Stderr),
	}
	var err error
	if a.home, err = home.Locate(); err != nil && a.remote.URL == "" {
		a.err.printf("drover: %s\n", err)
		return exitFailed
	}
	return a.execute(context.Background(), os.Args[1:])
}

const overview = `Drover runs your coding agents, many at a time, each in a git worktree of its own.

Start with "drover run" in a repository. The work goes on in the background when
you close the terminal, and "drover wait" picks it up again. THREAD is an id from
"drover ls", or the start of one.`

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:  "drover",
		Long: overview,
		Example: `  drover demo                          # a tour that needs no account
  drover run "fix the failing test"    # a new thread for this folder
  drover send 3fa8 "now add a test"    # its next message
  drover merge 3fa8                    # take its changes`,
		Version:       api.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          action(func(ctx context.Context, _ []string) error { return a.open(ctx, "", false) }),
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print only JSON on stdout")
	root.SetOut(a.out.w)
	root.SetErr(a.err.w)
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Work:", a.runCommand(), a.sendCommand(), a.waitCommand(), a.answerCommand(), a.stopCommand(), a.resumeCommand(),
		a.importCommand(), a.scriptCommand())
	group("Prove:", a.proveCommand(), a.auditCommand(), a.compareCommand(), a.initCommand(), a.trustCommand())
	group("Land:", a.reviewCommand(), a.revertCommand(), a.forkCommand(), a.mergeCommand(), a.prCommand())
	group("Keep:", a.renameCommand(), a.archiveCommand(), a.unarchiveCommand(), a.rmCommand(), a.exportCommand(), a.backupCommand())
	group("Look:", a.openCommand(), a.lsCommand(), a.showCommand(), a.diffCommand(), a.searchCommand(),
		a.eventsCommand(), a.usageCommand(), a.agentsCommand())
	group("From elsewhere:", a.scheduleCommand(), a.pairCommand(), a.devicesCommand(), a.runnerCommand(), a.serviceCommand())
	group("The hub:", a.statusCommand(), a.doctorCommand(), a.upCommand(), a.restartCommand(), a.downCommand(),
		a.serveCommand(), a.tokenCommand(), a.mcpCommand())
	root.AddCommand(a.demoCommand(), a.stubCommand(), a.versionCommand())
	return root
}

// The exit codes.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitRequest = 3
)

// exit ends a command that has already said why.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit ", int(e)) }

// usageError is a wrong call.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// actionError marks what a command returned, apart from cobra's own complaints about the command line.
type actionError struct{ error }

func (e actionError) Unwrap() error { return e.error }

// The causes with which signals end a command's context.
var (
	errInterrupted = errors.New("interrupted")
	errTerminated  = errors.New("terminated")
)

// action adapts a command to cobra. Its context ends at the first SIGINT or SIGTERM; a second ends the process.
func action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, cancel := context.WithCancelCause(cmd.Context())
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		var listener sync.WaitGroup
		listener.Go(func() {
			defer signal.Stop(signals)
			select {
			case s := <-signals:
				cancel(map[os.Signal]error{os.Interrupt: errInterrupted, syscall.SIGTERM: errTerminated}[s])
			case <-ctx.Done():
			}
		})
		defer listener.Wait()
		defer cancel(nil)
		if err := run(ctx, args); err != nil {
			return actionError{err}
		}
		return nil
	}
}

// withHub is action for a command that needs the hub, and starts it if need be.
func (a *app) withHub(run func(ctx context.Context, hub *api.Client, args []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		hub, err := a.connect(ctx)
		if err != nil {
			return err
		}
		return run(ctx, hub, args)
	})
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	var code exit
	var refusal *api.Error
	switch {
	case err == nil && a.out.failed != nil:
		a.err.printf("drover: %s\n", a.out.failed)
		return exitFailed
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	}
	a.err.printf("%s %s\n", red("drover:"), paragraph(strings.TrimSpace(err.Error())))
	wrongCall := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	switch {
	case !errors.As(err, new(actionError)):
		a.err.printf("See: %s --help\n", cmd.CommandPath())
		return exitUsage
	case errors.As(err, new(usageError)), errors.As(err, &refusal) && slices.Contains(wrongCall, refusal.Status):
		return exitUsage
	}
	return exitFailed
}

// takes checks that a command got one argument for each name, none of them empty.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(names[len(args):], " and "))
		case len(args) > len(names) && slices.Contains(names, "PROMPT"):
			return fmt.Errorf("%s takes one PROMPT; put it in quotes", cmd.Name())
		case len(args) > len(names):
			return fmt.Errorf("%s does not take %q", cmd.Name(), args[len(names)])
		}
		for i, arg := range args {
			if arg == "" && names[i] != "PROMPT" { // attachments can stand in for a prompt
				return fmt.Errorf("%s is empty", names[i])
			}
		}
		return nil
	}
}

// print writes a command's result: as JSON with --json, and otherwise for people.
func (a *app) print(value any, human func()) error {
	if a.json {
		return a.out.json(value)
	}
	human()
	return nil
}
