package core_test

import (
	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
)

const maxThreads = 8

var agents = []string{"first", "second", "third"}

// peopleMoves offers what a person may do, who knows only the view.
func (w *world) peopleMoves() {
	ids := w.oracle.order
	if len(ids) == 0 && w.calm {
		return
	}
	if len(ids) == 0 {
		w.will("create", 100, w.create)
		return
	}
	if len(ids) < maxThreads/2 {
		w.may("create", 1, w.create)
	}
	idle := true
	for _, id := range ids {
		t := w.view[id]
		idle = idle && t.Standing.Status == api.ThreadIdle
		if len(w.calls) > 2 {
			continue
		}
		w.operationMoves(id)
		if len(t.Requests) > 0 {
			w.will("answer", 8, func() {
				w.command(id, core.Answer{Request: pick(w, t.Requests).ID, Answer: api.Answer{Decision: pick(w, []api.Decision{api.Allow, api.Deny})}})
			})
		}
		if len(t.Jobs) > 0 {
			w.may("stop job", 1, func() { w.command(id, core.StopJob{Job: pick(w, t.Jobs).ID}) })
		}
		if t.Standing.Held {
			w.will("resume", 3, func() { w.command(id, core.Resume{}) })
		}
		if t.Settings.Budget != nil && (w.calm || w.oracle.overspent(id)) {
			w.will("raise", 3, func() { w.command(id, core.Resume{Budget: &api.Budget{}}) })
		}
	}
	if idle && !w.calm && len(w.calls) == 0 {
		w.will("send", 50, func() { w.send(ids[0], false) })
	}
	w.may("send", 6, func() { w.send(pick(w, ids), w.oneIn(3)) })
	w.may("stop", 2, func() { w.command(pick(w, ids), core.Stop{}) })
	w.may("resume", 1, func() { w.command(pick(w, ids), core.Resume{}) })
	w.may("budget", 2, func() {
		id := pick(w, ids)
		w.command(id, core.Resume{Budget: &api.Budget{Tokens: w.oracle.spentBelow(id).Total() + 1 + w.rand.Int64N(200)}})
	})
}

// command sends a command that has no id of its own, and so may come twice.
func (w *world) command(thread string, in core.Input) {
	w.calls = append(w.calls, call{thread: thread, input: in})
	if w.fault("repeat", 8) {
		w.calls = append(w.calls, call{thread: thread, input: in})
	}
}

// words returns the id of a new message, and a text that the oracle knows it by. Its title does not have the id.
func (w *world) words() (id, text string) {
	id = w.id("m")
	return id, "Work\n" + id
}

func (w *world) create() {
	create := core.Create{ID: w.id("root"), NewThread: api.NewThread{Cwd: pick(w, []string{repository, repository, "/plain"})}}
	create.MessageID, create.Text = w.words()
	create.Agent, create.Mode = agents[0], pick(w, api.Modes)
	create.Runner = pick(w, w.present()).name
	check(w.apply("", create))
	w.commit()
}

func (w *world) send(thread string, steer bool) {
	var send core.Send
	send.ID, send.Text = w.words()
	send.Steer = steer
	if w.fault("handoff", 6) {
		send.Agent = pick(w, agents)
	}
	if w.fault("mode", 6) {
		send.Mode = pick(w, api.Modes)
	}
	if w.fault("proven", 8) {
		send.Prove = new(!w.oneIn(3))
	}
	if w.fault("unattended", 20) {
		send.Unattended = new(w.oneIn(2))
	}
	w.calls = append(w.calls, call{thread: thread, input: send})
}
