package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drover-dev/drover/api"
)

func (a *app) revertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revert THREAD --to N | --undo",
		Short: "Take a thread's files and conversation back to an earlier run",
		Long: `Takes back what the runs after run N did to the files, and takes those runs out of
the conversation. What others changed stays. In a worktree of Drover's, the runs'
commits go too; in your own folder, the branch and the index stay. Ignored files
are not covered. It shows what it will do and asks first, and --undo takes it back.

A path that others may have changed too is asked about, even with --yes. In your own
folder that is each path that the agent's edit tools did not name. With no terminal
to ask on, nothing changes, and the command names the flags to give and exits with 3.`,
		Example: `  drover revert 3fa8 --to 1        # keep only the first run; "drover show" lists them
  drover revert 3fa8 --to 0 --yes --leave notes.txt
  drover revert 3fa8 --undo`,
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
	}
	var revert api.Revert
	flags := cmd.Flags()
	flags.SortFlags = false
	to := flags.Int("to", 0, "go back to just after run `N`; 0 is before the first")
	flags.BoolVar(&revert.Undo, "undo", false, "take back the last revert")
	yes := flags.BoolP("yes", "y", false, "skip the preview")
	dryRun := flags.Bool("dry-run", false, "only print the preview")
	flags.StringArrayVar(&revert.Leave, "leave", nil, "leave this `PATH`, spelled as in the preview, as it is (repeats)")
	flags.StringArrayVar(&revert.Also, "also", nil, "revert this ambiguous `PATH` too, or . for all (repeats)")
	flags.StringArrayVar(&revert.Force, "force", nil, "put this conflicting `PATH` back whole, without others' edits (repeats)")
	flags.BoolVar(&revert.Uncommit, "uncommit", false, "take the branch back past others' commits too, and keep their changes uncommitted")
	cmd.MarkFlagsOneRequired("to", "undo")
	cmd.MarkFlagsMutuallyExclusive("to", "undo")
	completeFlag(cmd, "to", a.completeRuns)
	cmd.RunE = a.forPerson("revert a thread", func(ctx context.Context, hub *api.Client, args []string) error {
		if *to < 0 {
			return usagef("--to cannot be negative; 0 is before the first run")
		}
		if flags.Changed("to") {
			revert.To = to
		}
		r := &reverter{app: a, hub: hub, thread: args[0], Revert: revert, answers: bufio.NewReader(input{ctx, a.in})}
		return r.run(ctx, *yes, *dryRun)
	})
	return cmd
}

// reverter brings a revert's plan to where a person has agreed to all of it.
type reverter struct {
	*app
	api.Revert
	hub     *api.Client
	thread  string
	plan    api.RevertPlan
	answers *bufio.Reader
}

var errDeclined = errors.New("nothing was changed")

func (r *reverter) run(ctx context.Context, yes, dryRun bool) error {
	if err := r.preview(ctx); err != nil {
		return err
	}
	if dryRun {
		return r.print(r.plan, func() { r.printPlan(r.out) })
	}
	if !yes || !r.plan.Ready() {
		if err := r.agree(ctx, yes); err != nil {
			return err
		}
		r.Seen = r.plan.Before
	}
	done, err := r.hub.Revert(ctx, r.thread, r.Revert)
	if err != nil {
		return err
	}
	return r.print(done, func() {
		files := plural(len(done.Restore)+len(done.Delete)+len(done.Merge), "file")
		if r.Undo {
			r.out.printf("Brought back %s; %s changed.\n", runList(done.Runs), files)
		} else {
			r.out.printf("Reverted %s; %s changed. Take it back with: drover revert %s --undo\n", runList(done.Runs), files, r.thread)
		}
		for _, path := range done.Left {
			r.out.printf("  %s  %s\n", dim("left as it is"), path)
		}
		printReach(r.out, done)
	})
}

// printReach says what a revert does besides the files that it lists, and what it cannot do.
func printReach(s *screen, plan api.RevertPlan) {
	if move := plan.Branch; move != nil && move.From != move.To {
		s.printf("  %s goes from %.10s to %.10s, with its index.\n", cmp.Or(move.Branch, "HEAD"), move.From, move.To)
	} else if move != nil {
		s.printf("  %s stays at %.10s; its index, and any merge or rebase under way, go back.\n", cmp.Or(move.Branch, "HEAD"), move.To)
	}
	s.printf("  %s\n", dim("Checkpoints do not cover ignored files, so any that were changed or deleted stay so."))
}

