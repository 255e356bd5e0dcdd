// Package yamlfile reads the YAML (or JSON) files that people write, and says where they are wrong.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Limits on a file.
const (
	MaxSize  = 1 << 20
	maxDepth = 64
	maxKeys  = 5000
	// maxWeight bounds a file with its aliases written out: the bytes of its text, and 16 for each value.
	maxWeight = 16 * MaxSize
)

// Read is os.ReadFile, except that it stops as soon as there is more than Parse takes.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

// Parse reads one document. Its errors, and those of its nodes, read "name:line: cause".
func Parse(name string, data []byte) (*Node, error) {
	p := &reader{name: name, anchors: map[string]*Node{}}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: the file is larger than the limit of 1 MiB", name)
	}
	text := normalize(data)
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, p.errorf(i+1, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	tokens := lexer.Tokenize(text)
	if err := p.checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, p.errorf(syntax.GetToken().Position.Line, "%s", syntax.GetMessage())
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	root := &Node{file: name, line: 1}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.kind != null {
			return nil, p.errorf(lineOf(doc.Body), "a second document starts here; remove the --- above it")
		}
		if root, err = p.node(doc.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

const bom = "\ufeff"

func normalize(data []byte) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(bytes.TrimPrefix(data, []byte(bom))))
}

func lineOf(source ast.Node) int { return source.GetToken().Position.Line }

type reader struct {
	name    string
	anchors map[string]*Node
}

func (p *reader) errorf(line int, format string, args ...any) error {
	return (&Node{file: p.name, line: line}).Errorf(format, args...)
}

// checkShape runs before the parser, whose cost grows with the square of the depth, and of an indented mapping's keys.
func (p *reader) checkShape(tokens token.Tokens) error {
	type level struct{ column, keys int }
	var levels []level      // the indentations that are open
	brackets, marks := 0, 0 // marks counts the ? of explicit keys on this line
	for _, t := range tokens {
		starts := t.Prev == nil || t.Prev.Position.Line != t.Position.Line || t.Prev.Type == token.SequenceEntryType
		if len(levels) == 0 || starts && brackets == 0 && t.Type != token.CommentType {
			levels = slices.DeleteFunc(levels, func(l level) bool { return l.column > t.Position.Column })
			if len(levels) == 0 || levels[len(levels)-1].column < t.Position.Column {
				levels = append(levels, level{column: t.Position.Column})
			}
		}
		open := &levels[len(levels)-1]
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.MappingKeyType:
			marks++
		case token.MappingValueType:
			if brackets == 0 {
				open.keys++
			}
		}
		if t.Next != nil && t.Next.Position.Line != t.Position.Line {
			marks = 0
		}
		if len(levels)+brackets+marks > maxDepth {
			return p.errorf(t.Position.Line, "nested deeper than the limit of %d", maxDepth)
		}
		if open.keys > maxKeys {
			return p.errorf(t.Position.Line, "this mapping has more keys than the limit of %d", maxKeys)
		}
	}
	return nil
}

func (p *reader) node(source ast.Node) (*Node, error) {
	n := &Node{file: p.name, line: lineOf(source), source: source}
	switch source := source.(type) {
	case *ast.AnchorNode:
		value, err := p.node(source.Value)
		p.anchors[source.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		// An anchor is known only once its value is complete, so there are no cycles.
		name := source.Value.GetToken().Value
		if p.anchors[name] == nil {
			return nil, n.Errorf("no anchor of this name is above; put text that starts with * in quotes") // it may be a password
		}
		*n = *p.anchors[name]
		n.line, n.source = lineOf(source), source
		return n, nil
	case *ast.MappingKeyNode:
		return p.node(source.Value)
	case *ast.TagNode:
		value, err := p.node(source.Value)
		if err != nil {
			return nil, err
		}
		if source.Start.Value != "!!str" || value.kind != scalar {
			return nil, n.Errorf("tags are not supported; put text that starts with ! in quotes")
		}
		value.value = value.text
		return value, nil
	case *ast.MappingNode:
		if err := p.mapping(n, source); err != nil {
			return nil, err
		}
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range source.Values {
			item, err := p.node(value)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
			n.weight += item.weight
		}
	case *ast.NullNode:
	case *ast.LiteralNode:
		n.kind, n.text, n.value = scalar, source.Value.Value, source.Value.Value
	case ast.ScalarNode:
		n.kind, n.text, n.value = scalar, source.GetToken().Value, source.GetValue()
	default:
		return nil, n.Errorf("expected a value")
	}
	if n.weight += 16 + len(n.text); n.weight > maxWeight {
		return nil, n.Errorf("with its aliases written out, the file is larger than the limit of 16 MiB")
	}
	return n, nil
}

func (p *reader) mapping(n *Node, source *ast.MappingNode) error {
	n.kind, n.fields = mapping, map[string]*Node{}
	var merged []*Node
	for _, pair := range source.Values {
		key, err := p.node(pair.Key)
		if err != nil {
			return err
		}
		value, err := p.node(pair.Value)
		if err != nil {
			return err
		}
		n.weight += key.weight + value.weight
		switch {
		case pair.Key.IsMergeKey() && value.kind == list:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.kind != scalar:
			return key.Errorf("a key must be text; put it in quotes")
		case n.fields[key.text] != nil:
			return key.Errorf("the key %q is already set on line %d", key.text, n.fields[key.text].line)
		default:
			value.line = key.line
			n.keys, n.fields[key.text] = append(n.keys, key.text), value
		}
	}
	if n.weight > maxWeight {
		return nil // the caller refuses it, before any merging is paid for
	}
	for _, from := range merged {
		if from.kind != mapping {
			return from.Errorf("<< takes a mapping, not %s", from.describe())
		}
		for _, key := range from.keys {
			if n.fields[key] == nil {
				n.keys, n.fields[key] = append(n.keys, key), from.fields[key]
			}
		}
	}
	return nil
}
