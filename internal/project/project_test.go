package project_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/testkit"
	"github.com/drover-dev/drover/internal/yamlfile"
)

var update = flag.Bool("update", false, "rewrite the published schema")

func parse(t *testing.T, text string) project.File {
	t.Helper()
	f, err := project.Parse("p.yaml", []byte(text))
	if err != nil || f.Warnings != nil {
		t.Fatalf("%v %q\n%s", err, f.Warnings, text)
	}
	return f
}

func TestSchemaAndDocs(t *testing.T) {
	const path = "../../docs/schemas/project.json"
	want, err := yamlfile.Schema[project.File]()
	if *update {
		os.WriteFile(path, want, 0o644)
	}
	if got, _ := os.ReadFile(path); err != nil || !slices.Equal(got, want) {
		t.Error("the published schema is stale; run go test ./internal/project -update", err)
	}
	page, _ := os.ReadFile("../../docs/project.md")
	example := string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1])
	for _, text := range []string{example, "\uFEFF" + strings.ReplaceAll(example, "\n", "\r\n")} {
		if f := parse(t, text); len(f.Commands()) != 3 || f.Setup != "npm ci" || f.Proof.Require[1].Level != api.LevelRuntime {
			t.Errorf("%+v", f)
		}
	}
}

func TestMistakesHaveTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"test:\n  - {paths: [a]}":                          "p.yaml:2: a test entry needs run",
		"test:\n  - {run: x, cwd: ../up}":                  "p.yaml:2: cwd must be",
		"\ndisposable: ['[']":                              "p.yaml:2: \"[\" is not a pattern",
		"proof:\n  require:\n    - {paths: [a]}":           "p.yaml:3: a requirement needs",
		"proof:\n  require: [{paths: [a], level: higher}]": "p.yaml:2: level must be one of",
		"proof:\n  tries: 1":                               "p.yaml:2: tries must be",
	} {
		if _, err := project.Parse("p.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestGlobs(t *testing.T) {
	globs := project.Globs{"./web/", "**/node_modules", "*.md", "app/[id].ts"}
	for path, want := range map[string]bool{
		"web/a/b.css": true, "webs/a": false, "a/node_modules": true, "node_modules/x/y": true, "a.md": true, "docs/a.md": false, "app/[id].ts": true,
	} {
		if globs.Match(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestTrustIsForOneContentInOneProject(t *testing.T) {
	h, here, f := home.Home(t.TempDir()), t.TempDir(), parse(t, "setup: ./setup.sh")
	if none, err := project.Load(here); err != nil || !project.Trusted(h, here, none) || project.Trusted(h, here, f) {
		t.Fatalf("only a file with commands needs trust (%v)", err)
	}
	if err := project.Trust(h, here, f); err != nil || !project.Trusted(h, here, f) {
		t.Fatalf("it is not trusted (%v)", err)
	}
	if project.Trusted(h, t.TempDir(), f) || project.Trusted(h, here, parse(t, "setup: ./setup.sh --all")) {
		t.Error("the trust reaches another project or content")
	}
}

func TestDraft(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"": {"README.md": "Hello"},
		"(cd './my web' && npm ci)|make test": {
			"my web/package-lock.json": "{}", "my web/app.css": "", "testdata/yarn.lock": "", "Makefile": "test:\n", "internal/server/a.go": "",
		},
	} {
		draft, err := project.Draft(t.Context(), testkit.Repo(t, files))
		f := parse(t, string(draft))
		if got := strings.Join(f.Commands(), "|"); err != nil || got != want || want != "" && (len(f.Proof.Require) != 2 || !f.Disposable.Match("my web/node_modules")) {
			t.Errorf("want the commands %q; got %v\n%s", want, err, draft)
		}
	}
}
