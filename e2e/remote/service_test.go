package remote_test

import (
	"os"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
)

// manager stands in for systemctl and launchctl. Told to, it ends the hub that it started, and starts another.
const manager = `echo "$@" >>"$HOME/calls"
case "$*" in *restart*|*kickstart*|*disable*|*bootout*) [ ! -s "$HOME/pid" ] || kill "$(cat "$HOME/pid")";; esac
case "$*" in *restart*|*kickstart*|*bootstrap*) drover serve --replace >/dev/null 2>&1 & echo $! >"$HOME/pid";; esac`

func TestTheServiceTakesOverAndRestartsAroundARunningAgent(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: [{chunks: [Still, {gate: work}, " here."]}]}]`)
	fake(r, "systemctl", manager)
	fake(r, "launchctl", manager)
	id := r.Run("hello", api.ModeEdits)
	r.Model.AwaitGate("work")
	runner := r.Drover.Holder(home.Runner).PID

	unit := rig.Decode[struct{ File string }](t, r.Do("service", "--json"))
	text, err := os.ReadFile(unit.File)
	r.Must(err)
	rig.Contains(t, unit.File, r.Home)
	rig.Contains(t, string(text), r.Env["PATH"], r.Command[0])
	first := r.Drover.Holder(home.Hub).PID
	rig.Equal(t, "the hub is the service's", first, rig.Decode[int](t, noted(r, "pid")))
	r.Do("restart")
	if second := r.Drover.Holder(home.Hub).PID; second == first || second != rig.Decode[int](t, noted(r, "pid")) {
		t.Errorf("the service did not restart the hub:\n%s", noted(r, "calls"))
	}

	r.Model.Open("work")
	thread := r.Settled(id)
	rig.Equal(t, "the work", []any{thread.Result, rig.Runs(thread), r.Drover.Holder(home.Runner).PID}, []any{"Still here.", []string{"user:completed"}, runner})
	r.Do("service", "uninstall")
	_, err = os.Stat(unit.File)
	rig.Equal(t, "its file is gone", os.IsNotExist(err), true)
}
