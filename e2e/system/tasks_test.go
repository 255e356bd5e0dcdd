package system_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// heard returns all that a parent has been told of its tasks.
func heard(r *rig.Rig, id string) string {
	return strings.Join(r.Texts(id, api.ItemMessage, api.OriginTask), "\n")
}

func tasksEnded(n int) func(api.Thread) bool {
	return func(t api.Thread) bool {
		return len(slices.DeleteFunc(slices.Clone(t.Tasks), func(task api.Task) bool { return !task.Status.Ended() })) == n
	}
}

func TestF13AnAgentReachesOnlyItsOwnTasks(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {first: the child, replies: [Secret.]}
  - {input: "read (\\w+)", regexp: true, replies: [{tools: [{drover: task_status, args: {taskId: "{{1}}"}}]}, "{{result}}"]}
  - {input: "cancel (\\w+)", regexp: true, replies: [{tools: [{drover: task_cancel, args: {taskId: "{{1}}"}}]}, "{{result}}"]}
  - {input: "pose as (\\w+)", regexp: true, replies: [{tools: [{drover: delegate_task, args: {task: the child, threadId: "{{1}}"}}]}, "{{result}}"]}
  - {replies: [{tools: [{drover: delegate_task, args: {task: the child, mode: wait}}]}, "{{result.result}}"]}
`)
	id := r.Run("delegate", "")
	thread := r.Settled(id)
	rig.Equal(t, "a result that was read wakes nobody", []any{thread.Result, rig.Runs(thread)}, []any{"Secret.", []string{"user:completed"}})
	task := thread.Tasks[0].ID
	r.Crash()
	r.Send(id, "read "+task)
	rig.Contains(t, r.Settled(id).Result, "Secret.")

	other := r.Create(api.NewThread{Here: true})
	for text, want := range map[string]string{"read " + task: "you have no task", "cancel " + task: "you have no task", "pose as " + id: "threadId"} {
		r.Send(other, text)
		rig.Contains(t, r.Settled(other).Result, want)
	}
	rig.Equal(t, "tasks", []int{len(r.Thread(id).Tasks), len(r.Thread(other).Tasks)}, []int{1, 0})
}

func TestABadCallGetsAnErrorThatAnAgentCanActOn(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, "rules: [{replies: [{gate: never}]}]")
	id := r.Run("hello", api.ModeAsk)
	r.Model.AwaitGate("never")
	url, token := toolsOf(r)
	for args, want := range map[string]string{
		`{}`:                                      "task",
		`{"task":" "}`:                            "the task is empty",
		`{"task":"x","mode":"sync"}`:              "async",
		`{"task":"x","timeoutMs":"soon"}`:         "timeoutMs",
		`{"task":"x","permissionMode":"full"}`:    "wider than your own, which is ask",
		`{"task":"x","target":{"agent":"other"}}`: "choose from: scripted",
	} {
		_, reply := call(r, "POST", url, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"delegate_task","arguments":`+args+`}}`,
			"Authorization", "Bearer "+token)
		rig.Contains(t, reply, `"isError":true`, want)
	}
	rig.Equal(t, "tasks", len(r.Thread(id).Tasks), 0)

	// JSON like this takes over three bytes to a token.
	if _, list := call(r, "POST", url, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Authorization", "Bearer "+token); len(list) > 3*2000 {
		t.Errorf("the tools' definitions have %d bytes, which may be over 2,000 tokens", len(list))
	}
}

func TestF14AWaitThatEndsEarlyLosesNoResult(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {first: "child (\\w+)", regexp: true, replies: [{gate: "{{1}}", text: "Result {{1}}."}]}
  - {input: Delegated task, replies: [Heard.]}
  - {input: time out, replies: [{tools: [{drover: delegate_task, args: {task: child slow, mode: wait, timeoutMs: 50}}]}, "{{result}}"]}
  - {input: wait, replies: [{tools: [{drover: delegate_task, args: {task: child restarted, mode: wait}}]}, "{{result.result}}"]}
  - {input: hold, replies: [{gate: hold, text: Held.}]}
`)
	id := r.Run("time out", "")
	thread := r.Status(id, api.ThreadWaiting)
	rig.Contains(t, thread.Result, `"waitTimedOut":true`, "still running", thread.Tasks[0].ID)
	r.Model.Open("slow")
	r.Settled(id)
	rig.Equal(t, "after a time-out", strings.Count(heard(r, id), "Result slow."), 1)

	r.Send(id, "wait")
	r.Model.AwaitGate("restarted")
	r.Crash()
	r.Model.Open("restarted")
	thread = r.Settled(id)
	rig.Equal(t, "over a restart", []any{thread.Result, len(thread.Tasks), len(thread.Runs)}, []any{"Result restarted.", 2, 3})

	// This caller gets the reply, but the agent never reports it, as when the connection drops.
	r.Send(id, "hold")
	r.Model.AwaitGate("hold")
	r.Model.Open("dropped")
	url, token := toolsOf(r)
	_, reply := call(r, "POST", url, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"delegate_task","arguments":{"task":"child dropped","mode":"wait"}}}`,
		"Authorization", "Bearer "+token)
	rig.Contains(t, reply, "Result dropped.")
	r.Model.Open("hold")
	r.Settled(id)
	rig.Equal(t, "after a dropped reply", strings.Count(heard(r, id), "Result dropped."), 1)
}

