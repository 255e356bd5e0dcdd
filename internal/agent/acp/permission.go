package acp

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/link"
)

// ask is a request for leave to make a call.
type ask struct {
	rpc.Message
	tool *tool
}

func (t *tool) call() agent.Call {
	call := agent.Call{Tool: t.Tool, Action: t.Action, Paths: t.Paths, URL: gjson.GetBytes(t.Input, "url").Str}
	if t.Action == api.ActionCommand {
		call.Command = t.Title
	}
	return call
}

func (s *session) onPermission(m rpc.Message) {
	a := &ask{Message: m}
	if s.run == nil || s.run.stopping {
		s.respond(a, "")
		return
	}
	t := s.merge(m.Params.Get("toolCall"))
	a.tool, t.asked = t, true
	s.items.Show(t.Entry)
	ruling := s.spec.Judge(t.call())
	switch ruling.Verdict {
	case agent.Allow:
		s.allow(a)
	case agent.Deny:
		s.refuse(a, ruling.Refusal())
	default:
		request := api.Request{
			ID: s.items.NewID(), Kind: api.RequestApproval, ItemID: t.ID, Tool: t.Tool, Action: t.Action,
			Title: cmp.Or(t.Title, t.Tool), Detail: t.Text, Reason: ruling.Reason, Always: ruling.Always,
		}
		if t.Action != api.ActionCommand {
			request.Detail = cmp.Or(request.Detail, strings.TrimSpace(gjson.GetBytes(t.Input, "@pretty").Raw))
		}
		s.requests[request.ID] = a
		s.emit(link.Fact{Asked: &request})
	}
}

func (s *session) Answer(id string, answer api.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.requests[id]
	delete(s.requests, id)
	switch {
	case a == nil:
	case answer.Decision == api.Allow:
		s.allow(a)
	default:
		s.refuse(a, agent.Refusal(answer))
	}
	return nil
}

// allow never answers "always", after which the agent would stop asking in every mode.
func (s *session) allow(a *ask) {
	if !s.respond(a, "allow_once") {
		s.items.WarnOnce(s.spec.Name + " offered no way to allow a call just once, so the call was cancelled")
	}
}

func (s *session) refuse(a *ask, reason string) {
	s.respond(a, "reject_once")
	s.refusals = append(s.refusals, fmt.Sprintf("Your call %.200q was refused: %s", a.tool.Title, reason))
	s.run.refused = true
	if !a.tool.ended { // Gemini CLI says no more of it
		a.tool.Text = reason
		s.closeTool(a.tool, api.ItemFailed)
	}
}

// respond chooses the option of a kind, since ids differ between agents. If there is none it cancels the call.
func (s *session) respond(a *ask, kind string) (offered bool) {
	var reply struct {
		Outcome struct {
			Outcome string `json:"outcome"`
			Option  string `json:"optionId,omitempty"`
		} `json:"outcome"`
	}
	reply.Outcome.Outcome = "cancelled"
	if option := a.Params.Get(`options.#(kind=="` + kind + `").optionId`); kind != "" && option.Exists() {
		reply.Outcome.Outcome, reply.Outcome.Option, offered = "selected", option.Str, true
	}
	s.conn.Reply(a.ID, reply)
	return offered
}

func (s *session) withdraw() {
	for id, a := range s.requests {
		delete(s.requests, id)
		s.respond(a, "")
		s.emit(link.Fact{Withdrawn: id})
	}
}

// review ends the run if a call that the agent made unasked would have been refused. That is all that is left to do.
func (s *session) review(t *tool) {
	if t.asked || s.run.stopping {
		return
	}
	if ruling := s.spec.Judge(t.call()); ruling.Verdict == agent.Deny {
		s.run.breach = fmt.Sprintf("%s made the call %.200q without asking, so Drover ended the run. %s\nMake it ask, in its own settings.",
			s.spec.Name, t.Title, ruling.Reason)
		s.cancel()
	}
}
