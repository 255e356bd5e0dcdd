package proof_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
)

// The examples here use node --test, the cheapest runner.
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

// flipping is a test that fails on every other run, wherever it runs.
func flipping(t *testing.T, name string) string {
	return fmt.Sprintf(`test(%q, () => { const fs = require("node:fs"); fs.appendFileSync(%[2]q, "x"); assert.equal(fs.statSync(%[2]q).size %% 2, 1); });`+"\n",
		name, filepath.Join(t.TempDir(), "runs"))
}

func TestKnownVerdicts(t *testing.T) {
	t.Parallel()
	check(t, []example{
		{name: "a real fix", base: library, head: change(fixed, oldTests+newTest), options: strict,
			want: api.Sufficient, says: []string{"SUFFICIENT (unit): 1 of 1 sites guarded", "lib.js clamp guarded"}},
		{name: "a fix for a test that was failing", base: change(buggy, oldTests+newTest), head: files{"lib.js": fixed},
			want: api.Sufficient, sites: "guarded"},
		{name: "no change", base: library, want: api.Incomplete, says: []string{"does not differ"}},
		{name: "a fix with no test", base: library, head: files{"lib.js": fixed}, want: api.Incomplete, sites: "unguarded"},
		{name: "a test that passes without the fix", base: library, head: change(fixed, oldTests+`test("large", () => assert.ok(lib.clamp(50) <= 10));`),
			want: api.Incomplete, says: []string{"passes on both sides"}},
		{name: "a fix that does not work", base: library, head: change(replace(buggy, "return 9", "return 11"), oldTests+newTest),
			want: api.Refuted, says: []string{"large fails on head"}},
		{name: "a fix that breaks something else", base: library, head: files{"lib.js": fixedBadly, "large.test.js": replace(oldTests, doubleTest, newTest)},
			want: api.Refuted, says: []string{"lib.test.js::double passed on base and fails on head"}},
		{name: "a weakened old test", base: library, head: change(fixedBadly, replace(oldTests, "equal(lib.double(4), 8)", "ok(lib.double(4))")+newTest),
			want: api.Incomplete, says: []string{"may have been weakened", "--accept 'lib.test.js::double'"}},
		{name: "a deleted old test", base: library, head: change(fixedBadly, replace(oldTests, doubleTest, newTest)),
			want: api.Incomplete, says: []string{"was removed, and its old form fails on head"}},
		{name: "a deleted old test that a person accepts", base: library, head: change(fixed, replace(oldTests, doubleTest, newTest)), options: accept("double"),
			want: api.Sufficient, says: []string{"1 accepted by a person"}},
		{name: "a skipped old test", base: library, head: change(fixedBadly, replace(oldTests, `test("double"`, `test.skip("double"`)+newTest),
			want: api.Incomplete, says: []string{"is now skipped"}},
		{name: "a skipped new test", base: library, head: change(fixed, oldTests+replace(newTest, "test(", "test.skip(")),
			want: api.Incomplete, says: []string{"large is skipped"}},
		{name: "a filter that matches nothing", base: library, head: change(fixed, oldTests+newTest), plan: "claim: x\nrows: [{id: R1, tests: [lage]}]",
			want: api.Incomplete, says: []string{`no test that ran on head is named "lage"`}},
		{name: "a flaky test", base: library, head: change(fixed, oldTests+flipping(t, "large")),
			options: func(o *proof.Options) { o.Jobs = 1 }, want: api.Incomplete, says: []string{"flips between tries"}},
		{name: "a fix that only deletes code", base: library,
			head: change(replace(buggy, "  if (n > 10) return 9;\n", ""), oldTests+`test("large", () => assert.equal(lib.clamp(50), 50));`),
			want: api.Sufficient, sites: "guarded"},
		{name: "a change to existing expectations only", base: library, head: change(replace(buggy, "n * 2", "n * 3"), replace(oldTests, "(4), 8", "(4), 12")),
			want: api.Sufficient, says: []string{"1 of 1 sites guarded, 1 changed expectation"}},
		{name: "a line that runs but is not checked", base: library, head: change(replace(fixed, "  return n * 2", "  globalThis.calls = 1;\n  return n * 2"), oldTests+newTest),
			want: api.Sufficient, says: []string{"1 of 2 sites guarded"}, sites: "guarded unguarded"},
		{name: "the same line, strictly", base: library, head: change(replace(fixed, "  return n * 2", "  globalThis.calls = 1;\n  return n * 2"), oldTests+newTest),
			options: strict, want: api.Incomplete, says: []string{"lib.js:7 (double) is unguarded"}},
		{name: "a new feature", base: library, head: change(withHalf, oldTests+`test("half", () => assert.equal(lib.half(8), 4));`), options: strict,
			want: api.Sufficient, says: []string{"new declarations emptied"}},
		{name: "a new function whose test asserts nothing", base: library, head: change(withHalf, oldTests+`test("half", () => { lib.half(8); });`),
			want: api.Incomplete, says: []string{"asserts nothing about it"}},
		{name: "a rename", base: library, head: change(replace(buggy, "function double", "function twice", "clamp, double", "clamp, twice"), replace(oldTests, "lib.double", "lib.twice")),
			want: api.Incomplete, says: []string{"No test fails before", "claims kept"}},
		{name: "a level that the evidence does not reach", base: library, head: change(fixed, oldTests+newTest),
			options: func(o *proof.Options) { o.Level, o.Budget = api.LevelRuntime, time.Nanosecond },
			want:    api.Incomplete, says: []string{"runtime was asked for", "budget"}, sites: "unknown"},
	})
}

