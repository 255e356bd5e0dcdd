package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
)

// proveThread has the hub prove a thread's change, and follows that.
func (a *app) proveThread(ctx context.Context, cmd *cobra.Command, id string, o proof.Options) error {
	for _, name := range []string{"base", "head", "out", "level", "budget", "jobs", "trust", "lend", "dry-run", "pr"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s cannot go with --thread, which takes only a PLAN, --accept and --strict", name)
		}
	}
	if id == "" {
		return usagef("--thread is empty")
	}
	w, err := a.attach(ctx, id)
	if err == nil {
		_, err = a.permittedMode(ctx, w.hub, "", w.thread.Mode)
	}
	if err != nil {
		return proofError(err)
	}
	late, cancel := sending(ctx)
	defer cancel()
	receipt, err := w.hub.Prove(late, w.thread.ID, api.Prove{Plan: a.planFor(w.thread, o.Plan), Strict: o.Strict, Accept: o.Accept, Caller: a.caller})
	if err != nil {
		return proofError(err)
	}
	if a.caller != w.thread.ID { // an agent's own thread does not settle while it waits here
		w.owner = true
		if err := w.settle(ctx, 0); errors.Is(err, errRequest) {
			w.printRequests()
			return exit(exitRequest)
		} else if err != nil || w.stopped {
			return proofError(cmp.Or(err, errInterrupted))
		}
	}
	result, err := proofOf(ctx, w.hub, w.thread.ID, receipt)
	if err != nil {
		return proofError(err)
	}
	now, err := w.hub.Proof(ctx, w.thread.ID)
	if err != nil {
		return proofError(err)
	}
	verdict, stale := result.Verdict, now.Stale || now.Tree != result.Tree
	if stale && verdict == api.Sufficient {
		verdict = api.Incomplete
	}
	return a.conclude(api.ThreadProof{Proof: result, Stale: stale}, verdict, func() {
		printEvidence(a.out, result)
		printConclusion(a.out, result)
		if stale {
			a.out.printf("%s\n", yellow("It is stale: the files have changed since."))
		}
		a.out.printf("%s %s\n", dim("Report"), filepath.Join(result.Bundle, "report.html"))
	})
}

// planFor names a plan as the hub takes it: a file here by its absolute path, and anything else from the thread's folder.
func (a *app) planFor(thread api.Thread, plan string) string {
	if _, err := os.Stat(plan); err != nil || a.remote.URL != "" {
		return plan
	}
	if _, err := os.Stat(filepath.Join(thread.Cwd, plan)); err == nil && !strings.HasPrefix(plan, "..") {
		return plan
	}
	absolute, _ := filepath.Abs(plan) // the folder exists, since the file does
	return absolute
}

// proofOf waits for the proof that a receipt stands for.
func proofOf(ctx context.Context, hub *api.Client, thread string, receipt api.Receipt) (api.Proof, error) {
	for event, err := range hub.Events(ctx, api.EventQuery{After: receipt.Seq, Thread: thread}) {
		if err != nil {
			return api.Proof{}, err
		}
		var done api.Operation
		if event.Type == api.EventOperationEnded {
			on(event, func(op api.Operation) { done = op })
		}
		if done.ID == receipt.OperationID && done.Proof != nil {
			return *done.Proof, nil
		} else if done.ID == receipt.OperationID {
			return api.Proof{}, errors.New(done.Error)
		}
	}
	return api.Proof{}, context.Cause(ctx)
}

// checkProof has a thread's proof say whether it is stale now: the hub itself looks only after a run. It returns the
// whole proof, which is empty if the last one could not be made.
func checkProof(ctx context.Context, hub *api.Client, t *api.Thread) api.Proof {
	if t.Proof == nil {
		return api.Proof{}
	}
	last, err := hub.Proof(ctx, t.ID)
	failed := strings.HasPrefix(t.Proof.Line, "INCOMPLETE: ") && last.Line != t.Proof.Line // the hub's reply is then an earlier one
	switch {
	case err != nil:
		t.Proof.Stale = t.Proof.Verdict == api.Sufficient
	case !failed:
		t.Proof.Stale = last.Stale
		return last.Proof
	}
	return api.Proof{}
}

func proofLine(p *api.ProofStatus) styled {
	switch {
	case p == nil:
		return yellow("no proof")
	case p.Stale:
		return yellow(p.Line + " (stale: the files have changed since)")
	}
	return proofTone(p.Verdict, p.Line)
}
