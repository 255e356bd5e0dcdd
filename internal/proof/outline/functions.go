package outline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Each pattern captures a name. One for a function ends just past the start of its parameters, or at its arrow.
var (
	jsFunction = regexp.MustCompile(`(?m)\bfunction\b\s*\*?\s*([\w$]*)\s*(?:<[^(]*>)?\(` +
		`|([\w$]+)\s*(?::[^=\n;(]*)?[=:]\s*(?:async\s*)?(?:function\b\s*\*?\s*[\w$]*\s*\(|(?:<[^(\n]*>)?\(|[\w$]+\s*=>)` +
		`|^[ \t]+(?:(?:static|async|get|set|public|private|protected|override)\s+|[*#])*([\w$]+)\s*(?:<[^(\n]*>)?\(`)
	jsClass        = regexp.MustCompile(`\bclass\s+([\w$]+)[^{;]*\{`)
	rustFunction   = regexp.MustCompile(`\bfn\s+(\w+)\s*(?:<[^{;]*?>)?\(`)
	rustBlock      = regexp.MustCompile(`(?m)^[ \t]*(?:pub )?(?:impl(?:<[^{]*?>)?\s+(?:[^{]*?\sfor\s+)?|trait\s+)(\w+)[^{;]*\{`)
	pythonFunction = regexp.MustCompile(`(?m)^[ \t]*(?:async[ \t]+)?def[ \t]+(\w+)(?:\[.*?\])?[ \t]*\(`)
	pythonClass    = regexp.MustCompile(`(?m)^[ \t]*class[ \t]+(\w+)[^:]*:`)
)

// A test must get as far as its assertion, so each empty body returns something that stands more use than the last: a
// list, and then a value of which every field, element and call is such a value again.
var (
	jsEmpty = []string{"{}", "{ return []; }", `{ const all = new Proxy(() => {}, { apply: () => all, get: (_, key) => key === Symbol.toPrimitive ? () => "" : ` +
		`key === Symbol.iterator ? () => [all, all].values() : key === "then" || typeof key === "symbol" ? undefined : all }); return all; }`}
	pythonEmpty = []string{" pass", " return []", ` return __import__("unittest.mock").mock.MagicMock()`}
)

// find lists the functions. body is given the end of a match, and says where that function's body is, if it has one.
func (f *File) find(function, container *regexp.Regexp, body func(at int) (Function, bool)) []Function {
	name := func(match []int) (name string) {
		for i := 2; i < len(match); i += 2 {
			if match[i] >= 0 {
				name = f.code[match[i]:match[i+1]]
			}
		}
		return name
	}
	var containers, found []Function
	for _, match := range container.FindAllStringSubmatchIndex(f.code, -1) {
		end := f.blockEnd(match[1])
		if f.Language != Python {
			end = closing(f.code, match[1]-1)
		}
		containers = append(containers, Function{Name: name(match), Start: match[0], End: end})
	}
	done := 0
	for _, match := range function.FindAllStringSubmatchIndex(f.code, -1) {
		if match[0] < done || slices.Contains([]string{"if", "for", "while", "switch", "catch", "with", "return"}, name(match)) {
			continue
		}
		next, ok := body(match[1])
		if !ok {
			continue
		}
		next.Name, next.Start = cmp.Or(name(match), "default"), max(done, lineStart(f.code, match[0]))
		if next.Name == "__init__" { // which may return nothing
			next.Empty = next.Empty[:1]
		}
		for _, c := range slices.Backward(containers) {
			if c.Start < match[0] && match[0] < c.End {
				next.Name = c.Name + "." + next.Name
				break
			}
		}
		found, done = append(found, next), next.End
	}
	return found
}

// past returns the position of the first of some marks that is outside brackets, or -1.
func (f *File) past(i int, marks ...string) int {
	for i >= 0 && i < len(f.code) {
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.HasPrefix(f.code[i:], mark) }) {
			return i
		}
		switch f.code[i] {
		case '(', '[', '{':
			i = closing(f.code, i)
		case ')', ']', '}':
			return -1
		default:
			i++
		}
	}
	return -1
}

func (f *File) jsBody(at int) (Function, bool) {
	if f.code[at-1] == '(' {
		if at = closing(f.code, at-1); at < 0 {
			return Function{}, false
		}
		if at = skipBlank(f.code, at); strings.HasPrefix(f.code[at:], ":") { // a type, which may start with a brace
			if at = skipBlank(f.code, at+1); strings.HasPrefix(f.code[at:], "{") {
				at = closing(f.code, at)
			}
			if at = f.past(at, " {", "=>", ";", "\n"); at < 0 {
				return Function{}, false
			}
			at = skipBlank(f.code, at)
		}
		if strings.HasPrefix(f.code[at:], "=>") {
			at += 2
		} else if !strings.HasPrefix(f.code[at:], "{") {
			return Function{}, false
		}
	}
	found := Function{Body: skipBlank(f.code, at), Empty: jsEmpty}
	if strings.HasPrefix(f.code[found.Body:], "{") {
		found.End = closing(f.code, found.Body)
	} else {
		found.End = f.expressionEnd(found.Body)
	}
	return found, found.End > found.Body
}

func (f *File) expressionEnd(i int) int {
	for i >= 0 && i < len(f.code) {
		switch f.code[i] {
		case '(', '[', '{':
			i = closing(f.code, i)
			continue
		case ')', ']', '}', ',', ';':
			return i
		case '\n':
			const joins = ".?:+-*/&|=<>"
			so, next := strings.TrimRight(f.code[:i], " \t\r\x01"), skipBlank(f.code, i)
			if next == len(f.code) || !strings.Contains(joins, so[len(so)-1:]) && !strings.Contains(joins, f.code[next:next+1]) {
				return len(so)
			}
		}
		i++
	}
	return i
}

func (f *File) rustBody(at int) (Function, bool) {
	after := closing(f.code, at-1)
	open := f.past(after, "{", ";")
	if open < 0 || f.code[open] == ';' {
		return Function{}, false
	}
	found := Function{Body: open, End: closing(f.code, open), Empty: []string{"{ Default::default() }"}}
	if result, _, _ := strings.Cut(f.code[after:open], "<"); strings.Contains(result, "Result") {
		found.Empty[0] = "{ Ok(Default::default()) }"
	}
	return found, found.End > 0
}

func (f *File) pythonBody(at int) (Function, bool) {
	colon := f.past(closing(f.code, at-1), ":")
	if colon < 0 {
		return Function{}, false
	}
	return Function{Body: colon + 1, End: max(colon+1, f.blockEnd(at-1)), Empty: pythonEmpty}, true
}

// blockEnd returns the end of the Python block whose first line has the position i.
func (f *File) blockEnd(i int) int {
	if f.Language != Python {
		return i
	}
	indent := func(at int) int { return at - lineStart(f.code, at) }
	depth := indent(skipBlank(f.code, lineStart(f.code, i)))
	for {
		end := f.past(i, "\n")
		if end < 0 {
			return len(f.code)
		}
		if i = skipBlank(f.code, end); i == len(f.code) || indent(i) <= depth {
			return end
		}
	}
}
