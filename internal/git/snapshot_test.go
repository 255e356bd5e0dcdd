package git

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// files describes a tree as "path=content" for each file.
func (c *checkout) files(tree string) string {
	return c.sh(`for f in $(git ls-tree -r --name-only ` + tree + `); do printf '%s=%s ' $f "$(git cat-file blob ` + tree + `:$f | head -c 20 | tr -d '\000')"; done`)
}

func TestTake(t *testing.T) {
	t.Parallel()
	huge := fmt.Sprintf("dd if=/dev/null bs=1 seek=%d 2>/dev/null of=", MaxUntracked+1)
	const sparse = "mkdir in out; echo 1 >in/a; echo 2 >out/b; save; git sparse-checkout set --sparse-index in"
	for _, c := range []struct{ name, setup, edit, want, skipped string }{
		{"empty", "", "", "", ""},
		{"no commit", "echo 1 >a", "echo 2 >b", "a=1 b=2", ""},
		{"sha256", "rm -rf .git; git init -q --object-format=sha256; echo 1 >a; echo 1 >b; save", "echo 2 >a", "a=2 b=1", ""},
		{"ignored", "echo .env >.gitignore; echo 1 >.env", "echo 2 >.env", ".gitignore=.env", ""},
		{"ignored later", "echo 1 >.env", "echo .env >.gitignore", ".gitignore=.env", ""},
		{"excluded later", "echo 1 >.env", "mkdir -p .git/info; echo .env >.git/info/exclude; echo secret >.env", "", ""},
		{"ignored but tracked", "echo 1 >a; save; echo a >.gitignore", "echo 2 >a", ".gitignore=a a=2", ""},
		{"ignored but committed later", "echo a >.gitignore; echo 1 >a", "git add -f a; save", ".gitignore=a a=1", ""},
		{"huge", "echo 1 >a", huge + "big", "a=1", "big"},
		{"grown huge", "echo 1 >log", huge + "log", "log=1", "log"},
		{"huge but tracked", "echo 1 >a; save", "echo 2 >a; " + huge + "a", "a=2", ""},
		{"nested repositories", "git init -q new", "git init -q old; cd old; echo 1 >a; save", "", "new/ old/"},
		{"named pipe", "echo 1 >a; save", "rm a; mkfifo a b", "a=1", "a"},
		{"sparse", sparse, "echo 3 >in/a", "in/a=3 out/b=2", ""},
		{"sparse, edit outside", sparse, "mkdir out; echo 3 >out/b; echo 4 >out/c", "in/a=1 out/b=3 out/c=4", ""},
		{"sparse, moved", sparse, "git sparse-checkout set out", "in/a=1 out/b=2", ""},
		{"unwatched", "echo 1 >a; echo 1 >b; save; git update-index --assume-unchanged a; git update-index --skip-worktree b", "echo 2 >a; echo 2 >b", "a=2 b=2", ""},
		{"intent to add", "echo 1 >a; git add -N a", "", "a=1", ""},
		{"conflict", "echo 1 >a; save; git checkout -qb x; echo 2 >a; save; git checkout -q main; echo 3 >a; save; git merge x || echo 4 >a", "", "a=4", ""},
		{"split index", "echo 1 >a; save; git update-index --index-version 4 --split-index", "echo 2 >b", "a=1 b=2", ""},
		{"user's lock", "echo 1 >a; save; touch .git/index.lock", "echo 2 >a; test -f .git/index.lock", "a=2", ""},
		{"folder to symlink", "mkdir d e; echo 1 >d/f; echo 2 >e/f; save", "rm -r d; ln -s e d", "d=e e/f=2", ""},
		{"F27 restored mtime", "echo 1 >a; touch -t 202001010000 a; save", "echo 2 >a; touch -t 202001010000 a", "a=2", ""},
		{"F27 restored mtime, untracked", "echo 1 >a; touch -t 202001010000 a", "echo 2 >a; touch -t 202001010000 a", "a=2", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newRepo(t, c.setup)
			after := r.turn(c.edit).After
			again := r.take()
			if got, skipped := r.files(after), strings.Join(again.Skipped, " "); got != c.want || skipped != c.skipped || again.Tree != after {
				t.Errorf("got %q, skipping %q, and then %q; want %q, skipping %q", got, skipped, r.files(again.Tree), c.want, c.skipped)
			}
		})
	}
}

func TestTakeFollowsASubmodulesCommit(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "git init -q sub; (cd sub; echo 1 >a; save); save")
	span := c.turn("cd sub; echo 2 >a; save")
	c.expect("git rev-parse "+span.After+":sub", c.sh("git -C sub rev-parse HEAD"))
}

