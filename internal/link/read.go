package link

import (
	"encoding/json"

	"github.com/drover-dev/drover/api"
)

// Read is a question from one side of the link to the other. Exactly one field after Runner is set. The reply is a stream of
// bytes, which is JSON unless the field says otherwise.
type Read struct {
	// Runner says which one a read is for that names no workspace. It is empty for the local one.
	Runner string `json:"-"`

	// For the runner.

	Diff          *Diff       `json:"diff,omitempty"`          // a patch, api.Changes or api.PatchPage
	Agents        *Agents     `json:"agents,omitempty"`        // api.AgentList
	Conversations bool        `json:"conversations,omitempty"` // api.ConversationList
	Transcript    *api.Import `json:"transcript,omitempty"`    // Transcript
	Resolve       *Resolve    `json:"resolve,omitempty"`       // the agent's name
	Folder        *Resolve    `json:"folder,omitempty"`        // nothing; it is Resolve with no agent
	Desk          *Desk       `json:"desk,omitempty"`

	PlanRevert *PlanRevert    `json:"planRevert,omitempty"` // api.RevertPlan
	Tree       *api.Workspace `json:"tree,omitempty"`       // the git tree of its files as they are now
	Merged     *api.Workspace `json:"merged,omitempty"`     // whether all its work is in its base branch
	Watch      *Watch         `json:"watch,omitempty"`      // News
	Bundle     *Bundle        `json:"bundle,omitempty"`     // the bytes
	Cross      *Cross         `json:"cross,omitempty"`      // api.CrossCheck
	Rerun      *api.Rerun     `json:"rerun,omitempty"`      // api.Proof

	Build  bool `json:"build,omitempty"`  // which file of the program it runs
	Idle   bool `json:"idle,omitempty"`   // nothing, once it has nothing under way
	Retire bool `json:"retire,omitempty"` // whether it had nothing under way, and so exits

	// For another runner, through the hub.

	Carry *Carry `json:"carry,omitempty"`

	// For the hub.

	Blob    string    `json:"blob,omitempty"`    // the bytes
	History *History  `json:"history,omitempty"` // text
	Tool    *ToolCall `json:"tool,omitempty"`    // ToolReply
	Rules   string    `json:"rules,omitempty"`   // Rules, for this project
}

// To returns the runner that a read is for.
func (r *Read) To() string {
	switch {
	case r.Diff != nil:
		return r.Diff.Workspace.Runner
	case r.Desk != nil:
		return r.Desk.Workspace.Runner
	case r.PlanRevert != nil:
		return r.PlanRevert.Workspace.Runner
	case r.Tree != nil:
		return r.Tree.Runner
	case r.Merged != nil:
		return r.Merged.Runner
	case r.Watch != nil:
		return r.Watch.Workspace.Runner
	case r.Cross != nil:
		return r.Cross.Workspace.Runner
	}
	return r.Runner
}

// Diff asks what some runs of a thread changed.
type Diff struct {
	Workspace api.Workspace `json:"workspace"`
	Spans     []Span        `json:"spans"`
	// Branch asks for the branch against its base instead.
	Branch bool `json:"branch,omitempty"`
	// Open is a run that has no checkpoint yet. What it has changed so far counts too.
	Open *Checkpoint `json:"open,omitempty"`
	// Files asks for the list of files, not the patch.
	Files bool `json:"files,omitempty"`
	// Page asks for a part of the patch, from there on, and Path for that of one file.
	Page *api.PatchPosition `json:"page,omitempty"`
	Path string             `json:"path,omitempty"`
}

// Agents asks for the runner's agents.
type Agents struct {
	// Fresh asks each agent again, instead of using what it said before.
	Fresh bool `json:"fresh,omitempty"`
}

// Resolve asks whether an agent exists, without starting it. No name means the default one.
type Resolve struct {
	Agent string `json:"agent,omitempty"`
	// Cwd and Base, if set, are a folder and a ref in it that must exist too.
	Cwd  string `json:"cwd,omitempty"`
	Base string `json:"base,omitempty"`
}

// Transcript is a conversation from outside Drover, with its history.
type Transcript struct {
	api.Conversation
	Items []api.Item `json:"items"`
}

// History asks for a thread's items after After and before Until, as text for an agent that has not seen them.
type History struct {
	Thread   string `json:"thread"`
	After    int    `json:"after"`
	Until    int    `json:"until"`
	MaxBytes int    `json:"maxBytes"`
}

// Rules are those of the hub's config, which hold on every machine.
type Rules struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// ToolCall is an MCP message from a thread's agent. A retry has the same ID.
type ToolCall struct {
	Thread string            `json:"thread"`
	ID     string            `json:"id"`
	Header map[string]string `json:"header,omitempty"` // the protocol's own
	Body   json.RawMessage   `json:"body"`
}

// ToolReply is the HTTP reply to a ToolCall.
type ToolReply struct {
	Status      int    `json:"status"`
	ContentType string `json:"contentType,omitempty"`
	Body        string `json:"body,omitempty"`
}
