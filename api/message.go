package api

import "time"

// Attachment is a file sent with a message. Upload it first, to get its blob.
type Attachment struct {
	Name string `json:"name" minLength:"1" maxLength:"255"`
	Blob string `json:"blob"`
}

// Blob names a stored body.
type Blob struct {
	ID   string `json:"id"`
	Size int    `json:"size"`
}

// Choice changes a thread's settings from one message on. What it leaves out stays as it was.
type Choice struct {
	Agent   string            `json:"agent,omitempty"`
	Model   *string           `json:"model,omitempty" doc:"Empty goes back to the agent's own default"`
	Options map[string]string `json:"options,omitempty" doc:"By option id. An empty value clears the option"`
	Mode    Mode              `json:"mode,omitempty" enum:"plan,ask,edits,full"`
}

// NewMessage is the body of POST /threads/{id}/messages.
type NewMessage struct {
	Text        string       `json:"text,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Choice
	Steer      bool    `json:"steer,omitempty" doc:"Join the open run, if there is one, instead of waiting for it"`
	Unattended *bool   `json:"unattended,omitempty" doc:"Deny what would ask, and go on"`
	Budget     *Budget `json:"budget,omitempty" doc:"Takes effect at once. An empty one removes the budget"`
	Prove      *bool   `json:"prove,omitempty" doc:"Settle only after a proof of the thread's change"`
}

// NewThread is the body of POST /threads. With no text and no attachment, nothing runs yet.
type NewThread struct {
	Cwd          string `json:"cwd" minLength:"1" doc:"An absolute path"`
	Here         bool   `json:"here,omitempty" doc:"Work in cwd itself, not in a new worktree"`
	Base         string `json:"base,omitempty" doc:"The ref that the worktree starts from; by default HEAD"`
	Branch       string `json:"branch,omitempty" doc:"The worktree's branch, new or existing; by default named from the prompt"`
	PullRequest  int    `json:"pullRequest,omitempty" minimum:"0" doc:"Start from the head of this pull request"`
	Title        string `json:"title,omitempty" maxLength:"200"`
	Contest      string `json:"contest,omitempty" maxLength:"40" doc:"Any id, the same for the threads that compete at one task"`
	On           string `json:"on,omitempty" maxLength:"40" doc:"A runner's name or label, or any. The worktree then starts from the files as they are, unless base or branch is given"`
	SendIncluded bool   `json:"sendIncluded,omitempty" doc:"Let what .worktreeinclude lists go to other machines"`
	NewMessage
}

// Message is input that waits in a thread's inbox.
type Message struct {
	ID          string       `json:"id"`
	Origin      Origin       `json:"origin"`
	Text        string       `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
	Choice
	TaskID    string    `json:"taskId,omitempty" doc:"The task whose result this is"`
	CreatedAt time.Time `json:"createdAt"`
}

// Edit is the body of PATCH /threads/{id}. What it leaves out stays as it was.
type Edit struct {
	Title string `json:"title,omitempty" maxLength:"200"`
	Seen  bool   `json:"seen,omitempty" doc:"Clear the unread mark"`
}

// InboxEdit is the body of PATCH /threads/{id}/inbox/{message}.
type InboxEdit struct {
	Text  *string `json:"text,omitempty"`
	Place *int    `json:"place,omitempty" minimum:"0" doc:"Where in the inbox it goes, from 0"`
}

// Resume is the body of POST /threads/{id}/resume.
type Resume struct {
	Budget *Budget `json:"budget,omitempty" doc:"A new budget. An empty one removes the budget"`
}

// Receipt is the result of a command. A retry with the same Idempotency-Key gets the same one.
type Receipt struct {
	ThreadID    string `json:"threadId"`
	MessageID   string `json:"messageId,omitempty"`
	TaskID      string `json:"taskId,omitempty"`
	OperationID string `json:"operationId,omitempty"`
	Seq         int64  `json:"seq" doc:"The command's events all come after this"`
}
