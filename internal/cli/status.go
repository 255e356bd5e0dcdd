package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Say what is running and what waits for you; starts nothing",
		Example: "  drover status\n  drover status --json | jq -r .url",
		Args:    takes(),
		RunE:    action(func(ctx context.Context, _ []string) error { return a.status(ctx) }),
	}
}

func (a *app) status(ctx context.Context) error {
	hub, err := a.running()
	if err != nil {
		return err
	}
	status := api.Status{HubPID: a.home.Holder(home.Hub).PID, RunnerPID: a.home.Holder(home.Runner).PID, Threads: []api.ThreadSummary{}}
	var open api.RequestList
	if hub != nil {
		ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Second, errors.New("the hub does not answer; `drover restart` replaces it"))
		defer cancel()
		if status, err = hub.Status(ctx); err != nil {
			return err
		}
		if open, err = hub.Requests(ctx); err != nil {
			return err
		}
	}
	joined, _ := a.home.Membership()
	if joined != nil && hub == nil && a.home.Holder(home.Runner).URL == "" {
		status.Problems = append(status.Problems, "This machine is not connected to its hub. `drover runner join` starts a runner that is not running, "+
			"and `drover runner join LINK` gives it the hub's new address.")
	}
	return a.print(status, func() {
		process := func(pid int) styled {
			if pid == 0 {
				return plain("not running")
			}
			return green(fmt.Sprint("pid ", pid))
		}
		first := []styled{dim("Hub"), process(status.HubPID), plain(status.URL)}
		if joined != nil && hub == nil {
			first = []styled{dim("Joined"), plain(joined.Hub + " as " + joined.Name)}
		}
		a.out.table("", [][]styled{first, {dim("Runner"), process(status.RunnerPID)}})
		if status.Version != "" && status.Version != api.Version() {
			a.out.printf("%s The hub is %s and this command is %s; `drover restart` updates it\n", yellow("!"), status.Version, api.Version())
		}
		for _, problem := range status.Problems {
			a.out.printf("%s %s\n", red("✗"), paragraph(problem))
		}
		if len(status.Threads) > 0 {
			a.out.printf("\n")
			printThreads(a.out, status.Threads)
		}
		for _, request := range open.Requests {
			printRequest(a.out, request, "Thread "+request.ThreadID)
			a.out.printf("  %s\n", answerHint(request))
		}
	})
}
