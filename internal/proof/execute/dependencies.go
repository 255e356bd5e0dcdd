package execute

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/proof/evidence"
)

var (
	nodeLocks   = []string{"package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "package.json"}
	pythonLocks = []string{"uv.lock", "poetry.lock", "requirements.txt", "requirements-dev.txt"}
)

func isDependencies(name string) bool {
	return path.Base(name) == "node_modules" || path.Base(name) == ".venv"
}

// findLocks lists the files of either side that say what is to be installed.
func (x *executor) findLocks() []string {
	return slices.DeleteFunc(slices.Clone(x.Change.Paths), func(file string) bool {
		return !slices.Contains(nodeLocks, path.Base(file)) && !slices.Contains(pythonLocks, path.Base(file))
	})
}

// pinned returns what a lock file pins. Of a package.json that is only its dependencies.
func pinned(file string) []byte {
	content, _ := os.ReadFile(file) // one that is missing pins nothing
	if filepath.Base(file) != "package.json" {
		return content
	}
	var manifest struct{ Dependencies, DevDependencies, OptionalDependencies map[string]string }
	_ = json.Unmarshal(content, &manifest)
	content, _ = json.Marshal(manifest)
	return content
}

func (x *executor) locksIn(top string) string {
	hash := sha256.New()
	for _, file := range x.locks {
		fmt.Fprintf(hash, "%x", sha256.Sum256(pinned(filepath.Join(top, file))))
	}
	return string(hash.Sum(nil))
}

// installed returns the user's checkout that has a folder of dependencies in dir, for the same locks as the worktree.
func (x *executor) installed(w *worktree, dir, name string, locks []string) string {
	for _, checkout := range x.checkouts() {
		if _, err := os.Stat(filepath.Join(checkout, dir, name)); err == nil && !slices.ContainsFunc(x.locks, func(file string) bool {
			applies := slices.Contains(locks, path.Base(file)) && (path.Dir(file) == "." || strings.HasPrefix(dir+"/", path.Dir(file)+"/"))
			return applies && !slices.Equal(pinned(filepath.Join(checkout, file)), pinned(filepath.Join(w.dir, file)))
		}) {
			return checkout
		}
	}
	return ""
}

func (x *executor) checkouts() []string {
	return slices.Compact([]string{x.Store.Repo.Top, x.Store.Repo.Project})
}

// reuseDependencies gives a worktree the user's node_modules, where they are for the same locks.
func (x *executor) reuseDependencies(s side) (reused bool, err error) {
	for _, file := range x.locks {
		folder := path.Join(path.Dir(file), "node_modules")
		target := filepath.Join(s.dir, folder)
		_, absent := os.Lstat(target)
		if _, err := os.Stat(filepath.Join(s.dir, file)); err != nil || absent == nil || path.Base(file) != "package.json" ||
			strings.Contains(x.Project.Setup, "npm ci") { // which starts by deleting them
			continue
		}
		checkout := x.installed(s.worktree, path.Dir(file), "node_modules", nodeLocks)
		if checkout == "" {
			continue
		}
		source, err := filepath.EvalSymlinks(filepath.Join(checkout, folder))
		if err != nil {
			return reused, err
		}
		switch links := x.sourceLinks(source); {
		case slices.ContainsFunc(links, func(to string) bool { return !strings.HasPrefix(to+"/", checkout+"/") }):
			x.note(folder + " was not reused, because it links to source outside the checkout.")
			continue
		case len(links) == 0 && !x.hasSetup():
			err = linkEntries(source, target)
		default: // a setup may write there, and a workspace's packages must be this side's
			err = copyTree(source, target, checkout, s.dir)
		}
		if err != nil {
			return reused, err
		}
		reused = true
		x.record(func(r *evidence.Record) { r.Setups = append(r.Setups, evidence.Setup{Tree: s.Tree, Reused: folder}) })
	}
	return reused, nil
}

// sourceLinks returns where those links in a node_modules lead that do not stay among installed packages.
func (x *executor) sourceLinks(root string) []string {
	if known, ok := x.links.Load(root); ok {
		return known.([]string)
	}
	var links []string
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			if to, err := filepath.EvalSymlinks(name); err == nil && !strings.Contains(to, "/node_modules/") {
				links = append(links, to)
			}
		}
		return nil
	})
	x.links.Store(root, links)
	return links
}

// isCache reports whether an entry of node_modules is one that tools write to.
func isCache(name string) bool {
	return name == ".cache" || name == ".tmp" || strings.HasPrefix(name, ".vite")
}

func linkEntries(source, target string) error {
	entries, err := os.ReadDir(source)
	if err == nil {
		err = os.Mkdir(target, 0o755)
	}
	for _, entry := range entries {
		if err == nil && !isCache(entry.Name()) {
			err = os.Symlink(filepath.Join(source, entry.Name()), filepath.Join(target, entry.Name()))
		}
	}
	return err
}

// copyTree copies a folder, and turns its links into the checkout into links into the worktree.
func copyTree(source, target, checkout, top string) error {
	return filepath.WalkDir(source, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		switch copied := target + name[len(source):]; {
		case err != nil:
			return err
		case entry.IsDir() && isCache(entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(copied, 0o755)
		case entry.Type() == fs.ModeSymlink:
			to, _ := filepath.EvalSymlinks(name)
			if rest, ok := strings.CutPrefix(to+"/", source+"/"); ok {
				to = filepath.Join(target, rest)
			} else if rest, ok := strings.CutPrefix(to+"/", checkout+"/"); ok {
				to = filepath.Join(top, rest)
			} else if to == "" { // it leads nowhere
				return nil
			}
			return os.Symlink(to, copied)
		case entry.Type().IsRegular():
			content, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			return os.WriteFile(copied, content, info.Mode().Perm())
		}
		return nil
	})
}

// toolPath is PATH for a command in a folder of the worktree, led by the programs that the project installs.
func (x *executor) toolPath(w *worktree, dir string) string {
	var folders []string
	for ; ; dir = path.Dir(dir) {
		for _, bin := range []string{"node_modules/.bin", ".venv/bin"} {
			if _, err := os.Stat(filepath.Join(w.dir, dir, bin)); err == nil {
				folders = append(folders, filepath.Join(w.dir, dir, bin))
			}
		}
		if checkout := x.installed(w, dir, ".venv", pythonLocks); checkout != "" { // which cannot be moved
			folders = append(folders, filepath.Join(checkout, dir, ".venv", "bin"))
		}
		if dir == "." {
			return "PATH=" + strings.Join(append(folders, x.env.get("PATH")), ":")
		}
	}
}
