package runner

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// toolPort is where agents reach Drover's tools. It stays put while hubs come and go, and a message's token alone says
// which thread sent it.
type toolPort struct {
	r        *runner
	listener net.Listener
	server   *http.Server
	// threads holds a *thread by the SHA-256 of each token, so that a lookup's timing says nothing of the tokens.
	threads sync.Map
}

func (p *toolPort) listen(r *runner) (err error) {
	p.r = r
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return r.ctx }}
	if err := os.RemoveAll(p.tokenFile("")); err != nil {
		return err
	}
	p.listener, err = net.Listen("tcp", "127.0.0.1:0")
	return err
}

func (p *toolPort) serve() { _ = p.server.Serve(p.listener) } // it returns only when closed

func (p *toolPort) close() {
	p.server.Close()
	p.listener.Close()
}

func (p *toolPort) tokenFile(thread string) string { return p.r.home.Path("runner", "tokens", thread) }

// grant makes a token for one agent process. An agent that may need the stdio bridge has it in a file, too.
func (p *toolPort) grant(t *thread, bridge bool) (tools agent.Tools, revoke func(), err error) {
	tools = agent.Tools{URL: "http://" + p.listener.Addr().String() + "/mcp", Token: rand.Text()}
	file, key := p.tokenFile(t.id), sha256.Sum256([]byte(tools.Token))
	if bridge {
		self, err := os.Executable()
		if err == nil {
			err = os.MkdirAll(filepath.Dir(file), 0o700)
		}
		if err == nil {
			err = os.WriteFile(file, []byte(tools.Token), 0o600)
		}
		if err != nil {
			return tools, nil, err
		}
		tools.Bridge = []string{self, "mcp", "--url", tools.URL, "--token-file", file}
	}
	p.threads.Store(key, t)
	return tools, func() {
		p.threads.Delete(key)
		if bridge {
			os.Remove(file)
		}
	}, nil
}

func (p *toolPort) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, known := p.threads.Load(sha256.Sum256([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))))
	switch {
	case r.Host != p.listener.Addr().String() || r.Header.Get("Origin") != "":
		http.Error(w, "This port is for Drover's agents alone.", http.StatusForbidden)
		return
	case !known:
		http.Error(w, "The token is missing or wrong.", http.StatusUnauthorized)
		return
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "Send MCP messages with POST.", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxBodyBytes))
	if err != nil || !json.Valid(body) {
		http.Error(w, "The message must be JSON of at most 8 MiB.", http.StatusBadRequest)
		return
	}
	reply, err := found.(*thread).callTool(r.Context(), link.ToolHeader(r.Header), body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", reply.ContentType)
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body)
}

// callTool has the hub answer a message, however often the hub restarts meanwhile.
func (t *thread) callTool(ctx context.Context, header map[string]string, body []byte) (reply link.ToolReply, err error) {
	if params := gjson.GetBytes(body, "params"); params.Get("name").Str == "delegate_task" {
		t.delegated.Add(1)
		if params.Get("arguments.mode").Str == "wait" {
			defer t.waitForChild(ctx)()
		}
	}
	return askFor[link.ToolReply](ctx, t.r, link.Read{Tool: &link.ToolCall{Thread: t.id, ID: rand.Text(), Header: header, Body: body}})
}

// waitForChild frees the thread's slot. The function that it returns waits for one again.
func (t *thread) waitForChild(ctx context.Context) (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waits++
	t.balanceLocked()
	return func() {
		t.mu.Lock()
		root, resumes := t.root, t.waits == 1 && t.run != nil
		t.mu.Unlock()
		if resumes {
			_ = t.r.slots.acquire(ctx, t.id, t.slot(root), true) // a caller that has gone is at work again, slot or not
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.waits--
		t.balanceLocked()
	}
}
