package opencode

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/testkit"
)

// bench runs f on each version, with a way to start threads that each have a folder.
func bench(b *testing.B, f func(b *testing.B, start func() (s *session, turn func()))) {
	for i, program := range []func(testing.TB, string) testkit.Agent{testkit.OpenCode, testkit.OpenCode2} {
		b.Run(fmt.Sprintf("OpenCode %d", i+1), func(b *testing.B) {
			a := program(b, testkit.Model(b, `rules: [{replies: [Done.]}]`).URL)
			for name := range testkit.Thrift {
				delete(a.Env, name)
			}
			keeper, err := process.NewKeeper(b.TempDir())
			must(b, err)
			b.Cleanup(keeper.Close)
			d := New()
			f(b, func() (*session, func()) {
				ended := make(chan api.RunStatus, 1)
				s, err := d.Start(b.Context(), agent.Spec{
					Program: agent.Program{Command: a.Command, Env: a.Environ(), Processes: keeper}, Cwd: testkit.Dir(b), Mode: api.ModeEdits,
					Emit: func(f link.Fact) {
						if f.RunEnded != nil {
							ended <- f.RunEnded.Status
						}
					},
				})
				must(b, err)
				b.Cleanup(s.Close)
				return s.(*session), func() {
					must(b, s.Prompt(b.Context(), "run", agent.Prompt{Text: "Go."}))
					if status := <-ended; status != api.RunCompleted {
						b.Fatalf("the run ended as %s", status)
					}
				}
			})
		})
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkTurn alternates a turn through the adapter with the bare calls for one, on the same server.
func BenchmarkTurn(b *testing.B) {
	bench(b, func(b *testing.B, start func() (*session, func())) {
		s, turn := start()
		c := s.client
		c.dir = testkit.Dir(b) // no thread's folder, so the adapter drops its events
		var created struct {
			ID   string
			Data struct{ ID string }
		}
		var bare func()
		if s.server.major == 1 {
			must(b, c.call(b.Context(), http.MethodPost, "/session", map[string]string{"title": "Bare"}, &created))
			bare = func() {
				must(b, c.post(b.Context(), "/session/"+created.ID+"/message", map[string][]v1Part{"parts": {{Type: "text", Text: "Go."}}}))
			}
		} else {
			must(b, c.call(b.Context(), http.MethodPost, "/api/session", map[string]any{"title": "Bare", "location": v2Location{c.dir}}, &created))
			bare = func() {
				must(b, c.post(b.Context(), sessionPath(created.Data.ID, "prompt"), map[string]string{"text": "Go."}))
				must(b, c.post(b.Context(), "/api/experimental/session/"+created.Data.ID+"/wait", nil))
			}
		}
		turn()
		bare()
		var adapted, plain time.Duration
		for b.Loop() {
			begun := time.Now()
			turn()
			between := time.Now()
			bare()
			adapted, plain = adapted+between.Sub(begun), plain+time.Since(between)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(adapted.Seconds()*1000/float64(b.N), "ms/turn")
		b.ReportMetric(plain.Seconds()*1000/float64(b.N), "ms/bare-turn")
	})
}
