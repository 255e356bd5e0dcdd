package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
)

// scene is what a fake hub says during one connection of a watcher. The next one begins when that has been refused
// with 410, or has had its events.
type scene struct {
	thread api.Thread
	items  []api.Item
	gone   bool
	events []api.Event
}

func at(seq int64, status api.ThreadStatus) (t api.Thread) {
	t.ID, t.Seq, t.Status, t.Result = "t1", seq, status, "the answer"
	t.Runs = []api.Run{{N: 1, Status: api.RunCompleted}}
	return t
}

func event(seq int64, kind string, data any) api.Event {
	return api.Event{Seq: seq, Type: kind, ThreadID: "t1", Data: json.RawMessage(asJSON(data))}
}

func message(text string, status api.ItemStatus) api.Item {
	return api.Item{ID: "m", N: 1, Kind: api.ItemMessage, Text: text, Status: status}
}

// play runs a command against a hub that goes through the scenes.
func play(t *testing.T, args string, scenes ...scene) (code int, stdout, stderr string) {
	t.Helper()
	var mu sync.Mutex
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		now, reply := scenes[0], json.NewEncoder(w).Encode
		switch strings.TrimPrefix(r.URL.Path, "/api/v1") {
		case "/threads", "/threads/t1":
			reply(now.thread)
		case "/threads/t1/messages":
			reply(api.Receipt{ThreadID: "t1", MessageID: "mine"})
		case "/threads/t1/items":
			reply(api.ItemPage{Items: now.items, Seq: now.thread.Seq + 1})
		case "/blobs/b1":
			w.Write([]byte("one two three"))
		case "/events":
			scenes = scenes[min(1, len(scenes)-1):]
			if now.gone {
				w.WriteHeader(http.StatusGone)
				return
			}
			conn, _ := websocket.Accept(w, r, nil)
			defer conn.CloseNow()
			conn.Write(t.Context(), websocket.MessageText, []byte(asJSON(now.events)))
		default:
			t.Errorf("unexpected call: %s", r.URL)
		}
	}))
	defer hub.Close()
	a := &app{remote: api.Endpoint{URL: hub.URL, Token: "secret"}}
	var out, errOut *strings.Builder
	a.out, out = capture()
	a.err, errOut = capture()
	code = a.execute(t.Context(), strings.Fields(args))
	return code, out.String(), errOut.String()
}

func TestTextSurvivesAFreshPageAndABlob(t *testing.T) {
	whole := message("", api.ItemCompleted)
	whole.Blob = "b1"
	code, stdout, stderr := play(t, "run go",
		scene{thread: at(1, api.ThreadRunning), items: []api.Item{message("on", api.ItemRunning)}, gone: true},
		scene{thread: at(10, api.ThreadRunning), items: []api.Item{message("one t", api.ItemRunning)}, events: []api.Event{
			event(11, api.EventItemDelta, api.Delta{ItemID: "m", Text: "t"}), // the page was read after this
			event(12, api.EventItemDelta, api.Delta{ItemID: "m", Text: "wo"}),
			event(13, "new.kind", 7),
			event(14, api.EventItemCompleted, whole),
			event(15, api.EventItemCompleted, api.Item{ID: "x", N: 2, Kind: "hologram", Title: "Something new"}),
			event(16, api.EventThreadStatus, api.Standing{Status: api.ThreadIdle}),
		}},
		scene{thread: at(20, api.ThreadIdle), items: []api.Item{whole}})
	if code != 0 || stdout != "the answer\n" || !strings.Contains(stderr, "\none two three\n· Something new\n") || strings.Count(stderr, "one") != 1 {
		t.Errorf("exit %d, stdout %q, stderr:\n%s", code, stdout, stderr)
	}
}

func TestSendWaitsForItsOwnMessage(t *testing.T) {
	before, after := at(1, api.ThreadIdle), at(9, api.ThreadIdle)
	before.Inbox, after.Result = []api.Message{{ID: "mine"}}, "mine has run"
	idle := event(8, api.EventThreadStatus, api.Standing{Status: api.ThreadIdle})
	if code, stdout, _ := play(t, "send t1 go", scene{thread: before, events: []api.Event{idle}}, scene{thread: after}); code != 0 || stdout != "mine has run\n" {
		t.Errorf("exit %d, stdout %q", code, stdout)
	}
	before.Held = true // stopped again before the message ran
	if code, stdout, stderr := play(t, "send t1 go", scene{thread: before}); code != exitFailed || stdout != "" || !strings.Contains(stderr, "drover resume t1") {
		t.Errorf("exit %d, stdout %q, stderr:\n%s", code, stdout, stderr)
	}
}

func TestALimitIsAPause(t *testing.T) {
	limited := at(1, api.ThreadLimited)
	limited.Limit = &api.Limit{Kind: api.LimitUsage, Message: "out of quota", Until: new(time.Date(2031, 5, 6, 7, 8, 0, 0, time.Local))}
	code, _, stderr := play(t, "wait t1", scene{thread: limited, events: []api.Event{
		event(2, api.EventThreadStatus, limited.Standing), event(3, api.EventThreadStatus, api.Standing{Status: api.ThreadIdle}),
	}}, scene{thread: at(3, api.ThreadIdle)})
	if code != 0 || strings.Count(stderr, "Limited until Tue 6 May 07:08") != 1 {
		t.Errorf("exit %d, stderr:\n%s", code, stderr)
	}
}

func TestARequestThatClosedMeanwhileEndsNothing(t *testing.T) {
	code, _, stderr := play(t, "wait t1",
		scene{thread: at(1, api.ThreadRunning), events: []api.Event{event(2, api.EventRequestOpened, approval)}},
		scene{thread: at(5, api.ThreadIdle)})
	if code != 0 {
		t.Errorf("exit %d, stderr:\n%s", code, stderr)
	}
}
