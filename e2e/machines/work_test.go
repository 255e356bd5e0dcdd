package machines_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

const edits = `
rules:
  - input: moved to another machine
    replies: [Moved.]
  - input: '(?s).*write (\w+) (\w+)'
    regexp: true
    replies:
      - tools: [{shell: "echo {{2}} > {{1}}.txt"}]
      - Written.
  - input: hold
    replies:
      - tools: [{shell: "echo half > half.txt"}]
      - chunks: [Holding, {gate: hold}]
  - replies: [Done.]
`

func TestAThreadWorksOnAnotherMachine(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, edits)
	testkit.WriteFiles(t, r.Repo, map[string]string{
		".gitignore": ".env\nready\n", ".worktreeinclude": ".env\n", ".env": "secret\n", ".drover/project.yaml": "setup: touch ready\n", "sub/keep": "",
	})
	git(r, "add", "--all")
	git(r, "commit", "--quiet", "--message=Project")
	r.Do("trust")
	far := r.Join("far")
	top := r.Repo
	r.Repo = filepath.Join(top, "sub")

	// An approval and an attachment cross the link, and the project's trust does too.
	attachment := filepath.Join(testkit.Dir(t), "hint.txt")
	r.Must(os.WriteFile(attachment, []byte("a hint"), 0o600))
	id := strings.TrimSpace(r.Do("run", "--on", "far", "--detach", "--attach", attachment, "write a one"))
	r.Repo = top
	r.Answer(r.Asked(id).ID, api.Allow)
	thread := r.Settled(id)
	rig.Equal(t, "where it is", []any{thread.Runner, thread.Project, strings.HasPrefix(thread.Cwd, far.Home), filepath.Base(thread.Cwd)}, []any{"far", r.Repo, true, "sub"})
	saved, _ := filepath.Glob(far.Drover.Path("attachments", id, "*", "hint.txt"))
	rig.Equal(t, "the attachment", file(saved...), "a hint")
	entries, _ := filepath.Glob(filepath.Join(thread.Worktree, "[.r]e[na]*"))
	rig.Equal(t, "what setup made, without .env", entries, []string{filepath.Join(thread.Worktree, "ready")})
	rig.Equal(t, "the branch at home", git(r, "show", thread.Branch+":sub/a.txt"), "one")

	r.Do("send", id, "--mode", "full", "write a two")
	rig.Contains(t, r.Do("diff", id, "--run", "2"), "-one\n+two")
	rig.Contains(t, get(r, "/threads/"+id+"/files/raw?path=sub/a.txt"), "two")
	r.Set(`deny: ["echo banned *"]`)
	r.Do("send", id, "write a banned")
	rig.Equal(t, "the file, after a command that the hub's rules deny", file(thread.Cwd, "a.txt"), "two\n")
	r.Do("revert", id, "--to", "1", "--yes")
	rig.Equal(t, "the file and the branch", []string{file(thread.Cwd, "a.txt"), git(r, "show", thread.Branch+":sub/a.txt")}, []string{"one\n", "one"})
	typeInTerminal(r, id, "echo $DROVER_HOME-$((6*7))\n", string(far.Drover)+"-42")

	// A fork stays there. The first to merge wins, and the other learns of the conflict.
	fork := rig.Decode[api.Thread](t, r.Do("fork", id, "--json"))
	r.Do("send", fork.ID, "write a three")
	r.Do("merge", id)
	rig.Equal(t, "the user's file", []string{fork.Runner, file(r.Repo, "sub/a.txt"), git(r, "status", "--porcelain")}, []string{"far", "one\n", ""})
	conflict := r.Try("merge", fork.ID)
	rig.Contains(t, conflict.Stdout+conflict.Stderr, "sub/a.txt")
	rig.Equal(t, "the user's file", file(r.Repo, "sub/a.txt"), "one\n")

	// A merge that would overwrite the user's own edit is refused at home.
	other := rig.Decode[api.Thread](t, r.Do("run", "--on", "far", "--send-included", "--mode", "full", "--json", "write notes theirs"))
	rig.Equal(t, ".env", file(other.Worktree, ".env"), "secret\n")
	testkit.WriteFiles(t, r.Repo, map[string]string{"notes.txt": "mine\n"})
	r.Fails(1, []string{"merge", other.ID}, "would overwrite")
	rig.Equal(t, "the user's edit", file(r.Repo, "notes.txt"), "mine\n")

	rig.Contains(t, r.Do("archive", "--merged"), id)
	r.Do("unarchive", id)
	rig.Equal(t, "the file", file(thread.Cwd, "a.txt"), "one\n")
}

