package testkit

import (
	"fmt"
	"testing"
)

const (
	// CodexModel is the model that Codex is set to use. It is not in Codex's own list.
	CodexModel = "stub-model"
	// CodexWindow is the 95% of that model's 128000 tokens that Codex reports.
	CodexWindow = 121600
)

const codexConfig = `model = %q
model_provider = "stub"
model_context_window = 128000
check_for_update_on_startup = false
suppress_unstable_features_warning = true
web_search = "disabled"
allow_login_shell = false
tools.update_plan.enabled = true
analytics.enabled = false
feedback.enabled = false

[model_providers.stub]
name = "Stub"
base_url = "%s/v1"
wire_api = "responses"
env_key = "STUB_API_KEY"
request_max_retries = 0
stream_max_retries = 1

[features]
plugins = false
remote_plugin = false
apps = false
api_key_model_discovery = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false
multi_agent_v2 = true
`

// Codex is the pinned Codex, pointed at the stub model at url. Its config ends in the features table.
func Codex(t testing.TB, url string) Agent {
	t.Helper()
	a := Isolated(t, PinnedPath(t, "codex"))
	WriteFiles(t, a.Home, map[string]string{".codex/config.toml": fmt.Sprintf(codexConfig, CodexModel, url)})
	a.Env["STUB_API_KEY"] = FakeKey
	fence(a, url)
	return a
}

// fence makes whatever still tries to leave the machine end at the stub.
func fence(a Agent, url string) {
	a.Env["HTTP_PROXY"], a.Env["HTTPS_PROXY"], a.Env["NO_PROXY"] = url, url, "127.0.0.1,localhost"
}
