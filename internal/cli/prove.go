package cli

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
)

//go:embed prove_help.txt
var proveHelp string

var verdictExits = map[api.Verdict]exit{api.Refuted: 1, api.Incomplete: 3, api.Tampered: 4}

func (a *app) proveCommand() *cobra.Command {
	var o proof.Options
	cmd := &cobra.Command{
		Use:   "prove [PLAN]",
		Short: "Gather the evidence that a change works, and give a verdict",
		Long:  strings.TrimSpace(proveHelp),
		Example: `  drover prove                    # the working tree, against the default branch
  drover prove --strict --out proof
  drover prove init > plan.yaml   # a draft that lists every changed site
  drover prove plan.yaml`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.PersistentFlags().StringVar(&o.Base, "base", "", "compare with the merge-base of head and `REF` (default: the default branch)")
	cmd.PersistentFlags().StringVar(&o.Head, "head", "", "prove `REF` (default: the working tree, uncommitted files included)")
	flags := cmd.Flags()
	flags.StringVar(&o.Out, "out", "", "write the bundle to `DIR`, or to an archive that ends in .zip")
	flags.BoolVar(&o.Strict, "strict", false, "every changed site must be accounted for")
	flags.StringVar((*string)(&o.Level), "level", "", "the least `LEVEL` that suffices: unit, scripted, runtime or live")
	flags.DurationVar(&o.Budget, "budget", 0, "the time for undoing sites (default 10m)")
	flags.IntVar(&o.Jobs, "jobs", 0, "how many commands run at once (default: one for each processor, up to 4)")
	flags.StringArrayVar(&o.Accept, "accept", nil, "accept the gap or lost test with this `ID` (repeats; a person only)")
	flags.BoolVar(&o.Trust, "trust", false, "run the commands of base's project file without drover trust (a person only)")
	flags.BoolVar(&o.Lend, "lend", false, "let live rows borrow the variables and sign-ins that they name (a person only)")
	dry := flags.Bool("dry-run", false, "check the plan and list the commands, and run nothing")
	thread := flags.String("thread", "", "have the hub prove the change of `THREAD`, and keep the verdict with it")
	pull := flags.Int("pr", 0, "prove pull request `N`; one from a fork asks first, or needs --trust")
	completeFlag(cmd, "thread", a.completeThreads)
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if err := a.personOnlyFlags(cmd, "accept", "trust", "lend"); err != nil {
			return err
		}
		if len(args) > 0 {
			o.Plan = args[0]
		}
		if o.Budget < 0 || flags.Changed("budget") && o.Budget == 0 || flags.Changed("jobs") && o.Jobs < 1 {
			return usagef("--budget and --jobs must be more than 0")
		}
		if flags.Changed("thread") {
			return a.proveThread(ctx, cmd, *thread, o)
		}
		finish := a.watchProof(&o.Machine)
		if flags.Changed("pr") {
			release, err := a.aimAtPull(ctx, *pull, &o, *dry)
			if err != nil {
				return proofError(err)
			}
			defer release()
		}
		if *dry {
			preview, err := proof.Commands(ctx, o)
			if err != nil {
				return proofError(err)
			}
			return a.print(preview, func() { printPreview(a.out, preview) })
		}
		result, err := proof.Prove(ctx, o)
		if finish(); err != nil {
			return proofError(err)
		}
		return a.conclude(result, result.Verdict, func() {
			printEvidence(a.out, result)
			printConclusion(a.out, result)
			if !strings.HasSuffix(result.Bundle, ".zip") {
				a.out.printf("%s %s\n", dim("Report"), filepath.Join(result.Bundle, "report.html"))
			}
			a.out.printf("%s %s\n", dim("Check "), shellLine("drover", "audit", result.Bundle))
		})
	})
	cmd.AddCommand(a.proveInitCommand(&o))
	return cmd
}

func (a *app) proveInitCommand(o *proof.Options) *cobra.Command {
	return &cobra.Command{
		Use:   "init [PLAN]",
		Short: "Draft a plan from the diff, into a new file or to stdout",
		Args:  cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			o.Home, o.Environ = a.home, a.environ
			text, err := proof.Sketch(ctx, *o)
			if err != nil {
				return proofError(err)
			}
			if len(args) > 0 {
				return a.writeDraft(args[0], []byte(text), "Fill it in, then run: "+shellLine("drover", "prove", args[0]))
			}
			return a.print(struct {
				Content string `json:"content"`
			}{text}, func() { a.out.printf("%s", paragraph(text)) })
		}),
	}
}

