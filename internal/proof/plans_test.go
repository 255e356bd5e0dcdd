package proof_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/proof"
)

const (
	total = `total=100

currency=EUR
echo "{\"total\": $total, \"currency\": \"$currency\", \"receipt\": {\"total\": $total}, \"items\": [{\"ok\": true}], \"none\": []}"
`
	server = `const total = () => {
  return 100;
};

require("node:http").createServer((request, response) => response.end(JSON.stringify({ total: total() }))).listen(process.env.PORT, "127.0.0.1");
process.on("SIGTERM", () => process.exit(0));
`
)

var (
	shop       = files{"total.sh": total}
	shopFixed  = files{"total.sh": replace(total, "100", "120")}
	shopTaxed  = files{"total.sh": replace(total, `\"none\"`, `\"tax\": 20, \"none\"`)}
	shopAndFee = shopFixed.with(files{"fee.sh": "echo 5\n"})
	served     = files{"server.js": server}
	servedWell = files{"server.js": replace(server, "100", "120")}
)

// row is a plan with one row that runs total.sh.
func row(keys string) string {
	return "claim: Totals include tax\nrows:\n  - {id: R1, run: sh total.sh, " + keys + "}\n"
}

func runtimeRow(service, run string) string {
	return fmt.Sprintf("claim: x\nservices: {app: %s}\nrows:\n  - {id: R1, level: runtime, attempts: 1, run: '%s', after: .total == 120}\n", service, run)
}

