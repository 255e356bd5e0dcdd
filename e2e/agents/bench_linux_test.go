package agents

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// bench runs f on a Drover that has one agent, for each agent.
func bench(b *testing.B, f func(b *testing.B, r *rig.Rig)) {
	for _, s := range subjects {
		b.Run(s.name, func(b *testing.B) {
			r := rig.New(b, `rules: [{replies: [{chunks: [{text: "word{{n}} ", repeat: 20}]}]}]`)
			a := s.setUp(b, r.Model.URL)
			for name := range testkit.Thrift {
				delete(a.Env, name)
			}
			r.Add(s.name, s.driver, a)
			r.Set("maxAgents: 10")
			f(b, r)
		})
	}
}

// turn plays a prompt. It follows the events and reads nothing else, as a client would.
func turn(r *rig.Rig, id string) {
	receipt, err := r.API().Send(r.Ctx(), id, api.NewMessage{Text: "Go."})
	r.Must(err)
	for event, err := range r.API().Events(r.Ctx(), api.EventQuery{Thread: id, After: receipt.Seq}) {
		switch r.Must(err); event.Type {
		case api.EventRunEnded:
			rig.Equal(r.T, "the error of the run", rig.Decode[api.Run](r.T, event.Data).Error, nil)
		case api.EventThreadStatus:
			if rig.Decode[api.Standing](r.T, event.Data).Status == api.ThreadIdle {
				return
			}
		}
	}
}

// BenchmarkTurn reports the CPU time of a turn in an open thread: of hub and runner, of the git that the runner starts
// for checkpoints, and of the agent. The kernel counts in steps of 10 ms, so use -benchtime 100x.
func BenchmarkTurn(b *testing.B) {
	bench(b, func(b *testing.B, r *rig.Rig) {
		id := r.Create(api.NewThread{})
		turn(r, id)
		hub, runner := r.Drover.Holder(home.Hub).PID, r.Drover.Holder(home.Runner).PID
		spent := func() map[string]float64 {
			table := processes()
			ms := map[string]float64{"drover": table[hub].own + table[runner].own, "git": table[runner].reaped}
			for _, pid := range table.below(runner) {
				ms["agent"] += table[pid].own + table[pid].reaped
			}
			return ms
		}
		before := spent()
		for b.Loop() {
			turn(r, id)
		}
		for who, ms := range spent() {
			b.ReportMetric((ms-before[who])/float64(b.N), who+"-cpu-ms/op")
		}
	})
}

// BenchmarkTenThreads reports memory after a turn in each of ten threads, each in its own worktree. Use -benchtime 1x.
func BenchmarkTenThreads(b *testing.B) {
	bench(b, func(b *testing.B, r *rig.Rig) {
		for b.Loop() {
			for range 10 {
				turn(r, r.Create(api.NewThread{}))
			}
		}
		runner := r.Drover.Holder(home.Runner).PID
		agents := processes().below(runner)
		b.ReportMetric(float64(len(agents)), "processes")
		b.ReportMetric(memory(agents...), "agent-MiB")
		b.ReportMetric(memory(r.Drover.Holder(home.Hub).PID, runner), "drover-MiB")
	})
}

// process holds CPU times in milliseconds: its own, and that of its children that have ended.
type process struct {
	parent      int
	own, reaped float64
}

type processTable map[int]process

func processes() processTable {
	table := processTable{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // it has ended
		}
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		field := func(n int) int { // numbered as in proc_pid_stat(5)
			value, _ := strconv.Atoi(fields[n-3])
			return value
		}
		table[pid] = process{field(4), 10 * float64(field(14)+field(15)), 10 * float64(field(16)+field(17))}
	}
	return table
}

func (table processTable) below(ancestor int) (pids []int) {
	for pid, p := range table {
		if p.parent == ancestor {
			pids = append(append(pids, pid), table.below(pid)...)
		}
	}
	return pids
}

var pss = regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)

// memory adds up proportional set sizes, in which a page that processes share counts once.
func memory(pids ...int) (mib float64) {
	for _, pid := range pids {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if found := pss.FindSubmatch(rollup); found != nil {
			kib, _ := strconv.ParseFloat(string(found[1]), 64)
			mib += kib / 1024
		}
	}
	return mib
}
