package api

import "encoding/json"

// ItemKind says what an item is. Show a kind that you do not know by its title and text.
type ItemKind string

// The kinds of item.
const (
	ItemMessage   ItemKind = "message"
	ItemReasoning ItemKind = "reasoning"
	ItemTool      ItemKind = "tool"
	ItemSubagent  ItemKind = "subagent"
	ItemPlan      ItemKind = "plan" // a proposal in Text, or a checklist in Steps
	ItemNotice    ItemKind = "notice"
)

// ItemStatus is how an item stands or ended.
type ItemStatus string

// The statuses of an item.
const (
	ItemRunning     ItemStatus = "running"
	ItemCompleted   ItemStatus = "completed"
	ItemFailed      ItemStatus = "failed" // on a notice: a warning
	ItemInterrupted ItemStatus = "interrupted"
	ItemRetracted   ItemStatus = "retracted" // the agent withdrew it; take it off the screen
)

// Action is what a tool does, in terms that are the same for every agent.
type Action string

// The actions.
const (
	ActionRead    Action = "read"
	ActionEdit    Action = "edit"
	ActionCommand Action = "command"
	ActionFetch   Action = "fetch"
	ActionDrover  Action = "drover" // one of Drover's own tools
	ActionOther   Action = "other"
)

// Item is a row of a thread's timeline.
type Item struct {
	ID       string     `json:"itemId" doc:"Unique in its thread"`
	N        int        `json:"n" doc:"Its place in the timeline, from 1"`
	Run      int        `json:"run,omitempty" doc:"The n of its run"`
	ParentID string     `json:"parentId,omitempty" doc:"The subagent item that it belongs to"`
	Kind     ItemKind   `json:"kind"`
	Status   ItemStatus `json:"status"`
	From     Origin     `json:"from,omitempty" doc:"Who wrote a message that the agent was sent; absent on the agent's own"`
	Title    string     `json:"title,omitempty" doc:"One line: a command, a path, a subagent's purpose"`

	Text string `json:"text,omitempty" doc:"A message, a tool's output, an edit's unified diff, a subagent's report"`
	Blob string `json:"blob,omitempty" doc:"Stands in for a long text"`
	Size int    `json:"size,omitempty" doc:"The blob's length in bytes"`

	Tool      string          `json:"tool,omitempty" doc:"The agent's name for the tool"`
	Action    Action          `json:"action,omitempty"`
	Paths     []string        `json:"paths,omitempty" doc:"The files that the tool names"`
	Input     json.RawMessage `json:"input,omitempty" doc:"The tool's arguments"`
	InputBlob string          `json:"inputBlob,omitempty" doc:"Stands in for a long input"`

	Model       string       `json:"model,omitempty" doc:"A subagent's model"`
	Effort      string       `json:"effort,omitempty" doc:"A subagent's effort"`
	Steps       []Step       `json:"steps,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Step is a line of an agent's checklist.
type Step struct {
	Text   string `json:"text"`
	Status string `json:"status" enum:"pending,in_progress,completed"`
}

// Delta is more text for an open item, and the data of item.delta.
type Delta struct {
	ItemID string `json:"itemId"`
	Text   string `json:"text"`
}

// ItemPage is a page of the timeline, oldest first. Open items hold their text so far.
type ItemPage struct {
	Items []Item `json:"items"`
	Next  int    `json:"next,omitempty" doc:"Pass as before to get the items before these"`
	Seq   int64  `json:"seq" doc:"Where in the log this was read"`
}
