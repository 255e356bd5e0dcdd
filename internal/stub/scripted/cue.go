package scripted

import (
	"fmt"
	"slices"
)

// Cue is misbehaviour that a script attaches to a reply. It reaches the agent
// ahead of the reply's content, so it holds while a chunk waits at a gate.
type Cue struct {
	Emit        []string `json:"emit,omitempty" doc:"Lines to write to stdout as they are, before the reply"`
	StderrBytes int      `json:"stderrBytes,omitempty" doc:"Write so much to stderr"`
	Stubborn    bool     `json:"stubborn,omitempty" doc:"Start a child in its own session that ignores SIGTERM"`
	CompactTo   int      `json:"compactTo,omitempty" doc:"Compact the context to so many tokens, before the reply"`
	Limit       *Limit   `json:"limit,omitempty" doc:"Fail the turn at a usage limit, in place of the reply"`

	Deltas        *int `json:"deltas,omitempty" doc:"Pass on only so many text deltas; the complete message still follows"`
	SkipBlockStop bool `json:"skipBlockStop,omitempty"`

	OutputBytes int `json:"outputBytes,omitempty" doc:"Pad each tool result of this reply with so much text"`
	Images      int `json:"images,omitempty" doc:"Add so many images of 1 MB to each tool result of this reply"`

	OnInterrupt string `json:"onInterrupt,omitempty" doc:"abort (an aborted message and no result), wrongTurn (a result for another message) or silence"`
	OnRequest   string `json:"onRequest,omitempty" doc:"With a question or approval open: exit, withdraw or fail"`
	RequestGate string `json:"requestGate,omitempty" doc:"onRequest waits for this gate"`

	GapGate string `json:"gapGate,omitempty" doc:"Hold the next wake until this gate is open, idle and with no job listed"`
	Exit    *int   `json:"exit,omitempty" doc:"Exit with this code after the reply's content, with no result"`
}

// Limit is a subscription's usage limit.
type Limit struct {
	ResetsAt  int64 `json:"resetsAt" doc:"Unix seconds"`
	ErrorOnly bool  `json:"errorOnly,omitempty" doc:"Send no rate_limit_event; only the error's text has the time"`
}

// Check reports a value that the agent would not understand. A nil Cue is fine.
func (c *Cue) Check() error {
	switch {
	case c == nil:
		return nil
	case !slices.Contains([]string{"", "abort", "wrongTurn", "silence"}, c.OnInterrupt):
		return fmt.Errorf("agent.onInterrupt is %q; use abort, wrongTurn or silence", c.OnInterrupt)
	case !slices.Contains([]string{"", "exit", "withdraw", "fail"}, c.OnRequest):
		return fmt.Errorf("agent.onRequest is %q; use exit, withdraw or fail", c.OnRequest)
	case c.OutputBytes < 0 || c.StderrBytes < 0 || c.Images < 0:
		return fmt.Errorf("agent.outputBytes, stderrBytes and images cannot be negative")
	}
	return nil
}

// CueHeader marks a request of the scripted agent. Only those are sent cues,
// as an event named CueEvent.
const (
	CueHeader = "X-Stub-Agent"
	CueEvent  = "stub_cue"
)
