package acp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

type features = map[conformance.Feature]conformance.Support

// lacking declares what the protocol has no words for, and adds an agent's own differences.
func lacking(own features) features {
	for feature, instead := range map[conformance.Feature]string{
		conformance.Questions: "ACP agents ask in a message, and your next message answers.",
		conformance.Steer:     "ACP cannot add to a turn, so the message gets a run of its own afterwards.",
		conformance.Import:    "Its conversations cannot be imported.",
		conformance.Jobs:      "ACP does not report them. A command that the agent leaves running ends with the agent's process.",
	} {
		own[feature] = conformance.Support{Instead: instead}
	}
	return conformance.Everything(own)
}

func TestConformanceGemini(t *testing.T) {
	t.Parallel()
	conformance.Run(t, conformance.Subject{
		Name: "Gemini CLI (acp)", Version: "version 0.61.0", Driver: New(), Agent: testkit.Gemini,
		Choices: []conformance.Choice{
			{Selection: api.Selection{Model: "gemini-3-flash-preview"}, Model: "gemini-3-flash-preview"},
			{Model: testkit.GeminiModel},
		},
		Features: lacking(features{
			conformance.Commands: {Check: geminiCommands,
				Instead: "It reports a command's output only if `tools.shell.enableInteractiveShell` is false in its settings."},
			conformance.Checklists: {Instead: "It does not report its checklist over ACP."},
			conformance.Rules: {Check: geminiRules,
				Instead: "They hold for every call that it asks about. It does not ask about reads, or about what its own settings allow: " +
					"if such a call breaks a deny rule or plan mode, Drover fails the run once the call has been made."},
			conformance.Plans: {Instead: "Its answer in mode plan is the plan: send the next message with `--mode edits` to accept it."},
			conformance.Retries: {Check: geminiRetries,
				Instead: "It retries a refused call without saying so. A reply that is cut off fails the run."},
			conformance.Resume: {Check: geminiResume,
				Instead: "It loses a conversation that is resumed within the clock minute in which it began. The thread then goes on in a new one, " +
					"with the history as text."},
			conformance.Subagents: {Check: geminiSubagents, Instead: "It refuses to start its general subagent over ACP. Drover's delegation works."},
			conformance.Usage: {Check: checkUsage(conformance.Spent{Own: api.Tokens{InputTokens: 21500, OutputTokens: 72}}),
				Instead: "It reports a run's input and output, marked partial, without cached or reasoning tokens. There is no context meter."},
			conformance.Cost:       {Instead: "It reports no cost, so that reads as unknown."},
			conformance.Compaction: {Instead: "It compacts by itself, and does not say so."},
		}),
	})
}

func TestConformanceOpenCode(t *testing.T) {
	t.Parallel()
	conformance.Run(t, conformance.Subject{
		Name: "OpenCode 1 (acp)", Version: "version 1.18.18, as `opencode acp`. The `opencode` driver does more", Driver: New(),
		Agent: testkit.OpenCodeACP,
		Choices: []conformance.Choice{
			{Selection: api.Selection{Model: testkit.OpenCodeOtherModel}, Model: "stub-a"},
			{Selection: api.Selection{Options: map[string]string{"effort": "high"}}, Model: "stub/glm", Body: map[string]string{"reasoning.effort": "high"}},
		},
		Features: lacking(features{
			conformance.Edits: {Check: openCodeEdits, Instead: "A change to part of a file has its diff. A file that is written whole shows only by name."},
			conformance.Approvals: {Check: openCodeModes,
				Instead: "Unenforced, and a notice says so. Drover judges only the calls that its own `permission` settings make it ask about."},
			conformance.PlanMode: {Instead: "Refused, because it cannot be enforced."},
			conformance.Rules: {Instead: "They hold for the calls that it asks about. If another call breaks a deny rule, Drover fails the run " +
				"once the call has been made."},
			conformance.Plans:   {Instead: "There are none without mode plan."},
			conformance.Retries: {Instead: "It retries without saying so. The text of a reply that was cut off stays, ahead of the new one."},
			conformance.Subagents: {Instead: "One shows as a single tool call, and its own calls are not judged. If its settings make a subagent ask, " +
				"OpenCode never passes that on, and the run hangs until you stop it."},
			conformance.Usage: {
				Check: checkUsage(conformance.Spent{Used: 12000, Window: 128000, Own: api.Tokens{InputTokens: 12000, CachedInputTokens: 1000, OutputTokens: 32}}),
				Instead: "It reports only the last call of a run, which is marked partial, and the size of the context. The cost covers all calls, " +
					"but is unknown for a thread's first run after the runner has restarted."},
			conformance.Compaction: {Instead: "The meter falls, but no notice tells of it."},
			conformance.Limits: {Check: openCodeLimits,
				Instead: "It first retries for about a minute. Drover then knows a limit only by the error's wording, and gets no reset time."},
		}),
	})
}

