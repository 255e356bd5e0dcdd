package claude

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/conformance"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/testkit"
)

const alwaysDone = `rules: [{replies: [Done.]}]`

// spy records what the real CLI is given.
type spy struct {
	*conformance.Lab
	dir string
}

func newSpy(t *testing.T, script string, custom ...api.Model) spy {
	t.Parallel()
	s := spy{conformance.NewLab(t, realCLI, script), t.TempDir()}
	s.Custom = custom
	s.Compile(choose("probe now, unseen"))
	const wrapper = `printf '%s\n' "$@" > "$0/args"; exec "$@" < <(tee -a "$0/input")`
	s.Program.Command = append([]string{"/bin/bash", "-c", wrapper, s.dir}, s.Program.Command...)
	return s
}

func (s spy) lines(name string) []string {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	s.Must(err)
	return strings.Split(string(data), "\n")
}

// flag returns the value of an argument of the latest process, or "" if it has none.
func (s spy) flag(name string) string {
	args := s.lines("args")
	if i := slices.Index(args, name); i >= 0 {
		return args[i+1]
	}
	return ""
}

func (s spy) setting(name string) string { return gjson.Get(s.flag("--settings"), name).Raw }

// changes returns the control requests that changed something.
func (s spy) changes() []string {
	var changes []string
	for _, line := range s.lines("input") {
		if r := gjson.Get(line, "request"); strings.HasPrefix(r.Get("subtype").Str, "set_") || r.Get("settings").Exists() {
			changes = append(changes, r.Get("model").Str+r.Get("mode").Str+r.Get("settings").Raw)
		}
	}
	return changes
}

