package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "diff THREAD",
		Short:             "Print what a thread changed, as a patch that git apply takes",
		Example:           "  drover diff 3fa8\n  drover diff 3fa8 --run 2\n  drover diff 3fa8 | git apply   # from the top of your checkout",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
	}
	var query api.DiffQuery
	cmd.Flags().IntVar(&query.Run, "run", 0, "only what run `N` changed, counting from 1")
	cmd.Flags().BoolVar(&query.Branch, "branch", false, "the files as they are now against the thread's base, whoever changed them")
	cmd.RunE = a.withHub(func(ctx context.Context, hub *api.Client, args []string) error {
		if cmd.Flags().Changed("run") && query.Run < 1 {
			return usagef("runs count from 1")
		}
		patch, err := hub.Diff(ctx, args[0], query)
		if err != nil {
			return err
		}
		if !a.json {
			if len(patch) == 0 {
				a.err.printf("No files changed.\n")
			}
			printPatch(a.out, string(patch))
			return nil
		}
		changes, err := hub.Changes(ctx, args[0], query)
		if err != nil {
			return err
		}
		return a.out.json(struct {
			api.Changes
			Patch string `json:"patch"`
		}{changes, string(patch)})
	})
	return cmd
}

// printPatch is exact for a pipe or a file, which git must be able to apply, and harmless for a terminal.
func printPatch(s *screen, patch string) {
	if s.tty == nil {
		s.write(patch)
		return
	}
	colours := map[byte]string{'+': "32", '-': "31", '@': "36", 'd': "1", 'i': "2"}
	for line := range strings.Lines(patch) {
		s.write(s.paint(colours[line[0]], harmless(strings.TrimSuffix(line, "\n"), "\t")) + "\n")
	}
}
