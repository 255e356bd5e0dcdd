package proofs_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestTheSelfProofsStillApply(t *testing.T) {
	for _, name := range []string{"thinking", "race", "usage"} {
		testkit.Git(t, testkit.Root(), "apply", "--check", "proofs/"+name+".patch")
		folder, err := plan.Freeze(filepath.Join(testkit.Root(), "proofs", name+".yaml"))
		if err == nil {
			_, err = plan.Parse(folder)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestDroverProvesItself(t *testing.T) {
	t.Parallel()
	script := testkit.Isolated(t, filepath.Join(testkit.Root(), "proofs", "run.sh"))
	for _, name := range []string{"GOROOT", "GOCACHE", "GOMODCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		script.Env[name] = strings.TrimSpace(string(value))
	}
	script.Env["PATH"] = filepath.Join(script.Env["GOROOT"], "bin") + ":" + script.Env["PATH"]
	script.Env["DROVER"], script.Env["GOPROXY"] = rig.Binary(t), "off"
	said, err := script.Cmd(script.Home, "thinking", "prove").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	rig.Contains(t, string(said), "SUFFICIENT (runtime): 1 of 1 sites guarded")
}
