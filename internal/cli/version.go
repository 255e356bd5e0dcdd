package cli

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  takes(),
		RunE: action(func(context.Context, []string) error {
			return a.print(struct {
				Version string `json:"version"`
			}{version()}, func() { a.out.printf("drover %s\n", version()) })
		}),
	}
}
