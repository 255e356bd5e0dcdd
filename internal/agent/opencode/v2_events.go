package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

func (w *v2) handleLocked(e event) error {
	switch kind := strings.TrimPrefix(e.kind, "session."); kind {
	case "text.delta", "text.ended", "reasoning.delta", "reasoning.ended":
		return on(e, func(from string, data v2Text) { w.textLocked(from, kind, data) })
	case "tool.input.started", "tool.called", "tool.progress", "tool.success", "tool.failed":
		return on(e, func(from string, data v2Tool) { w.toolLocked(from, kind, data) })
	case "step.started":
		return on(e, func(from string, data struct {
			Agent string
			Model modelRef
		}) {
			w.stepLocked(from, data.Agent, data.Model)
			if w.actorLocked(from).calling = true; from == w.id {
				w.said = ""
			}
		})
	case "step.ended", "step.failed", "compaction.ended", "compaction.failed":
		return on(e, func(from string, data v2Call) { w.callEndedLocked(from, kind, data) })
	case "retry.scheduled":
		return on(e, w.retryScheduledLocked)
	case "execution.started":
		if w.busy[e.from] = true; e.from == w.id {
			w.workingLocked()
		} else {
			w.orderLocked(func(ctx context.Context) error { return w.setEnv(ctx, e.from) })
		}
	case "execution.succeeded", "execution.failed", "execution.interrupted":
		// Even if its data cannot be read, it has ended.
		var data struct{ Error v2Error }
		err := json.Unmarshal(e.data, &data)
		w.endedLocked(e.from, kind, data.Error)
		return err
	case "inbox.enqueued":
		return on(e, w.enqueuedLocked)
	case "inbox.delivered", "inbox.cancelled":
		return on(e, func(_ string, data struct{ InboxID string }) { delete(w.inbox, data.InboxID) })
	case "metadata.updated":
		return on(e, func(_ string, data struct{ Metadata mark }) { delete(w.inbox, data.Metadata.Message) })
	case "permission.asked":
		return w.unreadableLocked(e, on(e, w.permissionAskedLocked))
	case "form.created":
		return w.unreadableLocked(e, on(e, w.formLocked))
	case "permission.replied", "form.replied", "form.cancelled":
		return on(e, w.settledLocked)
	}
	return nil
}

func (w *v2) idleLocked() bool { return !w.busy[w.id] && len(w.inbox) == 0 && w.sweeping == 0 }

type v2Error struct {
	Type, Message string
	Status        int
	RetryAfterMs  int64
}

func (e v2Error) problem() problem {
	p := problem{message: cmp.Or(e.Message, e.Type, "OpenCode failed, and gave no reason."), limit: limitOf(e.Status)}
	switch {
	case e.Type == "provider.auth":
		p.limit = api.LimitSignIn
	case e.Type == "provider.quota" || strings.HasPrefix(e.Type, "provider.") && strings.HasSuffix(e.Type, "-limit"):
		p.limit = api.LimitUsage
	}
	if e.RetryAfterMs > 0 {
		p.until = time.Now().Add(time.Duration(e.RetryAfterMs) * time.Millisecond)
	}
	return p
}

type v2Call struct {
	spent
	Error v2Error
}

func (w *v2) callEndedLocked(from, kind string, call v2Call) {
	switch kind {
	case "step.ended":
		if w.spendLocked(from, call.spent, false); from == w.id {
			w.begun = ""
		}
	case "compaction.ended":
		w.spendLocked(from, call.spent, true)
		w.compactedLocked(from)
	default:
		if kind == "compaction.failed" {
			w.noticeLocked(from, api.ItemFailed, "The conversation could not be compacted", call.Error.Message)
		}
		if call.Tokens != nil { // billed, but the meter stays
			usage := w.usageLocked(from, call.spent)
			usage.Call, usage.Sum = nil, usage.Call
			w.emitLocked(link.Fact{Usage: usage})
		}
	}
}

func (w *v2) retryScheduledLocked(from string, data struct {
	At    int64
	Error v2Error
}) {
	p := problem{message: data.Error.Message, until: time.UnixMilli(data.At)}
	// OpenCode caps its wait, so the provider's own figure is the reset.
	if reset := data.Error.problem().until; reset.After(p.until) {
		p.until = reset
	}
	if from == w.id {
		w.begun, w.said = w.begun+w.said, ""
	}
	w.retryLocked(from, p)
}

func (w *v2) endedLocked(from, how string, cause v2Error) {
	if delete(w.busy, from); from == w.id {
		w.begun = ""
	}
	if from == w.id && how != "execution.succeeded" {
		// What it had been sent now waits for the next prompt.
		maps.DeleteFunc(w.inbox, func(_ string, announced bool) bool { return announced })
		if how == "execution.failed" {
			w.failLocked(cause.problem())
		} else if w.run != nil {
			w.run.stopping = true
		}
	}
	if how == "execution.interrupted" {
		w.sweeping++
		w.orderLocked(func(ctx context.Context) error { return w.sweep(ctx, from) })
	}
	w.retireLocked(from)
}

