package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/link"
)

// threadParams opens a thread. Neither resuming nor forking restores Config.
type threadParams struct {
	Thread       string `json:"threadId,omitempty"`
	ExcludeTurns bool   `json:"excludeTurns,omitempty"`
	DeferGoal    bool   `json:"deferGoalContinuation,omitempty"`
	Cwd          string `json:"cwd"`
	Model        string `json:"model,omitempty"`
	Approvals    string `json:"approvalPolicy"`
	Reviewer     string `json:"approvalsReviewer"`
	Sandbox      string `json:"sandbox"`
	Config       struct {
		Tools *mcpServer           `json:"mcp_servers.drover,omitempty"`
		Gate  *mcpServer           `json:"mcp_servers.drover_gate,omitempty"`
		Trust map[string]hookState `json:"hooks.state,omitempty"`
		// These two are for the thread's commands, since the shared process cannot have them.
		Port   string `json:"shell_environment_policy.set.DROVER_PORT,omitempty"`
		Caller string `json:"shell_environment_policy.set.DROVER_THREAD,omitempty"`
	} `json:"config"`
}

type mcpServer struct {
	URL      string            `json:"url"`
	Headers  map[string]string `json:"http_headers"`
	Required bool              `json:"required"`
	Approval string            `json:"default_tools_approval_mode"`
	Timeout  float64           `json:"tool_timeout_sec"`
}

type hookState struct {
	Hash string `json:"trusted_hash"`
}

// A server that is not required may still be connecting when the model is first called, and then has no tools.
func newMCPServer(url, authorization string) *mcpServer {
	return &mcpServer{URL: url, Headers: map[string]string{"Authorization": authorization}, Required: true, Approval: "approve", Timeout: patience.Seconds()}
}

// defaults is what the user's own settings give a turn.
type defaults struct {
	model, effort string
	sandbox       *sandbox
	profile       string // a named sandbox, in place of the above
}

type sandbox struct {
	Type          string   `json:"type"`
	Roots         []string `json:"writableRoots,omitempty"`
	Network       bool     `json:"networkAccess,omitempty"`
	ExcludeTmpdir bool     `json:"excludeTmpdirEnvVar,omitempty"`
	ExcludeTmp    bool     `json:"excludeSlashTmp,omitempty"`
}

// readDefaults keeps a sandbox that the user chose. Otherwise there is none: approvals are the guard, and Codex would
// run an approved command twice, the second time outside the sandbox.
func readDefaults(config gjson.Result) defaults {
	d := defaults{model: config.Get("model").Str, effort: config.Get("model_reasoning_effort").Str, profile: config.Get("default_permissions").Str}
	switch mode, write := config.Get("sandbox_mode").Str, config.Get("sandbox_workspace_write"); {
	case d.profile != "":
	case mode == "read-only":
		d.sandbox = &sandbox{Type: "readOnly"}
	case mode == "workspace-write":
		d.sandbox = &sandbox{
			Type: "workspaceWrite", Roots: texts(write.Get("writable_roots")), Network: write.Get("network_access").Bool(),
			ExcludeTmpdir: write.Get("exclude_tmpdir_env_var").Bool(), ExcludeTmp: write.Get("exclude_slash_tmp").Bool(),
		}
	default:
		d.sandbox = &sandbox{Type: "dangerFullAccess"}
	}
	return d
}

func (d *driver) Start(ctx context.Context, spec agent.Spec) (agent.Session, error) {
	srv, err := d.acquire(spec.Program)
	if err != nil {
		return nil, err
	}
	s := newSession(srv, spec)
	go s.watch(func() { d.release(srv) })
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

var noSuchThread = regexp.MustCompile(`(?i)no rollout|invalid (session|thread) id|thread not found|is archived|failed to (load|read) (rollout|thread)`)

func (s *session) open(ctx context.Context) error {
	if err := s.server.await(ctx); err != nil {
		return err
	}
	config, err := s.server.config(ctx, s.spec.Cwd)
	if err != nil {
		return fmt.Errorf("cannot read Codex's settings: %w", err)
	}
	s.defaults = readDefaults(config)
	s.gated = s.server.hook.key != "" && config.Get("features.hooks").Type != gjson.False
	if err := s.enforces(s.spec.Mode); err != nil {
		return err
	}
	if s.defaults.model == "" {
		// A thread keeps its last model, so going back to the default takes its name.
		models, err := s.server.models(ctx)
		if err != nil {
			return fmt.Errorf("cannot list Codex's models: %w", err)
		}
		model, _ := agent.Catalog(models).Lookup("")
		s.defaults.model = model.Slug
	}

	method, params := s.threadParams()
	_, err = s.conn.CallThen(ctx, method, params, s.opened)
	refusal, refused := errors.AsType[*rpc.Error](err)
	switch {
	case refused && params.Thread != "" && noSuchThread.MatchString(refusal.Message):
		return fmt.Errorf("%w: %w", agent.ErrSessionLost, err)
	case refused:
		return fmt.Errorf("cannot open the conversation in Codex: %w", err)
	}
	return err
}

func (s *session) threadParams() (method string, p threadParams) {
	// Under "untrusted" Codex asks before every command and edit, in subagents too. The turn sets the real sandbox: a
	// thread that starts with a wider one makes Codex write into the user's config that its folder is trusted.
	p = threadParams{
		Thread: s.spec.Resume.ID, ExcludeTurns: s.spec.Resume.ID != "", DeferGoal: s.spec.Resume.Fork, Cwd: s.spec.Cwd,
		Model: cmp.Or(s.spec.Applied.Model, s.defaults.model), Approvals: "untrusted", Reviewer: "user", Sandbox: "read-only",
	}
	p.Config.Caller, p.Config.Port = s.spec.Getenv(home.ThreadVariable), s.spec.Getenv(agent.PortVariable)
	if tools := s.spec.Tools; tools.URL != "" {
		p.Config.Tools = newMCPServer(tools.URL, "Bearer "+tools.Token)
	}
	if s.gated {
		p.Config.Gate = newMCPServer(s.server.gate.url, s.gateKey)
		p.Config.Trust = map[string]hookState{s.server.hook.key: {s.server.hook.hash}}
	}
	switch {
	case p.Thread == "":
		return "thread/start", p
	case s.spec.Resume.Fork:
		return "thread/fork", p
	}
	return "thread/resume", p
}

func (s *session) opened(reply gjson.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := strings.Clone(reply.Get("thread.id").Str)
	if s.closing {
		s.conn.Send("thread/unsubscribe", threadRef{id}, nil)
		return
	}
	s.main = &thread{id: id, model: strings.Clone(reply.Get("model").Str)}
	s.defaults.model = cmp.Or(s.defaults.model, s.main.model)
	s.threads[id] = s.main
	s.server.own(id, s)
	if s.spec.Resume.ID != "" {
		s.announce()
	}
}

// announce names the conversation. Codex saves a new one only with its first message.
func (s *session) announce() {
	if !s.announced {
		s.announced = true
		s.emit(link.Fact{Session: &link.Session{ID: s.main.id, Continue: slices.Concat(s.spec.Command, []string{"resume", s.main.id})}})
	}
}

func (s *session) enforces(mode api.Mode) error {
	if mode == api.ModePlan && !s.gated {
		return errors.New(ungated) //nolint:staticcheck // it begins with a name
	}
	return nil
}
