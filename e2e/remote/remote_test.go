// Package remote_test uses the real hub as the app and other machines do.
package remote_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
)

const fine = `rules: [{replies: [Fine.]}]`

// browser keeps cookies, and sends what the app does.
type browser struct {
	*rig.Rig
	client      *http.Client
	origin, key string
	landed      string // the path that the link led to
}

func newBrowser(r *rig.Rig, transport http.RoundTripper) *browser {
	jar, _ := cookiejar.New(nil)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &browser{Rig: r, client: &http.Client{Jar: jar, Transport: transport, CheckRedirect: stay}}
}

// signedIn is a browser that has followed a new link.
func signedIn(r *rig.Rig, access api.Access) *browser {
	r.T.Helper()
	link, err := r.API().NewLink(r.Ctx(), api.NewLink{NewDevice: api.NewDevice{Access: access}})
	r.Must(err)
	return newBrowser(r, nil).follow(link.URL)
}

func (b *browser) follow(link string) *browser {
	b.T.Helper()
	address, err := url.Parse(strings.TrimSpace(link))
	b.Must(err)
	b.origin = address.Scheme + "://" + address.Host
	reply := b.fetch("GET", address.RequestURI(), nil)
	rig.Equal(b.T, "the status of "+reply.text, reply.StatusCode, http.StatusSeeOther)
	b.landed, b.key, _ = strings.Cut(reply.Header.Get("Location"), "#key=")
	return b
}

type reply struct {
	*http.Response
	text string
}

// fetch sends a request with more headers, as pairs. An empty value removes one.
func (b *browser) fetch(method, path string, body any, header ...string) reply {
	b.T.Helper()
	var raw []byte
	if body != nil {
		raw, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(b.Ctx(), method, b.origin+path, bytes.NewReader(raw))
	b.Must(err)
	header = append([]string{"Content-Type", "application/json", "Origin", b.origin, "Drover-Key", b.key}, header...)
	for i := 0; i < len(header); i += 2 {
		if request.Header.Set(header[i], header[i+1]); header[i+1] == "" {
			request.Header.Del(header[i])
		}
	}
	response, err := b.client.Do(request)
	b.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	b.Must(err)
	return reply{response, string(text)}
}

// expect calls the API, and returns the reply, which must have the status.
func (b *browser) expect(status int, method, path string, body any, header ...string) string {
	b.T.Helper()
	reply := b.fetch(method, "/api/v1"+path, body, header...)
	if reply.StatusCode != status {
		b.T.Fatalf("%s %s with %q: status %d, want %d\n%.500s", method, path, header, reply.StatusCode, status, reply.text)
	}
	return reply.text
}

func get[T any](b *browser, path string) T {
	b.T.Helper()
	return rig.Decode[T](b.T, b.expect(http.StatusOK, "GET", path, nil))
}

// socket opens a WebSocket at a path that has a query.
func (b *browser) socket(path string) *websocket.Conn {
	b.T.Helper()
	conn, _, err := websocket.Dial(b.Ctx(), b.origin+"/api/v1"+path+"&key="+b.key,
		&websocket.DialOptions{HTTPClient: b.client, HTTPHeader: http.Header{"Origin": {b.origin}}})
	b.Must(err)
	conn.SetReadLimit(-1)
	b.T.Cleanup(func() { conn.CloseNow() })
	return conn
}

// works checks that the app loads, and that a thread can be started and followed.
func (b *browser) works() {
	b.T.Helper()
	rig.Contains(b.T, strings.ToLower(b.fetch("GET", "/", nil).text), "<!doctype html>")
	events := b.socket("/events?after=-1")
	b.expect(http.StatusOK, "POST", "/threads", api.NewThread{Cwd: b.Repo, Here: true})
	_, frame, err := events.Read(b.Ctx())
	b.Must(err)
	rig.Contains(b.T, string(frame), api.EventThreadCreated)
}

// awaitClosed reads until the hub closes the socket.
func awaitClosed(r *rig.Rig, conn *websocket.Conn) {
	r.T.Helper()
	for ctx := r.Ctx(); ; {
		if _, _, err := conn.Read(ctx); err != nil {
			r.Must(ctx.Err())
			return
		}
	}
}

// fake puts a shell script first on the user's PATH.
func fake(r *rig.Rig, name, script string) string {
	dir := filepath.Join(r.Home, "fakes")
	r.Must(os.MkdirAll(dir, 0o700))
	// Another process writes it: a descriptor of ours could be inherited by a parallel test's child, and make it busy.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, filepath.Join(dir, name))
	write.Stdin = strings.NewReader("#!/bin/sh\n" + script + "\n")
	r.Must(write.Run())
	if !strings.HasPrefix(r.Env["PATH"], dir) {
		r.Env["PATH"] = dir + ":" + r.Env["PATH"]
	}
	return filepath.Join(dir, name)
}

// noted returns what fakes have written to a file in the user's home.
func noted(r *rig.Rig, name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Home, name))
	return strings.TrimSpace(string(text))
}

func freeAddress(r *rig.Rig) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	defer listener.Close()
	return listener.Addr().String()
}
