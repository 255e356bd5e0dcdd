package codex

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/agent/timeline"
	"github.com/drover-dev/drover/internal/link"
)

// unloadTime is how long Codex gets to close one session's threads before the whole process counts as stuck.
const unloadTime = 15 * time.Second

// session is one Codex thread with its subagents.
type session struct {
	spec     agent.Spec
	server   *server
	conn     *rpc.Conn
	gateKey  string
	gated    bool // the hook runs; fixed once open
	defaults defaults

	close    func()
	closed   chan struct{} // by close
	unloaded chan struct{} // closed when the last thread has gone, after closing
	done     chan struct{}

	mu        sync.Mutex // covers the fields below, and is held for every Emit
	err       error
	closing   bool // no more facts may be emitted
	announced bool
	signedOut bool // the last run was refused its sign-in
	mode      api.Mode
	applied   api.Applied
	main      *thread
	threads   map[string]*thread // by id, main included
	items     *timeline.Timeline
	run       *run            // nil between runs
	asks      map[string]*ask // by the id in the Asked fact
	approved  map[string]bool // the keys of calls that a person let through the gate
	goal      string          // the objective for which Codex starts turns by itself
	jobs      []api.Job       // as last reported
	finished  bool            // Finished was the last word
}

func newSession(srv *server, spec agent.Spec) *session {
	s := &session{
		spec: spec, server: srv, conn: srv.conn, mode: spec.Mode, applied: spec.Applied, finished: true,
		closed: make(chan struct{}), unloaded: make(chan struct{}), done: make(chan struct{}),
		threads: map[string]*thread{}, asks: map[string]*ask{}, approved: map[string]bool{},
	}
	s.close = sync.OnceFunc(func() { close(s.closed) })
	s.items = timeline.New(s.emit)
	s.gateKey = srv.gate.admit(s.check)
	return s
}

func (s *session) emit(fact link.Fact) {
	if !s.closing {
		s.spec.Emit(fact)
	}
}

// watch sees the session to its end.
func (s *session) watch(release func()) {
	var err error
	select {
	case <-s.closed:
	case <-s.conn.Done():
		err = s.conn.Err()
	}
	s.server.gate.revoke(s.gateKey)
	s.unload(err)
	select {
	case <-s.unloaded:
	case <-s.conn.Done():
	case <-time.After(unloadTime):
		s.conn.Close()
	}
	release()
	close(s.done)
}

func (s *session) unload(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing, s.err = true, cause
	s.withdraw(func(*ask) bool { return true })
	for _, t := range s.threads {
		s.dismiss(t)
	}
	if len(s.threads) == 0 {
		close(s.unloaded)
	}
}

// dismiss has Codex close a thread, which it does once that is idle and has no subscriber.
func (s *session) dismiss(t *thread) {
	s.halt(t)
	if t.turn == "" {
		s.conn.Send("thread/backgroundTerminals/clean", threadRef{t.id}, nil)
		s.conn.Send("thread/unsubscribe", threadRef{t.id}, s.locked(func(reply result, err *rpc.Error) {
			if err != nil || reply.Get("status").Str != "unsubscribed" {
				s.forget(t)
			}
		}))
	}
}

func (s *session) forget(t *thread) {
	if s.threads[t.id] != t {
		return
	}
	delete(s.threads, t.id)
	s.server.own(t.id, nil)
	if s.closing && len(s.threads) == 0 {
		close(s.unloaded)
	}
}

// locked makes a callback take the session's lock, and then report what it changed.
func (s *session) locked(reply func(result, *rpc.Error)) func(result, *rpc.Error) {
	return func(r result, err *rpc.Error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		reply(r, err)
		s.settle()
	}
}

func (s *session) receive(thread string, m rpc.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handle(s.threads[thread], m)
}

func (s *session) handle(t *thread, m rpc.Message) {
	if t == nil || m.ID != "" && (s.closing || !s.onRequest(t, m)) {
		s.conn.Refuse(m)
		return
	}
	switch p := m.Params; m.Method {
	case "item/agentMessage/delta", "item/plan/delta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta",
		"item/commandExecution/outputDelta":
		if e := s.items.Find(t.key(p.Get("itemId").Str)); e != nil {
			s.items.Append(e, p.Get("delta").Str)
		}
		return
	case "item/started":
		s.onItem(t, p.Get("item"), false)
	case "item/completed":
		s.onItem(t, p.Get("item"), true)
	case "turn/started":
		s.onTurnStarted(t, p.Get("turn.id").Str)
	case "turn/completed":
		s.onTurnCompleted(t, p.Get("turn"))
	case "turn/plan/updated":
		s.onChecklist(t, p.Get("plan"))
	case "thread/tokenUsage/updated":
		s.onUsage(t, p)
	case "thread/goal/updated", "thread/goal/cleared":
		s.onGoal(t, p.Get("goal"))
	case "thread/closed":
		s.onClosed(t)
	case "serverRequest/resolved":
		s.withdraw(func(a *ask) bool { return a.request == p.Get("requestId").Raw })
	case "error":
		s.onError(t, p)
	case "warning":
		s.items.WarnOnce(p.Get("message").Str)
	case "model/rerouted":
		t.model = p.Get("toModel").Str
		s.items.Warn("Codex switched to the model "+t.model, p.Get("reason").Str)
	}
	s.settle()
}

// Apply needs no I/O, because every turn names its settings.
func (s *session) Apply(_ context.Context, mode api.Mode, applied api.Applied) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.enforces(mode); err != nil {
		return err
	}
	if s.signedOut && len(s.jobs) == 0 {
		return agent.ErrNeedsRestart
	}
	s.mode, s.applied = mode, applied
	return nil
}

var errGone = errors.New("the Codex process has ended")

func (s *session) Done() <-chan struct{} { return s.done }

func (s *session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *session) Close() {
	s.close()
	<-s.done
}
