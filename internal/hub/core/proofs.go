package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Proof is what a thread keeps of its last proof. The event that ended it has the rest.
type Proof struct {
	api.ProofStatus
	// Tree is empty if the proof could not run.
	Tree    string `json:"tree,omitempty"`
	Missing string `json:"missing,omitempty"`
	// Rounds is how often the agent may be sent what is missing.
	Rounds int `json:"rounds,omitempty"`
	// After is the last run that had ended by then.
	After int `json:"after,omitempty"`
	// Outset is what it took for the start of the change.
	Outset link.Outset `json:"outset,omitzero"`
}

// Prove proves a thread's change, for a person once it has settled, or for its agent in mid-run.
type Prove struct {
	ID string
	api.Prove
	// ByAgent means that the thread's own agent asks.
	ByAgent bool
}

func (c Prove) apply(s *step, t *Thread) error {
	person := !c.ByAgent && c.Caller == ""
	switch {
	case !person && len(c.Accept) > 0:
		return api.Errorf(forbidden, "only a person may accept a gap or a lost test")
	case t.Outside:
		return api.Errorf(conflict, "Drover does not run this agent, so it has no change to prove; run `drover prove` in your folder")
	case !t.Settings.Git:
		return api.Errorf(conflict, "thread %s has no workspace with git, so there is no change to prove", t.ID)
	case !c.ByAgent || t.Op != nil:
		if err := t.Ready(); err != nil {
			return err
		}
	case t.Held || !t.Working:
		return api.Errorf(conflict, "this thread has been stopped, so it cannot prove; end your turn")
	}
	if rest, inside := strings.CutPrefix(c.Plan, t.Settings.Cwd+"/"); inside {
		c.Plan = rest
	}
	switch {
	case person || c.Plan == "" || c.Plan == t.Plan:
	case strings.HasPrefix(t.Plan, "/"):
		return api.Errorf(forbidden, "a person has chosen the plan %s for this thread; prove without naming one", t.Plan)
	case strings.HasPrefix(c.Plan, "/"):
		return api.Errorf(forbidden, "the plan must be inside the workspace, such as under .drover/proofs/")
	}
	// An id names whatever the plan and the tests now make of it, so consent does not outlast what the person saw.
	if p := t.Proof; person && p != nil && !p.Stale && p.After == t.Last.N && cmp.Or(c.Plan, t.Plan) == t.Plan {
		c.Accept = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Accepted, c.Accept))))
	}
	s.beginProof(t, c.ID, link.Prove{Prove: c.Prove, Approved: person})
	return nil
}

func (s *step) beginProof(t *Thread, id string, prove link.Prove) {
	prove.Plan, prove.Inherited, prove.Mode = cmp.Or(prove.Plan, t.Plan), prove.Plan == "", s.within(t, t.Settings.Mode)
	if t.Settings.Worktree == "" || s.tree.parent(t) != nil && !t.Isolated {
		prove.Outset = link.Outset{Shared: true, Tree: t.Began}
	}
	s.begin(t, Operation{Operation: link.Operation{ID: id, Kind: api.OperationProve, Prove: &prove}})
}

// dropUnsentProof ends a proof that still waits for a runner.
func (s *step) dropUnsentProof(t *Thread) {
	if op := t.Op; op != nil && op.Kind == api.OperationProve && !op.Sent {
		s.operated(t, link.Operated{Operation: api.Operation{ID: op.ID, Kind: op.Kind, Error: "the proof was stopped"}})
	}
}

func (t *Thread) owesProof() bool {
	return t.Settings.Prove && !t.Held && t.Last.Status == api.RunCompleted && t.Proved < t.Last.N
}

// proveWork gives a thread that has nothing else to do the proof that it owes. One of the same files still counts.
func (s *step) proveWork(t *Thread) {
	if t.Proved = t.Last.N; t.Proof != nil && t.Proof.Tree != "" && t.Proof.Tree == t.Tree && !t.Proof.Stale {
		s.sendMissing(t)
		return
	}
	t.Made++ // a run's proof is begun again after a stop
	s.beginProof(t, deriveID(t.ID, "proof", t.Made), link.Prove{})
	t.Op.Owed = true
}

func (s *step) proved(t *Thread, op *Operation, done link.Operated) {
	if !t.Working {
		s.finished(t) // closes the proof's own request and item, if the runner could not
	}
	switch p := done.Proof; {
	case p != nil:
		missing := p.Missing
		if done.Stale {
			missing = slices.Concat([]string{"The files changed while the proof ran. End whatever still writes to them."}, missing)
		}
		t.Plan, t.Accepted, t.Proof = op.Prove.Plan, op.Prove.Accept, &Proof{
			ProofStatus: api.ProofStatus{Verdict: p.Verdict, Line: clip(p.Line, maxTitleBytes), Stale: done.Stale},
			Tree:        p.Tree, Missing: clip(strings.Join(missing, "\n- "), maxInlineText), Rounds: done.Rounds,
			After: t.Last.N, Outset: op.Prove.Outset,
		}
	case op.Owed:
		t.Accepted, t.Proof = nil, &Proof{
			ProofStatus: api.ProofStatus{Verdict: api.Incomplete, Line: clip("INCOMPLETE: "+done.Error, maxTitleBytes)},
			Missing:     done.Error, Rounds: done.Rounds,
		}
		if t.Held {
			t.Proved = 0 // so that resume proves it
		}
	}
	if op.Owed && !t.Held && !t.waitingInput() {
		s.sendMissing(t)
	}
}

func (s *step) sendMissing(t *Thread) {
	if p := t.Proof; !p.Proven() && t.Rounds < p.Rounds {
		t.Rounds++
		s.enqueue(t, api.Message{Origin: api.OriginProof, Text: fmt.Sprintf(
			"Your work is done only when it is proven. Drover ran the evidence, and the verdict is: %s\n- %s\n\n"+
				"Mend the change or add the tests that it lacks, and never weaken a test. If something cannot be proven, say why. This is round %d of %d.",
			p.Line, p.Missing, t.Rounds, p.Rounds)})
	}
}

// moveTo notes the newest snapshot of the thread's files.
func (t *Thread) moveTo(tree string) {
	if t.Tree = cmp.Or(tree, t.Tree); t.Proof != nil && t.Proof.Tree != "" {
		t.Proof.Stale = tree != t.Proof.Tree
	}
}

func (t *Thread) proofStatus() *api.ProofStatus {
	if t.Proof == nil {
		return nil
	}
	return new(t.Proof.ProofStatus)
}
