package testkit

import (
	"os"
	"testing"

	"github.com/drover-dev/drover/internal/stub"
)

const scriptedArg = "drover-stub-agent"

// Any test binary that imports testkit doubles as the scripted agent, so
// nothing has to be built and no TestMain is needed.
func init() {
	if len(os.Args) > 1 && os.Args[1] == scriptedArg {
		os.Exit(stub.RunAgent(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
}

// Scripted is the scripted agent, pointed at the stub model at url. The flags
// are its own, such as --start-gate=NAME.
func Scripted(t testing.TB, url string, flags ...string) Agent {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	a := Isolated(t, append([]string{self, scriptedArg}, flags...)...)
	a.Env["ANTHROPIC_BASE_URL"] = url
	a.Env["GORACE"] = "atexit_sleep_ms=0"
	return a
}
