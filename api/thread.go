package api

import (
	"cmp"
	"slices"
	"time"
)

// Mode says what an agent may do without asking.
type Mode string

// The modes, narrowest first.
const (
	ModePlan  Mode = "plan"
	ModeAsk   Mode = "ask"
	ModeEdits Mode = "edits"
	ModeFull  Mode = "full"
)

// Modes lists every mode, narrowest first.
var Modes = []Mode{ModePlan, ModeAsk, ModeEdits, ModeFull}

// Wider reports whether m permits more than other.
func (m Mode) Wider(other Mode) bool { return slices.Index(Modes, m) > slices.Index(Modes, other) }

// ThreadStatus is what a thread is doing.
type ThreadStatus string

// A thread that has settled is idle, or archived.
const (
	ThreadIdle      ThreadStatus = "idle"
	ThreadPreparing ThreadStatus = "preparing" // waits for its runner, its workspace or a free slot
	ThreadRunning   ThreadStatus = "running"
	ThreadWaiting   ThreadStatus = "waiting" // on jobs or tasks
	ThreadBlocked   ThreadStatus = "blocked" // on a request, its own or a descendant's
	ThreadLimited   ThreadStatus = "limited"
	ThreadArchived  ThreadStatus = "archived"
)

// Settled reports whether nothing more happens without a command.
func (s ThreadStatus) Settled() bool { return s == ThreadIdle || s == ThreadArchived }

// Ports is how many ports a workspace has, from its Port on.
const Ports = 10

// Workspace is the folder that a thread works in.
type Workspace struct {
	Project    string `json:"project" doc:"The folder or repository that the thread belongs to"`
	Cwd        string `json:"cwd" doc:"Where the agent runs"`
	Worktree   string `json:"worktree,omitempty" doc:"The top of the worktree that Drover made for it, if it has one"`
	Branch     string `json:"branch"`
	Base       string `json:"base,omitempty" doc:"The commit that the work started from"`
	BaseBranch string `json:"baseBranch,omitempty" doc:"The branch that the work is meant for"`
	Port       int    `json:"port,omitempty" doc:"The first of the workspace's own ten ports"`
	Git        bool   `json:"git" doc:"Whether checkpoints and diffs work here"`

	Runner string `json:"runner,omitempty" doc:"The machine that it is on; absent for the hub's own"`
	Copy   string `json:"copy,omitempty" doc:"The runner's copy of the project's repository, if it works in one"`
	Loan   string `json:"loan,omitempty" doc:"The thread whose branch this is, if that branch is borrowed from another repository and goes back there"`
}

// Repository returns the main checkout on the workspace's own machine.
func (w Workspace) Repository() string { return cmp.Or(w.Copy, w.Project) }

// Beside returns the workspace as one that is on the same machine as another, and of the same project.
func (w Workspace) Beside(other Workspace) Workspace {
	if w.Runner, w.Copy, w.Loan = other.Runner, other.Copy, other.Loan; other.Copy != "" {
		w.Project = other.Project
	}
	return w
}

// Settings are the lasting properties of a thread, and the data of thread.created and thread.updated.
type Settings struct {
	Title    string  `json:"title"`
	ParentID *string `json:"parentId"`
	Agent    string  `json:"agent"`
	Selection
	Mode         Mode         `json:"mode" enum:"plan,ask,edits,full"`
	Unattended   bool         `json:"unattended,omitempty" doc:"What would ask is denied"`
	Budget       *Budget      `json:"budget,omitempty"`
	Prove        bool         `json:"prove,omitempty" doc:"It settles only after a proof of its change"`
	Contest      string       `json:"contest,omitempty" doc:"Threads with the same one compete at one task"`
	PullRequest  *PullRequest `json:"pullRequest,omitempty"`
	SendIncluded bool         `json:"sendIncluded,omitempty" doc:"What .worktreeinclude lists may go to other machines"`
	Workspace
}

