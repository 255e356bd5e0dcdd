package bus

import (
	"encoding/json"
	"log/slog"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

func delta(thread, item, text string) link.Fact {
	return link.Fact{Thread: thread, Delta: &api.Delta{ItemID: item, Text: text}}
}

func TestBatching(t *testing.T) {
	t.Parallel()
	woke, finished := link.Fact{Thread: "a", Woke: "r"}, link.Fact{Thread: "a", Finished: true}
	for name, test := range map[string]struct {
		add, want []link.Fact
		wait      time.Duration
	}{
		"deltas merge past other threads": {
			[]link.Fact{delta("a", "i", "1"), delta("b", "i", "x"), delta("a", "i", "2")},
			[]link.Fact{delta("a", "i", "12"), delta("b", "i", "x")}, linger,
		},
		"but not past their own thread's facts": {
			[]link.Fact{delta("a", "i", "1"), woke, delta("a", "i", "2"), delta("a", "j", "3"), delta("a", "i", "4")},
			[]link.Fact{delta("a", "i", "1"), woke, delta("a", "i", "2"), delta("a", "j", "3"), delta("a", "i", "4")}, linger,
		},
		"an urgent fact does not wait": {[]link.Fact{woke, finished}, []link.Fact{woke, finished}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := newQueue(slog.New(slog.DiscardHandler))
				defer q.close()
				batches := make(chan []byte, 10)
				go q.run(func(b []byte) error { batches <- b; return nil })
				start := time.Now()
				for _, f := range test.add {
					q.add(f)
				}
				var got link.Batch
				if err := json.Unmarshal(<-batches, &got); err != nil {
					t.Fatal(err)
				}
				if !reflect.DeepEqual(got.Facts, test.want) || !got.At.Equal(start) || time.Since(start) != test.wait {
					t.Errorf("after %v, got %+v", time.Since(start), got)
				}
			})
		})
	}
}
