package machines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

const errands = `
rules:
  - input: Delegated task
    replies: [Noted.]
  - input: '^delegate (\w+)'
    regexp: true
    replies: [{tools: [{drover: delegate_task, args: {task: write child one, mode: wait, target: {runner: "{{1}}"}}}]}, "{{result.childThreadId}}"]
  - input: plan ahead
    replies: [{tools: [{drover: schedule_task, args: {action: create, at: 1h, prompt: hello, newThread: true}}]}, "{{result.scheduleId}}"]
  - input: '(?s).*write (\w+) (\w+)'
    regexp: true
    replies: [{tools: [{shell: "echo {{2}} > {{1}}.txt"}]}, Written.]
  - replies: [Done.]
`

func TestARemoteMergeLeavesPrivateFilesOut(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, errands)
	r.Join("big")
	testkit.WriteFiles(t, r.Repo, map[string]string{"untracked.txt": "SECRET\n"})
	id := r.Settled(r.RunOn("big", "write a one", api.ModeFull)).ID
	r.Must(os.Remove(filepath.Join(r.Repo, "untracked.txt")))
	r.Fails(1, []string{"merge", id}, "untracked.txt", "--carried")

	// It is still known on the next runner, also for a fork.
	fork := rig.Decode[api.Thread](t, r.Do("fork", id, "--json")).ID
	r.Do("send", fork, "write b two")
	r.Do("runner", "rm", "big")
	r.Fails(1, []string{"merge", fork}, "untracked.txt", "--carried")
	r.Fails(1, []string{"merge", id}, "untracked.txt", "--carried")
	r.Do("merge", id, "--carried")
	rig.Equal(t, "the file", git(r, "show", "HEAD:untracked.txt"), "SECRET")
}

func TestRemovingARunnerLosesNoWorkUnasked(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, errands)
	big := r.Join("big")
	rm := []string{"runner", "rm", "big"}

	big.Add("rare", "claude", big.Agents["scripted"])
	r.Do("run", "--on", "big", "--agent", "rare", "hello")
	r.Fails(1, rm, "nowhere to go")

	thread := r.Settled(r.RunOn("big", "hello", api.ModeFull))
	failReturn := func(prompt string) {
		lock := filepath.Join(r.Repo, ".git", "refs", "heads", thread.Branch+".lock")
		r.Must(os.WriteFile(lock, nil, 0o600))
		r.Do("send", thread.ID, prompt)
		r.Must(os.Remove(lock))
	}
	failReturn("write a one")
	r.Fails(1, rm, "latest work", thread.ID)
	r.Do("send", thread.ID, "hello")
	r.Fails(1, rm, "nowhere to go") // the work has come back
	failReturn("write a two")

	child := r.Settled(r.RunOn("big", "delegate big", api.ModeFull)).Result
	rig.Equal(t, "the task's file", file(r.Thread(child).Cwd, "child.txt"), "one\n")
	r.Fails(1, rm, thread.ID, child, "--give-up")
	r.Do(append(rm, "--give-up", "--to", "local")...)
	r.Fails(1, []string{"merge", child}, "never came back")
	r.Fails(1, []string{"merge", thread.ID}, "never came back", thread.Worktree)
	r.Do("send", thread.ID, "write a two")
	r.Do("merge", thread.ID)
	rig.Equal(t, "the user's file", file(r.Repo, "a.txt"), "two\n")
	r.Fails(1, []string{"merge", thread.ID}, "nothing new", "never came back")
}

func TestSchedulesArePlaced(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, errands)
	big := r.Join("big", "--label", "gpu")
	big.Add("rare", "claude", big.Agents["scripted"])
	add := func(flags ...string) string {
		return strings.TrimSpace(r.Do(append([]string{"schedule", "add", "--every", "1d", "hello"}, flags...)...))
	}
	runsOnBig := func(schedule string) {
		t.Helper()
		thread := r.Settled(strings.TrimSpace(r.Do("schedule", "run", schedule)))
		rig.Equal(t, "the slot", []string{thread.Runner, thread.Result, file(thread.Cwd, "private.txt")}, []string{"big", "Done.", ""})
	}
	agents := rig.Decode[api.Thread](t, r.Do("run", "--on", "big", "--agent", "rare", "--mode", "full", "--json", "plan ahead")).Result
	testkit.WriteFiles(t, r.Repo, map[string]string{"private.txt": "mine\n"})
	runsOnBig(agents)
	labelled, plain := add("--on", "gpu", "--agent", "rare"), add()
	r.Fails(2, []string{"schedule", "add", "--every", "1d", "--on", "nowhere", "hello"}, "no runner has")

	r.Do("runner", "drain", "big")
	r.Fails(1, []string{"schedule", "run", labelled}, "draining")
	r.Do("runner", "drain", "--off", "big")
	r.Do("runner", "drain", "local")
	runsOnBig(labelled)
	runsOnBig(plain)
}

func TestARunnerFollowsItsHubToANewAddress(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, errands)
	big := r.Join("big")
	lost := func() bool { return strings.Contains(big.Do("status"), "not connected") }
	rig.Equal(t, "whether it says that it is not connected", lost(), false)
	big.Wire.Partition(true)
	r.Until("it says that it is not connected", lost)

	stranger := rig.Scripted(t, errands)
	big.Fails(1, []string{"runner", "join", stranger.Do("runner", "invite", "--url", stranger.Machine("other").Wire.URL)}, "does not know it")
	address := r.Machine("new").Wire.URL
	rig.Contains(t, big.Do("runner", "join", r.Do("runner", "invite", "--url", address)), address, "runner big")
	rig.Equal(t, "whether it says that it is not connected", lost(), false)
	rig.Equal(t, "the answer", r.Settled(r.RunOn("big", "hello", api.ModeFull)).Result, "Done.")
}
