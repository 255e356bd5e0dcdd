package project

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drover-dev/drover/internal/git"
)

// toolchains say, by the name of a file, how its folder is set up and what that leaves behind.
var toolchains = map[string]struct{ setup, disposable string }{
	"package-lock.json": {"npm ci", "**/node_modules"},
	"pnpm-lock.yaml":    {"pnpm install --frozen-lockfile", "**/node_modules"},
	"yarn.lock":         {"yarn install --frozen-lockfile", "**/node_modules"},
	"bun.lock":          {"bun install --frozen-lockfile", "**/node_modules"},
	"uv.lock":           {"uv sync --frozen", "**/.venv"},
	"poetry.lock":       {"POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "**/.venv"},
	"Gemfile.lock":      {"bundle install", ""},
	"Cargo.toml":        {"", "**/target"},
	"pyproject.toml":    {"", "**/__pycache__"},
}

// Draft returns a project file for the checkout at top, from the files that git knows there.
func Draft(ctx context.Context, top string) ([]byte, error) {
	listing, err := git.Run(ctx, top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	files := slices.Compact(slices.Sorted(strings.SplitSeq(listing, "\x00")))
	var setup, disposable, pages, servers []string
	for _, file := range files {
		folders := strings.Split(path.Dir(file), "/")
		if slices.ContainsFunc(folders, isSample) {
			continue
		}
		tools := toolchains[path.Base(file)]
		if dir, err := syntax.Quote("./"+path.Dir(file), syntax.LangPOSIX); tools.setup != "" && err == nil {
			if path.Dir(file) != "." {
				tools.setup = fmt.Sprintf("(cd %s && %s)", dir, tools.setup)
			}
			setup = append(setup, tools.setup)
		}
		disposable = add(disposable, tools.disposable)
		if ext := path.Ext(file); slices.Contains([]string{".css", ".scss", ".tsx", ".jsx", ".vue", ".svelte"}, ext) {
			pages = add(pages, "**/*"+ext)
		}
		if i := slices.IndexFunc(folders, isServer); i >= 0 {
			servers = add(servers, path.Join(folders[:i+1]...)+"/**")
		}
	}

	var out strings.Builder
	out.WriteString("# How Drover works in this repository. Its commands run only after `drover trust`.\n\n")
	out.WriteString("# Makes a fresh worktree ready for work.\n")
	if len(setup) > 0 {
		fmt.Fprintf(&out, "setup: %q\n", strings.Join(setup, " && "))
	} else {
		out.WriteString("# setup: ./scripts/bootstrap\n")
	}
	if scripts := draftScripts(top, files); len(scripts) > 0 {
		out.WriteString("\nscripts:\n")
		for _, name := range slices.Sorted(maps.Keys(scripts)) {
			fmt.Fprintf(&out, "  %s: %s\n", name, scripts[name])
		}
	}
	fmt.Fprintf(&out, "\n# Ignored paths that archiving a worktree may drop.\ndisposable: %s\n", list(disposable))
	out.WriteString(`
# drover prove finds Go, node --test, Vitest, Jest, pytest and Cargo by itself. Name any other tests here.
# test:
#   - {paths: ["lib/**", "spec/**"], run: 'rspec --format RspecJunitFormatter --out "$JUNIT"'}

# The least evidence that a change needs. A proof reads this from its base, so a change cannot loosen it.
proof:
  strict: false
`)
	if len(pages)+len(servers) > 0 {
		out.WriteString("  require:\n")
	}
	if len(pages) > 0 {
		fmt.Fprintf(&out, "    - {paths: %s, level: runtime, pictures: true}\n", list(pages))
	}
	if len(servers) > 0 {
		fmt.Fprintf(&out, "    - {paths: %s, level: runtime}\n", list(servers))
	}
	return []byte(out.String()), nil
}

func isSample(folder string) bool {
	return slices.Contains([]string{"testdata", "fixtures", "examples", "vendor", "node_modules"}, folder)
}

func isServer(folder string) bool {
	return slices.Contains([]string{"server", "handlers", "routes", "controllers"}, folder)
}

func draftScripts(top string, files []string) map[string]string {
	scripts := map[string]string{}
	for _, tool := range [][2]string{{"go.mod", "go test ./..."}, {"Cargo.toml", "cargo test"}, {"pyproject.toml", "pytest"}} {
		if slices.Contains(files, tool[0]) {
			scripts["test"] = tool[1]
		}
	}
	var manifest struct{ Scripts map[string]string }
	content, _ := os.ReadFile(filepath.Join(top, "package.json"))
	_ = json.Unmarshal(content, &manifest) // a draft does without what it cannot read
	makefile, _ := os.ReadFile(filepath.Join(top, "Makefile"))
	for _, name := range []string{"build", "dev", "lint", "test"} {
		if strings.Contains("\n"+string(makefile), "\n"+name+":") {
			scripts[name] = "make " + name
		} else if manifest.Scripts[name] != "" {
			scripts[name] = "npm run " + name
		}
	}
	return scripts
}

func add(set []string, item string) []string {
	if item == "" || slices.Contains(set, item) {
		return set
	}
	return append(set, item)
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
