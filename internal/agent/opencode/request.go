package opencode

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// request is a permission or a question that OpenCode waits for.
type request struct {
	id, from, item string
	state          requestState
	refusal        string

	// Of a permission.

	action    string
	resources []string
	paths     []string // the files, where the request itself names them
	diff      string

	// Of a question.

	questions []api.Question
	keys      []string // 2.x names each question
}

type requestState int

const (
	unjudged requestState = iota // the call's arguments have not come yet
	asked                        // a person has it
	refused                      // the refusal is held back, see refuseLocked
)

// errands change nothing by themselves, so they pass unless a rule says otherwise. A subagent's own calls are judged.
var errands = []string{"todowrite", "question", "skill", "task", "subagent"}

// diffHeader is what OpenCode puts ahead of each file of a unified diff.
var diffHeader = regexp.MustCompile(`(?m)^Index: .*\n=+\n`)

// permissionLocked takes a request for permission, which in 1.x can come before the call that it is about.
func (s *session) permissionLocked(r *request) {
	s.requests[r.id] = r
	if it := s.items[r.item]; it == nil || it.shown {
		s.judgeLocked(r)
	}
}

func (s *session) judgeLocked(r *request) {
	it := cmp.Or(s.items[r.item], &item{})
	r.diff = diffHeader.ReplaceAllString(r.diff, "")
	it.diff = cmp.Or(r.diff, it.diff)
	own := s.ownEffectLocked(r.from, r.action, r.resources...)
	if own == effectDeny {
		s.refuseLocked(r, "The user's OpenCode settings forbid this call.")
		return
	}
	if r.action == actionOutside {
		// The call asks again under its own name, so a person is asked only once.
		it.outside = it.outside || own == effectAsk
		s.allowLocked(r)
		return
	}
	// 1.x would continue any conversation that the model names, even another thread's.
	if id := it.input.TaskID; r.action == "task" && strings.HasPrefix(id, "ses") && (id == s.id || s.actors[id] == nil) {
		s.refuseLocked(r, "That task cannot be continued. Leave out task_id to start a new one.")
		return
	}
	call := callOf(r, it)
	it.judged = true
	switch ruling := s.spec.Judge(call); {
	case ruling.Verdict == agent.Deny:
		s.refuseLocked(r, ruling.Refusal())
	case ruling.Verdict == agent.Allow, ruling.Verdict == agent.Ask && !it.outside && s.permittedLocked(r, call, own):
		s.allowLocked(r)
	default:
		ask := api.Request{Kind: api.RequestApproval, Tool: call.Tool, Action: call.Action, Reason: ruling.Reason, Always: ruling.Always,
			Title: cmp.Or(call.Command, call.URL, agent.ShortPaths(s.client.dir, call.Paths), call.Tool), Detail: r.diff}
		if ask.Detail == "" && call.Action != api.ActionCommand {
			ask.Detail = string(it.Input)
		}
		s.askLocked(r, ask)
	}
}

// auditLocked tells of a command that should have asked. OpenCode asks about the programs in a line, so it runs one
// that has none, such as "> file", unasked. No setting changes that.
func (s *session) auditLocked(it *item) {
	line := it.input.Command
	if it.Action == api.ActionCommand && !it.judged && strings.Contains(line, ">") &&
		s.spec.Judge(agent.Call{Tool: it.Tool, Action: it.Action, Command: line}).Verdict != agent.Allow {
		s.noticeLocked(it.from, api.ItemFailed, "OpenCode ran a command without asking. Check the files that it names", line)
	}
}

// callOf describes what a request is for. That need not be its item's tool: a script can call others.
func callOf(r *request, it *item) agent.Call {
	call := agent.Call{Tool: r.action, Action: actionOf(r.action), Paths: r.paths}
	var in toolInput
	if it.Action == call.Action && call.Action != api.ActionOther {
		call.Tool, in = it.Tool, it.input
		if len(call.Paths) == 0 {
			call.Paths = it.Paths
		}
	}
	switch {
	case call.Action == api.ActionCommand:
		call.Command = cmp.Or(in.Command, strings.Join(r.resources, "\n"))
	case r.action == "webfetch" && len(r.resources) == 1:
		call.URL = r.resources[0]
	}
	return call
}

// ownEffectLocked says what the user's OpenCode settings make of an action by an actor.
func (s *session) ownEffectLocked(from, action string, resources ...string) string {
	p, _ := findProfile(s.profiles, s.actorLocked(from).profile)
	effect := p.effect(action, resources...)
	// The built-in explore allows itself any command. That is the user's wish only if it holds for the main agent too.
	if p.name == "explore" && effect == effectAllow && s.profiles[0].effect(action, resources...) != effectAllow {
		return effectDefault
	}
	return effect
}

