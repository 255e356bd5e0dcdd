package plan

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// Limits on a plan's drivers.
const (
	maxFiles = 1000
	maxBytes = 32 << 20
)

// Folder is a frozen copy of a plan and its drivers.
type Folder struct {
	Plan       string            `json:"plan"` // the plan's name in Files
	Executable []string          `json:"executable,omitempty"`
	Files      map[string][]byte `json:"-"` // by path, with slashes
}

// Freeze copies a plan's folder, but for hidden files and secrets. The copy is published with the bundle, so where the
// plan has no use for $PLAN_DIR or lies among other things, it has only the files that the plan names, and so on for
// what those name.
func Freeze(planPath string) (Folder, error) {
	if !shared(filepath.Dir(planPath)) {
		if f, err := freeze(planPath, true); err == nil {
			return f, nil
		}
	}
	return freeze(planPath, false)
}

// shared reports whether a folder is for more than a plan: a checkout, one that holds a checkout or a private
// folder, a temporary or home folder, or one such as Downloads.
func shared(dir string) bool {
	home, _ := os.UserHomeDir()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		_, noCheckout := os.Stat(filepath.Join(dir, entry.Name(), ".git"))
		if info, err := entry.Info(); entry.Name() == ".git" || noCheckout == nil || err == nil && info.IsDir() && info.Mode()&0o077 == 0 {
			return true
		}
	}
	return slices.ContainsFunc([][2]string{{dir, os.TempDir()}, {dir, "/tmp"}, {dir, home}, {filepath.Dir(dir), home}}, func(pair [2]string) bool {
		resolved, _ := filepath.EvalSymlinks(pair[1])
		return pair[0] == resolved
	})
}

func freeze(planPath string, whole bool) (Folder, error) {
	text, err := yamlfile.Read(planPath)
	if err != nil {
		return Folder{}, err
	}
	dir := filepath.Dir(planPath)
	f := Folder{Plan: filepath.Base(planPath), Files: map[string][]byte{filepath.Base(planPath): text}}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Folder{}, err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == f.Plan })
	size, whole := int64(0), whole && bytes.Contains(text, []byte("PLAN_DIR"))
	for queue := []string{f.Plan}; len(queue) > 0; queue = queue[1:] {
		for i, entry := range entries {
			if entry == nil || !whole && !names(f.Files[queue[0]], entry) {
				continue
			}
			entries[i] = nil
			err := fs.WalkDir(os.DirFS(dir), entry.Name(), func(name string, d fs.DirEntry, err error) error {
				switch {
				case err != nil:
					return err
				case d.IsDir() && (d.Name() == "node_modules" || d.Name()[0] == '.' || isBundle(filepath.Join(dir, name))):
					return fs.SkipDir
				case !d.Type().IsRegular() || d.Name()[0] == '.' || project.MayBeSecret(name):
					return nil
				}
				info, err := d.Info()
				if err != nil {
					return err
				}
				if size += info.Size(); size > maxBytes || len(f.Files) >= maxFiles {
					return fmt.Errorf("%s: the plan's drivers may have %d files and %d MiB; give the plan a folder of its own", filepath.Join(dir, name), maxFiles, maxBytes>>20)
				}
				if info.Mode()&0o100 != 0 {
					f.Executable = append(f.Executable, name)
				}
				queue = append(queue, name)
				f.Files[name], err = os.ReadFile(filepath.Join(dir, name))
				return err
			})
			if err != nil {
				return Folder{}, err
			}
		}
	}
	return f, nil
}

func isBundle(dir string) bool {
	_, manifest := os.Stat(filepath.Join(dir, "manifest.json"))
	_, evidence := os.Stat(filepath.Join(dir, "evidence.json"))
	return manifest == nil && evidence == nil
}

// Runs reports whether the plan or a driver takes a file, or the folder that it is in, from the frozen copy.
func (f Folder) Runs(file string) bool {
	first, _, _ := strings.Cut(file, "/")
	use := regexp.MustCompile(`(PLAN_DIR\}?"?/|stub: *['"]?)` + regexp.QuoteMeta(strings.ToValidUTF8(first, "?")) + `\b`)
	return slices.ContainsFunc(slices.Collect(maps.Values(f.Files)), use.Match)
}

// names reports whether a text uses an entry of the plan's folder.
func names(text []byte, entry fs.DirEntry) bool {
	name := regexp.QuoteMeta(strings.ToValidUTF8(entry.Name(), "?"))
	stem := strings.TrimSuffix(name, regexp.QuoteMeta(path.Ext(entry.Name())))
	const beside = `(PLAN_DIR\}?"?/|\)"?/|['"]\./|stub: *['"]?)`
	pattern := beside + name + `\b`
	if !entry.IsDir() {
		// Also by its bare name, or as a module or a case is named, without its ending.
		pattern += `|(^|[^\w./-])` + name + `\b|(['"]\./|import |from )` + stem + `\b|: *` + stem + ` *[,}\r\n]`
	}
	matched, _ := regexp.Match(pattern, text)
	return matched
}

func (f Folder) has(name string) bool {
	name = path.Clean(name)
	for file := range f.Files {
		if file == name || strings.HasPrefix(file, name+"/") {
			return true
		}
	}
	return name == "."
}

// Write puts the files into dir.
func (f Folder) Write(dir string) error {
	for name, content := range f.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the plan's file %q is outside its folder", name)
		}
		target, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		if slices.Contains(f.Executable, name) {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		// A process that is forked while the file is open for writing would keep it from being run.
		syscall.ForkLock.RLock()
		err := os.WriteFile(target, content, mode)
		syscall.ForkLock.RUnlock()
		if err != nil {
			return err
		}
	}
	return nil
}
