package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) devicesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the browsers and programs that are signed in",
		Args:  takes(),
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, _ []string) error {
			list, err := hub.Devices(ctx)
			if err != nil {
				return err
			}
			return a.print(list.Devices, func() {
				if len(list.Devices) == 0 {
					a.err.printf("No devices. Sign one in with `drover open` or `drover pair`.\n")
					return
				}
				rows := [][]styled{header("ID", "ACCESS", "SIGNED IN", "SEEN", "NAME")}
				for _, d := range list.Devices {
					rows = append(rows, []styled{plain(d.ID), plain(string(d.Access)), dim(ago(d.CreatedAt)), dim(ago(d.LastSeenAt)), plain(d.Name)})
				}
				a.out.table("", rows)
			})
		}),
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "rm DEVICE",
		Aliases: []string{"revoke"},
		Short:   "Sign a device out, and close its sockets",
		Long:    "Signs one device out. \"drover token --rotate\" signs them all out.",
		Args:    takes("DEVICE"),
		RunE: a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
			if err := a.personOnly("sign a device out"); err != nil {
				return err
			}
			device, err := hub.RevokeDevice(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(device, func() { a.out.printf("Signed out %s (%s)\n", device.ID, device.Name) })
		}),
	})
	return cmd
}
