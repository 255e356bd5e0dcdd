package bus

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

func TestHubRestartsInMidStream(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	runner := r.runner()
	const total = 6000
	small, large := strings.Repeat("x", 500), strings.Repeat("y", 3*pieceSize)
	var emitting sync.WaitGroup
	defer emitting.Wait()
	emitting.Go(func() {
		for i := range total {
			if i%500 == 499 {
				runner.Emit(numbered(i, large))
			} else {
				runner.Emit(numbered(i, small))
			}
		}
	})
	var at link.Position
	for n := 0; n < total; {
		hub := r.hub(at)
		n = hub.count(n, min(n+700, total))
		at = hub.at
		r.must(hub.Trim(t.Context(), at))
		hub.stop()
	}
	if extra, _ := r.hub(at).untilUp(); extra != nil {
		t.Errorf("facts after the last: %v", extra)
	}
}

func TestEpochsAreDrainedInOrderBeforeUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, facts := range [][]string{{"a", "b"}, nil, {"c"}} {
		runner := r.runner()
		for _, woke := range facts {
			runner.Emit(link.Fact{Woke: woke})
		}
		runner.Close()
	}
	runner := r.runner()
	runner.Emit(link.Fact{Woke: "d"})
	hub := r.hub(link.Position{})
	if got, epoch := hub.untilUp(); !slices.Equal(got, []string{"a", "b", "c", "d"}) || epoch != runner.Epoch() {
		t.Fatalf("got %v, then up in %d; the runner's epoch is %d", got, epoch, runner.Epoch())
	}

	runner.Close()
	if s := hub.next(); !s.down {
		t.Fatalf("got %+v, want down", s)
	}
	next := r.runner()
	if got, epoch := hub.untilUp(); got != nil || epoch != next.Epoch() || epoch <= runner.Epoch() {
		t.Fatalf("got %v, then up in %d after %d", got, epoch, runner.Epoch())
	}
}

func TestUpComesAgainAfterAReconnect(t *testing.T) {
	t.Parallel()
	hub, runner := newRig(t).pair()
	c, _ := runner.peer.live()
	c.end()
	if s := hub.next(); !s.down {
		t.Fatalf("got %+v, want down", s)
	}
	if _, epoch := hub.untilUp(); epoch != runner.Epoch() {
		t.Fatalf("up in %d, want %d", epoch, runner.Epoch())
	}
	runner.Emit(numbered(0, ""))
	hub.count(0, 1)
}

func TestPowerLossTookTheTailOfAnEpoch(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		read uint64
		want []string
	}{
		"which the hub had read":   {9, []string{"new"}},
		"in the middle of a batch": {0, []string{"old", "new"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			old := r.runner()
			old.Emit(link.Fact{Woke: "old"})
			receive(t, old.queue.flush())
			r.must(old.store.publish(&nats.Msg{Subject: old.store.subject(), Header: nats.Header{moreHeader: {"1"}}, Data: []byte(`{"at`)}))
			old.Close()
			r.runner().Emit(link.Fact{Woke: "new"})
			if got, _ := r.hub(link.Position{Epoch: old.Epoch(), Seq: test.read}).untilUp(); !slices.Equal(got, test.want) {
				t.Errorf("got %v, want %v", got, test.want)
			}
		})
	}
}

func TestEpochsRiseWhenTheClockWentBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	runner := r.runner()
	runner.Emit(link.Fact{Woke: "a"})
	future := link.Position{Epoch: 2 * runner.Epoch(), Seq: 7}
	got, epoch := r.hub(future).untilUp()
	if !slices.Equal(got, []string{"a"}) || epoch <= future.Epoch || epoch != runner.Epoch() {
		t.Fatalf("with an empty folder: got %v in epoch %d, after %d", got, epoch, future.Epoch)
	}
	r.url.Store("")
	for range 2 {
		runner.Close()
		if runner = r.runner(); runner.Epoch() <= epoch {
			t.Fatalf("with no hub: epoch %d follows %d", runner.Epoch(), epoch)
		}
		epoch = runner.Epoch()
	}
}