func (r *reverter) preview(ctx context.Context) (err error) {
	if r.plan, err = r.hub.PreviewRevert(ctx, r.thread, r.Revert); err != nil {
		return err
	}
	// A mistyped --leave would otherwise revert the very file that it was to spare.
	p := r.plan
	known := slices.Concat(p.Restore, p.Delete, p.Merge, p.Conflicts, p.Ambiguous, p.Left)
	for _, path := range r.Leave {
		if !slices.Contains(known, path) {
			return usagef("this revert has no path %q; --dry-run lists them, from the top of the checkout", path)
		}
	}
	return nil
}

func (r *reverter) agree(ctx context.Context, yes bool) error {
	r.printPlan(r.err)
	if r.err.tty == nil || !term.IsTerminal(int(r.in.Fd())) {
		return r.nameFlags()
	}
	dropTypeahead(r.in)
	for !r.plan.Ready() {
		if err := errors.Join(r.askAboutPaths(), context.Cause(ctx)); err != nil {
			return errDeclined
		}
		if err := r.preview(ctx); err != nil {
			return err
		}
		r.printPlan(r.err)
	}
	if yes {
		return nil
	}
	if agreed, _ := r.confirm("Go ahead?"); !agreed {
		return errDeclined
	}
	return nil
}

func (r *reverter) askAboutPaths() error {
	ask := func(paths []string, question string, agreed *[]string) error {
		for _, path := range paths {
			if slices.Contains(*agreed, path) {
				r.err.printf("Other files stand in the way of %s, so it stays as it is.\n", path)
				*agreed, r.Leave = slices.DeleteFunc(*agreed, func(p string) bool { return p == path }), append(r.Leave, path)
			} else if yes, err := r.confirm(fmt.Sprintf(question, path)); err != nil {
				return err
			} else if yes {
				*agreed = append(*agreed, path)
			} else {
				r.Leave = append(r.Leave, path)
			}
		}
		return nil
	}
	if err := ask(r.plan.Ambiguous, "You or another thread may have changed %s. Revert it too?", &r.Also); err != nil {
		return err
	}
	return ask(r.plan.Conflicts, "Put %s back whole, without the edits that others made since?", &r.Force)
}

// confirm takes anything but a yes for a no.
func (r *reverter) confirm(question string) (bool, error) {
	r.err.printf("%s [y/N] ", bold(question))
	line, err := r.answers.ReadString('\n')
	return err == nil && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line))), err
}

func (r *reverter) nameFlags() error {
	r.err.printf("\nNothing was changed, because there is no terminal to ask on. To go ahead, give --yes")
	for flag, paths := range [][]string{r.plan.Ambiguous, r.plan.Conflicts} {
		for _, path := range paths {
			r.err.printf("\n  and %s or %s", shellLine([]string{"--also", "--force"}[flag], path), shellLine("--leave", path))
		}
	}
	if len(r.plan.Ambiguous) > 1 {
		r.err.printf("\nor --also . for all the ambiguous ones")
	}
	r.err.printf("\n")
	if err := r.print(r.plan, func() {}); err != nil {
		return err
	}
	return exit(exitRequest)
}

func (r *reverter) printPlan(s *screen) {
	p, verb := r.plan, "reverts"
	if r.Undo {
		verb = "brings back"
	}
	s.printf("%s\n", bold("This "+verb+" "+runList(p.Runs)))
	var rows [][]styled
	add := func(paths []string, what styled, why string) {
		for _, path := range paths {
			rows = append(rows, []styled{what, plain(path), dim(why)})
		}
	}
	add(p.Restore, plain("restore"), "")
	add(p.Delete, red("delete"), "")
	add(p.Merge, plain("merge"), "keeps the edits that others made since")
	add(p.Left, dim("leave"), "")
	add(p.Ambiguous, yellow("ambiguous"), "changed meanwhile, but not by this thread's edit tools")
	add(p.Conflicts, yellow("conflict"), "others have changed it since")
	if s.table("  ", rows); len(rows) == 0 {
		s.printf("  No file changes.\n")
	}
	printReach(s, p)
}

func runList(runs []int) string {
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(runs), "[]"), " ", ", ")
	if len(runs) == 1 {
		return "run " + numbers
	}
	return "runs " + numbers
}
