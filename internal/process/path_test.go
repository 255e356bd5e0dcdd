package process

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// homeWith returns the environment of a user whose interactive shells run rc.
func homeWith(t *testing.T, rc string) (home string, env []string) {
	home = t.TempDir()
	os.WriteFile(filepath.Join(home, ".bash_profile"), []byte("case $- in *i*) . ~/.bashrc;; esac\n"), 0o600)
	os.WriteFile(filepath.Join(home, ".bashrc"), []byte(rc), 0o600)
	return home, []string{"HOME=" + home, "SHELL=/bin/bash", "PATH=/usr/bin:/bin"}
}

func TestF10LoginPathIgnoresBanners(t *testing.T) {
	t.Parallel()
	_, env := homeWith(t, `echo PATH=/wrong; head -c 300000 /dev/zero; trap 'echo bye' EXIT; read answer
		sleep 60 & export PATH="/my tools/100%:/usr/bin:/bin"`)
	if path, err := LoginPath(t.Context(), env); path != "/my tools/100%:/usr/bin:/bin" || err != nil {
		t.Errorf("got %q, %v", path, err)
	}
}

func TestF10LoginPathKillsAHangingShell(t *testing.T) {
	t.Parallel()
	home, env := homeWith(t, `sh -c 'echo $$ >~/pid; exec sleep 60'`)
	syscall.Mkfifo(filepath.Join(home, "pid"), 0o600)
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error)
	go func() {
		_, err := LoginPath(ctx, env)
		failed <- err
	}()
	pid := readPID(t, strings.NewReader(string(must(os.ReadFile(filepath.Join(home, "pid"))))))
	cancel()
	if err := <-failed; !errors.Is(err, context.Canceled) || alive(pid) {
		t.Errorf("got %v; the hanging command is alive: %v", err, alive(pid))
	}
}

func TestLoginPathErrors(t *testing.T) {
	t.Parallel()
	_, env := homeWith(t, "exit 1")
	for want, env := range map[string][]string{"exited without": env, "check SHELL": {"SHELL=/no/such/shell"}} {
		if _, err := LoginPath(t.Context(), env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLookPath(t *testing.T) {
	plain, runnable := t.TempDir(), t.TempDir()
	tool := filepath.Join(runnable, "tool")
	os.WriteFile(filepath.Join(plain, "tool"), nil, 0o600)
	os.WriteFile(tool, nil, 0o700)
	t.Chdir(runnable)
	for _, name := range []string{"tool", tool} {
		if found, err := LookPath(name, plain+":"+runnable); found != tool || err != nil {
			t.Errorf("%s: got %q, %v", name, found, err)
		}
	}
	if _, err := LookPath("tool", ":.:"+plain); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), plain) {
		t.Errorf("got %v, want not found with the PATH", err)
	}
}