// Standing is the part of a thread that changes as it works, and the data of thread.status.
type Standing struct {
	Status      ThreadStatus  `json:"status" enum:"idle,preparing,running,waiting,blocked,limited,archived"`
	Held        bool          `json:"held,omitempty" doc:"The thread was stopped, so its inbox waits"`
	Unreachable bool          `json:"unreachable,omitempty" doc:"Its runner is not connected. It may be working on, and this is the last that was heard"`
	Attention   string        `json:"attention,omitempty" doc:"Why a person should look, short of a request"`
	Limit       *Limit        `json:"limit,omitempty"`
	Unread      bool          `json:"unread,omitempty" doc:"It has settled after a run, and nobody has looked since"`
	Operation   OperationKind `json:"operation,omitempty" doc:"What is being done to its workspace"`
	Proof       *ProofStatus  `json:"proof,omitempty"`
	Merged      bool          `json:"merged,omitempty" doc:"Drover has merged its work, and no run has followed"`
	RemovedAt   *time.Time    `json:"removedAt,omitempty" doc:"When it was removed. Until it is deleted for good, unarchive brings it back"`
}

// ThreadSummary is a row of the list of threads.
type ThreadSummary struct {
	ID string `json:"id"`
	Settings
	Standing
	LastRun   RunStatus `json:"lastRun,omitempty" doc:"The status of the newest run"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Thread is one conversation, as `drover show` prints it.
type Thread struct {
	ThreadSummary
	Result   string      `json:"result" doc:"The text of the last answer"`
	Context  *TokenUsage `json:"context,omitempty" doc:"The live context meter"`
	Spend    Spend       `json:"spend"`
	Continue []string    `json:"continue,omitempty" doc:"The command that continues the thread in the agent's own CLI, from cwd"`
	CanUndo  bool        `json:"canUndo,omitempty" doc:"It has a revert that can be undone"`
	Runs     []Run       `json:"runs" doc:"The newest runs, oldest first"`
	Tasks    []Task      `json:"tasks" doc:"The open tasks and the newest ended ones, oldest first"`
	Jobs     []Job       `json:"jobs"`
	Requests []Request   `json:"requests" doc:"The open requests of the thread and its descendants"`
	Inbox    []Message   `json:"inbox"`
	Seq      int64       `json:"seq" doc:"Where in the log this was read"`
}

// ThreadPage is a page of threads, most recently active first.
type ThreadPage struct {
	Threads []ThreadSummary `json:"threads"`
	Next    string          `json:"next,omitempty" doc:"Pass as before to get the next page"`
	Seq     int64           `json:"seq"`
}

// Job is background work inside an agent.
type Job struct {
	ID    string `json:"id"`
	Kind  string `json:"kind" doc:"shell, subagent, monitor, wake, or the agent's own word"`
	Title string `json:"title"`
}

// TaskStatus is how far a task has come.
type TaskStatus string

// The last three statuses are final.
const (
	TaskQueued    TaskStatus = "queued"
	TaskRunning   TaskStatus = "running"
	TaskWaiting   TaskStatus = "waiting"
	TaskBlocked   TaskStatus = "blocked"
	TaskCompleted TaskStatus = "completed"
	TaskFailed    TaskStatus = "failed"
	TaskCancelled TaskStatus = "cancelled"
)

// Ended reports whether the status is final.
func (s TaskStatus) Ended() bool { return s == TaskCompleted || s == TaskFailed || s == TaskCancelled }

// Task is work delegated to a child thread.
type Task struct {
	ID            string       `json:"id"`
	ThreadID      string       `json:"threadId" doc:"The parent"`
	ChildThreadID string       `json:"childThreadId"`
	Title         string       `json:"title"`
	Agent         string       `json:"agent"`
	Status        TaskStatus   `json:"status"`
	Result        string       `json:"result"`
	ResultBlob    string       `json:"resultBlob,omitempty" doc:"Stands in for a long result"`
	Branch        string       `json:"branch,omitempty" doc:"Where the work of a child with its own worktree is committed"`
	Proof         *ProofStatus `json:"proof,omitempty" doc:"The child's last proof, if the task asked for one"`
	CreatedAt     time.Time    `json:"createdAt"`
	CompletedAt   *time.Time   `json:"completedAt"`
}
