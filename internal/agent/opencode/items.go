package opencode

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// actor is the main agent or a subagent. Each is a conversation of its own to OpenCode.
type actor struct {
	item    string // the subagent's item; empty for the main agent
	profile string
	model   modelRef
	calling bool   // a model call has begun, and its usage has not come
	answer  string // a subagent's last message
}

// item is an open row of the timeline.
type item struct {
	api.Item
	from  string
	shown bool
	text  strings.Builder // the deltas so far

	// Of a tool call.

	input toolInput
	diff  string
	child string // the conversation of the subagent that it started
	// judged means that OpenCode has asked about it.
	judged bool
	// outside means that it reaches out of the folder, and the user's settings want to be asked about that.
	outside bool
	// background means that its subagent works on after the call has returned.
	background bool
}

// toolInput holds the arguments that Drover reads, of any tool in either version.
type toolInput struct {
	Command, FilePath, Path, Pattern, PatchText, URL, Query, Description string

	TaskID string `json:"task_id"`
	Todos  []struct{ Content, Status string }
}

var (
	actions = map[string]api.Action{
		"bash": api.ActionCommand, "shell": api.ActionCommand,
		"read": api.ActionRead, "glob": api.ActionRead, "grep": api.ActionRead, "list": api.ActionRead, "lsp": api.ActionRead,
		"edit": api.ActionEdit, "write": api.ActionEdit, "patch": api.ActionEdit, "apply_patch": api.ActionEdit,
		"webfetch": api.ActionFetch, "websearch": api.ActionFetch,
	}
	patchedFile = regexp.MustCompile(`(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to):\s*(.*\S)`)
)

var textKinds = map[string]api.ItemKind{"text": api.ItemMessage, "reasoning": api.ItemReasoning}

// actionOf takes the name of a tool or of a permission.
func actionOf(name string) api.Action {
	if strings.HasPrefix(name, mcpName+"_") {
		return api.ActionDrover
	}
	return cmp.Or(actions[name], api.ActionOther)
}

// itemID names a part of a message. Some providers number their calls anew in each.
func itemID(message, part string) string { return message + "-" + part }

func (s *session) actorLocked(id string) *actor {
	if s.actors[id] == nil {
		s.actors[id] = &actor{}
	}
	return s.actors[id]
}

// stepLocked notes what an actor's next model call runs under.
func (s *session) stepLocked(from, profile string, model modelRef) {
	a := s.actorLocked(from)
	a.profile, a.model = profile, model
	if it := s.items[a.item]; it != nil && it.Model != model.slug() {
		it.Model = model.slug()
		if model.Variant != "default" {
			it.Effort = model.Variant
		}
		s.showLocked(it)
	}
}

// itemLocked returns an open item, which is new if need be. A new one is not shown until it has something to show.
func (s *session) itemLocked(from, id string, kind api.ItemKind) *item {
	if s.items[id] == nil {
		s.items[id] = &item{from: from, Item: api.Item{ID: id, ParentID: s.actorLocked(from).item, Kind: kind, Status: api.ItemRunning}}
	}
	return s.items[id]
}

func (s *session) showLocked(it *item) {
	it.shown = true
	s.emitLocked(link.Fact{Item: new(it.Item)})
}

func (s *session) deltaLocked(it *item, text string) {
	if text == "" {
		return
	}
	if !it.shown {
		s.showLocked(it)
	}
	it.text.WriteString(text)
	s.emitLocked(link.Fact{Delta: &api.Delta{ItemID: it.ID, Text: text}})
}

func (s *session) completeLocked(it *item, status api.ItemStatus, text string) {
	delete(s.items, it.ID)
	s.withdrawLocked(func(r *request) bool { return r.item == it.ID })
	// 1.x calls completed what an interrupt has cut short.
	if s.run != nil && s.run.stopping && status != api.ItemRetracted {
		status = api.ItemInterrupted
	}
	if it.Status, it.Text = status, text; it.shown || text != "" {
		s.showLocked(it)
	}
}