func TestPlans(t *testing.T) {
	t.Parallel()
	gap := "gaps: [{id: G1, about: Fees, reason: Hard, covers: ['**']}]"
	check(t, []example{
		{name: "a real fix", base: shop, head: shopFixed,
			plan: row("given: .items | length == 1, before: .total == 100, after: .total == 120, same: [.currency], agree: [.total, .receipt.total]") + "untouched: [web/**]",
			want: api.Sufficient, says: []string{"SUFFICIENT (scripted): 1 of 1"}},
		{name: "the sides swapped", base: shopFixed, head: shop, plan: row("after: .total == 120"), want: api.Refuted},
		{name: "a row that holds before too", base: shop, head: shopFixed, plan: row("after: .total >= 100"), want: api.Incomplete, says: []string{"already holds"}},
		{name: "another fault than the one described", base: shop, head: shopFixed, plan: row("before: .total == 0, after: .total == 120"), want: api.Incomplete},
		{name: "a new field", base: shop, head: shopTaxed, plan: row("absent: {before: [.tax]}, after: .tax == 20"), want: api.Sufficient},
		{name: "a new field, swapped", base: shopTaxed, head: shop, plan: row("absent: {before: [.tax]}, after: .tax == 20"), want: api.Refuted},
		{name: "a field that must go", base: shopTaxed, head: shop, plan: row("absent: {after: [.tax]}"), want: api.Sufficient},
		{name: "no data before", base: shop, head: shopTaxed, plan: row("after: .tax == 20"), want: api.Incomplete, says: []string{"absent: {before: [.tax]}"}},
		{name: "an assertion on a mistyped path", base: shop, head: shopFixed, plan: row("after: .reciept.total == 120"), want: api.Incomplete, says: []string{"no .reciept.total"}},
		{name: "a mistyped path that is null as hoped", base: shop, head: shopFixed, plan: row("after: .total == 120 and .eror == null"), want: api.Incomplete},
		{name: "a mistyped field inside a list", base: shop, head: shopFixed, plan: row("after: '.total == 120 and all(.items[]; .failed != true)'"),
			want: api.Incomplete, says: []string{"neither side's output has .failed"}},
		{name: "a mistyped absence", base: shop, head: shopFixed, plan: row("after: .total == 120, absent: {after: [.reciept.error]}"), want: api.Incomplete},
		{name: "a mistyped same", base: shop, head: shopFixed, plan: row("after: .total == 120, same: [.curency]"), want: api.Incomplete},
		{name: "all of nothing", base: shop, head: shopFixed, plan: row("after: '.total == 120 and (.none | all(.ok))'"), want: api.Incomplete, says: []string{"nothing to check"}},
		{name: "several answers", base: shop, head: shopFixed, plan: row("after: '.total == (120, 120)'"), want: api.Incomplete, says: []string{"more than one"}},
		{name: "something that should stay the same", base: shop, head: files{"total.sh": replace(total, "100", "120", "EUR", "USD")},
			plan: row("after: .total == 120, same: [.currency]"), want: api.Refuted},
		{name: "values that disagree", base: shop, head: files{"total.sh": replace(total, `$total, \"currency`, `120, \"currency`)},
			plan: row("after: .total == 120, agree: [.total, .receipt.total]"), want: api.Refuted, says: []string{"disagree"}},
		{name: "a race that was not exercised", base: shop, head: shopFixed, plan: row("given: .items | length == 2, after: .total == 120, attempts: 3"),
			want: api.Incomplete, says: []string{"0 of 3 attempts"}},
		{name: "attempts are not retries", base: shop, head: files{"total.sh": "mkdir $SCRATCH/once 2>/dev/null && echo '{\"total\": 120}' || echo '{\"total\": 7}'"},
			plan: row("after: .total == 120"), want: api.Refuted},
		{name: "a driver that fails", base: shop, head: files{"total.sh": shopFixed["total.sh"] + "exit 1\n"}, plan: row("after: .total == 120"), want: api.Incomplete},
		{name: "a driver that hangs before", base: files{"total.sh": "sleep 600\n"}, head: shopFixed, plan: row("after: .total == 120, timeout: 200ms, attempts: 1"), want: api.Incomplete},
		{name: "a driver that looks for the fix in the source", base: shop, head: shopFixed,
			plan: "claim: x\nrows: [{id: R1, run: 'echo {\\\"n\\\": $(grep -c total=120 total.sh)}', after: .n == 1}]", want: api.Incomplete, says: []string{"reads the source"}},
		{name: "a driver that looks for the old line in the source", base: shop, head: shopFixed,
			plan: "claim: x\nrows: [{id: R1, run: 'echo {\\\"n\\\": $(grep -c total=100 total.sh)}', after: .n == 0}]", want: api.Incomplete, says: []string{"reads the source"}},
		{name: "a setup that writes the fix", base: shop, head: files{"total.sh": total + ":\n"},
			plan: "setup: grep -q '^:' total.sh && echo \"echo '{\\\"total\\\":120}'\" > total.sh; true\n" + row("after: .total == 120"),
			want: api.Incomplete, says: []string{"the plan's setup changed total.sh"}},
		{name: "a plan of only kept rows", base: shop, head: shopFixed, plan: row("expect: kept, after: .total > 0"), want: api.Incomplete, says: []string{"No row expects fixed"}},
		{name: "only an optional row", base: shop, head: shopFixed, plan: row("optional: true, after: .total == 7"), want: api.Incomplete},
		{name: "an optional row that broke", base: shop, head: shopFixed,
			plan: row("after: .total == 120") + "  - {id: R2, optional: true, expect: kept, run: sh total.sh, after: .total == 100}", want: api.Refuted},
		{name: "a site that no row notices", base: shop, head: shopAndFee, plan: row("after: .total == 120, covers: ['**']"), want: api.Incomplete, sites: "unguarded guarded"},
		{name: "a blanket gap", base: shop, head: shopAndFee, plan: row("after: .total == 120") + gap, want: api.Incomplete, says: []string{"--accept 'G1'"}},
		{name: "a gap that a person accepts", base: shop, head: shopAndFee, plan: row("after: .total == 120") + gap, options: accept("G1"), want: api.Sufficient},
		{name: "an accepted gap in place of evidence", base: shop, head: shopAndFee, plan: row("expect: kept, after: .total > 0") + gap, options: accept("G1"), want: api.Incomplete},
		{name: "a gap that base's policy accepts", base: shop.with(files{".drover/project.yaml": "proof: {gaps: [{id: G1, paths: [fee.sh]}]}"}), head: shopAndFee,
			plan: row("after: .total == 120") + gap, want: api.Sufficient},
		{name: "the same gap elsewhere", base: shop.with(files{".drover/project.yaml": "proof: {gaps: [{id: G1, paths: [web]}]}"}), head: shopAndFee,
			plan: row("after: .total == 120") + gap, want: api.Incomplete},
		{name: "a path that was to be untouched", base: shop, head: shopFixed, plan: row("after: .total == 120") + "untouched: ['*.sh']", want: api.Refuted},
		{name: "a tool of another version", base: shop, head: shopFixed, plan: row("after: .total == 120, requires: {git --version: 'version 0'}"), want: api.Incomplete, says: []string{"it requires"}},
		{name: "a table of cases", base: shop, head: shopFixed, drivers: files{"probe.sh": "sh total.sh; echo $1 > $ARTIFACTS/note"},
			plan: "claim: x\nrows:\n  - {id: R, run: 'sh \"$PLAN_DIR/probe.sh\" {{id}}', after: '{{path}} == 120', cases: [{id: top, path: .total}, {id: inner, path: .receipt.total}]}",
			want: api.Sufficient, says: []string{"R.top passed", "R.inner passed"}},
		{name: "the stub's journal", base: files{"ask.sh": "model=big\n" + ask}, head: files{"ask.sh": "model=small\n" + ask}, drivers: files{"script.yaml": "rules: [{replies: [Hello]}]"},
			plan: "claim: x\nservices: {model: {stub: script.yaml}}\nrows: [{id: R1, run: sh ask.sh, after: '.journal.model[0].model == \"small\"'}]", want: api.Sufficient},

		{name: "a runtime row", base: served.with(files{".drover/project.yaml": "proof: {require: [{paths: [server.js], level: runtime}]}"}), head: servedWell,
			plan: runtimeRow("{run: exec node server.js, ready: {http: /}}", "curl -fsS $URL_APP"), want: api.Sufficient, says: []string{"SUFFICIENT (runtime): 1 of 1"}},
		{name: "a service that never starts", base: shop, head: shopFixed, plan: runtimeRow("{run: sleep 600, ready: {timeout: 50ms}}", "sh total.sh"),
			want: api.Incomplete, says: []string{"never became ready: it timed out"}},
		{name: "a runtime row with no after side", base: served, head: files{"server.js": "throw new Error('no')"}, plan: runtimeRow("exec node server.js", "curl -fsS $URL_APP"),
			want: api.Incomplete, says: []string{"on the after side, the service app never became ready"}},
		{name: "a runtime row that ignores its service", base: shop, head: shopFixed, plan: runtimeRow("{run: echo up; sleep 600, ready: {log: up}}", "sh total.sh"),
			want: api.Incomplete, says: []string{"holds even when its services are not started"}},
		{name: "a refactoring", base: served, head: files{"server.js": replace(server, "100", "50 * 2")},
			plan: "claim: {kept: x}\nservices: {app: exec node server.js}\nrows: [{id: R1, level: runtime, attempts: 1, covers: [server.js#total], run: curl -fsS $URL_APP, after: .total == 100}]",
			want: api.Sufficient, says: []string{"claims only that behaviour is kept"}, sites: "exercised"},
		{name: "a refactoring that breaks an old test", base: script.with(shop), head: files{"lib.sh": shFixedBadly},
			plan: "claim: {kept: x}\nrows: [{id: R1, covers: ['**'], run: sh total.sh, after: .total == 100}]", want: api.Refuted},
		{name: "a rename that claims no more", base: library,
			head: renamed,
			plan: "claim: {kept: x}\nrows: [{id: R1, covers: [lib.js], tests: [double]}]", want: api.Sufficient, sites: "exercised exercised"},
	})
}

