package agent

import (
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"
)

// Diff returns the unified diff of an edit to the file at path, or "" if nothing changed.
func Diff(path, before, after string) string {
	return udiff.Unified(path, path, before, after)
}

// ShortPath names a file for a person: from cwd if it lies below it, and as given otherwise.
func ShortPath(cwd, path string) string {
	if short, err := filepath.Rel(cwd, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
