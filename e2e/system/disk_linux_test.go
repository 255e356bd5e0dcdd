package system_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
)

// A limit on the size of files makes every write fail, as a full disk does, and needs no mount.
func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: stream, replies: [{chunks: ["One ", {gate: two}, "two."]}]}
  - {replies: [Fine.]}
`)
	id := r.Run("stream", "")
	r.Said(id, "One ")
	limit := func(bytes uint64) {
		for _, role := range []home.Role{home.Hub, home.Runner} {
			r.Must(unix.Prlimit(r.Drover.Holder(role).PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
		}
	}
	limit(1)
	r.Model.Open("two")
	r.Fails(1, []string{"send", id, "refused"}, "disk")
	rig.Contains(t, r.Try("status").Stdout, "disk")

	limit(unix.RLIM_INFINITY)
	r.Settled(id)
	rig.Equal(t, "afterwards", r.Do("send", id, "more"), "Fine.\n")
	rig.Equal(t, "answers", answers(r, id), []string{"One two.", "Fine."})
	rig.Equal(t, "prompts", r.Texts(id, api.ItemMessage, api.OriginUser), []string{"stream", "more"})
}
