package conformance

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/testkit"
)

// shared is one conversation that serves case after case, because a real agent takes seconds of CPU to start.
type shared struct {
	owner  *testing.T
	url    string // of whichever model is current
	model  atomic.Pointer[testkit.Stub]
	lab    *Lab
	thread *Thread
}

// Share returns the subject with a thread for the subtests of t to Borrow, one at a time.
func Share(t *testing.T, s Subject) Subject {
	if s.shared == nil {
		sh := &shared{owner: t}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { sh.model.Load().ServeHTTP(w, r) }))
		t.Cleanup(server.Close)
		sh.url, s.shared = server.URL, sh
	}
	return s
}

// Borrow returns the shared thread, with a script of its own, an empty workspace and Drover's tools as "shared". Only
// the conversation so far is left of earlier cases, and after one that failed not even that.
func Borrow(t *testing.T, s Subject, mode api.Mode, script string) *Thread {
	t.Helper()
	sh := s.shared
	if sh.thread == nil {
		sh.lab = newLab(sh.owner, s, sh.url)
		sh.thread = sh.lab.Thread(mode)
		sh.thread.Tools = sh.lab.ServeTools("shared")[0]
	}
	th, l := sh.thread, *sh.lab
	l.T, l.Model = t, testkit.Model(t, script)
	th.moveTo(&l)
	t.Cleanup(func() {
		if t.Failed() {
			th.Close()
			th.logFacts()
			sh.thread = nil
		}
		th.moveTo(sh.lab)
	})
	if th.working {
		th.Finish()
	}
	sh.model.Store(l.Model)
	files, err := os.ReadDir(l.Cwd)
	l.Must(err)
	for _, file := range files {
		l.Must(os.RemoveAll(filepath.Join(l.Cwd, file.Name())))
	}
	th.reset(mode)
	return th
}

func (th *Thread) moveTo(l *Lab) {
	th.mu.Lock()
	defer th.mu.Unlock()
	th.Lab = l
}
