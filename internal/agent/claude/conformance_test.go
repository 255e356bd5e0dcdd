package claude

import (
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/testkit"
)

var realCLI = conformance.Subject{
	Name: "Claude Code", Version: "version 2.1.358", Driver: New(), Window: 1_000_000,
	Agent: func(t testing.TB, url string) testkit.Agent {
		a := testkit.Claude(t, url)
		a.Env["CLAUDE_CODE_MAX_RETRIES"] = "1"
		return a
	},
	Choices: []conformance.Choice{
		{Selection: choose("sonnet", "effort", "low"), Model: "claude-sonnet-5-6", Body: map[string]string{"output_config.effort": "low"}},
		{Selection: choose("claude-opus-4-6", "effort", "max", "fastMode", "true"), Model: "claude-opus-4-6",
			Body: map[string]string{"output_config.effort": "max"}},
		{Selection: choose("claude-haiku-4-5", "thinking", "false"), Model: "claude-haiku-4-5", Body: map[string]string{"thinking.type": "disabled"}},
		{Model: "claude-opus-5-6"},
	},
	Features: conformance.Everything(nil),
}

// choose makes a selection from a model and pairs of an option's id and value.
func choose(model string, options ...string) api.Selection {
	selection := api.Selection{Model: model, Options: map[string]string{}}
	for i := 0; i < len(options); i += 2 {
		selection.Options[options[i]] = options[i+1]
	}
	return selection
}

func TestConformance(t *testing.T) {
	t.Parallel()
	conformance.Run(t, realCLI)
}
