// Package outline finds the comments, strings and functions of a source file, well enough to name a site and to empty
// a function. It is no compiler: where it errs, a tree fails to build, and that is never evidence.
package outline

import (
	"path"
	"regexp"
	"strings"
)

// Language is a family of file endings.
type Language string

// The languages. Functions are found in the first four.
const (
	Go         Language = "go"
	JavaScript Language = "javascript"
	Python     Language = "python"
	Rust       Language = "rust"
	slashes    Language = "//"
	hashes     Language = "#"
)

var languages = func() map[string]Language {
	all := map[string]Language{}
	for language, endings := range map[Language]string{
		Go: "go", JavaScript: "js mjs cjs jsx ts mts cts tsx", Python: "py", Rust: "rs",
		slashes: "c h cc cpp hpp cs java kt swift scala dart proto", hashes: "sh bash rb pl toml yaml yml",
	} {
		for ending := range strings.FieldsSeq(endings) {
			all["."+ending] = language
		}
	}
	return all
}()

// LanguageOf returns a file's language, or "".
func LanguageOf(name string) Language { return languages[path.Ext(name)] }

// LineComment returns what starts a comment, or "".
func (l Language) LineComment() string {
	switch l {
	case "":
		return ""
	case Python, hashes:
		return "#"
	}
	return "//"
}

// What Code has in place of each byte of a comment, and of a string.
const (
	inComment = '\x01'
	inString  = '\x02'
)

var (
	directive = regexp.MustCompile(`^(//go:|//export |//line |// \+build|#!|/// <reference|(//|/\*+) *@(jsx|jest|vitest)|#.*coding[:=])`)
	rustRaw   = regexp.MustCompile(`^r(#*)"`)
	rustChar  = regexp.MustCompile(`^'(\\.[^']*|[^\\'])'`)
	beforeRe  = regexp.MustCompile(`(^|[(,=:\[!&|?{;]|=>|\breturn|\bcase)\s*$`)
)

// mask returns the text with its comments and strings blotted out, byte for byte.
func mask(l Language, text string) string {
	out := []byte(text)
	if l == "" {
		return text
	}
	cgo := l == Go && strings.Contains(text, `import "C"`) // whose comments are C
	for i := 0; i < len(text); {
		length, fill := token(l, text, i)
		if length == 0 {
			i++
			continue
		}
		if fill == inComment && (cgo || directive.MatchString(text[i:i+length])) {
			fill = inString
		}
		for end := i + length; i < end; i++ {
			out[i] = fill
		}
	}
	return string(out)
}

// token returns the length and kind of the comment or string that starts at i, if one does.
func token(l Language, text string, i int) (length int, fill byte) {
	rest := text[i:]
	through := func(skip int, end string) int {
		if at := strings.Index(rest[skip:], end); at >= 0 {
			return skip + at + len(end)
		}
		return len(rest)
	}
	switch c := rest[0]; {
	case strings.HasPrefix(rest, l.LineComment()):
		if l == hashes && strings.TrimSpace(text[lineStart(text, i):i]) != "" {
			return 0, 0 // as in ${#list}
		}
		return len(strings.TrimSuffix(rest[:through(0, "\n")], "\n")), inComment
	case l == hashes:
		return 0, 0
	case l != Python && strings.HasPrefix(rest, "/*"):
		return through(2, "*/"), inComment
	case l == Python && (strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''")):
		return quoted(rest, rest[:3], true), inString
	case l == Go && c == '`':
		return through(1, "`"), inString
	case l == JavaScript && c == '`':
		return quoted(rest, "`", true), inString
	case l == JavaScript && c == '/' && beforeRe.MatchString(text[max(0, i-16):i]):
		return quoted(rest, "/", false), inString
	case l == Rust && c == 'r':
		if raw := rustRaw.FindStringSubmatch(rest[:min(len(rest), 16)]); raw != nil {
			return through(len(raw[0]), `"`+raw[1]), inString
		}
	case l == Rust && c == '\'': // or a lifetime
		return len(rustChar.FindString(rest[:min(len(rest), 16)])), inString
	case c == '"', c == '\'':
		return quoted(rest, rest[:1], l == Rust), inString
	}
	return 0, 0
}

// quoted returns the length of the string at the start of text, or 0 if it does not end.
func quoted(text, quote string, multiline bool) int {
	for i := len(quote); i < len(text) && (multiline || text[i] != '\n'); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.HasPrefix(text[i:], quote) {
			return i + len(quote)
		}
	}
	return 0
}

func lineStart(text string, i int) int { return strings.LastIndexByte(text[:i], '\n') + 1 }

// closing returns the position after the bracket that closes the one at open, or -1.
func closing(code string, open int) int {
	depth := 0
	for i := open; i < len(code); i++ {
		switch code[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// skipBlank returns the position of the next byte that is neither space nor comment.
func skipBlank(code string, i int) int {
	return len(code) - len(strings.TrimLeft(code[i:], " \t\r\n\x01"))
}
