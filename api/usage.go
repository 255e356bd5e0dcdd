package api

import "time"

// TokenUsage is the context meter: the last call of the main agent.
// Input includes cache reads and writes, and output includes reasoning.
type TokenUsage struct {
	UsedTokens            int64  `json:"usedTokens"`
	MaxTokens             *int64 `json:"maxTokens"`
	InputTokens           int64  `json:"inputTokens"`
	CachedInputTokens     int64  `json:"cachedInputTokens"`
	OutputTokens          int64  `json:"outputTokens"`
	ReasoningOutputTokens int64  `json:"reasoningOutputTokens"`
}

// Tokens counts what model calls used. Input includes cache reads and writes, and output includes reasoning.
type Tokens struct {
	InputTokens       int64 `json:"inputTokens"`
	CachedInputTokens int64 `json:"cachedInputTokens"`
	OutputTokens      int64 `json:"outputTokens"`
	ReasoningTokens   int64 `json:"reasoningTokens"`
}

// Add counts more as well.
func (t *Tokens) Add(more Tokens) {
	t.InputTokens += more.InputTokens
	t.CachedInputTokens += more.CachedInputTokens
	t.OutputTokens += more.OutputTokens
	t.ReasoningTokens += more.ReasoningTokens
}

// Total is input plus output.
func (t Tokens) Total() int64 { return t.InputTokens + t.OutputTokens }

// How much of a run's usage the agent reported.
const (
	UsageComplete    = "complete"
	UsagePartial     = "partial"
	UsageUnavailable = "unavailable"
)

// TurnUsage is a run's bill: the sum of the main agent's calls.
type TurnUsage struct {
	UsageStatus string `json:"usageStatus" enum:"complete,partial,unavailable"`
	Tokens
}

// Amount is tokens and what they cost.
type Amount struct {
	Tokens
	CostUSD *float64 `json:"costUsd" doc:"What the agent reported; null when it reported none"`
}

// Add counts more as well. A cost stays unknown until some part of it is known.
func (a *Amount) Add(more Amount) {
	a.Tokens.Add(more.Tokens)
	if more.CostUSD != nil {
		sum := *more.CostUSD
		if a.CostUSD != nil {
			sum += *a.CostUSD
		}
		a.CostUSD = &sum
	}
}

// Spend is what a thread has used. The parts do not overlap.
type Spend struct {
	Own       Amount `json:"own" doc:"The main agent. Its cost includes the subagents'"`
	Subagents Amount `json:"subagents"`
	Children  Amount `json:"children" doc:"All the threads below this one"`
}

// Total adds up the parts.
func (s Spend) Total() Amount {
	s.Own.Add(s.Subagents)
	s.Own.Add(s.Children)
	return s.Own
}

// Charge is what one model of a thread has used since its last charge, and the data of thread.spent.
type Charge struct {
	Agent string `json:"agent"`
	Model string `json:"model"`
	Amount
}

// Budget pauses a thread and all below it when they have spent either figure. Zero is no bound.
type Budget struct {
	Tokens  int64   `json:"tokens,omitempty" minimum:"0"`
	CostUSD float64 `json:"costUsd,omitempty" minimum:"0"`
}

// LimitKind says why a thread is paused.
type LimitKind string

// The kinds of limit.
const (
	LimitUsage  LimitKind = "usage"
	LimitSignIn LimitKind = "signin"
	LimitBudget LimitKind = "budget"
)

// Limit is why a thread reads limited.
type Limit struct {
	Kind    LimitKind  `json:"kind" enum:"usage,signin,budget"`
	Message string     `json:"message"`
	Until   *time.Time `json:"until,omitempty" doc:"When it goes on by itself; absent for a budget"`
}

// UsageRow is what was spent in one group. Only the fields grouped by are set.
type UsageRow struct {
	Day     string `json:"day,omitempty" doc:"YYYY-MM-DD, in the hub's time zone"`
	Project string `json:"project,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model,omitempty"`
	Amount
}

// Usage is the reply of GET /usage.
type Usage struct {
	Rows  []UsageRow `json:"rows"`
	Total Amount     `json:"total"`
}
