package system_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
)

// call sends one request to the hub, or to a full URL, with headers as pairs.
func call(r *rig.Rig, method, target, body string, header ...string) (status int, reply string) {
	r.T.Helper()
	if r.API(); strings.HasPrefix(target, "/") {
		target = r.Drover.Holder(home.Hub).URL + target
	}
	request, err := http.NewRequestWithContext(r.Ctx(), method, target, strings.NewReader(body))
	r.Must(err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	r.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.Must(err)
	return response.StatusCode, string(text)
}

// toolsOf returns the address and the token with which the first scripted agent was told to reach Drover's tools.
func toolsOf(r *rig.Rig) (url, token string) {
	for _, record := range r.Agents["scripted"].Records(r.T) {
		if bearer := regexp.MustCompile(`Bearer (\w+)`).FindSubmatch(record.Frame); bearer != nil {
			return regexp.MustCompile(`http://[\d.:]+/mcp`).FindString(string(record.Frame)), string(bearer[1])
		}
	}
	r.T.Fatal("the agent was given no token")
	return "", ""
}

func TestEveryRouteRefusesEveryOtherCaller(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: [{tools: [{shell: env}]}, Fine.]}]`)
	r.Set("hosts: [proxy.test]")
	id := r.Run("hello", api.ModeFull)
	before := r.Settled(id).Seq
	owner := "Bearer " + r.API().Endpoint().Token
	tools, threadToken := toolsOf(r)
	linkToken, err := r.Drover.LinkToken()
	r.Must(err)
	description, err := r.API().OpenAPI(r.Ctx())
	r.Must(err)
	paths := rig.Decode[struct{ Paths map[string]map[string]any }](t, description).Paths
	paths["/openapi.json"] = map[string]any{"get": nil}
	if len(paths) < 20 {
		t.Fatalf("only %d routes are described", len(paths))
	}
	for path, methods := range paths {
		for method := range methods {
			for _, c := range []struct {
				status int
				names  string
				header []string
			}{
				{401, "drover token", nil},
				{401, "drover token", []string{"Authorization", "Bearer wrong"}},
				{401, "drover token", []string{"Authorization", "Bearer " + threadToken}},
				{401, "drover token", []string{"Authorization", "Bearer " + linkToken}},
				{403, "`hosts`", []string{"Authorization", owner, "Origin", "http://other.test"}},
				{403, "`hosts`", []string{"Authorization", owner, "Origin", "http://other.test", "Host", "other.test"}},
			} {
				target := "/api/v1" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, id)
				if status, reply := call(r, strings.ToUpper(method), target, `{"text":"x"}`, c.header...); status != c.status || !strings.Contains(reply, c.names) {
					t.Errorf("%s %s with %q: %d %s", method, path, c.header, status, reply)
				}
			}
		}
	}
	list := `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	for _, c := range []struct {
		status         int
		method, target string
		header         []string
	}{
		{200, "GET", "/healthz", nil},
		{200, "GET", "/api/v1/status", []string{"Authorization", owner, "Origin", "https://proxy.test", "Host", "proxy.test"}},
		{200, "POST", tools, []string{"Authorization", "Bearer " + threadToken}},
		{401, "POST", tools, nil},
		{401, "POST", tools, []string{"Authorization", owner}},
		{403, "POST", tools, []string{"Authorization", "Bearer " + threadToken, "Origin", "http://other.test"}},
	} {
		if status, reply := call(r, c.method, c.target, list, c.header...); status != c.status {
			t.Errorf("%s with %q: %d %s", c.target, c.header, status, reply)
		}
	}
	rig.Equal(t, "the end of the log", r.Thread(id).Seq, before)

	// The agent printed its environment, and its arguments are recorded.
	seen := r.Do("events") + strings.Join(r.Agents["scripted"].Records(t)[0].Args, " ")
	r.Must(filepath.WalkDir(string(r.Drover), func(path string, entry fs.DirEntry, _ error) error {
		if text, _ := os.ReadFile(path); !entry.IsDir() && entry.Name() != "token" && !strings.HasSuffix(path, ".lock") {
			seen += string(text)
		}
		return nil
	}))
	for _, item := range r.Items(id) {
		if item.Blob != "" {
			body, err := r.API().Blob(r.Ctx(), item.Blob)
			r.Must(err)
			item.Text = string(body)
		}
		seen += item.Text
	}
	rig.Contains(t, seen, home.ThreadVariable+"="+id)
	if strings.Contains(seen, threadToken) || strings.Contains(seen, r.API().Endpoint().Token) {
		t.Error("a token has leaked")
	}
}

func TestAnAgentCannotWidenAModeThroughTheCLI(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, `rules: [{replies: [Fine.]}]`)
	id := r.Run("hello", api.ModeAsk)
	r.Settled(id)
	// A process that serves several threads cannot say which one is calling.
	for _, caller := range []string{id, "shared"} {
		r.Env[home.ThreadVariable] = caller
		r.Fails(1, []string{"send", id, "--mode", "full", "go"}, "may not")
		r.Fails(1, []string{"run", "--mode", "full", "go"}, "may not")
		r.Fails(1, []string{"token"}, "may not")
		if mode := rig.Decode[api.Thread](t, r.Do("run", "--json", "go")).Mode; mode.Wider(api.ModeAsk) {
			t.Errorf("the thread that %s started is in mode %s", caller, mode)
		}
	}
	delete(r.Env, home.ThreadVariable)
}
