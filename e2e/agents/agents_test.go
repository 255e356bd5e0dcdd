package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/testkit"
)

// script matches the end of each prompt, since the history that leads one can hold any of the others.
const script = `rules:
- {regexp: true, input: 'SAY (\S+)\s*$', replies: ["said {{1}}"]}
- {regexp: true, input: 'STREAM (\w+)\s*$', replies: [{chunks: ["Half, ", {gate: stream, text: "and whole."}]}]}
- {regexp: true, input: 'RUN (\w+)\s*$', replies: [{tools: [{shell: "mkdir made"}]}, Made.]}
- regexp: true
  input: 'DELEGATE (\w+) (\w+)\s*$'
  replies: [{tools: [{drover: delegate_task, args: {task: "WORK {{2}}", target: {agent: "{{1}}"}, isolation: worktree}}]}, Delegated.]
- {regexp: true, input: 'RESULT of (\w+)', replies: ["heard from {{1}}"]}
- {regexp: true, input: 'WORK (\w+)\s*$', replies: [{gate: "{{1}}", text: "RESULT of {{1}}"}]}
` + usageRules

// helper is the agent at the other end of each task and move. It is Claude Code, which starts the fastest.
const helper = "helper"

// team is one thread on each agent. Agents take seconds to start, so those threads serve every feature.
type team struct {
	*rig.Rig
	threads map[string]string // by the agent's name
}

// each runs a check on the thread of every agent.
func (tm team) each(t *testing.T, check func(r *rig.Rig, s subject, id string)) {
	for _, s := range subjects {
		t.Run(s.column, func(t *testing.T) { check(within(t, tm.Rig), s, tm.threads[s.name]) })
	}
}

func TestEveryAgent(t *testing.T) {
	t.Parallel()
	tm := team{rig.New(t, script), map[string]string{}}
	tm.Set("maxAgents: 16")
	tm.Add(helper, claude.driver, claude.setUp(t, tm.Model.URL))
	var columns []string
	for _, s := range subjects {
		a := s.setUp(t, tm.Model.URL)
		if s.name == opencode1.name {
			self, _ := os.Executable()
			a.Command = append([]string{self, holdListArg, tm.Model.URL}, a.Command...)
		}
		tm.Add(s.name, s.driver, a)
		columns = append(columns, s.column)
	}
	rig.Equal(t, "the agents in docs/support.md", conformance.Documented(t), columns)
	tm.API()

	checks := map[conformance.Feature]func(*testing.T){
		conformance.Child: tm.checkChild, conformance.Parent: tm.checkParent, conformance.Queue: tm.checkQueue,
		conformance.HubRestart: tm.checkHubRestart, conformance.Move: tm.checkMove,
	}
	for _, feature := range conformance.System {
		if !t.Run(string(feature), checks[feature]) {
			return // the threads are in no known state
		}
		if feature == conformance.Child {
			t.Run("Usage", tm.checkUsage)
		}
	}
}

// delegate has a thread give an agent a task, and checks that it hears the result once. It returns the child.
func delegate(r *rig.Rig, parent, agent, task string) string {
	r.T.Helper()
	before := len(r.Thread(parent).Runs)
	r.Send(parent, fmt.Sprintf("DELEGATE %s %s", agent, task))
	waiting := r.Await(parent, "it has delegated", func(t api.Thread) bool { return len(t.Runs) > before && t.Runs[before].EndedAt != nil })
	rig.Equal(r.T, "while the child works", []any{waiting.Status, waiting.Result}, []any{api.ThreadWaiting, "Delegated."})
	r.Model.Open(task)
	thread := r.Settled(parent)
	ended := thread.Tasks[len(thread.Tasks)-1]
	rig.Equal(r.T, "the task", []any{ended.Agent, ended.Status, ended.Result}, []any{agent, api.TaskCompleted, "RESULT of " + task})
	rig.Equal(r.T, "the parent", []any{rig.Runs(thread)[before:], thread.Result}, []any{[]string{"user:completed", "task:completed"}, "heard from " + task})
	return ended.ChildThreadID
}

// checkChild makes the team's threads.
func (tm team) checkChild(t *testing.T) {
	parent := tm.Create(api.NewThread{NewMessage: api.NewMessage{Choice: api.Choice{Mode: api.ModeEdits}}})
	tm.each(t, func(r *rig.Rig, s subject, _ string) {
		tm.threads[s.name] = delegate(r, parent, s.name, "first_"+s.name)
	})
}

func (tm team) checkParent(t *testing.T) {
	tm.each(t, func(r *rig.Rig, s subject, id string) {
		child := r.Thread(delegate(r, id, helper, "errand_"+s.name))
		rig.Equal(r.T, "the child's parent and mode", []any{*child.ParentID, child.Mode}, []any{id, api.ModeEdits})
	})
}

func (tm team) checkQueue(t *testing.T) {
	tm.each(t, func(r *rig.Rig, s subject, id string) {
		gate := "busy_" + s.name
		r.Send(id, "WORK "+gate)
		r.Model.AwaitGate(gate)
		r.Send(id, "SAY second")
		// An ACP agent cannot be steered, so the nearest thing is a run of its own.
		r.SendMessage(id, api.NewMessage{Text: "SAY third", Steer: s.driver == "acp"})
		rig.Equal(r.T, "the inbox", len(r.Thread(id).Inbox), 2)
		r.Model.Open(gate)
		rig.Equal(r.T, "the results", lastResults(r.Settled(id), 3), []string{"RESULT of " + gate, "said second", "said third"})
	})
}

func lastResults(thread api.Thread, n int) (results []string) {
	for _, run := range thread.Runs[len(thread.Runs)-n:] {
		results = append(results, run.Result)
	}
	return results
}

