package plan

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/itchyny/gojq"
)

// Assertion is a jq expression that must give exactly one true or false.
type Assertion struct {
	source string
	query  *gojq.Query
	// Paths are those that it reads from the top of its input, and Fields are all the keys that it names at any depth.
	// jq reads null where there is nothing, so these are what tells a typo from a value.
	Paths  []Path
	Fields []string
}

// strict makes "all of nothing" an error, where jq says true.
const strict = `def _all(g; f): all(g; f);
def all(g; f): if isempty(g) then error("all has nothing to check") else _all(g; f) end;
def all(f): all(.[]; f);
def all: all(.[]; .); `

// Compile checks an assertion.
func Compile(source string) (*Assertion, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	if _, err := gojq.Compile(query); err != nil {
		return nil, err
	}
	a := &Assertion{source: source, query: query}
	made := []string{"key", "value", "captures", "string", "offset", "length"} // by jq's own functions
	walk(reflect.ValueOf(query), func(node any) {
		switch node := node.(type) {
		case *gojq.Index:
			if key, ok := step(node).(string); ok {
				a.Fields = append(a.Fields, key)
			}
		case *gojq.ObjectKeyVal:
			made = append(made, node.Key)
		case *gojq.Func:
			if slices.Contains([]string{"now", "localtime", "strflocaltime"}, node.Name) {
				err = fmt.Errorf("%s would give another answer in an audit", node.Name)
			} else if node.Name == "has" && len(node.Args) == 1 {
				if key, ok := literal(node.Args[0]).(string); ok {
					a.Fields = append(a.Fields, key)
				}
			}
		}
	})
	a.Fields = slices.DeleteFunc(a.Fields, func(key string) bool { return slices.Contains(made, key) })
	a.collect(query, Path{})
	return a, err
}

// walk visits every node of a syntax tree.
func walk(v reflect.Value, visit func(any)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			visit(v.Interface())
			walk(v.Elem(), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), visit)
		}
	}
}

// collect adds the paths that q reads when its input is the value at from.
func (a *Assertion) collect(q *gojq.Query, from Path) {
	switch {
	case q == nil:
	case q.Op == gojq.OpPipe && len(q.Patterns) == 0:
		a.collect(q.Left, from)
		if path, whole := pathOf(q.Left.Term); whole {
			a.collect(q.Right, slices.Concat(from, path))
		}
	case q.Term == nil:
		a.collect(q.Left, from)
		a.collect(q.Right, from)
	case q.Term.Array != nil:
		a.collect(q.Term.Array.Query, from)
	case q.Term.If != nil:
		a.collect(q.Term.If.Cond, from)
	case q.Term.Query != nil:
		a.collect(q.Term.Query, from)
	default:
		if path, _ := pathOf(q.Term); len(path) > 0 {
			a.Paths = append(a.Paths, slices.Concat(from, path))
		}
	}
}

// Holds evaluates the assertion. Anything but one true or one false is an error.
func (a *Assertion) Holds(input any) (bool, error) {
	value, err := evaluate(strict+a.source, input)
	if holds, ok := value.(bool); ok || err != nil {
		return holds, err
	}
	return false, fmt.Errorf("it gives %s, not true or false", Show(value))
}

func (a *Assertion) holdsOnNothing() bool {
	value, _ := evaluate(a.source, map[string]any{})
	return value == true
}

func evaluate(source string, input any) (any, error) {
	query, err := gojq.Parse(source)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	results := query.RunWithContext(ctx, input)
	value, ok := results.Next()
	if err, failed := value.(error); failed {
		return nil, err
	} else if !ok {
		return nil, errors.New("it gives no result")
	}
	if _, more := results.Next(); more {
		return nil, errors.New("it gives more than one result")
	}
	return value, nil
}

// Operands returns the expressions whose values the assertion compares, such as ".calls | length".
func (a *Assertion) Operands() []string { return operands(a.query, "") }

func operands(q *gojq.Query, piped string) []string {
	switch {
	case literal(q) != nil || q.String() == "null":
		return nil
	case q.Op == gojq.OpPipe && len(q.Patterns) == 0:
		return operands(q.Right, piped+q.Left.String()+" | ")
	case slices.Contains([]gojq.Operator{gojq.OpAnd, gojq.OpOr, gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe}, q.Op):
		return append(operands(q.Left, piped), operands(q.Right, piped)...)
	case q.Term != nil && q.Term.Query != nil && len(q.Term.SuffixList) == 0:
		return operands(q.Term.Query, piped)
	case q.Term != nil && (q.Term.Array != nil || q.Term.Object != nil) && piped == "":
		return nil
	case q.Term != nil && q.Term.Func != nil && piped != "" && (len(q.Term.Func.Args) > 0 || q.Term.Func.Name == "not"):
		return []string{piped[:len(piped)-len(" | ")]} // what test("x") or any(…) looked at says more than its answer
	}
	return []string{piped + q.String()}
}

// Value returns what a jq expression gives, as text, or "" if it gives nothing.
func Value(expression string, input any) string {
	if value, err := evaluate(expression, input); err == nil && value != nil {
		return Show(value)
	}
	return ""
}

// Show writes a value as JSON.
func Show(value any) string {
	text, _ := gojq.Marshal(value)
	return string(text)
}
