package api

import "time"

// RequestKind says what a request wants.
type RequestKind string

// The kinds of request.
const (
	RequestApproval RequestKind = "approval"
	RequestQuestion RequestKind = "question"
	RequestPlan     RequestKind = "plan" // allowing it moves a thread from plan to edits
)

// Request is an approval or a question that waits for a person.
type Request struct {
	ID        string      `json:"id"`
	ThreadID  string      `json:"threadId"`
	Kind      RequestKind `json:"kind" enum:"approval,question,plan"`
	Status    string      `json:"status" enum:"open,answered,expired"`
	ItemID    string      `json:"itemId,omitempty"`
	Tool      string      `json:"tool,omitempty"`
	Action    Action      `json:"action,omitempty"`
	Title     string      `json:"title" doc:"The whole command, or the path or address"`
	Detail    string      `json:"detail,omitempty" doc:"An edit's diff, a plan's text, or a tool's arguments"`
	Reason    string      `json:"reason,omitempty" doc:"Why it asks, where that is not plain from the mode"`
	Always    []string    `json:"always,omitempty" doc:"The rules that answering always would add"`
	Questions []Question  `json:"questions,omitempty"`
	Answer    *Answer     `json:"answer,omitempty"`
	CreatedAt time.Time   `json:"createdAt"`
}

// The statuses of a request.
const (
	RequestOpen     = "open"
	RequestAnswered = "answered"
	RequestExpired  = "expired"
)

// Question is one thing that an agent wants to know. Any text is a valid answer.
type Question struct {
	Text     string           `json:"text"`
	Options  []QuestionOption `json:"options,omitempty"`
	Multiple bool             `json:"multiple,omitempty" doc:"Several options may be given, parted by commas"`
}

// QuestionOption is a suggested answer.
type QuestionOption struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Decision is a person's yes or no.
type Decision string

// The decisions.
const (
	Allow  Decision = "allow"
	Always Decision = "always"
	Deny   Decision = "deny"
)

// Answer settles a request. Text alone answers a question, and denies anything else with that reason.
type Answer struct {
	Decision Decision `json:"decision,omitempty" enum:"allow,always,deny"`
	Text     string   `json:"text,omitempty"`
	Answers  []string `json:"answers,omitempty" doc:"One for each question, in order"`
}

// RequestList holds open requests, oldest first.
type RequestList struct {
	Requests []Request `json:"requests"`
}
