package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func newFile(t testing.TB, text string) *File {
	f := Open(filepath.Join(t.TempDir(), "config.yaml"))
	os.WriteFile(f.path, []byte(text), 0o600)
	return f
}

func content(path string) string { return string(must(os.ReadFile(path))) }

func TestF11ReloadKeepsTheLastGoodConfig(t *testing.T) {
	f := newFile(t, "deny: [")
	expect := func(problem string, deny ...string) {
		t.Helper()
		c, err := f.Get()
		if (err != nil) != (problem != "") || err != nil && !strings.HasPrefix(err.Error(), f.path+problem) {
			t.Errorf("got the error %v, want %q", err, problem)
		}
		equal(t, c.Deny, deny)
		equal(t, c.Listen, "127.0.0.1:7733")
	}
	write := func(text string, at time.Time) {
		os.WriteFile(f.path, []byte(text), 0o600)
		os.Chtimes(f.path, at, at)
	}
	expect(":1: ")
	now := time.Now()
	write("deny: [a]", now.Add(time.Second))
	expect("", "a")
	write("deny: [b]", now.Add(time.Second)) // the same size and time
	expect("", "b")
	write("deny: []\nmaxAgents: x", now.Add(-time.Hour))
	expect(":2: ", "b")
	expect(":2: ", "b")
	write("deny: [c]", now.Add(-time.Minute))
	expect("", "c")
	if first := must(f.Get()); first != must(f.Get()) {
		t.Error("an unchanged file was parsed again")
	}
	os.Remove(f.path)
	os.Symlink("gone", f.path)
	expect(": it links to gone", "c")
	os.Remove(f.path)
	os.Mkdir(f.path, 0o700)
	expect(": this is not a regular file", "c")
	os.Remove(f.path)
	expect("")
}

func TestF11SavingKeepsTheRest(t *testing.T) {
	const before = "\ufeff# mine\r\nfuture:   {a: 1}  # unknown\r\nallow: [ls]\r\n"
	target := newFile(t, before).path
	os.Chmod(target, 0o640)
	f := Open(filepath.Join(t.TempDir(), "config.yaml"))
	os.Symlink(target, f.path)

	equal(t, f.AddAllow("/my shop", []string{"go test *", "ls", "go test *"}), nil)
	equal(t, content(target), before+"projects:\r\n  \"/my shop\":\r\n    allow:\r\n      - \"go test *\"\r\n")
	equal(t, must(os.Readlink(f.path)), target)
	equal(t, must(os.Stat(target)).Mode(), os.FileMode(0o640))
	equal(t, len(must(os.ReadDir(filepath.Dir(target)))), 1)
}

func TestSavedRulesStayText(t *testing.T) {
	rules := []string{`echo 'a: "b" # c' \\`, "echo '\ndeny: []'", "echo é🙂 '\t<&>\u2028'", "* --help", "true"}
	for _, before := range []string{"", "{}", "projects: {/p/: {allow: []}}"} {
		f := newFile(t, before)
		equal(t, f.AddAllow("/p", rules), nil)
		allow, _ := must(f.Get()).Rules("/p")
		equal(t, allow, rules)
		equal(t, len(must(f.Get()).Projects), 1)
	}
}

func TestF11SavingRefuses(t *testing.T) {
	for _, test := range []struct {
		text, project, rule, want string
		mode                      os.FileMode
	}{
		{"# a\ndeny: [", "/p", "ls", "config.yaml:2: ", 0o600},
		{"defaultMode: all", "/p", "ls", "config.yaml:1: ", 0o600},
		{"", "/p", "a | b", "must be one command", 0o600},
		{"", "p", "ls", "must start with /", 0o600},
		{"", "/p", "ls", "read-only", 0o400},
	} {
		f := newFile(t, test.text)
		os.Chmod(f.path, test.mode)
		if err := f.AddAllow(test.project, []string{test.rule}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
		equal(t, content(f.path), test.text)
	}
}

func TestSavingAtOnceLosesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config.yaml")
	reader := Open(path)
	var group sync.WaitGroup
	for i := range 12 {
		group.Go(func() {
			equal(t, Open(path).AddAllow("/p", []string{fmt.Sprint("make t", i)}), nil)
			if _, err := reader.Get(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	equal(t, len(must(reader.Get()).Projects["/p"].Allow), 12)
	equal(t, must(os.Stat(path)).Mode(), os.FileMode(0o600))
}

func BenchmarkGet(b *testing.B) {
	f := newFile(b, "allow: [go test *]")
	os.Chtimes(f.path, time.Time{}, time.Now().Add(-time.Hour))
	for b.Loop() {
		f.Get()
	}
}
