package git

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// whole describes all that a user can see of a worktree.
const whole = `git rev-parse HEAD; git ls-files -s -v; GIT_OPTIONAL_LOCKS=0 git status --ignored | sed 1d
	find . -name .git -prune -o -type f -exec cksum {} + -o -print | sort; find . -name .git -prune -o -type f -perm -100 -print | sort`

const collect = "git reflog expire --expire=now --all; git gc -q --prune=now; git fsck --no-dangling"

func (c *checkout) archiveOptions() ArchiveOptions {
	return ArchiveOptions{Path: c.top, Name: "t1", Dir: c.t.TempDir() + "/archive"}
}

func TestF24ArchiveAndRestore(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, setup, work, check string }{
		{"all kinds", "", `echo 2 >a; save; echo staged >a; git add a; echo dirty >a; echo 1 >'new
line'; echo 1 >later; git add -N later; rm b; chmod +x a; ln -s /nowhere link; mkdir -p empty/too ro; echo 1 >ro/x; chmod 500 ro; ` + makeHuge + "big", "git show :a; chmod 700 ro"},
		{"detached", "", "git checkout -q --detach; echo 2 >a; save; git checkout -q HEAD^; echo 3 >a; save", "git show HEAD@{2}:a"},
		{"other branch", "", "git checkout -qb other; echo 2 >a; save", "git branch --show-current"},
		{"conflict", "", "git checkout -q --detach; echo 2 >a; save; git checkout -q -; echo 3 >a; save; git merge @{-1} || true; echo 4 >b; git add b", "git show :1:a :3:a :b MERGE_HEAD:a"},
		{"unwatched", "", "git update-index --assume-unchanged a; echo 2 >a", ""},
		{"lossy filter", "echo 'b filter=f' >.gitattributes; git config filter.f.clean 'head -1'", "echo output >>b; git add b", ""},
		{"sparse", "mkdir i o; touch i/a o/a", "git sparse-checkout set i", "git sparse-checkout list"},
		{"split index", "git config core.splitIndex true", "echo 2 >a; git add a", ""},
		{"nested repository", "", "git init -q n; cd n; echo 1 >x; save; echo 2 >x", "git -C n show HEAD:x"},
		{"submodules", withSubmodules, "git -c protocol.file.allow=always submodule -q update --init unused; for s in lib/inner unused; do (cd $s; echo 2 >i; save; echo 3 >i); done",
			"git -C lib/inner show HEAD:i; git -C unused show HEAD:i"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, c.setup+"\necho 1 >a; echo 1 >b; echo .env >.gitignore; save")
			w, sibling := r.add(WorktreeOptions{}), r.add(WorktreeOptions{})
			w.sh(c.work)
			before := w.sh("echo secret >.env; " + whole + "\n" + c.check)
			options := w.archiveOptions()
			for range 2 {
				must(0, Archive(t.Context(), r.repo(), options))
			}
			r.expect("git worktree list | grep -c .; ! git cat-file -e $(echo secret | git hash-object --stdin); "+collect, "2")
			if entries := must(os.ReadDir(filepath.Dir(w.top))); len(entries) > 0 {
				t.Errorf("%v is left", entries)
			}
			for range 2 {
				must(Restore(t.Context(), r.repo(), options))
			}
			w.expect(whole+"\n"+c.check, before)
			sibling.expect("git status -s; git fsck --no-dangling; ls "+options.Dir+"; git worktree list | grep -c locked || true", "0")
		})
	}
}

func TestArchiveDropsOnlyIgnoredDisposables(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "printf 'node_modules\nout\n.venv\n*.log\n' >.gitignore; mkdir -p v/node_modules; echo 1 >v/node_modules/x; git add -f v; save")
	w := c.add(WorktreeOptions{})
	w.sh("for d in node_modules p/node_modules out .venv build .next; do mkdir -p $d; echo 1 >$d/x; done; echo 2 >v/node_modules/x; echo 1 >a.log; mkfifo pipe")
	options := w.archiveOptions()
	options.Disposable = []string{"/out", "build/", "!.venv/"}
	must(0, Archive(t.Context(), c.repo(), options))
	must(Restore(t.Context(), c.repo(), options))
	w.expect("rm .gitignore; "+show, ".next/x=1 .venv/x=1 a.log=1 build/x=1 v/node_modules/x=2")
}

