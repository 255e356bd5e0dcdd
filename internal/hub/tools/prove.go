package tools

import (
	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
)

const proveDescription = "Prove your change. Drover runs the tests that you added or edited on the code before and after it, runs the old tests " +
	"on the new code, and undoes each changed place in turn. It returns the verdict and what is missing."

type proveInput struct {
	Plan string `json:"plan,omitempty" jsonschema:"The path of a plan, for what tests cannot show; see drover prove --help"`
}

type proveOutput struct {
	Verdict api.Verdict `json:"verdict"`
	Line    string      `json:"line"`
	Missing []string    `json:"missing"`
	Notes   []string    `json:"notes,omitempty"`
	Report  string      `json:"report"`
}

// maxMissing keeps a proof of a huge change from filling the caller's context. The report has the rest.
const maxMissing = 40

func (c *call) prove(in proveInput) (proveOutput, error) {
	thread, err := c.Thread(c.ctx)
	if err != nil {
		return proveOutput{}, err
	}
	input := core.Prove{ID: api.NewID(), Prove: api.Prove{Plan: in.Plan}, ByAgent: true}
	receipt, err := c.hub.Do(c.ctx, hub.Command{
		Key: c.key(thread, c.ID, in), Thread: thread, Input: input, Receipt: api.Receipt{ThreadID: thread, OperationID: input.ID},
	})
	if err != nil {
		return proveOutput{}, err
	}
	done, err := c.hub.Outcome(c.ctx, receipt)
	if err != nil {
		return proveOutput{}, err
	}
	p := done.Proof
	return proveOutput{Verdict: p.Verdict, Line: p.Line, Missing: p.Missing[:min(len(p.Missing), maxMissing)], Notes: p.Notes, Report: p.Bundle + "/report.md"}, nil
}
