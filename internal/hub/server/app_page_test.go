package server

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func TestPage(t *testing.T) {
	handler := page(fstest.MapFS{
		"dist/index.html": {Data: []byte("the index")}, "dist/sw.js": {Data: []byte("the worker")},
		"dist/manifest.webmanifest": {Data: []byte("{}")}, "dist/assets/a-1.js": {Data: []byte(strings.Repeat("a;", 5000))},
	})
	for request, want := range map[string][]string{
		"GET /":                     {"200", "the index", "no-cache", "script-src 'self';", "text/html"},
		"GET /t/abc":                {"200", "the index"},
		"GET /index.html":           {"200", "the index"},
		"GET /sw.js":                {"200", "the worker", "no-cache", "javascript"},
		"GET /manifest.webmanifest": {"200", "application/manifest+json"},
		"GET /assets/a-1.js":        {"200", "immutable", "Content-Encoding:[gzip]"},
		"GET /assets/a-0.js":        {"404"},
		"GET /icon.png":             {"404"},
		"POST /threads":             {"404", "/api/v1"},
	} {
		method, path, _ := strings.Cut(request, " ")
		r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		r.Header.Set("Accept-Encoding", "gzip")
		handler.ServeHTTP(w, r)
		for _, part := range want {
			if got := fmt.Sprint(w.Code, w.Header(), w.Body); !strings.Contains(got, part) {
				t.Errorf("%s: no %q in %.500q", request, part, got)
			}
		}
	}
}
