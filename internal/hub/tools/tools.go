// Package tools is the MCP server through which agents delegate, schedule and prove.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/schedule"
	"github.com/drover-dev/drover/internal/link"
)

// Server answers MCP messages. It keeps no sessions, so a restart of the hub is nothing to a client.
type Server struct {
	hub       *hub.Hub
	schedules *schedule.Scheduler
	handler   func() http.Handler
}

// Caller says whose message it is. It comes from a token, never from the message.
type Caller struct {
	// Thread returns the calling thread. Only the tools that need one ask.
	Thread func(context.Context) (string, error)
	// Runner is the one that the thread is on.
	Runner string
	// Outside means that Drover does not run the agent, and so cannot send it messages.
	Outside bool
	// ID is the same in each retry of the message, or empty.
	ID string
}

// call is a message being answered.
type call struct {
	Caller
	hub       *hub.Hub
	schedules *schedule.Scheduler
	// ctx ends when the caller goes, which the SDK's own context does not.
	ctx context.Context
	// away is set if the hub or the runner was not there, so that the message must be sent again.
	away error
}

type callKey struct{}

// New makes the server. Its schemas are worked out on first use.
func New(h *hub.Hub, schedules *schedule.Scheduler, version string) *Server {
	return &Server{hub: h, schedules: schedules, handler: sync.OnceValue(func() http.Handler {
		server := mcp.NewServer(&mcp.Implementation{Name: "drover", Version: version}, nil)
		add(server, delegateTool(), (*call).delegate)
		add(server, &mcp.Tool{Name: "task_status", Description: statusDescription, Annotations: readOnly}, (*call).status)
		add(server, &mcp.Tool{Name: "task_cancel", Description: cancelDescription}, (*call).cancel)
		add(server, &mcp.Tool{Name: "task_send", Description: sendDescription}, (*call).send)
		add(server, &mcp.Tool{Name: "list_agents", Description: agentsDescription, Annotations: readOnly}, (*call).agents)
		add(server, scheduleTool(), (*call).schedule)
		add(server, &mcp.Tool{Name: "prove", Description: proveDescription}, (*call).prove)
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
			Stateless: true, JSONResponse: true, MaxRequestBodyBytes: api.MaxBodyBytes,
			DisableLocalhostProtection: true, // the port that the message came through has checked its host
		})
	})}
}

var readOnly = &mcp.ToolAnnotations{ReadOnlyHint: true}

func add[In, Out any](server *mcp.Server, tool *mcp.Tool, do func(*call, In) (Out, error)) {
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		c := ctx.Value(callKey{}).(*call)
		out, err := do(c, in)
		if api.HasStatus(err, http.StatusServiceUnavailable) {
			c.away = err
		}
		if err != nil {
			return nil, nil, err
		}
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(out)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(bytes.TrimSpace(text.Bytes()))}}}, nil, err
	})
}

// Serve answers one message. An error with status 503 means that it should be sent again, under the same id.
func (s *Server) Serve(ctx context.Context, caller Caller, header map[string]string, body []byte) (link.ToolReply, error) {
	c := &call{Caller: caller, hub: s.hub, schedules: s.schedules, ctx: ctx}
	request, err := http.NewRequestWithContext(context.WithValue(ctx, callKey{}, c), http.MethodPost, "/", bytes.NewReader(body))
	if err != nil {
		return link.ToolReply{}, err
	}
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	reply := httptest.NewRecorder()
	s.handler().ServeHTTP(reply, request)
	if ctx.Err() != nil {
		return link.ToolReply{}, api.Errorf(http.StatusServiceUnavailable, "the hub is shutting down; try again")
	}
	return link.ToolReply{Status: reply.Code, ContentType: reply.Header().Get("Content-Type"), Body: reply.Body.String()}, c.away
}

// key makes the key of a command that a thread asks for.
func (c *call) key(thread, id string, parts ...any) hub.Key {
	if id == "" {
		return hub.Key{}
	}
	return hub.NewKey("tool/"+thread+"/"+id, parts...)
}
