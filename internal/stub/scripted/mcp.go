package scripted

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// mcpServer is an MCP server over HTTP, and the transport that adds its headers.
type mcpServer struct {
	url     string
	headers map[string]gjson.Result
}

func (m mcpServer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range m.headers {
		r.Header.Set(name, value.Str)
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (s *session) addServers(servers gjson.Result) {
	for name, server := range servers.Map() {
		s.servers[name] = mcpServer{server.Get("url").Str, server.Get("headers").Map()}
	}
}

func (s *session) readMCPConfig() (err error) {
	config := []byte(s.mcpConfig)
	if s.mcpConfig != "" && !json.Valid(config) {
		config, err = os.ReadFile(s.mcpConfig)
	}
	s.addServers(gjson.GetBytes(config, "mcpServers"))
	return err
}

// callMCP connects for each call, so an agent that calls nothing costs nothing.
func (s *session) callMCP(ctx context.Context, c call) result {
	name, tool, _ := strings.Cut(strings.TrimPrefix(c.name, "mcp__"), "__")
	s.mu.Lock()
	server, ok := s.servers[name]
	s.mu.Unlock()
	if !ok {
		return result{err: fmt.Errorf("no such tool available: %s", c.name)}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "drover-stub", Version: Version}, nil)
	conn, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: server.url,
		HTTPClient: &http.Client{Transport: server}, DisableStandaloneSSE: true}, nil)
	if err != nil {
		return result{err: err}
	}
	defer conn.Close()
	answer, err := conn.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(c.input.Raw),
		Meta: mcp.Meta{"claudecode/toolUseId": c.id}})
	if err != nil {
		return result{err: err}
	}
	var texts []string
	for _, content := range answer.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	text := strings.Join(texts, "\n")
	if answer.IsError {
		return result{err: errors.New(text)}
	}
	return result{text: text, detail: textBlocks(text)}
}
