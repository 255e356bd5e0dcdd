// Package machines_test runs a hub with runners that have joined it, each with a home of its own.
package machines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

func TestMain(m *testing.M) { rig.Namespaces(m) }

func git(r *rig.Rig, args ...string) string {
	r.T.Helper()
	return strings.TrimSpace(testkit.Git(r.T, r.Repo, args...))
}

// file returns a file's text, or "" if there is none.
func file(parts ...string) string {
	raw, _ := os.ReadFile(filepath.Join(parts...))
	return string(raw)
}
