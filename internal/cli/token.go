package cli

import (
	"cmp"
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Print the owner's bearer token for the API",
		Long:    "Prints the token, which stays the same until it is rotated. Whoever has it can run\ncommands as you.",
		Example: `  curl -H "Authorization: Bearer $(drover token)" "$(drover up --json | jq -r .url)/api/v1/threads"`,
		Args:    takes(),
	}
	rotate := cmd.Flags().Bool("rotate", false, "make a new token, refuse the old one, and sign every device out")
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if err := cmp.Or(a.personOnly("print or rotate the token"), a.local("token")); err != nil {
			return err
		}
		read := a.home.Token
		if *rotate {
			read = a.home.RotateToken
		}
		token, err := read()
		if err != nil {
			return err
		}
		if hub, _ := a.running(); *rotate && hub != nil {
			// The hub sees the change at its next request, and then closes the old sign-ins' sockets.
			if _, err := hub.Me(ctx); err != nil && !api.HasStatus(err, http.StatusUnauthorized) {
				a.err.printf("The hub could not be told, so sockets that are open may stay so until `drover restart`: %s\n", err)
			}
		}
		return a.print(struct {
			Token string `json:"token"`
		}{token}, func() { a.out.printf("%s\n", token) })
	})
	return cmd
}
