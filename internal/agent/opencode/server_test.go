package opencode

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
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

// elsewhere starts a thread in a folder of its own, with the environment that the runner would give it.
func elsewhere(l *conformance.Lab, name string, tools agent.Tools) (*conformance.Thread, *conformance.Lab) {
	own := &conformance.Lab{T: l.T, Subject: l.Subject, Model: l.Model, Program: l.Program, Cwd: filepath.Join(testkit.Dir(l.T), "a 100% é+dir")}
	l.Must(os.Mkdir(own.Cwd, 0o700))
	own.Program.Env = append(slices.Clone(l.Program.Env), home.ThreadVariable+"="+name)
	th := own.Thread(api.ModeFull)
	th.Tools = tools
	l.Must(th.Apply())
	return th, own
}

func serverOf(th *conformance.Thread) *server { return th.Session.(*session).server }

func TestThreadsShareAServerOnlyWhereItIsSafe(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		l := conformance.NewLab(t, s, `rules:
- {input: CALL, replies: [{tools: [{drover: list_agents}]}, "{{result}}"]}
- {input: WHO, replies: [{tools: [{shell: "env"}]}, "{{result}}"]}
- {input: DELEGATE, replies: [{tools: [{subagent: WHO}]}, "{{result}}"]}
- {input: SERVE, replies: [{tools: [{shell: "tail -f /dev/null > server", background: true}]}, {gate: never}]}`)
		tools := l.ServeTools("a", "b")
		a, folder := elsewhere(l, "a", tools[0])
		b, _ := elsewhere(l, "b", tools[1])
		stranger := serverOf(a).client
		stranger.password = "wrong"
		refused, _ := errors.AsType[refusal](stranger.get(l.Context(), "/api/session", nil))
		l.Expect(refused.status == http.StatusUnauthorized, "without the password: %+v", refused)
		shared := serverOf(a) == serverOf(b)
		l.Expect(shared == (s.Name == two.Name), "they share a server: %t", shared)
		for name, th := range map[string]*conformance.Thread{"a": a, "b": b} {
			th.Say("CALL", "caller "+name)
			for _, prompt := range []string{"WHO", "DELEGATE"} {
				env := th.Send(prompt).Tool(api.ActionCommand).Text
				l.Expect(strings.Contains(env, home.ThreadVariable+"="+name+"\n"), "%s: thread %s's command has %s", prompt, name, env)
				l.Expect(!strings.Contains(env, serverOf(th).client.password), "a fact holds the server's password")
				l.Expect(!shared || !strings.Contains(env, "PASSWORD"), "a command has the shared server's password")
			}
		}

		started, ended := folder.Pipe("server")
		a.Start(agent.Prompt{Text: "SERVE"})
		started()
		a.Close()
		ended()
		b.Say("CALL", "caller b")
		a.Tools = agent.Tools{}
		result := a.Send("CALL").Ended().Result
		l.Expect(!strings.Contains(result, "caller"), "a closed thread's token still works: %s", result)
		l.Expect(b.Starts == 1 && shared == (serverOf(a) == serverOf(b)), "closing one thread harmed the other")
	})
}

func TestResumeAfterTheServerWasKilled(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		l := conformance.NewLab(t, s, `rules:
- {first: WORK, input: NEXT, replies: [I remember.]}
- {input: WORK, replies: [{tools: [{shell: "tail -f /dev/null > work"}]}]}`)
		th := l.Thread(api.ModeFull)
		started, ended := l.Pipe("work")
		th.Start(agent.Prompt{Text: "WORK"})
		started()
		l.Must(syscall.Kill(serverOf(th).process.PID(), syscall.SIGKILL))
		<-th.Session.Done()
		ended()
		err := th.Session.Err()
		l.Expect(err != nil && strings.Contains(err.Error(), "killed"), "it went with %v", err)
		th.Close()
		th.Say("NEXT", "I remember.")
	})
}

func TestUnknownEvents(t *testing.T) {
	forBoth(t, func(t *testing.T, s conformance.Subject) {
		l := conformance.NewLab(t, s, `rules: [{input: NEXT, replies: [Fine.]}, {replies: [{gate: never}]}]`)
		th := l.Thread(api.ModeEdits)
		th.Start(agent.Prompt{Text: "HOLD"})
		l.Model.AwaitGate("never")
		own := th.Session.(*session)
		own.server.route([]byte("not JSON"))
		own.handle(event{kind: "from.the.future", from: own.id, data: []byte(`{}`)})
		own.handle(event{kind: "permission.asked", from: own.id, data: []byte(`{"id": 7}`)})
		facts := th.Finish()
		l.Expect(facts.Ended().Status == api.RunFailed && strings.Contains(facts.Ended().Error, "Update Drover"), "it ended as %+v", facts.Ended())
		l.Expect(!facts.Has(func(f link.Fact) bool { return f.Asked != nil }), "it asked %+v", facts.Requests())
		th.Say("NEXT", "Fine.")
	})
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
