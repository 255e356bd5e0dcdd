package rules_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/rules"
)

// newPolicy lays out a user's home with a worktree in it, reached through a link as /tmp is on macOS.
func newPolicy(t testing.TB, mode api.Mode) rules.Policy {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	user := root + "/user"
	t.Setenv("HOME", user)
	workspace := user + "/.drover/worktrees/one"
	os.MkdirAll(root+"/real/.drover/worktrees/one/.git/hooks", 0o700)
	os.MkdirAll(root+"/real/elsewhere/deep", 0o700)
	os.Symlink("real", user)
	for link, target := range map[string]string{
		"hooks":    ".git/hooks",
		"dangling": ".codex/new/config.toml",
		".gemini":  "tools/gemini",
		"out":      user + "/elsewhere/deep",
		"loop":     "loop",
		"public":   "secrets/key",
	} {
		os.Symlink(target, workspace+"/"+link)
	}
	return rules.Policy{Mode: mode, Workspace: workspace, Cwd: workspace, Home: user + "/.drover", Readable: []string{user + "/.drover/attachments/one"}}
}

func edit(paths string) agent.Call {
	return agent.Call{Tool: "Edit", Action: api.ActionEdit, Paths: strings.Fields(paths)}
}

func read(paths string) agent.Call {
	return agent.Call{Tool: "Read", Action: api.ActionRead, Paths: strings.Fields(paths)}
}

func fetch(url string) agent.Call {
	return agent.Call{Tool: "WebFetch", Action: api.ActionFetch, URL: url}
}

func tool(name string) agent.Call { return agent.Call{Tool: name, Action: api.ActionOther} }

func TestModes(t *testing.T) {
	const pass, ask, must, deny = agent.Allow, agent.Ask, agent.MustAsk, agent.Deny
	p := newPolicy(t, "")
	for _, test := range []struct {
		call agent.Call
		want [4]agent.Verdict // in plan, ask, edits, full
	}{
		{read("a .git/HEAD ~/.drover/attachments/one/a.png"), [4]agent.Verdict{pass, pass, pass, pass}},
		{read(""), [4]agent.Verdict{pass, pass, pass, pass}},
		{read("a /etc/hosts"), [4]agent.Verdict{ask, ask, ask, pass}},
		{edit("new/a"), [4]agent.Verdict{deny, ask, pass, pass}},
		{edit("~/a b"), [4]agent.Verdict{deny, ask, ask, pass}},
		{edit(".git/config ~/a"), [4]agent.Verdict{deny, must, must, pass}},
		{edit(""), [4]agent.Verdict{deny, must, must, pass}},
		{command("ls"), [4]agent.Verdict{ask, ask, ask, pass}},
		{fetch("https://example.com"), [4]agent.Verdict{ask, ask, ask, pass}},
		{tool("mcp__a__b"), [4]agent.Verdict{ask, ask, ask, pass}},
		{agent.Call{Tool: "delegate_task", Action: api.ActionDrover}, [4]agent.Verdict{pass, pass, pass, pass}},
	} {
		for i, mode := range api.Modes {
			call := func(string) agent.Call { return test.call }
			p.Mode, p.Deny = mode, nil
			expect(t, p, test.want[i], call, test.call.Tool+" "+strings.Join(test.call.Paths, " "))
			p.Deny = []string{"tool(" + test.call.Tool + ")"}
			expect(t, p, deny, call, p.Deny...)
			p.Deny = []string{"malformed("}
			expect(t, p, deny, call, p.Deny...)
		}
	}
}

