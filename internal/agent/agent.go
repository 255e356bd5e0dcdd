// Package agent says what the runner needs from an adapter. An adapter translates orders into one agent's wire
// protocol, and that protocol into facts.
package agent

import (
	"context"
	"errors"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// MaxLineBytes is the longest line that an agent may write.
const MaxLineBytes = 128 << 20

// Driver is the adapter for one kind of agent. One value serves all of a runner's threads, concurrently.
type Driver interface {
	// Probe asks the program about itself, without calling a model. An error gives the cause and the next step.
	Probe(ctx context.Context, program Program) (Info, error)
	// Compile turns a selection into what the agent is given. It does no I/O.
	Compile(catalog Catalog, selection api.Selection) api.Applied
	// Start opens a conversation, and returns once it can take a prompt. The context bounds only the start.
	// It fails with ErrSessionLost if the agent no longer has spec.Resume.
	Start(ctx context.Context, spec Spec) (Session, error)
}

// SelfCompiler is a Driver whose Compile needs no probed catalog, so that a run never waits for Probe. It may be given
// just the custom models, and then checks the selection itself as the run starts.
type SelfCompiler interface{ CompilesAlone() }

// Importer is a Driver that can read the conversations which its program keeps. It never changes them.
type Importer interface {
	Conversations(program Program) ([]api.Conversation, error)
	Transcript(program Program, id string) (link.Transcript, error)
}

// Info is what a program says of itself.
type Info struct {
	Version string
	// Problem says why it cannot work (signed out, too old) and what to do.
	Problem string
	Notes   []string
	// Models is what it reports, merged with the driver's built-in data. It leaves out custom models.
	Models []api.Model
}

// Spec describes the conversation to open.
type Spec struct {
	Program
	Thread  string
	Cwd     string
	Resume  link.Session // zero for a new conversation
	Mode    api.Mode
	Applied api.Applied
	Catalog Catalog
	Tools   Tools
	// Judge says what the thread's mode and rules make of a tool call. It is quick, and safe to call from anywhere.
	Judge func(Call) Ruling
	// Emit reports a fact, with Thread left empty. Calls must not overlap, and none may follow the closing of Done.
	// It can block, and never calls back into the session.
	Emit func(link.Fact)
}

// Tools says how the agent reaches Drover's MCP server, which is named "drover". It is zero if there is none.
type Tools struct {
	URL string
	// Token is a bearer token that must appear in no command line, environment, log or fact.
	Token string
	// Bridge is the argv of a stdio server that stands in for URL, for an agent without MCP over HTTP.
	Bridge []string
}

// Session is one open conversation. Its methods may be called concurrently with each other.
//
// The facts that it emits obey these rules:
//   - Session comes as soon as the conversation could be resumed, and again if its id changes.
//   - Each Prompt that returns nil, and each Woke, gets exactly one RunEnded, unless the agent is gone first.
//   - Runs never overlap. A turn that the agent starts by itself while a run is open is part of that run. If Prompt
//     is called while a woken run is open, the prompt's run takes it over, and the woken one gets no RunEnded.
//   - Usage comes before the RunEnded of its run.
//   - Finished comes after the last RunEnded, when there is no job and the agent has said that it is done.
type Session interface {
	// Apply changes the mode and the selection before a prompt. It fails with ErrNeedsRestart, having changed
	// nothing, if that takes a new process. With nothing to change it does no I/O.
	Apply(ctx context.Context, mode api.Mode, applied api.Applied) error
	// Prompt starts a run, and returns once the agent has been handed the prompt.
	Prompt(ctx context.Context, run string, prompt Prompt) error
	// Steer adds a prompt to the open run, which then ends only when that is answered too. It emits Steered with the
	// message's id before that RunEnded. If the run is over, or the agent cannot be steered, it does nothing, and the
	// message gets a run of its own.
	Steer(ctx context.Context, run, message string, prompt Prompt) error
	// Answer settles a request by the id in its Asked fact. The decision is Allow or Deny, and an allowed question has
	// one of Answers for each question. An unknown id is ignored.
	Answer(request string, answer api.Answer) error
	// Interrupt asks the agent to end the open run and the commands that it is running, and does not wait.
	Interrupt() error
	// StopJob asks the agent to end a job.
	StopJob(id string) error
	// Done is closed once the agent is gone, with all that it started, and its last fact has been emitted.
	Done() <-chan struct{}
	// Err says why the agent went, once Done is closed. It is nil after Close.
	Err() error
	// Close ends the agent, gently and then by force, and waits for Done. It may be called more than once.
	Close()
}

// Prompt is one message for an agent.
type Prompt struct {
	Text string
	// History tells the agent what it has missed of the conversation. It goes ahead of Text.
	History string
	Files   []File
}

// File is an attachment, saved where the agent can read it.
type File struct {
	Name, Path, MediaType string
}

var (
	// ErrSessionLost means that the agent cannot resume the conversation.
	ErrSessionLost = errors.New("the agent no longer has this conversation")
	// ErrNeedsRestart means that a change cannot be made in the running process.
	ErrNeedsRestart = errors.New("this change needs a new agent process")
)
