package notify

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-dev/drover/api"
)

func TestWhatIsWorthANotice(t *testing.T) {
	event := func(kind string, data any) api.Event {
		raw, _ := json.Marshal(data)
		return api.Event{Type: kind, ThreadID: "t", Data: raw}
	}
	is := func(s api.Standing) api.Event { return event(api.EventThreadStatus, s) }
	running, waiting, idle := is(api.Standing{Status: api.ThreadRunning}), is(api.Standing{Status: api.ThreadWaiting}), is(api.Standing{Status: api.ThreadIdle})
	silent, limited := is(api.Standing{Status: api.ThreadRunning, Attention: "Silent."}), is(api.Standing{Status: api.ThreadLimited})
	ended := event(api.EventRunEnded, api.Run{})
	done := api.Thread{Runs: []api.Run{{Status: api.RunCompleted}}}
	child := done
	child.ParentID = new("p")
	for name, c := range map[string]struct {
		thread api.Thread
		events []api.Event
		want   string
	}{
		"it waits for others":   {done, []api.Event{running, ended, waiting}, ""},
		"it has settled":        {done, []api.Event{running, ended, waiting, running, ended, idle, idle}, "finished"},
		"a merge follows":       {done, []api.Event{running, ended, idle, is(api.Standing{Status: api.ThreadPreparing}), idle}, "finished"},
		"a child has settled":   {child, []api.Event{running, ended, idle}, ""},
		"a person stopped it":   {done, []api.Event{running, ended, is(api.Standing{Status: api.ThreadIdle, Held: true})}, ""},
		"it failed":             {api.Thread{Runs: []api.Run{{Status: api.RunFailed}}}, []api.Event{running, ended, is(api.Standing{Status: api.ThreadIdle, Held: true})}, "failed"},
		"it is silent, twice":   {done, []api.Event{silent, silent, running, silent}, "attention attention"},
		"a child meets a limit": {child, []api.Event{running, ended, limited, limited}, "limited"},
	} {
		w := NewWatcher(nil, func(string) (api.Thread, error) { return c.thread, nil })
		var got []string
		for _, event := range c.events {
			if notice, ok := w.Notice(event); ok {
				got = append(got, notice.Kind)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestANoticeFitsAPushMessage(t *testing.T) {
	long := strings.Repeat("<", 10_000) // JSON spends six bytes on each
	raw, _ := json.Marshal(notice(api.Thread{ThreadSummary: api.ThreadSummary{Settings: api.Settings{Title: long}}}, "finished", long))
	if len(raw) > 3900 {
		t.Errorf("it has %d bytes", len(raw))
	}
}

func TestOnlyAServerThatIsAwayIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, statuses := range [][]int{{200}, {503, 429, 201}, {404}, {302}, {500, 500, 500}} {
			left := statuses
			err := try(t.Context(), []time.Duration{time.Second, time.Minute}, func() (*http.Response, error) {
				defer func() { left = left[1:] }()
				return &http.Response{StatusCode: left[0], Body: io.NopCloser(nil)}, nil
			})
			if len(left) > 0 || (err == nil) != (statuses[len(statuses)-1] < 300) {
				t.Errorf("%v: %v, with %v left", statuses, err, left)
			}
		}
	})
}
