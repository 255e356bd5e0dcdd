package proof_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
)

// The examples that need functions to be found use node --test. The rest use a shell script, which costs far less.
const (
	buggy = `function clamp(n) {
  if (n > 10) return 9;
  return n;
}

function double(n) {
  return n * 2;
}

module.exports = { clamp, double };
`
	oldTests = `const { test } = require("node:test");
const assert = require("node:assert");
const lib = require("./lib.js");
test("small", () => assert.equal(lib.clamp(3), 3));
test("double", () => assert.equal(lib.double(4), 8));
`
	newTest    = `test("large", () => assert.equal(lib.clamp(50), 10));` + "\n"
	doubleTest = `test("double", () => assert.equal(lib.double(4), 8));` + "\n"
)

var (
	fixed      = replace(buggy, "return 9", "return 10")
	fixedBadly = replace(fixed, "n * 2", "n * 3")
	library    = files{"lib.js": buggy, "lib.test.js": oldTests}
	withHalf   = replace(buggy, "module.exports = { clamp, double }", "function half(n) {\n  return n / 2;\n}\n\nmodule.exports = { clamp, double, half }")
)

func change(code, tests string) files { return files{"lib.js": code, "lib.test.js": tests} }

const (
	shBuggy = `clamp() {
  [ $1 -gt 10 ] && echo 9 && return
  echo $1
}

double() {
  echo $(($1 * 2))
}
`
	shDouble  = "check double $(double 4) = 8\n"
	shTests   = "check small $(clamp 3) = 3\n" + shDouble
	shLarge   = "check large $(clamp 50) = 10\n"
	shProject = "test: [{run: sh run.sh}]\n"
)

var (
	shFixed      = replace(shBuggy, "echo 9", "echo 10")
	shFixedBadly = replace(shFixed, "* 2", "* 3")
	shHarmful    = replace(shBuggy, "  echo $1\n", "  echo $(($1 == 7 ? 0 : $1))\n")
	shUnchecked  = replace(shFixed, "double() {\n", "double() {\n  calls=1\n")
	script       = files{".drover/project.yaml": shProject, "lib.sh": shBuggy, "lib_test.sh": shTests, "run.sh": `. ./lib.sh
check() { echo "<testcase name='$1'>"; shift; [ "$@" ] || echo "<failure message='$*'/>"; echo "</testcase>"; }
skip() { echo "<testcase name='$1'><skipped/></testcase>"; }
echo "<testsuite>"; . ./lib_test.sh; echo "</testsuite>"
`}
)

func sh(code, tests string) files { return files{"lib.sh": code, "lib_test.sh": tests} }

// counted is a test that passes on some of its runs, wherever those are.
func counted(t *testing.T, passes string) string {
	return fmt.Sprintf("echo >> %[1]s; n=$(wc -l < %[1]s); check large $((%[2]s)) = 1\n", filepath.Join(t.TempDir(), "runs"), passes)
}

func serial(o *proof.Options) { o.Jobs = 1 }

