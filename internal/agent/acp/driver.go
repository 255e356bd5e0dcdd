// Package acp is the adapter for any agent that speaks the Agent Client Protocol.
//
// Each thread has a process of its own. The protocol does not promise to keep the MCP servers of two sessions apart,
// and in OpenCode one session does use another's token.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/rpc"
	"github.com/drover-dev/drover/internal/link"
)

const (
	protocolVersion = 1
	// authRequired is the protocol's error code for an agent that is signed out.
	authRequired = -32000
)

// The names by which agents that need special care introduce themselves.
const (
	geminiCLI = "gemini-cli"
	openCode  = "OpenCode"
)

type driver struct {
	// costs holds each conversation's cost as last reported, by id. An agent reports only the sum since the
	// conversation began, so without it the first turn after each resume would have no cost.
	costs *sync.Map
}

// New returns the driver.
func New() agent.Driver { return driver{costs: &sync.Map{}} }

// Compile passes on whatever options the agent has described.
func (driver) Compile(catalog agent.Catalog, selection api.Selection) api.Applied {
	current, _ := catalog.Lookup("")
	var acts []string
	for _, d := range catalog.Descriptors(selection.Model, current.Options) {
		acts = append(acts, d.ID)
	}
	return catalog.Compile(selection, current.Options, acts...)
}

func (d driver) Start(ctx context.Context, spec agent.Spec) (agent.Session, error) {
	s, err := d.launch(spec)
	if err != nil {
		return nil, err
	}
	if err = s.greet(ctx); err == nil {
		err = s.open(ctx)
	}
	if err != nil {
		s.Close()
		return nil, s.redact(err)
	}
	return s, nil
}

// Probe opens a session in an empty folder, since the protocol lists models nowhere else.
func (d driver) Probe(ctx context.Context, program agent.Program) (agent.Info, error) {
	dir, err := os.MkdirTemp("", "drover-probe-")
	if err != nil {
		return agent.Info{}, err
	}
	defer os.RemoveAll(dir)
	s, err := d.launch(agent.Spec{Program: program, Cwd: dir, Emit: func(link.Fact) {}})
	if err != nil {
		return agent.Info{}, err
	}
	defer s.Close()
	if err := s.greet(ctx); err != nil {
		return agent.Info{}, err
	}
	info := agent.Info{Version: s.hello.Get("agentInfo.version").Str, Notes: []string{s.enforcement()}}
	if !s.resumable() {
		info.Notes = append(info.Notes, "It cannot resume a conversation, so after a restart it is given the history as text.")
	}
	if err := s.open(ctx); errors.As(err, new(*rpc.Error)) {
		info.Problem = err.Error()
	} else if err != nil {
		return info, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	info.Models = s.settings.models()
	return info, nil
}

func (s *session) greet(ctx context.Context) error {
	// Drover offers no files and no terminals: the agent works in the same folder, with its own tools.
	var params struct {
		Version      int      `json:"protocolVersion"`
		Capabilities struct{} `json:"clientCapabilities"`
		Client       struct {
			Name    string `json:"name"`
			Version string `json:"version"`
		} `json:"clientInfo"`
	}
	params.Version, params.Client.Name, params.Client.Version = protocolVersion, "drover", "1"
	hello, err := s.conn.Call(ctx, "initialize", params)
	if err != nil {
		return fmt.Errorf("%w\nCheck that its command starts it as an ACP agent, as `gemini --acp` does", err)
	}
	if version := hello.Get("protocolVersion"); version.Int() != protocolVersion {
		return fmt.Errorf("%s speaks ACP version %s, and Drover speaks %d; update the older of the two", s.spec.Name, cmp.Or(version.Raw, "unknown"), protocolVersion)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hello, s.brand = hello, hello.Get("agentInfo.name").Str
	return nil
}

// asks reports whether the agent is known to ask before it acts. The protocol leaves that to each agent.
func (s *session) asks() bool { return s.brand == geminiCLI }

// enforcement says how far modes and rules hold.
func (s *session) enforcement() string {
	if s.asks() {
		return "It does not ask about reads, or about what its own settings allow. If such a call breaks the mode or a deny rule, " +
			"Drover can only end the run afterwards."
	}
	text := "Modes are unenforced: Drover cannot make this agent ask, and judges only the calls that it asks about by itself. Plan mode is refused."
	if s.brand == openCode {
		text += " Use `driver: opencode` to have them enforced."
	}
	return text
}

func (s *session) enforces(mode api.Mode) error {
	if mode == api.ModePlan && !s.asks() {
		return fmt.Errorf("%s cannot be held to plan mode, because Drover cannot make it ask; choose another mode or agent", s.spec.Name)
	}
	return nil
}

func (s *session) signInAdvice() string {
	return fmt.Sprintf("Sign in to %s with its own CLI, or give it a key in its env in the config.", s.spec.Name)
}
