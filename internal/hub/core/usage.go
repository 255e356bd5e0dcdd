package core

import (
	"cmp"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// usage adds new tokens and cost to the meter, the run's bill and the spend of the thread and its ancestors.
func (s *step) usage(t *Thread, u *link.Usage) {
	amount := api.Amount{Tokens: *cmp.Or(u.Call, u.Sum, &api.Tokens{}), CostUSD: u.CostUSD}
	if u.Subagent {
		t.Spend.Subagents.Add(api.Amount{Tokens: amount.Tokens})
		t.Spend.Own.Add(api.Amount{CostUSD: amount.CostUSD})
	} else {
		t.Spend.Own.Add(amount)
		s.meter(t, u)
	}
	if run := t.Run; run != nil {
		cost := api.Amount{CostUSD: run.CostUSD}
		cost.Add(amount)
		run.CostUSD = cost.CostUSD
		if !u.Subagent {
			run.Bill.Add(amount.Tokens)
			run.LastCall = cmp.Or(u.Call, run.LastCall)
			run.Partial = run.Partial || u.Partial || u.Call != nil && u.Call.Total() == 0
		}
	}
	if amount.Total() == 0 && amount.CostUSD == nil {
		return
	}
	for above := s.tree.parent(t); above != nil; above = s.tree.parent(above) {
		above.Spend.Children.Add(amount)
		s.save(above)
	}
	agent := t.agent()
	i := slices.IndexFunc(t.Uncharged, func(c api.Charge) bool { return c.Agent == agent && (c.Model == u.Model || u.Model == "") })
	if i < 0 {
		i, t.Uncharged = len(t.Uncharged), append(t.Uncharged, api.Charge{Agent: agent, Model: u.Model})
	}
	t.Uncharged[i].Add(amount)
	if !t.Working {
		s.charge(t)
	}
	s.enforceBudget(t)
}

func (s *step) meter(t *Thread, u *link.Usage) {
	var window *int64
	if t.Context != nil {
		window = t.Context.MaxTokens
	}
	widened := u.Window > 0 && (window == nil || *window != u.Window)
	if widened {
		window = &u.Window
	}
	var context api.TokenUsage
	switch {
	case u.Call != nil:
		context = meterOf(*u.Call)
	case u.Used != nil:
		context.UsedTokens = *u.Used
	case !widened:
		return
	case t.Context != nil:
		context = *t.Context
	}
	context.MaxTokens = window
	t.Context = &context
	s.emit(t, api.EventThreadContext, context)
}

func meterOf(call api.Tokens) api.TokenUsage {
	return api.TokenUsage{
		UsedTokens: call.Total(), InputTokens: call.InputTokens, CachedInputTokens: call.CachedInputTokens,
		OutputTokens: call.OutputTokens, ReasoningOutputTokens: call.ReasoningTokens,
	}
}

// bill puts the meter and the bill on the open run, as it ends.
func (s *step) bill(t *Thread) {
	run := t.Run
	if run.LastCall != nil && t.Context != nil {
		meter := meterOf(*run.LastCall)
		meter.MaxTokens = t.Context.MaxTokens
		run.TokenUsage = &meter
	}
	run.TurnTokenUsage = &api.TurnUsage{UsageStatus: api.UsageComplete, Tokens: run.Bill}
	switch {
	case run.Bill.Total() == 0:
		run.TurnTokenUsage.UsageStatus = api.UsageUnavailable
	case run.Partial || run.Status == api.RunInterrupted: // the call that was cut reported nothing
		run.TurnTokenUsage.UsageStatus = api.UsagePartial
	}
	s.charge(t)
}

// charge logs what has been spent since the last charge.
func (s *step) charge(t *Thread) {
	for _, charge := range t.Uncharged {
		s.emit(t, api.EventThreadSpent, charge)
	}
	t.Uncharged = nil
}
