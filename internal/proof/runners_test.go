package proof_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
	"github.com/drover-dev/drover/internal/testkit"
)

const (
	goCode = `package calc

func Clamp(n int) int {
	if n > 10 {
		return 9
	}
	return n
}

func Double(n int) int { return n * 2 }
`
	goTests = `package calc

import "testing"

func TestDouble(t *testing.T) {
	if Double(4) != 8 {
		t.Error("wrong")
	}
}
`
	goFeature = `
type Name struct{ text string }

func NewName(text string) *Name { return &Name{strings.ToUpper(text)} }
`
)

var goModule = files{"go.mod": "module example.com/calc\n\ngo 1.24\n", "calc.go": goCode, "calc_test.go": goTests}

func goTest(name, body string) string {
	return "\nfunc " + name + "(t *testing.T) {\n\t" + body + "\n}\n"
}

func TestGo(t *testing.T) {
	t.Parallel()
	feature := replace(goCode, "package calc\n", "package calc\n\nimport \"strings\"\n") + goFeature
	check(t, []example{
		{name: "a fix behind a test that panics", head: files{
			"calc.go": replace(goCode, "return 9", "return 10"),
			"calc_test.go": goTests + goTest("TestIndex", "_ = make([]int, 1)[Clamp(50)-10]") +
				goTest("TestClamp", `t.Run("large", func(t *testing.T) { if Clamp(50) != 10 { t.Error("wrong") } })`),
		}, base: goModule.with(files{"other/other_test.go": "package other\n\nfunc init() { panic(`the change cannot affect this`) }\n"}),
			want: api.Sufficient, says: []string{"TestClamp/large passed", "TestIndex incomplete: It crashes before"}, sites: "guarded"},
		{name: "a new feature", base: goModule, options: strict, want: api.Sufficient, sites: "guarded guarded",
			head: files{"calc.go": feature, "calc_test.go": goTests + goTest("TestName", `if NewName("a").text != "A" { t.Error("wrong") }`)}},
		{name: "a new function whose test asserts nothing", base: goModule, options: noSites, want: api.Incomplete, says: []string{"asserts nothing about it"},
			head: files{"calc.go": feature, "calc_test.go": goTests + goTest("TestName", `_ = NewName("a").text`)}},
		{name: "a TestMain that runs nothing, and a caller that no longer builds", want: api.Refuted,
			base: goModule.with(files{"use/use.go": "package use\n\nimport \"example.com/calc\"\n\nvar Ten = calc.Clamp(10)\n"}),
			head: files{"calc.go": replace(goCode, "Clamp(n int)", "Clamp(n, _ int)"), "main_test.go": "package calc\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n"},
			says: []string{"use worked on base, and does not on head", "TestDouble was removed"}},
		{name: "a rename, with coverage", base: goModule, plan: "claim: {kept: x}\nrows: [{id: R1, tests: [TestDouble], covers: ['calc.go#Twice']}]",
			head: files{"calc.go": replace(goCode, "Double", "Twice"), "calc_test.go": replace(goTests, "Double(4)", "Twice(4)")},
			want: api.Sufficient, sites: "exercised"},
	})
}

// installed gives a lab the pinned Vitest and Jest, as if npm ci had been run there.
func installed(o *proof.Options) {
	os.Symlink(filepath.Join(testkit.Root(), "tools", "runners", "node_modules"), filepath.Join(o.Dir, "node_modules"))
}

func TestVitestAndJest(t *testing.T) {
	t.Parallel()
	const tests = `test("small", () => expect(clamp(3)).toBe(3));
`
	const more = `describe("clamp", () => {
  test("large", () => expect(clamp(50)).toBe(10));
  test("crash", () => { ["a"][clamp(50) - 10].length; });
  test.skip("later", () => {});
});
`
	for runner, imports := range map[string]string{
		"vitest": "import { describe, expect, test } from \"vitest\";\nimport { clamp } from \"./lib.js\";\n",
		"jest":   "const { clamp } = require(\"./lib.js\");\n",
	} {
		code := buggy
		if runner == "vitest" {
			code = replace(buggy, "module.exports =", "export")
		}
		check(t, []example{{
			name: runner, options: installed,
			base: files{".gitignore": "node_modules\n", "package.json": `{"devDependencies": {"` + runner + `": "*"}}`, "lib.js": code, "lib.test.js": imports + tests},
			head: change(replace(code, "return 9", "return 10"), imports+tests+more),
			want: api.Sufficient, says: []string{"lib.test.js::clamp > large passed", "crash incomplete: It crashes before", "later incomplete: It is skipped"}, sites: "guarded",
		}})
	}
}

func TestPytest(t *testing.T) {
	t.Parallel()
	const code = "def clamp(n):\n    if n > 10:\n        return 9\n    return n\n"
	const tests = "import pytest\nfrom calc import clamp\n\ndef test_small():\n    assert clamp(3) == 3\n"
	base := files{"src/calc.py": code, "tests/test_calc.py": tests}
	check(t, []example{
		{name: "a fix and a new function", base: base, head: files{
			"src/calc.py": replace(code, "9", "10") + "\n\ndef half(n):\n    return n / 2\n",
			"tests/test_calc.py": replace(tests, "import clamp", "import clamp, half") + "\n@pytest.mark.parametrize('n', [50])\ndef test_large(n):\n    assert clamp(n) == 10\n" +
				"\nclass TestHalf:\n    def test_even(self):\n        assert half(8) == 4\n\ndef test_crash():\n    1 / (clamp(50) - 9)\n",
		}, want: api.Sufficient, says: []string{"test_large[50] passed", "TestHalf::test_even passed", "test_crash incomplete"}, sites: "guarded guarded"},
		{name: "a conftest that skips everything", base: base, want: api.Incomplete, says: []string{"test_small is now skipped"}, head: files{
			"conftest.py": "import pytest\n\ndef pytest_runtest_setup():\n    pytest.skip()\n",
		}},
		{name: "a refactoring, with coverage", base: base, head: files{"src/calc.py": replace(code, "return n", "return +n")},
			plan: "claim: {kept: x}\nrows: [{id: R1, tests: [test_small], covers: [src]}]", want: api.Sufficient, sites: "exercised"},
	})
}

