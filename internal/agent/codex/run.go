package codex

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/link"
)

type result = gjson.Result

// The service tiers.
const (
	tierFast     = "priority"
	tierStandard = "default"
)

// compactCommand is the one slash command that works. The others belong to Codex's own screen.
const compactCommand = "/compact"

// run lasts one turn, or more if a steer comes late or a plan is answered.
type run struct {
	ended link.RunEnded // as it stands
	// waits counts the requests, to Codex or to a person, that must be answered before it can end.
	waits int
	// awaited is the turn that took its latest input, until that turn is complete.
	awaited  string
	stopping bool
	// proposal is a plan that has not been put to the person yet, and objection is their answer to the one before.
	proposal  *api.Item
	objection string
	// earlier holds the jobs that it found running, which an interrupt leaves alone.
	earlier []api.Job
	bill    bill
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	Path string `json:"path,omitempty"`
}

type turnParams struct {
	Thread        string         `json:"threadId"`
	Input         []input        `json:"input"`
	Sandbox       *sandbox       `json:"sandboxPolicy,omitempty"`
	Profile       string         `json:"permissions,omitempty"`
	Tier          string         `json:"serviceTierForTurn,omitempty"`
	Collaboration *collaboration `json:"collaborationMode,omitempty"`
}

// collaboration is the only way to unset an effort, as well as the way into plan mode.
type collaboration struct {
	Mode     string `json:"mode"`
	Settings struct {
		Model  string `json:"model"`
		Effort string `json:"reasoning_effort,omitempty"`
	} `json:"settings"`
}

type turnRef struct {
	Thread string `json:"threadId"`
	Turn   string `json:"turnId"`
}

func (s *session) begin(id string) {
	s.run = &run{ended: link.RunEnded{Run: id, Status: api.RunCompleted}, earlier: s.jobs}
	s.finished = false
}

func (s *session) Prompt(_ context.Context, id string, prompt agent.Prompt) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return cmp.Or(s.err, errGone)
	}
	if s.run == nil {
		s.begin(id)
	}
	s.run.ended.Run = id
	if !s.gated {
		s.items.WarnOnce(ungated)
	}
	if strings.TrimSpace(prompt.Text) == compactCommand && prompt.History == "" {
		s.compact()
	} else {
		s.say(prompt, "")
	}
	return nil
}

func (s *session) Steer(_ context.Context, id, message string, prompt agent.Prompt) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run != nil && s.run.ended.Run == id && !s.run.stopping {
		s.say(prompt, message)
	}
	return nil
}

// compact runs as a turn, whose id is not known until it starts.
func (s *session) compact() {
	r := s.run
	r.awaited = compactCommand
	s.conn.Send("thread/compact/start", threadRef{s.main.id}, s.locked(func(_ result, err *rpc.Error) {
		if err != nil {
			r.awaited, r.ended.Status, r.ended.Error = "", api.RunFailed, "Codex refused to compact: "+err.Message
		}
	}))
}

// say gives the open run more input. Codex adds it to the turn that is going, or else starts one.
func (s *session) say(prompt agent.Prompt, steer string) {
	r := s.run
	r.waits++
	r.proposal = nil
	s.withdraw(func(a *ask) bool { return a.kind == api.RequestPlan })
	s.conn.Send("turn/start", s.turnParams(prompt), s.locked(func(reply result, err *rpc.Error) {
		r.waits--
		switch turn := reply.Get("turn.id").Str; {
		case err != nil && steer == "":
			r.ended.Status, r.ended.Error = api.RunFailed, "Codex refused the prompt: "+err.Message
		case err == nil:
			if turn != s.main.lastTurn {
				r.awaited = turn
			}
			if steer != "" {
				s.emit(link.Fact{Steered: steer})
			}
		}
	}))
}

