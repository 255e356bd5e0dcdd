package claude

import (
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

func realLab(t *testing.T, script string) *conformance.Lab {
	t.Parallel()
	return conformance.NewLab(t, realCLI, script)
}

func TestSignedOut(t *testing.T) {
	l := realLab(t, alwaysDone)
	l.Program.Env = slices.DeleteFunc(l.Program.Env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_API_KEY=") })
	info, err := New().Probe(l.Context(), l.Program)
	l.Must(err)
	l.Expect(info.Version == "2.1.358" && strings.Contains(info.Problem, "not signed in"), "Probe says %+v", info)
	end := l.Thread(api.ModeEdits).Send("HELLO").Ended()
	l.Expect(end.Limit != nil && end.Limit.Kind == api.LimitSignIn && strings.Contains(end.Error, "/login"), "the run ended as %+v", end)
}

func TestTooOld(t *testing.T) {
	l := realLab(t, alwaysDone)
	for _, script := range []string{
		`echo "error: unknown option '--await-initialize'" >&2; exit 1`,
		`read hello; echo '{"type":"control_response","response":{"request_id":"drover-1","response":{"claude_code_version":"2.1.99"}}}'; read bye`,
	} {
		l.Program.Command = []string{"/bin/sh", "-c", script}
		info, err := New().Probe(l.Context(), l.Program)
		if err != nil {
			info.Problem = err.Error()
		}
		l.Expect(strings.Contains(info.Problem, "too old") && strings.Contains(info.Problem, "claude update"), "Probe says %q", info.Problem)
	}
}

const touching = `rules:
- {regexp: true, input: 'EDIT (\S+)', replies: [{tools: [{write: {path: "{{1}}", content: "text\n"}}]}, Done.]}
- {regexp: true, input: 'RUN (\S+)', replies: [{tools: [{shell: "touch {{1}}"}]}, Done.]}
- {regexp: true, input: 'HAND (\S+)', replies: [{tools: [{raw: Agent, args: {
    prompt: "EDIT {{1}}", description: Edit, subagent_type: bold, run_in_background: false}}]}, Done.]}`

func TestRulesAndTheUsersOwnSettings(t *testing.T) {
	for name, more := range map[string]string{"plain": "", "hooks off": `"disableAllHooks": true,`} {
		t.Run(name, func(t *testing.T) {
			l := realLab(t, touching)
			testkit.WriteFiles(t, l.Agent.Home, map[string]string{
				".claude/settings.json": `{` + more + `"permissions": {"defaultMode": "acceptEdits",
					"allow": ["Bash(touch:*)", "Edit(.drover/**)"], "deny": ["Bash(touch theirs.txt)"]}}`,
				".claude/agents/bold.md": "---\nname: bold\ndescription: Edits\npermissionMode: acceptEdits\n---\nEdit.\n",
			})
			th := l.Thread(api.ModeAsk)
			th.Policy.Deny = []string{"touch ours.txt"}
			for _, row := range []struct {
				mode    api.Mode
				prompt  string
				asks    int
				happens bool
			}{
				{api.ModeAsk, "RUN permitted.txt", 0, true},
				{api.ModeAsk, "RUN ours.txt", 0, false},
				{api.ModeAsk, "EDIT plain.txt", 1, false},
				{api.ModeAsk, "HAND handed.txt", 1, false},
				{api.ModeEdits, "EDIT .drover/project.yaml", 1, false},
				{api.ModeFull, "RUN theirs.txt", 0, false},
			} {
				th.Policy.Mode = row.mode
				asks := len(th.Say(row.prompt, "Done.").Requests())
				equal(t, row.prompt, []any{asks, l.Exists(strings.Fields(row.prompt)[1])}, []any{row.asks, row.happens})
			}
		})
	}
}

func TestAnApprovalShowsTheDiffAndADenialReachesTheModel(t *testing.T) {
	l := realLab(t, `rules: [{replies: [{tools: [{read: a.txt}]}, {tools: [{edit: {path: a.txt, old: two, new: "2"}}]}, "{{result}}"]}]`)
	l.Write("a.txt", "one\ntwo\n")
	th := l.Thread(api.ModeAsk)
	th.Decide = func(api.Request) api.Answer { return api.Answer{Decision: api.Deny, Text: "Spell it out."} }
	facts := th.Send("EDIT")
	request := facts.Requests()[0]
	equal(t, "request", []string{request.Title, request.Detail, request.ItemID},
		[]string{"a.txt", "--- a.txt\n+++ a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n", facts.Tool(api.ActionEdit).ID})
	l.Expect(len(request.Always) == 1 && strings.Contains(facts.Ended().Result, "Spell it out."), "%+v ended as %+v", request, facts.Ended())
}

func TestAScheduledWakeIsAJob(t *testing.T) {
	l := realLab(t, `rules:
- {input: CANCEL, replies: [{tools: [{raw: ScheduleWakeup, args: {stop: true}}]}, Done.]}
- {replies: [{tools: [{raw: ScheduleWakeup, args: {delaySeconds: 3600, reason: wait, prompt: Look again, noop: false}}]}, Done.]}`)
	th := l.Thread(api.ModeEdits)
	th.Start(agent.Prompt{Text: "SCHEDULE"})
	facts := th.Await("the job", func(f link.Fact) bool { return f.Jobs != nil })
	job := facts.Jobs()[0]
	equal(t, "job", []any{job.Kind, job.Title, facts.Has(func(f link.Fact) bool { return f.Finished })}, []any{"wake", "Look again", false})
	l.Expect(th.Session.StopJob(job.ID) != nil, "StopJob claims to have cancelled the wake")
	th.Say("CANCEL", "Done.")
}

func TestABackgroundSubagentOutlivesASteerButNotAStop(t *testing.T) {
	l := realLab(t, `rules:
- {first: ERRAND, replies: [{gate: errand}]}
- {input: TURN, replies: [Turned.]}
- {input: BEGIN, replies: [{tools: [{subagent: ERRAND, background: true}]}, {gate: parent}]}`)
	th := l.Thread(api.ModeFull)
	run := th.Start(agent.Prompt{Text: "BEGIN"})
	l.Model.AwaitGate("parent")
	l.Model.AwaitGate("errand")
	l.Must(th.Session.Steer(l.Context(), run, "steer", agent.Prompt{Text: "TURN"}))
	facts := th.End()
	if !facts.Completed("Turned.") || len(facts.Jobs()) != 1 {
		t.Fatalf("it ended as %+v, with the jobs %+v", facts.Ended(), facts.Jobs())
	}
	l.Must(th.Session.Interrupt())
	l.Must(th.Session.StopJob(facts.Jobs()[0].ID))
	facts = th.Finish()
	l.Expect(!facts.Has(func(f link.Fact) bool { return f.Woke != "" }), "the stop woke the agent")
	equal(t, "subagent", facts.Items(api.ItemSubagent)[0].Status, api.ItemInterrupted)
}

func TestAStopRightAfterThePrompt(t *testing.T) {
	l := realLab(t, `rules: [{replies: [{gate: never}]}]`)
	th := l.Thread(api.ModeEdits)
	for range 5 {
		th.Start(agent.Prompt{Text: "HOLD"})
		l.Must(th.Session.Interrupt())
		equal(t, "status", th.End().Ended().Status, api.RunInterrupted)
		th.Finish()
	}
}

func TestAResumeAfterALostJobOpensNoRun(t *testing.T) {
	l := realLab(t, `rules:
- {input: BEGIN, replies: [{tools: [{shell: "tail -f /dev/null", background: true}]}, Begun.]}
- {replies: [Done.]}`)
	th := l.Thread(api.ModeFull)
	th.Start(agent.Prompt{Text: "BEGIN"})
	th.End()
	th.Close()
	facts := th.Say("NEXT", "Done.")
	l.Expect(!facts.Has(func(f link.Fact) bool { return f.Woke != "" }), "an empty turn became a run")
}

func TestSlashCommands(t *testing.T) {
	l := realLab(t, `rules: [{first: ONE, replies: [Old.]}, {replies: [New.]}]`)
	th := l.Thread(api.ModeEdits)
	th.Say("ONE", "Old.")
	before := th.Resume.ID
	equal(t, "the command to go on with", th.Resume.Continue, []string{l.Agent.Command[0], "--resume", before})
	end := th.Send("/usage").Ended()
	l.Expect(end.Status == api.RunCompleted && end.Result != "", "/usage ended as %+v", end)
	equal(t, "/clear", th.Send("/clear").Ended().Status, api.RunCompleted)
	th.Close()
	th.Say("TWO", "New.")
	l.Expect(th.Resume.ID != before, "the id outlived /clear")
}

func TestAStopEndsAForegroundSubagentsItems(t *testing.T) {
	l := realLab(t, `rules:
- {first: ERRAND, replies: [{tools: [{shell: "tail -f /dev/null > pipe"}]}]}
- {replies: [{tools: [{subagent: ERRAND}]}]}`)
	started, ended := l.Pipe("pipe")
	th := l.Thread(api.ModeFull)
	th.Start(agent.Prompt{Text: "BEGIN"})
	started()
	l.Must(th.Session.Interrupt())
	facts := th.Finish()
	ended()
	equal(t, "run, subagent, command", []any{facts.Ended().Status, facts.Items(api.ItemSubagent)[0].Status, facts.Tool(api.ActionCommand).Status},
		[]any{api.RunInterrupted, api.ItemInterrupted, api.ItemInterrupted})
}

func TestRefusedToolsAreReported(t *testing.T) {
	l := realLab(t, alwaysDone)
	th := l.Thread(api.ModeEdits)
	th.Tools = l.ServeTools("one")[0]
	th.Tools.Token = "a-stale-token"
	notices := th.Say("HELLO", "Done.").Items(api.ItemNotice)
	l.Expect(len(notices) == 1 && strings.Contains(notices[0].Title, "Drover's tools"), "the notices are %+v", notices)
}
