package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-dev/drover/internal/home"
)

// Trusted reports whether the file's commands may run: it has none, or a person trusted exactly this content in this
// project. The project is its main checkout (git.Repo.Project), so that all its worktrees share the answer.
func Trusted(h home.Home, project string, f File) bool {
	if len(f.Commands()) == 0 {
		return true
	}
	_, err := os.Stat(mark(h, project, f))
	return err == nil
}

// Trust lets the file's commands run in the project. Only a person may ask for it, which is for the caller to check.
func Trust(h home.Home, project string, f File) error {
	if err := h.Create(); err != nil {
		return err
	}
	path := mark(h, project, f)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(project+"\n"), 0o600)
}

// mark is the file whose existence records the trust. The project is part of its name because the same words, such as
// ./setup.sh, run something else in another repository.
func mark(h home.Home, project string, f File) string {
	if resolved, err := filepath.EvalSymlinks(project); err == nil {
		project = resolved
	}
	return h.Path("trusted", fmt.Sprintf("%x", sha256.Sum256(append([]byte(project+"\x00"), f.Content...))))
}
