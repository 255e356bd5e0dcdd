package rig

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// Run starts a thread in a worktree of Repo, and returns its id at once.
func (r *Rig) Run(text string, mode api.Mode) string {
	r.T.Helper()
	return r.Create(api.NewThread{NewMessage: api.NewMessage{Text: text, Choice: api.Choice{Mode: mode}}})
}

// Create is Run with every option. The folder is Repo unless one is given.
func (r *Rig) Create(thread api.NewThread) string {
	r.T.Helper()
	if thread.Cwd == "" {
		thread.Cwd = r.Repo
	}
	created, err := r.API().CreateThread(r.Ctx(), thread)
	r.Must(err)
	return created.ID
}

// Send queues a message.
func (r *Rig) Send(id, text string) {
	r.T.Helper()
	r.SendMessage(id, api.NewMessage{Text: text})
}

// SendMessage is Send with every option.
func (r *Rig) SendMessage(id string, message api.NewMessage) {
	r.T.Helper()
	_, err := r.API().Send(r.Ctx(), id, message)
	r.Must(err)
}

// Answer settles a request.
func (r *Rig) Answer(request string, decision api.Decision) {
	r.T.Helper()
	_, err := r.API().Answer(r.Ctx(), request, api.Answer{Decision: decision})
	r.Must(err)
}

// Thread reads a thread.
func (r *Rig) Thread(id string) api.Thread {
	r.T.Helper()
	thread, err := r.API().Thread(r.Ctx(), id)
	r.Must(err)
	return thread
}

// Await returns a thread once done accepts it. It looks again after each event of the thread's tree.
func (r *Rig) Await(id, what string, done func(api.Thread) bool) api.Thread {
	r.T.Helper()
	thread := r.Thread(id)
	if done(thread) {
		return thread
	}
	for event, err := range r.API().Events(r.Ctx(), api.EventQuery{After: thread.Seq, Thread: id, Tree: true}) {
		if err != nil {
			state, _ := json.MarshalIndent(thread, "", " ")
			r.T.Fatalf("waiting until %s: %v\n%.5000s", what, err, state)
		}
		if event.Seq > thread.Seq {
			if thread = r.Thread(id); done(thread) {
				break
			}
		}
	}
	return thread
}

// Status waits until a thread has a status.
func (r *Rig) Status(id string, status api.ThreadStatus) api.Thread {
	r.T.Helper()
	return r.Await(id, "it is "+string(status), func(t api.Thread) bool { return t.Status == status })
}

// Settled waits until a thread is idle.
func (r *Rig) Settled(id string) api.Thread {
	r.T.Helper()
	return r.Status(id, api.ThreadIdle)
}

// Asked waits for an open request of a thread or its descendants.
func (r *Rig) Asked(id string) api.Request {
	r.T.Helper()
	return r.Await(id, "it asks", func(t api.Thread) bool { return len(t.Requests) > 0 }).Requests[0]
}

// Said waits until an item of a thread holds the text, streamed or whole.
func (r *Rig) Said(id, text string) {
	r.T.Helper()
	r.Await(id, "it says "+text, func(api.Thread) bool {
		return slices.ContainsFunc(r.Items(id), func(item api.Item) bool { return item.From == "" && strings.Contains(item.Text, text) })
	})
}

// Items returns a thread's whole timeline.
func (r *Rig) Items(id string) (items []api.Item) {
	r.T.Helper()
	for before := 0; ; {
		page, err := r.API().Items(r.Ctx(), id, 1000, before)
		r.Must(err)
		if items, before = append(page.Items, items...), page.Next; before == 0 {
			return items
		}
	}
}

// Texts returns the texts of a thread's items of one kind and origin. The agent's own have no origin.
func (r *Rig) Texts(id string, kind api.ItemKind, from api.Origin) (texts []string) {
	r.T.Helper()
	for _, item := range r.Items(id) {
		if item.Kind == kind && item.From == from && item.Status != api.ItemRetracted {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// Log returns the stored events of a thread and its descendants.
func (r *Rig) Log(id string) (events []api.Event) {
	r.T.Helper()
	query := api.EventQuery{Thread: id, Tree: id != ""}
	for more := true; more; {
		page, err := r.API().Log(r.Ctx(), query, 0)
		r.Must(err)
		events, more, query.After = append(events, page.Events...), page.More, page.Seq
	}
	return events
}

// Runs gives each run of a thread as "origin:status".
func Runs(thread api.Thread) (runs []string) {
	for _, run := range thread.Runs {
		runs = append(runs, string(run.Origin)+":"+string(run.Status))
	}
	return runs
}
