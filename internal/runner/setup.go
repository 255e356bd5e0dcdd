package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/project"
)

// lockFiles tell of dependencies that live in the checkout, and that a new worktree therefore lacks.
var lockFiles = []string{"package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "uv.lock", "poetry.lock", "composer.lock", "mix.lock"}

// loadProject reads a workspace's project file. One that is not yet committed is only in the main checkout.
func loadProject(w api.Workspace) (project.File, error) {
	file, err := project.Load(cmp.Or(w.Worktree, w.Repository()))
	if err == nil && file.Content == nil {
		return project.Load(w.Repository())
	}
	return file, err
}

// setupMark is the file that says that a worktree's setup has succeeded.
func (r *runner) setupMark(w api.Workspace) string {
	return r.home.Path("runner", "setup", worktreeName(w))
}

// foreignMark is the file that says that a worktree may hold a stranger's code, which no setup is run on. It outlasts an
// archive, and passes to the worktrees that are made from that one.
func (r *runner) foreignMark(worktree string) string {
	return r.setupMark(api.Workspace{Worktree: worktree}) + ".foreign"
}

func mark(path string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600))
}

// setUp runs the project's setup in a worktree that has not had it. Only a thread's first run gives hints.
func (t *thread) setUp(ctx context.Context, w api.Workspace, first bool) error {
	if w.Worktree == "" || exists(t.r.setupMark(w)) || exists(t.r.foreignMark(w.Worktree)) {
		return nil
	}
	file, err := loadProject(w)
	hint := ""
	switch {
	case err != nil:
		hint = fmt.Sprintf("No setup was run, because the project file is wrong: %v", err)
	case file.Setup == "":
		if i := slices.IndexFunc(lockFiles, func(name string) bool { return first && exists(filepath.Join(w.Worktree, name)) }); i >= 0 {
			hint = fmt.Sprintf("This worktree has %s, but not the dependencies that it names. `drover init` drafts a setup command that installs them.", lockFiles[i])
		}
	case !t.r.trusted(w, t.id, file):
		hint = fmt.Sprintf("The project's setup was not run, because %s is not trusted. After `drover trust` it runs before the next message.", project.Path)
	default:
		if err := t.runSetup(ctx, w, file.Setup); err != nil {
			return mendable{err}
		}
		_ = mark(t.r.setupMark(w)) // without it, setup merely runs again
	}
	if first && hint != "" {
		t.notice(hint)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (t *thread) runSetup(ctx context.Context, w api.Workspace, command string) error {
	log := t.openOutput("setup", command)
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.Worktree, log, log
	cmd.Env = append(t.r.agents.environ(nil), fmt.Sprint("PORT=", w.Port), fmt.Sprint(agent.PortVariable, "=", w.Port), "DROVER_PROJECT="+w.Repository())
	p, err := t.r.keeper.Start(cmd)
	if err == nil {
		defer context.AfterFunc(ctx, func() { p.Stop(time.Second) })()
		<-p.Done()
		err = p.Err()
	}
	if log.end(err); err == nil {
		return nil
	}
	return fmt.Errorf("the project's setup failed (%w). The message is kept: mend the cause, and run `drover resume %s`. Its output ends:\n%s",
		err, t.id, log.text[max(0, len(log.text)-2000):])
}

// maxOutput is how much of the end of its own commands' output Drover keeps.
const maxOutput = 1 << 20

// output shows something that Drover itself runs as a tool call in the timeline. It is for one goroutine at a time.
type output struct {
	t    *thread
	item api.Item
	text []byte
	sent int
}

func (t *thread) openOutput(tool, title string) *output {
	item := api.Item{ID: api.NewID(), Kind: api.ItemTool, Status: api.ItemRunning, Tool: tool, Action: api.ActionCommand, Title: title}
	t.emit(link.Fact{Item: new(item)})
	return &output{t: t, item: item}
}

func (o *output) Write(p []byte) (int, error) {
	if o.sent += len(p); o.sent <= maxOutput {
		o.t.emit(link.Fact{Delta: &api.Delta{ItemID: o.item.ID, Text: string(p)}})
	}
	if o.text = append(o.text, p...); len(o.text) > 2*maxOutput {
		o.text = append([]byte("…"), o.text[len(o.text)-maxOutput:]...)
	}
	return len(p), nil
}

func (o *output) end(err error) {
	if o.item.Text, o.item.Status = string(o.text), api.ItemCompleted; err != nil {
		o.item.Status = api.ItemFailed
	}
	o.t.emit(link.Fact{Item: &o.item})
}
