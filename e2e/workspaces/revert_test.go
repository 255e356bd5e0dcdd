package workspaces_test

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

// converse runs a command on a terminal, and types the answers to its questions in turn.
func (u user) converse(args []string, answers ...string) (code int, screen string) {
	u.T.Helper()
	cmd := exec.CommandContext(u.Ctx(), u.Command[0], args...)
	cmd.Dir, cmd.Env = u.Repo, append(u.Environ(), "NO_COLOR=1")
	tty, err := pty.Start(cmd)
	u.Must(err)
	defer tty.Close()
	var all strings.Builder
	for out := bufio.NewReader(io.TeeReader(tty, &all)); err == nil; {
		var text string
		if text, err = out.ReadString(']'); strings.HasSuffix(text, "[y/N]") && len(answers) > 0 {
			tty.WriteString(answers[0] + "\n")
			answers = answers[1:]
		}
	}
	cmd.Wait()
	rig.Equal(u.T, "answers left over", len(answers), 0)
	return cmd.ProcessState.ExitCode(), all.String()
}

func TestF21ARevertSparesOtherPeoplesWork(t *testing.T) {
	u := newUser(t,
		`  - {input: be A, replies: [{tools: [{write: {path: a.txt, content: by A}}]}, {gate: A, text: Done.}]}`,
		`  - {input: be B, replies: [{tools: [{write: {path: b.txt, content: by B}}]}, Done.]}`)
	a := u.Create(api.NewThread{Here: true, NewMessage: api.NewMessage{Text: "be A"}})
	u.Model.AwaitGate("A")
	u.Settled(u.Create(api.NewThread{Here: true, NewMessage: api.NewMessage{Text: "be B"}}))
	u.Model.Open("A")
	u.Settled(a)
	u.write(u.Repo, map[string]string{"notes.txt": "one\nstaged\n"})
	u.git("add", "notes.txt")
	others := map[string]string{"b.txt": "by B", "notes.txt": "one\nstaged\nnot staged\n", "mine.txt": "mine", ".gitignore": "data/\n", "data/x": "x"}
	u.write(u.Repo, others)
	index := u.git("ls-files", "--stage")

	u.Fails(3, words("revert", a, "--to", "0", "--yes"), "delete     a.txt", "ambiguous  b.txt", "--also b.txt or --leave b.txt")
	u.Fails(3, words("revert", a, "--to", "0", "--leave", "b.txt"), "give --yes")
	u.Fails(2, words("revert", a, "--to", "0", "--yes", "--leave", "b.txt", "--leave", "A.txt"), `no path "A.txt"`)
	code, _ := u.converse(words("revert", a, "--to", "0"), "y", "n")
	rig.Equal(t, "declined", code, 1)
	u.holds(u.Repo, map[string]string{"a.txt": "by A", "b.txt": "by B"})

	code, screen := u.converse(words("revert", a, "--to", "0"), "n", "y")
	rig.Contains(t, screen, "another thread may have changed b.txt", "Reverted run 1; 1 file changed")
	rig.Equal(t, "agreed", []any{code, rig.Runs(u.Thread(a))}, []any{0, words("user:reverted")})
	others["a.txt"] = missing
	u.holds(u.Repo, others)
	rig.Contains(t, u.Do("show", a), "reverted", "--undo")
	u.Do("wait", a)

	u.Do("revert", a, "--undo", "--yes")
	others["a.txt"] = "by A"
	u.holds(u.Repo, others)
	rig.Equal(t, "index and runs", []any{u.git("ls-files", "--stage"), rig.Runs(u.Thread(a))}, []any{index, words("user:completed")})
	u.Fails(1, words("revert", a, "--undo", "--yes"), "no revert to undo")

	// A forced conflict drops the user's edit, and the undo has it.
	u.write(u.Repo, map[string]string{"a.txt": "by the user"})
	u.Fails(3, words("revert", a, "--to", "0", "--yes", "--leave", "b.txt"), "--force a.txt or --leave a.txt")
	u.Do("revert", a, "--to", "0", "--yes", "--leave", "b.txt", "--force", "a.txt")
	u.holds(u.Repo, map[string]string{"a.txt": missing})
	u.Do("revert", a, "--undo", "--yes")
	u.holds(u.Repo, map[string]string{"a.txt": "by the user"})
}

