package bus

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/drover-dev/drover/internal/link"
)

// Both sides run in this process, so CPU figures cover both.
func cpu() time.Duration {
	var u syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &u)
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

func reportCPU(b *testing.B, since time.Duration, per int, unit string) {
	b.ReportMetric(float64((cpu()-since).Microseconds())/float64(per), "cpu-µs/"+unit)
}

// BenchmarkStart times a new hub and runner, until Up.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		hub, runner := newRig(b).pair()
		b.StopTimer()
		runner.Close()
		hub.stop()
		b.StartTimer()
	}
}

// BenchmarkReconnect times a new hub on another port, until Up.
func BenchmarkReconnect(b *testing.B) {
	r := newRig(b)
	hub, _ := r.pair()
	for b.Loop() {
		r.url.Store("")
		hub.stop()
		hub = r.hub(link.Position{})
		hub.untilUp()
	}
}

// BenchmarkTurn times one order and the facts that answer it.
func BenchmarkTurn(b *testing.B) {
	r := newRig(b)
	hub, runner := r.pair()
	var running sync.WaitGroup
	running.Go(func() {
		for range r.orders {
			runner.Emit(delta("t", "i", "hello"))
			runner.Emit(link.Fact{Thread: "t", RunEnded: &link.RunEnded{Result: "hello"}})
		}
	})
	start, id := cpu(), int64(0)
	for b.Loop() {
		id++
		r.must(hub.Send(b.Context(), []link.Order{{ID: id, Epoch: runner.Epoch(), Start: &link.Start{Text: "hi"}}}))
		for ended := false; !ended; {
			facts := (<-hub.seen).facts
			ended = facts[len(facts)-1].RunEnded != nil
		}
	}
	reportCPU(b, start, b.N, "op")
	close(r.orders)
	running.Wait()
}

// BenchmarkFiftyAgents sends 100 deltas a second for each of 50 threads.
func BenchmarkFiftyAgents(b *testing.B) {
	hub, runner := newRig(b).pair()
	const threads, each = 50, 100
	var delays []time.Duration
	start, begin := cpu(), time.Now()
	for b.Loop() {
		var emitting sync.WaitGroup
		emitting.Go(func() {
			tick := time.NewTicker(2 * time.Millisecond)
			defer tick.Stop()
			for i := range threads * each {
				if i%10 == 0 {
					<-tick.C
				}
				runner.Emit(delta(strconv.Itoa(i%threads), "item", fmt.Sprint(int64(time.Since(begin)), " ")))
			}
		})
		for want := len(delays) + threads*each; len(delays) < want; {
			for _, f := range (<-hub.seen).facts {
				for stamp := range strings.FieldsSeq(f.Delta.Text) {
					sent, _ := strconv.ParseInt(stamp, 10, 64)
					delays = append(delays, time.Since(begin)-time.Duration(sent))
				}
			}
		}
		emitting.Wait()
	}
	reportCPU(b, start, len(delays), "delta")
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2].Seconds()*1e3, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1e3, "p99-ms")
}

// BenchmarkBurst sends facts that cannot be merged, as fast as they go.
func BenchmarkBurst(b *testing.B) {
	hub, runner := newRig(b).pair()
	start := cpu()
	b.ResetTimer()
	var emitting sync.WaitGroup
	emitting.Go(func() {
		for i := range b.N {
			runner.Emit(numbered(i, "a thread"))
		}
	})
	hub.count(0, b.N)
	emitting.Wait()
	reportCPU(b, start, b.N, "op")
}

// BenchmarkTrim times one urgent fact and the trim that frees it.
func BenchmarkTrim(b *testing.B) {
	r := newRig(b)
	hub, runner := r.pair()
	start := cpu()
	for b.Loop() {
		runner.Emit(link.Fact{Finished: true})
		r.must(hub.Trim(b.Context(), (<-hub.seen).at))
	}
	reportCPU(b, start, b.N, "op")
}

func BenchmarkReadBlob(b *testing.B) {
	r := newRig(b)
	blob := make([]byte, 50<<20)
	r.hubServe = func(_ context.Context, _ link.Read, w io.Writer) error {
		_, err := w.Write(blob)
		return err
	}
	_, runner := r.pair()
	b.SetBytes(int64(len(blob)))
	for b.Loop() {
		r.must(runner.Read(b.Context(), link.Read{}, io.Discard))
	}
}
