package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

// TestMain lets the test binary stand in for an agent and for a bridge.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "fake":
		(&fake{quirk: os.Args[2], in: bufio.NewScanner(os.Stdin)}).serve()
	case len(os.Args) == 4 && os.Args[1] == "bridge":
		bridge(os.Args[2], os.Args[3])
	default:
		os.Exit(m.Run())
	}
}

// fake is an agent with none of the protocol's optional capabilities.
type fake struct {
	quirk   string
	in      *bufio.Scanner
	servers gjson.Result
}

func (f *fake) serve() {
	for f.in.Scan() {
		request := gjson.Parse(f.in.Text())
		reply := `"result":{}`
		switch request.Get("method").Str + " " + f.quirk {
		case "initialize future":
			reply = `"result":{"protocolVersion":2}`
		case "initialize chatty":
			fmt.Println("Welcome! Type a question.")
			return
		case "session/new signed-out":
			reply = `"error":{"code":-32000,"message":"Authentication required"}`
		case "initialize " + f.quirk:
			reply = `"result":{"protocolVersion":1,"agentCapabilities":{"mcpCapabilities":{"http":false,"sse":false}}}`
		case "session/new " + f.quirk:
			f.servers, reply = request.Get("params.mcpServers"), `"result":{"sessionId":"s"}`
		case "session/prompt " + f.quirk:
			reply = fmt.Sprintf(`"result":{"stopReason":%q}`, f.turn(request.Get("params.prompt.0.text").Str))
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.Get("id").Raw, reply)
	}
}

func (f *fake) turn(prompt string) (stopReason string) {
	switch prompt {
	case "DELEGATE":
		f.update(`"sessionUpdate":"tool_call","toolCallId":"1","title":"mcp__drover__list_agents","kind":"other"`)
		f.update(`"sessionUpdate":"tool_call_update","toolCallId":"1","status":"completed","content":[{"type":"content","content":%s}]`, text(f.callTool()))
		f.say("Done.")
	case "ODD":
		fmt.Println("a stray line\n[]\n" + `{"jsonrpc":"2.0","method":"_vendor/news"}` + "\n" + `{"jsonrpc":"2.0","id":999,"result":{}}`)
		f.update(`"sessionUpdate":"weather"`)
		f.say(f.ask("terminal/create", `{}`).Get("error.code").Raw)
	case "ALWAYS":
		f.say(f.ask("session/request_permission", `{"sessionId":"s","toolCall":{"toolCallId":"1","kind":"execute","title":"ls"},`+
			`"options":[{"optionId":"a","kind":"allow_always"}]}`).Get("result.outcome.outcome").Str)
	case "FLOOD":
		for range 5000 {
			f.say("x")
		}
		f.say(strings.Repeat("x", 11<<20))
	case "WAIT":
		f.say("Waiting.")
		f.in.Scan()
		return "cancelled"
	case "FULL":
		return "max_tokens"
	case "CRASH":
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(3)
	}
	return "end_turn"
}

func text(s string) []byte {
	block, _ := json.Marshal(map[string]string{"type": "text", "text": s})
	return block
}

