package api

import "time"

// Origin says what caused a message or a run.
type Origin string

// The origins.
const (
	OriginUser     Origin = "user"
	OriginAgent    Origin = "agent" // it woke by itself
	OriginTask     Origin = "task"
	OriginRecovery Origin = "recovery"
	OriginSchedule Origin = "schedule"
	OriginProof    Origin = "proof"
	OriginOutside  Origin = "outside" // a watched pull request; anyone may have written the text
)

// RunStatus is how a run stands or ended.
type RunStatus string

// The statuses of a run.
const (
	RunRunning     RunStatus = "running"
	RunCompleted   RunStatus = "completed"
	RunFailed      RunStatus = "failed"
	RunInterrupted RunStatus = "interrupted"
	RunReverted    RunStatus = "reverted" // its items stay in the timeline, and no agent is told of them
)

// Run is the work that one input causes.
type Run struct {
	ID             string      `json:"id"`
	N              int         `json:"n" doc:"Its place in the thread, from 1"`
	Origin         Origin      `json:"origin"`
	Agent          string      `json:"agent"`
	MessageIDs     []string    `json:"messageIds,omitempty" doc:"The messages that started or steered it"`
	Status         RunStatus   `json:"status"`
	Was            RunStatus   `json:"was,omitempty" doc:"How a reverted run had ended"`
	Result         string      `json:"result"`
	ResultBlob     string      `json:"resultBlob,omitempty" doc:"Stands in for a long result"`
	Error          *string     `json:"error"`
	Refused        bool        `json:"refused,omitempty" doc:"It failed before the agent got its prompt, and left the thread's jobs and choices as they were"`
	Applied        *Applied    `json:"applied,omitempty"`
	StartedAt      time.Time   `json:"startedAt"`
	EndedAt        *time.Time  `json:"endedAt"`
	TokenUsage     *TokenUsage `json:"tokenUsage,omitempty"`
	TurnTokenUsage *TurnUsage  `json:"turnTokenUsage,omitempty"`
	CostUSD        *float64    `json:"costUsd,omitempty" doc:"What the agent reported, subagents included; absent when unknown"`
}

// RunPage is a page of runs, oldest first.
type RunPage struct {
	Runs []Run `json:"runs"`
	Next int   `json:"next,omitempty" doc:"Pass as before to get the runs before these"`
}

// Checkpoint is the pair of snapshots around a run, and the data of checkpoint.created.
type Checkpoint struct {
	RunID   string   `json:"runId"`
	Run     int      `json:"run"`
	Before  string   `json:"before,omitempty" doc:"A git tree"`
	After   string   `json:"after,omitempty" doc:"A git tree"`
	Shared  bool     `json:"shared,omitempty" doc:"Another thread worked in the same folder meanwhile"`
	Skipped []string `json:"skipped,omitempty" doc:"Untracked files too large to snapshot"`
	Error   string   `json:"error,omitempty" doc:"Why there is no snapshot"`
}

// FileChange is one changed file of a diff.
type FileChange struct {
	Path    string `json:"path"`
	From    string `json:"from,omitempty" doc:"The old path of a renamed file"`
	Status  string `json:"status" enum:"added,modified,deleted,renamed"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// Changes lists the files that a thread or a run changed.
type Changes struct {
	Files []FileChange `json:"files"`
}
