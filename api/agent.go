package api

import "time"

// Selection is a model and its options, as a person chose them.
type Selection struct {
	Model   string            `json:"model,omitempty"`
	Options map[string]string `json:"options,omitempty" doc:"By option id. A boolean is true or false"`
}

// Applied is a selection compiled against an agent's catalog: what a run really used.
type Applied struct {
	Model   string            `json:"model,omitempty" doc:"As passed to the agent; absent if none was"`
	Options map[string]string `json:"options,omitempty" doc:"The options that act, defaults included"`
	Prefix  string            `json:"prefix,omitempty" doc:"What leads each prompt"`
	Ignored []Ignored         `json:"ignored,omitempty"`
}

// Ignored is a chosen option that had no effect.
type Ignored struct {
	ID     string `json:"id"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
}

// Model is an entry of an agent's catalog.
type Model struct {
	Slug    string             `json:"slug"`
	Name    string             `json:"name,omitempty"`
	Aliases []string           `json:"aliases,omitempty"`
	Default bool               `json:"default,omitempty" doc:"The agent uses it when none is chosen"`
	Custom  bool               `json:"custom,omitempty"`
	Options []OptionDescriptor `json:"options,omitempty"`
}

// OptionDescriptor describes one option of a model.
type OptionDescriptor struct {
	ID                   string        `json:"id"`
	Label                string        `json:"label,omitempty"`
	Type                 string        `json:"type" enum:"select,boolean"`
	Options              []OptionValue `json:"options,omitempty"`
	PromptInjectedValues []string      `json:"promptInjectedValues,omitempty"`
}

// OptionValue is a value that a select takes.
type OptionValue struct {
	ID        string `json:"id"`
	Label     string `json:"label,omitempty"`
	IsDefault bool   `json:"isDefault,omitempty"`
}

// Agent is a configured agent, and what Drover found out about it.
type Agent struct {
	Name    string   `json:"name"`
	Driver  string   `json:"driver"`
	Default bool     `json:"default,omitempty"`
	Command []string `json:"command"`
	Version string   `json:"version,omitempty"`
	Problem string   `json:"problem,omitempty" doc:"Why it cannot work, and what to do; absent if it can"`
	Notes   []string `json:"notes,omitempty" doc:"What is worth knowing, though it works"`
	Models  []Model  `json:"models"`
	Quota   []Quota  `json:"quota,omitempty"`
}

// Quota is one usage window of an agent's account.
type Quota struct {
	Window      string     `json:"window"`
	UsedPercent *float64   `json:"usedPercent,omitempty"`
	ResetsAt    *time.Time `json:"resetsAt,omitempty"`
}

// AgentList holds a runner's agents.
type AgentList struct {
	Agents []Agent `json:"agents"`
	Path   string  `json:"path" doc:"The PATH that agents are found on and run with"`
}

// Conversation is one that an agent keeps outside Drover, and that can be imported.
type Conversation struct {
	Agent     string    `json:"agent"`
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Cwd       string    `json:"cwd"`
	UpdatedAt time.Time `json:"updatedAt"`
	ThreadID  string    `json:"threadId,omitempty" doc:"The thread that has adopted it"`
}

// ConversationList holds conversations, newest first.
type ConversationList struct {
	Conversations []Conversation `json:"conversations"`
}

// Import is the body of POST /conversations/import.
type Import struct {
	Agent string `json:"agent"`
	ID    string `json:"id"`
}

// Status says what is running.
type Status struct {
	URL       string   `json:"url"`
	HubPID    int      `json:"hubPid"`
	RunnerPID int      `json:"runnerPid"`
	Version   string   `json:"version,omitempty"`
	Problems  []string `json:"problems,omitempty" doc:"What is wrong now, such as a broken config or a full disk"`

	Threads []ThreadSummary `json:"threads" doc:"Those that have not settled"`
}
