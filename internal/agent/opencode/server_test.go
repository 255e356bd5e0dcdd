package opencode

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

func serverOf(th *conformance.Thread) *server { return th.Session.(*session).server }

func checkPassword(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules:
- {input: WHO, replies: [{tools: [{shell: "env"}]}, Done.]}
- {input: DELEGATE, replies: [{tools: [{subagent: WHO}]}, Done.]}`)
	for _, prompt := range []string{"WHO", "DELEGATE"} {
		env := th.Say(prompt, "Done.").Tool(api.ActionCommand).Text
		th.Expect(strings.Contains(env, home.ThreadVariable+"="+th.ID+"\n"), "%s: the command has %s", prompt, env)
		th.Expect(!strings.Contains(env, serverOf(th).client.password), "a fact holds the server's password")
		th.Expect(s.Name == one.Name || !strings.Contains(env, "PASSWORD"), "a command has the password of a server that threads share")
	}
	stranger := serverOf(th).client
	stranger.password = "wrong"
	refused, _ := errors.AsType[refusal](stranger.get(th.Context(), "/api/session", nil))
	th.Expect(refused.status == http.StatusUnauthorized, "without the password: %+v", refused)
}

func checkOwnServer(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules: [{replies: [Unused.]}]`)
	th.Must(th.Apply())
	other, err := s.Driver.(driver).lease(th.Context(), agent.Spec{Program: th.Session.(*session).spec.Program, Cwd: testkit.Dir(t)}, nil)
	th.Must(err)
	defer other.Close()
	th.Expect(other.server != serverOf(th), "a thread in another folder got the same server")
}

func checkSharedServer(t *testing.T, s conformance.Subject) {
	stays := conformance.Borrow(t, s, api.ModeFull, `rules:
- {input: CALL, replies: [{tools: [{drover: list_agents}]}, "{{result}}"]}
- {input: WHO, replies: [{tools: [{shell: "printenv DROVER_THREAD"}]}, "{{result}}"]}
- {input: SERVE, replies: [{tools: [{shell: "tail -f /dev/null > server", background: true}]}, {gate: never}]}`)
	elsewhere := *stays.Lab
	elsewhere.Cwd = filepath.Join(testkit.Dir(t), "a 100% é+dir")
	stays.Must(os.Mkdir(elsewhere.Cwd, 0o700))
	leaves := elsewhere.Thread(api.ModeFull)
	leaves.Tools = elsewhere.ServeTools("leaving")[0]
	stays.Say("CALL", "caller shared")
	leaves.Say("CALL", "caller leaving")
	shared := serverOf(stays)
	stays.Expect(shared == serverOf(leaves), "threads in two folders have a server each")
	for _, th := range []*conformance.Thread{stays, leaves} {
		said := th.Send("WHO").Ended().Result
		th.Expect(strings.Contains(said, th.ID), "a command of %s belongs to %s", th.ID, said)
	}

	started, ended := elsewhere.Pipe("server")
	leaves.Start(agent.Prompt{Text: "SERVE"})
	started()
	leaves.Close()
	ended()
	stays.Say("CALL", "caller shared")
	leaves.Tools = agent.Tools{}
	result := leaves.Send("CALL").Ended().Result
	stays.Expect(!strings.Contains(result, "caller"), "a closed thread's token still works: %s", result)
	stays.Expect(shared == serverOf(stays) && shared == serverOf(leaves), "closing one thread harmed the other")
}

func checkKilledServer(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules:
- {input: NEXT, replies: [I remember.]}
- {input: WORK, replies: [{tools: [{shell: "tail -f /dev/null > work"}]}]}`)
	started, ended := th.Pipe("work")
	th.Start(agent.Prompt{Text: "WORK"})
	started()
	th.Must(syscall.Kill(serverOf(th).process.PID(), syscall.SIGKILL))
	<-th.Session.Done()
	ended()
	err := th.Session.Err()
	th.Expect(err != nil && strings.Contains(err.Error(), "killed"), "it went with %v", err)
	th.Close()
	th.Say("NEXT", "I remember.")
	th.Expect(th.Recalls("NEXT", "WORK"), "it lost the conversation")
}

func checkUnknownEvents(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeEdits, `rules: [{input: NEXT, replies: [Fine.]}, {replies: [{gate: never}]}]`)
	th.Start(agent.Prompt{Text: "HOLD"})
	th.Model.AwaitGate("never")
	own := th.Session.(*session)
	own.server.route([]byte("not JSON"))
	own.handle(event{kind: "from.the.future", from: own.id, data: []byte(`{}`)})
	if s.Name == one.Name { // in 2.x each kind of item has events of its own
		own.handle(event{kind: "message.updated", from: own.id, data: []byte(`{"info": {"id": "m", "role": "assistant"}}`)})
		own.handle(event{kind: "message.part.updated", from: own.id, data: []byte(`{"part": {"messageID": "m", "type": "hologram"}}`)})
		th.Await("the unknown item", func(f link.Fact) bool { return f.Item != nil && strings.Contains(f.Item.Title, "hologram") })
	}
	own.handle(event{kind: "permission.asked", from: own.id, data: []byte(`{"id": 7}`)})
	facts := th.Finish()
	th.Expect(facts.Ended().Status == api.RunFailed && strings.Contains(facts.Ended().Error, "Update Drover"), "it ended as %+v", facts.Ended())
	th.Expect(!facts.Has(func(f link.Fact) bool { return f.Asked != nil }), "it asked %+v", facts.Requests())
	th.Say("NEXT", "Fine.")
}

func TestProbeWithNoProvider(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		l := conformance.NewLab(t, s, `rules: [{replies: [Unused.]}]`)
		testkit.WriteFiles(t, l.Agent.Home, map[string]string{".config/opencode/opencode.json": `{"enabled_providers": ["anthropic"]}`})
		info, err := s.Driver.Probe(l.Context(), l.Program)
		l.Expect(err == nil && strings.Contains(info.Problem, "opencode auth login"), "Probe says %+v, %v", info, err)
	})
}

func TestProgramsThatCannotWork(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"":                     "npm install -g opencode-ai",
		"echo 1.2.3":           "OpenCode 1.2.3 is too old",
		"echo opencode v2.0.1": "opencode upgrade",
		"echo Something else":  `does not seem to be OpenCode: to --version it said "Something else"`,
		`[ $1 = --version ] && echo 1.18.18 || { echo no disk >&2; exit 3; }`: "exit status 3: no disk",
	} {
		l := conformance.NewLab(t, one, `rules: [{replies: [Unused.]}]`)
		if l.Program.Command = []string{"/bin/sh", "-c", script, "opencode"}; script == "" {
			l.Program.Command = []string{filepath.Join(l.Cwd, "missing")}
		}
		err := l.Thread(api.ModeEdits).Apply()
		l.Expect(err != nil && strings.Contains(err.Error(), want), "%q: Start says %v", script, err)
		info, err := one.Driver.Probe(l.Context(), l.Program)
		l.Expect(strings.Contains(info.Problem, want) || err != nil && strings.Contains(err.Error(), want), "%q: Probe says %+v, %v", script, info, err)
	}
}