const ask = `curl -fsS "$URL_MODEL/v1/messages" -d "{\"model\": \"$model\", \"max_tokens\": 9, \"messages\": [{\"role\": \"user\", \"content\": \"Hi\"}]}"` + "\n"

func TestScreenshots(t *testing.T) {
	t.Parallel()
	page := files{
		".drover/project.yaml": "proof: {require: [{paths: ['*.css'], pictures: true}]}",
		"style.css":            "output { color: black }\n",
		"server.js": `const fs = require("node:fs");
require("node:http").createServer((_, response) => response.setHeader("content-type", "text/html").end(
  "<style>" + fs.readFileSync("style.css") + "</style><input><button onclick='o.hidden = false; o.value = this.previousSibling.value'>Say</button><output id=o hidden></output>",
)).listen(process.env.PORT, "127.0.0.1");`,
	}
	l := newLab(t, example{base: page, head: files{"style.css": "output { color: red }\n"}, plan: `claim: x
services: {app: exec node server.js}
rows:
  - id: R1
    level: runtime
    attempts: 1
    browser:
      url: $URL_APP/
      width: 400
      height: 100
      steps: [{click: input}, {type: Hello}, {click: button}, {wait: output}, {read: {colour: getComputedStyle(o).color}}]
    after: .page.colour == "rgb(255, 0, 0)" and (.page.text | contains("Hello"))
`})
	p := l.prove()
	expect(t, p, api.Sufficient, "1 of 1 sites guarded")
	if pictures := p.Rows[0].Pictures; len(pictures) != 1 || pictures[0].Changed == 0 || pictures[0].Changed > 0.05 {
		t.Errorf("only one word changed its colour, and the pictures are %+v", pictures)
	}
	if got := strings.Count(read(t, p.Bundle, "report.html"), `src="data:image/png`); got != 3 {
		t.Errorf("the report holds %d pictures, want before, after and their difference", got)
	}
	expect(t, l.audit(p.Bundle).Proof, api.Sufficient)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// everything returns all that a bundle holds.
func everything(t *testing.T, bundle string) string {
	var all strings.Builder
	filepath.WalkDir(bundle, func(path string, entry os.DirEntry, _ error) error {
		if !entry.IsDir() {
			all.WriteString(read(t, path))
		}
		return nil
	})
	return all.String()
}

func TestSecretsStayOut(t *testing.T) {
	t.Parallel()
	person := t.TempDir()
	os.Mkdir(filepath.Join(person, ".codex"), 0o700)
	os.WriteFile(filepath.Join(person, ".codex", "auth.json"), []byte(`{"token": "made-up-sign-in-0123456789"}`), 0o600)
	l := newLab(t, example{base: served, head: servedWell.with(files{".env": "PASSWORD=made-up-password\n"}), options: accept("G1"), plan: `claim: x
services: {app: exec node server.js}
rows:
  - id: R1
    level: live
    covers: [server.js]
    borrow: {env: [LENT], signIn: codex}
    env: {HEADER: Bearer $LENT}
    run: env >&2; cat ~/.codex/auth.json > "$ARTIFACTS/seen"; [ "${#LENT}" = 12 ] && curl -fsS $URL_APP
    after: .total == 120
gaps: [{id: G1, about: Settings, reason: Local, covers: [.env]}]
`})
	l.Environ = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + person, "LENT=made-up-lent", "OTHER=made-up-other", "GOPROXY=https://me:made-up-proxy@proxy.example"}
	expect(t, l.prove(), api.Incomplete, "takes a person's approval")
	l.Lend = true
	p := l.prove()
	expect(t, p, api.Sufficient, "SUFFICIENT (live)", ".env may hold a secret")
	all := everything(t, p.Bundle)
	if _, after, found := strings.Cut(all, "made-up"); found {
		t.Errorf("the bundle holds made-up%.30s", after)
	}
	if !strings.Contains(all, "LENT=[redacted]") || !strings.Contains(all, `{"token": "[redacted]"}`) || strings.Contains(all, "OTHER") {
		t.Error("the row must see what it borrowed, and nothing else")
	}
	expect(t, l.audit(p.Bundle).Proof, api.Sufficient)
}

