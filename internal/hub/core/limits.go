package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// retryAfter is how long a thread pauses when its agent names no reset that lies ahead.
const retryAfter = 10 * time.Minute

// hitLimit pauses a thread whose run ended at a usage limit or a refused sign-in, or moves it to another agent.
func (s *step) hitLimit(t *Thread, run *Run, ended *link.RunEnded) {
	limit := *ended.Limit
	t.Tried = append(t.Tried, run.Agent)
	// The runner refuses a change of agent that would end jobs.
	if i := slices.IndexFunc(ended.Fallback, func(agent string) bool { return !slices.Contains(t.Tried, agent) }); i >= 0 && len(t.Jobs) == 0 {
		s.continueLater(t, run, fmt.Sprintf("You take over from another agent (%s), which has reached a limit.", run.Agent), ended.Fallback[i])
		return
	}
	// An agent that has never worked here is not set up, which waiting will not mend.
	if limit.Kind == api.LimitSignIn && t.Current != run.Agent {
		t.Tried = nil
		return
	}
	if limit.Until == nil || !limit.Until.After(s.Now) {
		until := s.Now.Add(retryAfter)
		limit.Until = &until
	}
	limit.Message = clip(limit.Message, maxTitleBytes)
	t.Limit, t.Tried = &limit, nil
	s.continueLater(t, run, "Your work was paused at a limit of your account.", "")
}

// leaveLimit ends a pause, because a person has chosen another agent. All that waits goes there too.
func (s *step) leaveLimit(t *Thread, agent string) {
	t.Limit = nil
	t.Next = append(t.Next, api.Choice{Agent: agent})
	// The history that the agent is given has the cut work, and the person's message says what to do about it.
	s.discard(t, isRecovery)
}

// Reset reports whether the thread's pause is over, so that Tick would make it continue.
func (t *Thread) Reset(now time.Time) bool { return t.Limit != nil && !now.Before(*t.Limit.Until) }

// limit says why the thread may not start a run, if it may not.
func (s *step) limit(t *Thread) *api.Limit {
	if owner := s.overspent(t); owner != nil {
		return &api.Limit{
			Kind:    api.LimitBudget,
			Message: fmt.Sprintf("The budget of thread %s is spent. Raise it with `drover resume %[1]s --budget …`.", owner.ID),
		}
	}
	return t.Limit
}

// overspent returns the highest thread, from this one up, that has spent its budget.
func (s *step) overspent(t *Thread) (owner *Thread) {
	for ; t != nil; t = s.tree.parent(t) {
		budget := t.Settings.Budget
		if budget == nil {
			continue
		}
		spent := t.Spend.Total()
		if budget.Tokens > 0 && spent.Total() >= budget.Tokens || budget.CostUSD > 0 && spent.CostUSD != nil && *spent.CostUSD >= budget.CostUSD {
			owner = t
		}
	}
	return owner
}

// enforceBudget stops the runs below a spent budget. They continue when it is raised.
func (s *step) enforceBudget(spender *Thread) {
	owner := s.overspent(spender)
	if owner == nil {
		return
	}
	for _, t := range s.tree.below(owner) {
		spending := t.Run != nil || t == spender && len(t.Jobs) > 0 // or a subagent in the background
		if spending && !t.Held && !t.Paused {
			t.Paused = true
			s.order(t, link.Order{Stop: &link.Stop{}})
		}
		s.touch(t)
	}
}

// budgetPause tells an agent why its work was cut.
func budgetPause(t *Thread) string {
	why := "Your work was paused because its budget was spent"
	if len(t.Jobs) > 0 {
		why += ", which ended these background jobs: " + jobTitles(t.Jobs)
	}
	return why + ". There is budget again."
}

// setBudget replaces a thread's budget, if one is given.
func (s *step) setBudget(top *Thread, budget *api.Budget) {
	if budget == nil {
		return
	}
	settings := top.Settings
	settings.Budget = bounded(budget)
	s.update(top, settings)
	for _, t := range s.tree.below(top) {
		s.touch(t)
	}
}

func bounded(budget *api.Budget) *api.Budget {
	if budget == nil || *budget == (api.Budget{}) {
		return nil
	}
	return budget
}
