// Package notify tells people who are not looking that a thread needs them or has finished, by Web Push and a webhook.
package notify

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/drover-dev/drover/api"
)

// Watcher picks the events that are worth a notice. It remembers only threads that have not settled.
type Watcher struct {
	thread func(id string) (api.Thread, error)
	live   map[string]progress
}

type progress struct {
	api.Standing
	// ran means that a run has ended since it last settled. A revert or a merge also makes a thread settle.
	ran bool
}

// NewWatcher starts from the threads that have not settled. It reads a thread only to word a notice.
func NewWatcher(live []api.ThreadSummary, thread func(id string) (api.Thread, error)) *Watcher {
	w := &Watcher{thread: thread, live: map[string]progress{}}
	for _, t := range live {
		w.live[t.ID] = progress{Standing: t.Standing, ran: t.LastRun != "" && (t.Operation == "" || t.Operation == api.OperationProve)}
	}
	return w
}

// Wants reports whether Notice needs the events of a type.
func Wants(eventType string) bool {
	return eventType == api.EventRequestOpened || eventType == api.EventRunEnded || eventType == api.EventThreadStatus
}

// Notice returns what an event is worth telling, if anything.
func (w *Watcher) Notice(event api.Event) (api.Notice, bool) {
	before := w.live[event.ThreadID]
	switch event.Type {
	case api.EventRunEnded:
		before.ran = true
		w.live[event.ThreadID] = before
	case api.EventRequestOpened:
		var request api.Request
		if json.Unmarshal(event.Data, &request) == nil && request.Status == api.RequestOpen {
			return w.word(event.ThreadID, "request", asks(request))
		}
	case api.EventThreadStatus:
		var now api.Standing
		if json.Unmarshal(event.Data, &now) != nil {
			break
		}
		if w.live[event.ThreadID] = (progress{now, before.ran}); now.Status.Settled() {
			delete(w.live, event.ThreadID)
		}
		switch {
		case now.Attention != "" && now.Attention != before.Attention:
			return w.word(event.ThreadID, "attention", now.Attention)
		case now.Status == api.ThreadLimited && before.Status != api.ThreadLimited:
			return w.word(event.ThreadID, "limited", "It has met a limit, and waits.")
		case now.Status == api.ThreadIdle && before.ran:
			return w.settled(event.ThreadID, now)
		}
	}
	return api.Notice{}, false
}

func asks(request api.Request) string {
	switch {
	case request.Kind == api.RequestPlan:
		return "A plan is ready for you."
	case len(request.Questions) > 0:
		return "Asks: " + request.Questions[0].Text
	}
	return "Needs approval: " + request.Title
}

func (w *Watcher) word(id, kind, body string) (api.Notice, bool) {
	thread, err := w.thread(id)
	return notice(thread, kind, body), err == nil
}

// settled says nothing of a child, whose parent hears of it, nor of a thread that a person stopped.
func (w *Watcher) settled(id string, now api.Standing) (api.Notice, bool) {
	thread, err := w.thread(id)
	if err != nil || thread.ParentID != nil || len(thread.Runs) == 0 {
		return api.Notice{}, false
	}
	if last := thread.Runs[len(thread.Runs)-1]; last.Status == api.RunFailed {
		cause := "no cause is known"
		if last.Error != nil {
			cause = *last.Error
		}
		return notice(thread, "failed", "Failed: "+cause), true
	}
	body := "Finished"
	if now.Proof != nil && now.Proof.Verdict != "" {
		body += " (" + string(now.Proof.Verdict) + ")"
	}
	return notice(thread, "finished", strings.TrimSuffix(body+": "+thread.Result, ": ")), !now.Held
}

func notice(thread api.Thread, kind, body string) api.Notice {
	return api.Notice{Kind: kind, ThreadID: thread.ID, Title: clip(cmp.Or(thread.Title, "Drover"), 100), Body: clip(body, 300), Path: "/t/" + thread.ID}
}

// clip makes one line of at most limit characters, so that a notice fits a push message however it is escaped.
func clip(text string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*limit)]), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}
