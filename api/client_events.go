package api

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/coder/websocket"
)

// Now is the EventQuery.After that means the end of the log.
const Now int64 = -1

// EventQuery picks events from the log.
type EventQuery struct {
	After  int64  // a sequence number; 0 is the start of the log
	Thread string // only this thread
	Tree   bool   // and its descendants
}

func (q EventQuery) params(more ...any) url.Values {
	query := params(append(more, "thread", q.Thread, "tree", q.Tree)...)
	query.Set("after", strconv.FormatInt(q.After, 10))
	return query
}

// Log returns a page of the log.
func (c *Client) Log(ctx context.Context, q EventQuery, limit int) (EventPage, error) {
	return get[EventPage](ctx, c, "/log", q.params("limit", limit))
}

// Events yields events as they happen: in order and each once, also across lost connections and restarts of the hub.
// It ends with an error, whose status is 410 if the hub cannot resume from there: read a fresh page, and follow from
// its Seq. A slow reader delays nobody else.
func (c *Client) Events(ctx context.Context, q EventQuery) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		q := q
		var err error
		if q.After == Now {
			// A connection that dropped before its first event would otherwise have no place to resume from.
			var page ThreadPage
			page, err = c.Threads(ctx, ThreadQuery{Limit: 1})
			q.After = page.Seq
		}
		for err == nil {
			var more bool
			if more, err = c.stream(ctx, &q, yield); !more {
				return
			}
			if err == nil {
				err = sleep(ctx, 10*time.Millisecond)
			}
		}
		yield(Event{}, err)
	}
}

// stream yields the events of one connection, moving q past them. A lost connection is no error.
func (c *Client) stream(ctx context.Context, q *EventQuery, yield func(Event, error) bool) (more bool, err error) {
	conn, err := c.dial(ctx, "/events", q.params())
	if err != nil {
		return true, err
	}
	defer func() { _ = conn.CloseNow() }()
	for {
		_, frame, err := conn.Read(ctx)
		if err != nil {
			return true, context.Cause(ctx)
		}
		var events []Event
		if err := json.Unmarshal(frame, &events); err != nil {
			return true, fmt.Errorf("the hub sent a frame that holds no events: %w", err)
		}
		for _, event := range events {
			if event.Seq <= q.After {
				continue
			}
			q.After = event.Seq
			if !yield(event, nil) {
				return false, nil
			}
		}
	}
}

func (c *Client) dial(ctx context.Context, path string, query url.Values) (conn *websocket.Conn, err error) {
	err = c.retry(ctx, func(endpoint Endpoint) error {
		options := &websocket.DialOptions{HTTPClient: direct, HTTPHeader: http.Header{"Authorization": {"Bearer " + endpoint.Token}}}
		opened, response, err := websocket.Dial(ctx, endpoint.address(path, query), options) //nolint:bodyclose // Dial does
		switch {
		case err == nil:
			conn = opened
			conn.SetReadLimit(-1)
			return nil
		case response != nil && response.Body != nil:
			return refusal(response)
		}
		return lostError{err}
	})
	return conn, err
}
