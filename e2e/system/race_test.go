package system_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
)

var races = flag.Int("races", 3, "how often to run the delegation race")

var raceScript = fmt.Sprintf(`
rules:
  - {first: Review A, replies: [{gate: a, text: REVIEW_A}]}
  - {first: Review B, replies: [{gate: b, text: REVIEW_B}]}
  - {first: Be the child, input: task-notification, replies: ["{{afterShell}}"]}
  - {first: Be the child, input: REVIEW_B, replies: ["{{afterB}}"]}
  - {first: Be the child, input: REVIEW_A, replies: [STILL_BACKGROUND]}
  - first: Be the child
    replies:
      - tools:
          - {shell: %q, background: true}
          - {drover: delegate_task, args: {task: Review A}}
          - {drover: delegate_task, args: {task: Review B}}
      - INTERIM
  - {input: Delegated task, replies: [Heard.]}
  - {replies: [{tools: [{drover: delegate_task, args: {task: Be the child}}]}, Sent.]}
`, pass("shell"))

// A child's answer is interim while its shell or its reviewers go on, and the parent must hear only the final one.
// Half of the tries kill the hub, at an event that the try's number picks.
func TestTheDelegationRace(t *testing.T) {
	t.Parallel()
	for try := range *races {
		shellLast, kill := try%2 == 0, try/2%2 == 1
		t.Run(fmt.Sprintf("%d shellLast=%t kill=%t", try, shellLast, kill), func(t *testing.T) {
			t.Parallel()
			words, order := []string{"{{afterB}}", "STILL_BACKGROUND", "{{afterShell}}", "FINAL"}, []string{"a", "b", "shell"}
			if !shellLast {
				words[1], words[3], order = words[3], words[1], []string{"a", "shell", "b"}
			}
			r := rig.Claude(t, strings.NewReplacer(words...).Replace(raceScript))
			root := r.Run("Be the root", api.ModeFull)
			if kill {
				defer killAtEvent(r, 1+rand.New(rand.NewPCG(uint64(try), 1)).IntN(100))()
			}
			child := r.Await(root, "it delegates", func(t api.Thread) bool { return len(t.Tasks) > 0 }).Tasks[0].ChildThreadID
			for i, gate := range order {
				// Each gate opens only once the run before it has really ended.
				r.Await(child, "its run ends", func(t api.Thread) bool { return len(t.Runs) > i && t.Runs[i].EndedAt != nil })
				r.Model.AwaitGate(gate)
				rig.Equal(t, "the task has ended", r.Thread(root).Tasks[0].Status.Ended(), false)
				r.Model.Open(gate)
			}
			parent, done := r.Settled(root), r.Thread(child)

			origins := []string{"task:completed", "task:completed", "task:completed", "task:completed"}
			origins[1+slices.Index(order, "shell")] = "agent:completed"
			rig.Equal(t, "the child's runs", rig.Runs(done), origins)
			rig.Equal(t, "the child's answers", answers(r, child), []string{"INTERIM", "STILL_BACKGROUND", "STILL_BACKGROUND", "FINAL"})
			rig.Equal(t, "the child's jobs", len(done.Jobs), 0)
			task := parent.Tasks[0]
			rig.Equal(t, "the task", []any{len(parent.Tasks), task.Status, task.Result}, []any{1, api.TaskCompleted, "FINAL"})
			heard := r.Texts(root, api.ItemMessage, api.OriginTask)
			rig.Equal(t, "what the parent heard", heard, []string{"Delegated task " + task.ID + " (Be the child) has ended: completed. Its result:\nFINAL"})
			rig.Equal(t, "how often its model got that", asked(r, "Delegated task "+task.ID), 1)
			rig.Equal(t, "the parent's runs", rig.Runs(parent), []string{"user:completed", "task:completed"})
		})
	}
}

// killAtEvent kills the hub at the nth event of the log, and starts another. The function that it returns waits for that.
func killAtEvent(r *rig.Rig, n int) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for event, err := range r.API().Events(r.Ctx(), api.EventQuery{}) {
			if n--; err != nil {
				r.T.Errorf("the hub was never killed: %v", err)
			} else if n == 0 {
				r.T.Log("killing the hub at", event.Type)
				r.Kill(home.Hub)
				r.Do("up")
				return
			}
		}
	}()
	return func() { <-done }
}
