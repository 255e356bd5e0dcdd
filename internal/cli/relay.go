package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
)

// poster sends one JSON-RPC message to a stateless MCP server, and returns the reply.
type poster func(ctx context.Context, header http.Header, message []byte) ([]byte, error)

// maxMessageBytes holds the longest prompt with each of its bytes escaped.
const maxMessageBytes = 8 * api.MaxPromptBytes

// JSON-RPC's error codes.
const (
	rpcParseError    = -32700
	rpcInternalError = -32603
)

// rpcMessage is the little of a message that the relay has to understand.
type rpcMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		RequestID json.RawMessage `json:"requestId"`
		Meta      struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	} `json:"params"`
	Result struct {
		Version string `json:"protocolVersion"`
	} `json:"result"`
}

type relayer struct {
	post  poster
	calls sync.WaitGroup

	mu      sync.Mutex // covers the fields below
	out     *screen
	version string            // as initialize agreed it
	cancels map[string]func() // of the open calls, by id
}

// relay carries MCP between stdio and HTTP. Calls overlap, since one may wait on a task for hours.
func relay(ctx context.Context, in *os.File, out *screen, post poster) error {
	r := &relayer{post: post, out: out, cancels: map[string]func(){}}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := bufio.NewScanner(input{ctx, in})
	lines.Buffer(nil, maxMessageBytes)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			r.receive(ctx, bytes.Clone(line))
		}
	}
	// The agent has gone. Quick calls may still finish, for a script that wrote its requests and closed the pipe.
	defer time.AfterFunc(2*time.Second, cancel).Stop()
	r.calls.Wait()
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("an MCP message is over the limit of %d MiB", maxMessageBytes>>20)
	}
	return lines.Err()
}

func (r *relayer) receive(ctx context.Context, line []byte) {
	var message rpcMessage
	err := json.Unmarshal(line, &message)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil && message.Method == "":
		_ = r.out.json(rpcError(nil, rpcParseError, err))
	case message.Method == "notifications/cancelled":
		// A stateless server knows a call only by its connection.
		if cancel := r.cancels[string(message.Params.RequestID)]; cancel != nil {
			cancel()
		}
	case message.ID != nil && message.Method != "": // and it has no use for other notifications
		header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		for name, value := range map[string]string{
			"Mcp-Protocol-Version": cmp.Or(message.Params.Meta.Version, r.version), "Mcp-Method": message.Method, "Mcp-Name": message.Params.Name,
		} {
			if value != "" {
				header.Set(name, harmless(value, ""))
			}
		}
		ctx, cancel := context.WithCancel(ctx)
		r.cancels[string(message.ID)] = cancel
		r.calls.Go(func() {
			defer cancel()
			r.call(ctx, message, header, line)
		})
	}
}

func (r *relayer) call(ctx context.Context, message rpcMessage, header http.Header, line []byte) {
	raw, err := r.post(ctx, header, line)
	var reply rpcMessage
	if err == nil {
		err = json.Unmarshal(raw, &reply)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.cancels, string(message.ID))
	switch {
	case err == nil:
		r.version = cmp.Or(reply.Result.Version, r.version)
		_ = r.out.json(json.RawMessage(raw))
	case ctx.Err() == nil:
		_ = r.out.json(rpcError(message.ID, rpcInternalError, err))
	}
}

func rpcError(id json.RawMessage, code int, err error) any {
	type fault struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	return struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   fault           `json:"error"`
	}{"2.0", id, fault{code, err.Error()}}
}
