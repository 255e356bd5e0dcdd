package opencode

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/process"
)

const (
	startTimeout = 2 * time.Minute
	stopGrace    = 2 * time.Second
)

// server is one `opencode serve`, with the stream of all its events.
type server struct {
	launch  launch
	version string
	major   int
	client  client
	process *process.Piped
	// kept is what the Keeper added to its environment, by which it finds the commands that outlive it.
	kept []string
	// done is closed when the process is gone and its last event has been handled. Then err says why.
	done chan struct{}
	err  error

	mu       sync.Mutex          // covers the fields below
	byFolder map[string]*session // the one thread in each folder
	byID     map[string]*session // by the id of its conversation, or of a subagent's
}

// tooOld is the version of a program that Drover cannot drive.
type tooOld string

func (v tooOld) Error() string {
	return fmt.Sprintf("OpenCode %s is too old: Drover needs 1.18 or a later 1.x, or 2.2 or later. Run `opencode upgrade`.", string(v))
}

var (
	versionPattern = regexp.MustCompile(`(?m)^(?:opencode )?v?((\d+)\.\d+\.\S+)\s*$`)
	addressPattern = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
)

func startServer(ctx context.Context, l launch, transport http.RoundTripper) (*server, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	s := &server{launch: l, done: make(chan struct{}), byFolder: map[string]*session{}, byID: map[string]*session{}}
	s.client = client{http: &http.Client{Transport: transport}, password: rand.Text()}
	if err := s.readVersion(ctx); err != nil {
		return nil, err
	}
	// With --stdio, 2.x keeps the password from the commands that it runs.
	args, env, stream := []string{"--stdio"}, slices.Concat(l.Shared().Env, []string{"OPENCODE_PASSWORD=" + s.client.password}), "/api/event"
	var err error
	if s.major == 1 {
		args, stream = nil, "/global/event"
		if env, err = v1Env(l, s.client.password); err != nil {
			return nil, err
		}
	}
	cmd := l.Cmd("/", append([]string{"serve", "--hostname", "127.0.0.1", "--port", "0"}, args...)...)
	cmd.Env = slices.Clone(env)
	if s.process, err = l.start(cmd); err != nil {
		return nil, err
	}
	s.kept = slices.DeleteFunc(cmd.Env, func(pair string) bool { return slices.Contains(env, pair) })
	connected := make(chan struct{})
	go s.serve(stream, sync.OnceFunc(func() { close(connected) }))
	select {
	case <-connected:
		return s, nil
	case <-s.done:
		return nil, s.err
	case <-ctx.Done():
		s.stop()
		return nil, fmt.Errorf("OpenCode's server did not start (%w). Try `opencode serve` in a terminal", ctx.Err())
	}
}

func (l launch) start(cmd *exec.Cmd) (*process.Piped, error) {
	p, err := l.Processes.StartPiped(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start OpenCode: %w. Install it with `npm install -g opencode-ai`, or correct the agent's command in the config", err)
	}
	return p, nil
}

func (s *server) readVersion(ctx context.Context) error {
	p, err := s.launch.start(s.launch.Cmd("/", "--version"))
	if err != nil {
		return err
	}
	defer p.Stop(0)
	defer context.AfterFunc(ctx, func() { p.Stop(0) })()
	out, _ := io.ReadAll(io.LimitReader(p.Stdout, 4096))
	if ctx.Err() != nil {
		return fmt.Errorf("OpenCode did not tell its version: %w", ctx.Err())
	}
	found := versionPattern.FindStringSubmatch(string(out))
	if found == nil {
		p.Stop(0)
		return fmt.Errorf("%s does not seem to be OpenCode: to --version it said %.300q. Correct the agent's command in the config",
			s.launch.Command[0], cmp.Or(strings.TrimSpace(string(out)), p.Stderr()))
	}
	s.version = found[1]
	s.major, _ = strconv.Atoi(found[2])
	if s.major == 0 || agent.Older(s.version, map[int]string{1: "1.18", 2: "2.2"}[s.major]) {
		return tooOld(s.version)
	}
	return nil
}

// serve follows the events for as long as the process lives. Lost events cannot be had again, so if the stream breaks
// it ends the process, and each thread resumes on a new one.
func (s *server) serve(stream string, connected func()) {
	defer close(s.done)
	lines := bufio.NewScanner(s.process.Stdout)
	for s.client.url == "" && lines.Scan() {
		s.client.url = addressPattern.FindString(lines.Text())
	}
	var drain sync.WaitGroup
	drain.Go(func() { _, _ = io.Copy(io.Discard, s.process.Stdout) })
	err := errors.New("it gave no address")
	if s.client.url != "" {
		err = s.follow(stream, connected)
	}
	s.process.Stop(stopGrace)
	drain.Wait()
	s.client.http.CloseIdleConnections()
	if errors.Is(err, agent.ErrLineTooLong) {
		s.err = err
		return
	}
	s.err = fmt.Errorf("OpenCode's server ended: %w", cmp.Or(s.process.Err(), err))
	if said := s.process.Stderr(); said != "" {
		s.err = fmt.Errorf("%w: %s", s.err, said)
	}
}

func (s *server) follow(stream string, connected func()) error {
	resp, err := s.client.request(context.Background(), http.MethodGet, stream, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	password := []byte(s.client.password)
	return cmp.Or(agent.ReadLines(resp.Body, func(line []byte) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			connected()
			// The commands of 1.x have the password in their environment, and may print it.
			s.route(bytes.ReplaceAll(data, password, []byte("[hidden]")))
		}
	}), errors.New("its stream of events closed"))
}

// event is one event of either version.
type event struct {
	kind string
	// from is the conversation that it is about: the thread's own, or a subagent's.
	from string
	data json.RawMessage
}

// on decodes an event's data and handles it.
func on[T any](e event, handle func(from string, data T)) error {
	var data T
	if err := json.Unmarshal(e.data, &data); err != nil {
		return err
	}
	handle(e.from, data)
	return nil
}

func (s *server) route(data []byte) {
	var frame struct {
		Directory string // 1.x
		Payload   struct {
			Type       string
			Properties json.RawMessage
		}
		Type     string // 2.x
		Location struct{ Directory string }
		Data     json.RawMessage
	}
	var about struct {
		SessionID, ParentID string
		Form                struct{ SessionID string }
	}
	if json.Unmarshal(data, &frame) != nil {
		return
	}
	e := event{kind: frame.Type, data: frame.Data}
	if s.major == 1 {
		e = event{kind: frame.Payload.Type, data: frame.Payload.Properties}
	}
	_ = json.Unmarshal(e.data, &about) // an event without these is nobody's
	if e.from = cmp.Or(about.SessionID, about.Form.SessionID); e.from == "" {
		return
	}
	s.mu.Lock()
	owner := cmp.Or(s.byID[e.from], s.byID[about.ParentID], s.byFolder[cmp.Or(frame.Directory, frame.Location.Directory)])
	if owner != nil {
		s.byID[e.from] = owner
	}
	s.mu.Unlock()
	if owner != nil {
		owner.handle(e)
	}
}

// subscribe sends a session the events of its conversation and of its folder.
func (s *server) subscribe(to *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byID[to.id], s.byFolder[to.client.dir] = to, to
}

func (s *server) unsubscribe(from *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byFolder, from.client.dir)
	maps.DeleteFunc(s.byID, func(_ string, owner *session) bool { return owner == from })
}

func (s *server) alive() bool {
	select {
	case <-s.process.Done():
		return false
	default:
		return true
	}
}

func (s *server) stop() {
	s.process.Stop(stopGrace)
	<-s.done
}
