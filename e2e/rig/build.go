package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/drover-dev/drover/internal/testkit"
)

// Binary is the path of drover, built from this checkout. It has the race detector if the test has.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build shares one binary between packages, since go build leaves one that is up to date alone.
var build = sync.OnceValues(func() (string, error) {
	dir, args := filepath.Join(testkit.Root(), "bin", "e2e"), []string{"build", "-buildvcs=false", "-ldflags=-w"}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		dir, args = dir+"-race", append(args, "-race")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(dir, "drover")
	cmd := exec.Command("go", append(args, "-o", path, "./cmd/drover")...)
	cmd.Dir = testkit.Root()
	if said, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build drover: %w\n%s", err, said)
	}
	return path, nil
})