// permittedLocked reports whether the user's OpenCode settings let a call pass that Drover's own would ask about.
func (s *session) permittedLocked(r *request, call agent.Call, own string) bool {
	switch {
	case own == effectAsk:
		return false
	case slices.Contains(errands, r.action):
		return true
	case call.Action == api.ActionRead:
		// Drover asks only about reads outside the workspace, and OpenCode has a rule of its own for those.
		return len(call.Paths) > 0 && !slices.ContainsFunc(call.Paths, func(path string) bool {
			return s.ownEffectLocked(r.from, actionOutside, filepath.Join(filepath.Dir(path), "*")) != effectAllow
		})
	}
	return own == effectAllow
}

func (s *session) askLocked(r *request, ask api.Request) {
	r.state, s.requests[r.id] = asked, r
	ask.ID, ask.ItemID = r.id, r.item
	s.emitLocked(link.Fact{Asked: &ask})
}

func (s *session) questionLocked(r *request) {
	if len(r.questions) == 0 {
		s.orderLocked(func(ctx context.Context) error { return s.wire.answer(ctx, r, nil) })
		return
	}
	s.askLocked(r, api.Request{Kind: api.RequestQuestion, Tool: "question", Title: r.questions[0].Text, Questions: r.questions})
}

// allowLocked allows the one call. OpenCode's "always" would also silence other conversations.
func (s *session) allowLocked(r *request) {
	delete(s.requests, r.id)
	s.orderLocked(func(ctx context.Context) error { return s.wire.permit(ctx, r, "") })
	s.sendRefusalsLocked(r.from)
}

// refuseLocked denies a call. OpenCode then rejects every other request of the same actor, so the refusal waits
// until those are answered. It always has a reason, since a refusal without one ends the turn.
func (s *session) refuseLocked(r *request, reason string) {
	r.state, r.refusal = refused, reason
	s.sendRefusalsLocked(r.from)
}

func (s *session) sendRefusalsLocked(from string) {
	var held []*request
	for _, id := range slices.Sorted(maps.Keys(s.requests)) {
		if r := s.requests[id]; r.from == from && r.action != "" {
			if r.state != refused {
				return
			}
			held = append(held, r)
		}
	}
	for _, r := range held {
		delete(s.requests, r.id)
		s.orderLocked(func(ctx context.Context) error { return s.wire.permit(ctx, r, r.refusal) })
	}
}

// withdrawLocked forgets requests that OpenCode no longer waits for.
func (s *session) withdrawLocked(gone func(*request) bool) {
	var actors []string
	for id, r := range s.requests {
		if gone(r) {
			delete(s.requests, id)
			actors = append(actors, r.from)
			if r.state == asked {
				s.emitLocked(link.Fact{Withdrawn: id})
			}
		}
	}
	for _, from := range actors {
		s.sendRefusalsLocked(from)
	}
}

// settledLocked takes the news that a request has its answer, perhaps from elsewhere.
func (s *session) settledLocked(_ string, data struct{ ID, RequestID string }) {
	s.withdrawLocked(func(r *request) bool { return r.id == cmp.Or(data.RequestID, data.ID) })
}

// unreadableLocked stops an actor whose request could not be read: it would wait for ever.
func (s *session) unreadableLocked(e event, err error) error {
	if err != nil {
		s.failLocked(problem{message: fmt.Sprintf("Drover cannot read a request of OpenCode's. %s.", unknownVersion)})
		s.orderLocked(func(ctx context.Context) error { return s.wire.interrupt(ctx, e.from) })
	}
	return err
}

func (s *session) Answer(id string, answer api.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r := s.requests[id]; {
	case r == nil || r.state != asked:
	case r.questions != nil:
		delete(s.requests, id)
		s.orderLocked(func(ctx context.Context) error { return s.wire.answer(ctx, r, answersTo(r.questions, answer)) })
	case answer.Decision == api.Allow:
		s.allowLocked(r)
	default:
		s.refuseLocked(r, agent.Refusal(answer))
	}
	return nil
}

// answersTo gives each question its chosen labels. A denial is an answer too, since a dismissed question ends the turn.
func answersTo(questions []api.Question, answer api.Answer) [][]string {
	answers := make([][]string, len(questions))
	for i, q := range questions {
		switch {
		case answer.Decision != api.Allow || i >= len(answer.Answers):
			answers[i] = []string{strings.TrimSpace("The user declined to answer. " + answer.Text)}
		case q.Multiple:
			for label := range strings.SplitSeq(answer.Answers[i], ",") {
				answers[i] = append(answers[i], strings.TrimSpace(label))
			}
		default:
			answers[i] = []string{answer.Answers[i]}
		}
	}
	return answers
}
