package remote_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestTheRealAgentsListAFoldersCommands(t *testing.T) {
	t.Parallel()
	r := rig.Claude(t, fine)
	r.Add("codex", "codex", testkit.Codex(t, r.Model.URL))
	r.Add("opencode1", "opencode", testkit.OpenCode(t, r.Model.URL))
	r.Add("opencode2", "opencode", testkit.OpenCode2(t, r.Model.URL))
	const skill = "---\nname: tidy\ndescription: Tidies up\n---\nUse the small broom.\n"
	ran := "echo ran >>" + r.Home + "/ran"
	testkit.WriteFiles(t, r.Repo, map[string]string{
		".claude/commands/greet.md":    "---\nargument-hint: NAME\n---\nGreet $ARGUMENTS",
		".claude/skills/tidy/SKILL.md": skill, ".agents/skills/tidy/SKILL.md": skill, ".opencode/commands/greet.md": "Greet $ARGUMENTS",
		".claude/settings.json": `{"apiKeyHelper": "` + ran + `", "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "` + ran + `"}]}]}}`,
	})
	b := signedIn(r, api.AccessFull)
	for _, c := range [][3]string{
		{"claude", "/greet", "NAME"}, {"claude", "/tidy", ""}, {"codex", "$tidy", ""}, {"opencode1", "/greet", ""}, {"opencode2", "/greet", ""},
	} {
		list := get[api.CommandList](b, "/commands?agent="+c[0]+"&cwd="+r.Repo).Commands
		if !slices.ContainsFunc(list, func(one api.Command) bool { return one.Insert == c[1] && one.Hint == c[2] }) {
			t.Errorf("%s does not list %s: %v", c[0], c[1], list)
		}
	}
	rig.Equal(t, "what looking has run", []any{noted(r, "ran"), len(r.Model.Journal())}, []any{"", 0})

	// What is to be inserted for Codex does call the skill.
	r.Settled(r.Create(api.NewThread{Here: true, NewMessage: api.NewMessage{Text: "$tidy now", Choice: api.Choice{Agent: "codex"}}}))
	rig.Contains(t, fmt.Sprint(r.Model.Journal()[0].Messages), "small broom")
}