// get reads a route as the owner.
func get(r *rig.Rig, path string) string {
	r.T.Helper()
	status, body := fetch(r, path, r.API().Endpoint().Token)
	rig.Equal(r.T, body, status, http.StatusOK)
	return body
}

func fetch(r *rig.Rig, path, token string) (int, string) {
	r.T.Helper()
	request, _ := http.NewRequestWithContext(r.Ctx(), http.MethodGet, r.API().Endpoint().URL+"/api/v1"+path, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.Must(err)
	return response.StatusCode, string(body)
}

func typeInTerminal(r *rig.Rig, thread, input, want string) {
	r.T.Helper()
	ctx, hub := r.Ctx(), r.API().Endpoint()
	terminal, err := r.API().OpenTerminal(ctx, thread, api.NewTerminal{})
	r.Must(err)
	socket, _, err := websocket.Dial(ctx, hub.URL+"/api/v1/threads/"+thread+"/terminals/"+terminal.ID+"/socket",
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + hub.Token}}})
	r.Must(err)
	defer socket.CloseNow()
	r.Must(socket.Write(ctx, websocket.MessageBinary, []byte(input)))
	for shown := []byte{}; !bytes.Contains(shown, []byte(want)); {
		kind, data, err := socket.Read(ctx)
		if r.Must(err); kind == websocket.MessageBinary {
			shown = append(shown, data...)
		}
	}
}

func TestPlacingDrainingAndGivingUp(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, edits)
	one, two := r.Join("one", "--label", "pool"), r.Join("two", "--label", "pool")
	two.Add("rare", "claude", two.Agents["scripted"])
	rare := rig.Decode[api.Thread](t, r.Do("run", "--on", "any", "--agent", "rare", "--json", "hello"))
	rig.Equal(t, "the runner that has the agent", rare.Runner, "two")
	r.Fails(2, []string{"run", "--on", "nowhere", "hello"}, "no runner has the name or label")
	r.Fails(2, []string{"run", "--on", "one", "--here", "hello"}, "cannot go with here")

	settled := r.RunOn("one", "write a one", api.ModeFull)
	busy := r.RunOn("one", "write b two", api.ModeFull)
	r.Settled(settled)
	r.Settled(busy)
	r.Send(busy, "hold")
	r.Said(busy, "Holding")
	rig.Equal(t, "the less busy one", r.Settled(r.RunOn("pool", "hello", api.ModeFull)).Runner, "two")
	r.Do("runner", "drain", "two")
	r.Fails(1, []string{"run", "--on", "two", "hello"}, "draining")
	r.Do("send", rare.ID, "it goes on")
	rig.Contains(t, r.Do("runner", "ls"), "drained")
	rig.Contains(t, get(r, "/metrics"), `drover_runner_draining{runner="two"} 1`, `drover_threads{runner="one",status="running"} 1`, "\ndrover_commits_total ")
	status, _ := fetch(r, "/metrics", "")
	rig.Equal(t, "metrics without the token", status, http.StatusUnauthorized)
	r.Do("runner", "drain", "--off", "two")

	one.Wire.Partition(true)
	r.Fails(1, []string{"runner", "rm", "one"}, "--give-up")
	r.Do("runner", "rm", "one", "--give-up", "--to", "two")
	moved := r.Settled(busy)
	rig.Equal(t, "its runs", append(rig.Runs(moved), moved.Runner), []string{"user:completed", "user:interrupted", "recovery:completed", "two"})
	rig.Equal(t, "its files", []string{file(moved.Cwd, "b.txt"), file(moved.Cwd, "half.txt")}, []string{"two\n", ""})
	rig.Contains(t, string(r.Model.AwaitInput("moved to another machine").Body), "write b two")
	rig.Contains(t, r.Do("diff", busy), "+two")
	rig.Contains(t, r.Do("diff", settled, "--run", "1"), "+one")
	r.Do("merge", settled)
	rig.Equal(t, "the user's file", file(r.Repo, "a.txt"), "one\n")

	// When the machine comes back it ends its agent, and what that had said meanwhile is not heard.
	agent := one.Agents["scripted"].Records(t)
	one.Wire.Partition(false)
	r.Until("the runner has left", func() bool {
		status := rig.Decode[api.Status](t, one.Do("status", "--json"))
		return status.RunnerPID+status.HubPID == 0
	})
	for _, record := range agent {
		rig.Equal(t, "whether its agent lives", record.PID != 0 && rig.Alive(record.PID), false)
	}
	rig.Equal(t, "the thread", r.Thread(busy).Runs, moved.Runs)
	list, err := r.API().Runners(r.Ctx())
	r.Must(err)
	rig.Equal(t, "whether it is listed", slices.ContainsFunc(list.Runners, func(runner api.Runner) bool { return runner.Name == "one" }), false)
}
