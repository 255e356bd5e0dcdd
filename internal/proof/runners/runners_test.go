package runners

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

// The real runners are tested in package proof. These are outputs that are hard to provoke there.
var outputs = []struct {
	runner, text string
	exit         int
	want         string
}{
	{Go, `{"Action":"pass","Package":"m","Test":"TestA"}
{"Action":"output","Package":"m","Output":"ok  \tm\t(cached)\n"}
{"Action":"pass","Package":"m"}`, 0, "broken"},
	{Go, `{"Action":"run","Package":"m","Test":"TestA"}
{"Action":"pass","Package":"m"}`, 0, "crashed"},
	{Go, `{"Action":"pass","Package":"m","Test":"TestA"}
{"Action":"fail","Package":"m"}`, 1, "passed broken"},
	{Go, "", 0, "broken"},
	{Node, `{"file":"/w/a.js","name":"a","status":"passed"}`, 0, "passed broken"},
	{Pytest, `{"file":"/w/a.py","name":"a","status":"passed"}` + "\n" + `{"status":"end"}`, 1, "passed broken"},
	{Jest, `{"testResults":[{"name":"/w/a.js","assertionResults":[{"title":"a","status":"passed","invocations":2}]}]}`, 0, "crashed"},
	{Vitest, `{"testResults":[{"name":"/w/a.js","assertionResults":[{"title":"a","status":"failed","failureMessages":["Error: Expect test to fail"]}]}]}`, 1, "crashed"},
	{Cargo, "running 2 tests\ntest a ... ok\n", 0, "passed broken"},
	{JUnit, `<testsuites><testsuite><testcase name="a"><failure message="TypeError: f"/></testcase><testcase name="b"><error/></testcase>
<testcase name="c"><flakyFailure/></testcase><testcase name="d"><failure type="AssertionError"/></testcase></testsuite></testsuites>`, 1, "crashed crashed crashed failed"},
	{JUnit, "ok m (cached)\n<testsuite><testcase name='a'/></testsuite>", 0, "broken"},
}

func parseText(runner, text string, exit int) Report {
	out := Output{Units: []string{"."}, Dir: "/w", Exit: exit, Stdout: text, Stderr: text}
	if runner != JUnit {
		out.Report = text
	}
	return Parse(evidence.Suite{Runner: runner, Dir: ".", Module: "m"}, out)
}

func TestDoubtfulOutputIsNoEvidence(t *testing.T) {
	for _, c := range outputs {
		var got []string
		report := parseText(c.runner, c.text, c.exit)
		for _, result := range report.Results {
			got = append(got, string(result.Status))
		}
		if len(report.Broken) > 0 {
			got = append(got, "broken")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s\nis %q, want %s", c.text, got, c.want)
		}
	}
}

func TestSelect(t *testing.T) {
	tree := map[string]string{
		"go.mod": "module m", "a/a.go": "package a", "b/b.go": "package b\nimport \"m/a\"", "c/c_test.go": "package c\nimport \"m/b\"", "d/d.go": "package d",
		"cmd/main.go": "package main\nimport \"m/d\"", "e2e/run_test.go": "package e2e\nimport \"os/exec\"", "gen/gen.go": "//go:build ignore\n\npackage main",
		"web/package.json": `{"devDependencies": {"vitest": "4"}}`, "web/cart.ts": "", "web/shop/index.ts": `import "@/cart"`,
		"web/shop.test.ts": `import "./shop"`, "web/other.test.ts": "test()", "web/page.spec.ts": `import "@playwright/test"`,
	}
	for changed, want := range map[string]string{
		"a/a.go":      "a b c|web/other.test.ts web/shop.test.ts|",
		"d/d.go":      "cmd d e2e|web/other.test.ts web/shop.test.ts|",
		"c/c_test.go": "c|",
		"web/cart.ts": "a b c cmd d e2e|web/shop.test.ts|web/page.spec.ts",
	} {
		got := ""
		suites, orphans := Select(&Trees{Paths: slices.Sorted(maps.Keys(tree)), Head: tree, Changed: []evidence.File{{Path: changed, Kind: evidence.Code}}})
		for _, suite := range suites {
			got += strings.Join(suite.Affected, " ") + "|"
		}
		if got += strings.Join(orphans, " "); got != want {
			t.Errorf("%s affects %s, want %s", changed, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range outputs {
		f.Add(c.text)
	}
	f.Add("  Running unittests src/lib.rs (t/a-0123456789abcdef)\nrunning 1 test\ntest a ... FAILED\nfailures:\n---- a stdout ----\npanicked at x:\nassertion\ntest result: ")
	f.Fuzz(func(t *testing.T, text string) {
		for runner := range all {
			report := parseText(runner, text, 1)
			if len(report.Broken) == 0 && !slices.ContainsFunc(report.Results, func(r Result) bool { return r.Status == Failed || r.Status == Crashed }) {
				t.Errorf("%s failed, and its report is clean: %+v", runner, report)
			}
		}
	})
}

func FuzzCoverage(f *testing.F) {
	f.Add("mode: set\nm/a.go:1.2,3.4 1 1\n")
	f.Add("SF:a.go\nDA:1,1\n")
	f.Add(`[{"ranges":[{"startOffset":0,"endOffset":9,"count":1}]}]`)
	f.Fuzz(func(_ *testing.T, text string) {
		ran := map[string]map[int]bool{"/w/a.go": {}}
		goCoverage(text, "/w", []evidence.Suite{{Dir: ".", Module: "m"}}, ran)
		lcovCoverage(text, "/w", ran)
		var functions []v8Function
		json.Unmarshal([]byte(text), &functions)
		v8Lines(text, functions, ran["/w/a.go"])
	})
}
