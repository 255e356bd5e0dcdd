package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/tunnel"
)

func (a *app) upCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "up",
		Short:   "Start the hub in the background, if it is not running",
		Example: "  drover up\n  drover up --tunnel tailscale\n  drover up --tunnel off",
		Args:    takes(),
	}
	tunnel := tunnelFlag(cmd)
	cmd.RunE = action(func(ctx context.Context, _ []string) error { return a.up(ctx, *tunnel) })
	return cmd
}

func (a *app) up(ctx context.Context, tunnel string) error {
	if err := a.saveTunnel(tunnel); err != nil {
		return err
	}
	hub, err := a.connect(ctx)
	if err != nil {
		return err
	}
	var up struct {
		api.Status
		PublicURL string `json:"publicUrl,omitempty"`
	}
	if up.Status, err = hub.Status(ctx); err != nil {
		return err
	}
	if tunnel != "" {
		// The hub makes a link only once its tunnel is as the config says.
		link, err := hub.NewLink(ctx, api.NewLink{NewDevice: api.NewDevice{Access: api.AccessRead}})
		if err != nil {
			return err
		}
		if address, _, _ := strings.Cut(link.URL, "/signin"); tunnel != noTunnel {
			up.PublicURL = address
		}
	}
	return a.print(up, func() {
		a.out.printf("The hub listens at %s (pid %d)\n", up.URL, up.HubPID)
		if up.PublicURL != "" {
			a.out.printf("The tunnel ends at %s, and `drover pair` signs a device in there\n", up.PublicURL)
		}
	})
}

const noTunnel = "off"

func tunnelFlag(cmd *cobra.Command) *string {
	spec := cmd.Flags().String("tunnel", "", "reach the hub from elsewhere `THROUGH` tailscale, cloudflare or ssh:HOST[:PORT]; lasts until it is set to off")
	completeFlag(cmd, "tunnel", completeWords("tailscale", "cloudflare", "ssh:", noTunnel))
	return spec
}

// saveTunnel puts the value of --tunnel in the config, since any later command may start the next hub.
func (a *app) saveTunnel(spec string) error {
	if spec == "" {
		return nil
	}
	if err := a.local("--tunnel"); err != nil {
		return err
	}
	if spec == noTunnel {
		return config.Open(a.home.Config()).Set([]string{"tunnel"}, nil)
	}
	if _, err := tunnel.Parse(spec); err != nil {
		return usageError{fmt.Errorf("--%w", err)}
	}
	if err := a.personOnly("open a tunnel"); err != nil {
		return err
	}
	if err := config.Open(a.home.Config()).Set([]string{"tunnel"}, spec); err != nil {
		return err
	}
	a.err.printf("The tunnel is saved in %s; `drover up --tunnel off` ends it.\n", a.home.Config())
	return nil
}
