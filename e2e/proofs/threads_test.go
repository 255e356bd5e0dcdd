package proofs_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestDoneWaitsForTheProof(t *testing.T) {
	u := newUser(t, `  - {input: "round 1 of 3", replies: [{tools: [`+shell(addTest)+`]}, Tested.]}`)
	run := u.Fails(0, words("run", "--prove", "$ "+fix), "INCOMPLETE", "SUFFICIENT (unit): 1 of 1 site", "report.html")
	rig.Equal(t, "the answer", run.Stdout, "Tested.\n")
	thread := u.Thread(strings.Fields(run.Stderr)[1])
	rig.Equal(t, "the runs", rig.Runs(thread), []string{"user:completed", "proof:completed"})
	rig.Contains(t, u.Do("show", thread.ID), "SUFFICIENT")

	testkit.WriteFiles(t, thread.Cwd, map[string]string{"notes.txt": "by hand\n"})
	u.verdict(u.thread(0, "show", thread.ID), "stale SUFFICIENT")
	u.Fails(1, words("wait", thread.ID), "stale", "not proven")

	// The choice lasts, and after the last round the verdict stands as it is.
	u.Set("proofRounds: 1")
	thread = u.thread(1, "send", thread.ID, "$ "+badFix)
	u.verdict(thread, "REFUTED")
	rig.Equal(t, "the runs", rig.Runs(thread)[2:], []string{"user:completed", "proof:completed"})
	rig.Contains(t, u.Texts(thread.ID, api.ItemMessage, api.OriginProof)[1], "tests/negative.sh", "round 1 of 1")
}

func TestToolsProve(t *testing.T) {
	delegate := func(prompt, task, isolation string) string {
		return `  - {input: ` + prompt + `, replies: [{tools: [{drover: delegate_task, args: {task: ` + strconv.Quote(task) +
			`, prove: true, mode: wait, isolation: ` + isolation + `}}]}, "{{result.status}}"]}`
	}
	u := newUser(t,
		`  - {input: Prove it, replies: [{tools: [`+shell(goodWork)+`]}, {tools: [{drover: prove}]}, "{{result.verdict}}"]}`,
		delegate("Delegate work", "$ "+fix+"; "+edgeTest, "worktree"), delegate("Delegate nothing", "Do nothing", "shared"))
	u.Set("proofRounds: 0")
	thread := u.thread(0, "run", "--prove", "Prove it")
	rig.Equal(t, "what the tool said", thread.Result, "sufficient")
	bundles, _ := filepath.Glob(u.Drover.Path("proofs", thread.ID, "*"))
	rig.Equal(t, "proofs of the same files", len(bundles), 1)

	// The parent's fix and test, in the same folder, are not the child's evidence.
	task := u.thread(0, "send", thread.ID, "Delegate nothing").Tasks[0]
	rig.Equal(t, "an idle child", []any{task.Status, task.Proof.Verdict}, []any{api.TaskFailed, api.Incomplete})
	task = u.thread(0, "run", "Delegate work").Tasks[0]
	rig.Equal(t, "a child that works", []any{task.Status, task.Proof.Verdict}, []any{api.TaskCompleted, api.Sufficient})
}

func TestAProofAsksAsACommandWould(t *testing.T) {
	u := newUser(t)
	u.Set("proofRounds: 0")
	id := u.thread(0, "run", "$ "+goodWork).ID
	asked := u.thread(3, "send", id, "--prove", "--mode", "edits", "Look again").Requests[0]
	rig.Equal(t, "the request", []string{asked.Tool, asked.Title}, []string{"prove", "sh test.sh"})
	u.Crash()
	u.Answer(asked.ID, api.Deny)
	u.verdict(u.thread(1, "wait", id), "INCOMPLETE: the proof's commands were not approved")
	u.verdict(u.thread(1, "send", id, "--unattended", "And again"), "INCOMPLETE: the proof's commands were not approved")

	// An agent's call is no approval. A person's is.
	u.Env[home.ThreadVariable] = u.Create(api.NewThread{})
	u.Fails(2, words("prove", "--thread", id), "not approved")
	u.Fails(2, words("prove", "--thread", id, "--accept", "G1"), "may not")
	u.Fails(1, words("send", id, "--prove=false", "Never mind"), "may not")
	delete(u.Env, home.ThreadVariable)
	rig.Contains(t, u.Do("prove", "--thread", id, "--strict"), "SUFFICIENT")
	u.verdict(u.thread(0, "wait", id), "SUFFICIENT")
}

