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
}

// Prove proves a thread's change, for a person once it has settled, or for its agent in mid-run.
type Prove struct {
	ID string
	api.Prove
	ByAgent bool
}

func (c Prove) apply(s *step, t *Thread) error {
	switch {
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
	t.Accepted = slices.Compact(slices.Sorted(slices.Values(append(t.Accepted, c.Accept...))))
	s.beginProof(t, c.ID, link.Prove{Prove: c.Prove, Approved: !c.ByAgent})
	return nil
}

func (s *step) beginProof(t *Thread, id string, prove link.Prove) {
	prove.Plan, prove.Accept, prove.Mode = cmp.Or(prove.Plan, t.Plan), t.Accepted, s.within(t, t.Settings.Mode)
	s.begin(t, Operation{Operation: link.Operation{ID: id, Kind: api.OperationProve, Prove: &prove}})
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
	s.beginProof(t, deriveID(t.ID, "proof", t.Last.N), link.Prove{})
	t.Op.Owed = true
}

func (s *step) proved(t *Thread, op *Operation, done link.Operated) {
	if !t.Working {
		s.finished(t) // closes the proof's own request and item, if the runner could not
	}
	switch p := done.Proof; {
	case p != nil:
		t.Plan, t.Proof = op.Prove.Plan, &Proof{
			ProofStatus: api.ProofStatus{Verdict: p.Verdict, Line: clip(p.Line, maxTitleBytes)},
			Tree:        p.Tree, Missing: clip(strings.Join(p.Missing, "\n- "), maxInlineText), Rounds: done.Rounds,
		}
	case op.Owed:
		t.Proof = &Proof{ProofStatus: api.ProofStatus{Verdict: api.Incomplete, Line: clip("INCOMPLETE: "+done.Error, maxTitleBytes)}}
	}
	if op.Owed && !t.Held && !t.waitingInput() {
		s.sendMissing(t)
	}
}

func (s *step) sendMissing(t *Thread) {
	if p := t.Proof; p.Verdict != api.Sufficient && t.Rounds < p.Rounds {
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
