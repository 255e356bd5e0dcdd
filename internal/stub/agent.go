package stub

import (
	"io"

	"github.com/drover-dev/drover/internal/stub/scripted"
)

// RunAgent is the scripted agent, a stand-in for the Claude Code CLI. It asks
// the stub model at ANTHROPIC_BASE_URL, or one of its own with --script FILE,
// and returns its exit code.
func RunAgent(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return scripted.Run(args, stdin, stdout, stderr, func(path string) (string, func() error, error) {
		script, err := Load(path)
		if err != nil {
			return "", nil, err
		}
		return NewModel(script).Listen("")
	})
}
