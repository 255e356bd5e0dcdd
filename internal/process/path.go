package process

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// loginTimeout is how long a shell's start-up files may take.
const loginTimeout = 5 * time.Second

// LoginPath returns the PATH that the user has in a terminal, by asking the SHELL of env as an interactive login shell.
// A shell that has not answered after five seconds, or when ctx is done, is killed with all that it started. After an
// answer only the shell's own process group is: a daemon of the user's, such as ssh-agent, stays.
func LoginPath(ctx context.Context, env []string) (string, error) {
	shell := "/bin/sh"
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "SHELL="); ok && value != "" {
			shell = value
		}
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()

	// The label tells the answer from banners. An inner sh prints it, because shells differ in how they spell PATH.
	label := rand.Text()
	cmd := exec.Command(shell, "-i", "-l", "-c", `/bin/sh -c 'printf "\n%s%s\n" `+label+` "$PATH"'`)
	cmd.Env = append([]string{}, env...)
	isolate(cmd, label)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", fmt.Errorf("cannot start the login shell: %w; check SHELL", err)
	}
	defer func() { _ = cmd.Wait() }()
	defer func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }()
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()

	for lines := bufio.NewReaderSize(stdout, 128<<10); ; {
		line, err := lines.ReadSlice('\n')
		if path, ok := strings.CutPrefix(string(line), label); ok && err == nil {
			return strings.TrimSuffix(path, "\n"), nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break
		}
	}
	late := ctx.Err()
	cancel() // no grace: an interactive shell ignores SIGTERM
	_ = (&family{mark: label, leader: cmd.Process.Pid, known: map[identity]bool{}}).end(ctx)
	if late != nil {
		return "", fmt.Errorf("%s did not tell its PATH in time (%w); look for a command that waits in its start-up files", shell, late)
	}
	return "", fmt.Errorf("%s exited without telling its PATH; look for an exit or exec in its start-up files", shell)
}

// LookPath finds a program as exec.LookPath does, but on the given path. Relative folders on it are passed over, so
// that a project's files cannot stand in for a program.
func LookPath(name, path string) (string, error) {
	if strings.ContainsRune(name, os.PathSeparator) {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%w (PATH is %s)", &exec.Error{Name: name, Err: exec.ErrNotFound}, path)
}
