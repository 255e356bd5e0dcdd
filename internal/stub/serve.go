package stub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// JournalEnv names a file to which ServeModel appends the journal.
const JournalEnv = "DROVER_STUB_JOURNAL"

// ServeModel prints the model's URL on a line, and serves the script until ctx is done.
func ServeModel(ctx context.Context, scriptPath, listen string, out io.Writer) error {
	script, err := Load(scriptPath)
	if err != nil {
		return err
	}
	m := NewModel(script)
	if path := os.Getenv(JournalEnv); path != "" {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("open the journal named by %s: %w", JournalEnv, err)
		}
		defer f.Close()
		m.JournalTo(f)
	}
	url, stop, err := m.Listen(listen)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, url)
	<-ctx.Done()
	return stop()
}

// Listen serves the model in the background; an empty address picks a free
// loopback port. stop drops every connection, also those held at a gate.
func (m *Model) Listen(address string) (url string, stop func() error, err error) {
	listener, err := net.Listen("tcp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return "", nil, fmt.Errorf("start the stub model: %w", err)
	}
	server := &http.Server{Handler: m, ReadHeaderTimeout: time.Minute}
	done := make(chan error, 1)
	go func() { done <- server.Serve(listener) }()
	return "http://" + listener.Addr().String(), func() error {
		closeErr := server.Close()
		if err := <-done; !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return closeErr
	}, nil
}

// newRoutes serves everything but replies.
func (m *Model) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages/count_tokens", countTokens)
	mux.HandleFunc("POST /stub/gates/{name}/open", func(_ http.ResponseWriter, r *http.Request) {
		m.Open(r.PathValue("name"))
	})
	mux.HandleFunc("GET /stub/gates/{name}/reached", func(_ http.ResponseWriter, r *http.Request) {
		_ = m.Reached(r.Context(), r.PathValue("name")) // fails only when the client has gone
	})
	mux.HandleFunc("GET /stub/gates/{name}/pass", func(_ http.ResponseWriter, r *http.Request) {
		m.hold(r.Context(), r.PathValue("name"), 0)
	})
	mux.HandleFunc("GET /stub/journal", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, http.StatusOK, append([]Entry{}, m.Journal()...))
	})
	mux.HandleFunc("GET /stub/journal/wait", func(w http.ResponseWriter, r *http.Request) {
		input := r.URL.Query().Get("input")
		if e, err := m.Wait(r.Context(), func(e Entry) bool { return strings.Contains(e.Input(), input) }); err == nil {
			sendJSON(w, http.StatusOK, e)
		}
	})
	return mux
}
