package rules

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Past these limits a line counts as unreadable.
const (
	maxLine     = 128 << 10
	maxNesting  = 8
	maxCommands = 1000
)

func parseShell(text string) (*syntax.File, error) {
	if len(text) > maxLine {
		return nil, errors.New("longer than the limit of 128 KiB")
	}
	return syntax.NewParser().Parse(strings.NewReader(text), "")
}

// A word is one word of a command, without its quotes.
type word struct {
	text string
	glob glob
	// expands is set if the shell can replace it with paths: *.go, ~/x.
	expands bool
	// unknown is set if only running the line tells what it is: $x, $(y), {a,b}. Then text has $_ for the gaps.
	unknown bool
}

func (w word) isFlag() bool { return strings.HasPrefix(w.text, "-") }

// program is the name that the word runs, whatever folder it is in.
func (w word) program() string { return fold(path.Base(w.text)) }

// expansion finds what bash or zsh would expand in the unquoted characters of a word.
var expansion = regexp.MustCompile(`[*?]|\[.*\]|^=.|(^|[=:])~`)

func readWord(source *syntax.Word) word {
	var w word
	var piece, bare strings.Builder // bare has _ for whatever is quoted
	quoted := func(text string) {
		piece.WriteString(text)
		bare.WriteByte('_')
	}
	gap := func() {
		w.unknown = true
		quoted("$_")
	}
	for _, part := range source.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for i := 0; i < len(part.Value); i++ {
				c := part.Value[i]
				switch {
				case c == '\\' && i+1 < len(part.Value):
					i++
					quoted(part.Value[i : i+1])
					continue
				case c == '*':
					w.glob = append(w.glob, piece.String())
					piece.Reset()
				default:
					piece.WriteByte(c)
				}
				bare.WriteByte(c)
			}
		case *syntax.SglQuoted:
			text := part.Value
			if part.Dollar { // not every shell reads $'…' alike
				text, _ = expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
				w.expands = true
			}
			quoted(text)
		case *syntax.DblQuoted:
			w.expands = w.expands || part.Dollar
			for _, inner := range part.Parts {
				if literal, ok := inner.(*syntax.Lit); ok {
					quoted(unescapeQuoted.Replace(literal.Value))
				} else {
					gap()
				}
			}
		default:
			gap()
		}
	}
	w.glob = append(w.glob, piece.String())
	w.text = w.glob.String()
	w.expands = w.expands || expansion.MatchString(bare.String())
	w.unknown = w.unknown || braces.MatchString(bare.String())
	return w
}

var (
	unescapeQuoted = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")
	braces         = regexp.MustCompile(`\{.*(,|\.\.).*\}`)
)

// A line is what a shell line would do.
type line struct {
	// commands holds every command that the line spells out.
	commands [][]word
	// plain is set if running those commands, as they are written, is all that the line does.
	plain bool
	// reach also holds what those commands may run in turn, through env, xargs, sh -c and the like.
	reach [][]word
	// opaque is set if reach is not complete.
	opaque bool
	// reads and writes hold the files that it redirects.
	reads, writes []word
}

func readLine(text string) *line {
	l := &line{plain: true}
	l.read(text, 0, true)
	return l
}

// read adds a script. It is direct if it stands for the line itself, and not for the argument of some command.
func (l *line) read(text string, depth int, direct bool) {
	if depth > maxNesting {
		l.plain, l.opaque = false, true
		return
	}
	file, err := parseShell(text)
	if err != nil {
		l.plain, l.opaque = l.plain && !direct, true
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			plain := l.statement(statement, depth, direct)
			l.plain = l.plain && (plain || !direct)
		}
		return true
	})
}

func (l *line) statement(statement *syntax.Stmt, depth int, direct bool) (plain bool) {
	plain = true
	for _, redirect := range statement.Redirs {
		plain = l.redirect(redirect) && plain
	}
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block:
		return plain
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			return false
		}
		words := make([]word, len(command.Args))
		for i, arg := range command.Args {
			words[i] = readWord(arg)
			plain = plain && !words[i].unknown && !words[i].expands
		}
		if direct && isShellCall(words) {
			l.reach = append(l.reach, words)
			l.read(words[2].text, depth+1, true)
		} else {
			if direct {
				l.commands = append(l.commands, words)
			}
			l.follow(words, depth)
		}
		return plain && len(command.Assigns) == 0
	}
	return false
}

// redirect notes the file that a redirection names. It is harmless if it only joins or drops output.
func (l *line) redirect(redirect *syntax.Redirect) (harmless bool) {
	target := readWord(redirect.Word)
	numbered := redirect.N == nil || !strings.HasPrefix(redirect.N.Value, "{")
	switch op := redirect.Op; {
	case op == syntax.Hdoc || op == syntax.DashHdoc || op == syntax.WordHdoc:
	case target.text == "/dev/null":
		return numbered
	case (op == syntax.DplOut || op == syntax.DplIn) && slices.Contains([]string{"0", "1", "2", "-"}, target.text):
		return numbered
	case op == syntax.RdrIn || op == syntax.DplIn:
		l.reads = append(l.reads, target)
	case target.text != "/dev/stdout" && target.text != "/dev/stderr":
		l.writes = append(l.writes, target)
	}
	return false
}

var systemShell = regexp.MustCompile(`^(/bin/|/usr/bin/)?(ba|z)?sh$`)

// isShellCall reports whether a command is just `bash -c SCRIPT`, which is how some agents run everything.
func isShellCall(words []word) bool {
	return len(words) == 3 && systemShell.MatchString(words[0].text) && !words[2].unknown &&
		(words[1].text == "-c" || words[1].text == "-lc")
}
