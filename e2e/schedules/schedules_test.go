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

const script = `
rules:
  - {input: say nothing, replies: [{reasoning: Hm.}]}
  - {input: ask first, replies: [{tools: [{shell: touch asked}]}, Touched.]}
  - {input: take long, replies: [{gate: never, text: Late.}]}
  - {input: look around, replies: [{tools: [{shell: cat .env marker}]}, "{{result}}"]}
  - input: "^call (\\w+) ?(\\w*)"
    regexp: true
    replies: [{tools: [{drover: schedule_task, args: {action: "{{1}}", scheduleId: "{{2}}"}}]}, "{{result}}"]
  - input: remind
    replies: [{tools: [{drover: schedule_task, args: {action: create, every: 10m, prompt: call list}}]}, "{{result.scheduleId}}"]
  - input: breed
    replies: [{tools: [{drover: schedule_task, args: {action: create, at: 1h, prompt: breed, newThread: true}}]}, "{{result}}"]
  - replies: ["Heard {{input}}"]`

// The cases share one hub, since starting one costs more than most of them do.
func TestSchedules(t *testing.T) {
	r := rig.Scripted(t, script)
	r.Repo = testkit.Repo(t, map[string]string{
		".gitignore": ".env\nmarker\n", ".worktreeinclude": ".env\n", ".drover/project.yaml": "setup: grep -q KEY .env && echo READY > marker\n",
	})
	testkit.WriteFiles(t, r.Repo, map[string]string{".env": "KEY=1\n", "brief.txt": "attached"})
	r.Do("trust")
	r.API()
	run := func(name string, test func(*testing.T, *rig.Rig)) {
		t.Run(name, func(t *testing.T) {
			own := *r
			own.T = t
			test(t, &own)
		})
	}
	run("F39 each outcome is kept", outcomes)
	run("a stopped inbox is never released", stoppedInbox)
	run("an agent schedules", agent)
	run("a webhook", webhook)
	run("F37 and F38 a restart runs each slot once", restart)
	run("F28 the worktree is ready first", worktree)
}

var daily = api.When{Every: "1d"}

// add makes a schedule whose threads work in the repository itself.
func add(r *rig.Rig, when api.When, text string) api.Schedule {
	r.T.Helper()
	made, err := r.API().AddSchedule(r.Ctx(), api.NewSchedule{When: when, Cwd: r.Repo, Here: true, NewMessage: api.NewMessage{Text: text}})
	r.Must(err)
	return made
}

