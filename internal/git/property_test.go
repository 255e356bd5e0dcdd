package git

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

var seeds = flag.Int("seeds", 3, "how many histories the property test tries")

const crashVariable = "DROVER_TEST_CRASH"

// job is a call to make in a process that is killed partway.
type job struct {
	Call     string
	Steps    int64
	Repo     Repo
	Archive  ArchiveOptions
	Worktree WorktreeOptions
	Index    string
	Plan     RevertPlan
}

// fuse kills the process when it has been consulted often enough, which is before and during each git command, and for
// each file of an archive.
type fuse struct {
	context.Context
	steps *atomic.Int64
}

func (f fuse) burn() {
	if f.steps.Add(-1) < 0 {
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func (f fuse) Done() <-chan struct{} { f.burn(); return nil }
func (f fuse) Err() error            { f.burn(); return nil }

func runUntilCrash(encoded string) {
	var j job
	must(0, json.Unmarshal([]byte(encoded), &j))
	ctx := fuse{context.Background(), new(atomic.Int64)}
	ctx.steps.Store(j.Steps)
	switch j.Call {
	case "add":
		must(AddWorktree(ctx, j.Repo, j.Worktree))
	case "archive":
		must(0, Archive(ctx, j.Repo, j.Archive))
	case "restore":
		must(Restore(ctx, j.Repo, j.Archive))
	case "merge":
		must(Merge(ctx, j.Archive.Path, MergeOptions{Into: "main", Method: MethodSquash}))
	case "revert":
		must(0, NewSnapshots(j.Archive.Path, j.Index).ApplyRevert(ctx, "t1", j.Plan))
	}
	syscall.Exit(0) // the race detector would wait a second
}

// crash runs a job, waits for any git that outlives it, and reports whether it was killed.
func crash(t testing.TB, j job) bool {
	t.Helper()
	ended, held := must2(os.Pipe())
	defer ended.Close()
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), crashVariable+"="+string(must(json.Marshal(j))), "TMPDIR="+t.TempDir())
	cmd.ExtraFiles = []*os.File{held}
	out, err := cmd.CombinedOutput()
	held.Close()
	io.ReadAll(ended)
	if exitCode(err) > 0 {
		t.Fatalf("%s: %v\n%s", j.Call, err, out)
	}
	return err != nil
}

func must2[T any](a, b T, err error) (T, T) { return a, must(b, err) }

// With -seeds above 10, this tries every step.
func TestACrashAtAnyStep(t *testing.T) {
	t.Parallel()
	stride := int64(9)
	if *seeds > 10 {
		stride = 1
	}
	for _, call := range []string{"add", "archive", "restore", "merge"} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, "echo 1 >a; echo .env | tee .gitignore >.worktreeinclude; save; echo secret >.env")
			w, repo := c.add(WorktreeOptions{}), c.repo()
			before := w.sh("echo 2 >a; git add a; echo 3 >a; " + whole)
			j := job{Call: call, Repo: repo, Archive: w.archiveOptions(), Worktree: WorktreeOptions{Files: w.keep()}}
			for killed := true; killed; j.Steps += stride {
				switch call {
				case "add":
					j.Worktree.Path = tempDir(t) + "/fork"
					killed = crash(t, j)
					open(t, must(AddWorktree(t.Context(), repo, j.Worktree)).Path).expect("cat a .env; git status -s", "3\nsecret\n M a")
				case "merge":
					w.sh(fmt.Sprintf("echo %d >a", j.Steps))
					killed = crash(t, j)
					must(Merge(t.Context(), w.top, MergeOptions{Into: "main", Method: MethodSquash}))
					c.expect("cat a; git status -s; git rev-list --count main", fmt.Sprintf("%d\n%d", j.Steps, 2+j.Steps/stride))
				default:
					if call == "restore" {
						must(0, Archive(t.Context(), repo, j.Archive))
					}
					if killed = crash(t, j); j.Steps%2 == 0 {
						must(0, Archive(t.Context(), repo, j.Archive))
					}
					must(Restore(t.Context(), repo, j.Archive))
					w.expect(whole+"; git branch --show-current", before+"\ndrover/thread")
				}
			}
			c.expect("git fsck --no-dangling", "")
		})
	}
}

// The user commits to main and, by hand, in the worktree. Whatever the runs merge, rebase or commit and whatever is
// reverted, a merge at the end takes nothing from main, and brings it no commit of a run that was reverted.
func TestNoCommitOfTheUsersIsLost(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 7))
			c := newRepo(t, "echo 1 >a; save")
			w := c.add(WorktreeOptions{})
			var runs []RunSpan
			var made []string // by each run
			mine, reverted := []string{"a"}, []string{"none"}
			for step := range 12 {
				name := fmt.Sprint("f", step)
				commit := fmt.Sprintf("echo %s >%[1]s; git add %[1]s; git commit -qm %[1]s %[1]s", name)
				switch action := random.IntN(8); {
				case action < 3:
					[]*checkout{c, c, w}[action].sh(commit)
					mine = append(mine, name)
				case action < 6:
					script := []string{"git merge -q --no-edit main; ", "git rebase -q --autostash main; ", ""}[action-3]
					runs, made = append(runs, w.noted(script+commit)), append(made, name)
				case len(runs) > 0:
					to := random.IntN(len(runs))
					plan := w.plan(RevertChoices{Uncommit: true}, runs[to:]...)
					crash(t, job{Call: "revert", Steps: random.Int64N(50), Archive: w.archiveOptions(), Index: w.snapshots.index, Plan: plan})
					w.snapshots = NewSnapshots(w.top, w.snapshots.index)
					must(0, w.apply(plan))
					if action == 7 {
						w.revert(RevertChoices{}, undoOf(plan))
					} else {
						runs, made, reverted = runs[:to], made[:to], append(reverted, made[to:]...)
					}
				}
			}
			must(Merge(t.Context(), w.top, MergeOptions{Into: "main", Message: "Work"}))
			c.sh("git fsck --no-dangling; ls " + strings.Join(append(mine, made...), " "))
			c.expect("git log --format=%h -- "+strings.Join(reverted, " "), "")
		})
	}
}