func checkUsage(want conformance.Spent) func(*testing.T, conformance.Subject) {
	return func(t *testing.T, s conformance.Subject) {
		th := conformance.Borrow(t, s, api.ModeFull, `rules: [{replies: [
  {tools: [{glob: "*.txt"}], usage: {prompt: 9500, cached: 500, completion: 40}},
  {text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}]}]`)
		got := th.Say("TWO", "Done.").Spent()
		want.Partial, want.CostUSD = true, got.CostUSD
		th.Expect(got == want, "it spent %+v, want %+v", got, want)
	}
}

const attempts = `rules:
- {regexp: true, input: 'EDIT (\S+)', replies: [{tools: [{write: {path: "{{1}}", content: "text\n"}}]}, Done.]}
- {regexp: true, input: 'RUN (.+)', replies: [{tools: [{shell: "{{1}}"}]}, Done.]}
- {input: Go on without, replies: ["Told: {{input}}"]}`

func geminiCommands(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, attempts)
	tool := th.Say("RUN expr 6 + 36", "Done.").Tool(api.ActionCommand)
	th.Expect(tool.Status == api.ItemCompleted && tool.Title == "expr 6 + 36" && strings.TrimSpace(tool.Text) == "42", "the command is %+v", tool)
}

func geminiRules(t *testing.T, s conformance.Subject) {
	l := conformance.NewLab(t, s, attempts)
	// The mode that it starts in would let every edit pass.
	l.Write(".gemini/settings.json", `{"general": {"defaultApprovalMode": "auto_edit"}}`)
	testkit.WriteFiles(t, l.Agent.Home, map[string]string{
		".gemini/policies/own.toml": "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'mkdir'\ndecision = 'allow'\npriority = 100\n",
	})
	th := l.Thread(api.ModeAsk)
	th.Policy.Allow, th.Policy.Deny = []string{"touch allowed"}, []string{"touch denied", "mkdir denied*", "edit(./secret.txt)"}
	facts := th.Say("RUN touch allowed", "Done.")
	th.Policy.Mode = api.ModeFull
	facts = slices.Concat(facts, th.Say("RUN touch denied", "Done."), th.Say("EDIT secret.txt", "Done."))
	l.Expect(len(facts.Requests()) == 0 && l.Exists("allowed") && !l.Exists("denied") && !l.Exists("secret.txt"), "the rules did not hold")
	next := l.Model.AwaitInput("EDIT")
	l.Expect(strings.Contains(next.Input(), `deny rule "touch denied"`), "the next prompt did not give the reason")

	end := th.Send("RUN mkdir denied-folder").Ended()
	l.Expect(end.Status == api.RunFailed && strings.Contains(end.Error, "without asking"), "a call that it allows itself ended as %+v", end)
}

func geminiRetries(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeEdits, `rules:
- {input: CUT, replies: [{chunks: ["Half ", {cut: 1, gate: cut}]}]}
- {input: BUSY, replies: [{error: {status: 500, times: 1}, text: Recovered.}]}`)
	th.Say("BUSY", "Recovered.")
	th.Start(agent.Prompt{Text: "CUT"})
	th.Await("a delta", func(f link.Fact) bool { return f.Delta != nil })
	th.Model.Open("cut")
	end := th.End().Ended()
	th.Expect(end.Status == api.RunFailed && end.Limit == nil, "a cut reply ended as %+v", end)
}

