package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/terminal"
)

const (
	maxTerminals = 64
	maxCells     = 1000
)

type deskTerminal struct {
	*terminal.Terminal
	about api.Terminal
}

func (t *deskTerminal) describeLocked() api.Terminal {
	about := t.about
	about.ExitCode = t.ExitCode()
	return about
}

// live reports whether a terminal's program is running.
func (d *desk) live() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.ContainsFunc(d.terminals, func(t *deskTerminal) bool { return t.ExitCode() == nil })
}

// closeThread ends a thread's terminals, and returns when their processes are gone.
func (d *desk) closeThread(thread string) {
	d.close(func(t *deskTerminal) bool { return t.about.ThreadID == thread })
}

// close lists a terminal until it has gone, so that its script cannot start again while it still holds its port.
func (d *desk) close(which func(*deskTerminal) bool) {
	var closing sync.WaitGroup
	d.mu.Lock()
	for _, t := range d.terminals {
		if which(t) {
			closing.Go(func() {
				t.Close()
				d.mu.Lock()
				defer d.mu.Unlock()
				d.terminals = slices.DeleteFunc(d.terminals, func(other *deskTerminal) bool { return other == t })
			})
		}
	}
	d.mu.Unlock()
	closing.Wait()
}

// scripts returns a workspace's scripts, with an error if they may not run.
func (r *runner) scripts(w api.Workspace) (map[string]string, error) {
	file, err := loadProject(w)
	if err != nil {
		return nil, api.Errorf(http.StatusConflict, "%v", err)
	}
	if len(file.Scripts) > 0 && !r.trusted(w, w.Loan, file) {
		err = api.Errorf(http.StatusConflict, "%s is not trusted yet; read it, and run `drover trust` in %s", project.Path, w.Cwd)
	}
	return file.Scripts, err
}

func (r *runner) listTerminals(thread string, w api.Workspace) api.TerminalList {
	list := api.TerminalList{Terminals: []api.Terminal{}, Scripts: []api.Script{}}
	scripts, err := r.scripts(w)
	if err != nil {
		list.Problem = err.Error()
	}
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		list.Scripts = append(list.Scripts, api.Script{Name: name, Command: scripts[name]})
	}
	r.desk.mu.Lock()
	defer r.desk.mu.Unlock()
	for _, t := range r.desk.terminals {
		if t.about.ThreadID == thread {
			list.Terminals = append(list.Terminals, t.describeLocked())
		}
	}
	return list
}

// terminalCommand returns the user's shell, or the script that is named.
func (r *runner) terminalCommand(w api.Workspace, script string) (*exec.Cmd, error) {
	cmd := exec.Command(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-l")
	cmd.Dir = w.Cwd
	if script != "" {
		scripts, err := r.scripts(w)
		if err != nil {
			return nil, err
		}
		if scripts[script] == "" {
			return nil, api.Errorf(http.StatusNotFound, "there is no script %.60q; add it under scripts in %s, or choose from [%s]",
				script, project.Path, strings.Join(slices.Sorted(maps.Keys(scripts)), ", "))
		}
		cmd = exec.Command("/bin/sh", "-c", scripts[script])
		cmd.Dir = cmp.Or(w.Worktree, w.Repository())
	}
	if !exists(cmd.Dir) {
		return nil, api.Errorf(http.StatusConflict, "there is no folder %s; the thread's next message brings a worktree back", cmd.Dir)
	}
	more := map[string]string{"TERM": "xterm-256color", "COLORTERM": "truecolor", "PWD": cmd.Dir, "DROVER_PROJECT": w.Repository()}
	if w.Port != 0 {
		more["PORT"], more["DROVER_PORT"] = fmt.Sprint(w.Port), fmt.Sprint(w.Port)
	}
	// These describe the terminal that Drover was started from.
	cmd.Env = slices.DeleteFunc(r.agents.environ(more), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"COLUMNS", "LINES", "TMUX", "TMUX_PANE", "STY", "TERM_PROGRAM", "TERM_SESSION_ID"}, name)
	})
	return cmd, nil
}

func sizeOf(size api.TerminalSize) (cols, rows int) {
	return min(max(cmp.Or(size.Cols, 80), 1), maxCells), min(max(cmp.Or(size.Rows, 24), 1), maxCells)
}

func (r *runner) openTerminal(thread string, w api.Workspace, open *link.OpenTerminal) (api.Terminal, error) {
	d := &r.desk
	d.mu.Lock()
	defer d.mu.Unlock()
	sameScript := func(t *deskTerminal) bool {
		return t.about.ThreadID == thread && open.Script != "" && t.about.Script == open.Script
	}
	for _, t := range d.terminals {
		if t.about.ThreadID == thread && t.about.ID == open.ID || sameScript(t) && t.ExitCode() == nil {
			return t.describeLocked(), nil
		}
	}
	cmd, err := r.terminalCommand(w, open.Script)
	if err != nil {
		return api.Terminal{}, err
	}
	if d.terminals = slices.DeleteFunc(d.terminals, sameScript); len(d.terminals) >= maxTerminals {
		ended := slices.IndexFunc(d.terminals, func(t *deskTerminal) bool { return t.ExitCode() != nil })
		if ended < 0 {
			return api.Terminal{}, api.Errorf(http.StatusConflict, "the limit is %d terminals; close one first", maxTerminals)
		}
		d.terminals = slices.Delete(d.terminals, ended, ended+1)
	}
	t := &deskTerminal{about: api.Terminal{
		ID: open.ID, ThreadID: thread, Title: cmp.Or(open.Script, filepath.Base(cmd.Path)), Script: open.Script, Port: w.Port, CreatedAt: time.Now(),
	}}
	t.about.Cols, t.about.Rows = sizeOf(open.TerminalSize)
	if t.Terminal, err = terminal.Start(r.keeper, cmd, t.about.Cols, t.about.Rows); err != nil {
		return api.Terminal{}, err
	}
	d.terminals = append(d.terminals, t)
	return t.about, nil
}

func (d *desk) find(thread, id string) (*deskTerminal, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.terminals {
		if t.about.ThreadID == thread && t.about.ID == id {
			return t, nil
		}
	}
	return nil, api.Errorf(http.StatusNotFound, "there is no terminal %.40q; it was closed, or has ended with its runner", id)
}

func (d *desk) use(ctx context.Context, thread string, use *link.UseTerminal) (api.Terminal, error) {
	t, err := d.find(thread, use.ID)
	if err != nil {
		return api.Terminal{}, err
	}
	// Typing and resizing fail only once the program has gone, which the reply and the output tell.
	if len(use.Input) > 0 {
		_ = t.Type(ctx, use.Input)
	}
	if use.Close {
		d.close(func(other *deskTerminal) bool { return other == t })
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if use.Size != nil {
		t.about.Cols, t.about.Rows = sizeOf(*use.Size)
		_ = t.Resize(t.about.Cols, t.about.Rows)
	}
	return t.describeLocked(), nil
}

func (d *desk) output(ctx context.Context, thread string, want *link.TerminalOutput) (output link.Output, err error) {
	t, err := d.find(thread, want.ID)
	if err == nil && want.Wait {
		err = t.Await(ctx, want.Offset)
	}
	if err == nil {
		output.Offset, output.Data, output.ExitCode = t.Output(want.Offset)
	}
	return output, err
}
