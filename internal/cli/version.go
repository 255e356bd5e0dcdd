package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  takes(),
		RunE: action(func(context.Context, []string) error {
			return a.print(struct {
				Version string `json:"version"`
			}{api.Version()}, func() { a.out.printf("drover %s\n", api.Version()) })
		}),
	}
}
