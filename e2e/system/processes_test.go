package system_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestF8ChangingTheModelLeaksNoProcess(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, "rules: [{replies: [{agent: {stubborn: true}, text: Fine.}]}]")
	id := r.Create(api.NewThread{})
	for i := range 4 { // each change of Thinking takes a new process
		choice := api.Choice{Model: new("claude-haiku-4-5"), Options: map[string]string{"thinking": fmt.Sprint(i%2 == 0)}}
		r.SendMessage(id, api.NewMessage{Text: "go", Choice: choice})
		r.Settled(id)
		agents, children := started(r)
		rig.Equal(t, "agents", []int{len(agents), len(living(agents))}, []int{i + 1, 1})
		rig.Equal(t, "children", living(children), children[i:])
	}
}

func TestF9AnAgentWithAJobIsNotIdle(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fmt.Sprintf(`
rules:
  - {input: task-notification, replies: [The job is done.]}
  - {input: start a job, replies: [{tools: [{shell: %q, background: true}]}, Started.]}
  - {replies: ["First was {{first}}"]}
`, pass("job")))
	r.Set("idleTimeout: 1ms")
	busy := r.Run("start a job", api.ModeFull)
	r.Status(busy, api.ThreadWaiting)
	control := r.Run("control", "")
	r.Settled(control)
	agents, _ := started(r)
	r.Until("the idle agent is closed", func() bool { return !rig.Alive(agents[1]) })
	rig.Equal(t, "alive", living(agents), agents[:1])

	r.Model.Open("job")
	thread := r.Settled(busy)
	rig.Equal(t, "the thread with a job", []any{rig.Runs(thread), thread.Result}, []any{[]string{"user:completed", "agent:completed"}, "The job is done."})
	r.Send(control, "more")
	rig.Equal(t, "the resumed one", r.Settled(control).Result, "First was control")
}

func TestOneJobCanBeStopped(t *testing.T) {
	t.Parallel()
	r := rig.Claude(t, `
rules:
  - {input: task-notification, replies: [Seen.]}
  - {input: think, replies: [Thought.]}
  - {input: serve, replies: [{tools: [{shell: sleep 600, background: true}]}, Serving.]}
`)
	haiku := api.Choice{Model: new("claude-haiku-4-5"), Mode: api.ModeFull}
	id := r.Create(api.NewThread{NewMessage: api.NewMessage{Text: "serve", Choice: haiku}})
	job := r.Status(id, api.ThreadWaiting).Jobs[0]

	// R8: a change that takes a new process is refused at once, and leaves the job and the selection alone.
	r.Fails(1, []string{"send", id, "--option", "thinking=false", "think"}, "needs a new agent process", job.ID)
	thread := r.Thread(id)
	rig.Equal(t, "after the refusal", []any{thread.Jobs, len(thread.Options)}, []any{[]api.Job{job}, 0})
	rig.Equal(t, "the text is kept", r.Texts(id, api.ItemMessage, api.OriginUser), []string{"serve", "think"})

	rig.Contains(t, r.Do("show", id), job.ID)
	r.Do("stop", id, "--job", job.ID)
	rig.Equal(t, "held", r.Settled(id).Held, false)
	rig.Equal(t, "then it can change", r.Do("send", id, "--option", "thinking=false", "--option", "odd=1", "think"), "Thought.\n")
	rig.Contains(t, r.Do("show", id), "thinking", "odd")
}

func TestF10AnAgentThatOnlyTheUsersShellCanFind(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "rules: [{replies: [Found.]}]")
	agent, dir := testkit.Scripted(t, r.Model.URL), filepath.Join(r.Home, "private")
	testkit.WriteFiles(t, r.Home, map[string]string{
		"private/interpreter": "#!/bin/sh\nshift\nexec " + strings.Join(agent.Command, " ") + ` "$@"` + "\n",
		"agent":               "#!/usr/bin/env interpreter\n",
		".bash_profile":       ". ~/.bashrc\n",
		".bashrc":             "case $- in *i*) echo Welcome; PATH=/usr/bin:/bin:" + dir + ";; esac\n",
	})
	r.Must(os.Chmod(filepath.Join(dir, "interpreter"), 0o755))
	r.Must(os.Chmod(filepath.Join(r.Home, "agent"), 0o755))
	agent.Command = []string{filepath.Join(r.Home, "agent")}
	delete(agent.Env, "PATH")
	r.Add("scripted", "claude", agent)
	rig.Equal(t, "answer", r.Do("run", "hello"), "Found.\n")
	rig.Contains(t, r.Do("doctor"), dir)
}
