package forge_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/internal/forge"
	"github.com/drover-dev/drover/internal/forge/forgetest"
	"github.com/drover-dev/drover/internal/git"
)

var realGitea = flag.String("gitea", "", `also test a real Gitea or Forgejo: "SITE OWNER NAME TOKEN" of an empty repository`)

// TestMain leaves git nothing of whoever runs the tests: no configuration, credential helper or token.
func TestMain(m *testing.M) {
	path := os.Getenv("PATH")
	os.Clearenv()
	os.Setenv("PATH", path)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	m.Run()
}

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

func TestFromBranchToReview(t *testing.T) {
	t.Parallel()
	for _, kind := range []forge.Kind{forge.GitHub, forge.Gitea} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			fromBranchToReview(t, &forgetest.New(t, kind).Repo)
		})
	}
	if words := strings.Fields(*realGitea); len(words) == 4 {
		t.Run("real", func(t *testing.T) {
			fromBranchToReview(t, &forgetest.Repo{T: t, Kind: forge.Gitea, Site: words[0], Owner: words[1], Name: words[2], Token: words[3]})
		})
	}
}

func fromBranchToReview(t *testing.T, repo *forgetest.Repo) {
	ctx, top := t.Context(), t.TempDir()
	run := func(args ...string) string {
		return must(git.Command{Dir: top, Settings: []string{"user.name=User", "user.email=user@example.com"}}.Run(ctx, args...))
	}
	run("init", "-b", "main")
	run("remote", "add", "origin", repo.RemoteURL())
	remote := must(git.FindRemote(ctx, top, "", ""))
	c := must(forge.Open(ctx, remote.URL, forge.Options{Env: repo.Env()}))
	if c.Kind != repo.Kind || !c.SignedIn() || strings.Contains(fmt.Sprintf("%+v %#v", c, c), repo.Token) {
		t.Fatalf("got %+v", c)
	}
	remote.Env = c.GitEnv()
	push := func(branch string) string {
		run("checkout", "-B", branch)
		os.WriteFile(top+"/a", []byte("1\n2\n"+branch+"\n"), 0o644)
		run("add", "a")
		run("commit", "-m", "Work")
		must(0, git.Push(ctx, top, remote, branch))
		return run("rev-parse", "HEAD")
	}
	base := push("main")
	for _, other := range []string{"x", "y"} { // these fill the first page
		push(other)
		// A real Gitea takes a repository's first push in later, and tells nobody when.
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(100 * time.Millisecond) {
			if _, _, err := c.OpenPull(ctx, forge.PullOptions{Head: other, Base: "main", Title: other}); err == nil {
				break
			} else if time.Now().After(deadline) {
				t.Fatal(err)
			}
		}
	}
	head := push("drover/größe#1")

	options := forge.PullOptions{Head: "drover/größe#1", Title: "Fix\nit", Body: "Refuted <!-- /drover -->"}
	pull, created, err := c.OpenPull(ctx, options)
	want := forge.Pull{
		Number: 3, URL: pull.URL, Title: "Fix it", Body: pull.Body, Author: pull.Author, State: "open",
		Head: options.Head, HeadCommit: head, Base: "main", BaseCommit: base, Ref: "refs/pull/3/head",
	}
	if err != nil || !created || pull != want || !strings.HasPrefix(pull.URL, c.URL()) || pull.Author == "" {
		t.Fatalf("got %+v, %v, %v", pull, created, err)
	}
	repo.Edit(3, "Theirs", "Above\r\n"+pull.Body+"\r\nBelow")
	options.Body = "Proven"
	want.Title, want.Body = "Theirs", "Above\r\n<!-- drover -->\nProven\n<!-- /drover -->\r\nBelow"
	if pull, created, err = c.OpenPull(ctx, options); err != nil || created || pull != want || must(c.Pull(ctx, 3)) != want {
		t.Errorf("again: got %+v, %v, %v", pull, created, err)
	}
	if got := must(git.Fetch(ctx, top, remote, pull.Ref, "t1")); got != head {
		t.Errorf("fetched %s", got)
	}
	_, _, err = c.OpenPull(ctx, forge.PullOptions{Head: "unpushed", Title: "x"})
	wantError(t, err, "for unpushed")
	_, err = c.Pull(ctx, 99)
	wantError(t, err, "404")

	var cursor string
	expectNews := func(want ...string) {
		t.Helper()
		news := must(c.News(ctx, 3, cursor))
		var got []string
		for _, check := range news.Failed {
			got = append(got, check.Name+": "+check.Summary)
		}
		for _, comment := range news.Comments {
			got = append(got, fmt.Sprintf("%s:%d %s", comment.Path, comment.Line, comment.Body))
			if comment.Author == "" || comment.At.IsZero() || comment.URL == "" {
				t.Errorf("got %+v", comment)
			}
		}
		slices.Sort(got)
		if cursor = news.Cursor; !slices.Equal(got, want) {
			t.Errorf("the news is %q, want %q", got, want)
		}
	}
	expectNews()
	repo.Status(head, "flaky", "failure", "once")
	for _, name := range []string{"flaky", "lint", "docs"} {
		repo.Status(head, name, "success", "")
	}
	repo.Status(head, "test", "failure", "2 failed")
	repo.Comment(3, "Why?")
	repo.Review(3, forgetest.Review{Event: "COMMENT", Body: "Nearly", Path: "a", Line: 3, Comment: "Rename"})
	expectNews(":0 Nearly", ":0 Why?", "a:3 Rename", "test: 2 failed")
	for _, text := range []string{"Second", "Third"} { // on to another page
		repo.Review(3, forgetest.Review{Event: "COMMENT", Path: "a", Line: 3, Comment: text})
		repo.Status(head, text, "failure", "")
	}
	expectNews("Second: ", "Third: ", "a:3 Second", "a:3 Third")
	repo.Review(3, forgetest.Review{Body: "Draft", Path: "a", Line: 3, Comment: "Unsent"})
	expectNews()
	repo.Status(head, "test", "error", "again")
	expectNews("test: again")
	if c.Kind == forge.GitHub {
		repo.CheckRun(head, "build", "failure", "no")
		repo.CheckRun(head, "skipped", "cancelled", "")
		expectNews("build: no")
	}
	repo.Close(3)
	if state := must(c.News(ctx, 3, cursor)).Pull.State; state != "closed" {
		t.Errorf("it is %s", state)
	}

	number := repo.OpenIssue("Crash", "Steps")
	for i := range 5 {
		repo.Comment(number, fmt.Sprint(i))
	}
	if issue := must(c.Issue(ctx, number)); issue.Title != "Crash" || issue.Body != "Steps" || issue.State != "open" || len(issue.Comments) != 5 || issue.Comments[4].Body != "4" {
		t.Errorf("got %+v", issue)
	}

	const content = "\x00bundle\r\n"
	file := t.TempDir() + "/proof #1.tar.gz"
	os.WriteFile(file, []byte(content), 0o600)
	published := must(c.Publish(ctx, top, remote, file))
	var got strings.Builder
	if err := c.Download(ctx, published.URL, &got); err != nil || got.String() != content || must(c.Publish(ctx, top, remote, file)) != published {
		t.Errorf("%+v: got %q, %v", published, got.String(), err)
	}
	must(git.Fetch(ctx, top, remote, published.Ref, "t1"))
	request := must(http.NewRequestWithContext(ctx, http.MethodGet, published.URL, nil))
	request.SetBasicAuth("user", repo.Token)
	response := must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	if body := must(io.ReadAll(response.Body)); string(body) != content {
		t.Errorf("%s gives %s %.100q", published.URL, response.Status, body)
	}
	for _, other := range []string{strings.Replace(published.URL, repo.Name, "other", 1), published.URL + "%2F..", c.URL(), ""} {
		wantError(t, c.Download(ctx, other, io.Discard), "not a file that was published")
	}
}

