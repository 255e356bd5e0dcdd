package machines_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/testkit"
)

var (
	runners = flag.Int("runners", 20, "how many machines join")
	agents  = flag.Int("agents", 50, "how many agents each has, up to 65")
	window  = flag.Duration("window", 20*time.Second, "how long each agent streams")
)

const stamp = "@now@"

// stamped is a model's reply that has the time in each delta. It sends ten a second, out of step with the others, and
// sends those that it is late with at once, so that a slow machine does not lower the load.
type stamped struct {
	http.ResponseWriter
	due time.Time
}

func (s *stamped) Write(p []byte) (int, error) {
	if !bytes.Contains(p, []byte(stamp)) {
		return s.ResponseWriter.Write(p)
	}
	if s.due.IsZero() {
		s.due = time.Now().Add(rand.N(100 * time.Millisecond))
	}
	time.Sleep(time.Until(s.due))
	s.due = s.due.Add(100 * time.Millisecond)
	_, err := s.ResponseWriter.Write(bytes.Replace(p, []byte(stamp), fmt.Append(nil, time.Now().UnixMicro()), 1))
	return len(p), err
}

func (s *stamped) Flush() { s.ResponseWriter.(http.Flusher).Flush() }

// BenchmarkFleet has one hub follow many runners whose scripted agents all stream. Latency is from the model's write to
// a client of the hub's WebSocket. The model and that client are in this process, and everything shares one machine.
func BenchmarkFleet(b *testing.B) {
	streams := fmt.Sprintf(`{chunks: [ready, {gate: go}, {text: "%s ", repeat: %d}, {gate: never}]}`, stamp, *window/(100*time.Millisecond))
	script, err := stub.Parse("fleet", fmt.Appendf(nil, "rules:\n- {first: Lead, replies: [{tools: [%s]}, %s]}\n- {replies: [%[2]s]}",
		strings.Repeat("{drover: delegate_task, args: {task: Stream}},", *agents-1), streams))
	if err != nil {
		b.Fatal(err)
	}
	model := stub.NewModel(script)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		model.ServeHTTP(&stamped{ResponseWriter: w}, r)
	}))
	b.Cleanup(web.Close)

	r := rig.New(b, edits)
	hub, scripted := r.API(), testkit.Scripted(b, web.URL)
	groups := map[string][]int{"hub": {r.Drover.Holder(home.Hub).PID}, "model+client": {os.Getpid()}}
	var machines []*rig.Machine
	for n := range *runners {
		m := r.Machine(fmt.Sprint("m", n))
		m.Add("timed", "claude", scripted)
		m.Set("maxAgents: 100", "defaultAgent: timed")
		m.Do("runner", "join", r.Do("runner", "invite", "--name", m.Name))
		machines = append(machines, m)
		groups["runners"] = append(groups["runners"], m.Drover.Holder(home.Runner).PID)
	}
	b.ReportMetric(megabytes(groups["hub"]), "idle-hub-MB")

	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	defer cancel()
	read := func() map[string]float64 {
		now := map[string]float64{}
		for line := range strings.Lines(get(r, "/metrics")) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			now[name], _ = strconv.ParseFloat(value, 64)
		}
		for name, pids := range groups {
			now[name] = cpuSeconds(pids)
		}
		return now
	}
	// The client does nothing but read, so that no pause of its own passes for latency.
	ready, followed := make(chan struct{}, *runners**agents), make(chan struct{})
	total := int64(cap(ready)) * int64(*window/(100*time.Millisecond))
	var received atomic.Int64
	var latencies []time.Duration
	go func() {
		defer close(followed)
		for event, err := range hub.Events(ctx, api.EventQuery{}) {
			var delta api.Delta
			if err != nil {
				return
			} else if event.Type != api.EventItemDelta || json.Unmarshal(event.Data, &delta) != nil {
				continue
			}
			for word := range strings.FieldsSeq(delta.Text) {
				if word == "ready" {
					ready <- struct{}{}
				} else if at, err := strconv.ParseInt(word, 10, 64); err == nil {
					received.Add(1)
					latencies = append(latencies, time.Since(time.UnixMicro(at)))
				}
			}
		}
	}()
	for _, m := range machines {
		r.RunOn(m.Name, "Lead", api.ModeFull)
	}
	for range cap(ready) {
		select {
		case <-ready:
		case <-followed:
			b.Fatal("not every agent has started")
		}
	}
	groups["agents"] = children(groups["runners"])
	before, began := read(), time.Now() // under the load, reading this can take many seconds
	model.Open("go")
	for received.Load() < total && ctx.Err() == nil { // the last of a backlog counts too
		time.Sleep(10 * time.Millisecond)
	}
	seconds, after := time.Since(began).Seconds(), read()
	cancel()
	if <-followed; received.Load() != total {
		b.Fatalf("%d deltas came through, of %d", received.Load(), total)
	}
	rate := func(name string) float64 { return (after[name] - before[name]) / seconds }
	slices.Sort(latencies)
	for _, p := range []int{50, 99} {
		b.ReportMetric(latencies[len(latencies)*p/100].Seconds()*1000, fmt.Sprintf("p%d-ms", p))
	}
	b.ReportMetric(float64(total)/seconds, "deltas/s")
	b.ReportMetric(rate("drover_commits_total"), "commits/s")
	b.ReportMetric(rate("drover_writer_seconds_total"), "writer-busy")
	for name, pids := range groups {
		b.ReportMetric(rate(name), name+"-cores")
		b.ReportMetric(megabytes(pids), name+"-MB")
	}
	b.ReportMetric(0, "ns/op")
	// To end a thousand agents with care takes minutes. They go with their runners.
	for _, m := range machines {
		m.Kill(home.Hub)
		m.Kill(home.Runner)
	}
	r.Kill(home.Hub)
	r.Must(os.Remove(r.Drover.Database())) // or `down` would hold each thread
}

// stat returns the fields of a process's stat from the third on.
func stat(pid int) []string {
	text := file(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
}

func cpuSeconds(pids []int) (sum float64) {
	for _, pid := range pids {
		if fields := stat(pid); len(fields) > 12 {
			user, _ := strconv.ParseFloat(fields[11], 64)
			system, _ := strconv.ParseFloat(fields[12], 64)
			sum += (user + system) / 100
		}
	}
	return sum
}

// megabytes counts a page that several processes share once.
func megabytes(pids []int) (sum float64) {
	for _, pid := range pids {
		_, rest, _ := strings.Cut(file(fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "\nPss:")
		var kilobytes float64
		_, _ = fmt.Sscan(rest, &kilobytes)
		sum += kilobytes / 1000
	}
	return sum
}

func children(parents []int) (pids []int) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range all {
		pid, _ := strconv.Atoi(filepath.Base(path))
		if fields := stat(pid); len(fields) > 1 {
			if parent, _ := strconv.Atoi(fields[1]); slices.Contains(parents, parent) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
