package machines_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

// plan claims that a command prints 2.
func plan(command string) string {
	return fmt.Sprintf(`{claim: x, rows: [{id: R1, run: 'echo "{\"n\": $(%s)}"', after: .n == 2}]}`, command)
}

func TestProofsOnAnotherMachine(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, edits)
	testkit.WriteFiles(t, r.Repo, map[string]string{"n.txt": "1\n", "plan.yaml": plan("cat n.txt")})
	git(r, "add", "--all")
	git(r, "commit", "--quiet", "--message=Plan")
	far := r.Join("far", "--label", "clean")

	id := r.RunOn("far", "write n 2", api.ModeFull)
	r.Settled(id)
	_, err := r.API().Prove(r.Ctx(), id, api.Prove{Plan: "plan.yaml"})
	r.Must(err)
	r.Settled(id)
	proof, err := r.API().Proof(r.Ctx(), id)
	r.Must(err)
	rig.Equal(t, fmt.Sprint("the proof, which lacks ", proof.Missing), []any{proof.Verdict, proof.Stale}, []any{api.Sufficient, false})
	rig.Contains(t, get(r, "/threads/"+id+"/proof/file?path=report.md"), "R1")

	// Evidence that holds only on this machine is confirmed here, and not there.
	outside, bundle := testkit.Dir(t), filepath.Join(testkit.Dir(t), "proof")
	testkit.WriteFiles(t, r.Repo, map[string]string{"n.txt": "2\n"})
	r.Do("prove", "plan.yaml", "--out", bundle)
	rig.Contains(t, r.Do("audit", bundle, "--rerun", "--on", "clean"), "confirmed by a rerun on far")
	testkit.WriteFiles(t, outside, map[string]string{"plan.yaml": plan("pwd | grep -q " + far.Home + " && echo 0 || cat n.txt")})
	r.Do("prove", filepath.Join(outside, "plan.yaml"), "--out", bundle+"2")
	rig.Contains(t, r.Do("audit", bundle+"2", "--rerun"), "confirmed by a rerun")
	audit := r.Try("audit", bundle+"2", "--rerun", "--on", "far")
	rig.Equal(t, audit.Stdout, audit.Code, 1)
	rig.Contains(t, audit.Stdout, "a rerun disagrees")
}
