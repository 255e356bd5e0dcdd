package git

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
)

// BenchmarkBesideGit reports the CPU time of each operation, of the git commands that a person would type for it, and
// their ratio. Each run edits ten files.
func BenchmarkBesideGit(b *testing.B) {
	for _, files := range []int{15_000, 150_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			c, ctx := newRepo(b, ""), b.Context()
			var stream strings.Builder
			stream.WriteString("commit refs/heads/main\ncommitter U <u@example.com> 0 +0000\ndata 0\n")
			name := func(i int) string { return fmt.Sprintf("p%d/d%d/f%d.txt", i/1000, i/20%50, i%20) }
			for i := range files {
				text := strings.Repeat(fmt.Sprintf("a line of file %d\n", i), 40)
				fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name(i), len(text), text)
			}
			must(at(c.top).feed(ctx, stream.String(), "fast-import", "--quiet"))
			c.sh("git reset -q --hard; sleep 2; git status -s; cp .git/index .git/bare")
			edit := func() {
				for i := range 10 {
					os.WriteFile(c.top+"/"+name(i*1009), fmt.Appendln(nil, rand.Int()), 0o644)
				}
			}
			git := func(args ...string) string { return must(Run(ctx, c.top, args...)) }
			private := func(args ...string) string {
				return must(Command{Dir: c.top, Env: []string{"GIT_INDEX_FILE=.git/bare"}}.Run(ctx, args...))
			}
			checkpoint := func() string { private("add", "-A"); return private("write-tree") }
			var span Span
			run := func() {
				edit()
				span.Before = c.keep()
				edit()
				span.After = c.keep()
				checkpoint()
			}
			repo := c.repo()
			for _, op := range []struct {
				name              string
				setup, ours, bare func()
			}{
				{"checkpoint", func() { run(); edit() }, func() { c.keep() }, func() { git("update-ref", "refs/bare", checkpoint()) }},
				{"diff", run, func() { must(0, Diff(ctx, c.top, []Span{span}, io.Discard)) }, func() { git("diff", span.Before, span.After) }},
				{"branch-diff", func() { run(); edit() },
					func() {
						must(0, Diff(ctx, c.top, []Span{must(BranchSpan(ctx, c.top, "main", c.take().Tree))}, io.Discard))
					},
					func() { git("diff", git("merge-base", "main", "HEAD"), checkpoint()) }},
				{"revert", run, func() { c.revert(RevertChoices{}, RunSpan{Span: span}) },
					func() {
						git("update-ref", "refs/bare", checkpoint())
						private("read-tree", "-m", "-u", span.After, span.Before)
					}},
				{"worktree", func() {}, func() { must(AddWorktree(ctx, repo, WorktreeOptions{Path: b.TempDir()})) },
					func() { git("worktree", "add", "--detach", b.TempDir()) }},
			} {
				b.Run(op.name, func(b *testing.B) {
					var spent [2]time.Duration
					for b.Loop() {
						for i, work := range []func(){op.ours, op.bare} {
							op.setup()
							began := cpuTime()
							work()
							spent[i] += cpuTime() - began
						}
					}
					b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "cpu-ms/op")
					b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "git-cpu-ms/op")
					b.ReportMetric(float64(spent[0])/float64(spent[1]), "ratio")
					b.ReportMetric(0, "ns/op")
				})
			}
		})
	}
}