// calls counts the model calls that answered a prompt.
func calls(r *rig.Rig, prompt string) int {
	return len(slices.DeleteFunc(r.Model.Journal(), func(e stub.Entry) bool { return e.Aside || strings.TrimSpace(e.Input()) != prompt }))
}

// checkHubRestart kills the hub once while every agent streams, and once while every agent waits for an approval.
func (tm team) checkHubRestart(t *testing.T) {
	r := within(t, tm.Rig)
	for name, id := range tm.threads {
		r.Send(id, "STREAM "+name)
		r.Send(id, "RUN "+name)
		r.Said(id, "Half,")
	}
	r.Kill(home.Hub)
	r.Model.Open("stream")
	r.Do("up")

	open := map[string]string{}
	for name, id := range tm.threads {
		open[name] = r.Asked(id).ID
	}
	r.Crash()

	tm.each(t, func(r *rig.Rig, s subject, id string) {
		thread := r.Thread(id)
		made := filepath.Join(thread.Cwd, "made")
		_, err := os.Stat(made)
		rig.Equal(r.T, "the request, and that it holds the command back", []any{len(thread.Requests), r.Asked(id).ID, os.IsNotExist(err)}, []any{1, open[s.name], true})
		r.Answer(open[s.name], api.Allow)
		rig.Equal(r.T, "the results", lastResults(r.Settled(id), 2), []string{"Half, and whole.", "Made."})
		_, err = os.Stat(made)
		r.Must(err)
		messages := r.Texts(id, api.ItemMessage, "")
		rig.Equal(r.T, "the last messages", messages[len(messages)-3:], []string{"said third", "Half, and whole.", "Made."})
		rig.Equal(r.T, "the model calls", []int{calls(r, "STREAM "+s.name), calls(r, "RUN "+s.name)}, []int{1, 2})
	})
}

// asked returns the model call whose prompt ends in the text.
func asked(r *rig.Rig, text string) *stub.Entry {
	return new(r.Model.Await(func(e stub.Entry) bool { return !e.Aside && strings.HasSuffix(strings.TrimSpace(e.Input()), text) }))
}

func (tm team) checkMove(t *testing.T) {
	tm.each(t, func(r *rig.Rig, s subject, id string) {
		away, back, early := "SAY away_"+s.name, "SAY back_"+s.name, "RESULT of first_"+s.name
		own := r.Thread(id).Continue
		rig.Equal(r.T, "the other agent's answer", r.Do("send", id, "--agent", helper, away), "said away_"+s.name+"\n")
		rig.Contains(r.T, asked(r, away).Input(), early, "Half, and whole.")
		rig.Contains(r.T, asked(r, away).Model, "claude") // a model that was chosen for one agent does not go to another

		rig.Equal(r.T, "its own answer", r.Do("send", id, "--agent", s.name, back), "said back_"+s.name+"\n")
		told, thread := asked(r, back), r.Thread(id)
		rig.Contains(r.T, told.Input(), "said away_"+s.name)
		rig.Contains(r.T, string(told.Body), early)
		// Gemini CLI loses a conversation that is resumed within its first minute, and is then told all the history.
		resumed := slices.Equal(thread.Continue, own)
		rig.Equal(r.T, "it resumed its own conversation", resumed || s.name == gemini.name, true)
		rig.Equal(r.T, "it was told what it had seen", strings.Contains(told.Input(), early), !resumed)
	})
}

func TestF18AnAgentWithoutMCPOverHTTPDelegates(t *testing.T) {
	t.Parallel()
	r := rig.New(t, script)
	a := gemini.setUp(t, r.Model.URL)
	// The real program, with the capability struck from what it says, and a record of what it is sent.
	const hide = `exec "$@" < <(tee "$HOME/input") > >(while IFS= read -r line; do printf '%s\n' "${line/'"http":true'/'"http":false'}"; done)`
	a.Command = append([]string{"/bin/bash", "-c", hide, "gemini"}, a.Command...)
	r.Add(gemini.name, gemini.driver, a)
	r.Add(helper, claude.driver, testkit.Scripted(t, r.Model.URL))
	delegate(r, r.Create(api.NewThread{}), helper, "errand")
	input, err := os.ReadFile(filepath.Join(a.Home, "input"))
	r.Must(err)
	rig.Contains(t, string(input), `"--token-file"`)
}

func TestBrokenAgentsSayWhyAndHarmNoOther(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, script)
	fake := func(script string) testkit.Agent { return testkit.Isolated(t, "/bin/sh", "-c", script) }
	broken := []struct {
		name, driver string
		agent        testkit.Agent
		says         string
	}{
		{"missing", "codex", testkit.Isolated(t, filepath.Join(r.Home, "absent")), "absent"},
		{"old", "opencode", fake("echo 1.2.3"), "OpenCode 1.2.3 is too old"},
		{"stranger", "acp", fake("read hello; echo Welcome"), "not its protocol: Welcome"},
		{"signed-out", "acp", fake(`read hello; echo '{"id":1,"result":{"protocolVersion":1}}'
			read open; echo '{"id":2,"error":{"code":-32000,"message":"Authentication required"}}'; read bye`), "is not signed in"},
	}
	for _, b := range broken {
		r.Add(b.name, b.driver, b.agent)
	}
	doctor := r.Try("doctor").Stdout
	for _, b := range broken {
		rig.Contains(t, doctor, b.says)
		r.Fails(1, []string{"run", "--here", "--agent", b.name, "SAY hello"}, b.says)
	}
	rig.Equal(t, "the sound agent's answer", r.Do("run", "--here", "SAY hello"), "said hello\n")
}
