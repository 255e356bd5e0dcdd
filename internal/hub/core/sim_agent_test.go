package core_test

import (
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// agent models a process behind its adapter. It does all that the contract of agent.Session allows.
type agent struct {
	name     string
	jobs     []api.Job
	requests []request
	// owesWake means that a job has ended, and the agent will begin a run by itself to see to it.
	owesWake bool
}

// request comes from the subagent that is a job, or else from the run.
type request struct{ id, job string }

func (a *agent) drop(unwanted func(request) bool) {
	a.requests = slices.DeleteFunc(a.requests, unwanted)
}

type run struct {
	id string
	// prompt holds the messages that it was given, until its first output.
	prompt      []*message
	item        string // the open one
	calling     bool   // it waits for the reply to a tool call
	awaits      string // the task that it waits for
	interrupted bool
}

func (s *station) agentMoves() {
	w, a := s.w, s.agent
	w.may("agent death", 1, func() {
		if w.oneIn(2) {
			s.gone("it crashed")
		}
	})
	for _, job := range a.jobs {
		w.will("job ends", 6, func() { s.endJob(job.ID) })
		if job.Kind == "subagent" {
			w.may("usage", 4, func() { s.use(true) })
			w.may("request", 2, func() { s.ask(job.ID, job.ID) })
		}
	}
	switch {
	case s.run != nil:
		s.runMoves()
	case a.owesWake:
		w.will("wake", 30, func() {
			a.owesWake, s.run = false, &run{id: w.id("wake")}
			s.emit(link.Fact{Woke: s.run.id})
		})
	case s.finished:
		w.may("idle", 3, func() { s.gone("") })
	case len(a.jobs) == 0:
		w.will("finish", 30, func() {
			s.finished = true
			s.emit(link.Fact{Finished: true})
		})
	}
}

func (s *station) runMoves() {
	w, r := s.w, s.run
	w.may("failure", 1, func() { s.endRun(link.RunEnded{Status: api.RunFailed, Error: "the model is not found"}) })
	if r.interrupted {
		w.will("obey", 40, func() { s.endRun(link.RunEnded{Status: api.RunInterrupted}) })
	}
	if i := slices.IndexFunc(s.agent.requests, func(q request) bool { return q.job == "" }); i >= 0 {
		w.may("withdraw", 2, func() { s.withdraw("") })
		return
	}
	if r.awaits != "" {
		w.may("timeout", 3, func() { r.awaits = "" })
		if w.oracle.ended[r.awaits] {
			w.will("read", 30, func() { s.read(r.awaits) })
		}
	}
	if r.calling || r.awaits != "" {
		return
	}
	w.will("answer", 20, s.answer)
	w.may("output", 15, s.output)
	w.may("usage", 10, func() { s.use(false) })
	w.may("request", 4, func() { s.ask("", r.item) })
	w.may("limit", 2, s.hitLimit)
	if len(s.agent.jobs) < 2 {
		w.may("job", 8, s.startJob)
	}
	if len(w.oracle.order) < maxThreads {
		w.may("delegate", 12, s.delegate)
	}
	if tasks := w.view[s.id].Tasks; len(tasks) > 0 {
		w.may("task_status", 3, func() { s.read(pick(w, tasks).ID) })
		w.may("task_cancel", 1, func() {
			task := pick(w, tasks)
			s.call(task.ChildThreadID, core.CancelTask{TaskID: task.ID}, task.ID)
		})
		w.may("task_send", 5, func() {
			send := core.SendTask{TaskID: w.id("t")}
			send.MessageID, send.Text = w.words()
			s.call(pick(w, tasks).ChildThreadID, send, "")
		})
	}
}

// show reports an item of the run, which shows that the agent has its prompt.
func (s *station) show(item api.Item) {
	s.emit(link.Fact{Item: &item}, s.run.prompt...)
	s.run.prompt = nil
}

func (s *station) output() {
	r := s.run
	item := api.Item{ID: r.item, Kind: api.ItemMessage, Status: api.ItemRunning}
	switch {
	case r.item == "":
		item.ID = s.w.id("i")
		r.item = item.ID
	case s.w.oneIn(3):
		item.Status, item.Text, r.item = api.ItemCompleted, "whole", ""
	case s.w.oneIn(4):
		item.Title = "changed"
	default:
		s.emit(link.Fact{Delta: &api.Delta{ItemID: r.item, Text: "part "}})
		return
	}
	s.show(item)
}

func (s *station) answer() {
	result := s.w.id("answer-")
	if s.w.oneIn(6) {
		result = ""
	} else if s.w.oneIn(100) {
		result += strings.Repeat(".", 16_000)
	}
	s.endRun(link.RunEnded{Status: api.RunCompleted, Result: result}, s.run.prompt...)
}

func (s *station) hitLimit() {
	w := s.w
	ended := link.RunEnded{Status: api.RunFailed, Error: "limit", Limit: &api.Limit{Kind: api.LimitUsage}}
	if w.oneIn(5) {
		ended.Limit.Kind = api.LimitSignIn
	} else if w.oneIn(2) {
		ended.Limit.Until = new(w.Now.Add(time.Duration(w.rand.IntN(40)-5) * time.Minute))
	}
	if w.fault("fallback", 3) {
		ended.Fallback = slices.DeleteFunc(slices.Clone(agents), func(name string) bool { return name == s.agent.name })
	}
	s.endRun(ended)
}

func (s *station) endRun(ended link.RunEnded, confirms ...*message) {
	// With no jobs, the run's end is enough to say that its request is over.
	if len(s.agent.jobs) > 0 {
		s.withdraw("")
	}
	s.agent.drop(func(q request) bool { return q.job == "" })
	s.end(ended, confirms...)
}

func (s *station) use(subagent bool) {
	w := s.w
	usage := &link.Usage{Model: pick(w, []string{"large", "small"}), Subagent: subagent, Window: 1000}
	usage.Call = &api.Tokens{InputTokens: 10 + w.rand.Int64N(90), CachedInputTokens: 5, OutputTokens: w.rand.Int64N(10)}
	if w.oneIn(2) {
		usage.CostUSD = new(0.25) // sums of it are exact
	}
	s.emit(link.Fact{Usage: usage})
}

func (s *station) ask(job, item string) {
	q := request{s.w.id("q"), job}
	s.agent.requests = append(s.agent.requests, q)
	s.emit(link.Fact{Asked: &api.Request{ID: q.id, ItemID: item, Kind: pick(s.w, []api.RequestKind{api.RequestApproval, api.RequestPlan})}})
}

func (s *station) withdraw(job string) {
	s.agent.drop(func(q request) bool {
		if q.job == job {
			s.emit(link.Fact{Withdrawn: q.id})
		}
		return q.job == job
	})
}

func (s *station) startJob() {
	job := api.Job{ID: s.w.id("j"), Kind: pick(s.w, []string{"shell", "subagent"}), Title: "job"}
	if job.Kind == "subagent" {
		s.show(api.Item{ID: job.ID, Kind: api.ItemSubagent, Status: api.ItemRunning})
	} else {
		s.show(api.Item{ID: job.ID, Kind: api.ItemTool})
	}
	s.setJobs(append(s.agent.jobs, job))
}

func (s *station) endJob(id string) {
	i := slices.IndexFunc(s.agent.jobs, func(job api.Job) bool { return job.ID == id })
	if i < 0 {
		return
	}
	s.withdraw(id)
	if s.agent.jobs[i].Kind == "subagent" {
		// Any output may pass for the run's own.
		var prompt []*message
		if s.run != nil {
			prompt, s.run.prompt = s.run.prompt, nil
		}
		s.emit(link.Fact{Item: &api.Item{ID: id, Kind: api.ItemSubagent}}, prompt...)
	}
	s.setJobs(slices.Delete(s.agent.jobs, i, i+1))
	s.agent.owesWake = s.agent.owesWake || !s.w.oneIn(5)
}

func (s *station) setJobs(jobs []api.Job) {
	s.agent.jobs = jobs
	s.emit(link.Fact{Jobs: &api.JobList{Jobs: slices.Clone(jobs)}})
}

func (s *station) delegate() {
	w := s.w
	delegate := core.Delegate{TaskID: w.id("t"), ChildID: w.id("child"), Isolated: w.oneIn(3)}
	_, delegate.Text = w.words()
	if w.oneIn(4) {
		delegate.Agent, delegate.Mode = pick(w, agents), pick(w, api.Modes)
	}
	if len(w.runners) > 1 && w.oneIn(2) {
		delegate.Runner = &pick(w, w.runners).name
	}
	s.call(s.id, delegate, pick(w, []string{"", "", delegate.TaskID}))
}

// call uses one of Drover's tools, and then waits for a task if one is named. The call can outlive its run.
func (s *station) call(thread string, in core.Input, awaits string) {
	r := s.run
	s.show(api.Item{ID: s.w.id("i"), Kind: api.ItemTool})
	r.calling = true
	s.w.calls = append(s.w.calls, call{thread, in, func(err error) {
		if r.calling = false; err == nil {
			r.awaits = awaits
		}
	}})
}

// read gives the agent a task's result through a tool, unless the reply is dropped.
func (s *station) read(task string) {
	if s.run.awaits = ""; s.w.oracle.ended[task] && !s.w.fault("dropped reply", 4) {
		s.w.oracle.messages[task].given = true
		s.emit(link.Fact{TaskRead: task})
	}
}
