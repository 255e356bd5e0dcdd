// Package schedules_test runs schedules through the real hub and runner. The rules of time are tested with a fake clock,
// in internal/hub/schedule.
package schedules_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

func add(r *rig.Rig, args ...string) api.Schedule {
	r.T.Helper()
	return rig.Decode[api.Schedule](r.T, r.Do(append([]string{"schedule", "add", "--json"}, args...)...))
}

func get(r *rig.Rig, id string) api.Schedule {
	r.T.Helper()
	schedule, err := r.API().Schedule(r.Ctx(), id)
	r.Must(err)
	return schedule
}

func runNow(r *rig.Rig, id string) api.Slot {
	r.T.Helper()
	slot, err := r.API().RunSchedule(r.Ctx(), id)
	r.Must(err)
	return slot
}

// keep writes a schedule's file.
func keep(r *rig.Rig, schedule api.Schedule) {
	r.T.Helper()
	raw, err := json.Marshal(schedule)
	r.Must(err)
	r.Must(os.WriteFile(r.Drover.Path("schedules", schedule.ID+".json"), raw, 0o600))
}

// awaitSlot waits until a schedule's newest slot has a status.
func awaitSlot(r *rig.Rig, id string, status api.SlotStatus) (slot api.Slot) {
	r.T.Helper()
	r.Until("the slot is "+string(status), func() bool {
		if history := get(r, id).History; len(history) > 0 {
			slot = history[0]
		}
		return slot.Status == status
	})
	return slot
}

func TestF39EachOutcomeIsKept(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: say nothing, replies: [{reasoning: Hm.}]}
  - {input: ask first, replies: [{tools: [{shell: touch asked}]}, Touched.]}
  - {input: take long, replies: [{gate: never, text: Late.}]}
  - {input: answer, replies: [All is well.]}`)
	asking := add(r, "--at", "1s", "ask first").ID
	slow := add(r, "--at", "1s", "--here", "--timeout", "1s", "take long").ID
	silent := add(r, "--every", "1d", "--here", "say nothing").ID
	normal := add(r, "--cron", "0 0 1 1 *", "--tz", "Asia/Tokyo", "--title", "New year", "answer").ID

	blocked := awaitSlot(r, asking, api.SlotBlocked)
	rig.Equal(t, "runs", rig.Runs(r.Thread(blocked.ThreadID)), []string{"schedule:running"})
	r.Fails(1, []string{"schedule", "run", asking}, "still blocked")
	runNow(r, silent)
	answered := strings.TrimSpace(r.Do("schedule", "run", normal[:8]))
	rig.Equal(t, "title", r.Settled(answered).Title, "New year")
	rig.Equal(t, "an empty run's thread is unread", r.Thread(awaitSlot(r, silent, api.SlotEmpty).ThreadID).Unread, true)
	rig.Contains(t, awaitSlot(r, slow, api.SlotInterrupted).Note, "timeout of 1s")

	r.Do("rm", answered)
	r.Crash()
	rig.Contains(t, r.Do("schedule", "show", normal), "Asia/Tokyo", "completed", "All is well.")
	rig.Contains(t, r.Do("schedule", "ls"), "no output")
	r.Answer(r.Asked(blocked.ThreadID).ID, api.Allow)
	r.Settled(blocked.ThreadID)
	history := get(r, asking).History
	rig.Equal(t, "the slot that asked", []any{len(history), history[1].Status, history[1].Result}, []any{2, api.SlotCompleted, "Touched."})
}

func TestF37AndF38ADamagedOrStaleFileRunsNothingTwice(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: [Done.]}]`)
	broken, once := add(r, "--every", "1d", "never").ID, add(r, "--at", "1s", "--here", "once")
	first := awaitSlot(r, once.ID, api.SlotCompleted)

	r.Do("down")
	keep(r, once)
	testkit.WriteFiles(t, r.Drover.Path("schedules"), map[string]string{broken + ".json": `{"id": `})
	r.Do("up")
	rig.Equal(t, "thread", awaitSlot(r, once.ID, api.SlotCompleted).ThreadID, first.ThreadID)
	rig.Equal(t, "threads", len(rig.Decode[[]api.ThreadSummary](t, r.Do("ls", "--json"))), 1)
	rig.Contains(t, r.Do("status"), broken+".json", "damaged")
	kept, _ := os.ReadFile(r.Drover.Path("schedules", broken+".json"))
	rig.Equal(t, "the damaged file", string(kept), `{"id": `)
}

