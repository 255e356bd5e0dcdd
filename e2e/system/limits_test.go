package system_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestF19TheMeterIsTheMainAgentsLastCall(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {first: look around, replies: [{text: Seen., usage: {prompt: 1200000, completion: 0}}]}
  - {input: begin, replies: [{text: Begun., usage: {prompt: 89000, completion: 1000}}]}
  - {input: subagent, replies: [{tools: [{subagent: {prompt: look around}}], usage: {prompt: 89000, completion: 1000}}, {gate: back, text: Back.}]}
  - {input: compact, replies: [{agent: {compactTo: 20000}, chunks: [{gate: compacted}, Small.]}]}
`)
	id := r.Run("begin", api.ModeFull)
	rig.Equal(t, "at first", r.Settled(id).Context.UsedTokens, 90_000)
	r.Send(id, "subagent")
	r.Model.AwaitGate("back")
	thread := r.Await(id, "the subagent has spent", func(t api.Thread) bool { return t.Spend.Subagents.InputTokens > 0 })
	rig.Equal(t, "meter and subagents", []int64{thread.Context.UsedTokens, thread.Spend.Subagents.InputTokens}, []int64{90_000, 1_200_000})
	r.Model.Open("back")
	r.Send(id, "compact")
	r.Await(id, "the meter falls", func(t api.Thread) bool { return t.Context.UsedTokens == 20_000 })
	r.Model.Open("compacted")
	spent := r.Settled(id).Spend.Total()
	rig.Equal(t, "drover usage", rig.Decode[api.Usage](t, r.Do("usage", "--json")).Total.Tokens, spent.Tokens)
}

func TestF20AUsageLimitIsAPause(t *testing.T) {
	t.Parallel()
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	r := rig.Scripted(t, fmt.Sprintf(`
rules:
  - {input: was paused, replies: [Continued.]}
  - {input: Delegated task, replies: [Heard.]}
  - {input: with an event, replies: [{agent: {limit: {resetsAt: %d}}}]}
  - {input: only an error, replies: [{agent: {limit: {resetsAt: %[1]d, errorOnly: true}}}]}
  - {input: not found, replies: [{error: {status: 404, message: no such model}}]}
  - {input: delegate, replies: [{tools: [{drover: delegate_task, args: {task: with an event}}]}, Sent.]}
  - {replies: ["Got {{input}}"]}
`, reset.Unix()))
	var ids []string
	for _, form := range []string{"with an event", "only an error"} {
		id := r.Run(form, "")
		r.Send(id, "A")
		r.Send(id, "B")
		r.Status(id, api.ThreadLimited)
		ids = append(ids, id)
	}
	parent := r.Run("delegate", "")
	child := r.Await(parent, "it delegates", func(t api.Thread) bool { return len(t.Tasks) > 0 }).Tasks[0].ChildThreadID
	r.Status(child, api.ThreadLimited)
	rig.Equal(t, "a 404", rig.Runs(r.Settled(r.Run("not found", ""))), []string{"user:failed"})
	r.Crash()

	rig.Equal(t, "the reset", r.Thread(ids[0]).Limit.Until.Equal(reset), true)
	rig.Contains(t, r.Do("show", ids[0]), "limited")
	rig.Equal(t, "quota windows", len(rig.Decode[[]api.Agent](t, r.Do("agents", "--json"))[0].Quota), 1)
	for _, id := range ids {
		thread := r.Thread(id)
		rig.Equal(t, "after a restart", []any{thread.Status, thread.Limit.Until != nil, len(thread.Runs)}, []any{api.ThreadLimited, true, 1})
		r.Do("resume", id)
		r.Settled(id)
		got := answers(r, id)
		rig.Equal(t, "answers", got[len(got)-3:], []string{"Continued.", "Got A", "Got B"})
	}
	stopped := r.Run("with an event", "")
	r.Status(stopped, api.ThreadLimited)
	r.Do("stop", stopped)
	r.Do("resume", stopped)
	rig.Equal(t, "a stop keeps the cut work", r.Settled(stopped).Result, "Continued.")

	rig.Equal(t, "the parent has heard", heard(r, parent), "")
	r.Do("resume", parent)
	rig.Equal(t, "the task", r.Settled(parent).Tasks[0].Result, "Continued.")
}

func TestALimitMovesAThreadToTheAgentThatTheConfigNames(t *testing.T) {
	t.Parallel()
	r := rig.New(t, `
rules:
  - {input: take over, replies: [Taken over.]}
  - {input: the colour is teal, replies: [Noted.]}
  - {input: work, replies: [{agent: {limit: {}}}]}
`)
	r.Add("scripted", "claude", testkit.Scripted(t, r.Model.URL), "onLimit: [spare]")
	r.Add("spare", "claude", testkit.Scripted(t, r.Model.URL))
	id := r.Run("the colour is teal", "")
	r.Send(id, "work")
	thread := r.Settled(id)
	rig.Equal(t, "the thread", []any{thread.Agent, thread.Result, rig.Runs(thread)},
		[]any{"spare", "Taken over.", []string{"user:completed", "user:failed", "recovery:completed"}})
	rig.Contains(t, prompt(r, "take over").Input(), "the colour is teal")
}

func TestABudgetPausesTheWholeTree(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: Delegated task, replies: [Heard.]}
  - {first: the child, input: budget again, replies: [Finished.]}
  - {first: the child, replies: [{gate: spend, tools: [{read: notes.txt}], usage: {prompt: 5000}}, {gate: never}]}
  - {replies: [{tools: [{drover: delegate_task, args: {task: the child}}]}, Sent.]}
`)
	id := r.Create(api.NewThread{NewMessage: api.NewMessage{Text: "delegate", Budget: &api.Budget{Tokens: 4000}}})
	child := r.Status(id, api.ThreadWaiting).Tasks[0].ChildThreadID
	r.Model.Open("spend")
	r.Status(child, api.ThreadLimited)
	r.Fails(1, []string{"wait", id}, "--budget")
	rig.Equal(t, "the parent has heard", heard(r, id), "")
	r.Do("resume", id, "--budget", "none")
	rig.Equal(t, "the task", r.Settled(id).Tasks[0].Result, "Finished.")
}