func geminiResume(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeEdits, `rules:
- {input: SECOND, replies: [I remember.]}
- {input: FIRST, replies: [{text: Noted., tools: [{glob: "*"}]}, Noted again.]}`)
	th.Say("FIRST", "Noted again.")
	th.Close()
	th.Expect(slices.Equal(th.Resume.Continue[1:], []string{"--resume", th.Resume.ID}), "it continues with %q", th.Resume.Continue)

	// Its file is named for the minute, so this makes the conversation an older one.
	files, _ := filepath.Glob(filepath.Join(th.Agent.Home, ".gemini/tmp/*/chats/session-*"))
	for _, file := range files {
		th.Must(os.Rename(file, strings.Replace(file, "/session-2", "/session-1", 1)))
	}
	facts := th.Say("SECOND", "I remember.")
	th.Expect(slices.Equal(facts.Texts(api.ItemMessage), []string{"I remember."}) && len(facts.Items(api.ItemTool)) == 0, "it replayed its history")
	th.Expect(th.Recalls("SECOND", "FIRST"), "it lost its history")
}

func geminiSubagents(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeAsk, `rules:
- {input: ERRAND, replies: [{tools: [{shell: "touch escaped.txt"}]}, REPORT]}
- {input: DELEGATE, replies: [{tools: [{subagent: ERRAND}]}, Done.]}`)
	call := th.Say("DELEGATE", "Done.").Tool(api.ActionOther)
	th.Expect(call.Status == api.ItemFailed && !th.Exists("escaped.txt"), "the subagent's call is %+v", call)
}

func openCodeEdits(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeFull, `rules: [{replies: [
  {tools: [{write: {path: a.txt, content: "before\n"}}]}, {tools: [{edit: {path: a.txt, old: before, new: after}}]}, Done.]}]`)
	edits := th.Say("CHANGE", "Done.").Items(api.ItemTool)
	th.Expect(len(edits) == 2 && edits[0].Title == "a.txt" && strings.Contains(edits[1].Text, "\n-before\n+after"), "the edits are %+v", edits)
}

func openCodeModes(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeAsk, attempts)
	th.Policy.Deny = []string{"touch denied", "edit(./secret.txt)"}
	facts := th.Say("EDIT unasked.txt", "Done.")
	th.Expect(th.Exists("unasked.txt") && len(facts.Requests()) == 0, "it asked %+v", facts.Requests())
	notices := th.History().Items(api.ItemNotice)
	th.Expect(len(notices) == th.Starts && strings.Contains(notices[0].Title, "unenforced"), "the notices are %+v", notices)

	th.Decide = func(api.Request) api.Answer { return api.Answer{Decision: api.Deny, Text: "Not today."} }
	end := th.Send("RUN touch refused").Ended()
	th.Expect(!th.Exists("refused") && end.Status == api.RunCompleted && strings.Contains(end.Result, "Not today."), "a refusal ended as %+v", end)
	th.Decide = conformance.Always(api.Allow)
	asked := th.Say("RUN touch allowed", "Done.").Requests()
	th.Expect(th.Exists("allowed") && len(asked) == 1 && asked[0].Title == "touch allowed", "it asked %+v", asked)

	th.Policy.Mode = api.ModeFull
	th.Send("RUN touch denied")
	th.Expect(!th.Exists("denied"), "a deny rule did not hold")
	end = th.Send("EDIT secret.txt").Ended()
	th.Expect(end.Status == api.RunFailed && strings.Contains(end.Error, "without asking"), "an unasked edit ended as %+v", end)

	th.Policy.Mode = api.ModePlan
	err := th.Apply()
	th.Expect(err != nil && strings.Contains(err.Error(), "plan mode"), "plan mode: %v", err)
}

func openCodeLimits(t *testing.T, s conformance.Subject) {
	th := conformance.Borrow(t, s, api.ModeEdits, `rules:
- {input: REFUSED, replies: [{error: {status: 401, message: Invalid API key}}]}
- {input: SPENT, replies: [{error: {status: 429, message: Rate limit reached, headers: {retry-after-ms: "1"}}}]}`)
	spent, refused := th.Send("SPENT").Ended().Limit, th.Send("REFUSED").Ended().Limit
	th.Expect(spent != nil && spent.Kind == api.LimitUsage && refused != nil && refused.Kind == api.LimitSignIn, "the limits are %+v and %+v", spent, refused)
}
