package system_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
)

func TestTheHubIsKilledInMidStreamAndAtAnApproval(t *testing.T) {
	t.Parallel()
	r := rig.Claude(t, `
rules:
  - input: stream
    replies:
      - tools: [{shell: "echo pid=$PPID"}]
      - chunks: ["One ", {gate: two}, "two ", {gate: three}, "three."]
  - {input: queued, replies: [Second.]}
  - input: risky
    replies:
      - tools: [{shell: "touch made.txt; echo pid=$PPID"}]
      - Made.
`)
	run := r.Start("run", "--mode", "full", "stream")
	r.Model.AwaitGate("two")
	page, err := r.API().Threads(r.Ctx(), api.ThreadQuery{})
	r.Must(err)
	id := page.Threads[0].ID
	r.Said(id, "One ")
	r.Send(id, "queued")

	r.Kill(home.Hub)
	r.Model.Open("two") // this is said while there is no hub
	r.Model.AwaitGate("three")
	r.Said(id, "One two ") // only the waiting command can have started a hub
	r.Model.Open("three")
	result := run()
	rig.Equal(t, "the waiting command", []any{result.Code, result.Stdout}, []any{0, "Second.\n"})
	rig.Contains(t, result.Stderr, "One two three.")

	r.SendMessage(id, api.NewMessage{Text: "risky", Choice: api.Choice{Mode: api.ModeEdits}})
	request := r.Asked(id)
	r.Crash()
	r.Do("answer", request.ID, "allow")
	thread := r.Settled(id)

	rig.Equal(t, "answers", answers(r, id), []string{"One two three.", "Second.", "Made."})
	rig.Equal(t, "runs", rig.Runs(thread), []string{"user:completed", "user:completed", "user:completed"})
	rig.Equal(t, "prompts", []int{asked(r, "stream"), asked(r, "queued"), asked(r, "risky")}, []int{1, 1, 1})
	pids := printedPIDs(r, id)
	rig.Equal(t, "the agent's process", pids, []int{pids[0], pids[0]})
	_, err = os.Stat(filepath.Join(thread.Cwd, "made.txt"))
	r.Must(err)
	rig.Contains(t, r.Do("diff", id, "--run", "3"), "made.txt")
}

func TestTheRunnerIsKilled(t *testing.T) {
	t.Parallel()
	r := rig.Claude(t, `
rules:
  - input: was restarted
    replies: [Carried on.]
  - input: build
    replies:
      - tools: [{shell: "echo two > notes.txt; setsid sleep 600 >/dev/null 2>&1 & echo pid=$! pid=$PPID"}]
      - {gate: never, text: Lost.}
`)
	id := r.Run("build", api.ModeFull)
	r.Model.AwaitGate("never")
	r.Said(id, "pid=")
	pids := printedPIDs(r, id)
	rig.Equal(t, "alive before", len(living(pids)), 2)

	r.Kill(home.Runner)
	thread := r.Await(id, "it has continued", func(t api.Thread) bool { return len(t.Runs) > 1 && t.Status == api.ThreadIdle })
	rig.Equal(t, "runs", rig.Runs(thread), []string{"user:interrupted", "recovery:completed"})
	rig.Equal(t, "alive after", len(living(pids)), 0)
	rig.Equal(t, "continuations", asked(r, "was restarted"), 1)
	rig.Contains(t, prompt(r, "was restarted").First(), "build") // the same conversation
	rig.Contains(t, r.Do("diff", id, "--run", "1"), "+two")
}

func TestASecondDeathOfTheRunnerFailsTheRun(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: was restarted, replies: [{chunks: [Again, {gate: second}]}]}
  - {input: work, replies: [{chunks: [Begun, {gate: first}]}]}
`)
	id := r.Run("work", "")
	r.Said(id, "Begun")
	r.Kill(home.Runner)
	r.Said(id, "Again")
	r.Kill(home.Runner)
	r.Fails(1, []string{"wait", id}, "The runner died twice")
	rig.Equal(t, "runs", rig.Runs(r.Thread(id)), []string{"user:interrupted", "recovery:failed"})
}

func TestNothingContinuesAfterDown(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: work, replies: [{agent: {stubborn: true}, chunks: [Begun, {gate: never}]}]}
  - {input: next, replies: [Next.]}
`)
	id := r.Run("work", "")
	r.Said(id, "Begun")
	r.Send(id, "next")
	r.Do("down")
	agents, children := started(r)
	rig.Equal(t, "started and alive", []int{len(agents), len(children), len(living(append(agents, children...)))}, []int{1, 1, 0})

	r.Do("up")
	thread := r.Settled(id)
	rig.Equal(t, "after down", []any{rig.Runs(thread), thread.Held, len(thread.Inbox)}, []any{[]string{"user:interrupted"}, true, 1})
	r.Do("resume", id)
	rig.Equal(t, "after resume", r.Settled(id).Result, "Next.")
}

func TestF5TheQueueMovesWithNoClient(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - input: first
    replies:
      - tools: [{read: notes.txt}, {read: notes.txt}]
      - {gate: turn, tools: [{read: notes.txt}, {read: notes.txt}, {read: notes.txt}]}
      - Done.
  - {input: queued C, replies: [{gate: last, text: Got queued C}]}
  - {replies: ["Got {{input}}"]}
`)
	id := r.Run("first", "")
	r.Model.AwaitGate("turn")
	for _, text := range []string{"queued A", "queued B", "queued C"} {
		r.Send(id, text)
	}
	r.Do("restart")
	r.Model.Open("turn")
	r.Model.AwaitGate("last")
	r.Model.Open("last")
	rig.Equal(t, "runs", len(r.Settled(id).Runs), 4)
	rig.Equal(t, "answers", answers(r, id), []string{"Done.", "Got queued A", "Got queued B", "Got queued C"})
}
