// Package testkit sets up what tests share: a stub model, a git repository,
// and agent programs that can reach nothing but that model.
package testkit

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/internal/stub"
)

// Patience bounds each wait, so that a hang fails its own test with a reason.
const Patience = 90 * time.Second

// Stub is a running stub model. Open and Journal come from the Model.
type Stub struct {
	*stub.Model
	URL string
	t   testing.TB
}

// Model serves a YAML script until the test ends. A test that fails logs the
// journal, with the rule that answered each request.
func Model(t testing.TB, yaml string) *Stub {
	t.Helper()
	script, err := stub.Parse("script.yaml", []byte(yaml))
	must(t, err)
	return ModelOf(t, script.Rules...)
}

// ModelOf is Model for rules written in Go.
func ModelOf(t testing.TB, rules ...stub.Rule) *Stub {
	t.Helper()
	script := &stub.Script{Rules: rules}
	must(t, script.Check())
	model := stub.NewModel(script)
	url, stop, err := model.Listen("")
	must(t, err)
	t.Cleanup(func() {
		must(t, stop())
		if t.Failed() {
			journal := model.Journal()
			for _, e := range journal[max(0, len(journal)-40):] {
				t.Log("stub model:", e)
			}
		}
	})
	return &Stub{Model: model, URL: url, t: t}
}

// AwaitGate waits until something has arrived at the gate.
func (s *Stub) AwaitGate(name string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), Patience)
	defer cancel()
	must(s.t, s.Reached(ctx, name))
}

// Await returns the first request, past or future, that match accepts.
func (s *Stub) Await(match func(stub.Entry) bool) stub.Entry {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), Patience)
	defer cancel()
	e, err := s.Wait(ctx, match)
	must(s.t, err)
	return e
}

// AwaitInput returns the first request of a turn whose input contains text.
func (s *Stub) AwaitInput(text string) stub.Entry {
	s.t.Helper()
	return s.Await(func(e stub.Entry) bool { return !e.Aside && strings.Contains(e.Input(), text) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