func (f *fake) update(format string, args ...any) {
	fmt.Printf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{`+format+"}}}\r\n", args...)
}

func (f *fake) say(s string) { f.update(`"sessionUpdate":"agent_message_chunk","content":%s`, text(s)) }

func (f *fake) ask(method, params string) gjson.Result {
	fmt.Printf(`{"jsonrpc":"2.0","id":"q","method":%q,"params":%s}`+"\n", method, params)
	f.in.Scan()
	return gjson.Parse(f.in.Text())
}

func (f *fake) callTool() string {
	server := f.servers.Get("0")
	if server.Get("type").Exists() || !server.Get("env").IsArray() {
		return "this is no stdio server: " + f.servers.Raw
	}
	cmd := exec.Command(server.Get("command").Str)
	for _, arg := range server.Get("args").Array() {
		cmd.Args = append(cmd.Args, arg.Str)
	}
	ctx := context.Background()
	tools, err := mcp.NewClient(&mcp.Implementation{Name: "fake"}, nil).Connect(ctx, &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: "2025-06-18"})
	if err != nil {
		return err.Error()
	}
	defer tools.Close()
	result, err := tools.CallTool(ctx, &mcp.CallToolParams{Name: "list_agents"})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func bridge(url, tokenFile string) {
	token, _ := os.ReadFile(tokenFile)
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(in.Text()))
		request.Header = http.Header{"Authorization": {"Bearer " + string(token)}, "Content-Type": {"application/json"},
			"Accept": {"application/json, text/event-stream"}}
		if response, err := http.DefaultClient.Do(request); err == nil {
			io.Copy(os.Stdout, response.Body)
			fmt.Println()
		}
	}
}

func fakeLab(t *testing.T, quirk string) *conformance.Lab {
	t.Parallel()
	self, _ := os.Executable()
	return conformance.NewLab(t, conformance.Subject{
		Driver: New(),
		Agent:  func(t testing.TB, _ string) testkit.Agent { return testkit.Isolated(t, self, "fake", quirk) },
		Bridge: func(t testing.TB, url, token string) []string {
			dir := t.TempDir()
			testkit.WriteFiles(t, dir, map[string]string{"token": token})
			return []string{self, "bridge", url, filepath.Join(dir, "token")}
		},
	}, `rules: [{replies: [Unused.]}]`)
}

func TestF18AgentWithoutHTTPGetsTheBridge(t *testing.T) {
	l := fakeLab(t, "plain")
	th := l.Thread(api.ModeEdits)
	th.Tools = l.ServeTools("parent")[0]
	call := th.Say("DELEGATE", "Done.").Tool(api.ActionDrover)
	l.Expect(call.Status == api.ItemCompleted && call.Text == "caller parent", "the call is %+v", call)
}

func TestUnknownFramesAreShownAndRefused(t *testing.T) {
	l := fakeLab(t, "plain")
	notices := fmt.Sprint(l.Thread(api.ModeFull).Say("ODD", "-32601").Items(api.ItemNotice))
	l.Expect(strings.Contains(notices, "weather") && strings.Contains(notices, "terminal/create"), "the notices are %s", notices)
}

func TestNeverAllowsAlways(t *testing.T) {
	fakeLab(t, "plain").Thread(api.ModeFull).Say("ALWAYS", "cancelled")
}

func TestFloodAndLongLineArriveWhole(t *testing.T) {
	fakeLab(t, "plain").Thread(api.ModeFull).Say("FLOOD", strings.Repeat("x", 5000+11<<20))
}

func TestSteerIsLeftForTheNextRun(t *testing.T) {
	l := fakeLab(t, "plain")
	th := l.Thread(api.ModeFull)
	run := th.Start(agent.Prompt{Text: "WAIT"})
	l.Must(th.Session.Steer(l.Context(), run, "message", agent.Prompt{Text: "CRASH"}))
	l.Must(th.Session.Interrupt())
	facts := th.End()
	l.Expect(facts.Ended().Status == api.RunInterrupted && !facts.Has(func(f link.Fact) bool { return f.Steered != "" }), "it ended as %+v", facts.Ended())
}

func TestFailuresGiveTheirCause(t *testing.T) {
	l := fakeLab(t, "plain")
	th := l.Thread(api.ModeFull)
	end := th.Send("FULL").Ended()
	l.Expect(end.Status == api.RunFailed && strings.Contains(end.Error, "ran out of tokens"), "max_tokens ended as %+v", end)

	th.Selection.Model = "any"
	l.Expect(strings.Contains(fmt.Sprint(th.Apply()), "no choice of model"), "a model was taken that cannot be passed on")
	th.Selection.Model = ""

	th.Start(agent.Prompt{Text: "CRASH"})
	<-th.Session.Done()
	l.Expect(strings.Contains(fmt.Sprint(th.Session.Err()), "exit status 3): out of cheese"), "the crash reads %v", th.Session.Err())
	th.Close()

	th.Resume = link.Session{ID: "s"}
	l.Expect(errors.Is(th.Apply(), agent.ErrSessionLost), "it resumed without the capability")
}

func TestProbeSaysWhatIsWrong(t *testing.T) {
	for quirk, want := range map[string]string{
		"plain":      "unenforced",
		"future":     "speaks ACP version 2",
		"chatty":     "not its protocol: Welcome!",
		"signed-out": "is not signed in",
		"missing":    "install it",
	} {
		t.Run(quirk, func(t *testing.T) {
			l := fakeLab(t, quirk)
			if quirk == "missing" {
				l.Program.Command = []string{filepath.Join(l.Cwd, "absent")}
			}
			info, err := l.Subject.Driver.Probe(l.Context(), l.Program)
			l.Expect(strings.Contains(fmt.Sprint(info, err), want), "Probe says %+v, %v", info, err)
		})
	}
}
