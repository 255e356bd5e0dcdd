package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestMain keeps the settings of whoever runs the tests away from git.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	if job := os.Getenv(crashVariable); job != "" {
		runUntilCrash(job)
		return
	}
	m.Run()
}

// checkout is a folder that a test works in as its user would.
type checkout struct {
	t         testing.TB
	top       string
	snapshots *Snapshots
}

func open(t testing.TB, top string) *checkout {
	return &checkout{t, top, NewSnapshots(top, filepath.Join(t.TempDir(), "private", "index"))}
}

func tempDir(t testing.TB) string { return must(filepath.EvalSymlinks(t.TempDir())) }

// newRepo makes a repository and runs a script in it.
func newRepo(t testing.TB, script string) *checkout {
	t.Helper()
	c := open(t, tempDir(t))
	c.sh("git init -qb main --template=\n" + script)
	return c
}

// sh runs a script, in which save commits everything, and returns its trimmed output.
func (c *checkout) sh(script string) string {
	c.t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", "save() { git add -A; git -c gc.auto=0 commit -qm saved; }\n"+script)
	cmd.Dir = c.top
	cmd.Env = append(cmd.Environ(), "GIT_AUTHOR_NAME=User", "GIT_COMMITTER_NAME=User", "EMAIL=user@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (c *checkout) expect(script, want string) {
	c.t.Helper()
	if got := c.sh(script); got != want {
		c.t.Errorf("%s:\n got %q\nwant %q", script, got, want)
	}
}

func (c *checkout) take() Snapshot {
	c.t.Helper()
	snapshot, err := c.snapshots.Take(c.t.Context())
	if err != nil {
		c.t.Fatal(err)
	}
	return snapshot
}

// turn runs a script between two snapshots.
func (c *checkout) turn(script string) Span {
	c.t.Helper()
	before := c.take().Tree
	c.sh(script)
	return Span{before, c.take().Tree}
}

func (c *checkout) repo() Repo { return must(Inspect(c.t.Context(), c.top)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func TestInspect(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "")
	if got := c.repo(); got != (Repo{Top: c.top, Project: c.top, Branch: "main"}) {
		t.Errorf("with no commits: got %+v", got)
	}
	head := c.sh(`mkdir -p 'a/b c'; echo x >'a/b c/x'; save; git tag main; git rev-parse HEAD
		git worktree add -q --detach 'new
line'; ln -s a link; git -c protocol.file.allow=always submodule -q add "$PWD" sub`)
	for dir, want := range map[string]Repo{
		"link/b c":    {c.top, c.top, "a/b c", "main", head},
		"new\nline/a": {c.top + "/new\nline", c.top, "a", "", head},
		"sub":         {c.top + "/sub", c.top + "/sub", "", "main", head},
	} {
		if got, err := Inspect(t.Context(), filepath.Join(c.top, dir)); got != want || err != nil {
			t.Errorf("%q: got %+v, %v", dir, got, err)
		}
	}
}

func TestInspectSaysWhyNot(t *testing.T) {
	c := newRepo(t, "git init -q --bare bare")
	for dir, want := range map[string]string{
		t.TempDir(): "run git init", c.top + "/bare": "bare repository", c.top + "/.git": ".git folder", c.top + "/missing": "No such file",
	} {
		_, err := Inspect(t.Context(), dir)
		wantError(t, err, want)
	}
	// Only root can give a folder away, so git's own switch for tests stands in.
	_, err := program{dir: c.top, env: []string{"GIT_TEST_ASSUME_DIFFERENT_OWNER=1"}}.run(t.Context(), "rev-parse", "--show-toplevel")
	wantError(t, explain(c.top, err), "safe.directory")
	t.Setenv("PATH", t.TempDir())
	_, err = Inspect(t.Context(), c.top)
	wantError(t, err, "not installed")
}

func TestUsersSettingsChangeNothingAndTheirStateIsUntouched(t *testing.T) {
	c := newRepo(t, `printf 'a\n\nb\n' >é; echo 1 >staged; save; echo 2 >staged; git stash -q; echo 3 >staged; git add staged; echo 4 >staged
		mkdir .git/hooks; for hook in pre-commit prepare-commit-msg post-commit post-checkout post-index-change reference-transaction watch; do
			printf '#!/bin/sh\ntouch %s/.git/hook-ran; exit 1\n' "$PWD" >.git/hooks/$hook; chmod +x .git/hooks/$hook
		done`)
	const state = "cksum .git/index .git/HEAD .git/config .git/refs/heads/main .git/refs/stash staged; ls .git/hook-ran .git/sharedindex* 2>/dev/null || true"
	before := c.sh(state)
	config := filepath.Join(t.TempDir(), "config")
	os.WriteFile(config, []byte(`[color]
		ui = always
		[diff]
		noprefix = true
		external = false
		suppressBlankEmpty = true
		[status]
		showUntrackedFiles = no
		branch = true
		showStash = true
		[index]
		version = 4
		[feature]
		manyFiles = true
		[commit]
		gpgSign = true
		[user]
		useConfigOnly = true
		[core]
		splitIndex = true
		ignoreStat = true
		quotePath = false
		fsmonitor = `+c.top+"/.git/hooks/watch\n"), 0o600)
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": config, "GIT_DIR": "/missing", "GIT_INDEX_FILE": c.top + "/.git/index", "GIT_DIFF_OPTS": "-u0", "LANGUAGE": "de",
	} {
		t.Setenv(name, value)
	}

	span := c.turn(`printf 'a\n\nc\n' >é; echo new >new`)
	if err := c.snapshots.Keep(t.Context(), "t1", span.After); err != nil {
		t.Error(err)
	}
	if patch := c.diff(span); !strings.Contains(patch, `+++ "b/\303\251"`+"\n@@ -1,3 +1,3 @@\n a\n \n-b\n+c\n") || !strings.Contains(patch, "+++ b/new") {
		t.Errorf("the patch is\n%s", patch)
	}
	if again := c.turn("echo newer >new"); again.Before == again.After {
		t.Error("a second edit was missed")
	}
	if n, err := Uncommitted(t.Context(), c.repo()); n != 3 || err != nil {
		t.Errorf("uncommitted: got %d, %v", n, err)
	}
	w := c.add(WorktreeOptions{Snapshot: true})
	w.sh("echo more >>new")
	if err := Commit(t.Context(), w.top, "More"); err != nil {
		t.Error(err)
	}
	c.expect(state, before)
	if got := must(at(w.top).run(t.Context(), "cat-file", "blob", "HEAD:new")); got != "newer\nmore" {
		t.Errorf("the commit holds %q", got)
	}
}
