package api

import "time"

// The limits of schedules.
const (
	MaxSchedulePromptBytes = 64 << 10
	MaxWebhookBytes        = 256 << 10
)

// When says what starts a schedule's work. It has one of Cron, Every, At and Webhook.
type When struct {
	Cron     string `json:"cron,omitempty" maxLength:"200" doc:"Five fields, or a name such as @daily"`
	Every    string `json:"every,omitempty" maxLength:"40" doc:"An interval such as 30m, 6h or 1d, counted from when the schedule was made"`
	At       string `json:"at,omitempty" maxLength:"40" doc:"One time: 09:00, 2030-01-31 09:00, RFC 3339, or a delay such as 2h. It reads back in RFC 3339"`
	Webhook  bool   `json:"webhook,omitempty" doc:"Each signed delivery to the schedule's url"`
	TimeZone string `json:"timeZone,omitempty" maxLength:"60" doc:"For cron and at, as in Europe/Berlin; by default the hub's"`
}

// NewSchedule is the body of POST /schedules. It has either ThreadID or Cwd.
type NewSchedule struct {
	When
	ThreadID string `json:"threadId,omitempty" doc:"The thread that gets each message"`
	Cwd      string `json:"cwd,omitempty" doc:"The folder that each new thread is for"`
	Here     bool   `json:"here,omitempty" doc:"Work in cwd itself, not in a new worktree"`
	Base     string `json:"base,omitempty" doc:"The ref that each worktree starts from; by default HEAD"`
	On       string `json:"on,omitempty" maxLength:"40" doc:"Where each new thread goes: a runner's name or label, or any"`
	Title    string `json:"title,omitempty" maxLength:"200" doc:"Of the schedule and its new threads; by default from the prompt"`
	Timeout  string `json:"timeout,omitempty" maxLength:"40" doc:"Stop the thread once a slot's work has taken this long, as in 20m"`
	NewMessage
}

// Pauser says who paused a schedule.
type Pauser string

// Drover pauses a schedule whose thread is gone or takes no messages.
const (
	PausedByPerson Pauser = "person"
	PausedByAgent  Pauser = "agent"
	PausedByDrover Pauser = "drover"
)

// Schedule sends a prompt at set times, or for each delivery to its webhook.
type Schedule struct {
	ID string `json:"id"`
	NewSchedule
	CreatedBy string     `json:"createdBy,omitempty" doc:"The thread whose agent made it; absent for a person's"`
	CreatedAt time.Time  `json:"createdAt"`
	PausedBy  Pauser     `json:"pausedBy,omitempty" enum:"person,agent,drover"`
	Next      *time.Time `json:"next,omitempty" doc:"Absent for a webhook, while it is paused, and when no slot is left"`
	URL       string     `json:"url,omitempty" doc:"Where a webhook's deliveries go"`
	Secret    string     `json:"secret,omitempty" doc:"What signs them. Only the reply that creates the schedule has it"`
	Last      *Slot      `json:"last,omitempty" doc:"The newest slot that was not skipped, or else the newest"`
	History   []Slot     `json:"history,omitempty" doc:"Newest first. A list leaves it out"`
}

// ScheduleList holds schedules, oldest first.
type ScheduleList struct {
	Schedules []Schedule `json:"schedules"`
}

// SlotStatus is how a slot stands or ended.
type SlotStatus string

// The first four statuses are open, and the others final.
const (
	SlotQueued      SlotStatus = "queued"
	SlotRunning     SlotStatus = "running"
	SlotWaiting     SlotStatus = "waiting" // on jobs or tasks
	SlotBlocked     SlotStatus = "blocked" // on a request
	SlotCompleted   SlotStatus = "completed"
	SlotEmpty       SlotStatus = "empty" // it ended without an answer
	SlotFailed      SlotStatus = "failed"
	SlotInterrupted SlotStatus = "interrupted"
	SlotSkipped     SlotStatus = "skipped"
	SlotMissed      SlotStatus = "missed" // the hub was not running
)

// Open reports whether the slot's work is still to end.
func (s SlotStatus) Open() bool {
	return s == SlotQueued || s == SlotRunning || s == SlotWaiting || s == SlotBlocked
}

// Slot is one time that a schedule was due, and what came of it.
type Slot struct {
	ID        string     `json:"id" doc:"Unique within its schedule"`
	At        time.Time  `json:"at" doc:"When it was due"`
	Cause     string     `json:"cause" enum:"time,webhook,person"`
	Status    SlotStatus `json:"status" enum:"queued,running,waiting,blocked,completed,empty,failed,interrupted,skipped,missed"`
	Count     int        `json:"count,omitempty" doc:"How many skipped or missed slots it stands for, from this one on"`
	Note      string     `json:"note,omitempty" doc:"Why it has that status"`
	Result    string     `json:"result,omitempty" doc:"The start of the answer, which outlasts the thread"`
	ThreadID  string     `json:"threadId,omitempty"`
	MessageID string     `json:"messageId,omitempty"`
	StartedAt *time.Time `json:"startedAt,omitempty"`
	EndedAt   *time.Time `json:"endedAt,omitempty"`
}

// Delivery is the reply to a webhook's sender.
type Delivery struct {
	ThreadID string `json:"threadId,omitempty" doc:"Absent for a ping, which starts nothing"`
	Repeated bool   `json:"repeated,omitempty" doc:"The same body has come before, so nothing more was started"`
}
