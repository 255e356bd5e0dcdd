package codex

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/testkit"
)

func newLab(t *testing.T, script string) *conformance.Lab {
	t.Parallel()
	return conformance.NewLab(t, realCodex, script)
}

// configure replaces a piece of the user's config.toml, and returns the whole.
func configure(l *conformance.Lab, old, replacement string) string {
	path := filepath.Join(l.Agent.Home, ".codex", "config.toml")
	config, err := os.ReadFile(path)
	l.Must(err)
	changed := strings.Replace(string(config), old, replacement, 1)
	l.Must(os.WriteFile(path, []byte(changed), 0o600))
	return changed
}

const commands = `rules:
- {regexp: true, input: 'SPAWN (.+)', replies: [{tools: [{subagent: "RUN {{1}}"}]}, Done.]}
- {regexp: true, input: 'RUN (.+)', replies: [{tools: [{shell: "{{1}}"}]}, Done.]}`

func TestVerdictsBeatCodexsOwnRules(t *testing.T) {
	l := newLab(t, commands)
	testkit.WriteFiles(t, l.Agent.Home, map[string]string{".codex/rules/default.rules": `prefix_rule(pattern=["mkdir"], decision="allow")`})
	th := l.Thread(api.ModeAsk)
	th.Policy.Deny = []string{"mkdir denied*"}
	l.Expect(len(th.Say("RUN mkdir own", "Done.").Requests()) == 0 && l.Exists("own"), "the user's own rule did not let it pass")

	call := th.Say("RUN mkdir denied", "Done.").Tool(api.ActionCommand)
	l.Expect(call.Status == api.ItemFailed && call.Title == "mkdir denied" && !l.Exists("denied"), "the denied call is %+v", call)
	l.Model.Await(func(e stub.Entry) bool { return strings.Contains(fmt.Sprint(e.Results()), `deny rule "mkdir denied*"`) })
	th.Say("SPAWN mkdir denied-child", "Done.")
	l.Expect(!l.Exists("denied-child"), "a subagent got past the deny rule")

	th.Decide = conformance.Always(api.Allow)
	asked := th.Say("RUN mkdir $(echo doubtful)", "Done.").Requests()
	l.Expect(len(asked) == 1 && l.Exists("doubtful"), "a doubtful call asked %+v", asked)
}

func TestReadingNeedsNoApproval(t *testing.T) {
	l := newLab(t, commands)
	l.Write("note.txt", "THE NOTE\n")
	l.Write(".env", "HIDDEN\n")
	th := l.Thread(api.ModePlan)
	th.Policy.Deny = []string{"read(.env)"}
	facts := th.Say("RUN nl -ba note.txt | sed -n '1,5p'", "Done.")
	l.Expect(len(facts.Requests()) == 0 && strings.Contains(facts.Tool(api.ActionCommand).Text, "THE NOTE"), "reading gave %+v", facts.Tool(api.ActionCommand))
	l.Expect(len(th.Say("RUN ls ..", "Done.").Requests()) == 1, "a look outside the workspace did not ask")
	th.Policy.Mode = api.ModeFull
	l.Expect(th.Say("RUN cat .env", "Done.").Tool(api.ActionCommand).Status == api.ItemFailed, "a deny rule for reading did not hold")
}

func TestRefusalGivesItsReason(t *testing.T) {
	l := newLab(t, commands)
	th := l.Thread(api.ModeAsk)
	th.Decide = func(api.Request) api.Answer { return api.Answer{Decision: api.Deny, Text: "Use the script."} }
	th.Say("RUN touch a", "Done.")
	journal := l.Model.Journal()
	l.Expect(bytes.Contains(journal[len(journal)-1].Body, []byte("Use the script.")), "the model was not told why")
}

func TestWithoutHooksPlanIsRefused(t *testing.T) {
	l := newLab(t, commands)
	configure(l, "[features]", "[features]\nhooks = false")
	th := l.Thread(api.ModePlan)
	l.Expect(strings.Contains(fmt.Sprint(th.Apply()), "plan mode is refused"), "plan mode was taken")
	th.Policy.Mode = api.ModeAsk
	facts := th.Say("RUN touch a", "Done.")
	l.Expect(len(facts.Requests()) == 1 && strings.Contains(fmt.Sprint(facts.Items(api.ItemNotice)), "unenforced"), "it neither asked nor warned")
	info, err := l.Subject.Driver.Probe(l.Context(), l.Program)
	l.Expect(err == nil && len(info.Notes) == 1, "Probe says %+v, %v", info.Notes, err)
}

