package scripted

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// entry is a line of a saved conversation.
type entry struct {
	UUID       string   `json:"uuid,omitempty"`
	Message    *message `json:"message,omitempty"`
	JobStarted string   `json:"jobStarted,omitempty"`
	JobEnded   string   `json:"jobEnded,omitempty"`
	Spent      spending `json:"spent,omitempty"` // written at a clean exit
}

func (s *session) historyPath(id string) string {
	return filepath.Join(s.stateDir, filepath.Base(id)+".jsonl")
}

func (s *session) rememberLocked(t *turn, id string, m message) {
	if t.agent != nil {
		t.messages = append(t.messages, m)
		return
	}
	e := entry{UUID: id, Message: &m}
	s.saveLocked(e)
	s.history = append(s.history, e)
}

// saveLocked appends to the file. A fork or a rewind reaches it only with the first new message.
func (s *session) saveLocked(e entry) {
	switch {
	case s.ephemeral, s.ctx.Err() != nil && e.Spent == nil:
	case s.saved:
		s.failLocked(writeLines(s.historyPath(s.id), os.O_APPEND, e))
	case e.Message != nil:
		s.saved = true
		s.failLocked(writeLines(s.historyPath(s.id), os.O_TRUNC, append(slices.Clone(s.history), e)...))
	}
}

// openHistory runs before any goroutine starts.
func (s *session) openHistory() error {
	if s.stateDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; pass --state-dir", err)
		}
		s.stateDir = filepath.Join(cache, "drover-stub")
	}
	if err := os.MkdirAll(s.stateDir, 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(s.historyPath(s.id)); err == nil && s.id != s.resume {
		return fmt.Errorf("session ID %s is already in use", s.id)
	}
	if s.resume == "" {
		return nil
	}
	data, err := os.ReadFile(s.historyPath(s.resume))
	if s.forget || errors.Is(err, fs.ErrNotExist) {
		return s.refuseStart("No conversation found with session ID: "+s.resume, object{"startup_failure_reason": "resume_target_not_found"})
	} else if err != nil {
		return err
	}
	lost := s.load(data)
	s.saved = !s.fork && s.resumeAt == "" && bytes.HasSuffix(data, []byte("\n"))
	if s.resumeAt != "" {
		i := slices.IndexFunc(s.history, func(e entry) bool { return e.UUID == s.resumeAt })
		if i < 0 {
			return s.refuseStart("No message found with message.uuid of: "+s.resumeAt, object{})
		}
		s.history = s.history[:i+1]
	}
	for _, id := range lost {
		s.saveLocked(entry{JobEnded: id})
		s.emitLocked(system("task_notification", object{"task_id": id, "status": "stopped", "reason": "unfinished_at_resume",
			"summary": "Background work did not finish before the previous session ended"}))
	}
	if len(lost) > 0 {
		s.emitLocked(object{"type": "result", "subtype": "success", "is_error": false, "num_turns": 0, "result": "", "origin": object{"kind": "task-notification"}})
	}
	return nil
}

// load takes in a saved conversation, and returns the jobs that never ended.
func (s *session) load(data []byte) (lost []string) {
	s.todos = bytes.Count(data, []byte(`"name":"TaskCreate"`))
	for line := range bytes.Lines(data) {
		var e entry
		switch {
		case json.Unmarshal(line, &e) != nil: // cut short by a kill
		case e.Message != nil:
			s.history = append(s.history, e)
		case e.JobStarted != "":
			lost = append(lost, e.JobStarted)
		case e.JobEnded != "":
			lost = slices.DeleteFunc(lost, func(id string) bool { return id == e.JobEnded })
		case e.Spent != nil:
			s.spent = e.Spent
		}
	}
	return lost
}

func (s *session) refuseStart(reason string, result object) error {
	result["type"], result["subtype"], result["is_error"] = "result", "error_during_execution", true
	result["num_turns"], result["errors"] = 0, []string{reason}
	s.emitLocked(result)
	return errors.New(reason)
}
