package yamlfile

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Decode parses a file and decodes it; see Node.Decode. To report errors of meaning as well, call Parse and keep the node.
func Decode(name string, data []byte, into any) (warnings []string, err error) {
	root, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	return root.Decode(into)
}

// Decode fills what into points to, as encoding/json would, and returns a warning for each unknown key. What is
// absent or empty keeps its value, so set defaults first. Any scalar can be text, and a time.Duration is written like 10m.
//
// Beside json, a field takes these tags: doc:"…" for the schema, enum:"a,b" for the values that it may have,
// secret:"true" where no error may quote the value, and short:"true" on the one field that a bare value fills when it
// stands for the whole struct.
func (n *Node) Decode(into any) (warnings []string, err error) {
	var d decoder
	err = d.decode(n, "the file", reflect.ValueOf(into).Elem())
	return d.warnings, err
}

type decoder struct {
	warnings []string
	secret   bool // of the field that is being decoded
}

func (d *decoder) decode(n *Node, name string, into reflect.Value) error {
	if n.kind == null {
		return nil
	}
	expected := func(what string) error {
		if d.secret {
			return n.Errorf("%s must be %s", name, what)
		}
		return n.Errorf("%s must be %s, not %s", name, what, n.describe())
	}
	switch target := into.Addr().Interface().(type) {
	case *time.Duration:
		duration, err := time.ParseDuration(n.text)
		if err != nil || duration < 0 {
			return expected("a duration such as 30s, 10m or 2h")
		}
		*target = duration
		return nil
	case json.Unmarshaler, encoding.TextUnmarshaler, *any:
		if err := viaJSON(n, into); err != nil {
			return n.Errorf("%s: %w", name, err)
		}
		return nil
	}
	switch into.Kind() {
	case reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		return d.decode(n, name, into.Elem())
	case reflect.Struct:
		return d.structure(n, name, into)
	case reflect.Map:
		if n.kind != mapping {
			return expected("a mapping")
		}
		into.Set(reflect.MakeMapWithSize(into.Type(), len(n.keys)))
		for _, key := range n.keys {
			value := reflect.New(into.Type().Elem()).Elem()
			entry := fmt.Sprintf("%.60q", key)
			if d.secret {
				entry = "an entry of " + name
			}
			if err := d.decode(n.fields[key], entry, value); err != nil {
				return err
			}
			into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), value)
		}
	case reflect.Slice:
		if n.kind != list {
			return expected("a list such as [a, b]")
		}
		into.Set(reflect.MakeSlice(into.Type(), len(n.items), len(n.items)))
		for i, item := range n.items {
			if err := d.decode(item, "an entry of "+name, into.Index(i)); err != nil {
				return err
			}
		}
	case reflect.String:
		if n.kind != scalar {
			return fmt.Errorf("%w; put it in quotes", expected("text"))
		}
		into.SetString(n.text)
	case reflect.Bool:
		if viaJSON(n, into) != nil {
			return expected("true or false (no quotes)")
		}
	default:
		if viaJSON(n, into) == nil {
			return nil
		}
		if into.CanFloat() {
			return expected("a number (no quotes)")
		}
		return expected("a whole number (no quotes)")
	}
	return nil
}

func viaJSON(n *Node, into reflect.Value) error {
	raw, err := json.Marshal(n.plain())
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into.Addr().Interface())
}

func (d *decoder) structure(n *Node, name string, into reflect.Value) error {
	fields := fieldsOf(into.Type())
	if n.kind != mapping {
		for _, f := range fields {
			if f.short() {
				return d.decode(n, name, into.FieldByIndex(f.Index))
			}
		}
		return n.Errorf("%s must be a mapping (key: value), not %s", name, n.describe())
	}
	for _, key := range n.keys {
		value := n.fields[key]
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
		if i < 0 {
			d.warnings = append(d.warnings, value.Errorf("unknown key %.60q is ignored%s", key, suggest(key, fields)).Error())
			continue
		}
		if enum := fields[i].enum(); enum != nil && value.kind == scalar && !slices.Contains(enum, value.text) {
			return value.Errorf("%s must be one of %s, not %s", key, strings.Join(enum, ", "), value.describe())
		}
		d.secret = fields[i].Tag.Get("secret") == "true"
		if err := d.decode(value, key, into.FieldByIndex(fields[i].Index)); err != nil {
			return err
		}
	}
	return nil
}

type field struct {
	reflect.StructField
	key string
}

func (f field) short() bool { return f.Tag.Get("short") == "true" }

func (f field) enum() []string {
	if values := f.Tag.Get("enum"); values != "" {
		return strings.Split(values, ",")
	}
	return nil
}

func fieldsOf(t reflect.Type) (fields []field) {
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.IsExported() && !f.Anonymous && key != "-" {
			fields = append(fields, field{f, cmp.Or(key, f.Name)})
		}
	}
	return fields
}

func suggest(key string, fields []field) string {
	best, hint := 3, ""
	for _, f := range fields {
		if len(key) > len(f.key)+2 {
			continue
		}
		if d := distance(strings.ToLower(key), strings.ToLower(f.key)); d < best && d < len(key) {
			best, hint = d, fmt.Sprintf("; did you mean %q?", f.key)
		}
	}
	return hint
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
