package codex

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
)

// server is one Codex process. It passes each frame to the session that owns the frame's thread.
type server struct {
	program agent.Program
	conn    *rpc.Conn
	gate    *gate
	running sync.WaitGroup
	users   int         // covered by the driver's lock
	retired atomic.Bool // it takes no new threads

	ready chan struct{} // closed when hook and err are set
	hook  hook
	err   error

	mu        sync.Mutex // covers the fields below; never take a session's lock under it
	userAgent string
	owners    map[string]*session      // by Codex's thread id, subagents included
	strays    map[string][]rpc.Message // the frames of threads whose owner is not known yet
	exhausted *time.Time               // when the usage windows that have run out reset
}

type threadRef struct {
	Thread string `json:"threadId"`
}

func startServer(program agent.Program) (*server, error) {
	srv := &server{program: program, ready: make(chan struct{}), owners: map[string]*session{}, strays: map[string][]rpc.Message{}}
	var err error
	if srv.gate, err = openGate(); err != nil {
		return nil, err
	}
	// No project's settings apply in the root folder. A thread that stayed loaded would be locked against other processes.
	srv.conn, err = rpc.Start(program, "/", "app-server", "-c", "thread_unload_delay_secs=0", "-c", hookSetting)
	if err != nil {
		srv.gate.close()
		return nil, err
	}
	srv.running.Go(func() {
		srv.conn.Serve(srv.receive)
		srv.retired.Store(true)
	})
	srv.running.Go(func() {
		srv.err = srv.greet()
		close(srv.ready)
	})
	return srv, nil
}

// greet serves every session that waits, so no one's context bounds it. It ends with the process at the latest.
func (srv *server) greet() error {
	var hello struct {
		Client struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"clientInfo"`
		Capabilities struct {
			Experimental bool `json:"experimentalApi"`
		} `json:"capabilities"`
	}
	hello.Client.Name, hello.Client.Version, hello.Capabilities.Experimental = "drover", "1", true
	reply, err := srv.conn.Call(context.Background(), "initialize", hello)
	if err != nil {
		return fmt.Errorf("%w\nDrover needs Codex %s or later, with a config.toml that it accepts", err, oldestVersion)
	}
	srv.mu.Lock()
	srv.userAgent = reply.Get("userAgent").Str
	srv.mu.Unlock()
	if err := srv.tooOld(); err != nil {
		return err
	}
	srv.conn.Notify("initialized", nil)
	hooks, err := srv.conn.Call(context.Background(), "hooks/list", struct{}{})
	srv.hook = findHook(hooks)
	return err
}

func (srv *server) await(ctx context.Context) error {
	select {
	case <-srv.ready:
		return srv.err
	case <-ctx.Done():
		return fmt.Errorf("%s did not answer as `codex app-server` does (%w); check its command in the config", srv.program.Name, ctx.Err())
	}
}

var versionInUserAgent = regexp.MustCompile(`^[^/]*/(\d+\.\d+\.\d+\S*)`)

func (srv *server) version() string {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if found := versionInUserAgent.FindStringSubmatch(srv.userAgent); found != nil {
		return found[1]
	}
	return ""
}

func (srv *server) tooOld() error {
	if !agent.Older(srv.version(), oldestVersion) {
		return nil
	}
	return fmt.Errorf("this Codex (%s) is too old: Drover needs %s. %s", srv.version(), oldestVersion, updateAdvice)
}

func (srv *server) close() {
	srv.conn.Close()
	srv.gate.close()
	srv.running.Wait()
}

func (srv *server) receive(m rpc.Message) {
	if m.Method == "account/rateLimits/updated" {
		srv.onRateLimits(m.Params.Get("rateLimits"))
		return
	}
	thread := m.Params.Get("threadId").Str
	srv.mu.Lock()
	owner, held := srv.owners[thread], srv.strays[thread]
	stray := owner == nil && (held != nil || m.Method == "turn/started")
	if stray {
		srv.strays[thread] = append(held, m)
	}
	srv.mu.Unlock()
	switch {
	case owner != nil:
		owner.receive(thread, m)
	case !stray:
		srv.conn.Refuse(m)
	case held == nil:
		srv.trace(thread)
	}
}

// trace finds the owner of a subagent that began before its parent said so, and gives it the frames so far.
func (srv *server) trace(thread string) {
	srv.conn.Send("thread/read", threadRef{thread}, func(reply gjson.Result, _ *rpc.Error) {
		parent := reply.Get("thread.parentThreadId").Str
		if owner := srv.owner(parent); owner != nil {
			owner.adopt(parent, thread)
		}
		for _, m := range srv.takeStrays(thread) {
			srv.conn.Refuse(m)
		}
	})
}

func (srv *server) takeStrays(thread string) []rpc.Message {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	held := srv.strays[thread]
	delete(srv.strays, thread)
	return held
}

func (srv *server) owner(thread string) *session {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	return srv.owners[thread]
}

// own gives a thread to a session, or to none.
func (srv *server) own(thread string, s *session) {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if s == nil {
		delete(srv.owners, thread)
	} else {
		srv.owners[thread] = s
	}
}