func TestIssueAndEarlierPlansAreKept(t *testing.T) {
	t.Parallel()
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path + r.FormValue("page") {
		case "/api/v1/repos/acme/app/issues/7":
			fmt.Fprint(w, `{"title": "Tax is missing"}`)
		case "/api/v1/repos/acme/app/issues/7/comments1", "/api/v1/repos/acme/app/issues/7/comments2":
			json.NewEncoder(w).Encode([]map[string]string{{"body": "comment " + r.FormValue("page")}})
		default:
			fmt.Fprint(w, "[]")
		}
	}))
	defer forge.Close()
	issue := "issue: " + forge.URL + "/acme/app/issues/7\n"
	l := newLab(t, example{base: shop, head: shopFixed, plan: issue + row("after: .total == 121")})
	expect(t, l.prove(), api.Refuted)
	os.WriteFile(l.Plan, []byte(issue+row("after: .total == 120")), 0o600)
	p := l.prove()
	for _, want := range []string{"Tax is missing", "comment 1", "comment 2", "was refuted for the same files", "-  - {id: R1, run: sh total.sh, after: .total == 121}"} {
		if !strings.Contains(everything(t, p.Bundle), want) {
			t.Errorf("the bundle lacks %q", want)
		}
	}
}

func TestSketchBecomesAPlan(t *testing.T) {
	t.Parallel()
	l := newLab(t, example{base: shop, head: shopFixed.with(files{"README.md": "new"}), plan: "-"})
	text, err := proof.Sketch(t.Context(), l.Options)
	if err != nil || !strings.Contains(text, "README.md:1 is exempt (doc)") || !strings.Contains(text, `- "total.sh:1"`) {
		t.Fatalf("%v\n%s", err, text)
	}
	os.WriteFile(l.Plan, []byte(text), 0o600)
	if _, err := proof.Prove(t.Context(), l.Options); err == nil {
		t.Error("a draft with its blanks was run")
	}
	os.WriteFile(l.Plan, []byte(replace(text, `claim: ""`, "claim: x", `run: ""`, "run: sh total.sh", `after: ""`, "after: .total == 120")), 0o600)
	expect(t, l.prove(), api.Sufficient)
}