func TestGuardedFiles(t *testing.T) {
	p := newPolicy(t, api.ModeEdits)
	expect(t, p, agent.Allow, edit, ".gitignore", ".github/ci.yml", "claude/a", "a/../b", p.Workspace+"/a", "tools/other")
	expect(t, p, agent.Ask, edit, "out/a", "out/../a", "/etc/hosts")
	expect(t, p, agent.Ask, read, "out/a", "../../token", "../one2/a", "~/.drover/attachments/one2")
	p.Allow = []string{"edit(/)", "tool(Edit)"}
	expect(t, p, agent.MustAsk, edit,
		".git", ".GIT/config", "sub/.claude/settings.json", ".mcp.json", "opencode.json", ".drover/project.yaml", "a/../.codex/x",
		"hooks/pre-commit", "hooks/../config", "missing/../hooks/a", "dangling", ".gemini/settings.json", "tools/gemini/settings.json",
		"loop/a", "../two/a", "../../config.yaml", "~/.claude.json", "~/.config/opencode/a.js", "a\x00")

	p.Allow, p.Workspace, p.Cwd, p.Home = nil, os.Getenv("HOME"), "", os.Getenv("HOME")+"/state"
	expect(t, p, agent.Allow, edit, "a")
	expect(t, p, agent.MustAsk, edit, "state/config.yaml")
	expect(t, p, agent.Ask, read, "state/token")
}

func TestPathRules(t *testing.T) {
	p := newPolicy(t, api.ModeAsk)
	p.Allow = []string{"edit(docs/)", "edit(*.md)", "edit(./top)", "edit(./out)", "read(~/elsewhere)"}
	p.Deny = []string{"read(.env*)", "read(./secrets)", "edit(db/**/*.sql)"}
	expect(t, p, agent.Allow, edit, "docs/a/b", "a/b.md", "top")
	expect(t, p, agent.Ask, edit, "docs2/a", "docs/../a", "~/a.md", "a/top", "out/a", "db/a.go", "a/db/b.sql")
	expect(t, p, agent.Allow, read, "out/a", "env")
	p.Mode = api.ModeFull
	expect(t, p, agent.Deny, read, ".env", "a/.ENV.local", "~/elsewhere/.env", "public", "a secrets/b")
	expect(t, p, agent.Deny, edit, "db/a.sql", "db/a/b/c.sql", p.Workspace+"/db/a.sql")
}

func TestFetchAndToolRules(t *testing.T) {
	p := newPolicy(t, api.ModeEdits)
	p.Allow = []string{"fetch(*.a.example)", "tool(mcp__docs__*)", "tool(Bash)"}
	p.Deny = []string{"fetch(no.a.example)"}
	expect(t, p, agent.Allow, fetch, "https://x.a.example/p", "http://X.A.example.:81")
	expect(t, p, agent.Ask, fetch, "https://x.a.example@b.example", "https://x.a.example.b.example", "https://b.example/x.a.example", "")
	expect(t, p, agent.Deny, fetch, "https://NO.a.example./")
	expect(t, p, agent.MustAsk, fetch, "no.a.example", `https://b.example\@x.a.example`, "file://x.a.example/a")
	expect(t, p, agent.Allow, tool, "mcp__docs__find")
	expect(t, p, agent.Ask, tool, "mcp__docs2__find")
	expect(t, p, agent.Ask, command, "ls")
}

func TestAlwaysForOtherTools(t *testing.T) {
	p := newPolicy(t, api.ModeAsk)
	for want, call := range map[string]agent.Call{
		"edit(./a/b) edit(./c)": edit("a/b c"),
		"read(/no/such)":        read("a /no/such"),
		"fetch(a.example)":      fetch("https://a.example/x"),
		"tool(mcp__a__b)":       tool("mcp__a__b"),
	} {
		p.Allow = nil
		if p.Allow = p.Judge(call).Always; !slices.Equal(p.Allow, strings.Fields(want)) || p.Judge(call).Verdict != agent.Allow {
			t.Errorf("got %q, want %s, and the call to pass with it", p.Allow, want)
		}
	}
	p.Allow = nil
	for _, call := range []agent.Call{read("/"), read("~"), edit("*"), edit(".git/config"), tool("*"), tool(""), fetch("nonsense")} {
		if got := p.Judge(call).Always; got != nil {
			t.Errorf("%+v: got %q, want none", call, got)
		}
	}
}

func TestMalformedRules(t *testing.T) {
	for _, rule := range []string{"", " ", "Bash(ls)", "read()", "read(a", "read(../a)", "fetch(https://a.example)", "rm\u00a0*", "“rm *”", "a | b", "a; b", "a >b", "A=1 a", "a $B", "a {b,c}", "a '"} {
		if rules.Check(rule) == nil {
			t.Errorf("%q was accepted", rule)
		}
	}
}