func TestOtherMCPServersAreJudged(t *testing.T) {
	l := newLab(t, `rules: [{replies: [{tools: [{raw: mcp__other.list_agents}]}, Done.]}]`)
	other := l.ServeTools("other")[0]
	configure(l, "[features]", fmt.Sprintf("[mcp_servers.other]\nurl = %q\nrequired = true\nhttp_headers.Authorization = \"Bearer %s\"\n[features]", other.URL, other.Token))
	th := l.Thread(api.ModeEdits)
	th.Decide = conformance.Always(api.Allow)
	facts := th.Say("CALL", "Done.")
	asked := facts.Requests()
	l.Expect(len(asked) == 1 && asked[0].Tool == "mcp__other__list_agents" && facts.Tool(api.ActionOther).Text == "caller other", "it asked %+v", asked)
	th.Policy.Mode, th.Policy.Deny = api.ModeFull, []string{"tool(mcp__other__*)"}
	l.Expect(th.Say("CALL", "Done.").Tool(api.ActionOther).Status == api.ItemFailed, "a deny rule did not hold")
}

func TestThreadsShareAProcessAndLeaveNoTrace(t *testing.T) {
	l := newLab(t, `rules:
- {input: SERVE, replies: [{tools: [{shell: "tail -f /dev/null > server", background: true}]}, Serving.]}
- {input: CALL, replies: [{tools: [{drover: list_agents}]}, Done.]}`)
	config := configure(l, "", "")
	tools := l.ServeTools("one", "two", "renewed")
	one, two := l.Thread(api.ModeFull), l.Thread(api.ModeFull)
	one.Tools, two.Tools = tools[0], tools[1]
	two.Say("CALL", "Done.")
	started, ended := l.Pipe("server")
	one.Start(agent.Prompt{Text: "SERVE"})
	one.End()
	started()
	l.Expect(one.Session.(*session).server == two.Session.(*session).server, "the threads have a process each")

	one.Close()
	ended()
	one.Tools = tools[2]
	l.Expect(one.Say("CALL", "Done.").Tool(api.ActionDrover).Text == "caller renewed", "the resumed thread kept its old token")
	l.Expect(two.Say("CALL", "Done.").Tool(api.ActionDrover).Text == "caller two" && two.Starts == 1, "closing one thread harmed the other")
	one.Close()
	two.Close()

	l.Expect(configure(l, "", "") == config, "Codex changed the user's config")
	l.Must(filepath.WalkDir(l.Agent.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			l.Expect(!slices.ContainsFunc(tools, func(t agent.Tools) bool { return bytes.Contains(data, []byte(t.Token)) }), "%s holds a token", path)
		}
		return err
	}))
}

func TestSubagentsOutlastTheRun(t *testing.T) {
	for _, newer := range []bool{false, true} {
		t.Run(fmt.Sprint("multi_agent_v2=", newer), func(t *testing.T) {
			l := newLab(t, `rules:
- {input: FIRST, replies: [{tools: [{subagent: ERRAND, background: true}]}, Started.]}
- {input: SECOND, replies: [{tools: [{subagent: FOREVER, background: true}]}, Started.]}
- {input: ERRAND, replies: [{gate: errand, tools: [{shell: "touch errand"}]}, REPORT]}
- {input: FOREVER, replies: [{tools: [{shell: "tail -f /dev/null > forever"}]}]}`)
			configure(l, "multi_agent_v2 = true", fmt.Sprint("multi_agent_v2 = ", newer))
			th := l.Thread(api.ModeAsk)
			th.Decide = conformance.Always(api.Allow)
			th.Start(agent.Prompt{Text: "FIRST"})
			jobs := th.End().Jobs()
			l.Expect(len(jobs) == 1 && jobs[0].Kind == "subagent", "the jobs are %+v", jobs)
			l.Model.Open("errand")
			facts := th.Finish()
			l.Expect(len(facts.Requests()) == 1 && slices.Equal(facts.Texts(api.ItemSubagent), []string{"REPORT"}), "it reported %q", facts.Texts(api.ItemSubagent))

			started, ended := l.Pipe("forever")
			th.Policy.Mode = api.ModeFull
			th.Start(agent.Prompt{Text: "SECOND"})
			jobs = th.End().Jobs()
			started()
			l.Must(th.Session.StopJob(jobs[0].ID))
			th.Finish()
			ended()
		})
	}
}