func TestF22FilesAndConversationMoveTogether(t *testing.T) {
	u := newUser(t)
	thread := u.work("echo 1 > a.slow; echo 1 > z.txt", "echo 2 > a.slow; echo 2 > z.txt", "echo 3 > a.slow; echo 3 > z.txt")
	stands := func(content string, runs ...string) {
		t.Helper()
		rig.Equal(t, "runs", rig.Runs(u.Settled(thread.ID)), runs)
		u.holds(thread.Cwd, map[string]string{"a.slow": content, "z.txt": content})
	}
	const done, reverted = "user:completed", "user:reverted"

	u.holdCheckouts("hub")
	u.git("config", "filter.slow.smudge", "false")
	u.git("config", "filter.slow.clean", "cat")
	u.git("config", "filter.slow.required", "true")
	u.Fails(1, words("revert", thread.ID, "--to", "2", "--yes"), "filter")
	stands("3\n", done, done, done)

	lock := filepath.Join(testkit.Git(t, thread.Cwd, "rev-parse", "--absolute-git-dir"), "index.lock")
	u.write("/", map[string]string{lock: ""})
	for i, role := range []home.Role{home.Hub, home.Runner} {
		u.holdCheckouts(string(role))
		wait := u.Start("revert", thread.ID, "--to", words("2", "1")[i], "--yes")
		u.Model.AwaitGate(string(role))
		if role == home.Hub {
			u.Crash()
		} else {
			u.Kill(role)
		}
		u.Model.Open(string(role))
		result := wait()
		rig.Equal(t, "after a kill of the "+string(role), []any{result.Code, result.Stderr}, []any{0, ""})
	}
	stands("1\n", done, reverted, reverted)
	u.Fails(1, words("revert", thread.ID, "--to", "1", "--yes"), "nothing to revert")
	u.Do("revert", thread.ID, "--undo", "--yes")
	stands("2\n", done, done, reverted)
	rig.Equal(t, "the lock, which is not ours", exists(lock), true)
	u.git("fsck")
}

func TestRealAgentsForgetARevertedRun(t *testing.T) {
	t.Parallel()
	u := user{rig.Claude(t, "rules:"+obedient)}
	u.Add("codex", "codex", testkit.Codex(t, u.Model.URL))
	for agent, other := range map[string]string{"claude": "codex", "codex": "claude"} {
		t.Run(agent, func(t *testing.T) {
			u := u.in(t)
			id := u.Create(api.NewThread{Title: "Work", NewMessage: api.NewMessage{Choice: api.Choice{Agent: agent, Mode: api.ModeFull}}})
			thread := u.then(id, "echo apricot > notes.txt", "echo blueberry > notes.txt")
			u.Do("revert", id, "--to", "1", "--yes")
			u.holds(thread.Cwd, map[string]string{"notes.txt": "apricot\n"})
			u.Do("send", id, "after the revert of "+agent)
			rig.Contains(t, u.told("after the revert of "+agent), "apricot")
			u.lacks(u.told("after the revert of "+agent), "blueberry")

			u.Do("revert", id, "--undo", "--yes")
			u.holds(thread.Cwd, map[string]string{"notes.txt": "blueberry\n"})
			u.Do("send", id, "after the undo of "+agent)
			rig.Contains(t, u.told("after the undo of "+agent), "apricot", "blueberry", "after the revert")

			// With no run between them, an undo gives the agent its own conversation back.
			session := u.Thread(id).Continue
			u.Do("revert", id, "--to", "0", "--yes")
			u.Do("revert", id, "--undo", "--yes")
			rig.Equal(t, "the conversation", u.Thread(id).Continue, session)

			fork := rig.Decode[api.Thread](t, u.Do("fork", id, "--run", "1", "--agent", other, "--json", "in the fork of "+agent))
			u.holds(fork.Cwd, map[string]string{"notes.txt": "apricot\n"})
			rig.Equal(t, "the fork", []any{fork.Agent, fork.Result}, []any{other, "Heard."})
			rig.Contains(t, u.told("in the fork of "+agent), "apricot")
			u.lacks(u.told("in the fork of "+agent), "blueberry")
		})
	}
}

