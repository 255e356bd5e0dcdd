package yamlfile_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/drover-dev/drover/internal/yamlfile"
)

// The seed is fixed unless -rapid.seed gives another.
func init() { flag.Set("rapid.seed", "1") }

type step struct {
	Run  string `json:"run" short:"true"`
	Soft bool   `json:"soft,omitempty"`
}

type sample struct {
	Name  string            `json:"name,omitempty"`
	Kind  string            `json:"kind,omitempty" enum:"a,b"`
	Count *int              `json:"count,omitempty"`
	Wait  time.Duration     `json:"wait,omitempty"`
	Env   map[string]string `json:"env,omitempty"`
	Steps []step            `json:"steps,omitempty"`
	Input json.RawMessage   `json:"input,omitempty"`
}

func TestSameResultHoweverSaved(t *testing.T) {
	const clean = "name: |\n  x\n  y\ncount: 3\nwait: 1m\nenv: {A: 1.10, B: 0755, C: no}\nsteps:\n  - one\n  - {run: two, soft: true}\ninput: {k: [1, null]}\n"
	want := sample{Name: "x\ny\n", Kind: "a", Count: new(3), Wait: time.Minute, Env: map[string]string{"A": "1.10", "B": "0755", "C": "no"},
		Steps: []step{{"one", false}, {"two", true}}, Input: json.RawMessage(`{"k":[1,null]}`)}
	const asJSON = `{"name":"x\ny\n", "count":3, "wait":"1m", "env":{"A":"1.10","B":"0755","C":"\u006eo"}, "steps":["one",{"run":"two","soft":true}], "input":{"k":[1,null]}}`
	for name, text := range map[string]string{
		"clean":     clean,
		"BOM, CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":        strings.ReplaceAll(clean, "\n", "\r"),
		"markers":   "%YAML 1.2\n---\n# hello\n" + clean + "...\n",
		"empty key": clean + "kind:",
		"tab":       strings.NewReplacer("count: 3", "count:\t3\t", "- one", "- one\t").Replace(clean),
		"merge":     strings.Replace(clean, "{A: 1.10,", "{<<: {A: !!str 1.10, B: lost},", 1),
		"JSON":      asJSON,
		"JSON tabs": strings.ReplaceAll(asJSON, ", ", ",\n\t"),
	} {
		got := sample{Kind: "a"}
		if warnings, err := yamlfile.Decode("f", []byte(text), &got); err != nil || warnings != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %q, %v", name, got, warnings, err)
		}
	}
}

func TestEmptyFileKeepsDefaults(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "\n\n", "# only this", "---\n", "{}", "null"} {
		got := sample{Name: "default"}
		if _, err := yamlfile.Decode("f", []byte(text), &got); err != nil || got.Name != "default" {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for text, want := range map[string]string{
		"name: x\ncount: many":                 `f:2: count must be a whole number (no quotes), not "many"`,
		"# a\r\n# b\r\ncount: 1.5":             `f:3: count must be a whole number`,
		"\nwait: 600":                          `f:2: wait must be a duration`,
		"kind: c":                              `f:1: kind must be one of a, b, not "c"`,
		"steps:\n  - a\n  - soft: yes":         `f:3: soft must be true or false`,
		"steps: a":                             `f:1: steps must be a list`,
		"name: a: b":                           `f:1: `,
		"name: x\nsteps: [a,\n":                `f:2: `,
		"name: x\nenv:\n\tA: b":                `f:3: `,
		"name: x\nname: y":                     `f:2: `,
		"name: x\n---\nname: y":                `f:3: a second document`,
		"- a":                                  `f:1: the file must be a mapping`,
		"name: *.go":                           `f:1: no anchor`,
		"env: &e {A: *e}":                      `f:1: no anchor`,
		"name: !not x":                         `f:1: tags are not supported`,
		"\nname: caf\xe9":                      `f:2: this is not UTF-8`,
		bomb:                                   `f:19: with its aliases written out`,
		strings.Repeat("k:\n  - a: b\n", 6000): `f:10001: this mapping has more keys than the limit of 5000`,
		strings.Repeat("[", 50_000):            `f:1: nested deeper`,
		strings.Repeat("- ", 50_000) + "x":     `f:1: nested deeper`,
		strings.Repeat("&a ", 50_000) + "x":    `f:1: `,
		strings.Repeat("#", 1<<20+1):           `f: the file is larger than the limit of 1 MiB`,
	} {
		if _, err := yamlfile.Decode("f", []byte(text), &sample{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestKeysAreLimitedForEachMapping(t *testing.T) {
	var got sample
	if _, err := yamlfile.Decode("f", []byte("steps:\n"+strings.Repeat("- run: a\n  soft: true\n", 5001)), &got); len(got.Steps) != 5001 {
		t.Errorf("got %d steps, %v", len(got.Steps), err)
	}
}

func TestUnknownKeysWarn(t *testing.T) {
	got, err := yamlfile.Decode("f", []byte("Name: x\nsteps:\n  - run: a\n    sotf: true\nzebra:\n  - 1"), &sample{})
	want := []string{
		`f:1: unknown key "Name" is ignored; did you mean "name"?`,
		`f:4: unknown key "sotf" is ignored; did you mean "soft"?`,
		`f:5: unknown key "zebra" is ignored`,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAt(t *testing.T) {
	root, _ := yamlfile.Parse("f", []byte("z: 1\nsteps:\n  - a\n  - run: b\n    soft: true"))
	for want, path := range map[string][]any{"f:5: no": {"steps", 1, "soft"}, "f:4: no": {"steps", 1, "absent", 0}, "f:2: no": {"steps", 7}} {
		if got := root.At(path...).Errorf("no").Error(); got != want {
			t.Errorf("%v: got %s, want %s", path, got, want)
		}
	}
}

func TestAnyTextGivesAResultOrALine(t *testing.T) {
	pieces := []string{"steps", "env", "a", ":", ": ", "- ", "? ", "\n", "\n  ", "[", "]", "{", "}", ",", "&a ", "*a", "<<", "!!str ", "!", "|", ">", "'", `"`, `\`, " #", "---", "...", "%", "\t", "~"}
	rapid.Check(t, func(t *rapid.T) {
		data := []byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), ""))
		_, err := yamlfile.Decode("f", data, &sample{})
		_, appendErr := yamlfile.Append("f", data, []string{"env", "a"}, "x")
		for _, err := range []error{err, appendErr} {
			if err != nil && !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("%q: %v", data, err)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, line := range map[string]string{"keys": "k%d: v\n", "items": "- v%d\n", "mappings": "- k: %d\n", "empty items": "- #%d\n"} {
		for _, lines := range []int{4_000, 40_000} {
			var data []byte
			for i := range lines {
				data = fmt.Appendf(data, line, i)
			}
			b.Run(fmt.Sprint(name, lines), func(b *testing.B) {
				for b.Loop() {
					yamlfile.Parse("f", data)
				}
			})
		}
	}
}
