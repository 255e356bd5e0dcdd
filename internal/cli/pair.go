package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) pairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pair",
		Short: "Sign a phone or another computer in",
		Long: `Prints a link and its QR code. It signs one browser in, within ten minutes. A
device with full access can run commands as you. "drover devices" lists them.`,
		Example: `  drover pair --tunnel tailscale
  drover pair --read-only --name "Wall screen"
  drover pair --token --name laptop       # for DROVER_TOKEN there`,
		Args: takes(),
	}
	var wanted api.NewLink
	cmd.Flags().StringVar(&wanted.Name, "name", "", "the device's `NAME` in the list")
	cmd.Flags().StringVar(&wanted.URL, "url", "", "the hub's `ADDRESS` as the device reaches it")
	readOnly := cmd.Flags().Bool("read-only", false, "let it watch threads, and nothing else")
	token := cmd.Flags().Bool("token", false, "print a bearer token for a program, and no link")
	tunnel := tunnelFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("url", "tunnel", "token")
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if err := a.personOnly("sign a device in"); err != nil {
			return err
		}
		if err := a.saveTunnel(*tunnel); err != nil {
			return err
		}
		hub, err := a.connect(ctx)
		if err != nil {
			return err
		}
		if *readOnly {
			wanted.Access = api.AccessRead
		}
		if *token {
			device, err := hub.NewDevice(ctx, wanted.NewDevice)
			if err != nil {
				return err
			}
			return a.print(device, func() { a.out.printf("%s\n", device.Token) })
		}
		wanted.URL = cmp.Or(wanted.URL, a.remote.URL)
		link, err := hub.NewLink(ctx, wanted)
		if err != nil {
			return err
		}
		return a.print(link, func() {
			if link.Local {
				a.err.printf("This address works only on this machine, or at the far end of an ssh tunnel. For a phone, add\n--tunnel tailscale, --tunnel cloudflare, or --url with the address of your proxy.\n")
			} else {
				a.err.qr(link.QR)
			}
			a.out.printf("%s\n", link.URL)
			a.err.printf("It signs one browser in, until %s.\n", clock(link.ExpiresAt))
		})
	})
	return cmd
}

// qr draws two rows of a code on each line. Without colours it takes the background to be dark.
func (s *screen) qr(rows []string) {
	const margin = 4
	dark := func(x, y int) int {
		if min(x, y) < 0 || max(x, y) >= len(rows) || x >= len(rows[y]) || rows[y][x] != '1' {
			return 0
		}
		return 1
	}
	for y := -margin; y < len(rows)+margin; y += 2 {
		var line strings.Builder
		for x := -margin; x < len(rows)+margin; x++ {
			line.WriteString([]string{"█", "▀", "▄", " "}[2*dark(x, y)+dark(x, y+1)])
		}
		s.printf("%s\n", styled{"38;5;231;48;5;16", line.String()})
	}
}
