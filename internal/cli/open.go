package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/process"
)

func (a *app) openCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open [THREAD]",
		Short: "Open the web app, signed in",
		Long:  "Opens the app in your browser, or in the one that BROWSER names. Where there is\nnone, it prints a link that signs in once.",
		Args:  cobra.MaximumNArgs(1),
	}
	onlyPrint := cmd.Flags().Bool("print", false, "print the link, and open nothing")
	cmd.RunE = action(func(ctx context.Context, args []string) error { return a.open(ctx, strings.Join(args, ""), *onlyPrint) })
	return cmd
}

// open opens the app, at a thread if one is named.
func (a *app) open(ctx context.Context, thread string, onlyPrint bool) error {
	if err := a.personOnly("sign in to the app"); err != nil {
		return err
	}
	hub, err := a.connect(ctx)
	if err != nil {
		return err
	}
	address := hub.Endpoint().URL
	link, err := hub.NewLink(ctx, api.NewLink{URL: address, Thread: thread})
	if err != nil {
		return err
	}
	if !onlyPrint && !a.json {
		if err = a.browse(link.URL); err == nil {
			a.out.printf("Drover is open in your browser, at %s\n", address)
			return nil
		}
		a.err.printf("Cannot open a browser: %s. This link signs one in, once:\n", err)
	}
	return a.print(link, func() { a.out.printf("%s\n", link.URL) })
}

func browserCommand() ([]string, error) {
	opener := strings.Fields(os.Getenv("BROWSER"))
	switch {
	case len(opener) > 0:
	case runtime.GOOS == "darwin" && os.Getenv("SSH_CONNECTION") == "":
		opener = []string{"open"}
	case os.Getenv("WSL_DISTRO_NAME") != "":
		opener = []string{"rundll32.exe", "url.dll,FileProtocolHandler"}
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		opener = []string{"xdg-open"}
	default:
		return nil, errors.New("there is no display")
	}
	return opener, nil
}

func (a *app) browse(link string) error {
	opener, err := browserCommand()
	if err != nil {
		return err
	}
	cmd := exec.Command(opener[0], append(opener[1:], link)...)
	exited, err := process.Detach(cmd)
	if err != nil {
		return err
	}
	select {
	case <-exited:
		if !cmd.ProcessState.Success() {
			return fmt.Errorf("%s ended with %s", opener[0], cmd.ProcessState)
		}
	case <-time.After(time.Second): // it has become the browser
	}
	return nil
}