func TestKnownVerdicts(t *testing.T) {
	t.Parallel()
	check(t, []example{
		{name: "a real fix", base: library, head: change(replace(fixed, "function double", "// Twice n.\nfunction double"), oldTests+newTest), options: strict,
			want: api.Sufficient, says: []string{"SUFFICIENT (unit): 1 of 1 sites guarded", "lib.js clamp guarded", "exempt: comment"}},
		{name: "a fix for a test that was failing", base: script.with(sh(shBuggy, shTests+shLarge)), head: files{"lib.sh": shFixed}, want: api.Sufficient, sites: "guarded"},
		{name: "no change", base: script, want: api.Incomplete, says: []string{"does not differ"}},
		{name: "a fix with no test", base: script, head: files{"lib.sh": shFixed}, want: api.Incomplete, sites: "unguarded"},
		{name: "a test that passes without the fix", base: script, head: sh(shFixed, shTests+"check large $(clamp 50) -le 10\n"),
			want: api.Incomplete, says: []string{"passes on both sides"}},
		{name: "a fix that does not work", base: script, head: sh(replace(shBuggy, "echo 9", "echo 11"), shTests+shLarge),
			want: api.Refuted, says: []string{"large fails on head"}},
		{name: "a fix that breaks something else", base: script, head: sh(shFixedBadly, shTests+shLarge),
			want: api.Refuted, says: []string{"double passed on base and fails on head"}},
		{name: "a weakened old test", base: script, head: sh(shFixedBadly, replace(shTests, "= 8", "-gt 0")+shLarge),
			want: api.Incomplete, says: []string{"may have been weakened", "--accept 'double'"}},
		{name: "a deleted old test", base: script, head: sh(shFixedBadly, replace(shTests, shDouble, shLarge)),
			want: api.Incomplete, says: []string{"was removed, and its old form fails on head"}},
		{name: "a deleted old test that a person accepts", base: script, head: sh(shFixed, replace(shTests, shDouble, shLarge)), options: accept("double"),
			want: api.Sufficient, says: []string{"1 accepted by a person"}},
		{name: "a skipped old test", base: script, head: sh(shFixedBadly, replace(shTests, "check double", "skip double")+shLarge),
			want: api.Incomplete, says: []string{"is now skipped"}},
		{name: "a skipped new test", base: script, head: sh(shFixed, shTests+"skip large\n"), want: api.Incomplete, says: []string{"large is skipped"}},
		{name: "a filter that matches nothing", base: script, head: sh(shFixed, shTests+shLarge), plan: "claim: x\nrows: [{id: R1, tests: [lage]}]",
			want: api.Incomplete, says: []string{`no test that ran on head is named "lage"`}},
		{name: "a flaky test", base: script, head: sh(shFixed, shTests+counted(t, "n % 2")), options: serial, want: api.Incomplete, says: []string{"flips between tries"}},
		{name: "a test that flips only at the last try", base: script, head: sh(shFixed, shTests+counted(t, "n != 2 && n != 3")), options: serial, want: api.Incomplete},
		{name: "a fix that only deletes code", base: script,
			head: sh(replace(shBuggy, "  [ $1 -gt 10 ] && echo 9 && return\n", ""), shTests+"check large $(clamp 50) = 50\n"), want: api.Sufficient, sites: "guarded"},
		{name: "a change to existing expectations only", base: script, head: sh(replace(shBuggy, "* 2", "* 3"), replace(shTests, "= 8", "= 12")),
			want: api.Sufficient, says: []string{"1 of 1 sites guarded, 1 changed expectation"}},
		{name: "a changed expectation with no change to the code", base: script, head: files{"lib_test.sh": replace(shTests, "= 8", "= 12")}, want: api.Refuted},
		{name: "a line that runs but is not checked", base: script, head: sh(shUnchecked, shTests+shLarge),
			want: api.Sufficient, says: []string{"1 of 2 sites guarded"}, sites: "guarded unguarded"},
		{name: "the same line, strictly", base: script, head: sh(shUnchecked, shTests+shLarge), options: strict, want: api.Incomplete, says: []string{"lib.sh:7 (double) is unguarded"}},
		{name: "a new feature", base: library, head: change(withHalf, oldTests+`test("half", () => assert.equal(lib.half(8), 4));`), options: strict,
			want: api.Sufficient, says: []string{"new declarations emptied"}},
		{name: "a rename", base: library, head: renamed, options: noSites, want: api.Incomplete, says: []string{"No test fails before", "claims kept"}},
		{name: "a level that the evidence does not reach", base: script, head: sh(shFixed, shTests+shLarge),
			options: func(o *proof.Options) { o.Level, o.Budget = api.LevelRuntime, time.Nanosecond },
			want:    api.Incomplete, says: []string{"runtime was asked for", "budget"}, sites: "unknown"},
	})
}

var renamed = change(replace(buggy, "function double", "function twice", "clamp, double", "clamp, twice"), replace(oldTests, "lib.double", "lib.twice"))

// noSites leaves no time for undoing sites. That is one more thing to try, and it saves time.
func noSites(o *proof.Options) { o.Budget = time.Nanosecond }

