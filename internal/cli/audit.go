package cli

import (
	"bufio"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
)

// allRows is what --rerun is without a value.
const allRows = "all"

func (a *app) auditCommand() *cobra.Command {
	var o proof.AuditOptions
	cmd := &cobra.Command{
		Use:   "audit BUNDLE",
		Short: "Check a proof's bundle, and run it again if asked",
		Long: `Audit checks a bundle's hashes and signature, its commits, that it is for the tree in question, and that its
verdict and reports follow from its raw outputs. BUNDLE is a folder, a zip archive or an archive's URL.

It changes nothing, and without --rerun it executes nothing from the bundle. Anyone can sign a bundle, so only a
rerun or a known key shows that the outputs are real.

It exits with 0 (sufficient), 1 (refuted), 3 (incomplete, or stale), 4 (tampered) or 2 (a wrong call).`,
		Example: "  drover audit proof\n  drover audit proof.zip --head origin/fix --base main --rerun\n  drover audit proof --rerun=R2,R6",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("pr") {
				return takes()(cmd, args)
			}
			return takes("BUNDLE")(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.Rows, "rerun", nil, "run the proof again; with =`ROW,…`, only those rows")
	flags.Lookup("rerun").NoOptDefVal = allRows
	flags.StringVar(&o.Head, "head", "", "the evidence must be for `REF` (default: the working tree)")
	flags.StringVar(&o.Base, "base", "", "the proof must have been made against `REF`")
	flags.StringVar(&o.SHA256, "sha256", "", "the bundle must have this `DIGEST`")
	flags.StringVar(&o.Key, "key", "", "the bundle must be signed by the public key in `FILE`")
	flags.BoolVar(&o.Strict, "strict", false, "every changed site must be accounted for")
	flags.StringVar((*string)(&o.Level), "level", "", "the least `LEVEL` that suffices")
	flags.IntVar(&o.Jobs, "jobs", 0, "how many commands a rerun runs at once")
	flags.BoolVar(&o.Lend, "lend", false, "let live rows borrow what they name (a person only)")
	on := flags.String("on", "", "make the rerun on this `RUNNER`: a name or a label")
	trust := flags.Bool("trust", false, "rerun someone else's bundle without asking (a person only)")
	reviewer := flags.String("agent", "", "have the agent `NAME` review it, read-only; that can only lower the verdict")
	pull := flags.Int("pr", 0, "in place of BUNDLE, audit the proof of pull request `N`")
	completeFlag(cmd, "agent", a.completeAgents)
	cmd.MarkFlagsMutuallyExclusive("pr", "head")
	cmd.MarkFlagsMutuallyExclusive("pr", "base")
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if err := a.personOnlyFlags(cmd, "trust", "lend"); err != nil {
			return err
		}
		o.Bundle, o.Rerun = strings.Join(args, ""), flags.Changed("rerun")
		if slices.Contains(o.Rows, allRows) {
			o.Rows = nil
		}
		if *on != "" {
			if !o.Rerun || o.Lend {
				return usagef("--on says where a rerun is made, so it needs --rerun; and nothing is lent to another machine, so it cannot go with --lend")
			}
			hub, err := a.connect(ctx)
			if err != nil {
				return err
			}
			o.Elsewhere = func(ctx context.Context, rerun api.Rerun) (api.Reran, error) { return hub.Rerun(ctx, *on, rerun) }
		}
		o.Confirm = func(preview proof.Preview) bool {
			printPreview(a.err, preview)
			a.err.printf("These, the drivers under plan/ and the change's own code would run as you.\n")
			return *trust || a.caller == "" && a.agrees(ctx, "Run them?")
		}
		var result api.Audit
		var err error
		if flags.Changed("pr") {
			result, err = a.auditPull(ctx, *pull, o, *reviewer)
		} else {
			result, err = a.audit(ctx, o, *reviewer)
		}
		if err != nil {
			return proofError(err)
		}
		return a.conclude(result, result.Verdict, func() { printChecks(a.out, result) })
	})
	return cmd
}

// agrees asks a person at a terminal. With no terminal the answer is no.
func (a *app) agrees(ctx context.Context, question string) bool {
	if !term.IsTerminal(int(a.in.Fd())) {
		return false
	}
	dropTypeahead(a.in)
	a.err.printf("%s [y/N] ", bold(question))
	line, _ := bufio.NewReader(input{ctx, a.in}).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(line)))
}

func printChecks(s *screen, audit api.Audit) {
	var rows [][]styled
	for _, check := range audit.Checks {
		if check.OK {
			rows = append(rows, []styled{green("ok"), plain(check.Name), dim(check.Detail)})
		} else {
			rows = append(rows, []styled{red("no"), plain(check.Name), dim("see below")})
		}
	}
	s.table("", rows)
	for _, finding := range audit.Findings {
		if finding.Verdict == api.Sufficient { // the others are among what is missing
			s.printf("%s %s\n", dim("A model ("+finding.Reviewer+") remarks:"), finding.Text)
		}
	}
	printConclusion(s, audit.Proof)
}