func TestAThreadCannotPromptAnotherInItsProcess(t *testing.T) {
	for tool, newer := range map[string]bool{"send_input": false, "followup_task": true} {
		t.Run(tool, func(t *testing.T) {
			l := newLab(t, `rules:
- {regexp: true, input: 'JOIN (\S+)', replies: [{tools: [{raw: `+tool+`, args: {target: "{{1}}", message: HI}}]}, "{{result}}"]}
- {replies: [Hello.]}`)
			configure(l, "multi_agent_v2 = true", fmt.Sprint("multi_agent_v2 = ", newer))
			other := l.Thread(api.ModeFull)
			other.Say("HI", "Hello.")
			l.Thread(api.ModeAsk).Say("JOIN "+other.Resume.ID, "agent with id "+other.Resume.ID+" not found")
		})
	}
}

func TestGoalIsAJobThatWakes(t *testing.T) {
	l := newLab(t, `rules:
- {input: AIM, replies: [{tools: [{raw: create_goal, args: {objective: Win}}]}, Set., {gate: woken, text: Trying.}]}
- {replies: [{gate: woken, text: Trying.}]}`)
	th := l.Thread(api.ModeFull)
	th.Start(agent.Prompt{Text: "AIM"})
	jobs := th.End().Jobs()
	if len(jobs) != 1 || jobs[0].Kind != "wake" {
		t.Fatalf("the jobs are %+v", jobs)
	}
	th.Await("Woke", func(f link.Fact) bool { return f.Woke != "" })
	l.Must(th.Session.StopJob(jobs[0].ID))
	th.Await("the end of the goal", func(f link.Fact) bool { return f.Jobs != nil })
	l.Model.Open("woken")
	l.Expect(th.Finish().Completed("Trying."), "the woken run did not end")
}

func TestStopRightAfterThePrompt(t *testing.T) {
	l := newLab(t, `rules: [{replies: [{gate: never}]}]`)
	th := l.Thread(api.ModeFull)
	for range 3 {
		th.Start(agent.Prompt{Text: "GO"})
		l.Must(th.Session.Interrupt())
		l.Expect(th.End().Ended().Status == api.RunInterrupted, "the run was not interrupted")
		th.Finish()
	}
	th.Close()
	l.Must(th.Apply()) // whatever Session said can be resumed
}

func TestPlanObjectionsDoNotLoop(t *testing.T) {
	l := newLab(t, `rules: [{replies: [{tools: [{plan: "1. Paint it."}]}]}]`)
	th := l.Thread(api.ModePlan)
	th.Decide = func(api.Request) api.Answer { return api.Answer{Decision: api.Deny, Text: "Nobody is here."} }
	l.Expect(len(th.Send("PROPOSE").Requests()) == 2, "the plan was not revised just once")
	l.Model.AwaitInput("Nobody is here.")

	th.Decide = nil
	th.Start(agent.Prompt{Text: "PROPOSE"})
	th.Await("the plan", func(f link.Fact) bool { return f.Asked != nil })
	l.Must(th.Session.Interrupt())
	l.Expect(th.End().Ended().Status == api.RunInterrupted, "a run that waits on its plan was not interrupted")
}

func TestF20LimitHasItsResetAndQuota(t *testing.T) {
	reset := time.Now().Add(time.Hour).Truncate(time.Second)
	l := newLab(t, fmt.Sprintf(`rules: [{replies: [{error: {status: 429, type: usage_limit_reached, headers: {
  x-codex-primary-used-percent: "100", x-codex-primary-window-minutes: "300", x-codex-primary-reset-at: "%d"}}}]}]`, reset.Unix()))
	facts := l.Thread(api.ModeEdits).Send("GO")
	limit := facts.Ended().Limit
	l.Expect(limit != nil && limit.Kind == api.LimitUsage && limit.Until != nil && limit.Until.Equal(reset), "the limit is %+v", limit)
	l.Expect(facts.Has(func(f link.Fact) bool {
		return len(f.Quota) == 1 && f.Quota[0].Window == "5h" && *f.Quota[0].UsedPercent == 100
	}), "no quota came")
}

