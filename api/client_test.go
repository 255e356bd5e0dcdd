package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
)

func serve(t *testing.T, handler http.HandlerFunc) api.Endpoint {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return api.Endpoint{URL: server.URL, Token: "secret"}
}

// gone is an address at which a server of ours has stopped listening.
func gone() api.Endpoint {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	return api.Endpoint{URL: server.URL}
}

func TestF4RetriesShareTheirKeyAndBody(t *testing.T) {
	var mu sync.Mutex
	var seen []string
	client := api.NewClient(serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		switch seen = append(seen, r.Header.Get("Idempotency-Key")+" "+string(body)); len(seen) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2: // cut in mid-reply
			w.Header().Set("Content-Length", "100")
			io.WriteString(w, `{"threadId":`)
		case 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			io.WriteString(w, `{"threadId":"t1"}`)
		}
	}))
	for range 2 {
		if receipt, err := client.Send(t.Context(), "t1", api.NewMessage{Text: "hi"}); err != nil || receipt.ThreadID != "t1" {
			t.Fatalf("got %+v, %v", receipt, err)
		}
	}
	if len(seen) != 5 || len(slices.Compact(slices.Clone(seen))) != 2 || seen[3] != seen[0] || !strings.HasSuffix(seen[0], ` {"text":"hi"}`) {
		t.Errorf("want four tries under one key, and then a new key; got %q", seen)
	}
}

func TestRefusalsAreNotRetried(t *testing.T) {
	for body, want := range map[string]string{
		`{"status":409,"message":"two threads start with a"}`: "two threads start with a",
		"<h1>a proxy</h1>": "409 Conflict <h1>a proxy</h1>",
	} {
		var calls atomic.Int32
		client := api.NewClient(serve(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			http.Error(w, body, http.StatusConflict)
		}))
		_, err := client.Thread(t.Context(), "a")
		if !api.HasStatus(err, http.StatusConflict) || err.Error() != want || calls.Load() != 1 {
			t.Errorf("got %v after %d calls, want %q after 1", err, calls.Load(), want)
		}
	}
}

func TestArgumentsStayText(t *testing.T) {
	client := api.NewClient(serve(t, func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, r.RequestURI) }))
	got, err := client.Diff(t.Context(), "../a?b#c", api.DiffQuery{Run: 2})
	if want := "/api/v1/threads/..%2Fa%3Fb%23c/diff?run=2"; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestRelocate(t *testing.T) {
	hub := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		io.WriteString(w, `{"hubPid":7}`)
	})
	stale := api.Endpoint{URL: hub.URL, Token: "rotated away"}
	errDown := errors.New("down")
	for name, c := range map[string]struct {
		from, to api.Endpoint
		err      error
		want     string
	}{
		"new port":    {from: gone(), to: hub, want: "7 <nil>"},
		"new token":   {from: stale, to: hub, want: "7 <nil>"},
		"wrong token": {from: stale, to: stale, want: `0 401 Unauthorized {"hubPid":7}`},
		"stopped":     {from: gone(), err: errDown, want: "0 down"},
	} {
		client := api.NewClient(c.from)
		client.Relocate = func(context.Context) (api.Endpoint, error) { return c.to, c.err }
		status, err := client.Status(t.Context())
		if got := fmt.Sprint(status.HubPID, " ", err); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAWrongAddressIsNamed(t *testing.T) {
	endpoint := gone()
	_, err := api.NewClient(endpoint).Status(t.Context())
	if err == nil || !strings.Contains(err.Error(), "cannot reach the hub at "+endpoint.URL) {
		t.Errorf("got %v", err)
	}
}

func TestEventsResumeOverReconnects(t *testing.T) {
	var connections atomic.Int32
	client := api.NewClient(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/threads" {
			io.WriteString(w, `{"seq":10}`)
			return
		}
		after, _ := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
		if after >= 20 {
			http.Error(w, `{"message":"too old"}`, http.StatusGone)
			return
		}
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.CloseNow()
		if connections.Add(1) > 1 { // the first drops before any event
			large := json.RawMessage(strconv.Quote(strings.Repeat("x", 1<<17)))
			frame, _ := json.Marshal([]api.Event{{Seq: after}, {Seq: after + 2, Data: large}, {Seq: after + 5}})
			conn.Write(r.Context(), websocket.MessageText, frame)
		}
	}))
	var got []int64
	var last error
	for event, err := range client.Events(t.Context(), api.EventQuery{After: api.Now}) {
		got, last = append(got, event.Seq), err
	}
	if !slices.Equal(got, []int64{12, 15, 17, 20, 0}) || !api.HasStatus(last, http.StatusGone) || last.Error() != "too old" {
		t.Errorf("got %v, ending with %v", got, last)
	}
}

func TestEventsEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("enough")
	client := api.NewClient(serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _ := websocket.Accept(w, r, nil)
		defer conn.CloseNow()
		conn.Write(t.Context(), websocket.MessageText, []byte(`[{"seq":1}]`))
		conn.Read(t.Context())
	}))
	var last error
	for _, last = range client.Events(ctx, api.EventQuery{}) {
		cancel(cause)
	}
	if cancel(nil); !errors.Is(last, cause) {
		t.Errorf("got %v", last)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the token went to another server") })
	client := api.NewClient(serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) }))
	if _, err := client.Status(t.Context()); !api.HasStatus(err, http.StatusFound) {
		t.Errorf("a read: %v", err)
	}
	for _, err := range client.Events(t.Context(), api.EventQuery{}) {
		if !api.HasStatus(err, http.StatusFound) {
			t.Errorf("events: %v", err)
		}
	}
}
