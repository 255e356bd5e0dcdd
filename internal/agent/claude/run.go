package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/google/uuid"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// run is the open run. It can span several of the CLI's turns, and messages and results do not pair one to one, so it
// ends when no turn is going and the CLI has accounted for every message.
type run struct {
	// outcome is how it would end now. Its status is empty until there is a result.
	outcome link.RunEnded
	woken   bool
	stopped bool // Interrupt was called
	// pending holds the messages that are not answered yet, by uuid. The value is the id to report in Steered, until
	// that is done.
	pending map[string]string
	// failure is the kind of API error that the current turn met.
	failure string
}

func (s *session) Prompt(ctx context.Context, id string, prompt agent.Prompt) error {
	line := s.userLine(prompt)
	written := make(chan error, 1)
	s.mu.Lock()
	if s.run != nil && !s.run.woken {
		s.mu.Unlock()
		return errors.New("a run is already open")
	}
	s.openRun(id, line.UUID)
	s.out.post(letter{line: line, written: written})
	s.mu.Unlock()

	select {
	case err := <-written:
		if err == nil {
			return nil
		}
		s.awaitExit()
	case <-s.done:
	case <-ctx.Done():
	}
	// Half a line may be on its way, so the process is of no more use.
	s.process.Stop(grace)
	<-s.done
	return fmt.Errorf("cannot hand the prompt to Claude Code: %w", cmp.Or(ctx.Err(), s.goneError()))
}

// openRun begins the run of a message, which takes over from a woken one.
func (s *session) openRun(id, message string) {
	next := &run{outcome: link.RunEnded{Run: id}, pending: map[string]string{message: ""}}
	if s.run != nil {
		maps.Copy(next.pending, s.run.pending)
	}
	s.run = next
	s.work.began()
}

func (s *session) Steer(_ context.Context, id, message string, prompt agent.Prompt) error {
	line := s.userLine(prompt)
	line.Priority = "now"
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run != nil && s.run.outcome.Run == id && !s.run.stopped {
		s.run.pending[line.UUID] = message
		s.out.post(letter{line: line})
	}
	return nil
}

// Interrupt also ends background subagents, in the one way that does not wake their parent.
func (s *session) Interrupt() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run != nil {
		s.run.stopped = true
	}
	s.requestLocked(request{Subtype: "interrupt", CancelQueued: true}, nil)
	return nil
}

// wake opens a run for a turn that nobody asked for. It is called at the first sign of real work, because the CLI
// also plays empty turns, as after a resume.
func (s *session) wake() {
	if s.run != nil {
		return
	}
	s.run = &run{outcome: link.RunEnded{Run: uuid.NewString()}, woken: true, pending: map[string]string{}}
	s.inTurn = true
	s.work.began()
	s.emit(link.Fact{Woke: s.run.outcome.Run})
}

// wakeInTurn is wake for a sign that, between turns, can only come from a background subagent.
func (s *session) wakeInTurn() {
	if s.inTurn {
		s.wake()
	}
}

func (s *session) onLifecycle(id, state string) {
	if s.run == nil {
		return
	}
	if _, ours := s.run.pending[id]; !ours {
		return
	}
	switch state {
	case "started":
		s.taken(id)
	case "completed":
		s.taken(id)
		delete(s.run.pending, id)
		s.endIfAnswered()
	case "cancelled", "discarded", "refused":
		if s.run.pending[id] == "" { // the outcome of a turn that came before it is not this message's
			s.run.outcome = link.RunEnded{Run: s.run.outcome.Run}
		}
		delete(s.run.pending, id)
		s.endIfAnswered()
	}
}

// taken reports that the agent has a steering message. One that an interrupt drops first is never reported.
func (s *session) taken(id string) {
	if message := s.run.pending[id]; message != "" {
		s.run.pending[id] = ""
		s.emit(link.Fact{Steered: message})
	}
}

func (s *session) onResult(f frame) {
	switch f.Get("startup_failure_reason").Str {
	case "":
	case "resume_target_not_found":
		s.err = agent.ErrSessionLost
		return
	default:
		s.err = errors.New("the Claude Code process refused to start: " + resultError(f))
		return
	}
	s.inTurn = false
	s.settleUsage(f)
	if s.run == nil {
		return
	}
	s.closeBlocks(api.ItemInterrupted)
	for _, id := range texts(f.Get("user_message_uuids")) {
		s.taken(id)
		delete(s.run.pending, id)
	}
	s.noteOutcome(f)
	s.endIfAnswered()
}

// noteOutcome reads a result. Its subtype says "success" also after an API error and for a turn that was cut short.
func (s *session) noteOutcome(f frame) {
	r, text := s.run, f.Get("result").Str
	worked := f.Get("num_turns").Int() > 0
	outcome := link.RunEnded{Run: r.outcome.Run, Status: api.RunCompleted, Result: r.outcome.Result}
	switch {
	case strings.HasPrefix(f.Get("terminal_reason").Str, "aborted"):
		outcome.Status = api.RunInterrupted
	case f.Get("is_error").Bool():
		outcome.Status = api.RunFailed
		outcome.Error, outcome.Limit = s.failure(r.failure, f)
	case worked:
		outcome.Result = cmp.Or(text, s.lastText, outcome.Result)
		s.refused = nil
	case r.outcome.Status != "" && r.outcome.Status != api.RunInterrupted:
		return // an empty turn changes nothing
	default:
		outcome.Result = cmp.Or(outcome.Result, text) // what a slash command printed
	}
	r.outcome, r.failure, s.lastText = outcome, "", ""
}

func resultError(f frame) string {
	return cmp.Or(f.Get("result").Str, strings.Join(texts(f.Get("errors")), "; "), f.subtype)
}

func (s *session) endIfAnswered() {
	r := s.run
	if r == nil || s.inTurn || len(r.pending) > 0 {
		return
	}
	if r.outcome.Status == "" {
		r.outcome.Status = api.RunInterrupted
		if !r.stopped && !r.woken {
			r.outcome.Status, r.outcome.Error = api.RunFailed, "Claude Code dropped the message without an answer. Send it again."
		}
	}
	for id, a := range s.asks {
		if !a.bySubagent {
			s.withdraw(id)
		}
	}
	s.closeRun()
	s.run = nil
	s.emit(link.Fact{RunEnded: &r.outcome})
	s.recheckLater()
}

func (s *session) onStreamEvent(f frame) {
	if f.parent != "" {
		return
	}
	switch f.event.Get("type").Str {
	case "content_block_delta":
		s.delta(f.event)
	case "message_start":
		s.wake()
		s.messageStarted()
		s.callStarted(f.event.Get("message"))
	case "message_delta":
		s.callEnded(f.event.Get("usage"))
	case "message_stop":
		if abandoned := f.Get("abandoned_blocks"); abandoned.Exists() {
			s.retract(abandoned.Get("from_block_index").Int())
		}
	}
}

func (s *session) onAssistant(f frame) {
	if f.parent == "" {
		s.wake()
		if failure := f.Get("error").Str; failure != "" {
			s.run.failure = failure // the result repeats its text
			return
		}
	}
	s.assistant(f)
	s.callSeen(f)
}
