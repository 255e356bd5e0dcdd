package yamlfile

import (
	"encoding/json"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// Set returns the file with the key at a path set to a value of the kinds that encoding/json decodes, or removed if the
// value is nil. It makes the mappings on the way.
//
// Like Append it edits the text, and keeps an edit only if the file then reads as before but for that key. Comments
// stay, also those inside the old value, and so do the entries of a list that the new list still has.
func Set(name string, data []byte, path []string, value any) ([]byte, error) {
	root, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	parent, node, missing := root, root, path
	for len(missing) > 0 && node.fields[missing[0]] != nil {
		parent, node, missing = node, node.fields[missing[0]], missing[1:]
	}
	if value == nil && len(missing) > 0 || len(missing) == 0 && value != nil && same(node.plain(), value) {
		return data, nil
	}
	want := withValue(root.plain(), path, value)
	e := newEditor(data)
	var attempts iter.Seq[[]byte]
	switch {
	case len(missing) == 0:
		attempts = e.changes(parent, node, path[len(path)-1], value)
	case node.kind == mapping || node == root:
		attempts = e.additions(node, node == root, missing[0], withValue(nil, missing[1:], value))
	default:
		attempts = e.changes(parent, node, path[len(path)-len(missing)-1], withValue(nil, missing, value))
	}
	for edited := range attempts {
		if got, err := Parse(name, edited); err == nil && same(got.plain(), want) {
			return edited, nil
		}
	}
	return nil, node.Errorf("cannot change %.100s here without changing something else; edit the text", strings.Join(path, "."))
}

func withValue(old any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	fields, ok := old.(map[string]any)
	if !ok {
		fields = map[string]any{}
	}
	if len(path) == 1 && value == nil {
		delete(fields, path[0])
	} else {
		fields[path[0]] = withValue(fields[path[0]], path[1:], value)
	}
	return fields
}

// same compares values whatever Go types their numbers have. A mapping that has lost its last key reads as nothing.
func same(a, b any) bool {
	x, _ := a.(map[string]any)
	y, _ := b.(map[string]any)
	switch {
	case x != nil && y != nil:
		return maps.EqualFunc(x, y, same)
	case x != nil || y != nil:
		return len(x)+len(y) == 0 && (a == nil || b == nil)
	}
	rawA, errA := json.Marshal(a)
	rawB, errB := json.Marshal(b)
	return errA == nil && errB == nil && string(rawA) == string(rawB)
}

// additions yields the file with a new key in each place of a mapping that could be right.
func (e editor) additions(node *Node, isRoot bool, key string, value any) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		source, _ := node.source.(*ast.MappingNode)
		if source != nil && source.IsFlowStyle {
			for _, edit := range e.beforeBracket(source.End, quote(key)+": "+inline(value, quote)) {
				if !yield(edit()) {
					return
				}
			}
			return
		}
		indent, first, last := 0, 1, len(e.lines)
		if source != nil {
			first = lineOf(source.Values[0].Key)
			if indent = e.indent(first); !isRoot {
				last = e.lastLine(lineOf(source.Values[len(source.Values)-1].Key))
			}
		}
		entry := e.block(indent, key, value)
		_ = yield(e.insert(last, entry)) && yield(e.insert(first-1, entry))
	}
}

// changes yields the file with a key's value replaced, or the key removed, in each way that could be right.
func (e editor) changes(parent, node *Node, key string, value any) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if source, ok := parent.source.(*ast.MappingNode); ok && source.IsFlowStyle {
			e.changeInFlow(node.line, key, value, yield)
			return
		}
		if node.line < parent.line && value != nil { // the key is merged in from above, so the mapping needs its own
			e.additions(parent, false, key, value)(yield)
			return
		}
		first, last := node.line, e.lastLine(node.line)
		indent := e.indent(first)
		head, _ := splitComment(e.lines[first-1])
		remark := strings.TrimRight(e.lines[first-1][len(head):], "\r\n")
		// Of the old lines, only comments stay.
		comments := e.comments(first+1, last, indent)
		if value == nil {
			yield(e.replace(first-1, last, e.comments(first, last, indent)))
			return
		}
		if entries, ok := e.keepEntries(node, last, value); ok && !yield(e.replace(first, last, entries)) {
			return
		}
		line, rest, _ := strings.Cut(e.block(indent, key, value), e.newline)
		yield(e.replace(first-1, last, line+remark+e.newline+comments+rest))
	}
}

