package core

import (
	"slices"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Reverted is a revert that can be undone.
type Reverted struct {
	Runs []int     `json:"runs"`
	Span link.Span `json:"span"`
	// Moved is the id of its plan, if that moved the branch or the index.
	Moved string `json:"moved,omitempty"`
	// The agents' own conversations are never rewound, only set aside. They serve again after an undo, unless a run
	// has followed run Last.
	Last     int                `json:"last"`
	Sessions map[string]Session `json:"sessions,omitempty"`
	Current  string             `json:"current,omitempty"`
	Unheard  int                `json:"unheard,omitempty"`
	Context  *api.TokenUsage    `json:"context,omitempty"`
}

// Rewound is what a revert or an undo did to the files.
type Rewound struct {
	link.Span
	At time.Time `json:"at"`
}

// RevertOf returns the revert that took a run out of the conversation, or nil.
func (t *Thread) RevertOf(run int) *Reverted {
	for i := range t.Reverts {
		if _, found := slices.BinarySearch(t.Reverts[i].Runs, run); found {
			return &t.Reverts[i]
		}
	}
	return nil
}

// Rewind is what a revert, or its undo, does to the conversation.
type Rewind struct {
	Undo bool      `json:"undo,omitempty"`
	Runs []api.Run `json:"runs"`
	// Answer is the last one that stands afterwards.
	Answer    Body `json:"answer,omitzero"`
	AnswerRun int  `json:"answerRun,omitempty"`
}

// Revert carries out a plan that was made when the thread had so many runs and reverts.
type Revert struct {
	ID            string
	Plan          api.RevertPlan
	Rewind        Rewind
	Last, Reverts int
}

func (c Revert) apply(s *step, t *Thread) error {
	if err := t.Ready(); err != nil {
		return err
	}
	if t.Last.N != c.Last || len(t.Reverts) != c.Reverts {
		return api.Errorf(conflict, "thread %s has moved on since this was planned; try again", t.ID)
	}
	s.begin(t, Operation{Operation: link.Operation{ID: c.ID, Kind: api.OperationRevert, Revert: &c.Plan}, Rewind: &c.Rewind})
	return nil
}

// rewind moves the conversation, now that the files have moved. The next agent starts afresh and is told what stands,
// which works alike on every agent, and cannot fail halfway.
func (s *step) rewind(t *Thread, op *Operation) {
	span := link.Span{Before: op.Revert.Before, After: op.Revert.After}
	undone := Reverted{Runs: op.Revert.Runs, Span: span, Last: t.Last.N, Sessions: t.Sessions, Current: t.Current, Unheard: t.Unheard, Context: t.Context}
	if op.Revert.Branch != nil {
		undone.Moved = op.Revert.ID
	}
	if span.Before != span.After {
		t.Rewound = append(t.Rewound, Rewound{span, s.Now})
	}
	t.Sessions, t.Current, t.Context, t.Untold, t.Unheard = nil, "", nil, true, 0
	for agent, old := range undone.Sessions {
		t.changeSession(agent, func(session *Session) { session.Selection = old.Selection })
	}
	if last := len(t.Reverts) - 1; !op.Rewind.Undo {
		t.Reverts = append(t.Reverts, undone)
	} else if undone, t.Reverts = t.Reverts[last], t.Reverts[:last]; undone.Last == t.Last.N && undone.Current != "" {
		t.Sessions, t.Current, t.Context, t.Untold, t.Unheard = undone.Sessions, undone.Current, undone.Context, false, undone.Unheard
	}
	for _, run := range op.Rewind.Runs {
		if op.Rewind.Undo {
			run.Status, run.Was = run.Was, ""
		} else {
			run.Status, run.Was = api.RunReverted, run.Status
		}
		if run.N == t.Last.N {
			t.Last.Status = run.Status
		}
		s.emit(t, api.EventRunUpdated, run)
	}
	// What was to continue or answer the reverted work has nothing left to go with.
	s.discard(t, func(m api.Message) bool { return isRecovery(m) || m.Origin == api.OriginProof })
	t.Answer, t.AnswerRun, t.Restored, t.Merged, t.Proved = op.Rewind.Answer, op.Rewind.AnswerRun, &span, false, t.Last.N
	t.moveTo(span.After)
}
