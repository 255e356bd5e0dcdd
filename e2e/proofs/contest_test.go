package proofs_test

import (
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

type contest struct {
	Contest string
	Threads []api.Thread
	api.Ranking
}

func TestAContest(t *testing.T) {
	u := newUser(t)
	u.Set("proofRounds: 0")
	u.commit(map[string]string{"tests/edge.sh": "[ $(clamp 10) = 10 ]\n"})
	for name, work := range map[string]string{"bad": badFix + "; " + addTest, "half": halfFix + "; " + addTest, "good": fix + "; " + edgeTest} {
		model := testkit.Model(t, "rules: [{replies: [{tools: ["+shell(work)+"]}, Done.]}]")
		u.Add(name, "claude", testkit.Scripted(t, model.URL))
	}
	u.Fails(2, words("run", "--agent", "bad,good", "Clamp"), "--prove")
	u.Fails(2, words("run", "--agent", "bad,good", "--prove", "--here", "Clamp"), "new worktree")
	u.Fails(2, words("run", "--agent", "bad,nobody", "--prove", "Clamp"), "nobody")

	got := rig.Decode[contest](t, u.Do("run", "--agent", "bad,half,good", "--prove", "--json", "Clamp"))
	var order []any
	for i, attempt := range got.Attempts {
		order = append(order, attempt.Rank, attempt.Agent, attempt.Proof.Verdict)
		rig.Equal(t, "the contest", got.Threads[i].Contest, got.Contest)
	}
	rig.Equal(t, "the ranking", order, []any{1, "good", api.Sufficient, 2, "half", api.Sufficient, 3, "bad", api.Refuted})
	good, half := got.Attempts[0].ThreadID, got.Attempts[1].ThreadID
	rig.Contains(t, u.Do("compare", half, good), "fails these tests of good", "tests/edge.sh")
	u.Fails(2, words("compare", good, good), "twice")

	testkit.WriteFiles(t, u.Thread(good).Cwd, map[string]string{"lib.sh": "broken\n"})
	rig.Equal(t, "the best, with the winner stale", rig.Decode[api.Ranking](t, u.Do("compare", good, half, "--json")).Attempts[0].Agent, "half")

	waiting := u.Fails(3, words("run", "--agent", "half,good", "--prove", "--mode", "ask", "--json", "Clamp"), "drover answer", "drover compare")
	rig.Equal(t, "the threads that wait", len(rig.Decode[contest](t, waiting.Stdout).Threads), 2)
}
