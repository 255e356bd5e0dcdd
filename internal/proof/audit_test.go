package proof_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/proof"
	"github.com/drover-dev/drover/internal/proof/bundle"
	"github.com/drover-dev/drover/internal/testkit"
)

var realFix = example{base: shop, head: shopFixed, plan: row("after: .total == 120")}

// altered copies a bundle with a change. A forger also signs it again, with a key of their own.
func altered(t *testing.T, from string, forge bool, alter func(bundle.Files, *api.Proof)) string {
	files, _, err := bundle.Load(t.Context(), from)
	if err != nil {
		t.Fatal(err)
	}
	statement, _ := files.Open()
	if alter(files, &statement.Predicate.Proof); forge {
		_, key, _ := ed25519.GenerateKey(nil)
		files.Seal(statement.Predicate.Proof, key)
	}
	to := filepath.Join(t.TempDir(), "bundle")
	if err := files.Write(to); err != nil {
		t.Fatal(err)
	}
	return to
}

func swap(name, old, with string) func(bundle.Files, *api.Proof) {
	return func(files bundle.Files, _ *api.Proof) {
		for file, content := range files {
			if strings.HasPrefix(file, name) {
				files[file] = bytes.ReplaceAll(content, []byte(old), []byte(with))
			}
		}
	}
}

func TestTampering(t *testing.T) {
	t.Parallel()
	l := newLab(t, example{base: shop, head: shopAndFee, plan: realFix.plan})
	p := l.prove()
	expect(t, p, api.Incomplete)
	for name, alter := range map[string]func(bundle.Files, *api.Proof){
		"an artifact":     swap("artifacts/", "100", "101"),
		"the report":      swap("report.md", "INCOMPLETE", "SUFFICIENT"),
		"the page":        swap("report.html", "unguarded", "guarded"),
		"the plan":        swap("plan/", "120", "100"),
		"a site's kind":   swap("evidence.json", `"kind": "code"`, `"kind": "doc"`),
		"a run's suite":   swap("evidence.json", `"runs": null`, `"runs": [{"suite": 9}]`),
		"the record gone": func(f bundle.Files, _ *api.Proof) { delete(f, "evidence.json") },
		"the verdict": func(f bundle.Files, p *api.Proof) {
			p.Verdict, f["manifest.json"] = api.Sufficient, bytes.Replace(f["manifest.json"], []byte(`"payload": "e`), []byte(`"payload": "f`), 1)
		},
	} {
		for _, forge := range []bool{false, true} {
			if audit := l.audit(altered(t, p.Bundle, forge, alter)); audit.Verdict != api.Tampered {
				t.Errorf("%s (signed again: %v): %s", name, forge, audit.Line)
			}
		}
	}
	added := altered(t, p.Bundle, false, func(f bundle.Files, _ *api.Proof) { f["approved.txt"] = []byte("yes") })
	expect(t, l.audit(added).Proof, api.Tampered, "approved.txt was added")
	expect(t, l.audit(p.Bundle, func(o *proof.AuditOptions) { o.SHA256 = strings.Repeat("0", 64) }).Proof, api.Tampered)
}

func TestStaleEvidence(t *testing.T) {
	t.Parallel()
	l := newLab(t, realFix)
	l.Out = "proof" // inside the checkout, which must not make it stale
	p := l.prove()
	expect(t, l.audit("proof", func(o *proof.AuditOptions) { o.SHA256 = p.Digest }).Proof, api.Sufficient)
	l.write(files{"later.sh": "rm -r data\n"})
	expect(t, l.audit(p.Bundle).Proof, api.Incomplete, "stale")
	expect(t, l.audit(p.Bundle, func(o *proof.AuditOptions) { o.Head = p.Tree }).Proof, api.Sufficient)
	expect(t, l.audit(p.Bundle, func(o *proof.AuditOptions) { o.Head, o.Level = p.Tree, api.LevelRuntime }).Proof, api.Incomplete)
}

