package stub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// Entry is a request in the journal. It is recorded on arrival, before any gate.
type Entry struct {
	Request
	Dialect string `json:"dialect"`
	Path    string `json:"path"`
	// Header holds the agent's key, so it is never served or written.
	Header http.Header     `json:"-"`
	Body   json.RawMessage `json:"body"`
	// Rule and Step, from 0, name the reply. Unmatched says that the script had none.
	Rule      string `json:"rule,omitempty"`
	Step      int    `json:"step"`
	Unmatched bool   `json:"unmatched,omitempty"`
}

// String is one line for a person who wonders why a reply was chosen.
func (e Entry) String() string {
	outcome := fmt.Sprintf("%s, reply %d", e.Rule, e.Step+1)
	switch {
	case e.Rule == "" && e.Aside:
		outcome = "aside"
	case e.Rule == "":
		outcome = "NO RULE"
	case e.Unmatched:
		outcome += " IS MISSING"
	}
	return fmt.Sprintf("%s: model %q, first %.60q, input %.200q", outcome, e.Model, e.First(), e.Input())
}

// Journal returns the requests so far, oldest first.
func (m *Model) Journal() []Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.journal)
}

// Wait returns the first request, past or future, that match accepts.
func (m *Model) Wait(ctx context.Context, match func(Entry) bool) (Entry, error) {
	for seen := 0; ; {
		m.mu.Lock()
		fresh, appended := m.journal[seen:], m.appended
		m.mu.Unlock()
		if i := slices.IndexFunc(fresh, match); i >= 0 {
			return fresh[i], nil
		}
		seen += len(fresh)
		select {
		case <-appended:
		case <-ctx.Done():
			return Entry{}, fmt.Errorf("none of %d requests matched: %w", seen, ctx.Err())
		}
	}
}

// JournalTo also writes each further entry to w, as a line of JSON.
func (m *Model) JournalTo(w io.Writer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log = w
}

func (m *Model) record(e Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log != nil {
		_ = json.NewEncoder(m.log).Encode(e) // the copy in memory is still served
	}
	m.journal = append(m.journal, e)
	close(m.appended)
	m.appended = make(chan struct{})
}
