package git

import (
	"errors"
	"strings"
	"testing"
)

// keep takes and pins a checkpoint, as the end of a run does.
func (c *checkout) keep() string {
	tree := c.take().Tree
	return must(tree, c.snapshots.Keep(c.t.Context(), "t1", tree))
}

func TestChosenAndExistingBranches(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save; git branch old; git update-ref refs/remotes/origin/theirs HEAD; git update-ref refs/remotes/origin/main HEAD; git tag v1; echo 2 >a; save")
	for branch, want := range map[string]string{"fix/it": "2", "old": "1", "theirs": "1"} {
		w := c.add(WorktreeOptions{Branch: branch})
		w.sh("echo 1 >new")
		must(0, Commit(t.Context(), w.top, "Work"))
		w.expect("git branch --show-current; cat a; git status -s", branch+"\n"+want)
	}
	c.sh("git branch free")
	for want, options := range map[string]WorktreeOptions{
		"is checked out in": {Branch: "main"}, "choose another name": {Branch: "free", Base: "v1"},
		"cannot be the name": {Branch: "a..b"}, "of a branch": {Branch: "-f"}, "refs/heads/old": {Branch: "old/x"},
	} {
		options.Path = t.TempDir()
		_, err := AddWorktree(t.Context(), c.repo(), options)
		wantError(t, err, want)
	}
	for base, want := range map[string]string{"": "main", "old": "old", "origin/main": "main", "v1": "", "main~": "", "nope": ""} {
		if got, err := BaseBranch(t.Context(), c.repo(), base); got != want || err != nil {
			t.Errorf("%q: got %q, %v", base, got, err)
		}
	}
}

func TestTheUsersOwnWorktree(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save; git worktree add -q theirs; echo 2 >theirs/a")
	path := c.top + "/theirs"
	if w, err := OpenWorktree(t.Context(), path); w != (Worktree{Path: path, Branch: "theirs", Base: c.repo().Head}) || err != nil {
		t.Errorf("got %+v, %v", w, err)
	}
	_, err := OpenWorktree(t.Context(), c.top)
	wantError(t, err, "main checkout")
	wantError(t, Commit(t.Context(), path, "No"), "commit there yourself")
	for _, path := range []string{path, c.top} {
		wantError(t, Archive(t.Context(), c.repo(), ArchiveOptions{Path: path, Name: "t1", Dir: t.TempDir()}), "not a worktree that Drover made")
	}
}

func TestF28WorktreeInclude(t *testing.T) {
	t.Parallel()
	c := newRepo(t, `printf '.env*\nconf/\nother\n' >.gitignore; echo committed >.env.example; git add -f .env.example; save
		printf '\357\273\277.env*\r\n# why\r\n!.env.prod\r\nconf/ \r\nnotes\r\nlocal\r\n.venv\r\n' >.worktreeinclude; echo local >>.gitignore
		mkdir -p conf/:deep .venv; echo '*' >.venv/.gitignore
		for f in .env .env.prod .env.example conf/:deep/key other notes local .venv/x; do echo secret >$f; done; chmod 600 .env; ln -s ../out .env.link`)
	made := must(AddWorktree(t.Context(), c.repo(), WorktreeOptions{Path: tempDir(t)}))
	w := open(t, made.Path)
	w.expect("ls -l .env | cut -c1-10; "+show, "-rw-------\n.env=secret .env.example=committed .env.link>"+resolve(c.top+"/../out")+
		" .gitignore=.env*,conf/,other .venv/.gitignore=* .venv/x=secret conf/:deep/key=secret")
	w.expect("git rev-parse HEAD^{tree}", w.take().Tree)
	if !strings.Contains(made.Notice, `lists "local", which`) {
		t.Errorf("the notice is %q", made.Notice)
	}

	after := w.turn("rm .gitignore").After
	must(0, Commit(t.Context(), w.top, "Work"))
	w.expect("git ls-tree -r --name-only HEAD; git rev-parse HEAD^{tree}", ".env.example\n"+after)
}