func (s *session) turnParams(prompt agent.Prompt) turnParams {
	p := turnParams{
		Thread: s.main.id, Input: []input{{Type: "text", Text: prompt.Render(s.applied.Prefix)}},
		Sandbox: s.defaults.sandbox, Profile: s.defaults.profile, Collaboration: &collaboration{Mode: "default"},
		Tier: map[string]string{"true": tierFast, "false": tierStandard}[s.applied.Options[optionFast]],
	}
	for _, file := range prompt.Pictures() {
		p.Input = append(p.Input, input{Type: "localImage", Path: file.Path})
	}
	if s.mode == api.ModePlan {
		p.Collaboration.Mode = "plan"
	}
	s.main.model = cmp.Or(s.applied.Model, s.defaults.model)
	p.Collaboration.Settings.Model = s.main.model
	p.Collaboration.Settings.Effort = cmp.Or(s.applied.Options[optionEffort], s.defaults.effort)
	return p
}

func (s *session) onTurnStarted(t *thread, turn string) {
	t.turn, t.said = strings.Clone(turn), ""
	switch {
	case t != s.main:
		s.openSubagent(t)
	case s.run == nil:
		s.begin(s.items.NewID())
		s.emit(link.Fact{Woke: s.run.ended.Run})
	case s.run.awaited == compactCommand:
		s.run.awaited = t.turn
	}
	if t.halting || s.closing || t == s.main && s.run.stopping {
		s.halt(t)
	}
}

func (s *session) onTurnCompleted(t *thread, turn result) {
	t.turn, t.lastTurn = "", strings.Clone(turn.Get("id").Str)
	status := map[string]api.ItemStatus{"completed": api.ItemCompleted, "interrupted": api.ItemInterrupted}[turn.Get("status").Str]
	status = cmp.Or(status, api.ItemFailed)
	s.withdraw(func(a *ask) bool { return a.thread == t })
	s.closeItems(t, status)
	if status == api.ItemInterrupted || t.halting {
		s.endCommands(t)
	}
	t.halting = false
	if s.closing {
		s.dismiss(t)
	}
	r := s.run
	if t != s.main {
		s.closeSubagent(t, status, turn.Get("error.message").Str)
		return
	}
	if r == nil {
		return
	}
	if r.awaited == t.lastTurn {
		r.awaited = ""
	}
	r.ended = link.RunEnded{Run: r.ended.Run, Status: api.RunStatus(status), Result: cmp.Or(t.said, r.ended.Result)}
	if status == api.ItemFailed {
		r.ended.Error, r.ended.Limit = s.explain(turn.Get("error"))
	}
}

// settle reports what follows from a change: the jobs, the end of the run, and that all is finished.
func (s *session) settle() {
	r := s.run
	over := r != nil && r.waits == 0 && r.awaited == "" && s.main.turn == ""
	if over && r.proposal != nil && r.ended.Status == api.RunCompleted && !r.stopping {
		s.propose()
		over = false
	}
	if jobs := s.listJobs(); !slices.Equal(jobs, s.jobs) {
		s.jobs = jobs
		s.finished = false
		s.emit(link.Fact{Jobs: &api.JobList{Jobs: append([]api.Job{}, jobs...)}})
	}
	if over {
		s.closeBill(r)
		s.run = nil
		clear(s.approved)
		s.emit(link.Fact{RunEnded: &r.ended})
	}
	if s.run == nil && len(s.jobs) == 0 && !s.finished {
		s.finished = true
		s.emit(link.Fact{Finished: true})
	}
}

func (s *session) Interrupt() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.run
	if r == nil {
		return nil
	}
	r.stopping, r.ended.Status = true, api.RunInterrupted
	for _, t := range s.threads {
		if t == s.main || t.item != nil && !r.found(t.item.ID) {
			s.halt(t)
		}
	}
	if s.main.turn == "" && r.waits > 0 {
		s.withdraw(func(a *ask) bool { return a.kind == api.RequestPlan })
	}
	s.settle()
	return nil
}

// halt interrupts a thread's turn. Codex refuses that until turn/started, so it is tried again then.
func (s *session) halt(t *thread) {
	t.halting = t != s.main || t.turn != ""
	if t.turn != "" {
		s.conn.Send("turn/interrupt", turnRef{t.id, t.turn}, nil)
	}
}

func (r *run) found(job string) bool {
	return slices.ContainsFunc(r.earlier, func(j api.Job) bool { return j.ID == job })
}
