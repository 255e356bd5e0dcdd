package git

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

func (c *checkout) merged(into string) bool {
	return must(IsMerged(c.t.Context(), must(OpenWorktree(c.t.Context(), c.top)), into))
}

func TestMerge(t *testing.T) {
	t.Parallel()
	for method, log := range map[Method]string{
		MethodMerge:  "Drover Merge branch 'drover/thread' into main\nUser saved\nUser saved",
		MethodSquash: "Drover Work\nUser saved\nUser saved",
		MethodRebase: "Drover Work\nAgent First\nUser saved\nUser saved",
	} {
		for _, leave := range []string{"", "git checkout -qb other"} {
			t.Run(fmt.Sprint(method, " ", leave), func(t *testing.T) {
				t.Parallel()
				c := newRepo(t, "seq 5 >a; echo 1 >mine; save")
				w := c.add(WorktreeOptions{})
				fresh := w.merged("main")
				w.sh("echo 6 >>a; git commit -qam First --author='Agent <a@example.com>'; echo 1 >b")
				c.sh("seq 0 5 >a; save; echo 2 >mine; git add mine; echo 3 >mine; echo 1 >notes; git config merge.autoStash true; git config merge.ff false\n" + leave)
				options := MergeOptions{Into: "main", Method: method, Message: "Work"}
				dirty := w.merged("main")
				first := must(Merge(t.Context(), w.top, options))
				if again := must(Merge(t.Context(), w.top, options)); first.Already || again != (Merged{first.Commit, true}) {
					t.Errorf("got %+v, then %+v", first, again)
				}
				c.expect("git log --first-parent --format='%an %s' main", log)
				c.expect("git show main:a main:b | paste -sd, -; git status -s; git stash list; git show :mine", "0,1,2,3,4,5,6,1\nMM mine\n?? notes\n2")
				if fresh || dirty || !w.merged("main") {
					t.Errorf("merged when fresh: %v, when dirty: %v, after: %v", fresh, dirty, w.merged("main"))
				}

				w.sh("echo 2 >b; save") // the same line again
				if w.merged("main") {
					t.Error("new work counts as merged")
				}
				must(Merge(t.Context(), w.top, options))
				c.expect("git show main:b; git fsck --no-dangling", "2")
			})
		}
	}
}

func TestMergeFastForwards(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save")
	w := c.add(WorktreeOptions{})
	for _, method := range []Method{"", MethodRebase} {
		head := w.sh("echo more >>a; save; git rev-parse HEAD")
		if got := must(Merge(t.Context(), w.top, MergeOptions{Into: "main", Method: method})); got.Commit != head {
			t.Errorf("%q: got %+v", method, got)
		}
		c.expect("cat a", w.sh("cat a"))
	}
}

func TestARefusedMergeChangesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ user, into, want string }{
		{"echo 3 >a; save", "main", `conflicts with main in "a"`},
		{"echo 3 >a", "main", `would overwrite "a"`},
		{"echo 3 >a; git add a; echo 1 >a", "main", `would overwrite "a"`},
		{"rm a", "main", `would overwrite "a"`},
		{"mkdir d; echo 3 >d/new", "main", `would overwrite "d/new"`},
		{"echo d >.gitignore; mkdir d; echo 3 >d/new", "main", `would overwrite "d/new"`},
		{"echo d >.gitignore; echo 3 >d", "main", `would overwrite "d/new"`},
		{"git update-index --assume-unchanged a; echo 33 >a", "main", "would be overwritten"},
		{"touch .git/index.lock", "main", "index.lock"},
		{"echo 1 >b; save; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD^", "main", "checked out"},
		{"", "nope", "no such branch"},
		{"", "main~0", "cannot be the name"},
		{"", "drover/thread", "another branch"},
	} {
		t.Run(c.user+c.into, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, "echo 1 >a; save")
			w := r.add(WorktreeOptions{})
			w.sh("echo 2 >a; mkdir d; echo 2 >d/new")
			r.sh(c.user)
			const state = "git rev-parse main; git ls-files -s; ls .git/MERGE_HEAD .git/index.lock 2>&1 || true; " + show
			before := r.sh(state)
			_, err := Merge(t.Context(), w.top, MergeOptions{Into: c.into})
			wantError(t, err, c.want)
			r.expect(state, before)
			w.expect(show, "a=2 d/new=2")
		})
	}
}

func TestAConflictCanBeHandedToTheAgent(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >'a b'; save")
	w := c.add(WorktreeOptions{})
	w.sh("echo 2 >'a b'")
	c.sh("echo 3 >'a b'; save")
	_, err := Merge(t.Context(), w.top, MergeOptions{Into: "main", Method: MethodSquash})
	if conflict, ok := errors.AsType[*ConflictError](err); !ok || !slices.Equal(conflict.Files, []string{"a b"}) {
		t.Fatalf("got %v", err)
	}
	w.sh("git merge main || true")
	_, err = Merge(t.Context(), w.top, MergeOptions{Into: "main"})
	wantError(t, err, "unresolved conflict")
	w.sh("echo 2 >'a b'; git add .") // the resolution leaves nothing staged
	_, err = Merge(t.Context(), w.top, MergeOptions{Into: "main", Method: MethodRebase})
	wantError(t, err, "use merge or squash")
	must(Merge(t.Context(), w.top, MergeOptions{Into: "main"}))
	c.expect(show, "a b=2")
}

func TestIsMergedSeesASquashMadeElsewhere(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save")
	w, other := c.add(WorktreeOptions{}), c.add(WorktreeOptions{})
	w.sh("echo 2 >a; save; echo 3 >a; save")
	other.sh("echo 4 >a; save")
	c.sh("echo 1 >b; save; git merge -q --squash drover/thread; save; echo 5 >a; save")
	if !w.merged("main") || other.merged("main") {
		t.Errorf("got %v and %v", w.merged("main"), other.merged("main"))
	}
}

func TestAMergeLeavesOutWhatCheckpointsSkip(t *testing.T) {
	t.Parallel()
	for _, stage := range []string{"", "git add -A 2>/dev/null"} {
		c := newRepo(t, "echo 1 >a; save")
		w := c.add(WorktreeOptions{})
		w.sh("echo 1 >b; git init -q nested; (cd nested; echo 1 >a; save); " + makeHuge + "dump\n" + stage)
		must(Merge(t.Context(), w.top, MergeOptions{Into: "main"}))
		c.expect("git ls-tree --name-only main", "a\nb")
		w.expect("git status -s", "?? dump\n?? nested/")
	}
}
