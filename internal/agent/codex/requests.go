package codex

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/link"
)

// ask is a request that waits for a person. Its functions are called with the session's lock held.
type ask struct {
	kind    api.RequestKind
	thread  *thread // whose turn waits for it, if any does
	request string  // Codex's id for it, if it has one
	answer  func(api.Answer)
	drop    func() // may be nil
}

func (s *session) ask(request api.Request, a *ask) {
	request.ID, a.kind = s.items.NewID(), request.Kind
	s.asks[request.ID] = a
	s.emit(link.Fact{Asked: &request})
}

func (s *session) Answer(id string, answer api.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.asks[id]; a != nil {
		delete(s.asks, id)
		a.answer(answer)
		s.settle()
	}
	return nil
}

func (s *session) withdraw(match func(*ask) bool) {
	for id, a := range s.asks {
		if match(a) {
			delete(s.asks, id)
			s.emit(link.Fact{Withdrawn: id})
			if a.drop != nil {
				a.drop()
			}
		}
	}
}

// judge rules on a call that runs in dir. A command that only shows files is a read as well.
func (s *session) judge(call agent.Call, dir string) agent.Ruling {
	if call.Action == api.ActionDrover && s.spec.Tools.URL == "" {
		call.Action = api.ActionOther
	}
	ruling := s.spec.Judge(call)
	paths, ok := onlyReads(call.Command)
	if !ok || ruling.Verdict == agent.Deny {
		return ruling
	}
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = dir + "/" + path // not cleaned: link/.. is not the same folder
		}
	}
	read := s.spec.Judge(agent.Call{Tool: call.Tool, Action: api.ActionRead, Paths: paths})
	if read.Verdict == agent.Deny || read.Verdict == agent.Allow && ruling.Verdict == agent.Ask {
		return read
	}
	return ruling
}

func approval(call agent.Call, title, detail string, ruling agent.Ruling) api.Request {
	return api.Request{Kind: api.RequestApproval, Tool: call.Tool, Action: call.Action, Title: title, Detail: detail, Reason: ruling.Reason, Always: ruling.Always}
}

// check answers the hook. It gives the verdicts that must beat Codex's own settings, and leaves the rest to those.
func (s *session) check(ctx context.Context, thread string, hook result) string {
	call := agent.Call{Tool: hook.Get("tool").Str, Action: api.ActionOther}
	title, detail := call.Tool, strings.TrimSpace(hook.Get("input.@pretty").Raw)
	switch {
	case call.Tool == "Bash":
		call = agent.Call{Tool: toolShell, Action: api.ActionCommand, Command: hook.Get("input.command").Str}
		title, detail = call.Command, ""
		if onlyPatches(call.Command) {
			return "" // it becomes an edit, and every edit asks
		}
	case call.Tool == toolImage:
		call.Action, call.Paths = api.ActionRead, []string{hook.Get("input.path").Str}
		title, detail = call.Paths[0], ""
	case strings.HasPrefix(call.Tool, "mcp__"):
		call.Action = mcpAction(call.Tool)
	}
	ruling := s.judge(call, s.spec.Cwd)
	// Codex never asks about a read.
	if ruling.Verdict == agent.Allow || ruling.Verdict == agent.Ask && call.Action != api.ActionRead {
		return ""
	}

	verdict := make(chan string, 1)
	s.mu.Lock()
	t := cmp.Or(s.threads[thread], s.main)
	refuse := func(reason string) {
		s.items.Add(api.Item{ParentID: t.itemID, Kind: api.ItemTool, Status: api.ItemFailed, Tool: call.Tool, Action: call.Action, Title: title, Text: reason})
		verdict <- reason
	}
	a := &ask{thread: t, drop: func() { verdict <- "The turn was interrupted." }, answer: func(answer api.Answer) {
		if reason := agent.Refusal(answer); reason != "" {
			refuse(reason)
			return
		}
		s.approved[thread+" "+hook.Get("id").Str] = true
		verdict <- ""
	}}
	switch {
	case s.closing:
		a.drop()
	case ruling.Verdict == agent.Deny:
		refuse(ruling.Refusal())
	default:
		s.ask(approval(call, title, detail, ruling), a)
	}
	s.mu.Unlock()

	select {
	case reason := <-verdict:
		return reason
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.withdraw(func(other *ask) bool { return other == a })
		return "Nobody answered."
	}
}

