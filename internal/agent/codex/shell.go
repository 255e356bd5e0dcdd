package codex

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxParsed is the longest line that is looked into. A longer one stays as it is, and asks.
const maxParsed = 128 << 10

var systemShell = regexp.MustCompile(`^(/usr|/usr/local|/opt/homebrew)?/bin/(ba|z|da)?sh -l?c$`)

// unwrap returns the script of `/bin/bash -lc SCRIPT`, which is how Codex runs every command.
func unwrap(line string) string {
	if commands, ok := plainCommands(line); ok && len(commands) == 1 && len(commands[0]) == 3 &&
		systemShell.MatchString(commands[0][0]+" "+commands[0][1]) {
		return commands[0][2]
	}
	return line
}

var patchStart = regexp.MustCompile(`^apply_patch <<'(\w+)'\n`)

// onlyPatches reports whether a line does nothing but hand Codex a patch, as a model does that lacks the patch tool.
func onlyPatches(line string) bool {
	start := patchStart.FindStringSubmatch(line)
	if start == nil {
		return false
	}
	_, rest, ok := strings.Cut(line+"\n", "\n"+start[1]+"\n")
	return ok && strings.TrimSpace(rest) == ""
}

// viewers are the programs that Codex reads and searches with, each with the only options that it may have. None of
// these writes, runs another program, follows links into folders or takes the name of a file.
var viewers = map[string]*regexp.Regexp{
	"cat":  regexp.MustCompile(`^-[nbsAvet]+$`),
	"nl":   regexp.MustCompile(`^-(b[at]|w\d+)$`),
	"head": regexp.MustCompile(`^-[nc]?\d*$`),
	"tail": regexp.MustCompile(`^-[nc]?\d*$`),
	"wc":   regexp.MustCompile(`^-[lcwm]+$`),
	"ls":   regexp.MustCompile(`^-[1aAdFhlRrSt]+$`),
	"pwd":  regexp.MustCompile(`^-[LP]$`),
	"sed":  regexp.MustCompile(`^-n$`),
	"grep": regexp.MustCompile(`^(-[cEFhHiIlLnorsvw]+|-[ABCm]\d*|--(include|exclude|exclude-dir)=.*)$`),
	"rg": regexp.MustCompile(`^(-[cFilnNoSsuUvw]+|-[ABCm]\d*|-[gtT]|--(glob|type|max-count|context)(=.*)?|` +
		`--(files|files-with-matches|hidden|no-ignore|line-number|no-heading|ignore-case|fixed-strings))$`),
}

var sedPrints = regexp.MustCompile(`^(\d+(,(\d+|\$))?p;? ?)+$`)

// onlyReads reports whether a line does nothing but show files, and returns every word that could name one.
// Codex has no tool for reading, so without this it would ask before each look at the workspace.
func onlyReads(line string) (paths []string, ok bool) {
	commands, ok := plainCommands(line)
	if !ok || len(commands) == 0 {
		return nil, false
	}
	for _, words := range commands {
		options, args := viewers[words[0]], words[1:]
		if options == nil {
			return nil, false
		}
		if words[0] == "sed" {
			if len(args) < 2 || args[0] != "-n" || !sedPrints.MatchString(args[1]) {
				return nil, false
			}
			args = args[2:]
		}
		for _, arg := range args {
			if !strings.HasPrefix(arg, "-") {
				paths = append(paths, arg)
			} else if !options.MatchString(arg) {
				return nil, false
			}
		}
	}
	return append(paths, "."), true
}

// plainCommands returns the words of each command, if the line has nothing but fixed words joined by ; | && or ||.
func plainCommands(line string) (commands [][]string, ok bool) {
	if len(line) > maxParsed {
		return nil, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, false
	}
	ok = true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.File, *syntax.BinaryCmd:
		case *syntax.Stmt:
			ok = ok && !node.Background && !node.Coprocess
		case *syntax.CallExpr:
			words := make([]string, len(node.Args))
			for i, arg := range node.Args {
				var fixed bool
				words[i], fixed = literal(arg)
				ok = ok && fixed
			}
			commands, ok = append(commands, words), ok && len(node.Assigns) == 0
			return false
		default:
			ok = false
		}
		return ok
	})
	return commands, ok
}

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")

// literal returns a word without its quotes, unless bash or zsh could expand it.
func literal(word *syntax.Word) (text string, ok bool) {
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if strings.ContainsAny(part.Value, `*?[{~\^#`) || text == "" && strings.HasPrefix(part.Value, "=") {
				return "", false
			}
			text += part.Value
		case *syntax.SglQuoted:
			if part.Dollar {
				return "", false
			}
			text += part.Value
		case *syntax.DblQuoted:
			if part.Dollar || slices.ContainsFunc(part.Parts, func(p syntax.WordPart) bool { _, ok := p.(*syntax.Lit); return !ok }) {
				return "", false
			}
			for _, inner := range part.Parts {
				text += unescape.Replace(inner.(*syntax.Lit).Value)
			}
		default:
			return "", false
		}
	}
	return text, true
}
