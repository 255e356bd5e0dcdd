package system_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// BenchmarkTaskTree runs 524 tasks, three levels deep, in a folder without git and so without checkpoints. It times the
// way from the end of a child's last run to the start of its parent's, where the parent was not busy. Linux only.
func BenchmarkTaskTree(b *testing.B) {
	fan := func(n int, task string) string {
		return "replies: [{tools: [" + strings.Repeat(`{drover: delegate_task, args: {task: "`+task+`"}}, `, n) + "]}, Sent.]}\n"
	}
	top := "  - {input: Delegated task, replies: [Heard.]}\n  - {first: level 0, " + fan(4, "level 1") + "  - {first: level 1, " + fan(5, "level 2")
	leaf := `rules:` + "\n" + `  - {first: "leaf (x*)", regexp: true, replies: [{delayMs: 500, text: "Done {{1}}."}]}` + "\n"
	// Twenty parents each give out their next task on hearing of the last.
	b.Run("steady", func(b *testing.B) {
		next := `  - {input: "Done (x{1,24})\\.", regexp: true, ` + fan(1, "leaf x{{1}}")
		taskTree(b, leaf+next+top+"  - {first: level 2, "+fan(1, "leaf x"))
	})
	// They give out all at once, so that starting agents takes all the processors and parents wait for slots.
	b.Run("burst", func(b *testing.B) { taskTree(b, leaf+top+"  - {first: level 2, "+fan(25, "leaf x")) })
}

func taskTree(b *testing.B, script string) {
	r := rig.New(b, script)
	r.Add("scripted", "claude", testkit.Scripted(b, r.Model.URL))
	r.Set("maxAgents: 64")
	var waits []time.Duration
	for b.Loop() {
		root := r.Create(api.NewThread{Cwd: testkit.Dir(b), NewMessage: api.NewMessage{Text: "level 0"}})
		r.Do("wait", root)
		ended, since, tasks := map[string]time.Time{}, map[string]time.Time{}, 0
		busy := map[string]bool{}
		for _, event := range r.Log(root) {
			id := event.ThreadID
			switch event.Type {
			case api.EventRunStarted:
				busy[id] = true
			case api.EventRunEnded:
				ended[id], busy[id] = event.At, false
			case api.EventTaskEnded:
				if tasks++; !busy[id] {
					since[id] = ended[rig.Decode[api.Task](b, event.Data).ChildThreadID]
				}
			case api.EventThreadStatus: // a run reads running once its agent is handed the prompt
				if from, waiting := since[id]; waiting && busy[id] && rig.Decode[api.Standing](b, event.Data).Status == api.ThreadRunning {
					waits = append(waits, event.At.Sub(from))
					delete(since, id)
				}
			}
		}
		rig.Equal(b, "tasks", tasks, 4+4*5+4*5*25)
	}
	slices.Sort(waits)
	b.ReportMetric(float64(len(waits)), "wakes")
	b.ReportMetric(float64(waits[len(waits)/2].Milliseconds()), "p50-ms")
	b.ReportMetric(float64(waits[len(waits)*99/100].Milliseconds()), "p99-ms")
	for _, role := range []home.Role{home.Hub, home.Runner} {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Drover.Holder(role).PID))
		r.Must(err)
		peak, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
		b.ReportMetric(float64(peak)/1024, string(role)+"-peak-MB")
	}
}
