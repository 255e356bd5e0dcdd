package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof"
)

func (a *app) trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let the commands in the project file run",
		Long: "Trust lets Drover run the commands in this project's " + project.Path + `, and prints them. It holds for exactly
this content: after any edit, the file needs trusting again.`,
		Args: takes(),
	}
	base := cmd.Flags().String("base", "", "trust the file that a proof against `REF` goes by, and not the one in the checkout")
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if err := a.personOnly("trust a project file"); err != nil {
			return err
		}
		repo, err := git.Inspect(ctx, ".")
		var f project.File
		if *base != "" {
			f, err = proof.BaseProject(ctx, proof.Options{Machine: proof.Machine{Home: a.home}, Base: *base})
		} else {
			if err != nil { // any folder can be a project
				repo.Top, _ = filepath.Abs(".")
			}
			f, err = project.Load(repo.Top)
		}
		if err != nil {
			return usageError{err}
		} else if f.Content == nil {
			return usagef("there is no %s; drover init drafts one", project.Path)
		}
		folder := cmp.Or(repo.Project, repo.Top)
		if err := project.Trust(a.home, folder, f); err != nil {
			return err
		}
		for _, warning := range f.Warnings {
			a.err.printf("%s %s\n", yellow("warning:"), warning)
		}
		return a.print(struct {
			Project  string   `json:"project"`
			Commands []string `json:"commands"`
		}{folder, append([]string{}, f.Commands()...)}, func() {
			a.out.printf("Trusted %s in %s, with %s.\n", project.Path, folder, plural(len(f.Commands()), "command"))
			for _, command := range f.Commands() {
				a.out.indented("  │ ", command)
			}
		})
	})
	return cmd
}
