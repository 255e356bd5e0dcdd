// Package link is the language between hub and runner: orders go down, facts come up, and reads go either way.
// It holds types alone, so that the core can import it. Package bus carries them.
package link

import "github.com/drover-dev/drover/api"

// Order tells a runner to do one thing for a thread. Exactly one of the pointers is set.
type Order struct {
	// ID rises over all orders, so a runner drops any that is not above the last it took.
	ID int64 `json:"id"`
	// Epoch is the start of the runner that the order is for. It is void in any other.
	Epoch  int64  `json:"epoch"`
	Thread string `json:"thread"`
	// Runner is empty for the local one.
	Runner string `json:"runner,omitempty"`

	Start   *Start   `json:"start,omitempty"`
	Steer   *Steer   `json:"steer,omitempty"`
	Answer  *Answer  `json:"answer,omitempty"`
	Stop    *Stop    `json:"stop,omitempty"`
	StopJob *StopJob `json:"stopJob,omitempty"`
	Commit  *Commit  `json:"commit,omitempty"`

	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`
	Operation  *Operation  `json:"operation,omitempty"`
}

// Start begins a run. It carries all that the runner needs, since a runner remembers nothing over a restart.
// It is answered by exactly one RunEnded and then, if the workspace has git, one Checkpoint.
type Start struct {
	Run string `json:"run"`
	// Previous is the last run that the hub knew of. The runner may know of a later one that the agent began by
	// itself, which the hub then counts as part of this one.
	Previous string `json:"previous,omitempty"`
	// Root is the top of the thread's tree. Slots are shared fairly between trees.
	Root string `json:"root"`

	Text        string           `json:"text"`
	Attachments []api.Attachment `json:"attachments,omitempty"`

	Agent     string        `json:"agent"`
	Selection api.Selection `json:"selection,omitzero"`
	Mode      api.Mode      `json:"mode"`
	Session   Session       `json:"session,omitzero"`
	// The agent has seen the timeline up to item Seen, and the prompt is item Until. It is told what lies between.
	Seen  int `json:"seen,omitempty"`
	Until int `json:"until,omitempty"`

	Workspace api.Workspace `json:"workspace"`
	// Tree is the thread's newest checkpoint, from which a lost worktree is made again.
	Tree string `json:"tree,omitempty"`
	// Prepare is set until the thread has its workspace.
	Prepare *Prepare `json:"prepare,omitempty"`
}

// Prepare says how to make a thread's workspace from Workspace.Cwd.
type Prepare struct {
	Here        bool   `json:"here,omitempty"`
	Base        string `json:"base,omitempty"`
	Title       string `json:"title,omitempty"` // names the branch, unless Branch does
	Branch      string `json:"branch,omitempty"`
	PullRequest int    `json:"pullRequest,omitempty"`
	Fork        *Fork  `json:"fork,omitempty"`
	// Snapshot starts the worktree from the files as they are now, uncommitted ones included.
	Snapshot bool `json:"snapshot,omitempty"`
	// Included brings what .worktreeinclude lists from another machine.
	Included bool `json:"included,omitempty"`
}

// Fork starts a worktree from another thread's checkpoint. Its span is that thread's work up to there.
type Fork struct {
	// Worktree is that of the thread that is forked, if it has one.
	Worktree string `json:"worktree,omitempty"`
	Span
	Thread     string `json:"thread"`
	Base       string `json:"base"`
	BaseBranch string `json:"baseBranch,omitempty"`
}

// Steer adds a message to an open run. The runner confirms it with Steered, or drops it if the run is over.
type Steer struct {
	Run         string           `json:"run"`
	Message     string           `json:"message"`
	Text        string           `json:"text"`
	Attachments []api.Attachment `json:"attachments,omitempty"`
}

// Answer settles an open request.
type Answer struct {
	Request string     `json:"request"`
	Answer  api.Answer `json:"answer"`
	Mode    api.Mode   `json:"mode"` // the thread's mode from now on
}

// Stop ends the thread's run, jobs and proof. Finished follows, whatever the agent does.
type Stop struct{}

// StopJob ends one job.
type StopJob struct {
	Job string `json:"job"`
}

// Commit puts all the work in the thread's worktree on its branch. Committed answers it.
type Commit struct {
	Workspace api.Workspace `json:"workspace"`
	Message   string        `json:"message"`
}

// Checkpoint asks for the checkpoint that a dead runner owed for a run.
type Checkpoint struct {
	Workspace api.Workspace `json:"workspace"`
	Run       string        `json:"run"`
	// Before is empty if the run began where the last one ended, or never began.
	Before string `json:"before,omitempty"`
}