// enqueuedLocked takes a message for an actor. That of a job's end wakes it; OpenCode's reminders do not.
func (w *v2) enqueuedLocked(from string, data struct {
	InboxID string
	Item    struct {
		Type    string
		Payload struct {
			Metadata struct{ ShellID, ChildID, State string }
		}
	}
}) {
	meta := data.Item.Payload.Metadata
	job := cmp.Or(meta.ShellID, meta.ChildID)
	if from == w.id && (job != "" || data.Item.Type == "user" || data.Item.Type == "compaction") {
		w.inbox[data.InboxID] = true
	}
	if job == "" {
		return
	}
	if !w.hasJobLocked(job) {
		w.early[job] = true
	}
	if it := w.items[w.actorLocked(meta.ChildID).item]; it != nil {
		status := map[string]api.ItemStatus{"completed": api.ItemCompleted, "cancelled": api.ItemInterrupted}[meta.State]
		w.completeLocked(it, cmp.Or(status, api.ItemFailed), w.actorLocked(meta.ChildID).answer)
	}
	w.removeJobLocked(job)
}

type v2Text struct {
	AssistantMessageID, Delta, Text string
	Ordinal                         int
}

func (w *v2) textLocked(from, kind string, data v2Text) {
	name, phase, _ := strings.Cut(kind, ".")
	it := w.itemLocked(from, itemID(data.AssistantMessageID, name+strconv.Itoa(data.Ordinal)), textKinds[name])
	if phase == "delta" {
		w.deltaLocked(it, data.Delta)
		return
	}
	w.completeTextLocked(it, data.Text)
	if from == w.id && it.Kind == api.ItemMessage && w.run != nil && strings.TrimSpace(data.Text) != "" {
		w.said, w.run.result = data.Text, w.begun+data.Text
	}
}

type v2Tool struct {
	AssistantMessageID, ID, Name string

	Input, Metadata json.RawMessage
	Content         []struct{ Text string }
	Error           v2Error
}

func (w *v2) toolLocked(from, kind string, data v2Tool) {
	id := itemID(data.AssistantMessageID, data.ID)
	if kind == "tool.input.started" {
		w.itemLocked(from, id, api.ItemTool).Tool = data.Name
		return
	}
	it := w.items[id]
	if it == nil {
		return
	}
	w.calledLocked(it, data.Input)
	var meta struct {
		SessionID, ShellID, Status string
		Exit                       int
	}
	_ = json.Unmarshal(data.Metadata, &meta) // each tool has its own
	w.adoptLocked(it, meta.SessionID)
	switch kind {
	case "tool.failed":
		w.returnedLocked(it, data.Error.Message, true)
	case "tool.success":
		if meta.Status == "running" {
			w.backgroundLocked(it, meta.ShellID)
		}
		if it.background {
			return
		}
		texts := make([]string, len(data.Content))
		for i, content := range data.Content {
			texts[i] = content.Text
		}
		w.returnedLocked(it, strings.Join(texts, "\n"), meta.Exit != 0)
	}
}

// backgroundLocked takes a call whose work goes on after it has returned.
func (w *v2) backgroundLocked(it *item, shell string) {
	job := api.Job{ID: shell, Kind: jobShell, Title: it.Title}
	if it.child != "" {
		job.ID, job.Kind = it.child, jobSubagent
	}
	if job.ID != "" && !w.early[job.ID] {
		it.background = job.Kind == jobSubagent && w.actorLocked(job.ID).item == it.ID
		w.addJobLocked(job)
	}
	delete(w.early, job.ID)
}

type v2Source struct{ MessageID, ID string }

func (w *v2) permissionAskedLocked(from string, data struct {
	ID, Action string
	Resources  []string
	Metadata   json.RawMessage
	Source     v2Source
}) {
	r := &request{id: data.ID, from: from, action: data.Action, resources: data.Resources}
	if data.Source.ID != "" {
		r.item = itemID(data.Source.MessageID, data.Source.ID)
	}
	if r.action == "edit" || r.action == "read" {
		r.paths = data.Resources
		var meta struct{ Files []struct{ Patch string } }
		_ = json.Unmarshal(data.Metadata, &meta) // without it, the call's arguments are shown
		for _, file := range meta.Files {
			r.diff += file.Patch
		}
	}
	w.permissionLocked(r)
}

// formLocked asks the questions of a form. One that wants more than text is dismissed.
func (w *v2) formLocked(from string, data struct {
	Form struct {
		ID       string
		Metadata struct{ Tool v2Source }
		Fields   []struct {
			Key, Title, Description, Type string
			Options                       []api.QuestionOption
		}
	}
}) {
	form := data.Form
	r := &request{id: form.ID, from: from}
	if form.Metadata.Tool.ID != "" {
		r.item = itemID(form.Metadata.Tool.MessageID, form.Metadata.Tool.ID)
	}
	for _, field := range form.Fields {
		if r.item == "" || field.Type != "string" && field.Type != "multiselect" {
			r.questions = nil
			break
		}
		r.keys = append(r.keys, field.Key)
		r.questions = append(r.questions, api.Question{Text: cmp.Or(field.Description, field.Title), Options: field.Options, Multiple: field.Type == "multiselect"})
	}
	w.questionLocked(r)
}