func TestF28TheWorktreeIsReadyForAScheduledRun(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: [{tools: [{shell: cat .env marker}]}, "{{result}}"]}]`)
	r.Repo = testkit.Repo(t, map[string]string{
		".gitignore": ".env\nmarker\n", ".worktreeinclude": ".env\n", ".drover/project.yaml": "setup: grep -q KEY .env && echo READY > marker\n",
	})
	testkit.WriteFiles(t, r.Repo, map[string]string{".env": "KEY=1\n", "brief.txt": "attached"})
	r.Do("trust")
	id := add(r, "--every", "1d", "--mode", "full", "--attach", "brief.txt", "look").ID
	runNow(r, id)
	slot := awaitSlot(r, id, api.SlotCompleted)
	rig.Contains(t, slot.Result, "KEY=1", "READY")
	rig.Contains(t, new(r.Model.AwaitInput("look")).Input(), "brief.txt")

	r.Must(os.Remove(filepath.Join(r.Repo, ".env")))
	runNow(r, id)
	failed := awaitSlot(r, id, api.SlotFailed)
	rig.Contains(t, failed.Note, "setup")
	rig.Equal(t, "the prompt that is kept", r.Thread(failed.ThreadID).Inbox[0].Text, "look")
}

func TestAScheduleNeverReleasesAStoppedInbox(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: ["Heard {{input}}"]}]`)
	thread := r.Create(api.NewThread{Here: true})
	id := add(r, "--every", "1d", "--thread", thread[:8], "tick").ID
	r.Do("stop", thread)
	rig.Contains(t, runNow(r, id).Note, "is stopped")
	r.Fails(1, []string{"schedule", "run", id}, "still queued")
	held := r.Thread(thread)
	rig.Equal(t, "held, waiting, runs", []any{held.Held, len(held.Inbox), len(held.Runs)}, []any{true, 1, 0})

	_, err := r.API().Resume(r.Ctx(), thread, api.Resume{})
	r.Must(err)
	rig.Equal(t, "runs", rig.Runs(r.Settled(thread)), []string{"schedule:completed"})
	rig.Equal(t, "result", get(r, id).History[1].Result, "Heard tick")

	r.Do("archive", thread)
	r.Fails(1, []string{"schedule", "run", id}, "archived")
	rig.Equal(t, "paused by", get(r, id).PausedBy, api.PausedByDrover)
}

func TestAnAgentSchedules(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - input: "^call (\\w+) ?(\\w*)"
    regexp: true
    replies: [{tools: [{drover: schedule_task, args: {action: "{{1}}", scheduleId: "{{2}}"}}]}, "{{result}}"]
  - input: remind
    replies: [{tools: [{drover: schedule_task, args: {action: create, every: 10m, prompt: call list}}]}, "{{result.scheduleId}}"]
  - input: breed
    replies: [{tools: [{drover: schedule_task, args: {action: create, at: 1h, prompt: breed, newThread: true}}]}, "{{result}}"]`)
	say := func(thread, text string) string {
		r.Send(thread, text)
		return r.Settled(thread).Result
	}
	own := r.Create(api.NewThread{Here: true, NewMessage: api.NewMessage{Choice: api.Choice{Mode: api.ModeAsk}}})
	id := say(own, "remind")
	rig.Equal(t, "thread", runNow(r, id).ThreadID, own)
	rig.Contains(t, r.Settled(own).Result, id, `"every":"10m"`)

	breeder := rig.Decode[struct{ ScheduleID string }](t, say(own, "breed")).ScheduleID
	bred := r.Settled(runNow(r, breeder).ThreadID)
	rig.Equal(t, "mode", bred.Mode, api.ModeAsk)
	rig.Contains(t, bred.Result, "cannot schedule new threads")
	rig.Contains(t, say(bred.ID, "call remove "+id), "you have no schedule")
	rig.Contains(t, say(own, "call remove "+id), `"removed":true`)

	r.Env["DROVER_THREAD"] = own
	r.Fails(1, []string{"schedule", "add", "--every", "1s", "--mode", "full", "anything"}, "schedule_task")
	delete(r.Env, "DROVER_THREAD")
}

func TestARunThatDownCutsDoesNotCostTheNextSlot(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: [{gate: work, text: Done.}]}]`)
	id := add(r, "--every", "1d", "--here", "look").ID
	runNow(r, id)
	r.Model.AwaitGate("work")
	r.Do("down")
	r.Model.Open("work")
	// A slot came while the hub was down.
	kept, err := os.ReadFile(r.Drover.Path("schedules", id+".json"))
	r.Must(err)
	file := rig.Decode[api.Schedule](t, kept)
	file.Next = &file.CreatedAt
	keep(r, file)
	r.Do("up")
	r.Until("the slot has come", func() bool { return len(get(r, id).History) == 2 })
	history := get(r, id).History
	rig.Equal(t, "started, and the slot before", []any{history[0].ThreadID != "", history[1].Status}, []any{true, api.SlotInterrupted})
}
