package stub

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/stub/scripted"
)

// maxBody is above the largest conversation that a test builds on purpose.
const maxBody = 256 << 20

// Model is the scripted model API, in every dialect at once.
type Model struct {
	rules      []Rule
	conditions []conditions // one for each rule
	routes     *http.ServeMux

	mu       sync.Mutex // covers the fields below
	gates    map[string]*gate
	attempts map[attemptKey]int // only of replies that fail at first
	journal  []Entry
	appended chan struct{} // closed and replaced when the journal grows
	log      io.Writer
}

type attemptKey struct {
	rule, cwd, first, input string
	step                    int
}

// NewModel returns a model that answers from the script. It panics on a
// regexp that does not compile, which Load, Parse and Check report.
func NewModel(script *Script) *Model {
	m := &Model{
		rules:    script.Rules,
		gates:    map[string]*gate{},
		attempts: map[attemptKey]int{},
		appended: make(chan struct{}),
	}
	for _, rule := range script.Rules {
		c, err := rule.compile()
		if err != nil {
			panic(err)
		}
		m.conditions = append(m.conditions, c)
	}
	m.routes = m.newRoutes()
	return m
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	for _, d := range dialects {
		if r.Method == http.MethodPost && d.serves(r.URL.Path) {
			m.reply(w, r, d)
			return
		}
	}
	m.routes.ServeHTTP(w, r)
}

func (m *Model) reply(w http.ResponseWriter, r *http.Request, d dialect) {
	var req *Request
	body, err := io.ReadAll(r.Body)
	if err == nil {
		req, err = d.parse(r, body)
	}
	if err != nil {
		refuse(w, d, HTTPError{Status: http.StatusBadRequest, Message: "stub: cannot read the request: " + err.Error()})
		return
	}
	c := m.choose(req)
	attempt := m.countAttempt(req, c)
	m.record(Entry{Request: *req, Dialect: d.name(), Path: r.URL.Path, Header: r.Header, Body: body,
		Rule: c.rule, Step: c.step, Unmatched: c.unmatched})

	reply := c.reply
	m.hold(r.Context(), reply.Gate, reply.DelayMs)
	if e := reply.Error; e != nil && (e.Times == 0 || attempt <= e.Times) {
		refuse(w, d, *e)
		return
	}
	a := &Answer{ID: rand.Text(), Reasoning: reply.Reasoning}
	for _, t := range reply.Tools {
		calls, err := d.call(req, t)
		if err != nil {
			reply.Chunks = append(reply.Chunks, Chunk{Text: "stub: " + err.Error()})
		}
		for _, call := range calls {
			call.ID = rand.Text()
			a.Calls = append(a.Calls, call)
		}
	}
	a.Text = m.deltas(r.Context(), append([]Chunk{{Text: reply.Text}}, reply.Chunks...), attempt)
	if !reply.NoUsage {
		a.Usage = cmp.Or(reply.Usage, &Usage{Prompt: 100, Completion: 10})
	}
	if r.Header.Get(scripted.CueHeader) != "" {
		a.cue = reply.Agent
	}
	d.write(w, req, a)
}

func refuse(w http.ResponseWriter, d dialect, e HTTPError) {
	for name, value := range e.Headers {
		w.Header().Set(name, value)
	}
	e.Message = cmp.Or(e.Message, fmt.Sprintf("stub: scripted error %d", e.Status))
	sendJSON(w, e.Status, d.refusal(e))
}

// countAttempt says how often, from 1, this conversation has asked for this reply.
func (m *Model) countAttempt(req *Request, c choice) int {
	fails := c.reply.Error != nil
	for _, chunk := range c.reply.Chunks {
		fails = fails || chunk.Cut > 0
	}
	if !fails {
		return 1
	}
	key := attemptKey{c.rule, req.Cwd, req.First(), req.Input(), c.step}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.attempts[key]++
	return m.attempts[key]
}

func (m *Model) deltas(ctx context.Context, chunks []Chunk, attempt int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, c := range chunks {
			m.hold(ctx, c.Gate, 0)
			if attempt <= c.Cut {
				panic(http.ErrAbortHandler)
			}
			for n := range max(c.Repeat, 1) {
				m.hold(ctx, "", c.DelayMs)
				if c.Text != "" && !yield(strings.ReplaceAll(c.Text, "{{n}}", strconv.Itoa(n+1))) {
					return
				}
			}
		}
	}
}

// hold waits for a gate and then a delay. It ends the handler if the client has gone.
func (m *Model) hold(ctx context.Context, gate string, delayMs int) {
	if gate != "" {
		m.pass(ctx, gate)
	}
	if delayMs > 0 {
		select {
		case <-time.After(time.Duration(delayMs) * time.Millisecond):
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
}