func (s *session) completeTextLocked(it *item, text string) {
	if it.Kind == api.ItemMessage && strings.TrimSpace(text) != "" {
		if it.from != s.id {
			s.actorLocked(it.from).answer = text
		} else if s.run != nil {
			s.run.result = text
		}
	}
	s.completeLocked(it, api.ItemCompleted, text)
}

func (s *session) closeItemsLocked(from string, status api.ItemStatus) {
	for _, id := range slices.Sorted(maps.Keys(s.items)) {
		if it := s.items[id]; it.from == from && !it.background {
			s.completeLocked(it, status, it.text.String())
		}
	}
}

// calledLocked shows a tool call once its arguments are whole, and rules on the requests that waited for them.
func (s *session) calledLocked(it *item, input json.RawMessage) {
	if it.shown {
		return
	}
	_ = json.Unmarshal(input, &it.input) // another tool may give these names other types
	in := it.input
	it.Input, it.Action = input, actionOf(it.Tool)
	path := cmp.Or(in.FilePath, in.Path)
	if it.Action == api.ActionRead || it.Action == api.ActionEdit {
		for _, found := range patchedFile.FindAllStringSubmatch(in.PatchText, -1) {
			it.Paths = append(it.Paths, found[1])
		}
		if path != "" {
			it.Paths = append(it.Paths, path)
		}
	}
	switch {
	case it.Tool == "task" || it.Tool == "subagent":
		it.Kind, it.Title = api.ItemSubagent, in.Description
	case it.Tool == "todowrite":
		it.Kind = api.ItemPlan
		for _, todo := range in.Todos {
			if todo.Status != "cancelled" {
				it.Steps = append(it.Steps, api.Step{Text: todo.Content, Status: todo.Status})
			}
		}
	case it.Action == api.ActionDrover || it.Action == api.ActionOther:
		it.Title = strings.TrimPrefix(it.Tool, mcpName+"_")
	default:
		it.Title = cmp.Or(in.Command, in.Pattern, in.URL, in.Query, agent.ShortPaths(s.client.dir, it.Paths))
	}
	s.showLocked(it)
	for _, id := range slices.Sorted(maps.Keys(s.requests)) {
		if r := s.requests[id]; r != nil && r.item == it.ID && r.state == unjudged {
			s.judgeLocked(r)
		}
	}
}

// adoptLocked puts a subagent's items under the call that started it.
func (s *session) adoptLocked(it *item, child string) {
	if it.Kind == api.ItemSubagent && child != "" && child != s.id && it.child == "" {
		it.child = child
		a := s.actorLocked(child)
		// A call that only sends a message to a subagent at work leaves it under its first item.
		if s.items[a.item] == nil {
			a.item, a.answer = it.ID, ""
		}
	}
}

// returnedLocked completes a tool call.
func (s *session) returnedLocked(it *item, output string, failed bool) {
	status := api.ItemCompleted
	switch {
	case failed:
		status = api.ItemFailed
	case it.Kind == api.ItemPlan:
		output = ""
	case it.child != "":
		output = cmp.Or(s.actorLocked(it.child).answer, output)
	case it.Action == api.ActionEdit:
		output = cmp.Or(it.diff, output)
	}
	s.completeLocked(it, status, output)
	if !failed {
		s.auditLocked(it)
	}
}

func (s *session) noticeLocked(from string, status api.ItemStatus, title, text string) {
	s.emitLocked(link.Fact{Item: &api.Item{ID: "notice-" + rand.Text(), ParentID: s.actorLocked(from).item,
		Kind: api.ItemNotice, Status: status, Title: title, Text: text}})
}

// warnLocked shows each warning once.
func (s *session) warnLocked(title, text string) {
	if !s.warned[title] {
		s.warned[title] = true
		s.noticeLocked(s.id, api.ItemFailed, title, text)
	}
}

func (s *session) compactedLocked(from string) {
	s.noticeLocked(from, api.ItemCompleted, "The conversation was compacted", "")
}
