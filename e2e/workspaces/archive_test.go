package workspaces_test

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

func (u user) listed(args ...string) (ids []string) {
	for _, thread := range rig.Decode[[]api.ThreadSummary](u.T, u.Do(append(words("ls", "--json"), args...)...)) {
		ids = append(ids, thread.ID)
	}
	return ids
}

func TestF23ASharedWorktreeStaysWhileItIsInUse(t *testing.T) {
	u := newUser(t)
	first := u.work("echo first > first.txt")
	second := strings.TrimSpace(u.Do("run", "--detach", "--worktree", first.Cwd, "$ "+u.pass("second")+"; echo second > second.txt"))
	u.Model.AwaitGate("second")
	u.Do("archive", first.ID)
	u.Model.Open("second")
	u.Settled(second)
	files := map[string]string{"first.txt": "first\n", "second.txt": "second\n"}
	u.holds(first.Cwd, files)
	u.Fails(1, words("send", first.ID, "more"), "drover unarchive")
	u.Do("wait", first.ID)
	u.Do("stop", first.ID)
	rig.Equal(t, "the lists", [][]string{u.listed(), u.listed("--archived")}, [][]string{{second}, {first.ID}})

	archived := u.Start("archive", second)
	third := u.Try("run", "--worktree", first.Cwd, "$ echo third > third.txt")
	rig.Equal(t, "the archive", archived().Code, 0)
	if third.Code == 0 {
		files["third.txt"] = "third\n"
		u.holds(first.Cwd, files)
	} else if !strings.Contains(third.Stderr, "is not the top of a worktree") {
		rig.Contains(t, third.Stderr, "there is no folder")
	}
	u.Do("unarchive", first.ID)
	u.holds(u.then(first.ID, "true").Cwd, files)
}

func TestF8AndF24AnArchiveEndsEveryProcessAndKeepsEveryFile(t *testing.T) {
	u := newUser(t,
		`  - {input: has ended, replies: [Heard.]}`,
		`  - {input: be the child, replies: [{agent: {stubborn: true}, tools: [{shell: "echo c > c.slow; git add c.slow; git commit -qm Child"}]}, {gate: never}]}`,
		`  - {input: hand out, replies: [{tools: [{drover: delegate_task, args: {task: be the child, isolation: worktree}}]}, Sent.]}`)
	holdGit := u.wrapGit()
	u.commit(map[string]string{".gitignore": ".env\nnode_modules/\n"})
	sibling, parent := u.work("echo s > s.txt"), u.Run("hand out", "")
	u.Model.AwaitGate("never")
	child := u.Thread(u.Thread(parent).Tasks[0].ChildThreadID)
	u.holds(child.Cwd, map[string]string{"c.slow": "c\n"})
	rig.Equal(t, "the child's commit", testkit.Git(t, child.Cwd, "log", "-1", "--format=%s"), "Child")
	files := map[string]string{"c.slow": "c\n", "notes.txt": "dirty", "new.txt": "untracked", ".env": "ignored", "node_modules/x": "x"}
	u.write(child.Cwd, files)

	u.Do("archive", parent)
	for _, record := range u.Agents["scripted"].Records(t) {
		if pid := max(record.PID, record.Child); record.Cwd != sibling.Cwd && (record.Cwd != "" || record.Child != 0) && rig.Alive(pid) {
			t.Errorf("process %d in %q is alive", pid, record.Cwd)
		}
	}
	rig.Equal(t, "the child", []any{u.Thread(child.ID).Status, exists(child.Cwd), exists(u.Thread(parent).Cwd)}, []any{api.ThreadArchived, false, false})
	u.Fails(1, words("unarchive", child.ID), "drover unarchive "+parent)
	rig.Contains(t, u.Do("diff", child.ID), "+untracked")
	u.git("gc", "--quiet", "--prune=now")

	fork := u.Thread(strings.TrimSpace(u.Do("fork", child.ID)))
	u.holds(fork.Cwd, map[string]string{"c.slow": "c\n", "new.txt": "untracked"})

	// Hub and runner both die with the worktree half restored, and then with it half packed.
	for _, cut := range []struct{ command, at string }{{"unarchive", "objectsize"}, {"archive", "--ignored"}} {
		holdGit(cut.at, cut.command)
		wait := u.Start(cut.command, parent)
		u.Model.AwaitGate(cut.command)
		u.Kill(home.Runner)
		u.Crash()
		u.Model.Open(cut.command)
		result := wait()
		rig.Equal(t, cut.command, []any{result.Code, result.Stderr, exists(child.Cwd)}, []any{0, "", cut.command == "unarchive"})
	}
	u.Do("unarchive", parent)
	files["node_modules/x"] = missing
	u.holds(child.Cwd, files)
	rig.Contains(t, testkit.Git(t, child.Cwd, "log", "--format=%s"), "Child")
	u.holds(sibling.Cwd, map[string]string{"s.txt": "s\n"})
	u.git("fsck")
}

