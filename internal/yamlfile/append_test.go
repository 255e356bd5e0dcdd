package yamlfile_test

import (
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/yamlfile"
)

func TestAppend(t *testing.T) {
	for before, want := range map[string]string{
		"":                                       "p:\n  q:\n    - \"x\"\n",
		"# note":                                 "# note\np:\n  q:\n    - \"x\"\n",
		"\ufeffa:   1 # why\r\n":                 "\ufeffa:   1 # why\r\np:\r\n  q:\r\n    - \"x\"\r\n",
		"a: |\n  text":                           "p:\n  q:\n    - \"x\"\na: |\n  text",
		"p: # mine\nz: 1\n":                      "p: # mine\n  q:\n    - \"x\"\nz: 1\n",
		"p:\n    r: 1\n":                         "p:\n    q:\n      - \"x\"\n    r: 1\n",
		"p:\n  q:\n  - a # one\n\n# end\nz: 1\n": "p:\n  q:\n  - a # one\n  - \"x\"\n\n# end\nz: 1\n",
		"p:\n  q:\n    - a\n      b\n":           "p:\n  q:\n    - a\n      b\n    - \"x\"\n",
		"p:\n  q: ~\n":                           "p:\n  q: [\"x\"]\n",
		"p: {q: []}":                             `p: {q: ["x"]}`,
		"p: {q: ['é]', \"]\"]} # ]":              `p: {q: ['é]', "]", "x"]} # ]`,
		"p:\n  q: [\n    a,\n    ]\n":            "p:\n  q: [\n    a,\n    \"x\"]\n",
		`{}`:                                     `{"p": {"q": ["x"]}}`,
		`{"p":{"r":{}},"z":{}}`:                  `{"p":{"r":{}, "q": ["x"]},"z":{}}`,
	} {
		if got, err := yamlfile.Append("f", []byte(before), []string{"p", "q"}, "x"); string(got) != want {
			t.Errorf("%q:\n got %q, %v\nwant %q", before, got, err, want)
		}
	}
}

func TestAppendChangesNothingElse(t *testing.T) {
	for _, before := range []string{"z: &s [a]\np: {q: *s}", "p: {q: &s [a]}\nz: *s", "z: &s {q: [a]}\np: {<<: *s}", "p: text", "p: {q: {a: b}}"} {
		if got, err := yamlfile.Append("f", []byte(before), []string{"p", "q"}, "x"); err == nil || !strings.Contains(err.Error(), "by hand") {
			t.Errorf("%q: got %q, %v", before, got, err)
		}
	}
}
