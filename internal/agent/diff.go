package agent

import (
	"path/filepath"
	"strings"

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

// ShortPaths names several files on one line.
func ShortPaths(cwd string, paths []string) string {
	short := make([]string, len(paths))
	for i, path := range paths {
		short[i] = ShortPath(cwd, path)
	}
	return strings.Join(short, ", ")
}
