// Package claude is the adapter for Claude Code, which it drives over stream-json.
package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// oldestVersion is the first that is known to say when it has finished.
const oldestVersion = "2.1.358"

const (
	updateAdvice = "Run `claude update`."
	signInAdvice = "Run `claude` and use /login, or set ANTHROPIC_API_KEY."
)

type driver struct{}

// New returns the driver, which is also an agent.Importer.
func New() agent.Driver { return driver{} }

// settings is what Drover lays over the user's own. What is nil stays as they have it.
type settings struct {
	// Left on, plan mode asks a model about commands and never asks us.
	AutoModeDuringPlan *bool  `json:"useAutoModeDuringPlan,omitempty"`
	ThinkingSummaries  *bool  `json:"showThinkingSummaries,omitempty"`
	Thinking           *bool  `json:"alwaysThinkingEnabled,omitempty"`
	Fast               *bool  `json:"fastMode,omitempty"`
	Effort             string `json:"effortLevel,omitempty"`
}

func (driver) Start(ctx context.Context, spec agent.Spec) (agent.Session, error) {
	s, _, err := open(ctx, spec)
	if err != nil {
		return nil, err
	}
	if spec.Resume.ID != "" && spec.Applied.Model == "" {
		s.restoreModel(ctx)
	}
	return s, nil
}

// restoreModel goes back to the model of the user's settings. A resumed conversation keeps its last one otherwise,
// unless the CLI's environment or arguments name another.
func (s *session) restoreModel(ctx context.Context) {
	if s.spec.Getenv("ANTHROPIC_MODEL") != "" || slices.ContainsFunc(s.spec.Command, func(arg string) bool { return strings.HasPrefix(arg, "--model") }) {
		return
	}
	settings, err := s.call(ctx, request{Subtype: "get_settings"})
	own := cmp.Or(settings.Get("effective.model").Str, "default")
	if err != nil || own == settings.Get("applied.model").Str {
		return
	}
	if _, err := s.call(ctx, request{Subtype: "set_model", Model: own}); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.notice(api.ItemFailed, "The conversation keeps its last model, since Claude Code refused "+own, err.Error())
	}
}

func (driver) Probe(ctx context.Context, program agent.Program) (agent.Info, error) {
	spec := agent.Spec{
		Program: program,
		Cwd:     "/", // no project's settings apply there
		Judge:   func(agent.Call) agent.Ruling { return agent.Ruling{Verdict: agent.Deny} },
		Emit:    func(link.Fact) {},
	}
	s, hello, err := open(ctx, spec, "--strict-mcp-config", "--no-session-persistence")
	if err != nil {
		return agent.Info{}, err
	}
	s.Close()

	info := agent.Info{Version: hello.Get("claude_code_version").Str, Models: models(hello)}
	switch {
	case agent.Older(info.Version, oldestVersion):
		info.Problem = fmt.Sprintf("Claude Code %s is too old: Drover needs %s. %s", info.Version, oldestVersion, updateAdvice)
	case signedOut(hello.Get("account")):
		info.Problem = "Claude Code is not signed in. " + signInAdvice
	}
	return info, nil
}

func signedOut(account gjson.Result) bool {
	key, provider := account.Get("apiKeySource").Str, account.Get("apiProvider").Str
	return account.Get("tokenSource").Str == "none" && (key == "" || key == "none") && (provider == "" || provider == "firstParty")
}

// command builds the process for a conversation.
func command(spec agent.Spec, more []string) *exec.Cmd {
	overlay, _ := json.Marshal(settings{ // a struct of plain values always marshals
		AutoModeDuringPlan: new(false),
		ThinkingSummaries:  new(true),
		Thinking:           boolOption(spec.Applied, optionThinking),
		Fast:               boolOption(spec.Applied, optionFast),
	})
	args := slices.Concat([]string{
		"--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--forward-subagent-text", "--await-initialize", "--permission-prompt-tool", "stdio",
		"--permission-mode", permissionMode(spec.Mode), "--settings", string(overlay),
	}, more)
	if spec.Applied.Model != "" {
		args = append(args, "--model", spec.Applied.Model)
	}
	if effort := spec.Applied.Options[optionEffort]; effort != "" {
		args = append(args, "--effort", effort)
	}
	if spec.Resume.ID != "" {
		// Its value is optional, so an id that starts with a dash would otherwise be read as a flag.
		args = append(args, "--resume="+spec.Resume.ID)
		if spec.Resume.Fork {
			args = append(args, "--fork-session")
		}
	}

	cmd := spec.Cmd(spec.Cwd, args...)
	// Of two values the later one counts, so the user can turn off the task lists, but not the protocol.
	cmd.Env = slices.Concat([]string{"CLAUDE_CODE_ENABLE_TODO_TOOLS=1"}, spec.Env,
		[]string{"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1", "CLAUDE_CODE_STARTUP_FAILURE_RESULTS=1"})
	return cmd
}

// The CLI's permission modes that Drover uses. In both it asks, and the thread's mode decides the answer. Its
// bypassPermissions would skip the rules, and refuses to run as root.
const (
	cliDefault = "default"
	cliPlan    = "plan"
)

func permissionMode(mode api.Mode) string {
	if mode == api.ModePlan {
		return cliPlan
	}
	return cliDefault
}
