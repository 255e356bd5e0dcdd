package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/project"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Draft the project file from what is in the repository",
		Long:  "Init writes " + project.Path + ": how a fresh worktree is set up, the project's scripts, and what a proof must show.",
		Args:  takes(),
		RunE: action(func(ctx context.Context, _ []string) error {
			repo, err := git.Inspect(ctx, ".")
			if err != nil {
				return usageError{err}
			}
			draft, err := project.Draft(ctx, repo.Top)
			if err != nil {
				return err
			}
			return a.writeDraft(filepath.Join(repo.Top, project.Path), draft, "Read it, run drover trust, and commit it.")
		}),
	}
}
