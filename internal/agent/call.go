package agent

import (
	"cmp"
	"strings"

	"github.com/drover-dev/drover/api"
)

// Call is a tool call that an agent is about to make.
type Call struct {
	Tool    string // the agent's name for it
	Action  api.Action
	Command string   // the shell line of a command
	Paths   []string // what a read or an edit names; absolute, or relative to the thread's cwd
	URL     string   // what a fetch names
}

// Verdict is what a thread's mode and rules make of a call.
type Verdict int

// The verdicts.
const (
	// Ask leaves it to the agent's own settings: the call passes if they permit it, and a person is asked otherwise.
	Ask Verdict = iota
	// MustAsk asks a person even where the agent's own settings would permit the call.
	MustAsk
	// Allow lets the call pass without asking.
	Allow
	// Deny refuses the call, even where the agent's own settings would permit it.
	Deny
)

// Ruling is a verdict with what goes into the request or the refusal.
type Ruling struct {
	Verdict Verdict
	// Reason is for the agent on Deny, and for the person otherwise.
	Reason string
	// Always holds the allow rules that would let such a call pass from now on.
	Always []string
}

// Refusal is what the model is told of a Deny.
func (r Ruling) Refusal() string { return cmp.Or(r.Reason, "Drover's rules refuse this.") }

// Refusal is what the model is told of a person's answer. It is empty if that is a yes.
func Refusal(answer api.Answer) string {
	if answer.Decision == api.Allow {
		return ""
	}
	return strings.TrimSpace("The user said no. " + answer.Text)
}
