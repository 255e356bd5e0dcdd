// Package scripted stands in for the Claude Code CLI on stream-json.
package scripted

import (
	"fmt"
	"io"
)

// Serve starts a stub model for a script file.
type Serve func(path string) (url string, stop func() error, err error)

// Run is the agent's main function.
func Run(_ []string, _ io.Reader, _, stderr io.Writer, _ Serve) int {
	fmt.Fprintln(stderr, "the scripted agent is not built yet")
	return 1
}