// The oracle is git add with a new index, which trusts no cache.
func TestTakeAgreesWithGitAddAfterAnyEdits(t *testing.T) {
	t.Parallel()
	names := []string{"a", "a/b", "a/b/c", "d", "d/e", "-rf", " sp ace ", "new\nline", "q\"\\", "*", ":(top)x", "日本"}
	random := rand.New(rand.NewPCG(1, 2))
	c := newRepo(t, "")
	for step := range 60 {
		for range 3 {
			path := filepath.Join(c.top, names[random.IntN(len(names))])
			switch random.IntN(6) { // an edit that the files do not allow just fails
			case 0:
				os.RemoveAll(path)
			case 1:
				os.Chmod(path, 0o755)
			case 2:
				os.RemoveAll(path)
				os.Symlink("nowhere", path)
			case 3:
				os.Rename(path, filepath.Join(c.top, names[random.IntN(len(names))]))
			default:
				os.RemoveAll(filepath.Join(path, "b"))
				if os.MkdirAll(filepath.Dir(path), 0o755) != nil {
					os.Remove(filepath.Dir(path))
					os.MkdirAll(filepath.Dir(path), 0o755)
				}
				os.WriteFile(path, fmt.Appendf(nil, "%03d", step), 0o644)
			}
		}
		if step%10 == 5 {
			c.sh("save || true")
		}
		c.expect("export GIT_INDEX_FILE=.git/oracle; rm -f .git/oracle; git add -A; git write-tree", c.take().Tree)
	}
}

func TestTakeRecoversItsIndex(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save")
	index := c.snapshots.index
	for i, damage := range []string{"touch " + index + ".lock", "rm " + index, "echo rubbish >" + index, "git gc -q --prune=now"} {
		span := c.turn(fmt.Sprintf("echo %d >b; %s", i, damage))
		c.expect("git cat-file blob "+span.After+":b; git cat-file blob "+span.After+":a", fmt.Sprintf("%d\n1", i))
	}
}

func TestTakeNeverUsesTheRepositoryAbove(t *testing.T) {
	t.Parallel()
	outer := newRepo(t, "mkdir lost")
	_, err := open(t, outer.top+"/lost").snapshots.Take(t.Context())
	wantError(t, err, "not a git repository")
}

func TestTakesAtOnce(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "")
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			c.expect(fmt.Sprintf("git cat-file blob %s:%d", c.turn(fmt.Sprintf("echo x >%d", i)).After, i), "x")
		})
	}
	all.Wait()
}

func TestKeep(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save; echo 2 >a")
	span := c.turn("echo 3 >a")
	c.sh("mkdir -p .git/refs/drover/t1; touch .git/refs/drover/t1/" + span.After + ".lock")
	if err := c.snapshots.Keep(t.Context(), "t1", span.Before, span.After, span.After, ""); err != nil {
		t.Fatal(err)
	}
	c.expect("git gc -q --prune=now; git fsck; git log --all --format=%s; git cat-file blob "+span.Before+":a", "saved\n2")
	wantError(t, c.snapshots.Keep(t.Context(), "a..b", span.After), "invalid ref")
	wantError(t, c.snapshots.Keep(t.Context(), "t1", "HEAD"), "not the id")
}

func TestAQuietTurnStartsTwoProcesses(t *testing.T) {
	c := newRepo(t, "echo 1 >a; echo 1 >gone; save; echo 2 >a; echo 3 >new; rm gone")
	turn := func() {
		if err := c.snapshots.Keep(t.Context(), "t1", c.take().Tree, c.take().Tree); err != nil {
			t.Fatal(err)
		}
	}
	turn()
	bin := t.TempDir()
	os.WriteFile(bin+"/git", fmt.Appendf(nil, "#!/bin/sh\necho git >>%s/calls\nexec %s \"$@\"\n", bin, must(exec.LookPath("git"))), 0o700)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	turn()
	if calls := strings.Fields(string(must(os.ReadFile(bin + "/calls")))); !slices.Equal(calls, []string{"git", "git"}) {
		t.Errorf("git ran %d times", len(calls))
	}
}

// BenchmarkTake measures a turn's checkpoints: two Takes and a Keep. The large repository is Go's own source.
func BenchmarkTake(b *testing.B) {
	for _, size := range []struct{ name, setup string }{{"tiny", ""}, {"large", `cp -R "$(go env GOROOT)/src" "$(go env GOROOT)/test" .; chmod -R u+w .; sleep 1`}} {
		b.Run(size.name, func(b *testing.B) {
			c := newRepo(b, size.setup+"\necho a >a.txt; save")
			for _, edit := range []bool{false, true} {
				b.Run(fmt.Sprintf("edit=%v", edit), func(b *testing.B) {
					c.take()
					began := cpuTime()
					for b.Loop() {
						before := c.take()
						if edit {
							os.WriteFile(c.top+"/a.txt", fmt.Append(nil, rand.Int()), 0o644)
						}
						if err := c.snapshots.Keep(b.Context(), "t1", before.Tree, c.take().Tree); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric((cpuTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
				})
			}
		})
	}
}

// cpuTime is what this process and its finished children have used. A busy machine changes it less than wall time.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var used syscall.Rusage
		syscall.Getrusage(who, &used)
		total += time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	return total
}