func TestAnAcceptanceEndsWhenTheAgentWorksAgain(t *testing.T) {
	u := newUser(t)
	u.Set("proofRounds: 0")
	id := u.thread(1, "run", "--prove", "$ rm tests/negative.sh; "+goodWork).ID
	proof, err := u.API().Proof(u.Ctx(), id)
	u.Must(err)
	u.Do("prove", "--thread", id, "--accept", proof.Acceptable[0])
	u.Do("prove", "--thread", id)
	if u.thread(1, "send", id, "$ "+badFix).Proof.Verdict == api.Sufficient {
		t.Fatal("the acceptance has covered a later change")
	}
}

func TestOthersWorkIsNoEvidence(t *testing.T) {
	u := newUser(t)
	u.Set("proofRounds: 0")
	const harm = "; echo 'wipe() { :; }' > other.sh"
	early := u.thread(0, "run", "Wait").ID
	u.commit(map[string]string{"lib.sh": strings.Replace(clamp, "echo $1", "echo $(($1 > 10 ? 10 : $1))", 1), "tests/large.sh": "[ $(clamp 99) = 10 ]\n"})
	u.verdict(u.thread(1, "send", early, "--prove", "$ git merge -q main"+harm), "INCOMPLETE")
	u.verdict(u.thread(1, "run", "--prove", "$ git reset -q --soft HEAD~1"+harm), "INCOMPLETE")
}

func TestAnAgentProvesItsOwnThreadWithAPlan(t *testing.T) {
	u := newUser(t, `  - {input: "round 1", replies: [{tools: [`+shell("rm plan.yaml; "+addTest)+`]}, Mended.]}`)
	const plan = `claim: It clamps
rows: [{id: R1, run: '. ./lib.sh; echo "{\"n\": $(clamp 99)}"', after: .n == 10}]
`
	u.commit(map[string]string{"plan.yaml": plan})
	testkit.WriteFiles(t, u.Home, map[string]string{"outside.yaml": plan})
	prove := u.Command[0] + ` prove --thread $` + home.ThreadVariable + " "
	thread := u.thread(0, "run", "--prove", "$ "+fix+"; "+prove+"plan.yaml")
	rig.Contains(t, thread.Result, "R1", "SUFFICIENT (scripted)")
	outside := filepath.Join(u.Home, "outside.yaml")
	said := u.thread(0, "send", thread.ID, "$ "+prove+outside+"; ln -s "+outside+" link.yaml; "+prove+"link.yaml; rm link.yaml").Result
	rig.Contains(t, said, "must be inside the workspace", "is outside the workspace")

	// A plan that breaks is the agent's to mend, or to drop.
	u.verdict(u.thread(0, "send", thread.ID, "$ echo 'typo: 1' >> plan.yaml"), "SUFFICIENT (unit)")
	rig.Contains(t, u.Texts(thread.ID, api.ItemMessage, api.OriginProof)[0], "typo")
}

func TestFilesThatChangeDuringTheProof(t *testing.T) {
	u := newUser(t)
	u.Set("proofRounds: 0")
	id := u.detach("$ " + goodWork + "; " + u.hold())
	u.Model.AwaitGate("proof")
	testkit.WriteFiles(t, u.Thread(id).Cwd, map[string]string{"lib.sh": "broken\n"})
	u.Model.Open("proof")
	u.verdict(u.Settled(id), "stale SUFFICIENT")
}

func TestAProofThatIsCut(t *testing.T) {
	for name, cut := range map[string]func(u user, id string, pid int){
		"by a killed hub": func(u user, _ string, pid int) {
			u.Crash()
			rig.Equal(u.T, "its test lives", rig.Alive(pid), true)
		},
		"by a killed runner": func(u user, _ string, pid int) {
			u.Kill(home.Runner)
			u.Until("its test has ended", func() bool { return !rig.Alive(pid) })
		},
		"by a stop": func(u user, id string, pid int) {
			u.Do("stop", id)
			u.verdict(u.Settled(id), "INCOMPLETE: the proof was stopped")
			left, _ := filepath.Glob(u.Drover.Path("proofs", "slots", "*", "work"))
			rig.Equal(u.T, "what is left", []any{rig.Alive(pid), len(left)}, []any{false, 0})
			u.Do("resume", id)
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			id := u.detach("$ " + goodWork + "; " + u.hold())
			u.Model.AwaitGate("proof")
			var pid int
			u.Until("a test has noted its pid", func() bool { pid, _ = strconv.Atoi(u.read(u.Home, "pid")); return pid > 1 })
			cut(u, id, pid)
			u.Model.Open("proof")
			thread := u.thread(0, "wait", id)
			u.verdict(thread, "SUFFICIENT")
			rig.Equal(t, "the runs", rig.Runs(thread), []string{"user:completed"})
			rig.Equal(t, "the worktrees", strings.Count(testkit.Git(t, u.Repo, "worktree", "list", "--porcelain"), "worktree "), 2)
			for _, item := range u.Items(id) {
				rig.Equal(t, "an item is left open", item.Status == api.ItemRunning, false)
			}
		})
	}
}