// writeDraft writes a file that must not exist yet.
func (a *app) writeDraft(path string, content []byte, next string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) {
		return usagef("%s exists already; edit it, or move it away first", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return a.print(struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	}{path, string(content)}, func() { a.out.printf("Wrote %s. %s\n", path, next) })
}

// personOnlyFlags refuses an agent the flags that stand for a person's consent.
func (a *app) personOnlyFlags(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if err := a.personOnly("give --" + name); err != nil && cmd.Flags().Changed(name) {
			return usageError{err}
		}
	}
	return nil
}

// proofError keeps a proof that could not be made from exiting as one that was refuted.
func proofError(err error) error {
	if errors.Is(err, errInterrupted) || errors.Is(err, errTerminated) {
		return exit(130)
	}
	return usageError{err}
}

// watchProof sets a proof up to run here and to show its progress. Call finish before printing anything else.
func (a *app) watchProof(m *proof.Machine) (finish func()) {
	m.Home, m.Environ = a.home, a.environ
	p, last := newProgress(a.err), ""
	m.Progress = func(step proof.Progress) {
		text := step.Text
		if step.Total > 0 {
			text = fmt.Sprintf("%s (%d of %d done)", text, step.Done, step.Total)
		}
		if text != last && !p.ansi {
			p.linef("%s\n", text)
		}
		last = text
		p.flush([]string{p.sprintf("%s", dim(text+"…"))})
	}
	return p.close
}

// conclude prints a result, and ends with its verdict's exit code.
func (a *app) conclude(result any, verdict api.Verdict, human func()) error {
	if err := a.print(result, human); err != nil || verdict == api.Sufficient {
		return err
	}
	return verdictExits[verdict]
}

func proofTone[S ~string](status S, text string) styled {
	switch string(status) {
	case string(api.Sufficient), api.RowPassed, api.SiteGuarded:
		return green(text)
	case string(api.Refuted), string(api.Tampered), api.RowFailed:
		return red(text)
	}
	return yellow(text)
}

// printEvidence lists a proof's rows and sites.
func printEvidence(s *screen, p api.Proof) {
	var rows, sites [][]styled
	for _, row := range p.Rows {
		change := ""
		if len(row.Values) > 0 {
			change = brief(cmp.Or(row.Values[0].Before, "absent"), 50) + " → " + brief(cmp.Or(row.Values[0].After, "absent"), 50)
		}
		rows = append(rows, []styled{proofTone(row.Status, row.Status), plain(brief(strings.TrimSpace(row.ID+" "+row.Title), 70)), dim(change)})
	}
	for _, site := range p.Sites {
		if site.Status != api.SiteExempt {
			where := strings.TrimSpace(fmt.Sprintf("%s:%d %s", site.File, site.Line, site.Function))
			sites = append(sites, []styled{proofTone(site.Status, site.Status), plain(where), dim(brief(cmp.Or(strings.Join(site.By, ", "), site.Detail), 70))})
		}
	}
	for _, table := range []struct {
		title string
		rows  [][]styled
	}{{"Rows", rows}, {"Sites", sites}} {
		if len(table.rows) > 0 {
			s.printf("%s\n", bold(table.title))
			s.table("  ", table.rows)
		}
	}
}

// printConclusion prints the verdict line, and what stands in the way.
func printConclusion(s *screen, p api.Proof) {
	for _, note := range p.Notes {
		s.printf("%s %s\n", dim("Note:"), note)
	}
	s.printf("\n%s\n", proofTone(p.Verdict, p.Line))
	for _, missing := range p.Missing {
		s.printf("  - %s\n", missing)
	}
}

func printPreview(s *screen, p proof.Preview) {
	s.printf("%s\n", bold("It would run:"))
	for _, command := range p.Commands {
		s.indented("  │ ", command)
	}
	if len(p.Borrows) > 0 {
		s.printf("With --lend it would borrow %s.\n", strings.Join(p.Borrows, ", "))
	}
	if p.Untrusted {
		s.printf("Base's project file is not trusted.\n")
	}
}
