package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/agent/timeline"
)

const goalJob = "goal"

// thread is the main agent or a subagent.
type thread struct {
	id       string
	model    string
	turn     string // the one that is going
	lastTurn string
	halting  bool   // its turn is to be interrupted
	said     string // the turn's latest message
	total    api.Tokens
	// shells holds the keys of the commands that outlived the last turn, and earlierShells those of the turn before.
	shells, earlierShells []string

	// Only for a subagent.
	parent        *thread
	title, effort string
	item          *timeline.Entry // open while it works
	itemID        string          // of the latest item
}

// key names one of the thread's items in the timeline.
func (t *thread) key(item string) string { return t.id + " " + item }

func (t *thread) has(e *timeline.Entry) bool { return strings.HasPrefix(e.Key, t.key("")) }

// listJobs lists what goes on without the main agent. Only a goal makes Codex wake by itself.
func (s *session) listJobs() []api.Job {
	var jobs []api.Job
	for _, e := range s.items.Entries() {
		owner, _, _ := strings.Cut(e.Key, " ")
		if e.Kind == api.ItemSubagent {
			jobs = append(jobs, api.Job{ID: e.ID, Kind: "subagent", Title: e.Title})
		} else if t := s.threads[owner]; t != nil && slices.Contains(t.shells, e.Key) {
			jobs = append(jobs, api.Job{ID: e.ID, Kind: "shell", Title: e.Title})
		}
	}
	if s.goal != "" {
		jobs = append(jobs, api.Job{ID: goalJob, Kind: "wake", Title: "Goal: " + s.goal})
	}
	return jobs
}

func (s *session) onGoal(t *thread, goal result) {
	if t != s.main {
		return
	}
	if s.goal = ""; goal.Get("status").Str == "active" {
		s.goal = timeline.Title(goal.Get("objective").Str)
	}
}

func (s *session) StopJob(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id == goalJob {
		s.conn.Send("thread/goal/clear", threadRef{s.main.id}, nil)
	}
	for _, t := range s.threads {
		if t.item != nil && t.item.ID == id {
			s.halt(t)
		}
		for _, e := range s.items.Entries() {
			if e.ID == id && t.has(e) {
				s.terminate(t, []*timeline.Entry{e})
			}
		}
	}
	return nil
}

// closeItems completes what a turn has left open. Its commands go on, as jobs.
func (s *session) closeItems(t *thread, status api.ItemStatus) {
	t.earlierShells, t.shells = t.shells, nil
	for _, e := range s.items.Entries() {
		switch {
		case !t.has(e):
		case e.Action == api.ActionCommand:
			t.shells = append(t.shells, e.Key)
		case e.Steps != nil && status == api.ItemCompleted:
			s.items.Close(e, status)
		default:
			s.items.Close(e, api.ItemInterrupted)
		}
	}
}

// endCommands ends those of the last turn, which an interrupt leaves running.
func (s *session) endCommands(t *thread) {
	var commands []*timeline.Entry
	for _, key := range t.shells {
		if !slices.Contains(t.earlierShells, key) {
			commands = append(commands, s.items.Find(key))
		}
	}
	if len(commands) > 0 {
		s.terminate(t, commands)
	}
}

// terminate ends commands and closes their items. Only the list has the handle of one that was approved.
func (s *session) terminate(t *thread, commands []*timeline.Entry) {
	r := cmp.Or(s.run, &run{})
	r.waits++
	left := 1
	step := func(result, *rpc.Error) {
		if left--; left > 0 {
			return
		}
		r.waits--
		for _, e := range commands {
			if s.items.Find(e.Key) == e {
				s.items.Close(e, api.ItemInterrupted)
			}
		}
	}
	s.conn.Send("thread/backgroundTerminals/list", threadRef{t.id}, s.locked(func(list result, _ *rpc.Error) {
		for _, terminal := range list.Get("data").Array() {
			if slices.ContainsFunc(commands, func(e *timeline.Entry) bool { return e.Key == t.key(terminal.Get("itemId").Str) }) {
				left++
				s.conn.Send("thread/backgroundTerminals/terminate", struct {
					threadRef
					Process string `json:"processId"`
				}{threadRef{t.id}, terminal.Get("processId").Str}, s.locked(step))
			}
		}
		step(list, nil)
	}))
}

// adopt is for a subagent that has begun a turn unannounced.
func (s *session) adopt(parent, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.threads[parent]; t != nil {
		s.spawned(t, id, "", result{})
		s.settle()
	}
}

// spawned takes a parent's word that it has started a subagent. That can come before or after the subagent's own frames.
func (s *session) spawned(parent *thread, id, title string, call result) {
	t, known := s.threads[id]
	if !known {
		t = &thread{id: strings.Clone(id), parent: parent, model: parent.model, title: "Subagent"}
		t.halting = parent.halting
		s.threads[t.id] = t
		s.server.own(t.id, s)
	}
	t.title = cmp.Or(timeline.Title(title), t.title)
	t.model = cmp.Or(strings.Clone(call.Get("model").Str), t.model)
	t.effort = cmp.Or(strings.Clone(call.Get("reasoningEffort").Str), t.effort)
	if !known || t.item != nil {
		s.openSubagent(t)
	}
	for _, m := range s.server.takeStrays(id) {
		s.handle(t, m)
	}
}

// openSubagent gives each spell of a subagent's work an item, which is also its job.
func (s *session) openSubagent(t *thread) {
	t.item = s.items.Open(t.id)
	t.itemID = t.item.ID
	t.item.Item = api.Item{ID: t.itemID, ParentID: t.parent.itemID, Kind: api.ItemSubagent, Title: t.title, Model: t.model, Effort: t.effort}
	s.items.Show(t.item)
}

func (s *session) closeSubagent(t *thread, status api.ItemStatus, failure string) {
	if t.item != nil {
		t.item.Text = cmp.Or(failure, t.said)
		s.items.Close(t.item, status)
		t.item = nil
	}
}

// onClosed takes the end of a thread, and of whatever it was running.
func (s *session) onClosed(t *thread) {
	s.withdraw(func(a *ask) bool { return a.thread == t })
	for _, e := range s.items.Entries() {
		if t.has(e) {
			s.items.Close(e, api.ItemInterrupted)
		}
	}
	s.closeSubagent(t, api.ItemInterrupted, "")
	s.forget(t)
	if t == s.main {
		s.close()
	}
}