// Every line that the user writes is unique, and the agent only adds lines and files or removes its own. So a user's
// line that is not in the files must be in the checkpoint of a forced revert or an undo, and nothing else excuses it.
func TestNothingOfTheUsersIsLost(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 6))
			c := newRepo(t, "seq 3 | tee a b >c; echo 'secret*' >.gitignore; save; echo staged >a; git add a")
			w, repo := c.add(WorktreeOptions{}), c.repo()
			options := w.archiveOptions()
			const index = "git ls-files -s -v --debug"
			mainIndex, staged := c.sh(index), w.sh(index)
			lines := map[string]string{} // the user's, and the file that each is in
			var runs []RunSpan
			var reverts []RevertPlan

			edit := func(line string, names ...string) string {
				name := names[random.IntN(len(names))]
				full := filepath.Join(w.top, name)
				old, _ := os.ReadFile(full)
				text := []string{line + "\n" + string(old), string(old) + line + "\n"}[random.IntN(2)]
				os.MkdirAll(filepath.Dir(full), 0o755)
				must(0, os.WriteFile(full, []byte(text), 0o644))
				return name
			}
			revert := func(runs ...RunSpan) {
				plan, forced := w.plan(RevertChoices{}, runs...), map[string]bool{}
				if !plan.Ready() {
					choices := RevertChoices{Also: plan.Ambiguous}
					if conflicts := w.plan(choices, runs...).Conflicts; random.IntN(2) == 0 {
						choices.Leave = conflicts
					} else {
						choices.Force, forced = conflicts, setOf(conflicts)
					}
					plan = w.plan(choices, runs...)
				}
				switch random.IntN(4) {
				case 0:
					crash(t, job{Call: "revert", Steps: random.Int64N(16), Archive: options, Index: w.snapshots.index, Plan: plan})
				case 1:
					w.crashRevert(plan, random.IntN(3))
				}
				if random.IntN(4) == 0 {
					line := fmt.Sprint("user late ", random.Int())
					lines[line] = edit(line, "a", "b", "d/e")
				}
				if err := w.apply(plan); errors.Is(err, ErrMoved) {
					return
				} else if err != nil {
					t.Fatal(err)
				}
				reverts = append(reverts, plan)
				for line, name := range lines {
					if forced[name] && !holdsLine(w.top, name, line) {
						w.sh(fmt.Sprintf("git gc -q --prune=now; git show %s:%s | grep -x '%s'", plan.Span.Before, name, line))
						delete(lines, line)
					}
				}
			}

			for step := range 24 {
				switch action := random.IntN(10); {
				case action < 3:
					line := fmt.Sprint("user ", step)
					lines[line] = edit(line, "a", "b", "c", "d/e", "new", "secret", "d/secret")
				case action < 6:
					before := w.keep()
					name := edit(fmt.Sprint("agent ", step), "a", "b", "c", "d/e", "new", "own", ".gitignore")
					if random.IntN(3) == 0 {
						os.Remove(w.top + "/own")
					}
					runs = append(runs, RunSpan{Span: Span{before, w.keep()}, Shared: random.IntN(4) == 0, Named: []string{name}[:random.IntN(2)]})
				case action < 8 && len(runs) > 0:
					to := random.IntN(len(runs))
					revert(runs[to:]...)
					runs = runs[:to]
				case action == 8 && len(reverts) > 0:
					revert(RunSpan{Span: reverts[random.IntN(len(reverts))].Span})
				case action == 9:
					crash(t, job{Call: "archive", Steps: random.Int64N(70), Repo: repo, Archive: options})
					c.sh("git worktree prune; git gc -q --prune=now")
					crash(t, job{Call: "restore", Steps: random.Int64N(70), Repo: repo, Archive: options})
					must(Restore(t.Context(), repo, options))
				}
				for line, name := range lines {
					if !holdsLine(w.top, name, line) {
						t.Fatalf("step %d lost %q from %s", step, line, name)
					}
				}
			}
			w.expect(index, staged)
			c.expect("git fsck --no-dangling; "+index, mainIndex)
		})
	}
}

func holdsLine(top, name, line string) bool {
	text, _ := os.ReadFile(filepath.Join(top, name))
	return strings.Contains(string(text), line+"\n")
}
