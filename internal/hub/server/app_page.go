package server

import (
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/drover-dev/drover/api"
)

// pagePolicy lets the app load nothing from other hosts, and run no script but its own files. Styles may be inline,
// because the terminal writes its own.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; " +
	"font-src 'self' data:; connect-src 'self'; worker-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; " +
	"frame-ancestors 'none'"

// page serves the app's files from the folder dist, and its index for each of its routes.
func page(files fs.FS) http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Join("dist", path.Clean("/"+r.URL.Path))
		hashed := strings.HasPrefix(name, "dist/assets/")
		info, err := fs.Stat(files, name)
		missing := err != nil || info.IsDir()
		// A script of another version must not be answered with the index.
		isFile := hashed || path.Ext(name) != "" && !strings.Contains(r.Header.Get("Accept"), "text/html")
		if missing && isFile || r.Method != http.MethodGet && r.Method != http.MethodHead {
			writeError(w, api.Errorf(http.StatusNotFound, "there is nothing at %s %.200s; the API is under %s", r.Method, r.URL.Path, prefix))
			return
		}
		if missing {
			name = "dist/index.html"
		}
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Cache-Control", "no-cache")
		if hashed {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		if path.Ext(name) == ".webmanifest" {
			w.Header().Set("Content-Type", "application/manifest+json")
		}
		r.URL.Path = "/" // or /index.html would be redirected, which a service worker cannot cache
		http.ServeFileFS(w, r, files, name)
	}))
}
