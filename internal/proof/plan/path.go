package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// Path leads into JSON, by keys (string) and positions (int).
type Path []any

// ParsePath reads a path such as .calls[0].used.
func ParsePath(source string) (Path, error) {
	if query, err := gojq.Parse(source); err == nil {
		if path, whole := pathOf(query.Term); whole && len(path) > 0 {
			return path, nil
		}
	}
	return nil, fmt.Errorf("%.60q is not a path such as .calls[0].used", source)
}

// pathOf returns the fixed path with which a term starts, and whether that is all of the term.
func pathOf(t *gojq.Term) (path Path, whole bool) {
	if t == nil || t.Type != gojq.TermTypeIndex && t.Type != gojq.TermTypeIdentity {
		return nil, false
	}
	suffixes := t.SuffixList
	if t.Index != nil {
		suffixes = slices.Concat([]*gojq.Suffix{{Index: t.Index}}, suffixes)
	}
	for _, suffix := range suffixes {
		if suffix.Index == nil || step(suffix.Index) == nil {
			return path, false
		}
		path = append(path, step(suffix.Index))
	}
	return path, true
}

// step returns the key or position that an index names, or nil if it is computed.
func step(index *gojq.Index) any {
	switch {
	case index.Name != "":
		return index.Name
	case index.Str != nil && index.Str.Queries == nil:
		return index.Str.Str
	case index.Start != nil && !index.IsSlice:
		switch value := literal(index.Start); value.(type) {
		case string, int:
			return value
		}
	}
	return nil
}

// literal returns the constant that q is, or nil.
func literal(q *gojq.Query) any {
	if q.Term == nil || len(q.Term.SuffixList) > 0 {
		return nil
	}
	if n, err := strconv.Atoi(q.String()); err == nil {
		return n
	}
	switch t := q.Term; {
	case t.Type == gojq.TermTypeString && t.Str.Queries == nil:
		return t.Str.Str
	case t.Type == gojq.TermTypeTrue, t.Type == gojq.TermTypeFalse, t.Type == gojq.TermTypeNumber:
		return q
	}
	return nil
}

// Find returns the value at the path, and whether there is one. A null that is written out is there.
func (p Path) Find(value any) (any, bool) {
	for _, step := range p {
		found := false
		switch step := step.(type) {
		case string:
			object, _ := value.(map[string]any)
			value, found = object[step]
		case int:
			list, _ := value.([]any)
			if step < 0 {
				step += len(list)
			}
			if found = step >= 0 && step < len(list); found {
				value = list[step]
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// Present reports whether there is a value at the path, other than null.
func (p Path) Present(value any) bool {
	value, _ = p.Find(value)
	return value != nil
}

// Under reports whether the path is another, or leads through it.
func (p Path) Under(other Path) bool {
	return len(p) >= len(other) && slices.Equal(p[:len(other)], other)
}

func (p Path) String() string {
	var out strings.Builder
	for _, step := range p {
		if key, ok := step.(string); ok && variablePattern.MatchString(key) {
			out.WriteString("." + key)
		} else {
			out.WriteString("[" + Show(step) + "]")
		}
	}
	return "." + strings.TrimPrefix(out.String(), ".")
}

// Equal compares two JSON values as jq does, so that 1 is 1.0.
func Equal(a, b any) bool { return gojq.Compare(a, b) == 0 }

// HasField reports whether some object in the value, at any depth, has the key.
func HasField(value any, key string) bool {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			if name == key || HasField(inner, key) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(inner any) bool { return HasField(inner, key) })
	}
	return false
}
