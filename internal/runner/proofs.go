package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof"
)

// proofs is the folder of the thread's bundles.
func (t *thread) proofs() string { return t.r.home.Path("proofs", t.id) }

func (r *runner) proofOptions(w api.Workspace, tree string) proof.Options {
	return proof.Options{Machine: proof.Machine{Home: r.home, Keeper: r.keeper, Environ: r.agents.environ(nil)}, Dir: w.Cwd, Base: w.Base, Head: tree}
}

// prove proves the files as they are now against the commit that the thread started from.
func (t *thread) prove(ctx context.Context, op *link.Operation) (*api.Proof, error) {
	var tree string
	err := t.operateIn(op, func() (err error) {
		tree, err = t.r.treeOf(ctx, op.Workspace)
		return err
	})
	if err != nil {
		return nil, err
	}
	options := t.r.proofOptions(op.Workspace, tree)
	options.Plan, options.Strict, options.Accept = op.Prove.Plan, op.Prove.Strict, op.Prove.Accept
	options.Series, options.Out = t.id, filepath.Join(t.proofs(), op.ID)
	preview, err := proof.Commands(ctx, options)
	if err == nil {
		err = t.approveProof(ctx, op, preview)
	}
	if err == nil {
		err = os.RemoveAll(options.Out) // a runner that died may have begun it
	}
	if err != nil {
		return nil, err
	}
	options.Previewed, options.Trust, options.Lend = preview.Digest, preview.Untrusted, len(preview.Borrows) > 0

	log := t.openOutput("prove", strings.TrimSpace("drover prove "+options.Plan))
	options.Progress = func(step proof.Progress) { fmt.Fprintln(log, step.Text) }
	result, err := inTurn(ctx, t.r, func() (api.Proof, error) { return proof.Prove(ctx, options) })
	fmt.Fprintln(log, strings.Join(append([]string{result.Line}, result.Missing...), "\n"))
	if log.end(err); err != nil {
		return nil, err
	}
	return &result, nil
}

// inTurn keeps proofs from starving each other into time-outs: each already uses several processors.
func inTurn[T any](ctx context.Context, r *runner, work func() (T, error)) (result T, err error) {
	if err := r.proving.Acquire(ctx, 1); err != nil {
		return result, err
	}
	defer r.proving.Release(1)
	return work()
}

// approveProof judges a proof's commands as the agent's own, and asks a person about what does not pass.
func (t *thread) approveProof(ctx context.Context, op *link.Operation, preview proof.Preview) error {
	calls := make([]agent.Call, len(preview.Commands))
	for i, command := range preview.Commands {
		calls[i] = agent.Call{Tool: "prove", Action: api.ActionCommand, Command: command}
	}
	if preview.Issue != "" {
		calls = append(calls, agent.Call{Tool: "prove", Action: api.ActionFetch, URL: preview.Issue})
	}
	policy := t.policy(op.Workspace, op.Prove.Mode)
	if op.Prove.Approved {
		policy.Mode = api.ModeFull
	}
	request := api.Request{Kind: api.RequestApproval, Tool: "prove", Action: api.ActionCommand, Title: strings.Join(preview.Commands, "\n")}
	for _, call := range calls {
		switch ruling := policy.Judge(call); ruling.Verdict {
		case agent.Deny:
			return fmt.Errorf("the proof may not run %s: %s", cmp.Or(call.Command, call.URL), ruling.Refusal())
		case agent.Ask, agent.MustAsk:
			request.Reason, request.Always = "A proof of the change runs these commands.", append(request.Always, ruling.Always...)
		case agent.Allow:
		}
	}
	if preview.Untrusted {
		request.Reason += " Some come from " + project.Path + ", which is not trusted."
	}
	if len(preview.Borrows) > 0 {
		request.Reason += " Its live rows borrow: " + strings.Join(preview.Borrows, ", ") + "."
	}
	if request.Reason = strings.TrimSpace(request.Reason); request.Reason == "" || t.approved == preview.Digest {
		return nil
	}
	if answer := t.ask(ctx, op.Workspace, request); answer.Decision != api.Allow {
		return cmp.Or(ctx.Err(), errors.New("the proof's commands were not approved. "+answer.Text))
	}
	t.approved = preview.Digest
	return nil
}

func (r *runner) treeOf(ctx context.Context, w api.Workspace) (string, error) {
	f, err := r.folders.of(ctx, w)
	if err != nil {
		return "", err
	}
	snapshot, err := f.snapshots.Take(ctx)
	return snapshot.Tree, err
}

func (r *runner) cross(ctx context.Context, ask *link.Cross) (api.CrossCheck, error) {
	return inTurn(ctx, r, func() (api.CrossCheck, error) {
		return proof.Cross(ctx, r.proofOptions(ask.Workspace, ask.Tree), ask.Other)
	})
}

func writeBundle(ask *link.Bundle, w io.Writer) error {
	if ask.Path == "" {
		return proof.Pack(ask.Folder, w)
	}
	file, err := os.OpenInRoot(ask.Folder, ask.Path)
	if err != nil {
		return api.Errorf(http.StatusNotFound, "the proof's bundle has no file %.200q", ask.Path)
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