func addByCommand(r *rig.Rig, args ...string) string {
	r.T.Helper()
	return strings.TrimSpace(r.Do(append([]string{"schedule", "add"}, args...)...))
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

func refusesToRun(r *rig.Rig, id, why string) {
	r.T.Helper()
	_, err := r.API().RunSchedule(r.Ctx(), id)
	if err == nil || !strings.Contains(err.Error(), why) {
		r.T.Fatalf("got %v, want a refusal with %q", err, why)
	}
}

// awaitSlot waits until a schedule's last slot has a status.
func awaitSlot(r *rig.Rig, id string, status api.SlotStatus) api.Slot {
	r.T.Helper()
	page, err := r.API().Threads(r.Ctx(), api.ThreadQuery{Limit: 1})
	r.Must(err)
	last := get(r, id).Last
	if last != nil && last.Status == status {
		return *last
	}
	for event, err := range r.API().Events(r.Ctx(), api.EventQuery{After: page.Seq}) {
		if err != nil {
			break
		}
		if event.Type == api.EventThreadStatus {
			if last = get(r, id).Last; last != nil && last.Status == status {
				return *last
			}
		}
	}
	r.T.Fatalf("the last slot is %+v, and never became %s", last, status)
	return api.Slot{}
}

func outcomes(t *testing.T, r *rig.Rig) {
	asking, silent := add(r, api.When{At: "1s"}, "ask first").ID, add(r, daily, "say nothing").ID
	slow := addByCommand(r, "--at", "1s", "--here", "--timeout", "1s", "take long")
	normal := add(r, api.When{Cron: "0 0 1 1 *", TimeZone: "Asia/Tokyo"}, "the new year").ID

	blocked := awaitSlot(r, asking, api.SlotBlocked)
	rig.Equal(t, "runs", rig.Runs(r.Thread(blocked.ThreadID)), []string{"schedule:running"})
	refusesToRun(r, asking, "still blocked")
	runNow(r, silent)
	answered := r.Settled(strings.TrimSpace(r.Do("schedule", "run", normal[:8])))
	rig.Equal(t, "an empty run's thread is unread", r.Thread(awaitSlot(r, silent, api.SlotEmpty).ThreadID).Unread, true)
	rig.Contains(t, awaitSlot(r, slow, api.SlotInterrupted).Note, "timeout of 1s")

	_, err := r.API().Archive(r.Ctx(), answered.ID)
	r.Must(err)
	rig.Contains(t, r.Do("schedule", "show", normal), "Asia/Tokyo", "completed", "Heard the new year")
	rig.Contains(t, r.Do("schedule", "ls"), "no output", "blocked")
	r.Answer(r.Asked(blocked.ThreadID).ID, api.Allow)
	rig.Equal(t, "result", awaitSlot(r, asking, api.SlotCompleted).Result, "Touched.")
}

func stoppedInbox(t *testing.T, r *rig.Rig) {
	thread := r.Create(api.NewThread{Here: true})
	id := addByCommand(r, "--every", "1d", "--thread", thread[:8], "tick")
	_, err := r.API().Stop(r.Ctx(), thread)
	r.Must(err)
	rig.Contains(t, runNow(r, id).Note, "is stopped")
	refusesToRun(r, id, "still queued")
	held := r.Thread(thread)
	rig.Equal(t, "held, waiting, runs", []any{held.Held, len(held.Inbox), len(held.Runs)}, []any{true, 1, 0})

	_, err = r.API().Resume(r.Ctx(), thread, api.Resume{})
	r.Must(err)
	rig.Equal(t, "runs", rig.Runs(r.Settled(thread)), []string{"schedule:completed"})
	rig.Equal(t, "result", get(r, id).Last.Result, "Heard tick")

	_, err = r.API().Archive(r.Ctx(), thread)
	r.Must(err)
	refusesToRun(r, id, "archived")
	rig.Equal(t, "paused by", get(r, id).PausedBy, api.PausedByDrover)
}

func agent(t *testing.T, r *rig.Rig) {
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
	defer delete(r.Env, "DROVER_THREAD")
	r.Fails(1, []string{"schedule", "add", "--every", "1s", "--mode", "full", "anything"}, "schedule_task")
}

func restart(t *testing.T, r *rig.Rig) {
	broken, once, cut := add(r, daily, "never").ID, add(r, api.When{At: "1s"}, "once"), add(r, daily, "take long").ID
	runNow(r, cut)
	first := awaitSlot(r, once.ID, api.SlotCompleted)
	overdue := get(r, cut)
	overdue.Next = &overdue.CreatedAt
	r.Do("down")

	// One file is from before its slot ran, one has a slot that came while the hub was down, and one is damaged.
	stale, _ := json.Marshal(once)
	due, _ := json.Marshal(overdue)
	testkit.WriteFiles(t, r.Drover.Path("schedules"), map[string]string{once.ID + ".json": string(stale), cut + ".json": string(due), broken + ".json": `{"id": `})
	r.Do("up")
	r.Until("both slots have come", func() bool { return len(get(r, cut).History) == 2 && get(r, once.ID).Last != nil })
	rig.Equal(t, "the thread of the slot that had run", get(r, once.ID).Last.ThreadID, first.ThreadID)
	history := get(r, cut).History
	rig.Equal(t, "started, and the slot that down cut", []any{history[0].ThreadID != "", history[1].Status}, []any{true, api.SlotInterrupted})

	status, err := r.API().Status(r.Ctx())
	r.Must(err)
	rig.Contains(t, strings.Join(status.Problems, "\n"), broken+".json", "damaged")
	kept, _ := os.ReadFile(r.Drover.Path("schedules", broken+".json"))
	rig.Equal(t, "the damaged file", string(kept), `{"id": `)
}

func worktree(t *testing.T, r *rig.Rig) {
	id := addByCommand(r, "--every", "1d", "--mode", "full", "--attach", "brief.txt", "look around")
	runNow(r, id)
	rig.Contains(t, awaitSlot(r, id, api.SlotCompleted).Result, "KEY=1", "READY")
	rig.Contains(t, new(r.Model.AwaitInput("look around")).Input(), "brief.txt")

	r.Must(os.Remove(filepath.Join(r.Repo, ".env")))
	runNow(r, id)
	failed := awaitSlot(r, id, api.SlotFailed)
	rig.Contains(t, failed.Note, "setup")
	rig.Equal(t, "the prompt that is kept", r.Thread(failed.ThreadID).Inbox[0].Text, "look around")
}
