package opencode

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
)

func (w *v1) handleLocked(e event) error {
	switch e.kind {
	case "message.part.delta":
		return on(e, func(_ string, data struct{ PartID, Delta string }) {
			if it := w.items[data.PartID]; it != nil {
				w.deltaLocked(it, data.Delta)
			}
		})
	case "message.part.updated":
		return on(e, w.partLocked)
	case "message.updated":
		return on(e, w.messageLocked)
	case "session.status":
		return on(e, w.statusLocked)
	case "session.error":
		return on(e, w.errorLocked)
	case "session.updated":
		return on(e, func(_ string, data struct{ Info struct{ Metadata mark } }) {
			w.markedLocked(data.Info.Metadata.Message)
		})
	case "session.compacted":
		w.compactedLocked(e.from)
	case "permission.asked":
		return w.unreadableLocked(e, on(e, w.permissionAskedLocked))
	case "question.asked":
		return w.unreadableLocked(e, on(e, w.questionAskedLocked))
	case "permission.replied", "question.replied", "question.rejected":
		return on(e, w.settledLocked)
	}
	return nil
}

func (w *v1) messageLocked(from string, data struct{ Info v1Message }) {
	m := data.Info
	if m.Role != "assistant" {
		w.posts[m.ID].tell(nil)
		return
	}
	if _, known := w.replies[m.ID]; !known {
		w.replies[m.ID] = m.Agent
		w.stepLocked(from, m.Agent, modelRef{m.Provider, m.v1Model.ID, m.Variant})
	}
}

func (w *v1) statusLocked(from string, data struct {
	Status struct {
		Type, Message string
		Next          int64
		Action        *struct{} // an offer to buy more, which comes only with a usage limit
	}
}) {
	switch status := data.Status; {
	case status.Type == "retry":
		p := problem{message: status.Message, until: time.UnixMilli(status.Next)}
		if status.Action != nil {
			p.limit = api.LimitUsage
		}
		w.retryLocked(from, p)
	case from != w.id:
	case status.Type == "busy":
		w.woken = w.woken || len(w.posts) == 0
		w.workingLocked()
	case status.Type == "idle":
		w.woken = false
	}
}

func (w *v1) errorLocked(from string, data struct{ Error v1Error }) {
	switch {
	case from != w.id || data.Error.Name == "ContextOverflowError": // it compacts, and goes on
	case w.woken:
		w.erredLocked(data.Error)
	case w.reported == nil:
		w.reported = new(data.Error.problem())
	}
}

func (w *v1) partLocked(from string, data struct {
	Part struct {
		spent
		ID, MessageID, Type, Text, Tool, CallID string

		Time  struct{ End int64 }
		State v1ToolState
	}
}) {
	part := data.Part
	profile, ok := w.replies[part.MessageID]
	if !ok || w.ended[part.ID] || from == w.id && w.run == nil {
		return // a prompt's part, or old output being pruned
	}
	if part.Time.End != 0 || part.Type == "step-finish" || part.State.Status == "completed" || part.State.Status == "error" {
		w.ended[part.ID] = true
	}
	compaction := profile == "compaction"
	switch part.Type {
	case "step-start":
		w.actorLocked(from).calling = true
	case "step-finish":
		w.spendLocked(from, part.spent, compaction)
	case "text", "reasoning":
		if compaction {
			return
		}
		it := w.itemLocked(from, part.ID, textKinds[part.Type])
		if part.Time.End != 0 {
			w.completeTextLocked(it, part.Text)
		}
	case "tool":
		w.toolLocked(from, itemID(part.MessageID, part.CallID), part.Tool, part.State)
	case "snapshot", "patch", "file", "agent", "subtask", "retry", "compaction":
	default:
		w.warnLocked(fmt.Sprintf("OpenCode sent an item that Drover does not know: %.100s", part.Type), part.Text)
	}
}

type v1ToolState struct {
	Status, Output, Error string
	Input, Metadata       json.RawMessage
}

func (w *v1) toolLocked(from, id, tool string, state v1ToolState) {
	it := w.itemLocked(from, id, api.ItemTool)
	if it.Tool = tool; state.Status == "pending" {
		return
	}
	w.calledLocked(it, state.Input)
	var meta struct {
		Output, SessionID string
		Exit              int
	}
	_ = json.Unmarshal(state.Metadata, &meta) // each tool has its own
	w.adoptLocked(it, meta.SessionID)
	switch state.Status {
	case "running":
		// It is the output so far, and only the end of it once it is long.
		if more, ok := strings.CutPrefix(meta.Output, it.text.String()); ok {
			w.deltaLocked(it, more)
		}
	case "completed":
		w.returnedLocked(it, state.Output, meta.Exit != 0)
	case "error":
		w.returnedLocked(it, state.Error, true)
	}
}

type v1Source struct{ MessageID, CallID string }

func (w *v1) permissionAskedLocked(from string, data struct {
	ID, Permission string
	Patterns       []string
	Metadata       json.RawMessage
	Tool           v1Source
}) {
	r := &request{id: data.ID, from: from, action: data.Permission, resources: data.Patterns}
	if data.Tool.CallID != "" {
		r.item = itemID(data.Tool.MessageID, data.Tool.CallID)
		w.itemLocked(from, r.item, api.ItemTool)
	}
	if r.action == "edit" {
		var meta struct {
			Filepath, Diff string
			Files          []struct{ FilePath, MovePath string }
		}
		_ = json.Unmarshal(data.Metadata, &meta) // without it, the call's arguments name the files
		for _, file := range meta.Files {
			if r.paths = append(r.paths, file.FilePath); file.MovePath != "" {
				r.paths = append(r.paths, file.MovePath)
			}
		}
		if r.diff = meta.Diff; r.paths == nil && meta.Filepath != "" {
			r.paths = []string{meta.Filepath}
		}
	}
	w.permissionLocked(r)
}

func (w *v1) questionAskedLocked(from string, data struct {
	ID        string
	Tool      v1Source
	Questions []struct {
		Question string
		Options  []api.QuestionOption
		Multiple bool
	}
}) {
	r := &request{id: data.ID, from: from, item: itemID(data.Tool.MessageID, data.Tool.CallID)}
	for _, q := range data.Questions {
		r.questions = append(r.questions, api.Question{Text: q.Question, Options: q.Options, Multiple: q.Multiple})
	}
	w.questionLocked(r)
}
