package yamlfile

import (
	"bytes"
	"encoding/json"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// Append returns the file with a text added to the list at a path of keys, which it makes if need be.
//
// It inserts text and never prints the document again, so comments, spacing and line endings stay. It keeps an
// insertion only if the file then reads as before plus the one entry; a list that an alias shares is thus refused.
func Append(name string, data []byte, path []string, text string) ([]byte, error) {
	root, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	node, missing := root, path
	for len(missing) > 0 && node.fields[missing[0]] != nil {
		node, missing = node.fields[missing[0]], missing[1:]
	}
	want := withEntry(root.plain(), path, text)
	e := newEditor(data)
	for edited := range e.attempts(node, node == root, missing, text) {
		if got, err := Parse(name, edited); err == nil && reflect.DeepEqual(got.plain(), want) {
			return edited, nil
		}
	}
	return nil, node.Errorf("cannot add %s here without changing something else; add it by hand", quote(text))
}

func withEntry(value any, path []string, text string) any {
	if len(path) == 0 {
		items, _ := value.([]any)
		return append(items, text)
	}
	fields, ok := value.(map[string]any)
	if !ok {
		fields = map[string]any{}
	}
	fields[path[0]] = withEntry(fields[path[0]], path[1:], text)
	return fields
}

type editor struct {
	bom, newline string
	lines        []string // with their endings
}

var (
	linePattern = regexp.MustCompile(`[^\r\n]*(\r\n|\n|\r)|[^\r\n]+`)
	newlines    = regexp.MustCompile(`\r\n|\n|\r`)
	nullWord    = regexp.MustCompile(`null|Null|NULL|~`)
	simpleKey   = regexp.MustCompile(`^[a-z/][\w/.-]*$`)
)

func newEditor(data []byte) editor {
	e := editor{newline: "\n"}
	if rest, ok := bytes.CutPrefix(data, []byte(bom)); ok {
		e.bom, data = bom, rest
	}
	if newline := newlines.Find(data); newline != nil {
		e.newline = string(newline)
	}
	e.lines = linePattern.FindAllString(string(data), -1)
	return e
}

// attempts yields the file with the entry put in each place that could be right, the best looking first.
func (e editor) attempts(node *Node, isRoot bool, missing []string, text string) iter.Seq[[]byte] {
	var edits []func() []byte
	block := func(after, indent int) {
		edits = append(edits, func() []byte { return e.insertBlock(after, indent, missing, text) })
	}
	closing := func(bracket *token.Token, entry string) { edits = append(edits, e.beforeBracket(bracket, entry)...) }
	switch source := node.source.(type) {
	case *ast.MappingNode:
		switch {
		case len(missing) == 0:
		case source.IsFlowStyle:
			closing(source.End, quote(missing[0])+": "+flow(missing[1:], text))
		case isRoot:
			block(len(e.lines), e.indent(lineOf(source.Values[0])))
			block(lineOf(source.Values[0])-1, e.indent(lineOf(source.Values[0])))
		default:
			block(node.line, e.indent(lineOf(source.Values[0])))
		}
	case *ast.SequenceNode:
		if source.IsFlowStyle {
			closing(source.End, quote(text))
			break
		}
		last := lineOf(source.Values[len(source.Values)-1])
		for after := last; after <= min(last+8, len(e.lines)); after++ { // the last entry can span lines
			block(after, e.indent(lineOf(source)))
		}
	case *ast.NullNode:
		if !isRoot {
			block(node.line, e.indent(node.line)+2)
		}
		for _, at := range e.near(source.Token, nullWord) {
			edits = append(edits, e.splice(lineOf(source), at[0], at[1], flow(missing, text)))
		}
	}
	if isRoot && node.kind == null {
		block(len(e.lines), 0)
	}
	return func(yield func([]byte) bool) {
		for _, edit := range edits {
			if !yield(edit()) {
				return
			}
		}
	}
}

func (e editor) splice(line, from, to int, text string) func() []byte {
	return func() []byte { return e.replace(line-1, line, e.lines[line-1][:from]+text+e.lines[line-1][to:]) }
}

// beforeBracket returns the edits that could make an entry the last one before a closing bracket.
func (e editor) beforeBracket(bracket *token.Token, entry string) (edits []func() []byte) {
	if bracket == nil { // the parser lets some lists stay open
		return nil
	}
	before := bracket.Prev
	for before.Type == token.CommentType {
		before = before.Prev
	}
	if !slices.Contains([]token.Type{token.CollectEntryType, token.SequenceStartType, token.MappingStartType}, before.Type) {
		entry = ", " + entry
	}
	for _, at := range e.near(bracket, regexp.MustCompile(regexp.QuoteMeta(bracket.Value))) {
		edits = append(edits, e.splice(bracket.Position.Line, at[0], at[0], entry))
	}
	return edits
}

// near returns the few matches on a token's line that are closest to it. The parser's columns are not exact.
func (e editor) near(t *token.Token, pattern *regexp.Regexp) [][]int {
	if t.Position.Line > len(e.lines) {
		return nil
	}
	matches := pattern.FindAllStringIndex(e.lines[t.Position.Line-1], -1)
	away := func(match []int) int { return max(match[0]+1-t.Position.Column, t.Position.Column-match[0]-1) }
	slices.SortFunc(matches, func(a, b []int) int { return away(a) - away(b) })
	return matches[:min(len(matches), 16)]
}

func (e editor) indent(line int) int {
	return len(e.lines[line-1]) - len(strings.TrimLeft(e.lines[line-1], " "))
}

func (e editor) insertBlock(after, indent int, keys []string, text string) []byte {
	var block strings.Builder
	for _, key := range keys {
		if !simpleKey.MatchString(key) {
			key = quote(key)
		}
		block.WriteString(strings.Repeat(" ", indent) + key + ":" + e.newline)
		indent += 2
	}
	block.WriteString(strings.Repeat(" ", indent) + "- " + quote(text) + e.newline)
	return e.insert(after, block.String())
}

func (e editor) insert(after int, lines string) []byte {
	if after > 0 && !newlines.MatchString(e.lines[after-1]) {
		lines = e.newline + lines
	}
	return e.replace(after, after, lines)
}

func (e editor) replace(from, to int, text string) []byte {
	return []byte(e.bom + strings.Join(e.lines[:from], "") + text + strings.Join(e.lines[to:], ""))
}

// flow writes JSON, so that a file that is JSON stays so.
func flow(keys []string, text string) string {
	if len(keys) == 0 {
		return "[" + quote(text) + "]"
	}
	return "{" + quote(keys[0]) + ": " + flow(keys[1:], text) + "}"
}

func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(out.String())
}
