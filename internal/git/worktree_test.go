package git

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func (c *checkout) add(options WorktreeOptions) *checkout {
	c.t.Helper()
	options.Path = tempDir(c.t) + "/work tree"
	return open(c.t, must(AddWorktree(c.t.Context(), c.repo(), options)).Path)
}

func TestFiftyWorktreesAtOnce(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save; git branch drover/fix-it-2/theirs")
	repo, dir := c.repo(), t.TempDir()
	var all sync.WaitGroup
	for i := range 60 { // ten are asked for twice
		all.Go(func() {
			if _, err := AddWorktree(t.Context(), repo, WorktreeOptions{Path: fmt.Sprint(dir, "/", i%50), Title: "Fix it!"}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	c.expect("git worktree list | grep -o 'drover/fix-it.*' | sort -u | grep -c .; git branch | grep -c drover; cat "+dir+"/*/a | grep -c 1", "50\n51\n50")
}

func TestF4SamePathGivesSameWorktree(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ crash, want string }{
		"finished":             {"echo work >$W/a", "work"},
		"after the branch":     {"git worktree remove $W", "1"},
		"while registering":    {"rm $W/a $A/index $A/HEAD $A/commondir; echo initializing >$A/locked", "1"},
		"while checking out":   {"mv $A/index $A/index.lock; : >$W/a", "1"},
		"F30 folder removed":   {"(cd $W; echo work >a; save); rm -r $W", "work"},
		"F30 branch also gone": {"git worktree remove $W; git branch -D drover/first", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, "echo 1 >a; save")
			path := t.TempDir() + "/w"
			first := must(AddWorktree(t.Context(), r.repo(), WorktreeOptions{Path: path, Title: "First"}))
			r.sh("echo 2 >a; save; W='" + path + "' A=.git/worktrees/w; " + c.crash)
			if again, err := AddWorktree(t.Context(), r.repo(), WorktreeOptions{Path: path, Title: "Second"}); again != first || err != nil {
				t.Fatalf("got %+v, %v; want %+v", again, err, first)
			}
			open(t, path).expect("cat a; git branch --show-current; git worktree list | grep -c .; git fsck --no-dangling", c.want+"\ndrover/first\n2")
		})
	}
}

func TestWorktreeStartingPoints(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; echo .env >.gitignore; save; git tag -am v1 v1; echo 2 >a; save")
	c.add(WorktreeOptions{Snapshot: true}).expect("git rev-parse HEAD", c.repo().Head)
	c.sh("echo 3 >a; echo new >new; echo secret >.env")
	c.add(WorktreeOptions{}).expect("cat *", "2")
	c.add(WorktreeOptions{Base: "v1"}).expect("cat *", "1")
	c.add(WorktreeOptions{Snapshot: true}).expect("cat *; test ! -e .env; git status -s; git rev-parse HEAD^", "3\nnew\n"+c.repo().Head)
	c.expect("git status -s", "M a\n?? new")
	newRepo(t, "echo 1 >a").add(WorktreeOptions{Snapshot: true}).expect("cat a", "1")
	newRepo(t, "mkdir in out; touch in/a out/b; save; git sparse-checkout set in").add(WorktreeOptions{}).expect("ls; git status -s", "in")
}

func TestWorktreeErrorsLeaveNoBranch(t *testing.T) {
	t.Parallel()
	const one = "echo 1 >a; save"
	for _, c := range []struct {
		setup   string
		options WorktreeOptions
		want    string
	}{
		{one, WorktreeOptions{Base: "nope"}, `"nope": the repository has no such branch`},
		{one, WorktreeOptions{Base: "--help"}, "no such branch"},
		{one, WorktreeOptions{Base: "main", Snapshot: true}, "choose one"},
		{"", WorktreeOptions{}, "make a first commit"},
		{one + "; git branch drover", WorktreeOptions{}, "rename it"},
		{one + "; mkdir w; touch w/theirs", WorktreeOptions{}, "already holds files"},
		{one + "; echo theirs >w", WorktreeOptions{}, "already holds files"},
	} {
		r := newRepo(t, c.setup)
		c.options.Path = r.top + "/w"
		_, err := AddWorktree(t.Context(), r.repo(), c.options)
		wantError(t, err, c.want)
		r.expect("git for-each-ref refs/heads/drover/ refs/drover/", "")
	}
}

func TestSlug(t *testing.T) {
	t.Parallel()
	for title, want := range map[string]string{
		" Fix: the ../parser.lock @{1} ": "fix-the-parser-lock-1", "🎉": "thread", "Größe 修正": "größe-修正",
		strings.Repeat("abc ", 30): strings.Repeat("abc-", 9) + "abc",
	} {
		if got := slug(title); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

func TestF24Commit(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; echo 1 >gone; echo .env >.gitignore; save")
	w := c.add(WorktreeOptions{})
	for _, step := range []struct{ edit, want string }{
		{"", "User saved"},
		{"echo 2 >a; git add a; echo 1 >a", "User saved"},
		{"echo 2 >a; echo 3 >new; rm gone; echo secret >.env", "Drover #1 -m"},
		{"git config user.name Named; echo 3 >a", "Named #1 -m"},
	} {
		w.sh(step.edit)
		if err := Commit(t.Context(), w.top, "#1 -m"); err != nil {
			t.Fatal(err)
		}
		w.expect("git status -s; git log -1 --format='%an %s'", step.want)
	}
	c.expect("git ls-tree --name-only drover/thread; git rev-list --count main", ".gitignore\na\nnew\n1")

	w.sh("git checkout -qb theirs; echo 4 >a")
	wantError(t, Commit(t.Context(), w.top, "No"), "commit there yourself")
	c.sh("git checkout -q drover/thread; echo 4 >a")
	wantError(t, Commit(t.Context(), c.top, "No"), "commit there yourself")
}
