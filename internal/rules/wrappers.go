package rules

import (
	"regexp"
	"slices"
	"strings"
)

var (
	shells = strings.Fields("sh bash zsh dash ash ksh fish csh tcsh su")
	// wrappers run the command that follows their own options.
	wrappers = strings.Fields(`env sudo doas xargs command builtin exec nohup nice ionice time timeout gtimeout stdbuf
		setsid busybox caffeinate chronic unbuffer strace noglob nocorrect npx bunx uvx`)
	// evaluators join their arguments into a script.
	evaluators = strings.Fields("eval watch trap")

	// setting matches a wrapper's argument that is no command: NAME=value, or a number such as 10s.
	setting = regexp.MustCompile(`^(\w+=|[0-9.]+[smhd]?$)`)
	// scriptFlag matches the option by which a shell takes a script.
	scriptFlag = regexp.MustCompile(`^(-[a-zA-Z]*c[a-zA-Z]*|--command)$`)
)

// follow adds a command to the reach, with whatever it runs in turn. In doubt it adds too much.
func (l *line) follow(words []word, depth int) {
	if len(words) == 0 {
		return
	}
	if len(l.reach) >= maxCommands || depth > maxNesting {
		l.plain, l.opaque = false, true
		return
	}
	l.reach = append(l.reach, words)
	switch program, args := words[0].program(), words[1:]; {
	case program == "command" && len(args) > 0 && strings.EqualFold(args[0].text, "-v"):
	case slices.Contains(wrappers, program):
		l.followWrapper(program, args, depth+1)
	case slices.Contains(shells, program):
		l.followShell(args, depth+1)
	case slices.Contains(evaluators, program):
		for len(args) > 0 && (args[0].isFlag() || setting.MatchString(args[0].text)) {
			args = args[1:]
		}
		l.followScript(args, depth+1)
	case program == "find":
		for i, arg := range args {
			if slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg.text) {
				l.follow(args[i+1:], depth+1)
			}
		}
	}
}

// followWrapper does not know which options take a value, so a word after an option is tried as both.
func (l *line) followWrapper(program string, args []word, depth int) {
	if program == "xargs" {
		args = append(slices.Clone(args), word{text: "$_", unknown: true})
	}
	for i, arg := range args {
		afterFlag := i > 0 && args[i-1].isFlag() && args[i-1].text != "--"
		switch {
		case len(l.reach) >= maxCommands || depth > maxNesting:
			l.plain, l.opaque = false, true
			return
		case program == "env" && (strings.HasPrefix(arg.text, "-S") || strings.HasPrefix(arg.text, "--split-string")):
			script := slices.Clone(args[i:])
			script[0].text = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(arg.text, "-S"), "--split-string"), "=")
			l.followScript(script, depth)
			return
		case arg.isFlag() || setting.MatchString(arg.text) || program == "xargs" && i == len(args)-1:
		default:
			if l.follow(args[i:], depth); !afterFlag {
				return
			}
		}
	}
}

func (l *line) followShell(args []word, depth int) {
	flag := slices.IndexFunc(args, func(arg word) bool { return scriptFlag.MatchString(arg.text) })
	args = args[flag+1:]
	operand := slices.IndexFunc(args, func(arg word) bool { return !arg.isFlag() })
	switch {
	case len(args) == 1 && args[0].text == "--version":
	case operand < 0 || flag < 0 && (args[operand].unknown || args[0].text == "-s"):
		l.opaque = true // its script may come from a pipe
	case flag >= 0:
		l.followScript(args[operand:operand+1], depth)
	}
}

func (l *line) followScript(words []word, depth int) {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
		l.opaque = l.opaque || w.unknown
	}
	l.read(strings.Join(texts, " "), depth, false)
}
