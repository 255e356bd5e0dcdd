package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/drover-dev/drover/internal/home"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the hub in the foreground",
		Long: `Runs the hub until Ctrl-C or SIGTERM, which leave the agents working. You need
this only under a service manager: other commands start the hub by themselves.`,
		Args: takes(),
	}
	detached := cmd.Flags().Bool("detached", false, "another command started this hub, and waits for it")
	cmd.Flag("detached").Hidden = true
	replace := cmd.Flags().Bool("replace", false, "take the place of a hub that is running")
	tunnel := tunnelFlag(cmd)
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if err := a.saveTunnel(*tunnel); err != nil {
			return err
		}
		if *replace {
			if err := a.stopHub(ctx); err != nil {
				return err
			}
		}
		err := a.programs.Serve(ctx, a.home, func(url string) {
			if *detached {
				a.leaveStderr()
				return
			}
			_ = a.print(struct {
				URL    string `json:"url"`
				HubPID int    `json:"hubPid"`
			}{url, os.Getpid()}, func() { a.out.printf("The hub listens at %s\n", url) })
		})
		if !errors.Is(err, home.ErrTaken) {
			return err
		}
		if *detached {
			return nil
		}
		return fmt.Errorf("a hub is already running in %s (pid %d); `drover down` stops it", a.home, a.home.Holder(home.Hub).PID)
	})
	return cmd
}

// leaveStderr moves stderr from the starter's pipe, which is about to close, to the log, where a crash can be read.
func (a *app) leaveStderr() {
	for _, path := range []string{a.home.Log(home.Hub), os.DevNull} {
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
			_ = unix.Dup2(int(file.Fd()), unix.Stderr)
			file.Close()
			return
		}
	}
}
