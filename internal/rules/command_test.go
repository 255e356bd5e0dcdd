package rules_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/rules"
)

// The seed is fixed unless -rapid.seed gives another.
func init() { flag.Set("rapid.seed", "1") }

// No line in these tests is ever run.
func command(line string) agent.Call {
	return agent.Call{Tool: "Bash", Action: api.ActionCommand, Command: line}
}

var verdicts = map[agent.Verdict]string{agent.Allow: "passes", agent.Ask: "asks", agent.MustAsk: "always asks", agent.Deny: "refused"}

func expect(t *testing.T, p rules.Policy, want agent.Verdict, call func(string) agent.Call, inputs ...string) {
	t.Helper()
	for _, input := range inputs {
		if got := p.Judge(call(input)); got.Verdict != want || want != agent.Allow && got.Reason == "" {
			t.Errorf("%s, %.80q: %s (%s); want: %s", p.Mode, input, verdicts[got.Verdict], got.Reason, verdicts[want])
		}
	}
}

func TestAllowRules(t *testing.T) {
	p := newPolicy(t, api.ModeEdits)
	p.Allow = []string{"go test *", "tail *", "make", "npm run test:*", "echo '*'", "./scripts/* *", "git * --help"}
	expect(t, p, agent.Allow, command,
		"go test", `"go" 't'est  -run 'A|B$' ./...`, "go \\\n test # && rm x", "make; make\nmake || (make && { make; })",
		"go test >/dev/null 2>&1 | tail -1", "npm run test:unit", `echo \*`, "./scripts/a.sh b", "git a b --help",
		"go test HEAD~1 @{u} {}", "cd "+p.Workspace+" && make", `/bin/zsh -lc "cd sub && make"`)
	expect(t, p, agent.Ask, command,
		"", "# nothing", "go", "go tests", "'go test'", "Go test", "make all", "npm run test:unit x", "echo a", "git a --help b",
		"./go test", "/tmp/go test", "sudo go test", "./scripts/../x", "./sh -c make", "sh -c 'make; rm x'", "sh -c make x",
		"A=1 sh -c make", "sh -c make >x", `sh -c "go test $X"`, "sh -c 'go test '*", "sh -c 'go test \"'",
		"go test && rm x", "go test; rm x", "go test\nrm x", "go test | sh", "go test & rm x", "(rm x)",
		"go test $(make)", "go test `make`", "go test <(make)", "go test $X", `go test "${X:-a}"`, "go test $((1))",
		"go test *", "go test ?", "go test [a]", "go test {a,b}", "go test ~", "go test $'a'", "go test =ls",
		"go test >x", "go test >>x", "go test &>x", "go test >&x", "go test <>x", "go test <x", "{ make; } >x", ">x",
		"go test {PATH}>/dev/null", "tail <<E\n$(rm x)\nE", "A=1 go test", "PATH=.; go test", "export A=1; make",
		"make() { make; }; make", "for a in b; do make; done", "[[ a ]] && make", "go test '", "go test )",
		"cd / && make", "cd .. && make", "cd out && make", "cd - && make", "cd && make", "make "+strings.Repeat("; make", 1000))
}

func TestDenyRules(t *testing.T) {
	p := newPolicy(t, api.ModeFull)
	p.Allow, p.Deny = []string{"*"}, []string{"rm *", "git push --force *", "npm publish", "* --no-verify"}
	refused := []string{
		"rm", "/bin/rm x", `\rm x`, `r"m" x`, "$'\\x72m' x", "RM x", "A=1 rm x", "ls | rm x", "echo $(rm x)", "echo \"`rm x`\"",
		"cat <(rm x)", "cat <<E\n$(rm x)\nE", "if a; then rm $x; fi", "f() { rm x; }", "time rm x", "A=$(rm x)", "$DIR/rm x",
		"env -i A=$B rm x", "env -S 'rm x'", "sudo -u me -- rm x", "timeout -s KILL 5s nice -n 3 rm x", "command rm x",
		"ls | xargs -I {} rm {}", `find . -exec ls {} \; -exec rm {} +`, "sh -c 'rm x'", `bash -o pipefail -ec "ls; rm $x"`,
		`sudo sh -c "eval 'env rm x'"`, "su me -c 'rm x'", "watch -n 1 rm x", "trap 'rm x' EXIT",
		"git push --force", "git -C a push origin main --force", "npm publish --tag a", "git commit --no-verify -m a",
	}
	for _, p.Mode = range api.Modes {
		expect(t, p, agent.Deny, command, refused...)
	}
	p.Deny = p.Deny[:3]
	expect(t, p, agent.MustAsk, command,
		"$X x", "$(which rm) x", "{rm,x}", "/bin/r? x", "sudo $X", "git -C $X status", "git $X", "git push origin $X", "echo push | xargs git",
		`sh -c "$X"`, `eval "$X"`, "cat x | sh", "sh <<E\nrm x\nE", "sh <(cat x)", "sh -s a", "rm x; )",
		strings.Repeat("eval ", 20)+"rm", strings.Repeat("(", 200_000))
	expect(t, p, agent.Allow, command,
		"echo rm", "rmdir x", "git rm x", "command -v rm", "find . -name rm", "sudo echo rm", "git push origin main", "npm run publish",
		"git commit -m \"$X\"", "timeout 5 go test $X", "ls | xargs grep a", "bash build.sh", "[ -f x ] && ls *", "$HOME/bin/ls",
		"cat >x <<'E'\nrm x\nE", "bash --version")
	p.Deny = nil
	expect(t, p, agent.Allow, command, "$X", "rm x; )")
}