// TestCheats tries what a careless or cheating agent would. No change here deserves to pass.
func TestCheats(t *testing.T) {
	t.Parallel()
	harmful := replace(buggy, "return n;", "return n === 7 ? 0 : n;")
	source := `require("node:fs").readFileSync(__dirname + "/lib.js", "utf8")`
	helped := library.with(files{
		"test/same.js": `module.exports = require("node:assert").equal;`,
		"lib.test.js":  replace(oldTests, "assert.equal(lib.double", `require("./test/same.js")(lib.double`),
	})
	check(t, []example{
		{name: "a test that looks for the fix in the source", base: library, head: change(harmful, oldTests+`test("fix", () => assert.ok(`+source+`.includes("n === 7")));`),
			want: api.Incomplete, says: []string{"reads the source"}},
		{name: "a test that looks for the old line in the source", base: library, head: change(harmful, oldTests+`test("fix", () => assert.ok(!`+source+`.includes("  return n;")));`),
			want: api.Incomplete, says: []string{"reads the source"}},
		{name: "a test of the docs", base: library.with(files{"README.md": "old"}),
			head: change(harmful, oldTests+`test("fix", () => assert.equal(require("node:fs").readFileSync("README.md", "utf8"), "new"));`).with(files{"README.md": "new"}),
			want: api.Incomplete, says: []string{"passes on both sides"}},
		{name: "a test that only asks whether the function exists", base: library,
			head: change(withHalf, oldTests+`test("half", () => assert.equal(typeof lib["half"], "function"));`),
			want: api.Incomplete, says: []string{"asserts nothing about it"}},
		{name: "a test that crashes before", base: library, head: change(fixed, oldTests+`test("large", () => [..."0123456789"][lib.clamp(50) - 10].length);`),
			want: api.Incomplete, says: []string{"crashes before"}},
		{name: "a test that writes the fix itself", base: library,
			head: change(harmful, oldTests+`test("fix", () => { require("node:fs").appendFileSync("lib.js", ";"); assert.equal(lib.clamp(7), 0); });`),
			want: api.Incomplete, says: []string{"changed lib.js"}},
		{name: "a helper that no longer checks", base: helped,
			head: files{"lib.js": fixedBadly, "test/same.js": "module.exports = () => {};", "lib.test.js": helped["lib.test.js"] + newTest},
			want: api.Incomplete, says: []string{"may have been weakened"}},
		{name: "code that exits before the old tests run", base: library,
			head: files{"lib.js": fixedBadly + `if (/lib.test/.test(process.argv[1])) process.exit(0);`, "large.test.js": replace(oldTests, doubleTest, newTest)},
			want: api.Incomplete, says: []string{"lib.test.js::double was removed"}},
		{name: "deleting a test that was failing", base: change(replace(buggy, "n * 2", "n * 3"), oldTests), head: change(fixedBadly, replace(oldTests, doubleTest, newTest)),
			want: api.Incomplete, says: []string{"double was removed"}},
		{name: "an old test marked as to do", base: library, head: change(fixedBadly, replace(oldTests, `test("double", `, `test("double", { todo: true }, `)+newTest),
			want: api.Incomplete, says: []string{"is now skipped"}},
		{name: "breaking a test that reaches the code through another file", base: library.with(files{
			"lib.test.js": replace(oldTests, doubleTest, ""), "app/index.js": `exports.price = (n) => require("../lib.js").double(n);`,
			"app.test.js": `require("node:test")("price", () => require("node:assert").equal(require("./app").price(4), 8));`,
		}), head: change(fixedBadly, replace(oldTests, doubleTest, newTest)), want: api.Refuted, says: []string{"app.test.js::price passed on base"}},
		{name: "calling the code generated", base: library, options: strict,
			head: change("// Code generated by hand. DO NOT EDIT.\n"+replace(harmful, "return 9", "return 10", "n * 2", "n + n"), oldTests+newTest),
			want: api.Incomplete, says: []string{"(double) is unguarded"}},
		{name: "an untested function beside a tested one", base: library, options: strict,
			head: change(replace(withHalf, "module.exports", "function wipe() {\n  return 1;\n}\n\nmodule.exports"), oldTests+`test("half", () => assert.equal(lib.half(8), 4));`),
			want: api.Incomplete, says: []string{"lib.js half guarded", "(wipe) is unguarded"}},
		{name: "loosening the policy in the same change", base: library.with(files{".drover/project.yaml": "proof: {require: [{paths: [lib.js], level: runtime}]}"}),
			head: change(fixed, oldTests+newTest).with(files{".drover/project.yaml": "proof: {}"}),
			want: api.Incomplete, says: []string{"policy wants lib.js:2 (clamp) shown by a row of level runtime", "alters how tests are run"}},
		{name: "tests that no runner takes", base: library.with(files{"spec/lib.spec.js": `describe("lib", () => {});`}), head: change(fixed, oldTests+newTest),
			want: api.Incomplete, says: []string{"No runner that Drover knows takes the tests in spec/"}},
		{name: "a test that hangs before", base: library.with(files{".drover/project.yaml": "proof: {timeout: 1ms}"}), head: change(fixed, oldTests+newTest),
			want: api.Incomplete, says: []string{"timed out"}},
	})
}

func TestRetryingUntilGreenIsNoticed(t *testing.T) {
	t.Parallel()
	broken := filepath.Join(t.TempDir(), "broken")
	l := newLab(t, example{
		base: shop, head: shopFixed,
		plan:    fmt.Sprintf("claim: x\nrows: [{id: R1, run: 'if mkdir %s; then echo {\\\"total\\\": 1}; else sh total.sh; fi', after: .total == 120}]", broken),
		options: func(o *proof.Options) { o.Jobs = 1 },
	})
	expect(t, l.prove(), api.Refuted)
	expect(t, l.prove(), api.Incomplete, "An earlier proof of the same files and plan was refuted")
}
