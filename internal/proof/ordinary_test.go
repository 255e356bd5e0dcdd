package proof_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
)

func planAt(path string) func(*proof.Options) { return func(o *proof.Options) { o.Plan = path } }

// TestOrdinaryChanges holds honest work that a rule against cheating could easily refuse.
func TestOrdinaryChanges(t *testing.T) {
	t.Parallel()
	const driven = "claim: x\nrows: [{id: R1, run: 'sh \"$PLAN_DIR/probe.txt\"', after: .total == 120}]\n"
	const failing = "check broken 1 = 2\n"
	check(t, []example{
		{name: "a plan and its drivers at the top of the checkout", base: shop, options: planAt("plan.yaml"), want: api.Sufficient, sites: "guarded",
			head: shopFixed.with(files{"plan.yaml": driven + "services: {model: {stub: calls.yaml}}", "probe.txt": "sh total.sh", "calls.yaml": "rules: [{replies: [Hello]}]"})},
		{name: "the same in a new folder", base: shop, options: planAt("check/plan.yaml"), want: api.Sufficient, sites: "guarded",
			head: shopFixed.with(files{"check/plan.yaml": driven, "check/probe.txt": "sh total.sh", "check/data.json": "{}"})},
		{name: "new code that passes for a driver", base: shop, options: planAt("plan.yaml"), want: api.Incomplete, says: []string{"fee.sh:1 is unguarded"},
			head: files{"total.sh": replace(total, "100", "120; test -f fee.sh && . ./fee.sh"), "fee.sh": "fee=5\n", "plan.yaml": row("after: .total == 120") + "setup: cat $PLAN_DIR/fee.sh"}},
		{name: "a driver that finds its files by a pattern", base: shop, head: shopFixed, plan: driven, want: api.Sufficient,
			drivers: files{"probe.txt": `cat "$PLAN_DIR"/*.step | sh`, "one.step": "sh total.sh"}},
		{name: "a fix beside a test that was failing already", base: script.with(sh(shBuggy, shTests+failing)), head: sh(shFixed, shTests+failing+shLarge),
			options: noSites, want: api.Sufficient, says: []string{"broken fails on both sides"}},
		{name: "a new function whose test takes an element of its result", base: goModule, options: noSites, want: api.Sufficient, head: files{
			"calc.go":      goCode + "\nfunc Pair(n int) []int { return []int{n, n} }\n",
			"calc_test.go": goTests + goTest("TestPair", `if Pair(3)[1] != 3 { t.Error("wrong") }`),
		}},
		{name: "a new function whose test looks deep into its result", base: library, options: noSites, want: api.Sufficient, says: []string{"only incomplete: It passes even"},
			head: change(replace(withHalf, "n / 2", "{ parts: [n / 2] }"),
				oldTests+`test("half", () => assert.equal(lib.half(8).parts[0].toFixed(1), "4.0")); test("only", () => { lib.half(8).parts[0].toFixed(1); });`)},
	})
}

func TestEveryTestThatCanBreakIsRun(t *testing.T) {
	t.Parallel()
	const imports = `const t = require("node:test"), assert = require("node:assert");` + "\n"
	check(t, []example{{name: "one behind an alias, and one that only its import marks as a test", options: noSites, want: api.Refuted,
		says: []string{"alias passed on base", "plain passed on base"}, head: files{"lib.js": fixedBadly},
		base: files{"lib.js": buggy, "package.json": `{"imports": {"#core": "./lib.js"}}`,
			"alias.test.js": imports + `t("alias", () => assert.equal(require("#core").double(4), 8));`,
			"test/plain.js": imports + `t("plain", () => assert.equal(require("../lib.js").double(4), 8));`},
	}, {name: "one of code that reads a doc", options: noSites, want: api.Refuted, says: []string{"prompt passed on base"},
		base: script.with(files{".drover/project.yaml": "test: [{run: sh run.sh, paths: ['*.sh']}]", "prompt.md": "Be brief", "prompt.js": `module.exports = require("node:fs").readFileSync("prompt.md", "utf8");`,
			"prompt.test.js": `require("node:test")("prompt", () => require("node:assert").match(require("./prompt.js"), /brief/));`}),
		head: sh(shFixed, shTests+shLarge).with(files{"prompt.md": "Ramble"}),
	}})
}

func TestAProofMayBeRepeatedOnceTheMachineIsMended(t *testing.T) {
	t.Parallel()
	tool := filepath.Join(t.TempDir(), "tool")
	l := newLab(t, example{base: script, head: sh(shFixed+". "+tool+"\n", shTests+shLarge), options: noSites})
	expect(t, l.prove(), api.Refuted)
	os.WriteFile(tool, nil, 0o600)
	expect(t, l.prove(), api.Sufficient)
}

func TestSecretFilesStayOut(t *testing.T) {
	t.Parallel()
	l := newLab(t, example{base: shop, head: files{".env.staging": "made-up\n"}, plan: row("after: .total == 120") + "setup: ls $PLAN_DIR # credentials.json",
		drivers: files{"credentials.json": "made-up"}})
	l.git("switch", "--create", "fix")
	l.git("add", "--all")
	l.git("commit", "--message", "Add settings by mistake")
	l.write(shopFixed.with(files{".env.staging": ""}))
	p := l.prove()
	expect(t, p, api.Sufficient, ".env.staging may hold a secret")
	if all := everything(t, p.Bundle); strings.Contains(all, "made-up") || strings.Contains(all, "git bundle\n") {
		t.Error("the bundle holds a secret, or the commit that does")
	}
}
