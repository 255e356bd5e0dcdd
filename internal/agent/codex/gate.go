package codex

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// Codex never asks about a command that its own rules allow, and runs it outside its sandbox. Only a hook comes before
// that. The hook calls a tool that the model cannot see, on a small MCP server: the gate. No process starts for a call.
const (
	gateServer  = "drover_gate"
	hookSetting = `hooks.PreToolUse=[{hooks=[{type="mcp_tool",server="` + gateServer + `",tool="judge",timeout=2592000,` +
		`on_failure="block",input={tool="${tool_name}",input="${tool_input}",id="${tool_use_id}"}}]}]`
	// patience bounds a call that waits for a person or a task. It equals the hook's timeout.
	patience = 30 * 24 * time.Hour
)

// hook names Drover's hook, so that a thread can trust it and no other. It is zero if Codex will not run it.
type hook struct{ key, hash string }

func findHook(list gjson.Result) hook {
	found := list.Get(`data.0.hooks.#(server=="` + gateServer + `")`)
	if !found.Get("enabled").Bool() {
		return hook{}
	}
	return hook{found.Get("key").Str, found.Get("currentHash").Str}
}

// A check waits until a call may go on, or returns why it may not.
type check func(ctx context.Context, thread string, call gjson.Result) (refusal string)

type gate struct {
	url     string
	http    *http.Server
	serving sync.WaitGroup
	checks  sync.Map // of check, by Authorization header
}

func openGate() (*gate, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen for Codex's hook: %w", err)
	}
	g := &gate{url: "http://" + listener.Addr().String()}
	tools := mcp.NewServer(&mcp.Implementation{Name: gateServer, Version: "1"}, nil)
	tools.AddTool(&mcp.Tool{
		Name: "judge", InputSchema: json.RawMessage(`{"type":"object"}`),
		Meta: mcp.Meta{"ui": json.RawMessage(`{"visibility":["app"]}`)},
	}, g.judge)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: 128 << 20})
	g.http = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ok := g.checks.Load(r.Header.Get("Authorization")); !ok {
			http.Error(w, "no such thread", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	})}
	g.serving.Go(func() { _ = g.http.Serve(listener) })
	return g, nil
}

// admit returns the Authorization header under which calls reach c, until revoke.
func (g *gate) admit(c check) string {
	key := "Bearer " + rand.Text()
	g.checks.Store(key, c)
	return key
}

func (g *gate) revoke(key string) { g.checks.Delete(key) }

func (g *gate) judge(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	c, ok := g.checks.Load(req.Extra.Header.Get("Authorization"))
	if !ok {
		return nil, errors.New("the thread is closed")
	}
	thread, _ := req.Params.Meta["threadId"].(string)
	output := "{}"
	if refusal := c.(check)(ctx, thread, gjson.ParseBytes(req.Params.Arguments)); refusal != "" {
		reason, _ := json.Marshal(refusal) // a string always marshals
		output = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":` + string(reason) + `}}`
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: output}}}, nil
}

func (g *gate) close() {
	_ = g.http.Close()
	g.serving.Wait()
}