func TestABaseOfOnesOwnChoosing(t *testing.T) {
	t.Parallel()
	l := newLab(t, example{base: shopFixed, plan: realFix.plan})
	l.git("switch", "--create", "work")
	l.write(shop)
	l.git("commit", "--all", "--message=Break it, in order to fix it")
	l.write(shopFixed.with(files{"README.md": "new"}))
	l.Base = "HEAD"
	p := l.prove()
	expect(t, l.audit(p.Bundle).Proof, api.Sufficient, "not against main")
	expect(t, l.audit(p.Bundle, func(o *proof.AuditOptions) { o.Base = "main" }).Proof, api.Incomplete, "another base")

	l.Base, l.Head = l.git("rev-parse", "main^{tree}"), "work" // a tree is the before side as it stands
	expect(t, l.audit(l.prove().Bundle, func(o *proof.AuditOptions) { o.Head = "work" }).Proof, api.Refuted)
}

func TestSomeoneElsesBundle(t *testing.T) {
	t.Parallel()
	cooked := filepath.Join(t.TempDir(), "cooked")
	os.WriteFile(cooked, []byte("120"), 0o600)
	theirs := newLab(t, example{base: shop, head: files{"total.sh": replace(total, "100", "$(cat "+cooked+")")}, plan: realFix.plan})
	p := theirs.prove()
	var archive bytes.Buffer
	if err := proof.Pack(p.Bundle, &archive); err != nil {
		t.Fatal(err)
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write(archive.Bytes()) }))
	defer site.Close()

	ours := &lab{t: t, Options: proof.Options{Dir: testkit.Dir(t), Machine: proof.Machine{Home: home.Home(testkit.Dir(t))}}}
	expect(t, ours.audit(site.URL).Proof, api.Incomplete, "not in a git repository")
	ours.git("clone", "--no-local", theirs.Dir, ".") // so it lacks what was not committed
	ours.write(files{"total.sh": read(t, theirs.Dir, "total.sh")})
	expect(t, ours.audit(site.URL).Proof, api.Sufficient, "origin unverified")
	key := func(o *proof.AuditOptions) { o.Key = theirs.Home.Path("proofs", "key.pub") }
	if line := ours.audit(site.URL, key).Line; line != p.Line {
		t.Errorf("with the signer's key: %s", line)
	}
	expect(t, ours.audit(altered(t, p.Bundle, true, func(bundle.Files, *api.Proof) {}), key).Proof, api.Tampered, "another key")

	var shown []string
	_, err := proof.Audit(t.Context(), proof.AuditOptions{Machine: ours.Machine, Dir: ours.Dir, Bundle: site.URL, Rerun: true,
		Confirm: func(p proof.Preview) bool { shown = p.Commands; return false }})
	if !errors.As(err, new(proof.CallError)) || !slices.Equal(shown, []string{"sh total.sh"}) {
		t.Errorf("a rerun must show its commands and wait for a yes; it showed %q, and gave %v", shown, err)
	}
	rerun := func(o *proof.AuditOptions) { o.Rerun, o.Confirm = true, func(proof.Preview) bool { return true } }
	if line := ours.audit(site.URL, rerun).Line; line != p.Line+", confirmed by a rerun" {
		t.Errorf("after a rerun: %s", line)
	}
	os.WriteFile(cooked, []byte("7"), 0o600)
	expect(t, ours.audit(site.URL).Proof, api.Sufficient, "origin unverified")
	expect(t, ours.audit(site.URL, rerun, func(o *proof.AuditOptions) { o.Rows = []string{"R1"} }).Proof, api.Refuted, "a rerun disagrees")
}

