package conformance

import (
	"math"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Facts is a stretch of a thread's facts. Its methods read them as the hub would.
type Facts []link.Fact

// Has reports whether match accepts any of them.
func (fs Facts) Has(match func(link.Fact) bool) bool { return slices.ContainsFunc(fs, match) }

// Ended returns the last end of a run.
func (fs Facts) Ended() link.RunEnded {
	for _, f := range slices.Backward(fs) {
		if f.RunEnded != nil {
			return *f.RunEnded
		}
	}
	return link.RunEnded{}
}

// Completed reports whether the last run completed with this answer.
func (fs Facts) Completed(answer string) bool {
	return fs.Ended().Status == api.RunCompleted && fs.Ended().Result == answer
}

// Items returns the items of a kind as they stand at the end, without the retracted ones.
func (fs Facts) Items(kind api.ItemKind) []api.Item {
	var items []api.Item
	places := map[string]int{}
	for _, f := range fs {
		if f.Delta != nil {
			if i, ok := places[f.Delta.ItemID]; ok {
				items[i].Text += f.Delta.Text
			}
		}
		if f.Item == nil || f.Item.Kind != kind {
			continue
		}
		if i, ok := places[f.Item.ID]; ok {
			items[i] = *f.Item
		} else {
			places[f.Item.ID], items = len(items), append(items, *f.Item)
		}
	}
	return slices.DeleteFunc(items, func(item api.Item) bool { return item.Status == api.ItemRetracted })
}

// Texts returns the text of each item of a kind.
func (fs Facts) Texts(kind api.ItemKind) []string {
	var texts []string
	for _, item := range fs.Items(kind) {
		texts = append(texts, item.Text)
	}
	return texts
}

// Tool returns the last tool call with this action.
func (fs Facts) Tool(action api.Action) api.Item {
	for _, item := range slices.Backward(fs.Items(api.ItemTool)) {
		if item.Action == action {
			return item
		}
	}
	return api.Item{}
}

// Requests returns what was asked.
func (fs Facts) Requests() []api.Request {
	var requests []api.Request
	for _, f := range fs {
		if f.Asked != nil {
			requests = append(requests, *f.Asked)
		}
	}
	return requests
}

// Jobs returns the last list of jobs.
func (fs Facts) Jobs() []api.Job {
	for _, f := range slices.Backward(fs) {
		if f.Jobs != nil {
			return f.Jobs.Jobs
		}
	}
	return nil
}

// Spent is the sum of some usage facts.
type Spent struct {
	// Calls counts the main agent's calls, and Last is the last of them.
	Calls int
	Last  api.Tokens
	// Used and Window are the context meter.
	Used, Window   int64
	Own, Subagents api.Tokens
	CostUSD        float64
	Partial        bool
}

// Like reports whether two bills are the same, but for rounding.
func (s Spent) Like(other Spent) bool {
	return s.Own == other.Own && math.Abs(s.CostUSD-other.CostUSD) < 1e-9
}

// Spent adds up the usage.
func (fs Facts) Spent() Spent {
	var s Spent
	for _, f := range fs {
		u := f.Usage
		if u == nil {
			continue
		}
		bill := &s.Own
		if u.Subagent {
			bill = &s.Subagents
		} else if u.Call != nil {
			s.Calls, s.Last, s.Used = s.Calls+1, *u.Call, u.Call.Total()
		}
		for _, tokens := range []*api.Tokens{u.Call, u.Sum} {
			if tokens != nil {
				bill.Add(*tokens)
			}
		}
		if u.Used != nil {
			s.Used = *u.Used
		}
		if u.Window > 0 {
			s.Window = u.Window
		}
		if u.CostUSD != nil {
			s.CostUSD += *u.CostUSD
		}
		s.Partial = s.Partial || u.Partial
	}
	return s
}
