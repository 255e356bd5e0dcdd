package machines_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestAnOldRunnerIsReplacedOnceItIsIdle(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, edits)
	installed := filepath.Join(testkit.Dir(t), "drover")
	r.Must(exec.Command("cp", r.Command[0], installed).Run())
	r.Command = []string{installed}
	id := r.Run("hold", api.ModeFull)
	r.Said(id, "Holding")
	runner := func() int { return r.Drover.Holder(home.Runner).PID }
	old := runner()

	r.Must(os.Chtimes(installed, time.Time{}, time.Now().Add(time.Hour))) // to the hub this is another build
	r.Do("restart")
	terminal, err := r.API().OpenTerminal(r.Ctx(), id, api.NewTerminal{})
	r.Must(err)
	r.Model.Open("hold")
	r.Settled(id)
	r.Do("send", id, "more")
	rig.Equal(t, "the runner, while it has a terminal", runner(), old)

	_, err = r.API().CloseTerminal(r.Ctx(), id, terminal.ID)
	r.Must(err)
	r.Until("it has gone", func() bool { return runner() != old })
	r.Do("send", id, "more")
	for _, run := range rig.Runs(r.Thread(id)) {
		rig.Equal(t, "a run", run, "user:completed")
	}
}
