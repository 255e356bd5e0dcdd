package core_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/store"
)

// These are scenarios too long to write out, or that need the real writer.

// lines plays some lines, and returns what the last one has caused.
func (s *scene) lines(format string, args ...any) string {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "; ") {
		s.out = nil
		s.play(line, false)
	}
	return strings.Join(s.out, "\n")
}

func TestAThreadHasAtMost64OpenChildren(t *testing.T) {
	s := newScene(inMemory)
	s.lines("create p Work; p launches")
	for i := range 64 {
		if got := s.lines("delegate p c%d t%[1]d Work", i); !strings.Contains(got, "start claude") {
			t.Fatalf("child %d: %s", i+1, got)
		}
	}
	const refusal = "=> refused: the limit is 64 open children to a thread; wait for some to end, or cancel some"
	if got := s.lines("delegate p more t64 Work"); got != refusal {
		t.Fatalf("child 65: %s", got)
	}
	if got := s.lines("c0 launches; c0 answers Done; c0 finishes; delegate p more t64 Work"); !strings.Contains(got, "start claude") {
		t.Fatalf("after one has ended: %s", got)
	}
	if got := s.lines("task_send c0 t65 Again"); got != refusal {
		t.Fatalf("a new task for a finished child: %s", got)
	}
}

// F20: the threads that wait for one reset do not all go on at once.
func TestLimitedThreadsContinueOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(inSQLite(t))
		for _, id := range []string{"a", "b", "c"} {
			s.lines("create %s Work; %[1]s launches; %[1]s hits usage reset=1m; %[1]s finishes", id)
		}
		reset, db := s.Now.Add(time.Minute), s.disk.(*sqlite)
		db.close()

		h := must(hub.Open(db.path, slog.New(slog.DiscardHandler)))
		defer h.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		var continued []time.Time
		var wg sync.WaitGroup
		wg.Go(func() { h.Run(ctx) })
		h.Follow(ctx, store.Scope{}, h.Seq(), func(frames []store.Frame) error {
			for _, frame := range frames {
				if frame.Type == api.EventThreadStatus {
					continued = append(continued, time.Now())
				}
			}
			return nil
		})
		wg.Wait()

		if len(continued) != 3 || continued[0].Before(reset) || continued[2].Sub(reset) > 10*time.Second {
			t.Fatalf("the reset is at %v, and the threads went on at %v", reset, continued)
		}
		if gap := min(continued[1].Sub(continued[0]), continued[2].Sub(continued[1])); gap < 2*time.Second {
			t.Errorf("two threads went on within %v", gap)
		}
		if slices.ContainsFunc(must(h.Store.Live()), func(thread api.ThreadSummary) bool { return thread.Status == api.ThreadLimited }) {
			t.Error("a thread is still limited")
		}
	})
}
