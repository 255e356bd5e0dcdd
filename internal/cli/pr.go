package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) prCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pr THREAD",
		Short: "Push a thread's work, and open or update its pull request",
		Long: `Commits the thread's work, pushes its branch, and opens a pull request on GitHub,
Forgejo or Gitea, with the sign-in that gh or git already has. Run it again to push
more work. It never forces. If the thread has a proof of these files, the body gives
the verdict, and the bundle is pushed too.

With --watch, a failed check or a review comment wakes the agent, in the thread's
mode. Anyone who can comment can write that text.`,
		Example:           "  drover pr 3fa8\n  drover pr 3fa8 --watch --title \"Fix the parser\" --body - < body.md",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
	}
	var pull api.NewPullRequest
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&pull.Title, "title", "", "its `TITLE` (default: the thread's)")
	flags.StringVar(&pull.Body, "body", "", "its `TEXT`, or - for stdin (default: the thread's last answer)")
	flags.StringVar(&pull.Into, "into", "", "the `BRANCH` that it is for (default: the one that the thread started from)")
	flags.StringVar(&pull.Remote, "remote", "", "the git `REMOTE` (default: where git would push)")
	flags.BoolVar(&pull.Carried, "carried", false, carriedUsage)
	watch := flags.Bool("watch", false, "wake the thread on a failed check or a comment; --watch=false ends that")
	cmd.RunE = a.forPerson("push a thread's work", func(ctx context.Context, hub *api.Client, args []string) (err error) {
		if flags.Changed("watch") {
			pull.Watch = watch
		}
		if pull.Body, err = readText(ctx, pull.Body, a.in); err != nil {
			return err
		}
		opened, err := hub.PullRequest(ctx, args[0], pull)
		if err != nil {
			return err
		}
		return a.print(opened, func() {
			a.printSkipped(opened.Skipped)
			if a.out.printf("%s\n", opened.URL); opened.Watched {
				a.err.printf("%s\n", dim("Watching it. Push what the agent then mends with: drover pr "+args[0]))
			}
		})
	})
	return cmd
}
