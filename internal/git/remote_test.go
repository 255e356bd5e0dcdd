package git

import (
	"context"
	"errors"
	"io"
	"net"

	"testing"
)

const withRemote = "git init -q --bare -b main .git/far; git remote add origin \"$PWD/.git/far\"; "

func TestPushAndFetch(t *testing.T) {
	t.Parallel()
	c := newRepo(t, "echo 1 >a; save; git tag -am v1 v1; git config push.followTags true")
	_, err := FindRemote(t.Context(), c.top, "", "main")
	wantError(t, err, "git remote add")
	c.sh(withRemote + "git remote add fork nowhere; git config branch.x.pushRemote fork; git config remote.origin.mirror true")
	if got := must(FindRemote(t.Context(), c.top, "", "x")); got.Name != "fork" {
		t.Errorf("got %+v", got)
	}
	remote := must(FindRemote(t.Context(), c.top, "", "main"))
	c.keep()
	for range 2 {
		must(0, Push(t.Context(), c.top, remote, "main"))
	}
	c.expect("git -C .git/far for-each-ref --format='%(refname)'", "refs/heads/main")
	pushed := c.repo().Head
	c.sh("git commit -q --amend -m Other")
	wantError(t, Push(t.Context(), c.top, remote, "main"), "fetch and merge")
	if got, err := Fetch(t.Context(), c.top, remote, "refs/heads/main", "t1"); got != pushed || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = Fetch(t.Context(), c.top, remote, "refs/heads/main:refs/heads/x", "t1")
	wantError(t, err, "not the full name")

	commit := must(PushFile(t.Context(), c.top, remote, "refs/files/", c.top+"/a"))
	c.expect("cd .git/far; git show refs/files/"+commit+":a; git rev-list "+commit, "1\n"+must(PushFile(t.Context(), c.top, remote, "refs/files/", c.top+"/a")))
}

func TestLFS(t *testing.T) {
	t.Parallel()
	c := newRepo(t, withRemote+"git lfs install --local --skip-repo; git lfs track '*.bin'; echo one >a.bin; save")
	w := c.add(WorktreeOptions{})
	w.expect("cat a.bin", "one")
	plan := w.revert(RevertChoices{}, w.run("echo two >a.bin"))
	w.expect("cat a.bin", "one")
	w.revert(RevertChoices{}, RunSpan{Span: plan.Span})
	must(Merge(t.Context(), w.top, MergeOptions{Into: "main"}))
	must(0, Push(t.Context(), w.top, must(FindRemote(t.Context(), w.top, "", "")), "drover/thread"))
	c.expect("cat a.bin; cat .git/far/lfs/objects/*/*/* | sort", "two\none\ntwo")
	w.expect("git status -s --ignored", "")
}

func TestF26IdleGitUsesNoDiskAndLeavesLocks(t *testing.T) {
	t.Parallel()
	c := newRepo(t, `echo 'a filter=count' >.gitattributes; git config filter.count.clean 'echo >>.git/count; cat'; echo 1 >a; save
		touch -t 202001010000 a; touch .git/index.lock .git/refs/heads/main.lock`)
	c.keep()
	const state = "wc -l <.git/count; find .git -type f | wc -l; ls .git/index.lock .git/refs/heads/main.lock"
	before := c.sh(state)
	for range 5 {
		c.keep()
	}
	c.expect(state, before)
}

func TestF26AHungRemoteEndsWithTheContext(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	c := newRepo(t, "echo 1 >a; save; git remote add origin git://"+listener.Addr().String()+"/x")
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- Push(ctx, c.top, Remote{Name: "origin"}, "main") }()
	connection := must(listener.Accept())
	defer connection.Close()
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	must(io.ReadAll(connection)) // ends once git is gone
}
