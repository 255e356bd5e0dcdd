package workspaces_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/forge"
	"github.com/drover-dev/drover/internal/forge/forgetest"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestARevertTakesTheBranchBack(t *testing.T) {
	u := newUser(t)
	thread := u.work("echo 1 > work")
	u.commit(map[string]string{"mine": "mine"})
	u.then(thread.ID, "git merge main; echo token > token; git add .; git commit -qm Token")
	tip := u.git("rev-parse", thread.Branch)
	done := u.Do("revert", thread.ID, "--to", "1", "--yes")
	rig.Equal(t, "the branch", u.git("rev-parse", thread.Branch), thread.Base)
	rig.Contains(t, done, thread.Branch, "ignored files")
	u.Do("revert", thread.ID, "--undo", "--yes")
	rig.Equal(t, "after the undo", u.git("rev-parse", thread.Branch), tip)

	testkit.Git(t, thread.Cwd, "commit", "--allow-empty", "--message=By hand")
	u.Fails(1, words("revert", thread.ID, "--to", "1", "--yes"), "By hand", "--uncommit")
	u.Do("revert", thread.ID, "--to", "1", "--yes", "--uncommit")
	u.then(thread.ID, "echo 2 > more")
	u.lacks(u.Do("diff", thread.ID), "token", "mine")
	u.Do("merge", thread.ID)
	u.holds(u.Repo, map[string]string{"mine": "mine", "work": "1\n", "token": missing})
	u.lacks(u.git("log", "--format=%s"), "Token")

	// What Drover merges into a worktree in mid-run is not that run's work.
	busy := u.Run("$ "+u.pass("busy"), "")
	u.Model.AwaitGate("busy")
	u.then(thread.ID, "echo 3 > last")
	u.Do("merge", thread.ID, "--into", u.Thread(busy).Branch)
	u.Model.Open("busy")
	u.Settled(busy)
	u.Fails(1, words("revert", busy, "--to", "0", "--yes"), "--uncommit")
	u.Fails(3, words("revert", busy, "--to", "0", "--yes", "--uncommit"), "ambiguous  last")
}

func TestOnlyTheThreadsWorkLeaves(t *testing.T) {
	u, site := newUser(t), forgetest.New(t, forge.Gitea)
	name, token, _ := strings.Cut(site.Env()[0], "=")
	u.Env[name] = token
	u.git("push", site.Bare, "main")
	u.git("remote", "add", "origin", site.RemoteURL())
	main := u.git("rev-parse", "main")

	t.Run("not to main", func(t *testing.T) {
		u := u.in(t)
		u.git("checkout", "-b", "feat")
		defer u.git("checkout", "--ignore-other-worktrees", "main")
		thread := u.work("git checkout main; git commit -q --allow-empty -m Stray")
		u.Fails(1, words("pr", thread.ID, "--into", "main"), "into itself")
		u.then(thread.ID, "git reset -q HEAD^; git checkout -b release")
		u.Fails(1, words("pr", thread.ID), "own branch")
		onMain := rig.Decode[api.Thread](t, u.Do("run", "--json", "--branch", "main", "$ touch x"))
		u.Fails(1, words("pr", onMain.ID), "default branch")
		rig.Equal(t, "the remote", testkit.Git(t, site.Bare, "for-each-ref", "--format=%(objectname)"), main)
	})
	t.Run("not the user's files", func(t *testing.T) {
		u := u.in(t)
		u.write(u.Repo, map[string]string{"private.txt": "private"})
		here := u.then(u.Create(api.NewThread{Title: "Here", Here: true}), "echo 1 > work")
		fork := u.Thread(strings.TrimSpace(u.Do("fork", here.ID)))
		second := strings.TrimSpace(u.Do("fork", fork.ID))
		u.Fails(1, words("pr", fork.ID), "private.txt", "--carried")
		u.git("branch", "other")
		u.Fails(1, words("merge", second, "--into", "other"), "private.txt", "--carried")
		u.Do("merge", second, "--into", "other", "--carried")
		u.Must(os.Remove(filepath.Join(fork.Cwd, "private.txt")))
		u.Do("pr", fork.ID)
		rig.Equal(t, "pushed", testkit.Git(t, site.Bare, "diff", "--name-only", "main", fork.Branch), "work")
	})
	t.Run("not what is skipped or another's", func(t *testing.T) {
		u := u.in(t)
		thread := u.work("echo 1 > small; dd if=/dev/null of=dump bs=1048576 seek=25")
		other := u.Create(api.NewThread{Here: true, Cwd: thread.Cwd, NewMessage: api.NewMessage{Text: "$ " + u.pass("other")}})
		u.Model.AwaitGate("other")
		u.Fails(1, words("pr", thread.ID), other, "same worktree")
		u.Model.Open("other")
		u.Settled(other)
		u.Fails(0, words("pr", thread.ID), "dump")
		rig.Equal(t, "pushed", testkit.Git(t, site.Bare, "diff", "--name-only", "main", thread.Branch), "small")
	})
}

func TestARunInTheUsersFolderOwnsOnlyWhatItNamed(t *testing.T) {
	u := newUser(t, `  - {input: be B, replies: [{tools: [{write: {path: b.txt, content: by B}}]}, {gate: B, text: Done.}]}`)
	merged := u.work("echo x > merged.txt")
	b := u.Create(api.NewThread{Here: true, NewMessage: api.NewMessage{Text: "be B"}})
	u.Model.AwaitGate("B")
	u.Do("merge", merged.ID)
	u.write(u.Repo, map[string]string{"notes.txt": "by the user"})
	u.Model.Open("B")
	u.Settled(b)
	u.Fails(3, words("revert", b, "--to", "0", "--yes"), "delete     b.txt", "ambiguous  merged.txt", "ambiguous  notes.txt")

	u.write(u.Repo, map[string]string{"mine": "mine"})
	u.then(b, "echo mine > .gitignore")
	u.lacks(u.Do("diff", b), "deleted")
	u.Fails(3, words("revert", b, "--to", "1", "--yes"), "ambiguous  .gitignore")
	u.Do("revert", b, "--to", "1", "--yes", "--also", ".")
	u.holds(u.Repo, map[string]string{".gitignore": missing, "mine": "mine"})
}

func TestAWorktreeThatGitHasLost(t *testing.T) {
	u := newUser(t)
	first, second := u.work("echo 1 > a; git add a; git commit -qm A; echo 2 > a"), u.work("echo 1 > b")
	file := filepath.Join(u.Home, "backup.tar.gz")
	u.Do("backup", file)
	u.Do("archive", first.ID)
	u.Do("archive", second.ID)
	u.Do("down")
	u.Must(os.RemoveAll(string(u.Drover)))
	u.Do("backup", "--restore", file)
	u.Do("up")
	u.then(first.ID, "echo 3 >> a")
	u.holds(first.Cwd, map[string]string{"a": "2\n3\n"})
	rig.Equal(t, "its status", testkit.Git(t, first.Cwd, "diff", "--name-only", first.Branch), "a")
	u.Do("archive", second.ID)
	u.Do("unarchive", second.ID)
	u.holds(second.Cwd, map[string]string{"b": "1\n"})

	u.Must(os.Rename(u.Repo+"/.git", u.Home+"/moved"))
	u.Fails(1, words("merge", first.ID), "move it back")
	u.Do("rm", first.ID)
	u.Fails(1, words("unarchive", first.ID), "move it back")
	u.Must(os.Rename(u.Home+"/moved", u.Repo+"/.git"))
	u.Do("unarchive", first.ID)
	u.holds(first.Cwd, map[string]string{"a": "2\n3\n"})
}
