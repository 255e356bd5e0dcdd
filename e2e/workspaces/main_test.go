// Package workspaces_test carries changes from worktrees to branches with the real binary, and checks that nothing of the
// user's is lost on the way.
package workspaces_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/testkit"
)

// obedient is the end of a script. Its agent runs the command in a prompt's last line, and otherwise only answers.
const obedient = `
  - input: '\$ ([^\n]*)\s*$'
    regexp: true
    replies: [{tools: [{shell: "{{1}}"}]}, Done.]
  - replies: [Heard.]
`

// user adds what these tests do all the time.
type user struct{ *rig.Rig }

func newUser(t *testing.T, rules ...string) user {
	t.Parallel()
	u := user{rig.Scripted(t, "rules:\n"+strings.Join(rules, "\n")+obedient)}
	u.Set("defaultMode: full")
	return u
}

// in returns the user for a subtest.
func (u user) in(t testing.TB) user {
	sub := *u.Rig
	sub.T = t
	return user{&sub}
}

// work has a new thread run each command in a run of its own.
func (u user) work(commands ...string) api.Thread {
	u.T.Helper()
	return u.then(u.Create(api.NewThread{Title: "Work"}), commands...)
}

func (u user) then(id string, commands ...string) api.Thread {
	u.T.Helper()
	for _, command := range commands {
		u.Send(id, "$ "+command)
	}
	thread := u.Settled(id)
	rig.Equal(u.T, "the last run", thread.LastRun, api.RunCompleted)
	return thread
}

func (u user) git(args ...string) string {
	u.T.Helper()
	return testkit.Git(u.T, u.Repo, args...)
}

func (u user) write(dir string, files map[string]string) { testkit.WriteFiles(u.T, dir, files) }

func (u user) commit(files map[string]string) {
	u.write(u.Repo, files)
	u.git("add", "--all")
	u.git("commit", "--message=By the user")
}

const missing = "(missing)"

// holds checks the files of a folder.
func (u user) holds(dir string, want map[string]string) {
	u.T.Helper()
	got := map[string]string{}
	for name := range want {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if got[name] = string(content); os.IsNotExist(err) {
			got[name] = missing
		}
	}
	rig.Equal(u.T, "the files", got, want)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// trust writes the project file, and lets its commands run.
func (u user) trust(content string) {
	u.commit(map[string]string{project.Path: content})
	file, err := project.Load(u.Repo)
	u.Must(err)
	u.Must(project.Trust(u.Drover, u.Repo, file))
}

// pass is a shell command that waits at a gate of the stub model.
func (u user) pass(gate string) string {
	return "curl -s " + u.Model.URL + "/stub/gates/" + gate + "/pass >/dev/null"
}

// holdCheckouts makes git wait at a gate whenever it writes a file named *.slow. Each call names the next gate.
func (u user) holdCheckouts(gate string) {
	u.write(u.Repo, map[string]string{".git/info/attributes": "*.slow filter=slow\n"})
	u.git("config", "filter.slow.smudge", u.pass(gate)+"; cat")
}

// wrapGit puts a script between Drover and git. The function that it returns makes each git command with a text in its
// arguments wait at a gate.
func (u user) wrapGit() (hold func(text, gate string)) {
	program, err := exec.LookPath("git")
	u.Must(err)
	dir := filepath.Join(u.Home, "wrapper")
	u.write(dir, map[string]string{"hold": "", "git": fmt.Sprintf("#!/bin/sh\n. %q\nexec %q \"$@\"\n", dir+"/hold", program)})
	u.Must(os.Chmod(dir+"/git", 0o755))
	u.Env["PATH"] = dir + ":" + u.Env["PATH"]
	return func(text, gate string) {
		u.write(dir, map[string]string{"hold": fmt.Sprintf("case \"$*\" in *%s*) %s;; esac\n", text, u.pass(gate))})
	}
}

// told returns all that the model was sent in the turn that a text began.
func (u user) told(text string) string {
	u.T.Helper()
	calls := u.Model.Journal()
	i := slices.IndexFunc(calls, func(e stub.Entry) bool { return !e.Aside && strings.Contains(e.Input(), text) })
	if i < 0 {
		u.T.Fatalf("the model never got %q", text)
	}
	return string(calls[i].Body)
}

func (u user) lacks(text string, parts ...string) {
	u.T.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			u.T.Fatalf("want no %q in:\n%.3000s", part, text)
		}
	}
}

func (u user) notices(id string) string { return strings.Join(u.Texts(id, api.ItemNotice, ""), "\n") }

func words(line ...string) []string { return line }
