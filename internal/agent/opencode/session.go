package opencode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// wire is one version's API. A method that ends in Locked does no I/O, and the others run without the session's lock.
type wire interface {
	models(ctx context.Context) ([]model, error)
	// defaultModel is zero if the settings name none.
	defaultModel(ctx context.Context) (modelRef, error)
	// profiles lists OpenCode's agents, the default one first.
	profiles(ctx context.Context) ([]profile, error)
	commands(ctx context.Context) ([]struct{ Name string }, error)

	create(ctx context.Context, title string) (id string, err error)
	// find returns the folder of a conversation.
	find(ctx context.Context, id string) (dir string, err error)
	// connect gives the folder Drover's MCP server, unless it has it. It returns how that stands.
	connect(ctx context.Context, force bool) (mcpStatus, error)
	// configure sets what the next prompt runs under.
	configure(ctx context.Context, c choice) error
	// send returns once OpenCode has the message.
	send(ctx context.Context, m message) error
	// permit allows a call if refusal is empty, and otherwise denies it with that reason.
	permit(ctx context.Context, r *request, refusal string) error
	answer(ctx context.Context, r *request, answers [][]string) error
	interrupt(ctx context.Context, id string) error
	stopJob(ctx context.Context, job api.Job) error
	// leave makes the server forget the folder, and with it the thread's token.
	leave(ctx context.Context, shared bool) error

	handleLocked(e event) error
	// idleLocked reports whether OpenCode has said that it is done with all that it was sent.
	idleLocked() bool
}

// session is one thread's conversation.
type session struct {
	spec   agent.Spec
	pool   *pool
	server *server
	client client
	wire   wire
	id     string // fixed before any event or method

	// ctx ends with the session, and tasks counts the goroutines that run under it.
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup
	// closing is closed by Close, quiet once nothing runs after that, and done last. Then err is set.
	closing, quiet, done chan struct{}
	closeOnce            sync.Once
	err                  error
	// listed is closed once OpenCode has given its list of models, or failed to.
	listed chan struct{}

	mu       sync.Mutex // covers the fields below, and those of wire
	muted    bool       // the session is ending, so no fact goes out
	mode     api.Mode
	applied  api.Applied
	profiles []profile
	models   []model // nil until listed is closed
	run      *run
	finished bool // Finished has been emitted since the last run
	actors   map[string]*actor
	items    map[string]*item
	requests map[string]*request
	jobs     []api.Job
	warned   map[string]bool
	// lastOrder is closed when all that was passed to orderLocked has been sent.
	lastOrder chan struct{}
}

func newSession(spec agent.Spec, pool *pool, server *server, dir string) *session {
	s := &session{
		spec: spec, pool: pool, server: server, client: server.client, mode: spec.Mode, applied: spec.Applied, finished: true,
		closing: make(chan struct{}), quiet: make(chan struct{}, 1), done: make(chan struct{}), lastOrder: make(chan struct{}),
		listed: make(chan struct{}),
		actors: map[string]*actor{}, items: map[string]*item{}, requests: map[string]*request{}, warned: map[string]bool{},
	}
	s.client.dir = dir
	s.ctx, s.cancel = context.WithCancel(context.Background())
	close(s.lastOrder)
	if server.major == 1 {
		s.wire = newV1(s)
	} else {
		s.wire = newV2(s)
	}
	go s.watch()
	return s
}

