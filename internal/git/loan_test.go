package git_test

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/testkit"
)

// borrower is a copy of a repository, with a worktree on a lent branch.
type borrower struct {
	*testing.T
	home, copy, work string
	loan             git.Loan
	sent             int64 // the size of the last pack
}

func (b *borrower) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *borrower) git(dir string, args ...string) string {
	b.Helper()
	return strings.TrimSpace(testkit.Git(b, dir, args...))
}

func (b *borrower) fetch(from, to string, want ...string) {
	b.Helper()
	b.sent = 0
	b.must(git.Receive(b.Context(), to, git.ReceiveOptions{Want: want, Strict: to == b.home, Pack: func(wanted git.Wanted, pack *os.File) error {
		err := git.WritePack(b.Context(), from, wanted, pack)
		b.sent, _ = pack.Seek(0, io.SeekCurrent)
		return err
	}}))
}

func (b *borrower) borrow(name string) {
	b.Helper()
	repo, err := git.Inspect(b.Context(), b.home)
	b.must(err)
	b.loan, err = git.Lend(b.Context(), repo, name, git.WorktreeOptions{Title: "Fix it", Snapshot: true})
	b.must(err)
	b.must(git.OpenCopy(b.Context(), b.copy, b.loan))
	b.fetch(b.home, b.copy, b.loan.Tip, b.loan.BaseTip)
	b.must(git.Follow(b.Context(), b.copy, b.loan.BaseBranch, b.loan.BaseTip))
	repo, err = git.Inspect(b.Context(), b.copy)
	b.must(err)
	b.work = filepath.Join(testkit.Dir(b), "work")
	_, err = git.AddWorktree(b.Context(), repo, git.WorktreeOptions{Path: b.work, Branch: b.loan.Branch, Base: b.loan.Tip})
	b.must(err)
}

// write changes a file in the worktree, and sends the work back.
func (b *borrower) write(name, text string) (notice string) {
	b.Helper()
	testkit.WriteFiles(b, b.work, map[string]string{"notes.txt": text})
	snapshot, err := git.NewSnapshots(b.work, filepath.Join(b.TempDir(), "index")).Take(b.Context())
	b.must(err)
	commit, err := git.Parcel(b.Context(), b.work, name, snapshot.Tree)
	b.must(err)
	b.fetch(b.copy, b.home, commit, snapshot.Tree)
	notice, err = git.TakeBack(b.Context(), b.home, name, git.Work{Commit: commit, Trees: []string{snapshot.Tree}})
	b.must(err)
	return notice
}

func newBorrower(t *testing.T) *borrower {
	t.Parallel()
	var noise strings.Builder
	for range 4000 {
		noise.WriteString(rand.Text())
	}
	home := testkit.Repo(t, map[string]string{"notes.txt": "one", "large": noise.String(), ".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
	return &borrower{T: t, home: home, copy: filepath.Join(testkit.Dir(t), "copy")}
}

func TestWorkGoesToACopyAndComesBack(t *testing.T) {
	b := newBorrower(t)
	testkit.WriteFiles(t, b.home, map[string]string{"draft.txt": "uncommitted", ".env": "secret"})
	before := b.git(b.home, "status", "--porcelain")
	b.borrow("aaaaaa1")
	if got := b.git(b.work, "show", "HEAD:draft.txt"); got != "uncommitted" || b.sent < 50_000 {
		t.Fatalf("the copy has %q, from %d bytes", got, b.sent)
	}
	if _, err := os.Stat(filepath.Join(b.work, ".env")); err == nil {
		t.Fatal("an ignored file went along unasked")
	}
	b.must(git.WithTempFile(func(file *os.File) error {
		b.must(git.WriteIncluded(t.Context(), b.home, file))
		return git.TakeIncluded(t.Context(), b.work, file)
	}))
	if got, _ := os.ReadFile(filepath.Join(b.work, ".env")); string(got) != "secret" {
		t.Fatalf(".env holds %q", got)
	}
	testkit.WriteFiles(t, b.work, map[string]string{".gitignore": ""})
	for _, text := range []string{"two", "three"} {
		if notice := b.write("aaaaaa1", text); notice != "" || b.sent > 2000 || b.git(b.home, "show", b.loan.Branch+":notes.txt") != text {
			t.Fatalf("%q came back in %d bytes, with the notice %q", text, b.sent, notice)
		}
	}
	if files := b.git(b.home, "ls-tree", "--name-only", b.loan.Branch); strings.Contains(files, ".env") || b.git(b.home, "status", "--porcelain") != before {
		t.Fatalf("the branch has %q, or the user's files have changed", files)
	}

	// Another copy goes on from there, and the first takes a second loan without the history.
	other := &borrower{T: t, home: b.home, copy: filepath.Join(testkit.Dir(t), "other")}
	if other.borrow("aaaaaa1"); other.git(other.work, "show", "HEAD:notes.txt") != "three" || len(other.loan.Trees) != 2 {
		t.Fatalf("the loan is %+v", other.loan)
	}
	testkit.WriteFiles(t, b.home, map[string]string{"draft.txt": "changed"})
	if b.borrow("bbbbbb2"); b.sent == 0 || b.sent > 2000 {
		t.Fatalf("the second loan took %d bytes", b.sent)
	}
}

func TestALentBranchThatTheUserTookStays(t *testing.T) {
	b := newBorrower(t)
	b.borrow("aaaaaa1")
	b.git(b.home, "switch", "--quiet", b.loan.Branch)
	if notice := b.write("aaaaaa1", "two"); !strings.Contains(notice, "checked out") {
		t.Fatalf("the notice is %q", notice)
	}
	b.git(b.home, "commit", "--quiet", "--allow-empty", "--message=mine")
	b.git(b.home, "switch", "--quiet", "-")
	if notice := b.write("aaaaaa1", "three"); !strings.Contains(notice, "commits of its own") || b.git(b.home, "log", "-1", "--format=%s", b.loan.Branch) != "mine" {
		t.Fatalf("the notice is %q", notice)
	}
	if got := b.git(b.home, "show", "refs/drover/aaaaaa1/work:notes.txt"); got != "three" {
		t.Fatalf("the work is %q", got)
	}
}

func TestAShallowCloneLends(t *testing.T) {
	b := newBorrower(t)
	b.git(b.home, "commit", "--quiet", "--allow-empty", "--message=second")
	clone := filepath.Join(testkit.Dir(t), "clone")
	b.git(b.home, "clone", "--quiet", "--depth=1", "file://"+b.home, clone)
	b.home = clone
	b.borrow("aaaaaa1")
	if b.write("aaaaaa1", "two"); b.git(b.home, "show", b.loan.Branch+":notes.txt") != "two" {
		t.Fatal("the work is not back")
	}
}
