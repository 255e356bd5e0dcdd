package yamlfile

import (
	"fmt"

	"github.com/goccy/go-yaml/ast"
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// Node is a value in a file, with its line. The line of a mapping's value is that of its key.
type Node struct {
	file   string
	line   int
	source ast.Node
	weight int
	kind   kind

	text   string // a scalar as it was written, so that 1.10 stays 1.10
	value  any    // a scalar as YAML types it
	items  []*Node
	keys   []string
	fields map[string]*Node
}

// At follows a path of keys (string) and list positions (int). What is not there gives an empty node on the line of
// its nearest parent, so At("agents", "x", "driver").Errorf(…) also serves for a missing key.
func (n *Node) At(path ...any) *Node {
	for _, step := range path {
		var next *Node
		switch step := step.(type) {
		case string:
			next = n.fields[step]
		case int:
			if step >= 0 && step < len(n.items) {
				next = n.items[step]
			}
		}
		if next == nil {
			return &Node{file: n.file, line: n.line}
		}
		n = next
	}
	return n
}

// Keys returns a mapping's keys in the order of the file.
func (n *Node) Keys() []string { return n.keys }

// Line returns the node's line, from 1.
func (n *Node) Line() int { return n.line }

// Errorf returns an error that starts with the node's file and line.
func (n *Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", n.file, n.line, fmt.Errorf(format, args...))
}

// plain returns the node as maps, slices and scalars.
func (n *Node) plain() any {
	switch n.kind {
	case list:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.plain()
		}
		return items
	case mapping:
		fields := make(map[string]any, len(n.keys))
		for key, value := range n.fields {
			fields[key] = value.plain()
		}
		return fields
	}
	return n.value
}

func (n *Node) describe() string {
	return [...]string{null: "nothing", scalar: fmt.Sprintf("%.60q", n.text), list: "a list", mapping: "a mapping"}[n.kind]
}
