package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/agent/timeline"
	"github.com/drover-dev/drover/internal/link"
)

// session is one process with one conversation.
type session struct {
	spec  agent.Spec
	conn  *rpc.Conn
	done  chan struct{}
	costs *sync.Map // the driver's

	applying sync.Mutex // lets one Apply run at a time

	mu sync.Mutex // covers the fields below, and is held for every Emit
	// These three are fixed once the session is open.
	hello gjson.Result
	brand string
	id    string

	closed   bool
	err      error
	mode     api.Mode
	prefix   string
	settings settings
	items    *timeline.Timeline
	run      *run            // nil between runs
	requests map[string]*ask // by the id in the Asked fact
	// refusals holds the reasons that the agent has not been told yet. The protocol's own refusal has no room for one.
	refusals []string
}

func (d driver) launch(spec agent.Spec) (*session, error) {
	conn, err := rpc.Start(spec.Program, spec.Cwd)
	if err != nil {
		return nil, err
	}
	s := &session{spec: spec, conn: conn, costs: d.costs, done: make(chan struct{}), requests: map[string]*ask{}}
	s.items = timeline.New(s.emit)
	go func() {
		conn.Serve(s.receive)
		s.mu.Lock()
		if !s.closed {
			s.closed, s.err = true, s.redact(conn.Err())
		}
		s.mu.Unlock()
		close(s.done)
	}()
	return s, nil
}

func (s *session) emit(fact link.Fact) {
	if !s.closed {
		s.spec.Emit(fact)
	}
}

// redact keeps the token out of an error in which the agent quotes what it was sent.
func (s *session) redact(err error) error {
	token := s.spec.Tools.Token
	if token == "" || !strings.Contains(err.Error(), token) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), token, "[token]"))
}

type sessionRef struct {
	ID string `json:"sessionId,omitempty"`
}

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type mcpServer struct {
	Name    string   `json:"name"`
	Type    string   `json:"type,omitempty"`
	URL     string   `json:"url,omitempty"`
	Headers []pair   `json:"headers,omitempty"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitzero"`
	Env     []pair   `json:"env,omitzero"`
}

// mcpServers gives Drover's tools over HTTP, or else over stdio, which every agent must take.
func (s *session) mcpServers() []mcpServer {
	switch tools := s.spec.Tools; {
	case tools.URL != "" && s.hello.Get("agentCapabilities.mcpCapabilities.http").Bool():
		return []mcpServer{{Name: "drover", Type: "http", URL: tools.URL, Headers: []pair{{"Authorization", "Bearer " + tools.Token}}}}
	case len(tools.Bridge) > 0:
		return []mcpServer{{Name: "drover", Command: tools.Bridge[0], Args: tools.Bridge[1:], Env: []pair{}}}
	}
	return []mcpServer{}
}

func (s *session) resumable() bool { return s.resumeMethod() != "" }

// resumeMethod prefers the one that does not replay the history.
func (s *session) resumeMethod() string {
	switch {
	case s.hello.Get("agentCapabilities.sessionCapabilities.resume").IsObject():
		return "session/resume"
	case s.hello.Get("agentCapabilities.loadSession").Bool():
		return "session/load"
	}
	return ""
}

func (s *session) open(ctx context.Context) error {
	if err := s.enforces(s.spec.Mode); err != nil {
		return err
	}
	method, id := "session/new", s.spec.Resume.ID
	if id != "" {
		if method = s.resumeMethod(); method == "" || s.spec.Resume.Fork {
			return agent.ErrSessionLost
		}
	}
	_, err := s.conn.CallThen(ctx, method, struct {
		sessionRef
		Cwd     string      `json:"cwd"`
		Servers []mcpServer `json:"mcpServers"`
	}{sessionRef{id}, s.spec.Cwd, s.mcpServers()}, s.opened)
	refusal, refused := errors.AsType[*rpc.Error](err)
	switch {
	case refused && refusal.Code == authRequired:
		return fmt.Errorf("%s is not signed in: %w\n%s", s.spec.Name, err, s.signInAdvice())
	case refused && id != "": // agents do not agree on a code for a session that they lack
		return fmt.Errorf("%w: %s", agent.ErrSessionLost, explain(refusal))
	case refused:
		return fmt.Errorf("%s cannot open a conversation: %w", s.spec.Name, &rpc.Error{Code: refusal.Code, Message: explain(refusal)})
	case err != nil:
		return err
	case s.id == "":
		return fmt.Errorf("%s gave its conversation no id, so it does not speak ACP as Drover knows it", s.spec.Name)
	}
	return s.Apply(ctx, s.spec.Mode, s.spec.Applied)
}

func (s *session) opened(reply gjson.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id = strings.Clone(reply.Get("sessionId").Str); s.id == "" {
		s.id = s.spec.Resume.ID
	}
	s.settings.open(reply)
	if s.spec.Resume.ID != "" {
		// Gemini CLI replays history after its reply. Setting the mode anew takes a round trip, which lets that pass.
		s.settings.changed(categoryMode, "")
	}
	if s.id == "" || !s.resumable() {
		return
	}
	saved := link.Session{ID: s.id}
	// The protocol knows no command that continues a conversation.
	cli := slices.DeleteFunc(slices.Clone(s.spec.Command), func(arg string) bool { return arg == "acp" || strings.HasSuffix(arg, "-acp") && arg[0] == '-' })
	if flag := map[string]string{geminiCLI: "--resume", openCode: "--session"}[s.brand]; flag != "" {
		saved.Continue = slices.Concat(cli, []string{flag, s.id})
	}
	s.emit(link.Fact{Session: &saved})
}

func (s *session) receive(m rpc.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.Method == "session/update" && m.ID == "":
		if id := m.Params.Get("sessionId").Str; id == s.id || s.id == "" {
			s.onUpdate(m.Params.Get("update"))
		}
	case m.Method == "session/request_permission" && m.ID != "":
		s.onPermission(m)
	default:
		// OpenCode tells of each write in this way, and needs no answer.
		if m.ID != "" && m.Method != "fs/write_text_file" {
			s.items.WarnOnce(fmt.Sprintf("Refused a request from %s that Drover does not know: %.100s", s.spec.Name, m.Method))
		}
		s.conn.Refuse(m)
	}
}

// Steer does nothing: agents run, refuse or cancel on a second prompt, each as it likes.
func (*session) Steer(context.Context, string, string, agent.Prompt) error { return nil }

// StopJob does nothing: the protocol has no jobs.
func (*session) StopJob(string) error { return nil }

func (s *session) Done() <-chan struct{} { return s.done }

func (s *session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *session) Close() {
	s.mu.Lock()
	s.closed = true
	s.cancel()
	s.mu.Unlock()
	s.conn.Close()
	<-s.done
}
