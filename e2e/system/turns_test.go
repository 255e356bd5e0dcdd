package system_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestF1StopEndsTheRunWhateverTheAgentDoes(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: abort, replies: [{agent: {onInterrupt: abort}, chunks: [Begun, {gate: never}]}]}
  - {input: wrongTurn, replies: [{agent: {onInterrupt: wrongTurn}, chunks: [Begun, {gate: never}]}]}
  - {input: silence, replies: [{agent: {onInterrupt: silence}, chunks: [Begun, {gate: never}]}]}
  - {input: next, replies: [Next.]}
`)
	r.Set("stopGrace: 200ms")
	var threads []api.Thread
	for _, how := range []string{"abort", "wrongTurn", "silence"} {
		id := r.Run(how, "")
		r.Said(id, "Begun")
		_, err := r.API().Stop(r.Ctx(), id)
		r.Must(err)
		rig.Equal(t, how, rig.Runs(r.Settled(id)), []string{"user:interrupted"})
		r.Send(id, "next")
		threads = append(threads, r.Settled(id))
		rig.Equal(t, how+", then a message", answers(r, id), []string{"Begun", "Next."})
	}
	r.Do("restart")
	for _, before := range threads {
		after := r.Thread(before.ID)
		after.Seq = before.Seq
		rig.Equal(t, "after a restart", after, before)
	}
}

func TestF2ARequestNeverOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	script := "rules:\n  - {input: next, replies: [Next.]}\n"
	for _, how := range []string{"exit", "withdraw", "fail", "stays"} {
		cue := fmt.Sprintf("{onRequest: %s, requestGate: %[1]s}", how)
		if how == "stays" {
			cue = "{}"
		}
		script += fmt.Sprintf("  - {input: %s, replies: [{agent: %s, tools: [{ask: {question: Which, options: [a, b]}}]}, \"Heard {{result}}\"]}\n", how, cue)
	}
	r := rig.Scripted(t, script)
	for _, how := range []string{"exit", "withdraw", "fail"} {
		id := r.Run(how, "")
		request := r.Asked(id)
		r.Model.Open(how)
		r.Settled(id)
		closed, err := r.API().Request(r.Ctx(), request.ID)
		r.Must(err)
		rig.Equal(t, how, closed.Status, api.RequestExpired)
		_, err = r.API().Answer(r.Ctx(), request.ID, api.Answer{Text: "a"})
		rig.Equal(t, "a late answer is refused", api.HasStatus(err, http.StatusConflict), true)
		r.Send(id, "next")
		rig.Equal(t, how+", then a message", r.Settled(id).Result, "Next.")
	}
	id := r.Run("stays", "")
	request := r.Asked(id)
	r.Crash()
	r.Do("answer", request.ID, "the second one")
	rig.Contains(t, r.Settled(id).Result, "the second one")
	open, err := r.API().Requests(r.Ctx())
	r.Must(err)
	rig.Equal(t, "open requests", len(open.Requests), 0)
}

func TestF3TheCompleteMessageIsTheAnswerEverywhere(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: Delegated task, replies: [Noted.]}
  - {input: one delta, replies: [{agent: {deltas: 1, skipBlockStop: true}, chunks: [The, " whole", " answer."]}]}
  - {input: no delta, replies: [{agent: {deltas: 0, skipBlockStop: true}, chunks: [All, " of", " it."]}]}
  - {input: delegate, replies: [{tools: [{drover: delegate_task, args: {task: one delta}}]}, Sent.]}
  - {replies: [Fine.]}
`)
	id := r.Create(api.NewThread{Here: true})
	for range 12 {
		r.Send(id, "normal")
	}
	rig.Equal(t, "the CLI", r.Do("send", id, "one delta"), "The whole answer.\n")
	rig.Equal(t, "the CLI", r.Do("send", id, "no delta"), "All of it.\n")
	rig.Equal(t, "the timeline", answers(r, id)[11:], []string{"Fine.", "The whole answer.", "All of it."})
	r.Send(id, "delegate")
	rig.Equal(t, "the task", r.Settled(id).Tasks[0].Result, "The whole answer.")
	rig.Equal(t, "the parent", strings.Count(prompt(r, "Delegated task").Input(), "The whole answer."), 1)
}

