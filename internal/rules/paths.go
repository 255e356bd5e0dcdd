package rules

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// guardedNames are the files and folders that decide what an agent, git or Drover runs next.
var guardedNames = strings.Fields(`.git .gitconfig .drover .claude .claude.json .mcp.json .codex .agents .gemini
	.opencode opencode.json opencode.jsonc .cursor .qwen`)

// guardedPaths are looked up in the workspace and the user's home, since each can be a link to a harmless name.
var guardedPaths = slices.Concat(guardedNames, strings.Fields(`.git/hooks .drover/project.yaml .claude/settings.json
	.claude/settings.local.json .codex/config.toml .gemini/settings.json .config/opencode .config/git`))

// places holds a policy's folders with their links resolved. One that is not set is "", and has nothing inside.
type places struct {
	cwd, workspace, home, user string
	// given is the workspace as the policy spells it.
	given string
}

func (p Policy) places() places {
	user, _ := os.UserHomeDir()
	at := places{cwd: p.Cwd, workspace: folder(p.Workspace), home: folder(p.Home), user: folder(user), given: p.Workspace}
	if at.cwd == "" {
		at.cwd = p.Workspace
	}
	return at
}

func folder(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	resolved, _ := resolve("/", path)
	return resolved
}

// A file is what a path in a call can mean.
type file struct {
	// named is the path made absolute, with links left alone.
	named string
	// real holds where it leads. That can be two places: some programs remove link/.. before they open a path.
	real [2]string
}

func (f file) all(test func(path string) bool) bool { return test(f.real[0]) && test(f.real[1]) }

func (f file) some(test func(path string) bool) bool {
	return test(f.named) || test(f.real[0]) || test(f.real[1])
}

func (at places) locate(path string) (f file, err error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = at.user + path[1:]
	} else if !filepath.IsAbs(path) {
		path = at.cwd + "/" + path
	}
	f.named = filepath.Clean(path)
	if rest, ok := below(at.given, f.named); ok {
		f.named = filepath.Join(at.workspace, rest)
	}
	if f.real[0], err = resolve("/", path); err == nil {
		f.real[1], err = resolve("/", f.named)
	}
	return f, err
}

// resolve follows path from dir as the kernel would. Unlike filepath.EvalSymlinks it goes on through what does not
// exist yet, such as the target of a dangling link.
func resolve(dir, path string) (string, error) {
	if len(path) > 4096 || strings.ContainsRune(path, 0) {
		return "", errors.New("not a usable path")
	}
	for parts, links := strings.Split(path, "/"), 0; len(parts) > 0; {
		next := filepath.Join(dir, parts[0])
		parts = parts[1:]
		target, err := os.Readlink(next)
		if err != nil {
			dir = next
			continue
		}
		if links++; links > 40 {
			return "", errors.New("too many links")
		}
		if filepath.IsAbs(target) {
			dir = "/"
		}
		parts = append(strings.Split(target, "/"), parts...)
	}
	return dir, nil
}

// below returns the part of path that is under dir.
func below(dir, path string) (rest string, ok bool) {
	if dir == "" {
		return path, false
	}
	if rest, ok = strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/"); !ok {
		return path, false
	}
	return strings.TrimSuffix(rest, "/"), true
}

func inside(dir, path string) bool {
	_, ok := below(dir, path)
	return ok
}

// inHome reports whether a path is one of Drover's own. The thread's worktree is in the home too, but is not.
func (at places) inHome(path string) bool {
	worktree := at.workspace != at.home && inside(at.home, at.workspace)
	return inside(fold(at.home), fold(path)) && (!worktree || !inside(at.workspace, path))
}

// guarded returns a test for the paths that no edit reaches without asking.
func (at places) guarded() func(path string) bool {
	var targets []string
	add := func(dir, name string) {
		if target, err := resolve(dir, name); dir != "" && err == nil && !inside(target, at.workspace) {
			targets = append(targets, fold(target))
		}
	}
	for _, name := range guardedPaths {
		add(at.workspace, name)
		add(at.user, name)
	}
	add(at.home, "config.yaml")
	return func(path string) bool {
		rest, _ := below(at.workspace, path)
		return at.inHome(path) ||
			slices.ContainsFunc(strings.Split(fold(rest), "/"), func(name string) bool { return slices.Contains(guardedNames, name) }) ||
			slices.ContainsFunc(targets, func(target string) bool { return inside(target, fold(path)) })
	}
}

// matcher returns a test for the paths that a read or edit rule names, or that are in a folder that it names.
// A deny rule ignores case, and its bare name, such as .env, counts outside the workspace too.
func (at places) matcher(pattern string, deny bool) func(path string) bool {
	dir := at.workspace
	switch {
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
		dir, pattern = at.user, pattern[1:]
	case filepath.IsAbs(pattern):
		dir = "/"
	case !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") && pattern != ".":
		if pattern = "**/" + pattern; deny {
			dir = "/"
		}
	}
	parts := slices.DeleteFunc(strings.Split(pattern, "/"), func(part string) bool { return part == "" || part == "." })
	fixed := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(part, "*") })
	if fixed < 0 {
		fixed = len(parts)
	}
	if dir == "" {
		return func(string) bool { return false }
	}
	start, parts := filepath.Join(parts[:fixed]...), parts[fixed:]
	dirs := []string{filepath.Join(dir, start)}
	// A link in a repository must not widen an allow rule, so there it is not followed.
	if target, err := resolve(dir, start); err == nil && (deny || dir != at.workspace) {
		dirs = append(dirs, target)
	}
	same := func(text string) string { return text }
	if deny {
		same = fold
	}
	return func(path string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool {
			rest, ok := below(same(dir), same(path))
			names := strings.Split(rest, "/")
			wild := func(i int) bool { return parts[i] == "**" }
			takes := func(i, k int) bool { return newGlob(same(parts[i])).match(names[k]) }
			return ok && slices.Contains(covered(len(parts), len(names), wild, takes, never), true)
		})
	}
}
