package process

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
)

func TestProcessIsToldOfItsKeepersDeath(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runner := exec.Command(os.Args[0], "role", "runner", dir, `trap 'echo told; exit' TERM; echo $$; while :; do sleep 1 >&- & wait; done`)
	out := must(runner.StdoutPipe())
	runner.Start()
	defer runner.Wait()
	readPID(t, out)
	runner.Process.Kill()
	if rest := string(must(io.ReadAll(out))); !strings.HasPrefix(rest, "told\n") {
		t.Errorf("got %q", rest)
	}
	keeper(t, dir)
}

func TestKeepAwake(t *testing.T) {
	dir := t.TempDir()
	k := keeper(t, t.TempDir())
	t.Setenv("PATH", dir)
	KeepAwake(k)() // there is no systemd-inhibit yet

	pidFile := filepath.Join(dir, "pid")
	syscall.Mkfifo(pidFile, 0o600)
	os.WriteFile(filepath.Join(dir, "systemd-inhibit"), []byte("#!/bin/sh\necho $$ >"+pidFile+"\nread x\n"), 0o700)
	release := KeepAwake(k)
	pid := readPID(t, strings.NewReader(string(must(os.ReadFile(pidFile)))))
	held := alive(pid)
	if release(); !held || alive(pid) {
		t.Errorf("alive before release: %v, after: %v", held, alive(pid))
	}
}

func TestMemoryLimits(t *testing.T) {
	t.Parallel()
	files := fstest.MapFS{
		"sys/fs/cgroup/a/b/memory.max":               {Data: []byte("max\n")},
		"sys/fs/cgroup/a/memory.max":                 {Data: []byte("500\n")},
		"sys/fs/cgroup/roomy/memory.max":             {Data: []byte("5000\n")},
		"sys/fs/cgroup/memory/memory.limit_in_bytes": {Data: []byte("300\n")},
	}
	for groups, want := range map[string]uint64{"": 1000, "0::/a/b\n": 500, "0::/roomy\n": 1000, "5:cpu:/a\n4:memory:/docker/x\n": 300} {
		files["proc/self/cgroup"] = &fstest.MapFile{Data: []byte(groups)}
		if got := limitMemory(files, 1000); got != want {
			t.Errorf("%q: got %d, want %d", groups, got, want)
		}
	}
	if total := TotalMemory(); total < 64<<20 {
		t.Errorf("this machine is said to have %d bytes", total)
	}
}
