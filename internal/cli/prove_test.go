package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestProveAuditInitAndTrust(t *testing.T) {
	repo := testkit.Repo(t, map[string]string{"n.json": `{"n": 1}`, ".drover/project.yaml": "setup: 'true'"})
	plans, h := t.TempDir(), home.Home(t.TempDir())
	testkit.WriteFiles(t, repo, map[string]string{"n.json": `{"n": 2}`})
	plan := func(after string) string {
		name := filepath.Join(plans, after+".yaml")
		os.WriteFile(name, []byte("claim: x\nrows: [{id: R1, run: cat n.json, after: "+after+"}]"), 0o600)
		return name
	}
	t.Chdir(repo)
	run := func(caller string, code int, says string, args ...string) {
		t.Helper()
		var out strings.Builder
		a := &app{home: h, caller: caller, environ: []string{"PATH=" + os.Getenv("PATH")}, out: &screen{w: &out}, err: &screen{w: &out}}
		if got := a.execute(t.Context(), args); got != code || !strings.Contains(out.String(), says) {
			t.Errorf("%q: want exit %d and %q; got %d:\n%s", args, code, says, got, &out)
		}
	}
	run("", 2, "drover trust", "prove")
	run("thread", 1, "may not trust", "trust")
	run("thread", 2, "may not give --accept", "prove", "--accept", "G1")
	run("thread", 2, "may not give --trust", "prove", "--trust")
	run("", 0, "│ true", "trust", "--base", "main")
	run("", 2, "exists already", "init")
	run("", 0, "n.json:1", "prove", "init")
	run("", 2, ".yaml:2: after holds on {}", "prove", plan(".m == null"))
	run("", 3, "INCOMPLETE", "prove")
	run("", 1, "REFUTED", "prove", plan(".n == 3"))
	run("thread", 0, `{"verdict":"sufficient","level":"scripted"`, "prove", plan(".n == 2"), "--out", "proof", "--json")
	run("", 0, "confirmed by a partial rerun", "audit", "proof", "--rerun=R1")
	os.WriteFile("proof/report.md", nil, 0o600)
	run("", 4, "report.md was altered", "audit", "proof")
}
