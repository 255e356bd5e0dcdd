package execute

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/process"
	"github.com/drover-dev/drover/internal/proof/evidence"
)

// maxOutput limits each stream and file of a command.
const maxOutput = 128 << 20

// output is a stream of a running command.
type output struct {
	mu   sync.Mutex // covers the fields below
	text []byte
	over bool
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.over = o.over || len(o.text)+len(p) > maxOutput; !o.over {
		o.text = append(o.text, p...)
	}
	return len(p), nil
}

func (o *output) bytes() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text
}

// running is a command that was started, or could not be.
type running struct {
	record         evidence.Command
	cmd            *exec.Cmd
	process        *process.Process // nil if it did not start
	stdout, stderr output
}

func shell(line string) []string { return []string{"sh", "-c", line} }

func (x *executor) start(dir string, env environment, args []string) *running {
	r := &running{record: evidence.Command{Args: args, Dir: dir, Env: env.recorded(), Started: time.Now().UTC(), Exit: -1}}
	program, err := process.LookPath(args[0], env.get("PATH"))
	if err != nil {
		r.record.Problem = args[0] + " is not installed, or not on PATH"
		return r
	}
	r.cmd = exec.Command(program, args[1:]...)
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = dir, env.all(), &r.stdout, &r.stderr
	if r.process, err = x.Keeper.Start(r.cmd); err != nil {
		r.record.Problem = err.Error()
	}
	return r
}

// finish ends a command and all that it started, and records its output.
func (x *executor) finish(r *running, grace time.Duration) evidence.Command {
	if r.process != nil {
		r.process.Stop(grace)
		state := r.cmd.ProcessState
		r.record.Exit, r.record.Took, r.record.CPU = state.ExitCode(), time.Since(r.record.Started), state.UserTime()+state.SystemTime()
	}
	if r.stdout.over || r.stderr.over {
		r.record.Problem = fmt.Sprintf("it printed more than %d MiB", maxOutput>>20)
	}
	r.record.Stdout, r.record.Stderr = x.keep(r.stdout.bytes(), ".txt"), x.keep(r.stderr.bytes(), ".txt")
	return r.record
}

// run runs a command to its end, or to the limit.
func (x *executor) run(ctx context.Context, dir string, env environment, limit time.Duration, args []string) evidence.Command {
	ctx, cancel := within(ctx, limit)
	defer cancel()
	r := x.start(dir, env, args)
	if r.process != nil {
		select {
		case <-r.process.Done():
		case <-ctx.Done():
			r.record.Problem = context.Cause(ctx).Error()
		}
	}
	return x.finish(r, time.Second)
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it timed out after %s", limit.Round(time.Millisecond)))
}

// keep stores an output as an artifact.
func (x *executor) keep(content []byte, ending string) evidence.Artifact {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.Evidence.Add(x.redactLocked(content), ending)
}

// keepFile stores a file that a command wrote, if it is one: a link could lead to anything of the user's.
func (x *executor) keepFile(path, ending string) evidence.Artifact {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxOutput {
		return ""
	}
	content, _ := os.ReadFile(path) // what cannot be read is missing, and the judge will say so
	return x.keep(content, ending)
}

// sandbox is the folders of one command or attempt. They start empty.
type sandbox struct {
	root string
	env  environment
}

func (s sandbox) path(name string) string { return filepath.Join(s.root, name) }

// inSandbox calls use with a sandbox, and removes it afterwards.
func (x *executor) inSandbox(use func(sandbox) error) error {
	root, err := os.MkdirTemp(x.Work, "")
	if err != nil {
		return err
	}
	defer RemoveAll(root)
	s := sandbox{root: root}
	for _, name := range []string{"home", "tmp", "coverage", "artifacts"} {
		if err := os.Mkdir(s.path(name), 0o700); err != nil {
			return err
		}
	}
	s.env = x.env.with("HOME="+s.path("home"), "TMPDIR="+s.path("tmp"))
	return use(s)
}

// RemoveAll is os.RemoveAll, also for the folders that tools leave read-only.
func RemoveAll(path string) {
	if os.RemoveAll(path) == nil {
		return
	}
	_ = filepath.WalkDir(path, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path) // the next proof to use this folder tries again
}
