package link

import (
	"time"

	"github.com/drover-dev/drover/api"
)

// Position is a place in a runner's facts. Each start of a runner opens a new, higher epoch.
type Position struct {
	Epoch int64
	Seq   uint64
}

// Fact reports one thing that happened in a thread. Exactly one field after Thread is set.
// The facts of a runner reach the hub in order, each once.
type Fact struct {
	Thread string `json:"t"`

	// From an adapter.

	Session *Session `json:"session,omitempty"`
	// Woke is the id of a run that the agent began by itself, while none was open.
	Woke string `json:"woke,omitempty"`
	// Item opens or changes an item while its status is running, and completes it otherwise. The completed item is
	// whole: it replaces the open one and its deltas. The hub sets N and Run.
	Item *api.Item `json:"item,omitempty"`
	// Delta is dropped unless its item is open.
	Delta *api.Delta `json:"d,omitempty"`
	// Asked opens a request. An adapter sets the ID to its own handle, which the runner translates both ways.
	Asked *api.Request `json:"asked,omitempty"`
	// Withdrawn is the id of a request that the agent no longer waits for.
	Withdrawn string `json:"withdrawn,omitempty"`
	// Jobs replaces the list of jobs, scheduled wakes included.
	Jobs     *api.JobList `json:"jobs,omitempty"`
	Usage    *Usage       `json:"usage,omitempty"`
	Quota    []api.Quota  `json:"quota,omitempty"` // stays in the runner
	RunEnded *RunEnded    `json:"ended,omitempty"`
	// Finished means that the agent has said it is done with all that it was sent, and will not wake by itself.
	Finished bool `json:"finished,omitempty"`

	// From the runner.

	Workspace *api.Workspace `json:"workspace,omitempty"`
	// Launched means that the agent is ready, and is being handed the run's prompt.
	Launched *Launched `json:"launched,omitempty"`
	// Steered is the id of a message that joined the open run.
	Steered string `json:"steered,omitempty"`
	// Gone means that the agent's process has ended, and its requests and jobs with it. It implies Finished.
	Gone       *Gone           `json:"gone,omitempty"`
	Checkpoint *api.Checkpoint `json:"checkpoint,omitempty"`
	Committed  *Committed      `json:"committed,omitempty"`
	Operated   *Operated       `json:"operated,omitempty"`
	// PullRequest is the one that the workspace was made from.
	PullRequest *api.PullRequest `json:"pullRequest,omitempty"`
	// TaskRead is the id of a task whose result the agent has received from a tool.
	TaskRead string `json:"taskRead,omitempty"`
	// Returned says whether the work of a borrowed workspace has reached the lender.
	Returned *bool `json:"returned,omitempty"`
}

// Urgent reports whether someone is waiting for the fact, so that it must not wait for others to batch with.
func (f *Fact) Urgent() bool {
	return f.RunEnded != nil || f.Finished || f.Asked != nil || f.Gone != nil || f.Checkpoint != nil || f.Committed != nil ||
		f.Operated != nil
}

// Batch is the facts of a few milliseconds.
type Batch struct {
	At    time.Time `json:"at"`
	Facts []Fact    `json:"facts"`
}

// Session names an agent's own record of a conversation.
type Session struct {
	ID string `json:"id"`
	// Fork means that the record is the user's, so the agent must continue in a copy.
	Fork bool `json:"fork,omitempty"`
	// Continue is the command that resumes it in the agent's own CLI.
	Continue []string `json:"continue,omitempty"`
}

// Launched says how a run began.
type Launched struct {
	Applied api.Applied `json:"applied,omitzero"`
	// Before is the snapshot from before the prompt. The hub keeps it in case the runner dies.
	Before string `json:"before,omitempty"`
}

// RunEnded closes a run.
type RunEnded struct {
	Run    string        `json:"run"`
	Status api.RunStatus `json:"status"`
	// Result is the run's last real answer, whole.
	Result string `json:"result,omitempty"`
	// Error gives the cause of a failure and the next step.
	Error string `json:"error,omitempty"`
	// Limit is set when a usage limit or a refused sign-in failed the run. Until is the reset, if the agent gave one.
	Limit *api.Limit `json:"limit,omitempty"`
	// Retry means that the prompt was not sent, and is to be kept until a person has mended the cause.
	Retry bool `json:"retry,omitempty"`
	// Fallback lists the agents that the config names for a limit. The runner sets it.
	Fallback []string `json:"fallback,omitempty"`
}

// Usage reports tokens and cost. Each figure is new: none has been reported before, in this process or an earlier one.
type Usage struct {
	Model    string `json:"model,omitempty"`
	Subagent bool   `json:"subagent,omitempty"`
	// Call is one finished model call. All zero means that the call finished and its usage was not reported.
	Call *api.Tokens `json:"call,omitempty"`
	// Sum is the tokens of several calls, from an agent that does not tell them apart. It leaves the meter alone.
	Sum *api.Tokens `json:"sum,omitempty"`
	// Partial means that the run used more than is reported.
	Partial bool `json:"partial,omitempty"`
	// Used sets the meter where no call does, as after compaction.
	Used *int64 `json:"used,omitempty"`
	// Window is the size of the main agent's context, if known.
	Window  int64    `json:"window,omitempty"`
	CostUSD *float64 `json:"cost,omitempty"`
}

// Gone says why an agent's process ended.
type Gone struct {
	// Error is empty if the runner ended it on purpose.
	Error string `json:"error,omitempty"`
}

// Operated answers Operation.
type Operated struct {
	api.Operation
	// Rounds is how often the config lets an agent be sent what a proof lacks.
	Rounds int `json:"rounds,omitempty"`
	// Stale means that the files changed while they were being proven.
	Stale bool `json:"stale,omitempty"`
}

// Committed answers Commit.
type Committed struct {
	Error string `json:"error,omitempty"`
}
