package workspaces_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// cpu sums the time of the commands that have ended, and of hub and runner with theirs.
func (u user) cpu() time.Duration {
	var usage syscall.Rusage
	u.Must(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	sum := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	for _, role := range []home.Role{home.Hub, home.Runner} {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", u.Drover.Holder(role).PID))
		u.Must(err)
		for _, field := range strings.Fields(string(stat))[13:17] {
			ticks, _ := strconv.Atoi(field)
			sum += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return sum
}

// BenchmarkCommands times whole commands on 15,000 files of which a run has edited ten, each beside the nearest of git's.
func BenchmarkCommands(b *testing.B) {
	u := user{rig.Scripted(b, "rules:"+obedient)}
	u.Set("defaultMode: full")
	files := map[string]string{}
	for i := range 15_000 {
		files[fmt.Sprintf("d%d/f%d", i%150, i)] = strings.Repeat(fmt.Sprintln("line", i), 60)
	}
	u.git("config", "gc.auto", "0")
	u.commit(files)
	u.git("gc", "--quiet")
	thread := u.work("for i in 0 1 2 3 4 5 6 7 8 9; do echo x >> d$i/f$i; done")
	u.Do("revert", thread.ID, "--to", "0", "--yes") // ends the agent
	u.Do("revert", thread.ID, "--undo", "--yes")
	testkit.Git(b, thread.Cwd, "status")
	measure := func(name string, command func(u user)) {
		b.Run(name, func(b *testing.B) {
			u := u.in(b)
			before := u.cpu()
			for b.Loop() {
				command(u)
			}
			b.ReportMetric(float64((u.cpu()-before).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
	measure("diff", func(u user) { u.Do("diff", thread.ID) })
	measure("git diff", func(u user) { testkit.Git(u.T, thread.Cwd, "diff") })
	measure("revert and undo", func(u user) {
		u.Do("revert", thread.ID, "--to", "0", "--yes")
		u.Do("revert", thread.ID, "--undo", "--yes")
	})
	measure("git stash and pop", func(u user) {
		testkit.Git(u.T, thread.Cwd, "stash")
		testkit.Git(u.T, thread.Cwd, "stash", "pop")
	})
	measure("run", func(u user) { u.Do("run", "Hello") })
	measure("git worktree add", func(u user) { u.git("worktree", "add", "--detach", u.Home+"/"+api.NewID()) })
}