// open creates or resumes the conversation.
func (s *session) open(ctx context.Context) error {
	if _, err := s.wire.profiles(ctx); err != nil {
		return err
	}
	id, err := s.conversation(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.id = id
	// Until the list comes, or if it fails, the window is unknown. Only a model named without its provider waits for it.
	s.goLocked(func() {
		defer close(s.listed)
		models, _ := s.wire.models(s.ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.models = models
	})
	s.mu.Unlock()
	if err := s.connect(ctx, true); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.muted {
		return errGone
	}
	s.server.subscribe(s)
	s.emitLocked(link.Fact{Session: &link.Session{ID: id, Continue: []string{s.spec.Command[0], "--session", id}}})
	return nil
}

var errGone = errors.New("OpenCode's server has ended")

func (s *session) conversation(ctx context.Context) (string, error) {
	resume := s.spec.Resume
	if resume.ID == "" {
		// With no title OpenCode would pay a model for one.
		return s.wire.create(ctx, "Drover thread "+s.spec.Thread)
	}
	dir, err := s.wire.find(ctx, resume.ID)
	// A conversation always works in the folder where it began, and the user's own must not be changed.
	if r, ok := errors.AsType[refusal](err); ok && r.status < 500 || err == nil && (dir != s.client.dir || resume.Fork) {
		return "", agent.ErrSessionLost
	}
	return resume.ID, err
}

// mcpServer is how OpenCode is told of Drover's tools.
type mcpServer struct {
	Type    string            `json:"type"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	OAuth   bool              `json:"oauth"`
}

type mcpStatus struct{ Status, Error string }

const (
	mcpName      = "drover"
	mcpConnected = "connected"
	// mcpTimeoutMs lets a tool wait for a child thread, or for a hub that is away.
	mcpTimeoutMs = int(7 * 24 * time.Hour / time.Millisecond)
)

func (s *session) mcpServer() mcpServer {
	return mcpServer{Type: "remote", URL: s.spec.Tools.URL, Headers: map[string]string{"Authorization": "Bearer " + s.spec.Tools.Token}}
}

// connect gives OpenCode Drover's tools. It runs before each prompt too, since a folder that OpenCode reloads loses them.
func (s *session) connect(ctx context.Context, force bool) error {
	if s.spec.Tools.URL == "" {
		return nil
	}
	status, err := s.wire.connect(ctx, force)
	if err != nil {
		return fmt.Errorf("give OpenCode Drover's tools: %w", err)
	}
	if status.Status != mcpConnected && !force {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.warnLocked("OpenCode could not reach Drover's tools, so it cannot delegate", status.Error)
	}
	return nil
}

func (s *session) handle(e event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.wire.handleLocked(e); err != nil {
		s.warnLocked(fmt.Sprintf("Cannot read OpenCode's %s event", e.kind), fmt.Sprintf("%v. %s.", err, unknownVersion))
	}
	s.settleLocked()
}

func (s *session) emitLocked(fact link.Fact) {
	if !s.muted {
		s.spec.Emit(fact)
	}
}

// goLocked runs f in a goroutine that the session waits for.
func (s *session) goLocked(f func()) {
	if s.ctx.Err() == nil {
		s.tasks.Go(f)
	}
}

// orderLocked makes a call after those ordered before it, and does not wait: the reader of events must never wait for
// the server. What is not found has settled by itself.
func (s *session) orderLocked(call func(ctx context.Context) error) {
	before, sent := s.lastOrder, make(chan struct{})
	s.lastOrder = sent
	s.goLocked(func() {
		defer close(sent)
		<-before
		if err := call(s.ctx); err != nil && !notFound(err) && s.server.alive() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.warnLocked("OpenCode did not take an answer or a stop. If the thread hangs, stop it", err.Error())
		}
	})
}

// watch ends the session, when it is closed or its server has gone.
func (s *session) watch() {
	defer close(s.done)
	select {
	case <-s.server.done:
		s.err = s.server.err
	case <-s.closing:
		if s.leave() != nil {
			// What cannot be stopped gently must not go on unwatched. The server's other threads resume on a new one.
			s.server.stop()
		}
	}
	s.mu.Lock()
	s.muted = true
	s.cancel()
	s.mu.Unlock()
	s.server.unsubscribe(s)
	s.tasks.Wait()
	s.pool.release(s.server, s.client.dir)
}

// leave stops all that the thread has running, without harm to the server's other threads.
func (s *session) leave() error {
	shared, patience := s.pool.shared(s.server), stopGrace
	if shared {
		patience = 20 * time.Second
	}
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	s.mu.Lock()
	s.muted = true
	s.interruptLocked()
	s.settleLocked()
	s.mu.Unlock()
	select {
	case <-s.quiet:
		return s.wire.leave(ctx, shared)
	case <-s.server.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) Done() <-chan struct{} { return s.done }

func (s *session) Err() error {
	select {
	case <-s.done:
		return s.err
	default:
		return nil
	}
}

func (s *session) Close() {
	s.closeOnce.Do(func() { close(s.closing) })
	<-s.done
}