func TestF28SetupComesBeforeThePrompt(t *testing.T) {
	const check = "$ cat .env marker > seen.txt"
	u := newUser(t,
		`  - {input: has ended, replies: [Heard.]}`,
		`  - {input: hand out, replies: [{tools: [{drover: delegate_task, args: {task: "`+check+`", isolation: worktree}}]}, Sent.]}`)
	u.write(u.Repo, map[string]string{".gitignore": ".env\nmarker\nseen.txt\n", ".worktreeinclude": ".env\n", ".env": "secret\n"})
	u.trust(`setup: test -e "$DROVER_PROJECT/.git/mended" || { echo no network; exit 1; }; ` + u.pass("setup") + "; echo ready > marker\n")

	failed := u.Fails(1, words("run", "--json", check), "no network", "drover resume")
	id := rig.Decode[api.Thread](t, failed.Stdout).ID
	u.write(u.Repo, map[string]string{".git/mended": ""})
	u.Do("resume", id)
	u.Model.AwaitGate("setup")
	rig.Equal(t, "prompts before the setup's end", len(u.Model.Journal()), 0)
	u.Model.Open("setup")
	seen := map[string]string{"seen.txt": "secret\nready\n"}
	u.holds(u.Settled(id).Cwd, seen)

	u.Send(id, "hand out")
	u.holds(u.Thread(u.Settled(id).Tasks[0].ChildThreadID).Cwd, seen)
	u.lacks(u.git("rev-list", "--all", "--objects"), " .env")

	u.commit(map[string]string{".drover/project.yaml": "setup: touch marker\n"})
	untrusted := u.work("true")
	u.holds(untrusted.Cwd, map[string]string{"marker": missing})
	rig.Contains(t, u.notices(untrusted.ID), "drover trust")
}

// TestMain lets the test binary stand in for a project's dev server.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "dev-server" {
		panic(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
	}
	m.Run()
}

func TestF29EachWorktreeHasItsOwnPorts(t *testing.T) {
	u := newUser(t)
	self, err := os.Executable()
	u.Must(err)
	u.trust(fmt.Sprintf("scripts: {dev: %s dev-server}\n", self))
	listens := func(thread api.Thread) bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", thread.Port))
		if err == nil {
			conn.Close()
		}
		return err == nil
	}
	threads := []api.Thread{u.work("echo $DROVER_PORT > port"), u.work("echo $DROVER_PORT > port")}
	for _, thread := range threads {
		u.holds(thread.Cwd, map[string]string{"port": fmt.Sprintln(thread.Port)})
		u.Do("script", thread.ID, "dev", "--detach")
		u.Until("its server listens", func() bool { return listens(thread) })
	}
	if threads[0].Port == threads[1].Port {
		t.Fatal("two worktrees have the same ports")
	}

	hub := u.Drover.Holder(home.Hub).PID
	rig.Equal(t, "there is a hub", hub > 1, true)
	sent := u.Start("send", threads[0].ID, fmt.Sprint("$ kill ", hub))
	u.Until("the agent has ended the hub", func() bool { return u.Drover.Holder(home.Hub).PID != hub })
	u.Do("up")
	rig.Equal(t, "the run", []any{sent().Code, u.Settled(threads[0].ID).Port, listens(threads[0])}, []any{0, threads[0].Port, true})
	rig.Contains(t, u.Do("show", threads[0].ID), fmt.Sprint(threads[0].Port, " to ", threads[0].Port+9))

	u.Do("archive", threads[0].ID)
	rig.Equal(t, "who listens", []bool{listens(threads[0]), listens(threads[1])}, []bool{false, true})
}

