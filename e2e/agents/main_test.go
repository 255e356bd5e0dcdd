// Package agents tests the whole of Drover with each real agent program, against the stub model.
package agents

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

// subject is a real agent. Its name is the one in the config, and its column the one in docs/support.md.
type subject struct {
	name, column, driver string
	setUp                func(t testing.TB, url string) testkit.Agent
	// window is the size of its context, or 0 if it does not tell.
	window int64
}

var (
	claude      = subject{"claude", "Claude Code", "claude", testkit.Claude, 1_000_000}
	codex       = subject{"codex", "Codex", "codex", testkit.Codex, testkit.CodexWindow}
	gemini      = subject{"gemini", "Gemini CLI (acp)", "acp", testkit.Gemini, 0}
	opencode1   = subject{"opencode1", "OpenCode 1", "opencode", testkit.OpenCode, 128000}
	opencodeACP = subject{"opencode_acp", "OpenCode 1 (acp)", "acp", testkit.OpenCodeACP, 128000}
	opencode2   = subject{"opencode2", "OpenCode 2", "opencode", testkit.OpenCode2, 128000}

	subjects = []subject{claude, codex, gemini, opencode1, opencodeACP, opencode2}
)

// within returns the rig for a subtest.
func within(t *testing.T, r *rig.Rig) *rig.Rig {
	sub := *r
	sub.T = t
	return &sub
}

const holdListArg = "hold-list"

// TestMain lets the test binary stand between Drover and OpenCode 1.
func TestMain(m *testing.M) {
	if len(os.Args) > 3 && os.Args[1] == holdListArg {
		holdList(os.Args[2], os.Args[3:])
		return
	}
	os.Exit(m.Run())
}

// holdList runs OpenCode behind a proxy. A request for its models waits at the stub's gate "list", and then reaches
// the gate "listed".
func holdList(stub string, command []string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		panic(err)
	}
	defer cmd.Wait()
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fmt.Println(address.ReplaceAllStringFunc(lines.Text(), func(own string) string {
			target, _ := url.Parse(own)
			proxy := httputil.NewSingleHostReverseProxy(target)
			return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/config/providers" {
					http.Get(stub + "/stub/gates/list/pass")
					defer http.Get(stub + "/stub/gates/listed/pass")
				}
				proxy.ServeHTTP(w, r)
			})).URL
		}))
	}
}