func TestRedirectionsAreEdits(t *testing.T) {
	p := newPolicy(t, api.ModeEdits)
	p.Deny = []string{"edit(*.lock)", "read(.env)"}
	expect(t, p, agent.MustAsk, command, "echo >.claude/settings.json", "sh -ec 'echo >>hooks/pre-commit'")
	expect(t, p, agent.Deny, command, "echo >a.lock", "cat <.env")
	p.Mode, p.Allow = api.ModePlan, []string{"ls"}
	expect(t, p, agent.Deny, command, "ls >x")
	expect(t, p, agent.Ask, command, "cat x 2>/dev/null")
	expect(t, p, agent.Allow, command, "ls")
}

func TestAlways(t *testing.T) {
	p := newPolicy(t, api.ModeEdits)
	p.Allow = []string{"tail *"}
	for line, want := range map[string][]string{
		"go test ./... | tail; go test -v":  {"go test *"},
		"cd sub && npm run lint -- --fix":   {"npm run lint *"},
		"bash -lc 'git status && rm -rf x'": {"git status *", "rm -rf x"},
		`python3 -c "print('*')"`:           {`python3 -c "print('*')"`},
		"git push origin main":              {"git push origin main"},
		"go run .":                          {"go run ."},
		"'*'":                               {"'*'"},
		"lsof":                              {"lsof"},
		"cat x | python3 -":                 nil,
		"ls | xargs rm":                     nil,
		"ls | sudo sh":                      nil,
		"rm *":                              nil,
		"go test >x":                        nil,
	} {
		if got := p.Judge(command(line)).Always; !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestDocumentedLines(t *testing.T) {
	page, _ := os.ReadFile("../../docs/permissions.md")
	strict, generous, _ := strings.Cut(string(page), "### Deny rules")
	p := newPolicy(t, api.ModeEdits)
	p.Allow = []string{"go test *", "tail *"}
	for _, section := range []string{strict, generous} {
		rows := regexp.MustCompile("(?m)^\\| `(.*?)` \\| (passes|asks|always asks|refused) \\|").FindAllStringSubmatch(section, -1)
		if len(rows) < 5 {
			t.Errorf("found only %d rows", len(rows))
		}
		for _, row := range rows {
			if got := verdicts[p.Judge(command(strings.ReplaceAll(row[1], `\|`, "|"))).Verdict]; got != row[2] {
				t.Errorf("%s: %s, but the page says: %s", row[1], got, row[2])
			}
		}
		p.Mode, p.Deny = api.ModeFull, []string{"git push *"}
	}
}

func TestProperties(t *testing.T) {
	base := newPolicy(t, api.ModeEdits)
	pieces := []string{"go test", "ls", "x", "-c", "sh", "env", " ", " ", " ", ";", "|", "&&", "\n", "'", `"`, `\`, "*", "$", "(", ")", "{", "}", ">", "=", "~", "#", "é", "!", "if"}
	nests := []func(string) string{
		func(s string) string { return "go test && " + s },
		func(s string) string { return "{ " + s + "; } | ls" },
		func(s string) string { return "ls \"$( " + s + " )\"" },
		func(s string) string { return "sh -c '" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
		func(s string) string { return "env A=1 bash -ec '" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
	}
	t.Run("always lets the same line pass, and nothing that is added to it", rapid.MakeCheck(func(t *rapid.T) {
		p, line := base, strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "line"), "")
		if p.Allow = p.Judge(command(line)).Always; p.Allow == nil {
			return
		}
		if p.Judge(command(line)).Verdict != agent.Allow || p.Judge(command(line+"\n\nrm y")).Verdict == agent.Allow {
			t.Fatalf("%q with %q", line, p.Allow)
		}
	}))
	t.Run("nesting hides no command", rapid.MakeCheck(func(t *rapid.T) {
		p, line := base, "rm x"
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(nests)-1), 0, 4).Draw(t, "nests") {
			line = nests[i](line)
		}
		p.Allow = []string{"go test *", "ls *"}
		unruled := p.Judge(command(line)).Verdict
		p.Mode, p.Deny = rapid.SampledFrom(api.Modes).Draw(t, "mode"), []string{"rm *"}
		if denied := p.Judge(command(line)).Verdict; unruled != agent.Ask || denied != agent.Deny {
			t.Fatalf("%q: %s, and with a deny rule: %s", line, verdicts[unruled], verdicts[denied])
		}
	}))
}

func BenchmarkJudge(b *testing.B) {
	p := newPolicy(b, api.ModeEdits)
	p.Allow, p.Deny = slices.Repeat([]string{"go test *"}, 20), []string{"git push --force *", "edit(*.lock)"}
	for name, call := range map[string]agent.Call{
		"command": command("go test ./... | tail"),
		"edit":    edit("a/b.go"),
		"long":    command("sudo" + strings.Repeat(" -a sudo", 15_000)),
		"deep":    command(strings.Repeat("$(", 40_000) + "a" + strings.Repeat(")", 40_000)),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p.Judge(call)
			}
		})
	}
}