func TestF25EachRunHasItsOwnDiff(t *testing.T) {
	u := newUser(t, `  - {input: by tool, replies: [{tools: [{write: {path: tool.txt, content: x}}]}, Done.]}`)
	first, second := u.Run("by tool", ""), u.work("echo other > notes.txt").ID
	u.then(first, "echo two >> notes.txt; git commit -qam Two", "mv tool.txt moved.txt")
	changed := func(id string, query api.DiffQuery) (files []string) {
		changes, err := u.API().Changes(u.Ctx(), id, query)
		u.Must(err)
		for _, file := range changes.Files {
			files = append(files, file.Status+" "+file.Path)
		}
		return files
	}
	for n, want := range words("added tool.txt", "modified notes.txt", "renamed moved.txt") {
		rig.Equal(t, "a run's changes", changed(first, api.DiffQuery{Run: n + 1}), words(want))
	}
	rig.Equal(t, "the branch", changed(first, api.DiffQuery{Branch: true}), words("added moved.txt", "modified notes.txt"))
	page, err := u.API().Patches(u.Ctx(), second, api.DiffQuery{}, "notes.txt", api.PatchPosition{})
	u.Must(err)
	rig.Contains(t, page.Files[0].Patch, "-one\n+other\n")

	// A fork has the commits and the files of its run, and its diff has all that led there.
	fork := u.Thread(strings.TrimSpace(u.Do("fork", first, "--run", "2")))
	rig.Equal(t, "the fork", []any{len(fork.Runs), testkit.Git(t, fork.Cwd, "log", "-1", "--format=%s"), changed(fork.ID, api.DiffQuery{})},
		[]any{0, "Two", words("modified notes.txt", "added tool.txt")})
	u.Fails(2, words("fork", first, "--run", "9"), "no run 9")

	u.Do("revert", first, "--to", "1", "--yes")
	rig.Equal(t, "after a revert", changed(first, api.DiffQuery{}), words("added tool.txt"))
	rig.Equal(t, "a reverted run", changed(first, api.DiffQuery{Run: 2}), words("modified notes.txt"))

	file := filepath.Join(u.Home, "review.yaml")
	u.write("/", map[string]string{file: "\ufefftext: Nearly.\r\ncomments:\r\n- {path: tool.txt, line: 1, quote: x, text: Why x?}\r\n"})
	u.Do("review", first, "--file", file, "-c", "a:b.go:3-9: too clever: cut it")
	messages := u.Texts(first, api.ItemMessage, api.OriginUser)
	rig.Contains(t, messages[len(messages)-1], "Nearly.\n\ntool.txt:1\n> x\nWhy x?\n\na:b.go:3-9\ntoo clever: cut it")
	u.Fails(2, words("review", first, "-c", "no line"), "PATH:LINE:TEXT")
}

func TestF26AndF27CheckpointsNeverFailARunOrTakeHugeFiles(t *testing.T) {
	u := newUser(t)
	u.commit(map[string]string{"out/far.txt": "far", "in/near.txt": "near"})
	u.git("sparse-checkout", "set", "in")
	u.Fails(0, words("run", "$ dd if=/dev/null of=huge.bin bs=1048576 seek=5000"), "huge.bin is too large")
	thread := u.then(u.listed()[0], "touch -r notes.txt $HOME/time; echo two > notes.txt; touch -r $HOME/time notes.txt")
	rig.Contains(t, u.Do("diff", thread.ID, "--run", "2"), "+two")
	u.Do("revert", thread.ID, "--to", "0", "--yes")
	u.holds(thread.Cwd, map[string]string{"notes.txt": "one\n", "in/near.txt": "near", "out/far.txt": missing})
	rig.Equal(t, "the huge file", exists(filepath.Join(thread.Cwd, "huge.bin")), true)

	// A filter that fails costs a run its checkpoint, with one notice, and nothing tries again while the thread is idle.
	count := filepath.Join(u.Home, "count")
	u.write(u.Repo, map[string]string{".git/info/attributes": "*.bad filter=bad\n"})
	u.git("config", "filter.bad.clean", "echo >> "+count+"; false")
	u.git("config", "filter.bad.required", "true")
	u.then(thread.ID, "echo x > x.bad")
	rig.Equal(t, "notices", strings.Count(u.notices(thread.ID), "no checkpoint"), 1)
	u.write("/", map[string]string{count: ""})
	u.Fails(1, words("revert", thread.ID, "--to", "0", "--yes"), "run 3 has no checkpoint")
	u.Do("restart")
	u.Settled(thread.ID)
	u.holds("/", map[string]string{count: ""})
}
