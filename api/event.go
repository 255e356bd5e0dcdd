package api

import (
	"encoding/json"
	"time"
)

// Event is an entry of the log. Sequence numbers rise, with gaps.
type Event struct {
	Seq      int64           `json:"seq"`
	At       time.Time       `json:"at"`
	Type     string          `json:"type"`
	ThreadID string          `json:"threadId"`
	Data     json.RawMessage `json:"data"`
}

// The types of event, each with the type of its data. Ignore the ones that you do not know.
const (
	EventThreadCreated = "thread.created" // Settings
	EventThreadUpdated = "thread.updated" // Settings
	EventThreadStatus  = "thread.status"  // Standing; the last event of the change that caused it
	EventThreadContext = "thread.context" // TokenUsage
	EventThreadSpent   = "thread.spent"   // Charge
	EventThreadSeen    = "thread.seen"    // Standing
	EventThreadDeleted = "thread.deleted" // Deletion; all its other events have left the log
	EventInboxAdded    = "inbox.added"    // Message
	EventInboxRemoved  = "inbox.removed"  // Removal
	EventRunStarted    = "run.started"    // Run
	EventRunUpdated    = "run.updated"    // Run
	EventRunEnded      = "run.ended"      // Run
	EventItemStarted   = "item.started"   // Item; comes again when an open item changes, and keeps its deltas
	EventItemDelta     = "item.delta"     // Delta
	EventItemCompleted = "item.completed" // Item; replaces the item's earlier events in the log
	EventRequestOpened = "request.opened" // Request
	EventRequestClosed = "request.closed" // Request
	EventJobsChanged   = "jobs.changed"   // JobList
	EventTaskCreated   = "task.created"   // Task; task events are on the parent
	EventTaskUpdated   = "task.updated"   // Task
	EventTaskEnded     = "task.ended"     // Task

	EventCheckpointCreated = "checkpoint.created" // Checkpoint
	EventOperationEnded    = "operation.ended"    // Operation
)

// Deletion says that a thread is gone for good.
type Deletion struct {
	ID string `json:"id"`
}

// Removal says that a message left the inbox.
type Removal struct {
	ID    string `json:"id"`
	RunID string `json:"runId,omitempty" doc:"The run that took it; absent if it was no longer needed, or is added again after an edit"`
}

// JobList holds all the jobs of a thread.
type JobList struct {
	Jobs []Job `json:"jobs"`
}

// EventPage is a page of the log.
type EventPage struct {
	Events []Event `json:"events"`
	More   bool    `json:"more"`
	Seq    int64   `json:"seq" doc:"Pass as after to go on"`
}
