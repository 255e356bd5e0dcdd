package testkit

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// The models that OpenCode is given. The first is its default, and has the efforts low and high.
const (
	OpenCodeModel      = "openrouter/stub/glm" // a window of 128000
	OpenCodeOtherModel = "acme/stub-a"         // a window of 64000
)

// Thrift holds the variables that make OpenCode cheaper in a test. A process that lives for seconds gains nothing from
// an optimizing compiler, parallel garbage collection or an index of files. A benchmark must take them out.
var Thrift = map[string]string{
	"BUN_JSC_useDFGJIT": "0", "BUN_JSC_numberOfGCMarkers": "1",
	"OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER": "1", "OPENCODE_DISABLE_FFF": "1",
}

const opencodeConfig = `{"autoupdate": false, "share": "disabled", "snapshot": false, "lsp": false, "formatter": false,
"enabled_providers": ["openrouter", "acme"], "model": %[3]q, "small_model": %[3]q, "provider": {
"openrouter": {"options": {"baseURL": "%[1]s/api/v1", "apiKey": %[2]q}, "models": {"stub/glm": {
  "limit": {"context": 128000, "output": 4096}, "cost": {"input": 1, "output": 2},
  "modalities": {"input": ["text", "image"], "output": ["text"]},
  "variants": {"low": {"reasoning": {"effort": "low"}}, "high": {"reasoning": {"effort": "high"}}}}}},
"acme": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%[1]s/v1", "apiKey": %[2]q},
  "models": {"stub-a": {"limit": {"context": 64000, "output": 4096}}}}}}`

// OpenCode is the pinned OpenCode 1.x, pointed at the stub model at url.
func OpenCode(t testing.TB, url string) Agent {
	t.Helper()
	return opencode(t, "opencode-ai", url)
}

// OpenCodeACP is that program as an ACP agent, with settings that make it ask about commands.
func OpenCodeACP(t testing.TB, url string) Agent {
	t.Helper()
	a := OpenCode(t, url)
	a.Command = append(a.Command, "acp")
	a.Env["OPENCODE_PERMISSION"] = `{"bash": "ask"}`
	return a
}

// OpenCode2 is the pinned OpenCode 2.x, pointed at the stub model at url.
func OpenCode2(t testing.TB, url string) Agent {
	t.Helper()
	return opencode(t, "@opencode/cli", url)
}

func opencode(t testing.TB, pkg, url string) Agent {
	t.Helper()
	// Both packages name their program opencode, so .bin cannot tell them apart.
	a := Isolated(t, installed(t, pkg+"/bin/opencode.exe"))
	// Without ripgrep on the PATH OpenCode downloads it. Codex brings one.
	must(t, os.Symlink(installed(t, "@openai/codex-*/vendor/*/codex-path/rg"), filepath.Join(a.Home, "bin", "rg")))
	WriteFiles(t, a.Home, map[string]string{
		".config/opencode/opencode.json": fmt.Sprintf(opencodeConfig, url, FakeKey, OpenCodeModel),
		// With these two it does not try to install its plugin package at each start.
		".config/opencode/node_modules/.keep": "",
		".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
	})
	for _, name := range []string{"PURE", "DISABLE_AUTOUPDATE", "DISABLE_MODELS_FETCH", "DISABLE_DEFAULT_PLUGINS",
		"DISABLE_LSP_DOWNLOAD", "DISABLE_SHARE", "DISABLE_CLAUDE_CODE", "DISABLE_EXTERNAL_SKILLS", "DISABLE_FREE_MODELS"} {
		a.Env["OPENCODE_"+name] = "1"
	}
	a.Env["npm_config_offline"] = "true"
	maps.Copy(a.Env, Thrift)
	fence(a, url)
	return a
}

// installed is the full path of the file below node_modules that matches the pattern.
func installed(t testing.TB, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(Root(), "tools", "agents", "node_modules", pattern))
	if len(paths) == 0 {
		t.Fatalf("the pinned %s is not installed; run make test", pattern)
	}
	return paths[0]
}
