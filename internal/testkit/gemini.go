package testkit

import "testing"

// GeminiModel is the model that Gemini CLI is set to use.
const GeminiModel = "gemini-2.5-pro"

const geminiSettings = `{"model": {"name": "` + GeminiModel + `"},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
"tools": {"useRipgrep": false, "shell": {"enableInteractiveShell": false}}}`

// Gemini is the pinned Gemini CLI as an ACP agent, pointed at the stub model at url.
func Gemini(t testing.TB, url string) Agent {
	t.Helper()
	a := Isolated(t, PinnedPath(t, "gemini"), "--acp")
	WriteFiles(t, a.Home, map[string]string{".gemini/settings.json": geminiSettings})
	a.Env["GEMINI_API_KEY"], a.Env["GOOGLE_GEMINI_BASE_URL"] = FakeKey, url
	a.Env["GEMINI_FORCE_FILE_STORAGE"] = "true" // keeps it out of the system's keychain
	a.Env["GEMINI_CLI_NO_RELAUNCH"] = "true"    // one process, not two
	fence(a, url)
	return a
}
