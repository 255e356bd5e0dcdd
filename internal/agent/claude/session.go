package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/process"
)

const (
	// grace is how long the CLI gets to go when asked, and again after SIGTERM.
	grace = 2 * time.Second
	// patience is how long the CLI waits for Drover: for a tool, which may wait for a task, and for a verdict, which it
	// would otherwise go on without.
	patience = 24 * time.Hour
)

// session is one CLI process.
type session struct {
	spec    agent.Spec
	process *process.Piped
	out     outbox
	done    chan struct{}

	applying sync.Mutex // lets one Apply run at a time

	mu       sync.Mutex // covers the fields below, and is held for every Emit
	err      error
	closed   bool   // Close was called
	gone     bool   // no more facts may be emitted
	id       string // the conversation's, as last reported
	mode     api.Mode
	cliMode  string
	requests int
	replies  map[string]func(gjson.Result, error) // by request id; called with mu held
	asks     map[string]*ask                      // by request id
	run      *run                                 // nil between runs
	inTurn   bool                                 // the CLI has begun a turn and not given its result
	refused  *api.Limit                           // the usage window that has run out, if one has
	work     work
	ledger   ledger
	*timeline
}

// open starts the CLI and returns its reply to initialize.
func open(ctx context.Context, spec agent.Spec, args ...string) (*session, gjson.Result, error) {
	piped, err := spec.Processes.StartPiped(command(spec, args))
	if err != nil {
		return nil, gjson.Result{}, fmt.Errorf("cannot start Claude Code: %w", err)
	}
	s := newSession(spec)
	s.process = piped
	go s.serve()

	hello, err := s.call(ctx, handshake(spec.Tools))
	if err != nil {
		s.Close()
		return nil, hello, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catalog = agent.NewCatalog(models(hello), spec.Catalog)
	return s, hello, nil
}

func newSession(spec agent.Spec) *session {
	s := &session{
		spec:     spec,
		out:      outbox{wake: make(chan struct{}, 1)},
		done:     make(chan struct{}),
		mode:     spec.Mode,
		cliMode:  permissionMode(spec.Mode),
		replies:  map[string]func(gjson.Result, error){},
		asks:     map[string]*ask{},
		work:     work{finished: true},
		ledger:   ledger{costKnown: spec.Resume.ID == ""},
		timeline: newTimeline(spec.Cwd, spec.Emit),
	}
	s.applied = spec.Applied
	return s
}

func handshake(tools agent.Tools) request {
	judge := hookMatcher{Callbacks: []string{hookID}, TimeoutS: patience.Seconds()}
	hello := request{Subtype: "initialize", Hooks: map[string][]hookMatcher{hookEvent: {judge}}}
	if tools.URL != "" {
		hello.Servers = map[string]mcpServer{"drover": {
			Type: "http", URL: tools.URL, Headers: map[string]string{"Authorization": "Bearer " + tools.Token},
			AlwaysLoad: true, TimeoutMS: patience.Milliseconds(),
		}}
	}
	return hello
}

// serve reads frames until the process is gone.
func (s *session) serve() {
	var helpers sync.WaitGroup
	helpers.Go(func() { s.out.deliver(s.process.Stdin, s.process.Done()) })
	err := agent.ReadLines(s.process.Stdout, s.receive)
	if err == nil {
		s.awaitExit() // so that its own exit status is the one reported
	}
	s.process.Stop(grace)
	helpers.Wait()

	s.mu.Lock()
	s.gone = true
	s.work.cancelRecheck()
	if s.closed {
		s.err = nil
	} else {
		s.err = cmp.Or(s.err, err, s.exitError())
	}
	s.mu.Unlock()
	close(s.done)
}

func (s *session) awaitExit() {
	select {
	case <-s.process.Done():
	case <-time.After(grace):
	}
}

// exitError says why the process went by itself.
func (s *session) exitError() error {
	const shown = 1000
	stderr := s.process.Stderr()
	if token := s.spec.Tools.Token; token != "" {
		stderr = strings.ReplaceAll(stderr, token, "[token]")
	}
	if strings.Contains(stderr, "unknown option") {
		stderr += fmt.Sprintf("\nIt may be too old: Drover needs %s. %s", oldestVersion, updateAdvice)
	}
	if stderr != "" {
		stderr = ": " + strings.ToValidUTF8(stderr[max(0, len(stderr)-shown):], "")
	}
	return fmt.Errorf("the Claude Code process ended (%w)%s", cmp.Or(s.process.Err(), errors.New("exit status 0")), stderr)
}

func (s *session) receive(line []byte) {
	f := parseFrame(string(line))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch f.kind {
	case "stream_event":
		s.onStreamEvent(f)
	case "assistant":
		s.onAssistant(f)
	case "user":
		s.toolResults(f)
	case "result":
		s.onResult(f)
	case "system":
		s.onSystem(f)
	case "command_lifecycle":
		s.onLifecycle(f.Get("command_uuid").Str, f.Get("state").Str)
	case "rate_limit_event":
		s.onRateLimit(f.Get("rate_limit_info"))
	case "control_request":
		s.onRequest(f.Get("request_id").String(), f.Get("request"))
	case "control_cancel_request":
		s.withdraw(f.Get("request_id").String())
	case "control_response":
		s.onReply(f.Get("response"))
	}
}

func (s *session) onSystem(f frame) {
	switch f.subtype {
	case "init":
		s.onInit(f)
	case "session_state_changed":
		s.onState(f.Get("state").Str)
	case "status":
		s.onStatus(f)
	case "background_tasks_changed":
		s.onRoster(f.Get("tasks"))
	case "task_started":
		s.taskStarted(f)
	case "task_notification":
		s.taskEnded(f)
	case "compact_boundary":
		if f.parent == "" && f.agentID == "" { // a subagent has a context of its own
			s.onCompacted(f.Get("compact_metadata"))
		}
	case "api_retry":
		s.wakeInTurn()
		s.notice(api.ItemFailed, retryNotice(f), "")
	case "model_fallback":
		s.notice(api.ItemFailed, "Claude Code switched to another model", f.Get("content").Str)
	}
}

// onInit takes the frame that opens every turn.
func (s *session) onInit(f frame) {
	s.inTurn = true
	s.model = strings.Clone(f.Get("model").Str)
	s.noteMode(f)
	id := f.Get("session_id").Str
	if id == "" || id == s.id {
		return
	}
	first := s.id == ""
	s.id = strings.Clone(id)
	s.emit(link.Fact{Session: &link.Session{ID: s.id, Continue: slices.Concat(s.spec.Command, []string{"--resume", s.id})}})
	if first {
		s.warnOfStart(f)
	}
}

// warnOfStart shows what went wrong at the start without stopping the CLI.
func (s *session) warnOfStart(init frame) {
	if status := init.Get(`mcp_servers.#(name=="drover").status`).Str; status == "failed" || status == "needs-auth" {
		s.notice(api.ItemFailed, "Claude Code cannot reach Drover's tools, so it cannot delegate", "")
	}
	// Only its standard error tells of an option that it dropped.
	for line := range strings.Lines(s.process.Stderr()) {
		if strings.HasPrefix(line, "Warning:") {
			s.notice(api.ItemFailed, strings.TrimSpace(line), "")
		}
	}
}

func (s *session) onStatus(f frame) {
	s.noteMode(f)
	if f.Get("status").Str != "" {
		s.wakeInTurn()
	}
	if f.Get("compact_result").Str == "failed" {
		s.notice(api.ItemFailed, "The conversation could not be compacted", f.Get("compact_error").Str)
	}
}

func (s *session) noteMode(f frame) {
	if mode := f.Get("permissionMode").Str; mode != "" {
		s.cliMode = strings.Clone(mode)
	}
}

// requestLocked sends a control request. Reply, if there is one, is called with the lock held, unless the process goes first.
func (s *session) requestLocked(r request, reply func(gjson.Result, error)) {
	s.requests++
	id := "drover-" + strconv.Itoa(s.requests)
	if reply != nil {
		s.replies[id] = reply
	}
	s.out.post(letter{line: outgoing{Type: "control_request", RequestID: id, Request: &r}})
}

func (s *session) onReply(reply gjson.Result) {
	id := reply.Get("request_id").Str
	take := s.replies[id]
	if take == nil {
		return
	}
	delete(s.replies, id)
	if reply.Get("subtype").Str == "error" {
		take(gjson.Result{}, errors.New(reply.Get("error").String()))
		return
	}
	take(reply.Get("response"), nil)
}

// call sends a control request and waits for the reply.
func (s *session) call(ctx context.Context, r request) (gjson.Result, error) {
	var body gjson.Result
	replied := make(chan error, 1)
	s.mu.Lock()
	s.requestLocked(r, func(reply gjson.Result, err error) {
		body = reply
		replied <- err
	})
	s.mu.Unlock()
	select {
	case err := <-replied:
		return body, err
	case <-s.done:
		return gjson.Result{}, s.goneError()
	case <-ctx.Done():
		return gjson.Result{}, fmt.Errorf("waiting for Claude Code to answer %s: %w", r.Subtype, ctx.Err())
	}
}

// goneError is for a caller who finds the process gone.
func (s *session) goneError() error {
	return cmp.Or(s.Err(), errors.New("the Claude Code process was closed"))
}

func (s *session) Done() <-chan struct{} { return s.done }

func (s *session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Close asks first: the CLI takes the end of its input as leave to finish its work.
func (s *session) Close() {
	s.mu.Lock()
	s.closed = true
	s.requestLocked(request{Subtype: "end_session"}, nil)
	s.mu.Unlock()
	s.awaitExit()
	s.process.Stop(grace)
	<-s.done
}
