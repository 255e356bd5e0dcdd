package opencode

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// run is the open run.
type run struct {
	id string
	// sending counts the messages on their way to OpenCode. The run stays open for them.
	sending int
	// stopping means that it was interrupted, by anyone.
	stopping bool
	problem  *problem
	result   string
}

// problem is why a model call failed.
type problem struct {
	message string
	limit   api.LimitKind // empty unless waiting or signing in would help
	until   time.Time
}

const (
	signIn = "Sign in with `opencode auth login`."
	// longestRetry is above OpenCode's own back-off. It waits longer only when a provider has named a reset.
	longestRetry = time.Minute
)

func limitOf(status int) api.LimitKind {
	switch status {
	case http.StatusUnauthorized:
		return api.LimitSignIn
	case http.StatusPaymentRequired, http.StatusTooManyRequests:
		return api.LimitUsage
	}
	return ""
}

// workingLocked notes that the main agent is at work. A stop that came before it began had nothing to stop.
func (s *session) workingLocked() {
	if s.run == nil {
		s.run, s.finished = &run{id: rand.Text(), stopping: s.muted}, false
		s.emitLocked(link.Fact{Woke: s.run.id})
	}
	if s.run.stopping {
		s.stopRunLocked()
	}
}

func (s *session) stopRunLocked() {
	s.run.stopping = true
	s.orderLocked(func(ctx context.Context) error { return s.wire.interrupt(ctx, s.id) })
}

func (s *session) Interrupt() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run != nil {
		s.stopRunLocked()
	}
	return nil
}

// interruptLocked stops the run and every job.
func (s *session) interruptLocked() {
	if s.run != nil {
		s.stopRunLocked()
	}
	for _, job := range s.jobs {
		s.stopJobLocked(job)
	}
}

func (s *session) failLocked(p problem) {
	if s.run != nil && !s.run.stopping && s.run.problem == nil {
		s.run.problem = &p
	}
}

// retryLocked notes that OpenCode will repeat a call. A long wait is a usage limit, which Drover waits out instead.
func (s *session) retryLocked(from string, p problem) {
	s.closeItemsLocked(from, api.ItemRetracted)
	if s.run != nil && (p.limit != "" || time.Until(p.until) > longestRetry) {
		p.limit = api.LimitUsage
		s.failLocked(p)
		s.stopRunLocked()
		return
	}
	s.noticeLocked(from, api.ItemFailed, "The model call failed, and OpenCode tries again", p.message)
}

// settleLocked ends the run, and then the thread's work, if OpenCode is done with them.
func (s *session) settleLocked() {
	if !s.wire.idleLocked() || s.run != nil && s.run.sending > 0 {
		return
	}
	if s.run != nil {
		s.endRunLocked()
	}
	if len(s.jobs) > 0 {
		return
	}
	for id := range s.actors {
		s.retireLocked(id)
	}
	if !s.finished {
		s.finished = true
		s.emitLocked(link.Fact{Finished: true})
	}
	if s.muted && len(s.quiet) == 0 {
		s.quiet <- struct{}{}
	}
}

func (s *session) endRunLocked() {
	for id := range s.actors {
		if id == s.id || len(s.jobs) == 0 {
			s.retireLocked(id)
		}
	}
	r := s.run
	ended := link.RunEnded{Run: r.id, Status: api.RunCompleted, Result: r.result}
	if r.stopping {
		ended.Status = api.RunInterrupted
	}
	if p := r.problem; p != nil {
		ended.Status, ended.Error = api.RunFailed, p.message
		if p.limit == api.LimitSignIn {
			ended.Error = fmt.Sprintf("OpenCode's provider refused the sign-in: %s. %s", strings.TrimSuffix(p.message, "."), signIn)
		}
		if p.limit != "" {
			ended.Limit = &api.Limit{Kind: p.limit, Message: ended.Error}
		}
		if p.limit == api.LimitUsage && !p.until.IsZero() {
			ended.Limit.Until = &p.until
		}
	}
	s.run = nil
	s.emitLocked(link.Fact{RunEnded: &ended})
}

// retireLocked closes what an actor that has stopped working has left open.
func (s *session) retireLocked(id string) {
	s.withdrawLocked(func(r *request) bool { return r.from == id })
	s.closeItemsLocked(id, api.ItemInterrupted)
	if a := s.actorLocked(id); a.calling {
		a.calling = false
		if s.run != nil && s.run.problem == nil {
			s.emitLocked(link.Fact{Usage: &link.Usage{Model: a.model.slug(), Subagent: id != s.id, Partial: true}})
		}
	}
}

const (
	jobShell    = "shell"
	jobSubagent = "subagent"
)

func (s *session) addJobLocked(job api.Job) {
	s.setJobsLocked(append(s.otherJobsLocked(job.ID), job))
	if s.muted {
		s.stopJobLocked(job)
	}
}

func (s *session) removeJobLocked(id string) {
	if s.hasJobLocked(id) {
		s.setJobsLocked(s.otherJobsLocked(id))
	}
}

func (s *session) hasJobLocked(id string) bool {
	return slices.ContainsFunc(s.jobs, func(job api.Job) bool { return job.ID == id })
}

// otherJobsLocked returns a copy, because a list that was emitted must not change.
func (s *session) otherJobsLocked(id string) []api.Job {
	return slices.DeleteFunc(append([]api.Job{}, s.jobs...), func(job api.Job) bool { return job.ID == id })
}

func (s *session) setJobsLocked(jobs []api.Job) {
	s.jobs = jobs
	s.emitLocked(link.Fact{Jobs: &api.JobList{Jobs: jobs}})
}

func (s *session) StopJob(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.jobs, func(job api.Job) bool { return job.ID == id }); i >= 0 {
		s.stopJobLocked(s.jobs[i])
	}
	return nil
}

func (s *session) stopJobLocked(job api.Job) {
	s.orderLocked(func(ctx context.Context) error { return s.wire.stopJob(ctx, job) })
}

// spent is what one model call used. OpenCode's input leaves out the cache, and its output the reasoning.
type spent struct {
	Cost   float64
	Tokens *struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

// usageLocked describes a call that has ended.
func (s *session) usageLocked(from string, call spent) *link.Usage {
	a := s.actorLocked(from)
	a.calling = false
	usage := &link.Usage{Model: a.model.slug(), Subagent: from != s.id, Call: &api.Tokens{}}
	if t := call.Tokens; t != nil {
		usage.Call = &api.Tokens{InputTokens: t.Input + t.Cache.Read + t.Cache.Write, CachedInputTokens: t.Cache.Read,
			OutputTokens: t.Output + t.Reasoning, ReasoningTokens: t.Reasoning}
	}
	if !usage.Subagent {
		usage.Window = s.modelLocked(a.model).window
	}
	if call.Cost > 0 { // OpenCode says 0 where it knows no price
		usage.CostUSD = &call.Cost
	}
	return usage
}

// spendLocked reports a finished call. A compaction's is billed, and leaves only its summary in the context.
func (s *session) spendLocked(from string, call spent, compaction bool) {
	usage := s.usageLocked(from, call)
	if compaction {
		if usage.Call, usage.Sum = nil, usage.Call; !usage.Subagent {
			usage.Used = new(usage.Sum.OutputTokens - usage.Sum.ReasoningTokens)
		}
	}
	s.emitLocked(link.Fact{Usage: usage})
}
