package claude

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// recheckAfter is how long to wait for an idle frame that may never come, before asking the CLI how it stands.
const recheckAfter = 2 * time.Second

const jobWake = "wake"

// work is what the CLI has going besides the open run.
//
// A result, an idle frame and an empty list of jobs each fail to mean that it has finished: after a job ends it is
// idle for some milliseconds, and then wakes. So it has finished only if an idle frame arrives while there is no job
// and no run, and it then confirms that nothing is in flight.
type work struct {
	tasks, wakes []api.Job
	ambient      int64 // how many of the CLI's tasks are not work
	// era counts signs of activity. A reply to a question from an earlier era is out of date.
	era      int
	finished bool // Finished is the latest word
	recheck  *time.Timer
}

func (w *work) began() {
	w.era++
	w.finished = false
}

func (w *work) cancelRecheck() {
	if w.recheck != nil {
		w.recheck.Stop()
	}
}

func (s *session) onState(state string) {
	if state != "idle" {
		s.work.era++
		return
	}
	// This can be the last turn's idle, arriving after the next prompt was sent. That prompt is then still pending.
	s.inTurn = false
	s.endIfAnswered()
	s.check(len(s.work.tasks) == 0)
}

// check asks the CLI what it has in flight. SeenIdle says that it has just gone idle with no task.
func (s *session) check(seenIdle bool) {
	if s.run != nil || s.work.finished || s.gone {
		return
	}
	era := s.work.era
	s.requestLocked(request{Subtype: "initialize"}, func(reply gjson.Result, _ error) {
		flight, state := reply.Get("work_in_flight"), reply.Get("session_state")
		s.setJobs(s.work.tasks, wakeJobs(flight))
		if era != s.work.era || s.run != nil || s.work.finished || len(s.work.tasks) > 0 {
			return
		}
		busy := flight.Get("busy")
		if !seenIdle && !busy.Exists() {
			return
		}
		if busy.Bool() || state.Exists() && state.Str != "idle" || flight.Get("background_tasks").Int() > s.work.ambient {
			s.recheckLater()
			return
		}
		if len(s.work.wakes) == 0 {
			s.work.finished = true
			s.work.cancelRecheck()
			s.emit(link.Fact{Finished: true})
		}
	})
}

// recheckLater cannot finish anything early, since the CLI says that it is busy whenever it is about to wake.
func (s *session) recheckLater() {
	if s.work.recheck != nil {
		s.work.recheck.Reset(recheckAfter)
		return
	}
	s.work.recheck = time.AfterFunc(recheckAfter, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.check(false)
	})
}

func (s *session) onRoster(roster gjson.Result) {
	var tasks []api.Job
	s.work.ambient = 0
	for _, task := range roster.Array() {
		if task.Get("ambient").Bool() {
			s.work.ambient++
			continue
		}
		kind := task.Get("task_type").Str
		switch {
		case kind == "local_bash":
			kind = "shell"
		case kind == "local_agent":
			kind = "subagent"
		case strings.HasPrefix(kind, "monitor"):
			kind = "monitor"
		}
		tasks = append(tasks, api.Job{ID: task.Get("task_id").Str, Kind: kind, Title: task.Get("description").Str})
	}
	if len(tasks) == 0 && len(s.work.tasks) > 0 {
		s.recheckLater()
	}
	s.setJobs(tasks, s.work.wakes)
}

func wakeJobs(flight gjson.Result) []api.Job {
	var wakes []api.Job
	for _, cron := range flight.Get("session_cron_list").Array() {
		title := cmp.Or(firstLine(cron.Get("prompt").Str), "Scheduled wake")
		wakes = append(wakes, api.Job{ID: strings.Clone(cron.Get("id").Str), Kind: jobWake, Title: strings.Clone(title)})
	}
	if len(wakes) == 0 && flight.Get("session_crons").Int() > 0 {
		return []api.Job{{ID: jobWake, Kind: jobWake, Title: "Scheduled wake"}}
	}
	return wakes
}

func (s *session) setJobs(tasks, wakes []api.Job) {
	if slices.Equal(tasks, s.work.tasks) && slices.Equal(wakes, s.work.wakes) {
		return
	}
	s.work.tasks, s.work.wakes = tasks, wakes
	if len(tasks) > 0 {
		s.work.began()
	}
	s.emit(link.Fact{Jobs: &api.JobList{Jobs: append(append([]api.Job{}, tasks...), wakes...)}})
}

func (s *session) StopJob(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.work.wakes, func(wake api.Job) bool { return wake.ID == id }) {
		return errors.New("only Claude Code itself can cancel a scheduled wake, so ask it to")
	}
	s.requestLocked(request{Subtype: "stop_task", TaskID: id}, nil)
	return nil
}