func TestResetInAMessage(t *testing.T) {
	now := time.Date(2027, 1, 3, 9, 0, 0, 0, time.FixedZone("", 3600))
	for message, want := range map[string]string{
		"You've hit your usage limit. Try again at 3:04 PM.":  "2027-01-03 14:05:00 +0000 UTC",
		"Buy credits or try again at Jan 22nd, 2027 1:00 AM.": "2027-01-22 00:01:00 +0000 UTC",
		"Try again later.": "<nil>",
	} {
		if got := fmt.Sprint(resetIn(message, now)); got != want {
			t.Errorf("%q resets at %s, want %s", message, got, want)
		}
	}
}

func TestCallWithoutUsageIsNotBilledAgain(t *testing.T) {
	l := newLab(t, `rules: [{input: SILENT, replies: [{text: Done., noUsage: true}]}, {replies: [Done.]}]`)
	th := l.Thread(api.ModeEdits)
	th.Say("FIRST", "Done.")
	for range 2 {
		spent := th.Say("SILENT", "Done.").Spent()
		l.Expect(spent.Calls == 1 && spent.Own.Total() == 0, "it spent %+v", spent)
		th.Close()
	}
}

func TestRefusedSignInTakesANewProcess(t *testing.T) {
	l := newLab(t, `rules: [{input: REFUSED, replies: [{error: 401}]}, {replies: [Done.]}]`)
	th, other := l.Thread(api.ModeEdits), l.Thread(api.ModeEdits)
	other.Say("GO", "Done.")
	th.Send("REFUSED")
	th.Say("GO", "Done.")
	l.Expect(th.Session.(*session).server != other.Session.(*session).server, "it went on in the process that has the old sign-in")
}

func TestProbeSaysSignedOut(t *testing.T) {
	l := newLab(t, commands)
	configure(l, `env_key = "STUB_API_KEY"`, "requires_openai_auth = true")
	info, err := l.Subject.Driver.Probe(l.Context(), l.Program)
	l.Expect(err == nil && strings.Contains(info.Problem, "codex login"), "Probe says %q, %v", info.Problem, err)
}

// scripted is a Codex that answers each line that it reads with the next of the replies.
func scripted(l *conformance.Lab, replies ...string) {
	script := ""
	for _, reply := range replies {
		script += "read -r line; printf '%s\\n' '" + reply + "'\n"
	}
	l.Program.Command = []string{"/bin/sh", l.Write("codex.sh", script+`read -r line; echo "$line" >&2; exit 7`)}
}

func TestOldCodexIsRefused(t *testing.T) {
	l := newLab(t, commands)
	scripted(l, `{"id":1,"result":{"userAgent":"drover/0.98.0 (Linux)"}}`)
	info, err := l.Subject.Driver.Probe(l.Context(), l.Program)
	l.Expect(err == nil && info.Version == "0.98.0" && strings.Contains(info.Problem, "too old"), "Probe says %+v, %v", info, err)
	err = l.Thread(api.ModeEdits).Apply()
	l.Expect(strings.Contains(fmt.Sprint(err), "too old") && !errors.Is(err, agent.ErrSessionLost), "Start says %v", err)
}

func TestUnknownFramesAndDeath(t *testing.T) {
	l := newLab(t, commands)
	scripted(l, `{"id":1,"result":{}}`, ``, `{"id":2,"result":{}}`, `{"id":3,"result":{"config":{"model":"m"}}}`, `{"id":4,"result":{"thread":{"id":"t"}}}`,
		`not JSON
{"method":"item/completed","params":{"threadId":"t","item":{"type":"hologram","id":"1"}}}
{"method":"item/teleport/requestApproval","id":0,"params":{"threadId":"t"}}`)
	th := l.Thread(api.ModeFull)
	th.Start(agent.Prompt{Text: "GO"})
	facts := th.Await("a notice", func(f link.Fact) bool { return f.Item != nil && strings.Contains(f.Item.Title, "teleport") })
	l.Expect(facts.Tool(api.ActionOther).Title == "hologram", "the unknown item is not shown")
	<-th.Session.Done()
	cause := fmt.Sprint(th.Session.Err()) // quotes the answer that it got
	l.Expect(strings.Contains(cause, "exit status 7") && strings.Contains(cause, `"id":0,"error":{"code":-32601`), "it went with %s", cause)
}
