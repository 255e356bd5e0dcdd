package runner

import (
	"cmp"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// usualPlaces are where people keep repositories, under their home. Documents and Desktop are not among them, because
// macOS would ask the user for permission.
var usualPlaces = []string{"code", "src", "dev", "projects", "repos", "git", "work", "workspace", "developer", "sites", "ghq", "github", "go"}

// maxLooks bounds the folders that the search for repositories looks into.
const maxLooks = 3000

func isRepository(dir string) bool { return exists(filepath.Join(dir, ".git")) }

// findRepositories returns those directly in a home, and those up to four folders below its usual places.
func findRepositories(home string) (found []string) {
	type place struct {
		dir   string
		depth int
	}
	queue := []place{{home, 0}}
	for looks := 0; looks < len(queue) && looks < maxLooks; looks++ {
		at := queue[looks]
		entries, _ := os.ReadDir(at.dir)
		for _, entry := range entries {
			dir, name := filepath.Join(at.dir, entry.Name()), strings.ToLower(entry.Name())
			switch {
			case entry.Type().IsRegular() || skipped(name):
			case at.depth == 0 && slices.Contains([]string{"desktop", "documents", "downloads", "library"}, name), dir == filepath.Join(home, "go", "pkg"):
			case isRepository(dir):
				found = append(found, dir)
			case at.depth == 0 && slices.Contains(usualPlaces, name), at.depth > 0 && at.depth < 4 && entry.IsDir():
				queue = append(queue, place{dir, at.depth + 1})
			}
		}
	}
	return found
}

// findProjects adds to the projects of threads those of the agents' conversations, and the user's repositories.
func (r *runner) findProjects(known []api.Project) api.ProjectList {
	home, _ := os.UserHomeDir()
	for _, conversation := range r.agents.conversations().Conversations {
		known = append(known, api.Project{Path: conversation.Cwd, Conversations: 1, UpdatedAt: conversation.UpdatedAt})
	}
	for _, dir := range findRepositories(home) {
		if info, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			known = append(known, api.Project{Path: dir, UpdatedAt: info.ModTime()})
		}
	}
	byPath := map[string]api.Project{}
	for _, one := range known {
		path, err := filepath.EvalSymlinks(one.Path)
		if err != nil || !filepath.IsAbs(path) { // it has gone
			continue
		}
		sum, seen := byPath[path]
		if !seen {
			sum = api.Project{Path: path, Name: filepath.Base(path), Git: isRepository(path), UpdatedAt: one.UpdatedAt}
		}
		sum.Threads, sum.Conversations = sum.Threads+one.Threads, sum.Conversations+one.Conversations
		byPath[path] = sum
	}
	projects := slices.AppendSeq([]api.Project{}, maps.Values(byPath))
	use := func(p api.Project) int { return max(2*min(p.Threads, 1), min(p.Conversations, 1)) }
	slices.SortFunc(projects, func(a, b api.Project) int {
		return cmp.Or(use(b)-use(a), b.UpdatedAt.Compare(a.UpdatedAt), strings.Compare(a.Path, b.Path))
	})
	return api.ProjectList{Projects: projects, Home: home}
}

func listFolders(path string) (api.Folder, error) {
	if home, err := os.UserHomeDir(); err == nil && (path == "" || path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + strings.TrimPrefix(path, "~")
	}
	if path = filepath.Clean(path); !filepath.IsAbs(path) {
		return api.Folder{}, api.Errorf(http.StatusBadRequest, "a folder's path must start with / or ~/, unlike %.200q", path)
	}
	dir, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return api.Folder{}, pathError(path, err)
	}
	defer dir.Close()
	folder, err := readFolder(dir, func(entry fs.DirEntry) (api.FolderEntry, bool) {
		described := api.FolderEntry{Name: entry.Name(), Folder: entry.IsDir(), Link: entry.Type() == fs.ModeSymlink}
		if described.Link {
			info, err := os.Stat(filepath.Join(path, entry.Name()))
			described.Folder = err == nil && info.IsDir()
		}
		described.Git = described.Folder && isRepository(filepath.Join(path, entry.Name()))
		return described, described.Folder && entry.Name() != ".git"
	})
	if folder.Path = path; path != "/" {
		folder.Parent = filepath.Dir(path)
	}
	return folder, pathError(path, err)
}