func TestF15EachTaskHasItsOwnFinalResult(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fmt.Sprintf(`
rules:
  - {first: the child, input: task-notification, replies: [Final.]}
  - {first: the child, input: please fail, replies: [{error: {status: 400, message: broken on purpose}}]}
  - {first: the child, input: try again, replies: [Mended.]}
  - {first: the child, replies: [{agent: {gapGate: gap}, tools: [{shell: %q, background: true}]}, Interim.]}
  - {input: "tell (\\w+) (.*)", regexp: true, replies: [{tools: [{drover: task_send, args: {taskId: "{{1}}", message: "{{2}}"}}]}, Sent.]}
  - {input: Delegated task, replies: [Heard.]}
  - {replies: [{tools: [{drover: delegate_task, args: {task: the child}}]}, Sent.]}
`, pass("job")))
	id := r.Run("delegate", api.ModeFull)
	task := r.Await(id, "the child waits", func(t api.Thread) bool { return len(t.Tasks) > 0 && t.Tasks[0].Status == api.TaskWaiting }).Tasks[0]
	r.Model.Open("job")
	r.Await(task.ChildThreadID, "it is idle with no job", func(t api.Thread) bool { return len(t.Jobs) == 0 })
	rig.Equal(t, "ended in the gap", r.Thread(id).Tasks[0].Status.Ended(), false)
	r.Model.Open("gap")
	r.Settled(id)
	for _, message := range []string{"please fail", "try again"} {
		r.Send(id, "tell "+task.ID+" "+message)
		r.Settled(id)
	}
	tasks := r.Thread(id).Tasks
	rig.Equal(t, "tasks", len(tasks), 3)
	for i, want := range []string{"completed Final.", "failed", "completed Mended."} {
		rig.Contains(t, string(tasks[i].Status)+" "+tasks[i].Result, want)
		rig.Equal(t, "notifications of "+want, strings.Count(heard(r, id), tasks[i].ID), 1)
	}
	rig.Contains(t, tasks[1].Result, "broken on purpose")
}

// fanOut is a parent with n children that each wait at a gate named by their number. Child 3 fails.
func fanOut(n int) string {
	var tools []string
	for i := range n {
		tools = append(tools, fmt.Sprintf("{drover: delegate_task, args: {task: child %d}}", i))
	}
	return `
rules:
  - {first: child 3, replies: [{gate: "3", error: {status: 400, message: Result 3.}}]}
  - {first: "child (\\d)", regexp: true, replies: [{gate: "{{1}}", text: "Result {{1}}."}]}
  - {input: Result 0., replies: [{gate: busy, text: Heard.}]}
  - {input: Delegated task, replies: [Heard.]}
  - {replies: [{tools: [` + strings.Join(tools, ", ") + `]}, Sent.]}
`
}

func TestF16EveryWaveOfChildrenWakesTheParent(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fanOut(8))
	id := r.Run("delegate", "")
	r.Status(id, api.ThreadWaiting)
	r.Model.Open("0")
	r.Model.AwaitGate("busy")
	for _, gate := range []string{"1", "2", "3"} {
		r.Model.Open(gate)
	}
	r.Await(id, "four have ended", tasksEnded(4))
	r.Model.Open("busy")
	rig.Contains(t, prompt(r, "Result 1.").Input(), "Result 2.", "Result 3.") // results that wait together go together
	for i := 4; i < 8; i++ {
		r.Model.Open(fmt.Sprint(i))
		r.Await(id, "another has ended", tasksEnded(i+1))
	}
	thread := r.Settled(id)
	for i := range 8 {
		rig.Equal(t, fmt.Sprint("outcomes of child ", i), strings.Count(heard(r, id), fmt.Sprintf("Result %d.", i)), 1)
	}
	rig.Equal(t, "the failed one", thread.Tasks[3].Status, api.TaskFailed)
	rig.Equal(t, "the parent was interrupted", strings.Contains(fmt.Sprint(rig.Runs(thread)), "interrupted"), false)
}

