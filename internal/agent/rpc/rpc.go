// Package rpc speaks JSON-RPC, one object a line, with a program that it starts.
//
// Adapters need three things that the protocols' own libraries do not give: replies, requests and notifications in the
// order in which they were written; a slow handler that holds the program back and loses nothing; and lines of up to
// agent.MaxLineBytes.
package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/process"
)

const (
	// grace is how long a program gets to go once its input is closed, and again after SIGTERM.
	grace = 2 * time.Second
	// shown is how many bytes of a program's own words go into an error.
	shown = 1000
)

// MethodNotFound is the code of the error that answers an unknown request.
const MethodNotFound = -32601

// Message is a request or a notification from the program.
type Message struct {
	// ID is a request's id as JSON, and empty for a notification.
	ID     string
	Method string
	Params gjson.Result
}

// Error is the program's refusal of a request.
type Error struct {
	Code    int64        `json:"code"`
	Message string       `json:"message"`
	Data    gjson.Result `json:"-"`
}

func (e *Error) Error() string { return e.Message }

type frame struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Conn is a running program. Its methods are safe for concurrent use, and only Call and Close block.
type Conn struct {
	name    string
	process *process.Piped
	wake    chan struct{}
	done    chan struct{}
	err     error // set before done is closed

	mu      sync.Mutex // covers the fields below
	queue   []frame
	closing bool
	lastID  int64
	replies map[int64]func(gjson.Result, *Error)
	noise   string // the last line that was no JSON-RPC
}

// Start starts the program in dir. Nothing is read or written until Serve.
func Start(program agent.Program, dir string, args ...string) (*Conn, error) {
	piped, err := program.Processes.StartPiped(program.Cmd(dir, args...))
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w; install it, or mend its command in the config", program.Name, err)
	}
	return &Conn{
		name: program.Name, process: piped, wake: make(chan struct{}, 1), done: make(chan struct{}),
		replies: map[int64]func(gjson.Result, *Error){},
	}, nil
}

// Serve calls handle and the callbacks of Send, one at a time, until the program is gone with all that it started.
func (c *Conn) Serve(handle func(Message)) {
	var writer sync.WaitGroup
	writer.Go(c.write)
	err := agent.ReadLines(c.process.Stdout, func(line []byte) { c.receive(string(line), handle) })
	if err == nil {
		c.awaitExit() // so that its own exit status is the one reported
	}
	c.process.Stop(grace)
	writer.Wait()
	c.err = fmt.Errorf("the %s process ended (%w)%s", c.name, cmp.Or(err, c.process.Err(), errors.New("exit status 0")), c.lastWords())
	close(c.done)
}

func (c *Conn) receive(line string, handle func(Message)) {
	var id, method, params, result, failure gjson.Result
	fields := map[string]*gjson.Result{"id": &id, "method": &method, "params": &params, "result": &result, "error": &failure}
	if gjson.Valid(line) {
		gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
			if field := fields[key.Str]; field != nil {
				*field = value
			}
			return true
		})
	}
	if method.Str != "" {
		m := Message{Method: method.Str, Params: params}
		if id.Type != gjson.Null {
			m.ID = strings.Clone(id.Raw)
		}
		handle(m)
		return
	}
	c.mu.Lock()
	reply := c.replies[id.Int()]
	delete(c.replies, id.Int())
	if !id.Exists() {
		c.noise = strings.Clone(line[:min(len(line), shown)])
	}
	c.mu.Unlock()
	switch {
	case reply == nil:
	case failure.Type != gjson.Null:
		reply(result, &Error{Code: failure.Get("code").Int(), Message: cmp.Or(failure.Get("message").Str, failure.Raw), Data: failure.Get("data")})
	default:
		reply(result, nil)
	}
}

// write runs apart from its callers, because a program may not read while it waits for us to.
func (c *Conn) write() {
	encoder := json.NewEncoder(c.process.Stdin)
	encoder.SetEscapeHTML(false)
	for {
		select {
		case <-c.wake:
		case <-c.process.Done():
			return
		}
		c.mu.Lock()
		queue, closing := c.queue, c.closing
		c.queue = nil
		c.mu.Unlock()
		for _, f := range queue {
			f.Version = "2.0"
			if encoder.Encode(f) != nil {
				c.process.Stop(grace) // it can no longer be told anything
				return
			}
		}
		if closing {
			_ = c.process.Stdin.Close()
			return
		}
	}
}

func (c *Conn) post(change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Conn) postFrame(f frame) { c.post(func() { c.queue = append(c.queue, f) }) }

// Send makes a request. Reply may be nil, and is never called if the program goes first.
func (c *Conn) Send(method string, params any, reply func(result gjson.Result, err *Error)) {
	c.post(func() {
		c.lastID++
		if reply != nil {
			c.replies[c.lastID] = reply
		}
		c.queue = append(c.queue, frame{ID: fmt.Append(nil, c.lastID), Method: method, Params: params})
	})
}

// Call makes a request and waits for its result. A refusal is an *Error.
func (c *Conn) Call(ctx context.Context, method string, params any) (gjson.Result, error) {
	return c.CallThen(ctx, method, params, func(gjson.Result) {})
}

// CallThen is Call, and also gives a result to then before any later frame is handled, even if ctx is done by then.
func (c *Conn) CallThen(ctx context.Context, method string, params any, then func(gjson.Result)) (gjson.Result, error) {
	results, refusals := make(chan gjson.Result, 1), make(chan error, 1)
	c.Send(method, params, func(result gjson.Result, err *Error) {
		if err != nil {
			refusals <- err
			return
		}
		then(result)
		results <- result
	})
	select {
	case result := <-results:
		return result, nil
	case err := <-refusals:
		return gjson.Result{}, err
	case <-c.done:
		return gjson.Result{}, c.err
	case <-ctx.Done():
		return gjson.Result{}, fmt.Errorf("%s did not answer %s (%w)%s", c.name, method, ctx.Err(), c.lastWords())
	}
}

// Notify sends a notification.
func (c *Conn) Notify(method string, params any) { c.postFrame(frame{Method: method, Params: params}) }

// Reply answers a request.
func (c *Conn) Reply(id string, result any) {
	c.postFrame(frame{ID: json.RawMessage(id), Result: result})
}

// Refuse answers a request with an error. It does nothing for a notification.
func (c *Conn) Refuse(m Message) {
	if m.ID != "" {
		c.postFrame(frame{ID: json.RawMessage(m.ID), Error: &Error{Code: MethodNotFound, Message: "Drover does not take this request: " + m.Method}})
	}
}

var bearer = regexp.MustCompile(`(?i)bearer\s+[\w.~+/=-]+`)

// lastWords is what the program has said outside the protocol, ready to end an error.
func (c *Conn) lastWords() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	words := c.process.Stderr()
	if c.noise != "" {
		words += "\nIt wrote something that is not its protocol: " + c.noise
	}
	if words = strings.TrimSpace(bearer.ReplaceAllString(words, "Bearer [token]")); words == "" {
		return ""
	}
	return ": " + strings.ToValidUTF8(words[max(0, len(words)-shown):], "")
}

// Done is closed when Serve has made its last call.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Err says how the program ended. Call it only once Done is closed.
func (c *Conn) Err() error { return c.err }

// Close ends the program's input after what is queued, then the program if need be, and waits for Done.
func (c *Conn) Close() {
	c.post(func() { c.closing = true })
	c.awaitExit()
	c.process.Stop(grace)
	<-c.done
}

func (c *Conn) awaitExit() {
	select {
	case <-c.process.Done():
	case <-time.After(grace):
	}
}
