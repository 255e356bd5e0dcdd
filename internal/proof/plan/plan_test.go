package plan

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/testkit"
	"github.com/drover-dev/drover/internal/yamlfile"
)

var update = flag.Bool("update", false, "rewrite the published schema")

func parse(text string) (*Plan, error) {
	return Parse(Folder{Plan: "p.yaml", Files: map[string][]byte{"p.yaml": []byte(text), "probe.sh": nil, "script.yaml": []byte("rules: [{replies: [Hi]}]")}})
}

func TestPublishedSchema(t *testing.T) {
	const path = "../../../docs/schemas/plan.json"
	want, err := yamlfile.Schema[Plan]()
	if *update {
		os.WriteFile(path, want, 0o644)
	}
	if got, _ := os.ReadFile(path); err != nil || !slices.Equal(got, want) {
		t.Error("the published schema is stale; run go test ./internal/proof/plan -update", err)
	}
}

func documented() (examples []string) {
	page, _ := os.ReadFile("../../../docs/proof-plans.md")
	for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		examples = append(examples, string(match[1]))
	}
	help, _ := os.ReadFile("../../cli/prove_help.txt")
	return append(examples, string(regexp.MustCompile(`(?s)\n  claim:.*?\n\n`).Find(help)))
}

func TestDocumentedPlansAreValid(t *testing.T) {
	for _, example := range documented() {
		want, err := parse(example)
		if err != nil {
			t.Fatalf("%v\n%s", err, example)
		}
		if got, err := parse("\uFEFF" + strings.ReplaceAll(example, "\n", "\r\n")); err != nil || !slices.Equal(got.Commands(), want.Commands()) {
			t.Errorf("as Windows saves it: %v", err)
		}
	}
}

func TestMistakesHaveTheirLines(t *testing.T) {
	for keys, want := range map[string]string{
		"run: x, aftr: .a":                                    `unknown key "aftr"; did you mean "after"?`,
		"run: x":                                              "this row asserts nothing",
		"after: .a":                                           "needs tests, run or browser",
		"run: x, after: .error == null":                       "after holds on {}",
		"run: x, after: '.a // [] | all'":                     "after holds on {}",
		"run: x, after: .a ==":                                "after is not valid jq",
		"run: x, after: .a > now":                             "another answer in an audit",
		"run: x, after: .a, same: ['.a | length']":            "is not a path",
		"run: x, agree: [.a, .a]":                             "two or more different",
		"run: 'if x', after: .a":                              "not a shell command",
		"run: curl $URL_APP, after: .a":                       "$URL_APP is not the address",
		"run: sh $PLAN_DIR/prob.sh, after: .a":                `has no "prob.sh"`,
		"run: x, after: .a, level: runtime":                   "must use a service",
		"run: x, after: .a, borrow: {env: [KEY]}":             "no other row may",
		"run: x, after: .a, minExercised: 3, attempts: 2":     "minExercised must be",
		"run: 'x {{n}}', after: .a, cases: [{m: 1}]":          "no value for {{n}}",
		"tests: [a], level: runtime":                          "is unit or scripted",
		"tests: [a], after: .a":                               "cannot have after",
		"browser: 'https://elsewhere.example', after: .page ": "url must start with",
	} {
		_, err := parse("claim: x\nrows:\n  - {id: R1, " + keys + "}")
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", keys, err, want)
		}
	}
}

func TestWhatAnAssertionReads(t *testing.T) {
	a, err := Compile(`(.calls | length == 2) and (.row | .["a b"][-1].used > 3 or has("late")) and all(.items[]; .ok)`)
	var paths []string
	for _, path := range a.Paths {
		paths = append(paths, path.String())
	}
	if err != nil || !slices.Equal(paths, []string{".calls", ".row", `.row["a b"][-1].used`}) || !slices.Contains(a.Fields, "late") || !slices.Contains(a.Fields, "ok") {
		t.Errorf("%q %q %v", paths, a.Fields, err)
	}
	if got := a.Operands()[0]; got != ".calls | length" {
		t.Errorf("it shows %s", got)
	}
}

func TestFreezeTakesOnlyWhatIsNamedFromASharedFolder(t *testing.T) {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{
		"plan.yaml": `run: '"$PLAN_DIR/run.sh"' # of the home page`, "run.sh": `. "$(dirname "$0")/lib/a.sh"`,
		".git/HEAD": "", "lib/a.sh": "", "lib/.env": "", "home/key.pem": "", "taxes.pdf": "",
	})
	f, err := Freeze(filepath.Join(dir, "plan.yaml"))
	if got := slices.Sorted(maps.Keys(f.Files)); err != nil || !slices.Equal(got, []string{"lib/a.sh", "plan.yaml", "run.sh"}) {
		t.Errorf("%q, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, example := range documented() {
		f.Add(example)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parse(text)
		if err != nil {
			return
		}
		for _, row := range p.Rows {
			if row.Level.Rank() == 0 || row.Expect != Fixed && row.Expect != Kept || len(row.Tests) == 0 && row.Attempts < 1 {
				t.Errorf("a valid plan has the row %+v", row)
			}
		}
	})
}

func FuzzAssertion(f *testing.F) {
	f.Add(`.a.b[0] == 1 and (."c" | has("d") | not) and all(.e[]; .f // -1)`)
	f.Add(`if .a then [.b[1:]] else {c: "\(.d)"} end | length as $n | $n > 0`)
	f.Fuzz(func(t *testing.T, source string) {
		a, err := Compile(source)
		if err != nil {
			return
		}
		a.Operands()
		for _, path := range a.Paths {
			if again, err := ParsePath(path.String()); err != nil || len(again) != len(path) {
				t.Errorf("%s reads back as %v, %v", path, again, err)
			}
		}
	})
}