func TestF16AStopGoesDownTheTreeAndIsNotUndone(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fanOut(2))
	id := r.Run("delegate", "")
	r.Status(id, api.ThreadWaiting)
	r.Model.AwaitGate("1")
	r.Do("stop", id)
	thread := r.Settled(id)
	rig.Equal(t, "after the stop", []any{len(thread.Runs), thread.Held, len(thread.Inbox), thread.Tasks[1].Status}, []any{1, true, 2, api.TaskCancelled})
	rig.Equal(t, "the child", rig.Runs(r.Thread(thread.Tasks[1].ChildThreadID)), []string{"task:interrupted"})
	r.Do("resume", id)
	r.Settled(id)
	rig.Equal(t, "once released", strings.Count(heard(r, id), "cancelled"), 2)
}

func TestF17ChildrenGoOnWithoutTheHub(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fanOut(3))
	id := r.Run("delegate", "")
	for _, gate := range []string{"0", "1", "2"} {
		r.Model.AwaitGate(gate)
	}
	before, _ := started(r)
	r.Kill(home.Hub)
	r.Model.Open("1")
	r.Do("up")
	r.Await(id, "one has ended", tasksEnded(1))
	for _, gate := range []string{"0", "2", "busy"} {
		r.Model.Open(gate)
	}
	r.Settled(id)
	after, _ := started(r)
	rig.Equal(t, "processes", []any{len(after), living(after)}, []any{4, before})
	for i := range 3 {
		rig.Equal(t, fmt.Sprint("outcomes of child ", i), strings.Count(heard(r, id), fmt.Sprintf("Result %d.", i)), 1)
	}
}

func TestADeepTreeWorksWithOneSlot(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {first: the leaf, replies: [{tools: [{shell: "cat draft.txt > copy.txt"}]}, Copied.]}
  - {first: the middle, replies: [{tools: [{drover: delegate_task, args: {task: the leaf, mode: wait}}]}, "{{result.result}}"]}
  - replies:
      - tools: [{write: {path: draft.txt, content: uncommitted}}, {drover: delegate_task, args: {task: the middle, mode: wait, isolation: worktree}}]
      - "{{result.result}} {{result.branch}}"
`)
	r.Set("maxAgents: 1")
	id := r.Run("the root", "")
	request := r.Asked(id)
	rig.Equal(t, "the leaf's request blocks the root", []any{request.ThreadID != id, r.Thread(id).Status}, []any{true, api.ThreadBlocked})
	r.Answer(request.ID, api.Allow)
	thread := r.Settled(id)
	branch := thread.Tasks[0].Branch
	rig.Equal(t, "result", thread.Result, "Copied. "+branch)
	rig.Equal(t, "the child's branch", testkit.Git(t, r.Repo, "show", branch+":copy.txt"), "uncommitted")
	rig.Equal(t, "the parent's folder", testkit.Git(t, thread.Cwd, "status", "--short"), "?? draft.txt")
}

func TestAParentThatHasNarrowedCannotSteerAWiderRun(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {first: the child, input: make a file, replies: [{tools: [{shell: touch made.txt}]}, Tried.]}
  - {first: the child, replies: [{gate: child, text: Done.}]}
  - {input: "tell (\\w+)", regexp: true, replies: [{tools: [{drover: task_send, args: {taskId: "{{1}}", message: make a file}}]}, Told.]}
  - {input: Delegated task, replies: [Heard.]}
  - {replies: [{tools: [{drover: delegate_task, args: {task: the child}}]}, Sent.]}
`)
	id := r.Run("delegate", api.ModeFull)
	r.Model.AwaitGate("child")
	r.SendMessage(id, api.NewMessage{Text: "tell " + r.Thread(id).Tasks[0].ID, Choice: api.Choice{Mode: api.ModePlan}})
	r.Said(id, "Told.")
	r.Model.Open("child")
	r.Answer(r.Asked(id).ID, api.Deny) // in full it would not have asked
	rig.Equal(t, "the task and the changes", []string{r.Settled(id).Tasks[0].Result, r.Do("diff", id)}, []string{"Tried.", ""})
}

func TestAChildThatCannotHaveItsOwnWorktreeFails(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: [{tools: [{drover: delegate_task, args: {task: edit, mode: wait, isolation: worktree}}]}, "{{result}}"]}]`)
	id := r.Create(api.NewThread{Cwd: testkit.Dir(t), NewMessage: api.NewMessage{Text: "delegate"}})
	rig.Contains(t, r.Settled(id).Result, `"status":"failed"`, "cannot make the worktree")
}
