package api

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Endpoint is where a hub listens, and the token that it takes.
type Endpoint struct {
	URL   string // such as http://127.0.0.1:7733
	Token string
}

// Client calls a hub. It is safe for concurrent use; set its fields before the first call.
//
// A call whose connection drops is tried again. Each command has an Idempotency-Key that its retries share, so it
// takes effect once. A refusal is returned as an *Error.
type Client struct {
	// Relocate, if set, says where the hub is after it was lost. It may block. Its error ends the call.
	Relocate func(context.Context) (Endpoint, error)
	// Patience is how long a call goes on trying while the hub is away.
	Patience time.Duration

	mu       sync.Mutex // covers the fields below
	endpoint Endpoint
	reached  bool // the hub has answered at least once
}

// NewClient returns a client of the hub at the endpoint. It does no I/O.
func NewClient(endpoint Endpoint) *Client {
	return &Client{endpoint: endpoint, Patience: 15 * time.Second}
}

// Endpoint returns where the client now believes the hub to be.
func (c *Client) Endpoint() Endpoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.endpoint
}

// HasStatus reports whether err is a refusal with the given HTTP status.
func HasStatus(err error, status int) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Status == status
}

// lostError is a failure of the connection, after which the hub may or may not have acted.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

// retry runs attempt until the hub answers it, or has been away for longer than the client's patience.
func (c *Client) retry(ctx context.Context, attempt func(Endpoint) error) error {
	var awaySince time.Time
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		endpoint, began := c.Endpoint(), time.Now()
		err := attempt(endpoint)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if HasStatus(err, http.StatusUnauthorized) && c.relocate(ctx) == nil && c.Endpoint() != endpoint {
			continue // the token was rotated
		}
		lost := errors.As(err, new(lostError))
		if !lost && !HasStatus(err, http.StatusServiceUnavailable) {
			c.markReached()
			return err
		}
		// A call that the hub held for long was not failing meanwhile, so its wait starts afresh.
		if awaySince.IsZero() || lost && time.Since(began) > time.Minute {
			awaySince = time.Now()
		}
		if c.wrongAddress(err) || time.Since(awaySince) >= c.Patience {
			if lost {
				return fmt.Errorf("cannot reach the hub at %s: %w", endpoint.URL, err)
			}
			return err
		}
		if err := errors.Join(sleep(ctx, pause), c.relocate(ctx)); err != nil {
			return err
		}
	}
}

func (c *Client) markReached() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reached = true
}

// wrongAddress reports that nothing has ever listened at a fixed address, which waiting would not mend.
func (c *Client) wrongAddress(err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var op *net.OpError
	return !c.reached && c.Relocate == nil && errors.As(err, &op) && op.Op == "dial"
}

func (c *Client) relocate(ctx context.Context) error {
	if c.Relocate == nil || ctx.Err() != nil {
		return nil // the caller sees the context's end by itself
	}
	endpoint, err := c.Relocate(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endpoint = endpoint
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (e Endpoint) address(path string, query url.Values) string {
	address := strings.TrimRight(e.URL, "/") + "/api/v1" + path
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	return address
}

// direct follows no redirect, which could take the token from https to plain http.
var direct = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// call is one HTTP request, in a form that can be sent again.
type call struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
	// reply, if set, takes the reply as it comes. A call that breaks off in it is not tried again.
	reply io.Writer
}

func (c *Client) do(ctx context.Context, call call) (body []byte, err error) {
	key := rand.Text()
	err = c.retry(ctx, func(endpoint Endpoint) error {
		request, err := http.NewRequestWithContext(ctx, call.method, endpoint.address(call.path, call.query), bytes.NewReader(call.body))
		if err != nil {
			return err
		}
		maps.Copy(request.Header, call.header)
		request.Header.Set("Authorization", "Bearer "+endpoint.Token)
		if call.method != http.MethodGet {
			request.Header.Set("Idempotency-Key", key)
		}
		response, err := direct.Do(request)
		if err != nil {
			return lostError{errors.Unwrap(err)} // without the *url.Error, which repeats the address
		}
		defer response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			return refusal(response)
		}
		if call.reply != nil {
			_, err = io.Copy(call.reply, response.Body)
			return err
		}
		if body, err = io.ReadAll(response.Body); err != nil {
			return lostError{err}
		}
		return nil
	})
	return body, err
}

// refusal reads an error reply, which may come from a proxy and not from the hub.
func refusal(response *http.Response) *Error {
	raw, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	var reply Error
	if json.Unmarshal(raw, &reply) != nil || reply.Message == "" {
		reply.Message = strings.TrimSpace(fmt.Sprintf("%s %.300s", response.Status, raw))
	}
	reply.Status = response.StatusCode
	return &reply
}

func decode[T any](ctx context.Context, c *Client, call call) (reply T, err error) {
	raw, err := c.do(ctx, call)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(raw, &reply); err != nil {
		return reply, fmt.Errorf("%s does not answer like a Drover hub: %w", c.Endpoint().URL, err)
	}
	return reply, nil
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return decode[T](ctx, c, call{method: http.MethodGet, path: path, query: query})
}

func post[T any](ctx context.Context, c *Client, path string, body any) (T, error) {
	return send[T](ctx, c, http.MethodPost, path, body)
}

// send sends body as JSON, or nothing if it is nil.
func send[T any](ctx context.Context, c *Client, method, path string, body any) (reply T, err error) {
	call := call{method: method, path: path}
	if body != nil {
		call.header = http.Header{"Content-Type": {"application/json"}}
		if call.body, err = json.Marshal(body); err != nil {
			return reply, err
		}
	}
	return decode[T](ctx, c, call)
}

// params makes a query of names and values in turn, leaving out the zero values.
func params(pairs ...any) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if value := pairs[i+1]; value != "" && value != 0 && value != int64(0) && value != false {
			query.Set(pairs[i].(string), fmt.Sprint(value))
		}
	}
	return query
}