func TestMergedAndChangesRequested(t *testing.T) {
	t.Parallel()
	for _, kind := range []forge.Kind{forge.GitHub, forge.Gitea} {
		server, ctx := forgetest.New(t, kind), t.Context()
		run := func(args ...string) string {
			return must(git.Command{Dir: server.Bare, Settings: []string{"user.name=User", "user.email=user@example.com"}}.Run(ctx, args...))
		}
		tree := run("mktree")
		run("branch", "main", run("commit-tree", "-m", "1", tree))
		run("branch", "work", run("commit-tree", "-m", "2", "-p", "main", tree))
		c := must(forge.Open(ctx, server.RemoteURL(), forge.Options{Env: server.Env()}))
		_, _, err := c.OpenPull(ctx, forge.PullOptions{Head: "work", Title: "x", Body: strings.Repeat("é", forge.MaxBody+1)})
		wantError(t, err, "the limit is 65000")
		c.OpenPull(ctx, forge.PullOptions{Head: "work", Title: "x"})
		server.Review(1, forgetest.Review{Event: "REQUEST_CHANGES", Path: "a", Line: 1, Comment: "No"})
		run("update-ref", "refs/heads/main", "work")
		if news := must(c.News(ctx, 1, "")); news.Pull.State != "merged" || len(news.Comments) != 2 || !news.Comments[0].ChangesRequested {
			t.Errorf("%s: got %+v", kind, news)
		}
	}
}
