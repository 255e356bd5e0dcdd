package system_test

import (
	"database/sql"
	"net"
	"os"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestNoAgentIsInstalled(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "rules: [{replies: [Fine.]}]")
	r.Fails(1, []string{"run", "hello"}, "no agent is installed", "drover demo")
	r.Add("gone", "claude", testkit.Isolated(t, "/nowhere/claude"))
	r.Fails(1, []string{"run", "hello"}, "not installed", "/nowhere/claude", "agents.gone.command")
	rig.Equal(t, "threads", r.Do("ls", "--json"), "[]\n")

	r.Add("scripted", "claude", testkit.Scripted(t, r.Model.URL))
	rig.Equal(t, "the missing one harms no other", r.Do("run", "hello"), "Fine.\n")
	r.Fails(2, []string{"run", "--agent", "nobody", "hello"}, "choose from: gone, scripted")
}

func TestAnAgentThatIsNotSignedIn(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "rules: [{replies: [Fine.]}]")
	agent := testkit.Claude(t, r.Model.URL)
	delete(agent.Env, "ANTHROPIC_API_KEY")
	r.Add("claude", "claude", agent)
	thread := rig.Decode[api.Thread](t, r.Fails(1, []string{"run", "--json", "my long prompt"}, "use /login").Stdout)
	rig.Equal(t, "the prompt is kept", r.Texts(thread.ID, api.ItemMessage, api.OriginUser), []string{"my long prompt"})
	rig.Contains(t, r.Fails(1, []string{"doctor"}).Stdout, "/login")
}

func TestF11TheConfigBreaksWhileAgentsWork(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `
rules:
  - {input: work, replies: [{gate: broken, tools: [{shell: touch denied}, {shell: touch allowed}]}, Worked.]}
  - {replies: [Fine.]}
`)
	r.Set(`deny: ["touch denied"]`)
	id := r.Run("work", api.ModeFull)
	r.Model.AwaitGate("broken")
	r.Send(id, "queued A")
	r.Send(id, "queued B")
	good, err := os.ReadFile(r.Drover.Config())
	r.Must(err)
	r.Must(os.WriteFile(r.Drover.Config(), []byte("agents: {}\ndeny: [\n"), 0o600))
	r.Fails(1, []string{"send", id, "more"}, "config.yaml:2", "nothing was sent")
	status, _ := call(r, "GET", "/api/v1/threads", "")
	rig.Equal(t, "with no token", status, 401)
	r.Model.Open("broken")
	rig.Equal(t, "messages kept", len(r.Settled(id).Inbox), 2)
	if patch := r.Do("diff", id); !strings.Contains(patch, "allowed") || strings.Contains(patch, "denied") {
		t.Fatalf("the last good rules did not hold:\n%s", patch)
	}
	r.Must(os.WriteFile(r.Drover.Config(), good, 0o600))
	rig.Equal(t, "once mended", r.Do("send", id, "more"), "Fine.\n")
	rig.Equal(t, "deliveries", []int{asked(r, "queued A"), asked(r, "queued B")}, []int{1, 1})

	r.Set("denny: [rm *]")
	rig.Contains(t, r.Try("send", id, "more").Stderr, `did you mean "deny"`)
}

func TestAThreadThatCouldNeverStartIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, "rules: [{replies: [Fine.]}]")
	r.Fails(2, []string{"run", "--base", "nope", "hello"}, `"nope"`)
	_, err := r.API().CreateThread(r.Ctx(), api.NewThread{Cwd: "/nowhere"})
	rig.Equal(t, "refused", api.HasStatus(err, 400), true)
	rig.Equal(t, "threads", r.Do("ls", "--json"), "[]\n")
}

func TestAnotherProgramLocksTheDatabase(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, "rules: [{replies: [{gate: locked, text: Kept.}]}]")
	id := r.Run("hello", "")
	r.Model.AwaitGate("locked")
	db, err := sql.Open("sqlite", r.Drover.Database()+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	r.Must(err)
	defer db.Close()
	lock, err := db.Begin()
	r.Must(err)
	r.Model.Open("locked")
	r.Until("the hub says so", func() bool {
		status, _ := r.API().Status(r.Ctx())
		return strings.Contains(strings.Join(status.Problems, ""), "other program")
	})
	r.Must(lock.Rollback())
	rig.Equal(t, "result", r.Settled(id).Result, "Kept.")
}

func TestATakenPort(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "rules: [{replies: [Fine.]}]")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	defer taken.Close()
	r.Must(os.WriteFile(r.Drover.Config(), []byte("agents: {}\nlisten: "+taken.Addr().String()), 0o600))
	r.Fails(1, []string{"up"}, taken.Addr().String(), "is taken", "`listen`")
}