func TestF30AWorktreeThatWasRemovedElsewhereComesBack(t *testing.T) {
	u := newUser(t)
	thread := u.work("echo kept > kept.txt; git add .; git commit -qm Kept; echo dirty > notes.txt")
	files := map[string]string{"kept.txt": "kept\n", "notes.txt": "dirty\n", "next.txt": "next\n"}
	u.git("worktree", "remove", "--force", thread.Worktree)
	u.git("switch", thread.Branch)
	moved := u.then(thread.ID, "echo next > next.txt")
	u.holds(moved.Cwd, files)
	u.holds(u.Repo, map[string]string{"next.txt": missing, "notes.txt": "one\n"})
	rig.Contains(t, u.notices(thread.ID), "had been removed", "goes on with "+moved.Branch)

	u.git("worktree", "remove", "--force", thread.Worktree)
	u.git("branch", "-D", moved.Branch)
	u.Fails(1, words("revert", thread.ID, "--to", "1", "--yes"), "next message makes it again")
	files["last.txt"] = "last\n"
	u.holds(u.then(thread.ID, "echo last > last.txt").Cwd, files)
	rig.Contains(t, u.told("echo last"), "echo kept")
}

func TestF32ARemovedThreadIsDeletedInTime(t *testing.T) {
	u := newUser(t)
	u.Set("watchInterval: 100ms")
	attach := func(name string) string {
		noise := make([]byte, 2<<20)
		rand.Read(noise)
		u.write(u.Home, map[string]string{name: string(noise)})
		return filepath.Join(u.Home, name)
	}
	thread := rig.Decode[api.Thread](t, u.Do("run", "--json", "--attach", attach("shared"), "quince"))
	fork := u.then(strings.TrimSpace(u.Do("fork", thread.ID)), "echo f > f.txt")
	u.Do("send", thread.ID, "--attach", attach("own"), "rhubarb")
	u.then(thread.ID, "echo x > x.txt")
	size := func() (n int64) {
		for _, suffix := range words("", "-wal") {
			if info, err := os.Stat(u.Drover.Database() + suffix); err == nil {
				n += info.Size()
			}
		}
		return n
	}
	rig.Equal(t, "both attachments are stored", size() > 4<<20, true)

	u.Do("rm", thread.ID)
	rig.Equal(t, "found while removed", u.Do("search", "rhubarb"), "")
	u.Do("unarchive", thread.ID)
	u.holds(thread.Cwd, map[string]string{"x.txt": "x\n"})
	rig.Contains(t, u.Do("search", "rhubarb"), thread.ID)

	u.Do("rm", thread.ID)
	u.Set("keepRemoved: 1ms")
	u.Until("it is deleted", func() bool {
		_, err := u.API().Thread(u.Ctx(), thread.ID)
		return api.HasStatus(err, http.StatusNotFound)
	})
	u.Until("the database has shrunk", func() bool { return size() < 3<<20 })
	u.lacks(u.git("for-each-ref"), thread.ID, thread.Branch+"\n")
	left, _ := filepath.Glob(u.Drover.Path("*", "*"+thread.ID))
	rig.Equal(t, "files left", left, nil)
	db, err := sql.Open("sqlite", u.Drover.Database())
	u.Must(err)
	defer db.Close()
	for _, rows := range words("events WHERE type != 'thread.deleted' AND thread", "items WHERE thread", "runs WHERE thread", "receipts WHERE thread", "threads WHERE id") {
		var n int
		u.Must(db.QueryRow("SELECT count(*) FROM "+rows+" = ?", thread.ID).Scan(&n))
		rig.Equal(t, rows, n, 0)
	}

	u.git("gc", "--quiet", "--prune=now")
	blob, err := u.API().Blob(u.Ctx(), u.Items(fork.ID)[0].Attachments[0].Blob)
	u.Must(err)
	u.holds(u.Home, map[string]string{"shared": string(blob)})
	rig.Contains(t, u.Do("diff", fork.ID), "+f")
	u.git("fsck")
}