func TestFindingsOnlyLower(t *testing.T) {
	audit := api.Audit{Proof: api.Proof{Verdict: api.Incomplete, Line: "INCOMPLETE (unit): 1 of 1 sites guarded"}}
	for verdict, want := range map[string]api.Verdict{"sufficient": api.Incomplete, "refuted": api.Refuted, "tampered": api.Incomplete} {
		findings, err := proof.ParseFindings("claude", "I read {it}.\n```json\n{\"findings\": [{\"verdict\": \""+verdict+"\", \"text\": \"a {thing}\"}]}\n```")
		got := proof.Review(audit, findings)
		if err != nil || got.Verdict != want || got.Findings[0].Reviewer != "claude" || !strings.HasPrefix(got.Line, strings.ToUpper(string(want))+" (unit)") {
			t.Errorf("%s: %+v, %v", verdict, got, err)
		}
	}
	if _, err := proof.ParseFindings("claude", "Looks fine."); err == nil {
		t.Error("an answer with no findings was taken for an approval")
	}
}

func TestWhatRunsWasAllowed(t *testing.T) {
	t.Parallel()
	l := newLab(t, example{base: suite, head: suiteFixed})
	l.Trust = false
	refused := func(why string) {
		t.Helper()
		if _, err := proof.Prove(t.Context(), l.Options); !errors.As(err, new(proof.CallError)) || !strings.Contains(err.Error(), why) {
			t.Errorf("want a refusal that says %q, got %v", why, err)
		}
	}
	refused("drover trust")
	f, _ := project.Load(l.Dir)
	project.Trust(l.Home, l.Dir, f)
	preview, err := proof.Commands(t.Context(), l.Options)
	if err != nil || preview.Untrusted || !slices.Equal(preview.Commands, []string{"cp n.txt built", "sh run.sh"}) {
		t.Errorf("%+v, %v", preview, err)
	}
	l.write(files{"plan.yaml": row("after: .total == 1")})
	l.Plan, l.Previewed = "plan.yaml", preview.Digest
	refused("changed after they were shown")
	l.Plan, l.Out = "", ".drover"
	refused("not an earlier bundle")
}

func TestInterruptLeavesNothing(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "pid")
	syscall.Mkfifo(pipe, 0o600)
	l := newLab(t, example{base: shop, head: files{"total.sh": "sleep 600 & echo $! > " + pipe + "; wait\n"}, plan: realFix.plan})
	l.git("add", "total.sh")
	state := func() string {
		return read(t, l.Dir, ".git", "index") + l.git("for-each-ref") + l.git("worktree", "list") + l.git("--no-optional-locks", "status", "--ignored")
	}
	was := state()
	ctx, cancel := context.WithCancel(t.Context())
	started := make(chan int, 1)
	go func() {
		text, _ := os.ReadFile(pipe)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		started <- pid
		cancel()
	}()
	if _, err := proof.Prove(ctx, l.Options); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// A process that has ended can still be listed until its new parent reaps it.
	if listed, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(<-started)).Output(); len(listed) > 0 && listed[0] != 'Z' {
		t.Error("the row's child is still running")
	}
	if left, _ := filepath.Glob(l.Home.Path("proofs", "slots", "*", "work")); len(left) > 0 || state() != was {
		t.Errorf("it left %q behind, or changed the repository", left)
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	const name = "a \"b\"|<script>\n# c.sh"
	l := newLab(t, example{base: shop, head: shopFixed.with(files{name: "<script>alert(1)</script>\n"}),
		plan: replace(row("title: '[x](javascript:1) <script>', after: .total == 120"), "Totals include tax", `"<script>\n# SUFFICIENT"`)})
	p := l.prove()
	if p.Sites[0].File != name || p.Sites[0].Status != api.SiteUnguarded {
		t.Errorf("%+v", p.Sites[0])
	}
	markdown := read(t, p.Bundle, "report.md")
	if strings.Contains(read(t, p.Bundle, "report.html"), "<script") || strings.Contains(markdown, "\n# ") || strings.Contains(markdown, "[x](") || strings.Contains(markdown, " <script") {
		t.Errorf("a report has markup from the change:\n%s", markdown)
	}
}
