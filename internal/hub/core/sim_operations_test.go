package core_test

import (
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// This is the part of the simulation that is about operations and edits of the inbox: the people's moves, the runner's
// model and the oracle's rules.

const proofRounds = 2

// workspaceTruth is what operations have really done to a thread.
type workspaceTruth struct {
	// op is the open one, and ordered is set once it has gone to a runner.
	op      string
	ordered bool
	// files holds the runs whose changes have been taken out of the files, and done the operations that were carried out.
	files map[int]bool
	done  []string
	// reverts holds the runs of each revert that can be undone.
	reverts [][]int
	// stale means that every conversation that its agents have had knows of a reverted run.
	stale             bool
	archived, deleted bool
	// rounds counts the proofs that were sent back since the work was asked for.
	rounds int
	// unproven means that a run has completed since the last proof ended, or a person last dealt with the work.
	unproven bool
}

func (w *world) operationMoves(id string) {
	t, seen := w.oracle.threads[id], w.view[id]
	if n := len(seen.Inbox); n > 0 {
		w.may("edit inbox", 2, func() {
			edit := core.EditInbox{Message: pick(w, seen.Inbox).ID, Drop: w.oneIn(3)}
			if edit.Place = new(w.rand.IntN(n + 1)); w.oneIn(2) {
				edit.Text = new("Edited\n" + edit.Message)
			}
			w.calls = append(w.calls, call{thread: id, input: edit})
		})
	}
	operate := func(in core.Input) func() { return func() { w.calls = append(w.calls, call{thread: id, input: in}) } }
	op := w.id("op")
	switch seen.Standing.Status {
	case api.ThreadRunning:
		w.may("prove in mid-run", 1, operate(core.Prove{ID: op, ByAgent: true}))
	case api.ThreadIdle:
		w.may("archive", 1, operate(core.Archive{ID: op, Remove: w.oneIn(2)}))
		w.may("prove", 1, operate(core.Prove{ID: op}))
		if seen.Settings.Git && len(seen.Runs) > 0 {
			w.may("revert", 2, operate(w.revertOf(t, op, false)))
		}
		if len(t.reverts) > 0 {
			w.may("undo", 2, operate(w.revertOf(t, op, true)))
		}
	case api.ThreadArchived:
		w.will("unarchive", 4, operate(core.Unarchive{ID: op}))
		if !slices.ContainsFunc(w.oracle.order, func(other string) bool { return w.oracle.threads[other].parent == t }) {
			w.may("delete", 4, operate(core.Delete{ID: op}))
		}
	}
}

// revertOf plans as the server does, from what is committed now. The thread may move on before the core gets it.
func (w *world) revertOf(t *truth, id string, undo bool) core.Revert {
	runs := w.view[t.id].Runs
	revert, to := core.Revert{ID: id, Last: len(runs), Reverts: len(t.reverts), Rewind: core.Rewind{Undo: undo}}, w.rand.IntN(len(runs))
	for _, run := range runs {
		if undo && slices.Contains(t.reverts[len(t.reverts)-1], run.N) || !undo && run.N > to && run.Status != api.RunReverted {
			revert.Rewind.Runs, revert.Plan.Runs = append(revert.Rewind.Runs, run), append(revert.Plan.Runs, run.N)
		}
	}
	// The model's runner tells an undo by its plan's id.
	revert.Plan.ID, revert.Plan.After = map[bool]string{true: "undo", false: "revert"}[undo], "tree-"+id
	return revert
}

// operate is safe to repeat, and either fails or does all of its work.
func (s *station) operate(op *link.Operation) {
	t, done := s.truth, &link.Operated{Operation: api.Operation{ID: op.ID, Kind: op.Kind}}
	require(s.busy() == "", "thread %s has a %s, but %s", s.id, op.Kind, s.busy())
	if s.agent != nil {
		s.gone("")
	}
	switch {
	case op.Kind == api.OperationPrepare:
		s.prepare(&link.Start{Workspace: op.Workspace, Prepare: op.Prepare})
		t.done = append(t.done, op.ID)
	case slices.Contains(t.done, op.ID):
	case s.w.fault("operation fails", 8):
		done.Error = "git refused"
	case op.Kind == api.OperationRevert:
		for _, n := range op.Revert.Runs {
			require(t.files[n] == (op.Revert.ID == "undo"), "run %d of %s is moved the same way twice", n, s.id)
			t.files[n] = !t.files[n]
		}
		fallthrough
	default:
		t.done = append(t.done, op.ID)
	}
	s.emit(link.Fact{Operated: done})
}

// endProof ends the proof that runs beside the station's queue.
func (s *station) endProof(stopped bool) {
	op := s.proof
	s.prepare(&link.Start{Workspace: op.Workspace, Prepare: op.Prepare})
	done := &link.Operated{Operation: api.Operation{ID: op.ID, Kind: op.Kind}, Rounds: proofRounds}
	if s.proof = nil; stopped || !op.Workspace.Git || s.w.fault("proof fails", 10) {
		done.Error = "the proof could not run"
	} else {
		done.Proof = &api.Proof{Tree: op.Tree, Verdict: pick(s.w, []api.Verdict{api.Sufficient, api.Incomplete, api.Incomplete})}
	}
	s.emit(link.Fact{Operated: done})
}

// operationInput notes a command that the core has accepted.
func (o *oracle) operationInput(t *truth, in core.Input) {
	begin := func(id string) {
		require(t.op == "", "thread %s takes %s while %s is open", t.id, id, t.op)
		t.op, t.ordered = id, false
	}
	switch in := in.(type) {
	case core.Revert:
		require(!t.archived, "archived thread %s is reverted", t.id)
		begin(in.ID)
	case core.Archive:
		begin(in.ID)
	case core.Unarchive:
		begin(in.ID)
	case core.Delete:
		require(t.archived, "thread %s is deleted, though it is not removed", t.id)
		begin(in.ID)
	case core.Prove:
		begin(in.ID)
	case core.Send, core.SendTask:
		require(!t.archived, "archived thread %s takes a message", t.id)
	case core.EditInbox:
		o.edited(t, in)
	}
}

// edited puts the messages that wait in the order that they must now run in.
func (o *oracle) edited(t *truth, edit core.EditInbox) {
	inbox := o.w.view[t.id].Inbox
	at := slices.IndexFunc(inbox, func(m api.Message) bool { return m.ID == edit.Message })
	if m := o.messages[edit.Message]; m != nil {
		require(!m.taken && (!m.given || m.lost), "%s is edited after it has gone to the agent", m.id)
	}
	if edit.Drop {
		require(at < 0, "%s is dropped, and still waits", edit.Message)
		if m := o.messages[edit.Message]; m != nil {
			m.excused, m.confirmed = true, true // so it must never be sent
		} else if edit.Message != "" {
			t.excuseTaken() // it was to continue cut work, or to send a proof back
			t.broken, t.cut = true, ""
		}
		return
	}
	first := slices.IndexFunc(inbox, func(m api.Message) bool { return m.Origin != api.OriginRecovery })
	require(at == max(first, min(*edit.Place, len(inbox)-1)), "%s was to go to place %d, and is at %d", edit.Message, *edit.Place, at)
	require(edit.Text == nil || inbox[at].Text == *edit.Text, "%s has not got its new text", edit.Message)
	var waiting []*message
	for _, m := range inbox[first:] {
		waiting = append(waiting, o.within(m.Text)...)
	}
	t.messages = append(slices.DeleteFunc(t.messages, func(m *message) bool { return slices.Contains(waiting, m) }), waiting...)
}

func (o *oracle) operationOrdered(t *truth, op *link.Operation) {
	require(t.op == op.ID || t.op == "" && (op.Kind == api.OperationProve || op.Kind == api.OperationPrepare), "%s is ordered for %s, whose open operation is %q", op.ID, t.id, t.op)
	t.op, t.ordered = op.ID, true
}

func (o *oracle) operationEnded(t *truth, op api.Operation) {
	o.endOnce(op.ID)
	dropped := (op.Error == "the proof was stopped" || op.Error == "its runner was given up") && (t.op == op.ID || t.op == "") // before any runner had it
	require(t.op == op.ID && t.ordered || dropped, "%s of %s ends, and the open one is %q", op.ID, t.id, t.op)
	if t.op = ""; op.Kind == api.OperationProve {
		t.unproven = false
		return
	}
	require(slices.Contains(t.done, op.ID) == (op.Error == ""), "%s of %s ends with the error %q, unlike what the runner did", op.ID, t.id, op.Error)
	switch {
	case op.Error != "":
	case op.Kind == api.OperationRevert && op.Reverted.ID == "undo":
		t.reverts, t.stale, t.unproven = t.reverts[:len(t.reverts)-1], false, false
	case op.Kind == api.OperationRevert:
		t.reverts, t.stale, t.unproven = append(t.reverts, op.Reverted.Runs), true, false
	default:
		t.archived = op.Kind == api.OperationArchive
	}
	for _, run := range o.w.view[t.id].Runs {
		require(t.files[run.N] == (run.Status == api.RunReverted), "run %d of %s is %s, and its files are reverted: %t", run.N, t.id, run.Status, t.files[run.N])
	}
}

func (o *oracle) deleted(t *truth) {
	require(slices.Contains(t.done, t.op), "thread %s is deleted before its runner has forgotten it", t.id)
	t.deleted, o.order = true, slices.DeleteFunc(slices.Clone(o.order), func(id string) bool { return id == t.id })
}

// mayStart checks an order to start a run against what operations have done.
func (o *oracle) mayStart(t *truth, start *link.Start) {
	require(t.op == "" && !t.archived, "thread %s starts a run while it is archived, or in the operation %q", t.id, t.op)
	require(!t.stale || start.Session.ID == "" && start.Seen == 0, "thread %s goes on with a conversation from before its revert", t.id)
	t.stale = false
	runs := o.w.view[t.id].Runs
	switch runs[len(runs)-1].Origin {
	case api.OriginProof:
		t.rounds++
		require(t.rounds <= proofRounds, "thread %s is sent back a proof %d times", t.id, t.rounds)
	case api.OriginUser, api.OriginTask:
		t.rounds = 0
	default:
	}
}
