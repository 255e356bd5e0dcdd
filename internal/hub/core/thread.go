package core

import (
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Thread is the live state of a thread. Its JSON is a stored format. The fields without JSON have tables of their own,
// which follow from the events.
type Thread struct {
	ID string `json:"id"`
	// Path is the ids from the root down to this thread, each followed by a slash.
	Path      string       `json:"path"`
	Settings  api.Settings `json:"settings"`
	Standing  api.Standing `json:"standing"` // as last published
	CreatedAt time.Time    `json:"createdAt"`
	UpdatedAt time.Time    `json:"updatedAt"`
	// Outside marks the stand-in for an agent that Drover does not run. It has tasks, and never a run.
	Outside bool `json:"outside,omitempty"`
	// Prepare is set until the runner has made the workspace.
	Prepare *link.Prepare `json:"prepare,omitempty"`
	// Folder is where on the hub's machine the code of a root with a loan comes from. No runner can change it.
	Folder string `json:"folder,omitempty"`
	// Moved means that it has been given to another runner, and has no workspace there yet.
	Moved bool `json:"moved,omitempty"`
	// Unreturned means that the last try to bring its borrowed branch back failed.
	Unreturned bool `json:"unreturned,omitempty"`
	// Lost is set once finished work has stayed on a runner that was given up.
	Lost *Lost `json:"lost,omitempty"`
	// Isolated means that the work of its tasks is committed to its own branch.
	Isolated bool `json:"isolated,omitempty"`

	Held bool `json:"held,omitempty"`
	// Next holds the choices of messages that steered a run. They act from the next run on.
	Next []api.Choice `json:"next,omitempty"`
	// Made counts the messages that the core has written, to give each an id.
	Made int `json:"made,omitempty"`

	Run  *Run    `json:"run,omitempty"` // the open one
	Last LastRun `json:"last,omitzero"`
	// Answer is the last real answer, which run AnswerRun gave.
	Answer    Body `json:"answer,omitzero"`
	AnswerRun int  `json:"answerRun,omitempty"`
	// Unchecked holds the ended runs whose checkpoint has not come. Tree is the end of the last one that has.
	Unchecked []Unchecked `json:"unchecked,omitempty"`
	Tree      string      `json:"tree,omitempty"`

	// Epoch is the runner that was last given work for the thread.
	Epoch int64 `json:"epoch,omitempty"`
	// Working is set by every run, and cleared only when the agent says that it has finished, or is gone.
	Working bool      `json:"working,omitempty"`
	Jobs    []api.Job `json:"jobs,omitempty"`
	// Expected means that the agent has had jobs since its last run began, so its last answer may be an interim one.
	Expected bool `json:"expected,omitempty"`
	// Recovered means that the thread has continued after a runner's death, and has not settled or ended a run well since.
	Recovered bool `json:"recovered,omitempty"`
	// Paused means that a budget, not a person, is stopping the agent. It lasts until the agent has finished, since
	// the stop cuts whatever it finds when it arrives.
	Paused bool `json:"paused,omitempty"`

	// Sessions holds each agent's own conversation. Current is the agent that spoke last, and so has missed nothing.
	Sessions map[string]Session `json:"sessions,omitempty"`
	Current  string             `json:"current,omitempty"`
	// Unheard is the item of the oldest result of a task that the agent may not have got, or 0.
	Unheard int `json:"unheard,omitempty"`

	// Limit pauses the thread for its agent's account. Tried lists the agents that have hit one since a run last ended well.
	Limit *api.Limit `json:"limit,omitempty"`
	Tried []string   `json:"tried,omitempty"`

	Context   *api.TokenUsage `json:"context,omitempty"`
	Spend     api.Spend       `json:"spend,omitzero"`
	Uncharged []api.Charge    `json:"uncharged,omitempty"`

	Op *Operation `json:"op,omitempty"`
	// Untold means that no agent knows of the timeline, as after a revert or in a fork.
	Untold  bool       `json:"untold,omitempty"`
	Reverts []Reverted `json:"reverts,omitempty"`
	// Inherited is the work that a fork began with. Restored is a revert or an undo that no run has followed.
	Inherited *link.Span `json:"inherited,omitempty"`
	Restored  *link.Span `json:"restored,omitempty"`
	// Rewound is what every revert and undo did to the files, oldest first.
	Rewound   []Rewound  `json:"rewound,omitempty"`
	Merged    bool       `json:"merged,omitempty"`
	Unread    bool       `json:"unread,omitempty"`
	Archived  bool       `json:"archived,omitempty"`
	RemovedAt *time.Time `json:"removedAt,omitempty"`
	deleted   bool
	// Cursor is how far the news of its pull request has been read.
	Cursor string `json:"cursor,omitempty"`

	// Proved is the last run that is owed no proof. Rounds counts those sent since the work was asked for.
	Proof  *Proof `json:"proof,omitempty"`
	Proved int    `json:"proved,omitempty"`
	Rounds int    `json:"rounds,omitempty"`
	// Began is the files from before its first run.
	Began string `json:"began,omitempty"`
	// Plan and Accepted carry over from one proof to the next.
	Plan     string   `json:"plan,omitempty"`
	Accepted []string `json:"accepted,omitempty"`

	// Duty is the open task that this thread works on for its parent.
	Duty *Duty `json:"duty,omitempty"`

	Inbox    []api.Message        `json:"-"` // in the order that they will run
	Requests []api.Request        `json:"-"` // open ones
	Tasks    []api.Task           `json:"-"` // open ones, as their parent
	Items    int                  `json:"-"` // how many the timeline has
	Open     map[string]*OpenItem `json:"-"`
	// HeardAt is the last sign of life, or when the thread was loaded.
	HeardAt time.Time `json:"-"`
}

// Run is an open run.
type Run struct {
	api.Run
	Choices []api.Choice `json:"choices,omitempty"` // become the settings at launch
	// Prompt is the message that began it. It is dropped once the agent answers, which shows that it has the message.
	Prompt *api.Message `json:"prompt,omitempty"`
	// Item is the place of that message in the timeline.
	Item     int    `json:"item,omitempty"`
	Launched bool   `json:"launched,omitempty"`
	Before   string `json:"before,omitempty"`
	// Steers are the messages that the runner has been told to add to it.
	Steers []string `json:"steers,omitempty"`

	LastCall *api.Tokens `json:"lastCall,omitempty"`
	Bill     api.Tokens  `json:"bill,omitzero"`
	Partial  bool        `json:"partial,omitempty"`
}

// LastRun is what remains of the newest run once it has ended.
type LastRun struct {
	ID     string        `json:"id"`
	N      int           `json:"n"`
	Status api.RunStatus `json:"status"`
	Error  string        `json:"error,omitempty"`
}

// Unchecked is a run that waits for its checkpoint.
type Unchecked struct {
	ID     string `json:"id"`
	N      int    `json:"n"`
	Before string `json:"before,omitempty"`
}

// Session is one agent's part in a thread.
type Session struct {
	link.Session
	// Seen is the last item that it knows of, while another agent is the current one.
	Seen      int           `json:"seen,omitempty"`
	Selection api.Selection `json:"selection,omitzero"`
}

// Duty is a task, seen from its child.
type Duty struct {
	Task string `json:"task"`
	// After is the last run from before the task, whose answer is never the task's.
	After     int  `json:"after"`
	Cancelled bool `json:"cancelled,omitempty"`
	// Committing is set while the runner commits the work. Committed is the last run whose work it has committed.
	Committing  bool   `json:"committing,omitempty"`
	Committed   int    `json:"committed,omitempty"`
	CommitError string `json:"commitError,omitempty"`
}

// OpenItem is an item that has not completed, with the text of its deltas.
type OpenItem struct {
	api.Item
	Deltas []byte
}

// Lineage returns the ids from the root down to the thread.
func (t *Thread) Lineage() []string { return Lineage(t.Path) }

// Lineage returns the ids in a thread's path.
func Lineage(path string) []string { return strings.Split(strings.TrimSuffix(path, "/"), "/") }

// Root returns the id of the top of the thread's tree.
func (t *Thread) Root() string { return t.Path[:strings.IndexByte(t.Path, '/')] }

// Live reports whether the thread can change without a command.
func (t *Thread) Live() bool { return !t.Standing.Status.Settled() }

// Summary is the thread's row in a list.
func (t *Thread) Summary() api.ThreadSummary {
	summary := api.ThreadSummary{
		ID: t.ID, Settings: t.Settings, Standing: t.Standing,
		LastRun: t.Last.Status, CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt,
	}
	if t.Run != nil {
		summary.LastRun = api.RunRunning
	}
	return summary
}

// runs counts the thread's runs, the open one included.
func (t *Thread) runs() int {
	if t.Run != nil {
		return t.Run.N
	}
	return t.Last.N
}

func (t *Thread) task(id string) int {
	return slices.IndexFunc(t.Tasks, func(task api.Task) bool { return task.ID == id })
}
