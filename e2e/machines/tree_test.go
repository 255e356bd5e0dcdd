package machines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// Each worker appends to a file, so work that was done twice would show. The lead is on a, and its tasks are on b, c and
// the hub's machine. The one on b has a task of its own on a.
const tree = `
rules:
  - input: gather
    replies:
      - tools: [{shell: "git add -A; git commit -qm lead; for b in $(git for-each-ref --format='%(refname:short)' 'refs/heads/drover/part-*'); do git merge -q --no-edit $b; done"}]
      - Gathered.
  - input: Delegated task
    replies: [Noted.]
  - input: Lead
    replies:
      - tools:
          - {shell: "echo lead >> lead.txt"}
          - {drover: delegate_task, args: {task: Part b, target: {runner: b}}}
          - {drover: delegate_task, args: {task: Part c, target: {runner: fast}}}
          - {drover: delegate_task, args: {task: Part local, target: {runner: local}}}
      - chunks: ["Sent ", {gate: lead}, "out."]
  - first: Part b
    replies:
      - tools: [{shell: "cat lead.txt draft.txt >> b.txt"}]
      - chunks: [{text: "{{n}} ", repeat: 50}, {gate: b}, {text: "{{n}} ", repeat: 50}]
        tools: [{shell: "echo alone >> b.txt"}]
      - chunks: [{gate: b-alone}]
        tools: [{drover: delegate_task, args: {task: Part deep, mode: wait, target: {runner: a}}}]
      - tools: [{shell: "git add -A && git commit -qm b && git merge -q --no-edit {{result.branch}}"}]
      - b is done.
  - first: 'Part (\w+)'
    input: carry on
    regexp: true
    replies: ["{{1}} is done."]
  - first: 'Part (\w+)'
    regexp: true
    replies:
      - tools: [{shell: "echo {{1}} >> {{1}}.txt"}]
      - chunks: ["{{1}} is ", {gate: "{{1}}"}, "done."]
`

func TestATreeOfTasksSurvivesPartitionsAndKills(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, tree)
	a, b, c := r.Join("a"), r.Join("b"), r.Join("c", "--label", "fast")
	for _, m := range []*rig.Machine{a, b, c} {
		m.Wire.Delay(15 * time.Millisecond)
	}
	testkit.WriteFiles(t, r.Repo, map[string]string{"draft.txt": "draft\n"})
	lead := r.RunOn("a", "Lead", api.ModeFull)
	for _, gate := range []string{"lead", "b", "c", "local"} {
		r.Model.AwaitGate(gate)
	}
	tasks := r.Thread(lead).Tasks
	onB, onC, onHub := tasks[0].ChildThreadID, tasks[1].ChildThreadID, tasks[2].ChildThreadID
	r.Said(onB, "50 ")
	r.Said(onC, "c is ")
	r.Said(onHub, "local is ")

	// Cut off, b works on. The hub says that it is unreachable, and starts its thread nowhere else.
	b.Wire.Partition(true)
	a.Wire.Partition(true)
	r.Model.Open("b")
	r.Model.AwaitGate("b-alone")
	r.Model.Open("b-alone") // its call of a tool waits
	c.Kill(home.Runner)
	r.Kill(home.Runner)
	r.Await(onB, "it is unreachable", func(t api.Thread) bool { return t.Unreachable })
	rig.Contains(t, r.Do("show", onB), "unreachable")
	r.Fails(1, []string{"diff", onB}, "the runner b is unreachable")
	r.Fails(1, []string{"archive", onB}, "the runner b is unreachable")

	// The other two have continued, and wait to hand their work to a.
	r.Said(onC, "Waiting for the machine")
	r.Said(onHub, "Waiting for the machine")
	r.Crash()
	r.Send(lead, "Delegated task: a word from the person")
	a.Kill(home.Hub) // there, the process that keeps the runner going
	a.Do("runner", "join")
	b.Wire.Partition(false)
	r.Await(onB, "it has delegated", func(t api.Thread) bool { return len(t.Tasks) > 0 && !t.Unreachable })
	a.Wire.Partition(false)
	r.Model.AwaitGate("deep")
	r.Crash()
	r.Model.Open("deep")
	r.Model.Open("lead")

	got := r.Settled(lead)
	heard := strings.Join(r.Texts(lead, api.ItemMessage, api.OriginTask), "\n")
	for i, name := range []string{"b", "c", "local"} {
		task := got.Tasks[i]
		rig.Equal(t, "the task on "+name, []any{task.Status, task.Result, strings.Count(heard, task.ID)}, []any{api.TaskCompleted, name + " is done.", 1})
	}
	rig.Equal(t, "the lead's tasks", len(got.Tasks), 3)
	rig.Equal(t, "what the person said", r.Texts(lead, api.ItemMessage, api.OriginUser), []string{"Lead", "Delegated task: a word from the person"})
	deep := r.Thread(onB).Tasks
	rig.Equal(t, "b's tasks", len(deep), 1)
	for id, want := range map[string][]string{
		onB:                   {"b", "task:completed"},
		onC:                   {"c", "task:interrupted", "recovery:completed"},
		onHub:                 {"", "task:interrupted", "recovery:completed"},
		deep[0].ChildThreadID: {"a", "task:completed"},
	} {
		thread := r.Thread(id)
		rig.Equal(t, "the runner and runs of "+thread.Title, append([]string{thread.Runner}, rig.Runs(thread)...), want)
	}
	var counted string
	for n := range 100 {
		counted += fmt.Sprint(n%50+1, " ")
	}
	rig.Equal(t, "what b said", slices.DeleteFunc(r.Texts(onB, api.ItemMessage, ""), func(text string) bool { return text == "" }), []string{counted, "b is done."})

	// The work of all five threads gets to the user's branch, by way of a runner that has been killed meanwhile.
	a.Kill(home.Runner)
	r.Send(lead, "gather")
	r.Await(lead, "it has gathered", func(t api.Thread) bool { return t.Status == api.ThreadIdle && t.Result == "Gathered." })
	git(r, "add", "--all")
	git(r, "commit", "--quiet", "--message=Draft")
	r.Do("merge", lead)
	for name, want := range map[string]string{"lead": "lead\n", "b": "lead\ndraft\nalone\n", "c": "c\n", "local": "local\n", "deep": "deep\n"} {
		rig.Equal(t, name+".txt", file(r.Repo, name+".txt"), want)
	}
}
