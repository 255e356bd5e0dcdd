package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/service"
)

func (a *app) serviceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service [install|uninstall]",
		Short: "Keep the hub running, as a systemd or launchd user service",
		Long: `Installs a service that starts the hub at login and after a crash, with the PATH
that you have now. Run it again when that has changed. Restarting or stopping the
service leaves agents working.`,
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{"install", "uninstall"},
	}
	onlyPrint := cmd.Flags().Bool("print", false, "print the service's file, and change nothing")
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		unit, err := a.service()
		if err := cmp.Or(a.local("service"), a.personOnly("change the service"), err); err != nil {
			return err
		}
		said := "There is no service any more, and agents work on. The next command starts the hub.\n"
		switch {
		case *onlyPrint:
			said = unit.Text
		case len(args) > 0 && args[0] == "uninstall":
			err = unit.Uninstall(ctx)
		default:
			if _, err := config.Open(a.home.Config()).Get(); err != nil {
				return fmt.Errorf("nothing was installed, because a hub could not start: %w", err)
			}
			err = a.throughService(ctx, unit.Install)
			said = fmt.Sprintf("Installed %s. The hub listens at %s\n%s", unit.File, a.home.Holder(home.Hub).URL, unit.Advice)
			if a.ownHub() != nil {
				said = fmt.Sprintf("Installed %s. It keeps this machine's runner going.\n%s", unit.File, unit.Advice)
			}
		}
		if err != nil {
			return err
		}
		return a.print(struct {
			Name      string `json:"name"`
			File      string `json:"file"`
			Text      string `json:"text"`
			Installed bool   `json:"installed"`
		}{unit.Name, unit.File, unit.Text, unit.Installed()}, func() { a.out.printf("%s", paragraph(said)) })
	})
	return cmd
}

func (a *app) service() (service.Service, error) {
	self, err := os.Executable()
	if err != nil {
		return service.Service{}, err
	}
	// A package manager's link outlives the version that it leads to.
	if link, err := exec.LookPath("drover"); err == nil {
		if target, _ := filepath.EvalSymlinks(link); target == self {
			self = link
		}
	}
	return service.For(runtime.GOOS, self, string(a.home), os.Getenv)
}

// throughService has the service manager start a hub, and waits until that one listens.
func (a *app) throughService(ctx context.Context, start func(context.Context) error) error {
	before := a.home.Holder(home.Hub).PID
	if err := start(ctx); err != nil {
		return err
	}
	const limit = stopLimit + 20*time.Second
	up, err := poll(ctx, limit, func() bool {
		hub := a.home.Holder(home.Hub)
		return hub.PID != before && (hub.URL != "" || hub.PID != 0 && a.ownHub() != nil) // in a home that has joined, none listens
	})
	if !up && err == nil {
		err = fmt.Errorf("the service has started no hub after %v; `drover serve --replace` shows why", limit)
	}
	return err
}