// sent returns a value in the model request that a prompt caused.
func (s spy) sent(prompt, path string) string {
	return gjson.GetBytes(s.Model.AwaitInput(prompt).Body, path).String()
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func custom(slug string, options ...api.OptionDescriptor) api.Model {
	return api.Model{Slug: slug, Custom: true, Options: options}
}

var tuned = custom("tuned", agent.Select("effort", "", "gentle", "gentle", "brutal"))

func TestR1R2R3ThinkingOnACustomModel(t *testing.T) {
	const slug = "claude-sonnet-4-5-20250929"
	s := newSpy(t, `rules: [{first: ONE, replies: [Done.]}]`, custom(slug, agent.Select("effort", "", "", "low", "high"), thinking))
	th := s.Thread(api.ModeEdits)
	for _, turn := range []struct {
		prompt, thinking, sent string
		processes              int
	}{{"ONE", "false", "disabled", 1}, {"TWO", "false", "disabled", 1}, {"THREE", "true", "enabled", 2}, {"FOUR", "false", "disabled", 3}} {
		th.Selection = choose(slug, "effort", "high", "thinking", turn.thinking)
		th.Say(turn.prompt, "Done.")
		equal(t, turn.prompt, []any{s.flag("--model"), s.flag("--effort"), s.setting("alwaysThinkingEnabled"), s.sent(turn.prompt, "thinking.type"), th.Starts},
			[]any{slug, "high", turn.thinking, turn.sent, turn.processes})
	}
	equal(t, "live changes", s.changes(), []string(nil))
}

func TestR4R5WhatTheCLIIsGiven(t *testing.T) {
	clash := custom("claude-opus-4-6", agent.Select("effort", "", "low", "low"))
	aliases := []api.Model{custom("opus"), {Slug: "sonnet", Name: "Mine", Custom: true}, tuned, clash}
	s := newSpy(t, alwaysDone)
	for _, row := range []struct {
		custom        []api.Model
		selection     api.Selection
		model, effort string
		ignored       int
	}{
		{nil, choose("opus"), "claude-opus-5-6", "", 0},
		{nil, choose("SONNET", "effort", "xhigh"), "claude-sonnet-5-6", "xhigh", 0},
		{nil, choose("claude-sonnet-4-6"), "claude-sonnet-4-6", "high", 0},
		{nil, choose("claude-sonnet-4-6", "contextWindow", "1m"), "claude-sonnet-4-6[1m]", "high", 0},
		{nil, choose("claude-haiku-4-5", "effort", "low"), "claude-haiku-4-5", "", 1},
		{nil, choose("", "effort", "low", "contextWindow", "1m"), "", "low", 1},
		{aliases, choose("tuned"), "tuned", "gentle", 0},
		{aliases, choose("tuned", "effort", "bogus"), "tuned", "gentle", 1},
		{aliases, choose("tuned", "effort", "brutal"), "tuned", "brutal", 0},
		{aliases, choose("opus"), "opus", "", 0},
		{aliases, choose("opus", "effort", "brutal"), "opus", "", 1},
		{aliases, choose("sonnet", "effort", "max"), "sonnet", "max", 0},
		{aliases, choose("claude-opus-4-6", "effort", "max"), "claude-opus-4-6[1m]", "max", 0},
	} {
		s.Custom = row.custom
		applied, _ := s.Compile(row.selection)
		th := s.Thread(api.ModeEdits)
		th.Selection = row.selection
		s.Must(th.Apply())
		th.Close()
		equal(t, row.selection.Model, []any{s.flag("--model"), s.flag("--effort"), len(applied.Ignored)}, []any{row.model, row.effort, row.ignored})
	}
}

func TestAnEmptySelectionNeedsNoCatalog(t *testing.T) {
	equal(t, "applied", New().Compile(nil, api.Selection{}), api.Applied{})
	equal(t, "with a catalog", New().Compile(agent.Catalog{{Slug: "x", Default: true, Options: builtIn[0].Options}}, api.Selection{}), api.Applied{})
}

func TestR6FastChangesLive(t *testing.T) {
	s := newSpy(t, alwaysDone)
	th := s.Thread(api.ModeEdits)
	for i, value := range []string{"", "false", "true", "false", ""} {
		prompt := "TURN-" + string(rune('A'+i))
		th.Selection = choose("fable", "fastMode", value, "unknown", []string{"a", "b"}[i%2])
		th.Say(prompt, "Done.")
		equal(t, prompt+" is fast", s.sent(prompt, "speed") == "fast", value == "true")
	}
	equal(t, "launch", []any{th.Starts, s.setting("fastMode"), s.setting("alwaysThinkingEnabled"), s.setting("showThinkingSummaries")},
		[]any{1, "false", "", "true"})
	equal(t, "live changes", s.changes(), []string{`{"fastMode":true}`, `{"fastMode":false}`})
}

func TestR7UltrathinkLeadsProseOnce(t *testing.T) {
	s := newSpy(t, `rules: [{input: HOLD, replies: [{gate: never}]}, {replies: [Done.]}]`)
	file := agent.File{Name: "a.txt", Path: s.Write("a.txt", "a"), MediaType: "text/plain"}
	th := s.Thread(api.ModeEdits)
	var want []string
	for _, row := range []struct{ effort, text, want string }{
		{"ultrathink", "prose", "Ultrathink:\nprose"},
		{"ultrathink", "Ultrathink:\nprose", "Ultrathink:\nprose"},
		{"ultrathink", "/review this", "/review this"},
		{"high", "prose", "prose"},
	} {
		th.Selection = choose("claude-sonnet-4-6", "effort", row.effort)
		th.Send(row.text, file)
		run := th.Start(agent.Prompt{Text: "HOLD"})
		th.Selection = choose("claude-sonnet-4-6", "effort", "low") // for the next run, not this one
		s.Must(th.Session.Steer(s.Context(), run, "steer", agent.Prompt{Text: row.text, Files: []agent.File{file}}))
		th.Await("the steer to be taken", func(f link.Fact) bool { return f.Steered != "" })
		s.Must(th.Session.Interrupt())
		th.End()
		th.Finish()
		text := row.want + "\n\nAttached file \"a.txt\": " + file.Path
		want = append(want, " "+text, "now "+text)
	}
	var got []string
	for _, line := range s.lines("input") {
		if text := gjson.Get(line, "message.content.0.text").Str; strings.Contains(text, file.Path) {
			got = append(got, gjson.Get(line, "priority").Str+" "+text)
		}
	}
	equal(t, "prompts", got, want)
	equal(t, "effort", []any{th.Starts, s.flag("--effort"), s.changes()}, []any{1, "high", []string(nil)})
}

func TestR8R9ChangesWhileAShellRuns(t *testing.T) {
	s := newSpy(t, `rules:
- {input: BEGIN, replies: [{tools: [{shell: "until [ -e go ]; do sleep 0.05; done", background: true}]}, Begun.]}
- {first: BEGIN, input: AFTER, replies: [{tools: [{write: {path: a.txt, content: a}}]}, Done.]}
- {replies: [Done.]}`)
	th := s.Thread(api.ModeFull)
	th.Selection = choose("sonnet", "effort", "low")
	th.Start(agent.Prompt{Text: "BEGIN"})
	th.End()
	th.Selection = choose("fable", "effort", "max", "fastMode", "true")
	th.Start(agent.Prompt{Text: "CHANGED"})
	th.End()
	equal(t, "the request", []string{s.sent("CHANGED", "model"), s.sent("CHANGED", "output_config.effort"), s.sent("CHANGED", "speed")},
		[]string{"claude-fable-5-2", "max", "fast"})

	s.Write("go", "")
	th.Finish()
	equal(t, "the wake", []any{th.Starts, s.sent("task-notification", "model"), s.changes()},
		[]any{1, "claude-fable-5-2", []string{"claude-fable-5-2", `{"fastMode":true,"effortLevel":"max"}`}})

	th.Policy.Mode = api.ModePlan
	s.Must(th.Apply())
	process := th.Session.(*session).process
	s.Must(syscall.Kill(process.PID(), syscall.SIGKILL))
	<-th.Session.Done()
	s.Expect(th.Session.Err() != nil && strings.Contains(th.Session.Err().Error(), "killed"), "Err is %v", th.Session.Err())
	th.Close()
	th.Say("AFTER", "Done.")
	equal(t, "resumed", []any{s.sent("AFTER", "output_config.effort"), s.flag("--permission-mode"), s.Exists("a.txt")}, []any{"max", "plan", false})
}

func TestR8ThinkingNeedsARestartAndLeavesTheSubagentAlone(t *testing.T) {
	s := newSpy(t, `rules:
- {first: ERRAND, replies: [{gate: errand, text: REPORT}]}
- {input: BEGIN, replies: [{tools: [{subagent: ERRAND, background: true}]}, Begun.]}
- {replies: [FINAL]}`)
	th := s.Thread(api.ModeFull)
	th.Selection = choose("claude-sonnet-4-6")
	th.Start(agent.Prompt{Text: "BEGIN"})
	facts := th.End()
	s.Expect(len(facts.Jobs()) == 1 && facts.Jobs()[0].Kind == "subagent", "the jobs are %+v", facts.Jobs())
	for _, selection := range []api.Selection{choose("claude-haiku-4-5", "thinking", "false"), choose("opus"), choose("", "effort", "low")} {
		applied, _ := s.Compile(selection)
		err := th.Session.Apply(s.Context(), api.ModePlan, applied)
		s.Expect(errors.Is(err, agent.ErrNeedsRestart), "%+v: %v", selection, err)
	}
	s.Model.Open("errand")
	facts = append(facts, th.Finish()...)
	equal(t, "afterwards", []any{facts.Texts(api.ItemSubagent), facts.Ended().Result, s.changes()}, []any{[]string{"REPORT"}, "FINAL", []string(nil)})
}

func TestR10SubagentModels(t *testing.T) {
	s := newSpy(t, `rules:
- {first: OUTER, replies: [{tools: [{subagent: {prompt: INNER, description: inner}}]}, Done.]}
- {first: BROKEN, replies: [{error: 400}]}
- {first: INNER, replies: [Done.]}
- replies:
  - {tools: [{subagent: {prompt: INNER, description: inherited}}]}
  - {tools: [{subagent: {prompt: OUTER, description: requested, model: haiku}}]}
  - {tools: [{subagent: {prompt: BROKEN, description: broken}}]}
  - Done.`)
	th := s.Thread(api.ModeFull)
	th.Selection = choose("sonnet", "effort", "low")
	var got []string
	titles := map[string]string{}
	for _, item := range th.Say("BEGIN", "Done.").Items(api.ItemSubagent) {
		titles[item.ID] = item.Title + "/"
		got = append(got, strings.Join([]string{titles[item.ParentID] + item.Title, item.Model, item.Effort, string(item.Status)}, " "))
	}
	equal(t, "subagents", got, []string{
		"inherited claude-sonnet-5-6 low completed", "requested claude-haiku-5-5 low completed",
		"requested/inner claude-haiku-5-5 low completed", "broken claude-sonnet-5-6 low failed",
	})
}

func TestF12TheUsersGatewayAndModelStand(t *testing.T) {
	const slug = "vendor/x.1:0[1m]"
	s := newSpy(t, alwaysDone, custom(slug, tuned.Options...))
	s.Program.Env = slices.DeleteFunc(s.Program.Env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_BASE_URL=") })
	// Should the settings be passed over, the CLI must still reach nothing.
	s.Program.Env = append(s.Program.Env, "ANTHROPIC_BASE_URL="+testkit.Model(t, `rules: [{replies: [The wrong gateway.]}]`).URL)
	testkit.WriteFiles(t, s.Agent.Home, map[string]string{
		".claude/settings.json": `{"model": "their-model", "effortLevel": "low", "env": {"ANTHROPIC_BASE_URL": "` + s.Model.URL + `"}}`,
	})
	th := s.Thread(api.ModeEdits)
	th.Say("NOTHING CHOSEN", "Done.")
	equal(t, "overrides", []string{s.flag("--model"), s.flag("--effort"), s.setting("fastMode"), s.sent("NOTHING CHOSEN", "model")},
		[]string{"", "", "", "their-model"})
	th.Close()

	th.Selection = choose(slug, "effort", "brutal")
	notices := th.Say("RESUMED", "Done.").Items(api.ItemNotice)
	equal(t, "chosen", []string{s.flag("--model"), s.flag("--effort"), s.sent("RESUMED", "model")}, []string{slug, "brutal", "vendor/x.1:0"})
	s.Expect(len(notices) == 1 && strings.Contains(notices[0].Title, "brutal"), "the CLI's warning is not shown: %+v", notices)

	th.Selection = api.Selection{}
	th.Say("CLEARED", "Done.")
	equal(t, "the model once the choice is cleared", s.sent("CLEARED", "model"), "their-model")
}

func TestARefusedModelLeavesTheProcessAsItWas(t *testing.T) {
	s := newSpy(t, `rules: [{aside: true, model: nonesuch, replies: [{error: 404}]}, {replies: ["{{model}}"]}]`)
	th := s.Thread(api.ModeEdits)
	th.Selection = choose("sonnet")
	th.Say("ONE", "claude-sonnet-5-6")
	th.Selection = choose("nonesuch")
	err := th.Apply()
	s.Expect(err != nil && strings.Contains(err.Error(), `"nonesuch"`), "Apply gave %v", err)
	th.Selection = choose("sonnet")
	th.Say("TWO", "claude-sonnet-5-6")
}