func TestLargeFactArrivesWhole(t *testing.T) {
	t.Parallel()
	hub, runner := newRig(t).pair()
	text := strings.Repeat("é<\n\"0123456789", 1<<20)
	runner.Emit(link.Fact{RunEnded: &link.RunEnded{Result: text}})
	if facts := hub.next().facts; len(facts) != 1 || facts[0].RunEnded.Result != text {
		t.Fatal("the fact changed on its way")
	}
}

func TestThreadsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	hub, runner := newRig(t).pair()
	const threads, each = 8, 2000
	var want strings.Builder
	for i := range each {
		want.WriteString(strconv.Itoa(i) + " ")
	}
	var emitting sync.WaitGroup
	defer emitting.Wait()
	for n := range threads {
		emitting.Go(func() {
			thread := strconv.Itoa(n)
			for i := range each {
				if text := strconv.Itoa(i) + " "; i%37 == 0 {
					runner.Emit(link.Fact{Thread: thread, Woke: text})
				} else {
					runner.Emit(link.Fact{Thread: thread, Delta: &api.Delta{ItemID: "i", Text: text}})
				}
			}
			runner.Emit(link.Fact{Thread: thread, Finished: true})
		})
	}
	got := map[string]string{}
	for finished := 0; finished < threads; {
		for _, f := range hub.next().facts {
			switch {
			case f.Delta != nil:
				got[f.Thread] += f.Delta.Text
			case f.Finished:
				finished++
				if got[f.Thread] != want.String() {
					t.Errorf("thread %s is out of order", f.Thread)
				}
			default:
				got[f.Thread] += f.Woke
			}
		}
	}
}

func TestTrimFreesTheDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	padding := strings.Repeat("x", 2000)
	var runner *Runner
	for epoch := range 2 {
		runner = r.runner()
		for i := range 1000 {
			runner.Emit(numbered(1000*epoch+i, padding))
		}
		if epoch == 0 {
			runner.Close()
		}
	}
	hub := r.hub(link.Position{})
	hub.count(0, 2000)
	if size := diskUse(r.dir); size < 4e6 {
		t.Fatalf("only %d bytes are on disk before the trim", size)
	}
	r.must(hub.Trim(t.Context(), hub.at))
	// JetStream deletes the files in the background.
	eventually(t, func() bool { return diskUse(r.dir) < 16<<10 })
	runner.Emit(numbered(2000, ""))
	hub.count(2000, 2001)
}

func TestTrimKeepsWhatFollows(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	hub, runner := r.pair()
	var at []link.Position
	for i := range 3 {
		runner.Emit(numbered(i, ""))
		hub.count(i, i+1)
		at = append(at, hub.at)
	}
	r.must(hub.Trim(t.Context(), link.Position{}))
	r.must(hub.Trim(t.Context(), link.Position{Epoch: runner.Epoch()}))
	r.must(hub.Trim(t.Context(), at[0]))
	hub.stop()
	// The second of these is a hub restored from an older copy.
	for _, from := range []link.Position{at[0], {}} {
		hub := r.hub(from)
		if got, _ := hub.untilUp(); !slices.Equal(got, []string{"1", "2"}) {
			t.Errorf("from %v: got %v", from, got)
		}
		hub.stop()
	}
}

func TestFolderIsDeletedUnderTheRunner(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	hub, runner := r.pair()
	runner.Emit(numbered(0, ""))
	hub.count(0, 1)
	r.must(os.RemoveAll(r.dir))
	// Enough to need a new file.
	padding := strings.Repeat("x", 100<<10)
	for i := 1; i < 100; i++ {
		runner.Emit(numbered(i, padding))
		hub.count(i, i+1)
	}
}

func diskUse(dir string) (size int64) {
	filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
