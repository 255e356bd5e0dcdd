package conformance

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/stub"
	"github.com/drover-dev/drover/internal/testkit"
)

// Lab is one test's stub model, agent home and workspace.
type Lab struct {
	T       *testing.T
	Subject Subject
	Model   *testkit.Stub
	Agent   testkit.Agent
	Program agent.Program
	Cwd     string
	// Custom holds the agent's custom models.
	Custom []api.Model

	known  []api.Model // once probed
	owners *sync.Map   // the process that reported each item id
}

// NewLab serves a stub script, which is YAML.
func NewLab(t *testing.T, subject Subject, script string) *Lab {
	t.Helper()
	model := testkit.Model(t, script)
	l := newLab(t, subject, model.URL)
	l.Model = model
	return l
}

func newLab(t *testing.T, subject Subject, url string) *Lab {
	t.Helper()
	l := &Lab{T: t, Subject: subject, Cwd: testkit.Dir(t), Agent: subject.Agent(t, url), owners: &sync.Map{}}
	keeper, err := process.NewKeeper(t.TempDir())
	l.Must(err)
	t.Cleanup(keeper.Close)
	l.Program = agent.Program{Name: "subject", Command: l.Agent.Command, Env: l.Agent.Environ(), Processes: keeper}
	return l
}

// Must ends the test on an error.
func (l *Lab) Must(err error) {
	l.T.Helper()
	if err != nil {
		l.T.Fatal(err)
	}
}

// Expect fails the test, which goes on, unless ok holds.
func (l *Lab) Expect(ok bool, format string, args ...any) {
	l.T.Helper()
	if !ok {
		l.T.Errorf(format, args...)
	}
}

// Context ends when the test has run out of patience.
func (l *Lab) Context() context.Context {
	ctx, cancel := context.WithTimeout(l.T.Context(), testkit.Patience)
	l.T.Cleanup(cancel)
	return ctx
}

// Compile does what the runner does with a selection: it probes only if something was chosen, and the driver needs that.
func (l *Lab) Compile(selection api.Selection) (api.Applied, agent.Catalog) {
	l.T.Helper()
	if _, alone := l.Subject.Driver.(agent.SelfCompiler); !alone && l.known == nil && (selection.Model != "" || len(selection.Options) > 0) {
		info, err := l.Subject.Driver.Probe(l.Context(), l.Program)
		l.Must(err)
		l.known = append([]api.Model{}, info.Models...)
	}
	catalog := agent.NewCatalog(l.known, l.Custom)
	return l.Subject.Driver.Compile(catalog, selection), catalog
}

// Write puts a file in the workspace, and returns its path.
func (l *Lab) Write(name, content string) string {
	l.T.Helper()
	path := filepath.Join(l.Cwd, name)
	l.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	l.Must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Exists reports whether the workspace has a file.
func (l *Lab) Exists(name string) bool {
	_, err := os.Stat(filepath.Join(l.Cwd, name))
	return err == nil
}

// Recalls reports whether the model was given an earlier prompt along with a later one.
func (l *Lab) Recalls(later, earlier string) bool {
	return slices.ContainsFunc(l.Model.AwaitInput(later).Messages, func(m stub.Message) bool {
		return m.Role == stub.RoleUser && strings.Contains(m.Text, earlier)
	})
}
