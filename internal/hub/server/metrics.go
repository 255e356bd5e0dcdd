package server

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime/metrics"
	"slices"
	"syscall"
	"time"

	"github.com/drover-dev/drover/internal/hub/roster"
)

// series holds a metric's values by their labels. Every label's value is a runner's name or a fixed word, so none
// needs escaping.
type series map[string]float64

func (values series) write(w io.Writer, name, kind, help string) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	for _, labels := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(w, "%s%s %g\n", name, labels, values[labels])
	}
}

func ofRunner(name string) string { return fmt.Sprintf("{runner=%q}", roster.Shown(name)) }

func byRunner(counts map[string]int64) series {
	values := series{}
	for name, n := range counts {
		values[ofRunner(name)] = float64(n)
	}
	return values
}

func (s *server) metrics(w http.ResponseWriter, _ *http.Request, _ *struct{}) error {
	list, listErr := s.hub.Runners()
	live, liveErr := s.hub.Store.Live()
	open, openErr := s.hub.Store.Requests()
	var usage syscall.Rusage
	if err := cmp.Or(listErr, liveErr, openErr, syscall.Getrusage(syscall.RUSAGE_SELF, &usage)); err != nil {
		return err
	}
	connected, draining, threads, oneIf := series{}, series{}, series{}, map[bool]float64{true: 1}
	for _, r := range list.Runners {
		connected[ofRunner(r.Name)], draining[ofRunner(r.Name)] = oneIf[r.Connected], oneIf[r.Draining]
	}
	for _, t := range live {
		threads[fmt.Sprintf("{runner=%q,status=%q}", roster.Shown(t.Runner), t.Status)]++
	}
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/sched/goroutines:goroutines"}}
	metrics.Read(samples)
	counts := s.hub.Counts()

	connected.write(w, "drover_runner_connected", "gauge", "Whether the runner is connected.")
	draining.write(w, "drover_runner_draining", "gauge", "Whether the runner takes no new threads.")
	threads.write(w, "drover_threads", "gauge", "Threads that have not settled.")
	series{"": float64(len(open))}.write(w, "drover_requests_open", "gauge", "Requests that wait for a person.")
	byRunner(counts.Facts).write(w, "drover_facts_total", "counter", "Facts received from the runner.")
	byRunner(counts.Orders).write(w, "drover_orders_waiting", "gauge", "Orders that the runner does not have yet.")
	series{"": float64(counts.Events)}.write(w, "drover_events_total", "counter", "Events committed.")
	series{"": float64(counts.Commits)}.write(w, "drover_commits_total", "counter", "Transactions of the writer.")
	series{"": counts.Writing.Seconds()}.write(w, "drover_writer_seconds_total", "counter", "Time in those transactions. At a rate of 1 the writer never rests.")
	series{"": oneIf[s.hub.Problem() != ""]}.write(w, "drover_store_failing", "gauge", "Whether the hub cannot write, as on a full disk.")
	series{"": time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()}.write(w, "process_cpu_seconds_total", "counter", "The hub's user and system time.")
	series{"": float64(samples[0].Value.Uint64() - samples[1].Value.Uint64())}.write(w, "drover_memory_bytes", "gauge", "Memory that the hub's Go runtime holds.")
	series{"": float64(samples[2].Value.Uint64())}.write(w, "go_goroutines", "gauge", "The hub's goroutines.")
	return nil
}
