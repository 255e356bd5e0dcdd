package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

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

// Freeze copies a plan and what it uses from its folder: each file that it names, each folder that it names with a
// slash, and so on for what those name. The rest stays out, because a plan may lie among anything, and the copy is
// published with the bundle.
func Freeze(planPath string) (Folder, error) {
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
	size := int64(0)
	for queue := []string{f.Plan}; len(queue) > 0; queue = queue[1:] {
		for i, entry := range entries {
			if entry == nil || !names(f.Files[queue[0]], entry) {
				continue
			}
			entries[i] = nil
			err := fs.WalkDir(os.DirFS(dir), entry.Name(), func(name string, d fs.DirEntry, err error) error {
				switch {
				case err != nil:
					return err
				case d.IsDir() && (d.Name() == "node_modules" || d.Name()[0] == '.'):
					return fs.SkipDir
				case !d.Type().IsRegular() || d.Name()[0] == '.':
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
