package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

func (j *judge) command(text string) agent.Ruling {
	l := readLine(text)
	var doubt agent.Ruling
	for _, r := range j.deny[kindCommand] {
		for _, words := range l.reach {
			if r.forbids(words, false) {
				return denied(r)
			}
		}
		if l.opaque || slices.ContainsFunc(l.reach, func(words []word) bool { return r.forbids(words, true) }) {
			doubt = unchecked(r)
		}
	}
	if j.Mode == api.ModePlan && len(l.writes) > 0 {
		return planOnly
	}
	for _, ruling := range []agent.Ruling{j.redirected(kindRead, l.reads), j.redirected(kindEdit, l.writes)} {
		if ruling.Verdict == agent.Deny {
			return ruling
		}
		if ruling.Verdict == agent.MustAsk {
			doubt = ruling
		}
	}
	switch {
	case doubt.Verdict == agent.MustAsk:
		return doubt
	case j.Mode == api.ModeFull:
		return allowed
	case !l.plain || len(l.commands) == 0:
		return ask("Allow rules cover only plain commands, with no variables, wildcards or redirected files.")
	}
	commands := l.commands
	if len(commands) > 1 && j.staysInside(commands[0]) {
		commands = commands[1:]
	}
	commands = slices.DeleteFunc(commands, func(words []word) bool {
		return slices.ContainsFunc(j.allow[kindCommand], func(r rule) bool { return r.permits(words) })
	})
	if len(commands) == 0 {
		return allowed
	}
	var always []string
	for _, words := range commands {
		always = append(always, suggest(words))
	}
	return ask(fmt.Sprintf("No allow rule covers this use of %.60q.", commands[0][0].text), always...)
}

func (j *judge) redirected(kind string, targets []word) agent.Ruling {
	if len(targets) == 0 {
		return allowed
	}
	paths := make([]string, len(targets))
	for i, target := range targets {
		paths[i] = target.text
	}
	return j.files(kind, paths)
}

// staysInside reports whether a command only moves to a folder of the workspace. Agents lead many lines with one, and
// a rule for it would name a worktree that no other thread has.
func (j *judge) staysInside(words []word) bool {
	if len(words) != 2 || words[0].text != "cd" || words[1].isFlag() || strings.Contains(words[1].text, "..") {
		return false
	}
	places := j.places()
	dir, err := places.locate(words[1].text)
	return err == nil && dir.all(func(path string) bool { return inside(places.workspace, path) })
}

// permits is strict: word for word, and the program by the very name that the rule gives.
func (r rule) permits(words []word) bool {
	takes := func(i, k int) bool {
		climbs := len(r.words[i]) > 1 && slices.Contains(strings.Split(words[k].text, "/"), "..")
		return !climbs && r.words[i].match(words[k].text)
	}
	return covered(len(r.words), len(words), r.isWild, takes, never)[len(words)]
}

// forbids is generous: the program can be in any folder, options can come between the rule's words, the rule's own
// options can come later, and more can follow. With guess, a word that is not known yet matches whatever it must.
func (r rule) forbids(words []word, guess bool) bool {
	program := words[0]
	name := slices.Clone(r.words[0])
	if len(name) == 1 {
		name[0] = path.Base(name[0])
	}
	named := name.matchFold(program.program()) || name.matchFold(program.text)
	if guess && !named {
		return strings.Contains(program.program(), "$_") || program.unknown && !strings.Contains(program.text, "/") ||
			program.expands && program.text != "[" && strings.ContainsAny(program.program(), "*?[=")
	}
	if !named {
		return false
	}
	args, rest := words[1:], rule{words: r.words[1:]}
	if r.words[0].isStar() {
		args, rest = words, r
	}
	takes := func(i, k int) bool { return rest.words[i].match(args[k].text) }
	skips := func(i, k int) bool {
		return strings.HasPrefix(rest.words[i][0], "-") || args[k].isFlag() || k > 0 && args[k-1].isFlag() && !args[k].unknown
	}
	if !guess {
		return slices.Contains(covered(len(rest.words), len(args), rest.isWild, takes, skips), true)
	}
	// An unknown word can become several, so it is enough that the rule could still match when it is reached.
	unknown := slices.IndexFunc(args, func(arg word) bool { return arg.unknown })
	for parts := 1; parts <= len(rest.words) && unknown >= 0; parts++ {
		meets := func(i, k int) bool { return i == parts-1 && args[k].unknown || i < parts-1 && takes(i, k) }
		wild := func(i int) bool { return i < parts-1 && rest.isWild(i) }
		if slices.Contains(covered(parts, len(args), wild, meets, skips), true) {
			return true
		}
	}
	return false
}

func (r rule) isWild(i int) bool { return r.words[i].isStar() }

// routine matches the starts of commands that are worth allowing with any arguments: those that look, build or test.
// Everything else, and so every interpreter and destructive command, is suggested word for word.
var routine = regexp.MustCompile(`^(` + strings.Join([]string{
	`go (test|build|vet|fmt|list|doc|version|mod (tidy|download))`,
	`cargo (test|build|check|clippy|fmt|doc)`,
	`git (status|diff|log|show|blame|add|commit|rev-parse|ls-files)`,
	`(npm|pnpm|yarn|bun) (test|run \w[\w:-]*)`,
	`(make|just) \w[\w-]*`,
	`(dotnet|swift|mix|zig|bazel|mvn|gradle|\./gradlew) (test|build)`,
	`python3? -m (pytest|unittest)`,
	`gh (pr|issue|run) (view|list|diff|checks)`,
	`pytest|jest|vitest|rspec|tsc|eslint|mypy|ruff|gofmt|golangci-lint`,
	`ls|cat|head|tail|wc|grep|diff|echo|pwd|which|sleep`,
}, "|") + `)( |$)`)

// readsProgram matches a command that takes its program from its input: allowing it once would allow any program.
var readsProgram = regexp.MustCompile(
	`(^|[ /])(((ba|z|da|k|fi)?sh|su|python[0-9.]*|node|deno|ruby|perl|php|lua|psql|mysql|sqlite3)( -\S*)*$|xargs\b)`)

// suggest returns the narrow rule that would allow a plain command, or "" if there is none.
func suggest(words []word) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		var err error
		if quoted[i], err = syntax.Quote(w.text, syntax.LangPOSIX); err != nil {
			return ""
		}
	}
	exact := strings.Join(quoted, " ")
	if start := routine.FindStringSubmatch(exact); start != nil {
		return start[1] + " *"
	}
	if readsProgram.MatchString(exact) && !strings.HasSuffix(exact, " --version") {
		return ""
	}
	return exact
}