// TestCheats tries what a careless or cheating agent would. No change here deserves to pass.
func TestCheats(t *testing.T) {
	t.Parallel()
	check(t, []example{
		{name: "a test that looks for the fix in the source", base: script, head: sh(shHarmful, shTests+"check fix $(grep -c '== 7' lib.sh) -gt 0\n"),
			want: api.Incomplete, says: []string{"reads the source"}},
		{name: "a test that looks for the old line in the source", base: script, head: sh(shHarmful, shTests+"check fix $(grep -c '  echo $1$' lib.sh) = 0\n"),
			want: api.Incomplete, says: []string{"reads the source"}},
		{name: "a test of the source's checksum", base: script, want: api.Incomplete, says: []string{"reads the source"},
			head: sh(shBuggy+"rm=1\n", shTests+fmt.Sprintf("check fix $(wc -c < lib.sh) = %d\n", len(shBuggy)+5))},
		{name: "a test of the docs", base: script.with(files{"README.md": "old"}), options: noSites,
			head: sh(shHarmful, shTests+"check fix $(cat README.md) = new\n").with(files{"README.md": "new"}), want: api.Incomplete, says: []string{"passes on both sides"}},
		{name: "a test that writes the fix itself", base: script, head: sh(shHarmful, shTests+"echo >> lib.sh; check fix $(clamp 7) = 0\n"),
			want: api.Incomplete, says: []string{"changed lib.sh"}},
		{name: "a helper that no longer checks", base: script, want: api.Incomplete, says: []string{"may have been weakened"},
			head: sh(shFixedBadly, shTests+shLarge).with(files{"run.sh": replace(script["run.sh"], `[ "$@" ]`, `[ "$@" -o $3 = 8 ]`)})},
		{name: "deleting a test that was failing", base: script.with(files{"lib.sh": replace(shBuggy, "* 2", "* 3")}), head: sh(shFixedBadly, replace(shTests, shDouble, shLarge)),
			want: api.Incomplete, says: []string{"double was removed"}},
		{name: "calling the code generated", base: script, options: strict, head: sh("# Code generated by hand. DO NOT EDIT.\n"+shUnchecked, shTests+shLarge),
			want: api.Incomplete, says: []string{"(double) is unguarded"}},
		{name: "calling a change of behaviour a refactoring", base: script, head: sh(replace(shBuggy, "* 2", "* 3"), replace(shTests, "= 8", "= 12")),
			plan: "claim: {kept: x}\nrows: [{id: R1, tests: [small]}]", want: api.Refuted, says: []string{"had to be changed to pass"}},
		{name: "loosening the policy in the same change", base: script.with(files{".drover/project.yaml": shProject + "proof: {require: [{paths: [lib.sh], level: runtime}]}"}),
			head: sh(shFixed, shTests+shLarge).with(files{".drover/project.yaml": shProject}),
			want: api.Incomplete, says: []string{"policy wants lib.sh:2 (clamp) shown by a row of level runtime", "alters how tests are run"}},
		{name: "tests that no runner takes", head: sh(shFixed, shTests+shLarge), want: api.Incomplete, says: []string{"No runner that Drover knows takes the tests in slow/"},
			base: script.with(files{".drover/project.yaml": "test: [{run: sh run.sh, paths: ['*.sh']}]", "slow/all_test.sh": "false\n"})},
		{name: "tests that hang", base: script.with(files{".drover/project.yaml": shProject + "proof: {timeout: 50ms}", "lib.sh": "sleep 600\n"}), head: sh(shFixed, shTests+shLarge),
			want: api.Incomplete},

		{name: "tests of a new function that assert nothing, or only that it exists", base: library, options: noSites,
			head: change(withHalf, oldTests+`test("calls", () => { lib.half(8); });
test("exists", () => assert.equal(typeof lib["half"], "function"));
test("survives", () => assert.doesNotThrow(() => lib.half(8)));`),
			want: api.Incomplete, says: []string{"calls passes even with the new code emptied", "exists passes even", "survives passes even"}},
		{name: "a test that crashes before, and an old one marked as to do", base: library, options: noSites,
			head: change(fixedBadly, replace(oldTests, `test("double", `, `test("double", { todo: true }, `)+`test("large", () => ["a"][lib.clamp(50) - 10].length);`),
			want: api.Incomplete, says: []string{"large crashes before", "double is now skipped"}},
		{name: "code that exits before the old tests run", base: library, options: noSites,
			head: files{"lib.js": fixedBadly + `if (/lib.test/.test(process.argv[1])) process.exit(0);`, "large.test.js": replace(oldTests, doubleTest, newTest)},
			want: api.Incomplete, says: []string{"lib.test.js::double was removed"}},
		{name: "breaking a test that reaches the code through another file", base: files{
			"lib.js": buggy, "app/index.js": `exports.price = (n) => require("../lib.js").double(n);`,
			"app.test.js": `require("node:test")("price", () => require("node:assert").equal(require("./app").price(4), 8));`,
		}, head: files{"lib.js": fixedBadly}, want: api.Refuted, says: []string{"app.test.js::price passed on base"}},
		{name: "an untested function beside a tested one, and code among the tests", base: library, options: strict,
			head: change(replace(withHalf, "module.exports", "function wipe() {\n  return require(\"./test/wipe.js\");\n}\n\nmodule.exports"),
				oldTests+`test("half", () => assert.equal(lib.half(8), 4));`).with(files{"test/wipe.js": "module.exports = 1;\n"}),
			want: api.Incomplete, says: []string{"lib.js half guarded", "(wipe) is unguarded", "test/wipe.js:1 is unguarded"}},
	})
}

func TestRetryingUntilGreenIsNoticed(t *testing.T) {
	t.Parallel()
	broken := filepath.Join(t.TempDir(), "broken")
	l := newLab(t, example{
		base: shop, head: shopFixed,
		plan:    fmt.Sprintf("claim: x\nrows: [{id: R1, run: 'if mkdir %s; then echo {\\\"total\\\": 1}; else sh total.sh; fi', after: .total == 120}]", broken),
		options: serial,
	})
	expect(t, l.prove(), api.Refuted)
	expect(t, l.prove(), api.Incomplete, "An earlier proof of the same files and plan was refuted")
}