func TestRestoreLeavesABranchThatOthersTook(t *testing.T) {
	t.Parallel()
	for then, want := range map[string]string{
		"git checkout -q drover/thread": "drover/thread-2", "git branch -f drover/thread main": "drover/thread-2", "git branch -qD drover/thread": "drover/thread",
	} {
		c := newRepo(t, "echo 1 >a; save")
		w := c.add(WorktreeOptions{})
		before := w.sh("echo 2 >a; save; echo 3 >a; " + whole)
		options := w.archiveOptions()
		must(0, Archive(t.Context(), c.repo(), options))
		c.sh(then + "; " + collect)
		if got := must(Restore(t.Context(), c.repo(), options)); got.Branch != want {
			t.Errorf("%s: got %+v", then, got)
		}
		w.expect(whole, before)
	}
}

func TestArchiveRefusals(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save")
	w, repo := c.add(WorktreeOptions{}), c.repo()
	before := w.sh("echo 2 >a; git worktree lock .; " + whole)
	options := w.archiveOptions()
	wantError(t, Archive(t.Context(), repo, options), "unlock")
	w.sh("git worktree unlock .")
	wantError(t, Archive(t.Context(), repo, ArchiveOptions{Path: w.top, Name: "t1", Dir: w.top + "/in"}), "outside the worktree")
	wantError(t, Archive(t.Context(), repo, ArchiveOptions{Path: w.top, Name: "t1", Dir: c.top + "/a/x"}), "not a directory")
	wantError(t, Purge(t.Context(), repo, PurgeOptions{Name: "t1", Path: w.top}), "archive it first")
	w.expect(whole, before)

	must(0, Archive(t.Context(), repo, options))
	c.sh("mkdir '" + w.top + "'; echo stray >'" + w.top + "/x'")
	must(0, Archive(t.Context(), repo, options))
	_, err := Restore(t.Context(), repo, options)
	wantError(t, err, "move them away")
	os.RemoveAll(w.top)

	file := options.Dir + "/" + archiveFile
	packed := must(os.ReadFile(file))
	os.WriteFile(file, packed[:len(packed)-2], 0o600)
	_, err = Restore(t.Context(), repo, options)
	wantError(t, err, file)
	os.WriteFile(file, packed, 0o600)

	must(RecreateWorktree(t.Context(), repo, w.top, "t1", ""))
	wantError(t, Archive(t.Context(), repo, options), "move one away")
	os.RemoveAll(w.top)
	must(Restore(t.Context(), repo, options))
	w.expect(whole, before)

	os.RemoveAll(w.top)
	if _, err = Restore(t.Context(), repo, options); !errors.Is(err, ErrNoArchive) {
		t.Errorf("got %v", err)
	}
}

func TestPurge(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		branch, then string
		asked        bool
		want         string
	}{
		{"", "", true, "main old"},
		{"", "", false, "drover/thread main old"},
		{"", "git checkout -q drover/thread", true, "drover/thread main old"},
		{"old", "", true, "main old"},
	} {
		r := newRepo(t, "echo 1 >a; save; git branch old; git update-ref refs/drover/t10/x HEAD")
		w := r.add(WorktreeOptions{Branch: c.branch})
		w.sh("echo 2 >a")
		w.keep()
		options := w.archiveOptions()
		must(0, Archive(t.Context(), r.repo(), options))
		r.sh(c.then)
		for range 2 {
			must(0, Purge(t.Context(), r.repo(), PurgeOptions{Name: "t1", Path: w.top, Dir: options.Dir, Branch: c.asked}))
		}
		r.expect("test ! -e "+options.Dir+"; echo $(git for-each-ref --format='%(refname:short)')", "drover/t10/x "+c.want)
		wantError(t, Purge(t.Context(), r.repo(), PurgeOptions{}), "cannot name")
	}
}