func TestF4ARetryMakesNothingTwice(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: Delegated task, replies: [Noted.]}
  - {input: the child, replies: [Child.]}
  - input: second
    replies:
      - tools: [{drover: delegate_task, args: {task: the child, clientRequestId: same}}]
      - {gate: again, tools: [{drover: delegate_task, args: {task: the child, clientRequestId: same}}]}
      - Sent.
  - {replies: [Fine.]}
`, "--start-gate=start")
	post := func(path, key, body string) (int, string) {
		return call(r, "POST", "/api/v1"+path, body, "Idempotency-Key", key, "Authorization", "Bearer "+r.API().Endpoint().Token)
	}
	var ids, receipts []string
	for try := range 3 {
		if try == 2 {
			r.Crash()
		}
		_, thread := post("/threads", "create", fmt.Sprintf(`{"cwd": %q, "text": "first"}`, r.Repo))
		ids = append(ids, rig.Decode[api.Thread](t, thread).ID)
		_, receipt := post("/threads/"+ids[0]+"/messages", "send", `{"text": "second"}`)
		receipts = append(receipts, receipt)
		r.Model.AwaitGate("start")
	}
	rig.Equal(t, "distinct replies", []int{len(slices.Compact(ids)), len(slices.Compact(receipts))}, []int{1, 1})
	status, _ := post("/threads/"+ids[0]+"/messages", "send", `{"text": "another"}`)
	rig.Equal(t, "the same id with another body", status, http.StatusConflict)

	r.Model.Open("start")
	r.Model.AwaitGate("again")
	r.Crash()
	r.Model.Open("again")
	rig.Equal(t, "tasks", len(r.Settled(ids[0]).Tasks), 1)
	rig.Equal(t, "deliveries", []int{asked(r, "first"), asked(r, "second"), asked(r, "the child")}, []int{1, 1, 1})
	rig.Equal(t, "worktrees, the user's included", strings.Count(testkit.Git(t, r.Repo, "worktree", "list")+"\n", "\n"), 2)
}

func TestF6LargeOutputLeavesPagesSmall(t *testing.T) {
	t.Parallel()
	// The adapter's own test has the full sizes. These pass every buffer on the way to a client.
	r := rig.Scripted(t, `
rules:
  - input: flood
    replies:
      - {agent: {outputBytes: 65536}, tools: [{read: notes.txt}]}
      - {agent: {outputBytes: 3000000, images: 2, stderrBytes: 1000000}, tools: [{read: notes.txt}]}
      - Done.
`)
	id := r.Run("flood", "")
	rig.Equal(t, "result", r.Settled(id).Result, "Done.")
	_, page := call(r, "GET", "/api/v1/threads/"+id+"/items", "", "Authorization", "Bearer "+r.API().Endpoint().Token)
	if len(page) > 4000 {
		t.Fatalf("the page has %d bytes", len(page))
	}
	tools := slices.DeleteFunc(r.Items(id), func(item api.Item) bool { return item.Kind != api.ItemTool })
	for i, least := range []int{65536, 3000000} {
		body, err := r.API().Blob(r.Ctx(), tools[i].Blob)
		r.Must(err)
		if len(body) != tools[i].Size || len(body) < least {
			t.Fatalf("the body has %d bytes, and its item says %d", len(body), tools[i].Size)
		}
	}
}

func TestF7UnknownFramesAndALostConversation(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: what was, replies: [It was teal.]}
  - input: the colour is teal
    replies:
      - text: Noted.
        agent:
          emit:
            - '{"type":"novel","new":1}'
            - '{"type":"control_request","request_id":"odd","request":{"subtype":"launch_missiles"}}'
            - not json
`, "--forget")
	r.Set("idleTimeout: 1ms")
	id := r.Run("the colour is teal", "")
	rig.Equal(t, "result", r.Settled(id).Result, "Noted.")
	agents, _ := started(r)
	r.Until("the idle agent is closed", func() bool { return len(living(agents)) == 0 })
	var reply string
	for _, record := range r.Agents["scripted"].Records(t) {
		if strings.Contains(string(record.Frame), `"odd"`) {
			reply = string(record.Frame)
		}
	}
	rig.Contains(t, reply, `"subtype":"error"`)

	r.Send(id, "what was the colour?")
	rig.Equal(t, "result", r.Settled(id).Result, "It was teal.")
	rig.Contains(t, strings.Join(r.Texts(id, api.ItemNotice, ""), "\n"), "starts a fresh one")
	rig.Contains(t, prompt(r, "what was").Input(), "the colour is teal", "Noted.")
}