// onRequest reports whether it knows the request.
func (s *session) onRequest(t *thread, m rpc.Message) bool {
	p := m.Params
	key := t.key(p.Get("itemId").Str)
	decide := func(yes bool) any {
		return struct {
			Decision string `json:"decision"`
		}{map[bool]string{true: "accept", false: "decline"}[yes]}
	}
	call, title, detail := agent.Call{Action: api.ActionOther}, "", ""
	switch m.Method {
	case "item/commandExecution/requestApproval":
		call = agent.Call{Tool: toolShell, Action: api.ActionCommand, Command: unwrap(p.Get("command").Str)}
		title = call.Command
		if host := p.Get("networkApprovalContext.host").Str; host != "" {
			call, title = agent.Call{Tool: "network", Action: api.ActionFetch, URL: "https://" + host}, host
		} else if dir := p.Get("cwd").Str; dir != "" && dir != s.spec.Cwd {
			detail = "In " + dir
		}
	case "item/fileChange/requestApproval":
		call, title = agent.Call{Tool: toolPatch, Action: api.ActionEdit}, "Edit files"
		if e := s.items.Find(key); e != nil {
			call.Paths, title, detail = e.Paths, e.Title, e.Text
		}
	case "mcpServer/elicitation/request":
		decide = func(yes bool) any {
			return struct {
				Action  string   `json:"action"`
				Content struct{} `json:"content"`
			}{Action: map[bool]string{true: "accept", false: "decline"}[yes]}
		}
		server := p.Get("serverName").Str
		if p.Get("_meta.codex_approval_kind").Str != "mcp_tool_call" {
			s.items.Warn("Declined a form from the MCP server "+server+": Drover cannot show one", p.Get("message").Str)
			s.conn.Reply(m.ID, decide(false))
			return true
		}
		call.Tool, key = s.askingTool(t, server, p.Get("message").Str)
		title, detail = call.Tool, strings.TrimSpace(p.Get("_meta.tool_params.@pretty").Raw)
	case "item/tool/requestUserInput":
		s.onQuestions(t, m)
		return true
	default:
		s.items.WarnOnce("Refused a request from Codex that Drover does not know: " + m.Method)
		return false
	}

	ruling := s.judge(call, cmp.Or(p.Get("cwd").Str, s.spec.Cwd))
	settle := func(reason string) { s.reply(t, m.ID, reason, decide(reason == "")) }
	switch {
	case ruling.Verdict == agent.Deny:
		settle(ruling.Refusal())
	case ruling.Verdict == agent.Allow || s.approved[key] && call.Action != api.ActionEdit:
		delete(s.approved, key)
		settle("")
	default:
		request := approval(call, title, detail, ruling)
		request.Reason = cmp.Or(request.Reason, p.Get("reason").Str)
		if e := s.items.Find(key); e != nil {
			request.ItemID = e.ID
		}
		s.ask(request, &ask{thread: t, request: m.ID, answer: func(answer api.Answer) { settle(agent.Refusal(answer)) }})
	}
	return true
}

// askingTool finds the open call that an MCP approval is about, which names its tool only in quotes in its message.
func (s *session) askingTool(t *thread, server, message string) (tool, key string) {
	for _, e := range s.items.Entries() {
		if t.has(e) && e.Tool == "mcp__"+server+"__"+e.Title && strings.Contains(message, `"`+e.Title+`"`) {
			return e.Tool, e.Key
		}
	}
	return "mcp__" + server, ""
}

type historyItem struct {
	Type    string  `json:"type"`
	Role    string  `json:"role"`
	Content []input `json:"content"`
}

// reply answers a request. A refusal has no room for its reason, so that goes into the conversation first.
func (s *session) reply(t *thread, request, reason string, body any) {
	if reason == "" {
		s.conn.Reply(request, body)
		return
	}
	s.conn.Send("thread/inject_items", struct {
		threadRef
		Items []historyItem `json:"items"`
	}{threadRef{t.id}, []historyItem{{"message", "developer", []input{{Type: "input_text", Text: "Why the call was refused: " + reason}}}}},
		func(result, *rpc.Error) { s.conn.Reply(request, body) })
}

func (s *session) onQuestions(t *thread, m rpc.Message) {
	request := api.Request{Kind: api.RequestQuestion, Tool: "request_user_input", Title: m.Params.Get("questions.0.question").Str}
	for _, q := range m.Params.Get("questions").Array() {
		question := api.Question{Text: q.Get("question").Str}
		for _, option := range q.Get("options").Array() {
			question.Options = append(question.Options, api.QuestionOption{Label: option.Get("label").Str, Description: option.Get("description").Str})
		}
		request.Questions = append(request.Questions, question)
	}
	type chosen struct {
		Answers []string `json:"answers"`
	}
	s.ask(request, &ask{thread: t, request: m.ID, answer: func(answer api.Answer) {
		answers := map[string]chosen{}
		for i, id := range texts(m.Params.Get("questions.#.id")) {
			if answer.Decision == api.Allow && i < len(answer.Answers) {
				answers[id] = chosen{answer.Answers[i : i+1]}
			}
		}
		s.reply(t, m.ID, agent.Refusal(answer), struct {
			Answers map[string]chosen `json:"answers"`
		}{answers})
	}})
}

// propose holds the run open on a plan. Codex ends its turn with one, so the answer starts the next.
func (s *session) propose() {
	r, plan := s.run, s.run.proposal
	r.proposal = nil
	r.waits++
	request := api.Request{Kind: api.RequestPlan, ItemID: plan.ID, Title: "Go ahead with this plan?", Detail: plan.Text}
	s.ask(request, &ask{drop: func() { r.waits-- }, answer: func(answer api.Answer) {
		r.waits--
		switch {
		case answer.Decision == api.Allow:
			s.mode = api.ModeEdits
			s.say(agent.Prompt{Text: "The plan is approved. Carry it out."}, "")
		// An unattended thread refuses every plan in the same words, and must not go round for ever.
		case answer.Text != "" && answer.Text != r.objection:
			r.objection = answer.Text
			s.say(agent.Prompt{Text: "The plan is not approved. " + answer.Text}, "")
		}
	}})
}
