package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestBridgeOverlapsAndCancelsCalls(t *testing.T) {
	type word struct {
		Word string `json:"word"`
	}
	began, dropped := make(chan struct{}), make(chan struct{})
	server := mcp.NewServer(&mcp.Implementation{Name: "drover"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in word) (*mcp.CallToolResult, word, error) {
		return nil, in, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	runner := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name := r.Header.Get("Mcp-Name"); {
		case r.Header.Get("Authorization") != "Bearer secret" || name == "refused":
			http.Error(w, "not yours", http.StatusForbidden)
		case name == "slow":
			io.Copy(io.Discard, r.Body)
			close(began)
			<-r.Context().Done()
			close(dropped)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	defer runner.Close()

	tokenFile := filepath.Join(t.TempDir(), "token")
	os.WriteFile(tokenFile, []byte("secret\r\n"), 0o600)
	stdin, toBridge, _ := os.Pipe()
	fromBridge, stdout, _ := os.Pipe()
	defer stdin.Close()
	errOut, _ := capture()
	code := make(chan int)
	go func() {
		a := &app{in: stdin, out: newScreen(stdout), err: errOut}
		defer stdout.Close()
		code <- a.execute(t.Context(), []string{"mcp", "--url", runner.URL, "--token-file", tokenFile})
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: fromBridge, Writer: toBridge}, nil)
	if err != nil {
		t.Fatal(err)
	}

	slowCtx, cancel := context.WithCancel(t.Context())
	slow := make(chan error)
	go func() {
		_, err := session.CallTool(slowCtx, &mcp.CallToolParams{Name: "slow"})
		slow <- err
	}()
	<-began
	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "refused"}); err == nil || !strings.Contains(err.Error(), "not yours") {
		t.Errorf("a refusal became %v", err)
	}
	long := word{strings.Repeat("x", 100_000) + "\u202e"}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo", Arguments: long})
	if err != nil || asJSON(result.StructuredContent) != asJSON(long) {
		t.Errorf("echo failed: %v", err)
	}
	cancel()
	<-dropped
	if err := <-slow; !errors.Is(err, context.Canceled) {
		t.Errorf("the slow call ended with %v", err)
	}
	session.Close()
	if code := <-code; code != 0 {
		t.Errorf("exit %d", code)
	}
}