func TestPytestMustNotLoadTheCheckout(t *testing.T) {
	t.Parallel()
	l := newLab(t, example{base: files{"calc.py": "N = 1\n"}})
	l.write(files{"test_calc.py": "import sys\nsys.path.insert(0, '" + l.Dir + "')\nimport calc\n\ndef test_n():\n    assert calc.N == 1\n"})
	expect(t, l.prove(), api.Incomplete, "another checkout's source")
}

func TestCargo(t *testing.T) {
	t.Parallel()
	const code = `pub fn clamp(n: i32) -> i32 {
    if n > 10 {
        return 9;
    }
    n
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small() {
        assert_eq!(clamp(3), 3);
    }
}
`
	base := files{"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n", "src/lib.rs": code}
	check(t, []example{{
		name: "a fix with its tests in the same file", base: base, want: api.Sufficient, sites: "guarded",
		head: files{"src/lib.rs": replace(code, "return 9", "return 10", "    #[test]\n",
			"    #[test]\n    fn large() {\n        assert!(clamp(50) == 10, \"wrong\");\n    }\n\n    #[test]\n    fn crash() {\n        let _ = 1 / (clamp(50) - 9);\n    }\n\n    #[test]\n")},
		says: []string{"calc::tests::large passed", "crash incomplete: It crashes before"},
	}})
}

// suite is a project whose tests are a shell script that writes JUnit XML.
var suite = files{
	".drover/project.yaml": "setup: cp n.txt built\ntest: [{tests: [cases.txt], run: sh run.sh}]",
	".gitignore":           "built\n",
	"n.txt":                "9\n",
	"cases.txt":            "positive -gt 0\n",
	"run.sh": `exec > "$JUNIT"; echo "<testsuite>"
while read name check; do echo "<testcase name='$name'>"; [ $(cat built) $check ] || echo "<failure/>"; echo "</testcase>"; done < cases.txt
echo "</testsuite>"`,
}

var suiteFixed = files{"n.txt": "10\n", "cases.txt": "positive -gt 0\nten -eq 10\n"}

func TestSuitesOfTheProjectFile(t *testing.T) {
	t.Parallel()
	report := func(inner string) string {
		return `<testsuite timestamp="2020-01-01T00:00:00"><testcase name="ten">` + inner + `</testcase></testsuite>`
	}
	check(t, []example{
		{name: "a fix that setup builds", base: suite, head: suiteFixed, want: api.Sufficient, sites: "guarded"},
		{name: "a cached result", want: api.Incomplete, says: []string{"came from a cache"},
			base: files{".drover/project.yaml": `test: [{run: cat *.xml}]`, "last.xml": report("<failure/>")}, head: files{"last.xml": report("")}},
		{name: "a script that no longer runs the tests", base: suite, want: api.Incomplete, says: []string{"positive no longer passes"},
			head: files{"n.txt": "-1\n", "run.sh": `echo "<testsuite><testcase name='positive'/></testsuite>"`}},
		{name: "a suite that runs nothing", base: suite, head: files{"n.txt": "10\n", "cases.txt": ""}, want: api.Incomplete, says: []string{"no test in it"}},
		{name: "a setup that fails", base: suite, head: suiteFixed.with(files{"n.txt": ""}), want: api.Incomplete, says: []string{"setup failed"}},
	})
}

func TestWorkspacePackagesAreTheSides(t *testing.T) {
	t.Parallel()
	tests := replace(oldTests, "./lib.js", "lib")
	l := newLab(t, example{
		base: files{".gitignore": "node_modules\n", "package.json": "{}", "packages/lib/index.js": buggy, "lib.test.js": tests},
		head: files{"packages/lib/index.js": fixed, "lib.test.js": tests + replace(newTest, "10", `require("ten")`), "node_modules/ten/index.js": "module.exports = 10;"},
	})
	os.Symlink(filepath.Join(l.Dir, "packages", "lib"), filepath.Join(l.Dir, "node_modules", "lib"))
	expect(t, l.prove(), api.Sufficient) // with the link as it is, the before side would load the fix
}

func TestCross(t *testing.T) {
	t.Parallel()
	l := newLab(t, example{base: library, head: change(fixed, oldTests+newTest)})
	l.git("add", "--all")
	theirs := l.git("write-tree")
	for code, passes := range map[string]bool{replace(buggy, "return 9", "return 5 + 5"): true, buggy + "\n": false} {
		l.write(change(code, oldTests+`test("mine", () => {});`))
		got, err := proof.Cross(t.Context(), l.Options, theirs)
		if err != nil || slices.Contains(got.Passed, "lib.test.js::large") != passes || len(got.Failed) > 0 == passes || strings.Contains(strings.Join(got.Passed, " "), "mine") {
			t.Errorf("should pass: %v; got %+v, %v", passes, got, err)
		}
	}
}
