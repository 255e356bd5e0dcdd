package yamlfile_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"pgregory.net/rapid"

	"github.com/drover-dev/drover/internal/yamlfile"
)

func TestSet(t *testing.T) {
	for _, c := range []struct{ before, path, value, want string }{
		{"", "a.b", `1`, "a:\n  b: 1\n"},
		{"# note", "a", `"x y"`, "# note\na: \"x y\"\n"},
		{"a: 1   # why\nb: 2\n", "a", `"no"`, "a: \"no\"   # why\nb: 2\n"},
		{"a: 'x # y'\n", "a", `true`, "a: true\n"},
		{"a: it's # mine\n", "a", `2`, "a: 2 # mine\n"},
		{"a: x#y\n", "a", `2`, "a: 2\n"},
		{"a: 1.0\n", "a", `1`, "a: 1.0\n"},
		{"\ufeffa: 1\r\nb:\r\n    c: 2\r\n", "b.d", `["x"]`, "\ufeffa: 1\r\nb:\r\n    c: 2\r\n    d:\r\n      - x\r\n"},
		{"a: # mine\nz: 1\n", "a.b", `1`, "a: # mine\n  b: 1\nz: 1\n"},
		{"a:\n  b:\n    - 1\n\n# of z\nz: 1\n", "a.c", `{}`, "a:\n  b:\n    - 1\n  c: {}\n\n# of z\nz: 1\n"},
		{"# of a\na:\n  # inside\n  b: 1 # beside\nz: 1\n", "a", `null`, "# of a\n  # inside\n# beside\nz: 1\n"},
		{"a:\n  b: 1\n", "a.b", `null`, "a:\n"},
		{"a: 1\n", "b.c", `null`, "a: 1\n"},
		{"a: |\n  # text\n  more\nz: 1\n", "a", `1`, "a: 1\n  # text\nz: 1\n"},
		{"a: [\n  x, # one\n]\n", "a", `["y"]`, "a:\n# one\n  - \"y\"\n"},
		{
			"a:\n# of p\n- p # first\n- 'q'\n# of r\n- {id: r,\n   k: 1}\nz: 1", "a", `[{"k":1,"id":"r"},"new","p"]`,
			"a:\n# of r\n- {id: r,\n   k: 1}\n- new\n# of p\n- p # first\nz: 1",
		},
		{"a: {b: [x, {c: 1}], d: 2} # e\n", "a.b", `["k"]`, "a: {b: [\"k\"], d: 2} # e\n"},
		{"a: {b: 1, d: 2}\n", "a.b", `null`, "a: {d: 2}\n"},
		{"a: {b: 1, d: 2}\n", "a.d", `null`, "a: {b: 1}\n"},
		{"a: {b: it's, d: 'x'}\n", "a.b", `1`, "a: {b: 1, d: 'x'}\n"},
		{"a: {}\n", "a.b.c", `1`, "a: {\"b\": {\"c\": 1}}\n"},
		{"{\n  \"a\": 1,\n  \"b\": {\"a\": \"}\"}\n}\n", "b.a", `"x"`, "{\n  \"a\": 1,\n  \"b\": {\"a\": \"x\"}\n}\n"},
		{"{\n  \"a\": 1,\n  \"b\": 2\n}\n", "a", `null`, "{\n  \"b\": 2\n}\n"},
		{"s: &s {k: 1}\na:\n  <<: *s\n", "a.j", `2`, "s: &s {k: 1}\na:\n  <<: *s\n  j: 2\n"},
		{"s: &s {k: 1}\na:\n  <<: *s\n", "a.k", `2`, "s: &s {k: 1}\na:\n  <<: *s\n  k: 2\n"},
		{"a: 1\n", "b", `"x\nc: 2 # y"`, "a: 1\nb: \"x\\nc: 2 # y\"\n"},
		// What an alias shares is refused.
		{"a: &s [1]\nb: *s\n", "a", `[2]`, ""},
		{"a: &s {k: 1}\nb: *s\n", "b.k", `2`, ""},
	} {
		var value any
		if err := json.Unmarshal([]byte(c.value), &value); err != nil {
			t.Fatal(err)
		}
		got, err := yamlfile.Set("f", []byte(c.before), strings.Split(c.path, "."), value)
		if string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q with %s = %s:\n got %q, %v\nwant %q", c.before, c.path, c.value, got, err, c.want)
		}
	}
}

// Whatever is set, in whatever style of file, another reader finds it there, and every comment too.
func TestSetAgreesWithAModel(t *testing.T) {
	text := rapid.SampledFrom([]string{"x", "a b", "", "no", "1", "#", "a: b", "}", "'", `"`, "é", "- x", "a\nb", "*"})
	key := rapid.SampledFrom([]string{"a", "b", "ab", "k y"})
	flat := rapid.OneOf(text.AsAny(), rapid.Float64Range(0, 2).Filter(func(f float64) bool { return f == 0 || f > 0.01 }).AsAny(), rapid.Bool().AsAny())
	values := rapid.OneOf(flat, rapid.SliceOfN(rapid.OneOf(flat, rapid.MapOfN(key, flat, 1, 2).AsAny()), 0, 3).AsAny(), rapid.Just[any](nil))
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"#1\nz: 1 #2\n", "z: 1\r\na: #1\r\n    b: x #2\r\n", "z: 1\na: {b: [x]} #1\n#2\n", "#1\n#2\n{\n  \"z\": 1\n}\n"})
		data := []byte(start.Draw(t, "start"))
		for range 6 {
			path, value := rapid.SliceOfN(key, 1, 3).Draw(t, "path"), values.Draw(t, "value")
			next, err := yamlfile.Set("f", data, path, value)
			if err != nil {
				t.Fatalf("%v in\n%s", err, data)
			}
			data = next
			var got any
			raw, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(string(data), "\r", "")))
			if err != nil || json.Unmarshal(raw, &got) != nil {
				t.Fatalf("%v in\n%s", err, data)
			}
			for _, step := range path {
				fields, _ := got.(map[string]any)
				got = fields[step]
			}
			if !reflect.DeepEqual(got, value) || !strings.Contains(string(data), "#1") || !strings.Contains(string(data), "#2") {
				t.Fatalf("got %#v in\n%s", got, data)
			}
		}
	})
}
