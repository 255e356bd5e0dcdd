package remote_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/testkit"
)

type route struct{ method, path string }

func routes(r *rig.Rig) (all []route) {
	description, err := r.API().OpenAPI(r.Ctx())
	r.Must(err)
	for path, methods := range rig.Decode[struct{ Paths map[string]map[string]any }](r.T, description).Paths {
		for method := range methods {
			all = append(all, route{strings.ToUpper(method), path})
		}
	}
	if len(all) < 50 {
		r.T.Fatalf("only %d routes are described", len(all))
	}
	return all
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func TestF36ACookieAloneOrFromAnotherPageIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.Scripted(t, fine)
	r.Env["BROWSER"] = fake(r, "browser", `echo "$1" >"$HOME/opened"`)
	rig.Contains(t, r.Do(), "open in your browser")
	r.Until("the browser has the link", func() bool { return noted(r, "opened") != "" })
	link, _ := url.Parse(noted(r, "opened"))

	b := newBrowser(r, nil)
	b.origin = "http://" + link.Host
	rig.Equal(t, "a prefetch", b.fetch("GET", link.RequestURI(), nil, "Sec-Purpose", "prefetch").StatusCode, http.StatusForbidden)
	b.follow(link.String()).works()
	rig.Equal(t, "the link's second use", b.fetch("GET", link.RequestURI(), nil).StatusCode, http.StatusUnauthorized)

	thread := get[api.ThreadPage](b, "/threads")
	id, key := thread.Threads[0].ID, b.key
	b.follow(r.Do("open", id[:6], "--print"))
	rig.Equal(t, "after a second link", []any{b.landed, b.key, len(get[api.DeviceList](b, "/devices").Devices)}, []any{"/t/" + id, key, 1})

	cookie := b.client.Jar.Cookies(link)[0]
	thief := newBrowser(r, nil)
	thief.origin = b.origin
	for _, route := range routes(r) {
		path, body := placeholder.ReplaceAllString(route.path, id), map[string]string{"text": "x"}
		b.expect(401, route.method, path, body, "Drover-Key", "")
		b.expect(403, route.method, path, body, "Origin", "http://127.0.0.1:1")
		thief.expect(401, route.method, path, body, "Drover-Key", key)
	}
	thief.expect(401, "GET", "/me", nil, "Authorization", "Bearer "+cookie.Value)
	thief.expect(401, "GET", "/me", nil, "Cookie", "__Host-"+cookie.String())
	rig.Equal(t, "the end of the log", get[api.ThreadPage](b, "/threads").Seq, thread.Seq)

	// Guesses meet a limit, which nobody who knows a secret notices.
	for i := 0; thief.fetch("GET", fmt.Sprint("/signin?code=", i), nil).StatusCode != http.StatusTooManyRequests; i++ {
		if i > 1000 {
			t.Fatal("guesses are not limited")
		}
	}
	b.expect(200, "GET", "/me", nil)
	signedIn(r, api.AccessFull).expect(200, "GET", "/me", nil)

	r.Env[home.ThreadVariable] = id
	for _, args := range [][]string{{"open", "--print"}, {"pair"}, {"up", "--tunnel", "cloudflare"}} {
		r.Fails(1, args, "may not")
	}
	delete(r.Env, home.ThreadVariable)
	r.Fails(2, []string{"pair", "--url", "http://drover.test"}, "allowPlainHTTP")
	r.Env["DROVER_URL"], r.Env["DROVER_TOKEN"] = "http://drover.test", "x"
	r.Fails(2, []string{"ls"}, "DROVER_ALLOW_PLAIN_HTTP")
	delete(r.Env, "DROVER_URL")
	delete(r.Env, "DROVER_TOKEN")
}

func TestAReadOnlyDeviceWatchesUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	r := rig.New(t, fine)
	agent := testkit.Scripted(t, r.Model.URL, "--state-dir", t.TempDir()+"/hunter2")
	agent.Env["SECRET"] = "hunter2"
	r.Add("scripted", "claude", agent)
	id := r.Run("hello", api.ModeEdits)
	before := r.Settled(id).Seq
	b := newBrowser(r, nil).follow(r.Do("pair", "--read-only", "--name", "Wall"))

	var open []string
	for _, route := range routes(r) {
		if route.method == "DELETE" && route.path == "/me" {
			continue
		}
		reply := b.fetch(route.method, "/api/v1"+placeholder.ReplaceAllString(route.path, id), nil)
		if reply.StatusCode != http.StatusForbidden {
			open = append(open, route.method+" "+route.path)
		}
		if strings.Contains(reply.text, "hunter2") {
			t.Errorf("%v shows the config: %s", route, reply.text)
		}
	}
	if slices.ContainsFunc(open, regexp.MustCompile(`^[^G]|terminal|files|folders|paths|backup|config|devices|commands`).MatchString) {
		t.Errorf("too much is open: %q", open)
	}
	rig.Equal(t, "what it reads", []any{get[api.Thread](b, "/threads/"+id).Result, r.Thread(id).Seq}, []any{"Fine.", before})

	// Sign-ins outlive the hub.
	program := rig.Decode[api.DeviceToken](t, r.Do("pair", "--token", "--json"))
	r.Crash()
	b.origin = r.Drover.Holder(home.Hub).URL
	full := signedIn(r, api.AccessFull)
	watching, others := b.socket("/events?after=-1"), full.socket("/events?after=-1")
	rig.Contains(t, r.Do("devices"), "Wall", "read", program.ID)
	lost := signedIn(r, api.AccessFull)
	made := rig.Decode[api.DeviceToken](t, lost.expect(200, "POST", "/devices", api.NewDevice{}))
	link := rig.Decode[api.Link](t, lost.expect(200, "POST", "/links", api.NewLink{}, "Authorization", "Bearer "+made.Token))
	paired := newBrowser(r, nil).follow(link.URL)
	paired.expect(200, "GET", "/me", nil)
	r.Do("devices", "rm", get[api.Me](lost, "/me").Device.ID)
	lost.expect(401, "GET", "/me", nil, "Authorization", "Bearer "+made.Token)
	paired.expect(401, "GET", "/me", nil)
	r.Do("devices", "rm", get[api.Me](b, "/me").Device.ID[:8])
	awaitClosed(r, watching)
	b.expect(401, "GET", "/me", nil)

	terminal := rig.Decode[api.Terminal](t, full.expect(200, "POST", "/threads/"+id+"/terminals", api.NewTerminal{}))
	typing := full.socket("/threads/" + id + "/terminals/" + terminal.ID + "/socket?offset=0")
	owners, _, err := websocket.Dial(r.Ctx(), b.origin+"/api/v1/events", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + r.API().Endpoint().Token}}})
	r.Must(err)
	b.expect(200, "GET", "/me", nil, "Authorization", "Bearer "+program.Token)
	r.Do("token", "--rotate")
	for _, conn := range []*websocket.Conn{others, typing, owners} {
		awaitClosed(r, conn)
	}
	full.expect(401, "GET", "/me", nil)
	b.expect(401, "GET", "/me", nil, "Authorization", "Bearer "+program.Token)
}
