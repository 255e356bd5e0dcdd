package runner

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
)

// recent shares an answer that is slow to get between the keystrokes that ask for it. Its zero value is ready for use.
type recent[T any] struct {
	mu      sync.Mutex
	answers map[string]func() (T, error)
}

// get keeps what find returns for a time, and a failure not at all.
func (r *recent[T]) get(key string, keep time.Duration, find func() (T, error)) (T, error) {
	r.mu.Lock()
	if r.answers == nil {
		r.answers = map[string]func() (T, error){}
	}
	answer := r.answers[key]
	if answer == nil {
		answer = sync.OnceValues(func() (T, error) {
			found, err := find()
			forget := func() {
				r.mu.Lock()
				defer r.mu.Unlock()
				delete(r.answers, key)
			}
			if err != nil {
				forget()
			} else {
				time.AfterFunc(keep, forget)
			}
			return found, err
		})
		r.answers[key] = answer
	}
	r.mu.Unlock()
	return answer()
}

// maxWalk bounds the search of a folder that git does not know, which may be a whole home.
const maxWalk = 50_000

func (d *desk) findPaths(ctx context.Context, cwd string, query link.PathQuery) (api.PathList, error) {
	paths, err := d.paths.get(cwd, 3*time.Second, func() ([]string, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second) // the next keystroke wants it too
		defer cancel()
		return allPaths(ctx, cwd)
	})
	return api.PathList{Paths: bestPaths(paths, query)}, err
}

// allPaths lists the files under a folder that git does not ignore, and the folders that hold them.
func allPaths(ctx context.Context, cwd string) (paths []string, err error) {
	if _, err := os.ReadDir(cwd); err != nil {
		return nil, pathError(cwd, err)
	}
	listed, err := git.Run(ctx, cwd, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
	if err != nil || listed == "" {
		return walkPaths(ctx, os.DirFS(cwd)), nil //nolint:nilerr // any folder works
	}
	deleted, _ := git.Run(ctx, cwd, "ls-files", "-z", "--deleted")
	skip := map[string]bool{"": true}
	for name := range strings.SplitSeq(deleted, "\x00") {
		skip[name] = true
	}
	for name := range strings.SplitSeq(listed, "\x00") {
		for end := len(name); !skip[name[:end]]; end = strings.LastIndexByte(name[:end-1], '/') + 1 {
			skip[name[:end]], paths = true, append(paths, name[:end])
		}
	}
	return paths, nil
}

// walkPaths goes a level at a time, so that a bound cuts off what is deepest.
func walkPaths(ctx context.Context, files fs.FS) (paths []string) {
	for queue := []string{""}; len(queue) > 0 && len(paths) < maxWalk && ctx.Err() == nil; queue = queue[1:] {
		entries, _ := fs.ReadDir(files, cmp.Or(strings.TrimSuffix(queue[0], "/"), "."))
		for _, entry := range entries {
			name := queue[0] + entry.Name()
			if entry.IsDir() {
				if name += "/"; !skipped(entry.Name()) {
					queue = append(queue, name)
				}
			}
			paths = append(paths, name)
		}
	}
	return paths
}

// skipped reports whether a folder holds what nobody is looking for.
func skipped(name string) bool { return strings.HasPrefix(name, ".") || name == "node_modules" }

func bestPaths(paths []string, query link.PathQuery) []string {
	type match struct {
		path       string
		rank, cost int
	}
	var matches []match
	text := strings.ToLower(strings.Join(strings.Fields(query.Text), " "))
	for _, path := range paths {
		if rank, spread, ok := rankPath(strings.ToLower(path), text); ok {
			matches = append(matches, match{path, rank, 4*spread + len(path) + 8*strings.Count(path[:len(path)-1], "/")})
		}
	}
	slices.SortFunc(matches, func(a, b match) int {
		if order := cmp.Or(a.rank-b.rank, a.cost-b.cost); order != 0 {
			return order
		}
		return strings.Compare(a.path, b.path)
	})
	best := make([]string, min(len(matches), query.Limit))
	for i := range best {
		best[i] = matches[i].path
	}
	return best
}

// rankPath prefers the start of a name to a part of it, that to a part of the path, and all those to scattered letters.
func rankPath(path, text string) (rank, spread int, ok bool) {
	name := path[strings.LastIndexByte(path[:len(path)-1], '/')+1:]
	switch {
	case strings.HasPrefix(name, text):
		return 0, 0, true
	case strings.Contains(name, text):
		return 1, 0, true
	case strings.Contains(path, text):
		return 2, 0, true
	}
	for i, within := range []string{name, path} {
		if spread, ok := scattered(within, text); ok {
			return 3 + i, spread, true
		}
	}
	return 0, 0, false
}

// scattered finds the letters of text in their order, and says how many others lie between them.
func scattered(within, text string) (spread int, ok bool) {
	for i, letter := range text {
		if letter == ' ' {
			continue
		}
		before, after, found := strings.Cut(within, string(letter))
		if !found {
			return 0, false
		}
		if within = after; i > 0 {
			spread += len(before)
		}
	}
	return spread, true
}
