package config

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
)

func linkedConfig(t *testing.T, text string) (f *File, target string) {
	dir := t.TempDir()
	target = filepath.Join(dir, "dotfile")
	os.WriteFile(target, []byte(text), 0o640)
	os.Symlink(target, filepath.Join(dir, "config.yaml"))
	return Open(filepath.Join(dir, "config.yaml")), target
}

func TestSetChangesOneKey(t *testing.T) {
	const before = "# mine\r\nfuture: 1\r\nagents:\r\n  claude:\r\n    customModels:\r\n      - opus # the big one\r\n      - old\r\n"
	f, target := linkedConfig(t, before)
	// As the app sends them back: in the long form.
	models := []any{map[string]any{"slug": "opus"}, map[string]any{"slug": "x", "name": "X"}}
	equal(t, f.Set([]string{"agents", "claude", "customModels"}, models), nil)
	equal(t, f.Set([]string{"keybindings", "palette"}, "mod+p"), nil)
	want := strings.Replace(before, "old", "{slug: x, name: X}", 1) + "keybindings:\r\n  palette: mod+p\r\n"
	equal(t, string(must(os.ReadFile(target))), want)
	file := must(f.Describe())
	equal(t, file.Values.Agents["claude"].CustomModels, []api.CustomModel{{Slug: "opus"}, {Slug: "x", Name: "X"}})
	equal(t, []any{file.Values.Keybindings["palette"], file.Values.IdleTimeout, len(file.Warnings)}, []any{"mod+p", "10m", 1})

	for key, says := range map[string]string{"defaultMode": "must be one of", "defaultMod": "did you mean", "defaultAgent": "there is no agent"} {
		if err := f.Set([]string{key}, "other"); !api.HasStatus(err, http.StatusUnprocessableEntity) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", key, err)
		}
	}
	equal(t, string(must(os.ReadFile(target))), want)
}

func TestTheFirstAgentsKeyKeepsTheOtherAgents(t *testing.T) {
	f, _ := linkedConfig(t, "defaultAgent: opencode\n")
	equal(t, f.Set([]string{"agents", "codex", "customModels"}, []any{"x"}, "claude", "codex", "gemini"), nil)
	var got []string
	for _, agent := range must(f.Get()).Agents {
		got = append(got, strings.Join(agent.Command, " "))
	}
	equal(t, got, []string{"claude", "codex", "opencode", "gemini --acp"})
}

func TestSaveTakesOnlyRightTextOverWhatWasRead(t *testing.T) {
	f, target := linkedConfig(t, "maxAgents: many\n")
	read := must(f.Describe())
	equal(t, strings.Contains(read.Error, "config.yaml:1:"), true)
	equal(t, api.HasStatus(f.Save(api.ConfigText{Text: "maxAgents: -1\n", Version: read.Version}), http.StatusUnprocessableEntity), true)
	equal(t, f.Save(api.ConfigText{Text: "maxAgents: 2\n", Version: read.Version}), nil)
	equal(t, api.HasStatus(f.Save(api.ConfigText{Text: "maxAgents: 3\n", Version: read.Version}), http.StatusConflict), true)
	equal(t, string(must(os.ReadFile(target))), "maxAgents: 2\n")
}

func TestSaveKeepsLineEndings(t *testing.T) {
	f, target := linkedConfig(t, "\ufeff# a\r\nmaxAgents: 1\r\n")
	equal(t, f.Save(api.ConfigText{Text: "\ufeff# a\nmaxAgents: 2\n", Version: must(f.Describe()).Version}), nil) // as a text area gives it
	equal(t, string(must(os.ReadFile(target))), "\ufeff# a\r\nmaxAgents: 2\r\n")
}

// An error in the config fails runs, whose errors a read-only device sees.
func TestErrorsQuoteNoSecret(t *testing.T) {
	for _, entry := range []string{"env: KEY=hunter2", "env: [KEY=hunter2]", "env: {KEY: *hunter2}", "env: {KEY: !hunter2 x}", "env: {KEY=hunter2: [x]}", "command: x --key hunter2"} {
		if _, err := parse("c", []byte("agents:\n  claude:\n    "+entry)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", entry, err)
		}
	}
}