// keepEntries writes a list anew where there is one of dashes. Entries that it had before keep their text and comments.
func (e editor) keepEntries(node *Node, last int, value any) (string, bool) {
	source, _ := node.source.(*ast.SequenceNode)
	entries, _ := value.([]any)
	if source == nil || source.IsFlowStyle || len(entries) == 0 || lineOf(source) <= node.line || lineOf(source) > last {
		return "", false
	}
	indent := e.indent(lineOf(source))
	ends := []int{node.line} // old entry i has the lines after ends[i], up to ends[i+1]
	for line := lineOf(source); line <= last; line++ {
		switch text := strings.TrimSpace(e.lines[line-1]); {
		case e.indent(line) == indent && strings.HasPrefix(text, "-"):
			ends = append(ends, line)
		case text != "" && text[0] != '#':
			ends[len(ends)-1] = line
		}
	}
	if len(ends) != len(node.items)+1 {
		return "", false
	}
	var text, orphans strings.Builder
	left := slices.Clone(node.items)
	for _, entry := range entries {
		i := slices.IndexFunc(left, func(old *Node) bool { return old != nil && sameEntry(old.plain(), entry) })
		if i < 0 {
			text.WriteString(e.entry(indent, entry))
			continue
		}
		left[i] = nil
		text.WriteString(strings.TrimRight(strings.Join(e.lines[ends[i]:ends[i+1]], ""), "\r\n") + e.newline)
	}
	for i, old := range left {
		if old != nil {
			orphans.WriteString(e.comments(ends[i]+1, ends[i+1], indent))
		}
	}
	return text.String() + orphans.String(), true
}

func sameEntry(a, b any) bool { return same([]any{a}, []any{b}) }

const blank = " \t\r\n"

// changeInFlow handles a key between braces, as in JSON. It finds the value's end by its brackets and quotes.
func (e editor) changeInFlow(line int, key string, value any, yield func([]byte) bool) {
	before, text := strings.Join(e.lines[:line-1], ""), strings.Join(e.lines[line-1:], "")
	pattern := regexp.MustCompile(`["']?` + regexp.QuoteMeta(key) + `["']?\s*:[ \t]*`)
	for _, at := range pattern.FindAllStringIndex(e.lines[line-1], 16) {
		end := at[1] + flowValueLength(text[at[1]:])
		head, tail := before+text[:at[0]], text[end:]
		if value != nil {
			head += text[at[0]:at[1]] + inline(value, quote)
		} else if rest, ok := strings.CutPrefix(strings.TrimLeft(tail, blank), ","); ok {
			tail = strings.TrimLeft(rest, blank)
		} else if rest, ok := strings.CutSuffix(strings.TrimRight(head, blank), ","); ok {
			head = rest
		}
		if !yield([]byte(e.bom + head + tail)) {
			return
		}
	}
}

// flowToken matches quoted text, a comment, a bracket or comma, or a bare word.
var flowToken = regexp.MustCompile(`^(?:"(?:[^"\\]|\\(?s:.))*"|'(?:[^']|'')*'|#[^\r\n]*|[\[\]{},]|[^\s\[\]{},:]+|:|\s+)`)

func flowValueLength(text string) (length int) {
	for at, depth := 0, 0; at < len(text); {
		token := flowToken.FindString(text[at:])
		switch at += len(token); {
		case token == "" || depth == 0 && (token == "," || token == "]" || token == "}"):
			return length
		case token == "[" || token == "{":
			depth++
		case token == "]" || token == "}":
			depth--
		}
		if token[0] != '#' && strings.TrimSpace(token) != "" {
			length = at
		}
	}
	return length
}

// splitComment parts a line before its comment and the spaces that lead that.
func splitComment(line string) (code, comment string) {
	for at := 0; at < len(line); {
		token := flowToken.FindString(line[at:])
		if token == "" {
			break
		}
		if token[0] == '#' && (at == 0 || line[at-1] == ' ' || line[at-1] == '\t') {
			return strings.TrimRight(line[:at], " \t"), token
		}
		at += len(token)
	}
	return strings.TrimRight(line, "\r\n"), ""
}

// comments returns the comments of some lines, each on a line of its own.
func (e editor) comments(first, last, indent int) string {
	var text strings.Builder
	for line := first; line <= last; line++ {
		if code, comment := splitComment(e.lines[line-1]); code == "" && comment != "" {
			text.WriteString(e.lines[line-1])
		} else if comment != "" {
			text.WriteString(strings.Repeat(" ", indent) + comment + e.newline)
		}
	}
	return text.String()
}

// lastLine returns where the value of the key on a line ends.
func (e editor) lastLine(key int) int {
	last := key
	for line := key + 1; line <= len(e.lines); line++ {
		text := strings.TrimSpace(e.lines[line-1])
		if text == "" || text[0] == '#' {
			continue
		}
		// Dashes and closing brackets may stand as far left as their key.
		belongs := text == "-" || strings.HasPrefix(text, "- ") || text[0] == ']' || text[0] == '}'
		if deeper := e.indent(line) - e.indent(key); deeper < 0 || deeper == 0 && !belongs {
			break
		}
		last = line
	}
	return last
}
