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
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof"
)

// proofs is the folder of the thread's bundles.
func (t *thread) proofs() string { return t.r.home.Path("proofs", t.id) }

func (r *runner) machine() proof.Machine {
	return proof.Machine{Home: r.home, Keeper: r.keeper, Environ: r.agents.environ(nil)}
}

func (r *runner) proofOptions(ctx context.Context, w api.Workspace, outset link.Outset, tree string) proof.Options {
	return proof.Options{Machine: r.machine(), Dir: w.Cwd, Base: proofBase(ctx, w, outset), Head: tree}
}

// asTree makes a base the before side as it stands, wherever HEAD is.
const asTree = "^{tree}"

// proofBase finds the before side. Work that is not the thread's must be on it, or that work's tests would prove the
// thread's change.
func proofBase(ctx context.Context, w api.Workspace, outset link.Outset) string {
	ask := func(args ...string) string {
		answer, _ := git.Run(ctx, w.Cwd, args...) // each failure is a no
		return answer
	}
	hasBase := func(commit string) bool { return commit != "" && ask("merge-base", w.Base, commit) == w.Base }
	switch {
	case outset.Shared && outset.Tree != "" && outset.Tree != ask("rev-parse", w.Base+asTree):
		return outset.Tree + asTree
	case !hasBase("HEAD"): // moving HEAD back must not pick older tests or an older policy
		return w.Base + asTree
	case outset.Shared || w.BaseBranch == "" || w.BaseBranch == w.Branch:
		return w.Base
	}
	// The thread may have merged its base branch since, or been rebased on it.
	tips := strings.Fields("refs/heads/" + w.BaseBranch + " " + ask("rev-parse", "--verify", "--quiet", w.BaseBranch+"@{upstream}"))
	if joined := ask(append([]string{"merge-base", "HEAD"}, tips...)...); hasBase(joined) {
		return joined
	}
	return w.Base
}

// prove proves the files as they are now.
func (t *thread) prove(ctx context.Context, op *link.Operation, done *link.Operated) (err error) {
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = errors.New("the proof was stopped")
		}
	}()
	var tree string
	if err := t.operateIn(op, func() (err error) {
		tree, err = t.r.treeOf(ctx, op.Workspace)
		return err
	}); err != nil {
		return err
	}
	t.mu.Lock()
	outset, inRun := op.Prove.Outset, t.run != nil
	if inRun {
		outset.Tree = cmp.Or(outset.Tree, t.run.before)
	}
	t.mu.Unlock()
	options := t.r.proofOptions(ctx, op.Workspace, outset, tree)
	options.Strict, options.Accept = op.Prove.Strict, op.Prove.Accept
	options.Series, options.Out = t.id, filepath.Join(t.proofs(), op.ID)
	var preview proof.Preview
	if options.Plan, err = planOf(op); err == nil {
		preview, err = proof.Commands(ctx, options)
	}
	if err != nil {
		if op.Prove.Plan != "" && !filepath.IsAbs(op.Prove.Plan) { // the agent can mend it
			done.Rounds = t.r.settings().ProofRounds
		}
		return err
	}
	if err := t.approveProof(ctx, op, preview, inRun); err != nil {
		return err
	}
	if err := os.RemoveAll(options.Out); err != nil { // a runner that died may have begun it
		return err
	}
	options.Previewed, options.Trust, options.Lend = preview.Digest, preview.Untrusted, len(preview.Borrows) > 0
	result, err := t.gather(ctx, options)
	if err != nil {
		return err
	}
	now, _ := t.r.treeOf(t.r.ctx, op.Workspace) // files that cannot be read are not the proven ones
	done.Proof, done.Stale, done.Rounds = &result, now != tree, t.r.settings().ProofRounds
	return nil
}

// planOf checks a plan's path. Its folder is copied into a bundle that the agent can read, so only a person's absolute
// path may lead out of the workspace.
func planOf(op *link.Operation) (string, error) {
	w, plan := op.Workspace, op.Prove.Plan
	if plan == "" || filepath.IsAbs(plan) {
		return plan, nil
	}
	file, err := filepath.EvalSymlinks(filepath.Join(w.Cwd, plan))
	if errors.Is(err, os.ErrNotExist) && op.Prove.Inherited {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot read the plan: %w", err)
	}
	top, err := filepath.EvalSymlinks(cmp.Or(w.Worktree, w.Cwd))
	if err == nil && !strings.HasPrefix(file, top+"/") {
		err = fmt.Errorf("the plan %s is outside the workspace; move it inside, such as under .drover/proofs/", plan)
	}
	return plan, err
}

// gather runs a proof as an item of the timeline.
func (t *thread) gather(ctx context.Context, options proof.Options) (api.Proof, error) {
	log := t.openOutput("prove", strings.TrimSpace("drover prove "+options.Plan))
	options.Progress = func(step proof.Progress) { fmt.Fprintln(log, step.Text) }
	result, err := inTurn(ctx, t.r, func() (api.Proof, error) { return proof.Prove(ctx, options) })
	if err == nil && !strings.HasSuffix(options.Base, asTree) && result.Base != options.Base {
		err = errors.New("the branch was moved while the proof began; prove it again")
	}
	if err == nil {
		fmt.Fprintln(log, strings.Join(append([]string{result.Line}, result.Missing...), "\n"))
	}
	log.end(err)
	return result, err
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
func (t *thread) approveProof(ctx context.Context, op *link.Operation, preview proof.Preview, inRun bool) error {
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
	if request.Reason = strings.TrimSpace(request.Reason); request.Reason == "" {
		return nil
	}
	answer := t.ask(ctx, op.Workspace, request)
	for answer.Decision == "" && answer.Text == "" && ctx.Err() == nil && !inRun { // closing an idle agent drops the thread's requests
		answer = t.ask(ctx, op.Workspace, request)
	}
	if answer.Decision != api.Allow {
		return errors.New(strings.TrimSpace("the proof's commands were not approved. " + answer.Text))
	}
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
		options := r.proofOptions(ctx, ask.Workspace, ask.Outset, ask.Tree)
		options.Trust = true // the thread's own proof has been allowed to run base's project file
		return proof.Cross(ctx, options, ask.Other)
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