const withSubmodules = `git init -q .git/inner; (cd .git/inner; echo 1 >i; save); add() { git -c protocol.file.allow=always submodule -q "$@"; }
	git init -q .git/lib; inner=$PWD/.git/inner; (cd .git/lib; echo 1 >l; add add "$inner" inner; save)
	add add "$PWD/.git/lib" lib; add add "$inner" unused; add update --init --recursive; save; git submodule -q deinit unused`

func TestSubmodulesNeedNoNetwork(t *testing.T) {
	t.Parallel()
	c := newRepo(t, withSubmodules+"; rm -rf .git/lib .git/inner")
	w := c.add(WorktreeOptions{})
	w.expect("cat lib/l lib/inner/i; ls unused; git status -s; git -C lib remote get-url origin", "1\n1\n"+c.top+"/.git/lib")
	commit := w.sh("cd lib; echo 2 >l; save; git rev-parse HEAD")
	must(Merge(t.Context(), w.top, MergeOptions{Into: "main"}))
	c.expect("git rev-parse main:lib; git -C lib show "+commit+":l", commit+"\n2")
}

func TestFork(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "mkdir in out; echo 1 >in/a; echo 1 >in/gone; echo 1 >out/b; save; git sparse-checkout set in")
	w := c.add(WorktreeOptions{})
	head := w.sh("echo 2 >in/a; save; git rev-parse HEAD; echo 3 >in/new; rm in/gone")
	tree := w.keep()
	w.sh("echo later >in/a; save")
	fork := c.add(WorktreeOptions{Base: must(HeadAt(t.Context(), c.top, "t1", tree)), Files: tree})
	fork.expect("git rev-parse HEAD; git status -s; "+show, head+"\n D in/gone\n?? in/new\nin/a=2 in/new=3")
	if got := fork.take().Tree; got != tree {
		t.Errorf("the fork has %s", fork.files(got))
	}
}

func TestF30Recreate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ then, branch string }{
		"folder removed":   {"rm -r $W", "drover/fix"},
		"branch taken":     {"git worktree remove -f $W; git checkout -q drover/fix", "drover/fix-2"},
		"branch deleted":   {"git worktree remove -f $W; git branch -D drover/fix; git reflog expire --expire=now --all; git gc -q --prune=now", "drover/fix"},
		"branch has moved": {"git worktree remove -f $W; git checkout -q drover/fix; echo user >u; save; git checkout -q main", "drover/fix-2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, "echo 1 >a; echo w >.gitignore; save")
			first := must(AddWorktree(t.Context(), r.repo(), WorktreeOptions{Path: r.top + "/w", Title: "Fix"}))
			w := open(t, first.Path)
			w.sh("echo 2 >a; save; echo 3 >b")
			tree := w.keep()
			must(0, CheckWorktree(t.Context(), w.top))
			const state = "git branch --show-current; git status -s; cat a"
			before := r.sh("exec 3>&1 >/dev/null; W=w; " + c.then + "; mkdir w; exec >&3; " + state)
			if err := CheckWorktree(t.Context(), w.top); !errors.Is(err, ErrWorktreeGone) {
				t.Errorf("got %v", err)
			}
			for range 2 {
				if got, err := RecreateWorktree(t.Context(), r.repo(), w.top, "t1", tree); got != (Worktree{Path: w.top, Branch: c.branch, Base: first.Base}) || err != nil {
					t.Fatalf("got %+v, %v", got, err)
				}
			}
			w.expect("git rev-list --count HEAD; git fsck --no-dangling; "+state+" b", "2\n"+c.branch+"\n?? b\n2\n3")
			r.expect(state, before)
		})
	}
}

func TestCarriedChangesDoNotLeaveUnasked(t *testing.T) {
	t.Parallel()
	c, ctx := newRepo(t, "echo 1 >a; save; git branch other; echo 1 >private"), t.Context()
	w := c.add(WorktreeOptions{Snapshot: true})
	must(0, NoteCarried(ctx, c.top, w.top, "", Span{c.repo().Head, w.repo().Head}))
	w.sh("rm private; save") // the history still has it
	wantError(t, CheckCarried(ctx, w.top, "other"), `"private"`)
	c.sh("save")
	must(0, CheckCarried(ctx, w.top, "other", "main"))
}
