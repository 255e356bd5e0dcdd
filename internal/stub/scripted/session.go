package scripted

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// object is a piece of the CLI's JSON that is only ever written.
type object = map[string]any

// session is one process's conversation. One goroutine reads input, one runs
// turns, and each job has its own.
type session struct {
	options // model, effort and mode change, under mu
	cwd, id string
	ctx     context.Context // done when the agent exits
	cancel  context.CancelFunc
	work    sync.WaitGroup
	kicks   chan struct{}
	stderr  io.Writer

	mu         sync.Mutex // covers the fields below, and so the order of frames
	stdout     io.Writer
	state      string
	queue      []*input
	turn       *turn  // nil between turns
	jobs       []*job // the roster
	news       []*job // ended, and the model has not heard
	gapGate    string
	inGap      bool
	stuck      bool // a cue has left the last turn without its end
	asked      map[string]chan gjson.Result
	hooks      []hook
	servers    map[string]mcpServer
	prompt     string // appended to the system prompt
	sparesJobs bool   // an interrupt leaves background agents running
	fast       bool
	noThinking bool
	todos      int
	history    []entry
	saved      bool // the file holds exactly history
	spent      spending
	unreported spending
	context    int // tokens
	inputEnded bool
	lastFailed bool
	exitCode   int
	failure    error
}

// input is a message from the host.
type input struct {
	uuid, priority string
	content        gjson.Result
}

func (s *session) emit(frame object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emitLocked(frame)
}

func (s *session) emitLocked(frame object) {
	if kind := frame["type"]; kind != "control_request" && kind != "control_response" && kind != "control_cancel_request" {
		frame["session_id"] = s.id
		if frame["uuid"] == nil {
			frame["uuid"] = uuid.NewString()
		}
	}
	line, err := json.Marshal(frame)
	s.failLocked(err)
	s.writeLocked(line)
}

func (s *session) writeLocked(line []byte) {
	if s.ctx.Err() == nil {
		_, err := s.stdout.Write(append(line, '\n'))
		s.failLocked(err)
	}
}

func system(subtype string, fields object) object {
	fields["type"], fields["subtype"] = "system", subtype
	return fields
}

func (s *session) setStateLocked(state string) {
	if s.state != state {
		s.state = state
		s.emitLocked(system("session_state_changed", object{"state": state}))
	}
}

func (s *session) lifecycleLocked(in *input, state string) {
	if in.uuid != "" {
		s.emitLocked(object{"type": "command_lifecycle", "command_uuid": in.uuid, "state": state})
	}
}

func (s *session) exit(code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exitLocked(code)
}

// exitLocked silences the agent at once, and stops its work. The first call counts.
func (s *session) exitLocked(code int) {
	if s.ctx.Err() == nil {
		s.exitCode = code
		s.cancel()
	}
}

// failLocked exits if err is not nil.
func (s *session) failLocked(err error) {
	if err != nil && s.failure == nil {
		s.failure = err
		s.exitLocked(1)
	}
}

func (s *session) kick() {
	select {
	case s.kicks <- struct{}{}:
	default:
	}
}

func (s *session) receiveLocked(f gjson.Result) {
	switch f.Get("type").Str {
	case "user":
		s.enqueueLocked(&input{f.Get("uuid").Str, f.Get("priority").Str, f.Get("message.content")})
	case "control_request":
		s.controlLocked(f.Get("request_id").Str, f.Get("request"))
	case "control_response":
		id := f.Get("response.request_id").Str
		if answer, ok := s.asked[id]; ok {
			delete(s.asked, id)
			answer <- f.Get("response")
		}
		if s.replay {
			s.writeLocked([]byte(f.Raw))
		}
	}
}

func (s *session) enqueueLocked(in *input) {
	if in.uuid != "" && (slices.ContainsFunc(s.history, func(e entry) bool { return e.UUID == in.uuid }) ||
		slices.ContainsFunc(s.queue, func(q *input) bool { return q.uuid == in.uuid })) {
		s.echoLocked(in)
		return
	}
	if s.state == "idle" {
		s.setStateLocked("running")
	}
	s.lifecycleLocked(in, "queued")
	if in.priority != "now" {
		s.queue = append(s.queue, in)
	} else {
		s.queue = slices.Insert(s.queue, 0, in)
		if t := s.turn; t != nil && !t.inTool {
			t.cancel(errSteered)
		}
	}
	s.kick()
}

func (s *session) echoLocked(in *input) {
	if s.replay {
		s.emitLocked(object{"type": "user", "uuid": in.uuid, "isReplay": true, "parent_tool_use_id": nil,
			"message": object{"role": "user", "content": in.content.Value()}})
	}
}

func (s *session) loop() {
	for s.ctx.Err() == nil {
		if t := s.nextTurn(); t != nil {
			s.endTurn(t, s.play(t))
			continue
		}
		select {
		case <-s.kicks:
		case <-s.ctx.Done():
		}
	}
}

// nextTurn opens a turn for a message or for news of jobs, or else goes idle.
func (s *session) nextTurn() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 || len(s.news) > 0 && !s.inGap {
		return s.openTurnLocked()
	}
	if !s.stuck && !s.agentsRunningLocked() {
		s.setStateLocked("idle")
	}
	if s.inputEnded && len(s.jobs)+len(s.news) == 0 {
		code := 0
		if s.lastFailed {
			code = 1
		}
		s.exitLocked(code)
	}
	return nil
}
