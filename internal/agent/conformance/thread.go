package conformance

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/rules"
)

// Thread plays the runner for one conversation, and checks the order of every fact.
// Set its fields before the first prompt, which starts the agent.
type Thread struct {
	*Lab
	ID        string
	Session   agent.Session // nil while no process runs
	Policy    rules.Policy
	Selection api.Selection
	Tools     agent.Tools
	// Resume follows the Session facts.
	Resume link.Session
	// Decide answers each request that comes while the test waits. If it is nil, requests stay open.
	Decide func(api.Request) api.Answer
	// Starts counts its processes.
	Starts int

	policy   atomic.Pointer[rules.Policy] // as of the last prompt
	emitting atomic.Bool
	runs     int
	working  bool // the test has not waited past the Finished of its last prompt
	read     int  // how many facts the test has waited past
	logged   int  // how many a failure need not show

	mu      sync.Mutex // covers the fields below
	facts   Facts
	order   *order
	arrived chan struct{} // closed and replaced with each fact
}

// Thread returns a new conversation in the lab's workspace. It denies every request until Decide is changed.
func (l *Lab) Thread(mode api.Mode) *Thread {
	th := &Thread{Lab: l, ID: rand.Text(), arrived: make(chan struct{})}
	th.reset(mode)
	l.T.Cleanup(func() {
		if th.Close(); l.T.Failed() {
			th.logFacts()
		}
	})
	return th
}

func (th *Thread) reset(mode api.Mode) {
	th.Selection, th.Decide, th.logged = th.Subject.Selection, Always(api.Deny), th.read
	th.Policy = rules.Policy{Mode: mode, Workspace: th.Cwd, Cwd: th.Cwd, Home: th.T.TempDir()}
}

func (th *Thread) logFacts() {
	for th.logged = max(th.logged, len(th.facts)-60); th.logged < len(th.facts); th.logged++ {
		line, _ := json.Marshal(th.facts[th.logged])
		th.T.Logf("fact: %.500s", line)
	}
}

// Always gives every request the same decision.
func Always(decision api.Decision) func(api.Request) api.Answer {
	return func(api.Request) api.Answer { return api.Answer{Decision: decision} }
}

// Apply brings the agent to the thread's mode and selection, in a new process if there is none or it takes one.
func (th *Thread) Apply() error {
	th.T.Helper()
	th.policy.Store(new(th.Policy))
	applied, catalog := th.Compile(th.Selection)
	if th.Session != nil {
		err := th.Session.Apply(th.Context(), th.Policy.Mode, applied)
		if !errors.Is(err, agent.ErrNeedsRestart) {
			return err
		}
		th.Close()
	}
	th.mu.Lock()
	th.order = newOrder(th.owners, th.Tools.Token)
	th.mu.Unlock()
	program := th.Program
	program.Env = append(slices.Clone(program.Env), home.ThreadVariable+"="+th.ID)
	session, err := th.Subject.Driver.Start(th.Context(), agent.Spec{
		Program: program, Thread: th.ID, Cwd: th.Cwd, Resume: th.Resume, Mode: th.Policy.Mode,
		Applied: applied, Catalog: catalog, Tools: th.Tools, Emit: th.emit,
		Judge: func(call agent.Call) agent.Ruling { return th.policy.Load().Judge(call) },
	})
	if err != nil {
		return err
	}
	th.Session = session
	th.Starts++
	return nil
}

func (th *Thread) emit(f link.Fact) {
	overlaps := th.emitting.Swap(true)
	defer th.emitting.Store(false)
	th.mu.Lock()
	defer th.mu.Unlock()
	if overlaps {
		th.T.Error("two calls of Emit overlap")
	}
	if err := th.order.take(f); err != nil {
		th.T.Errorf("fact %d: %v", len(th.facts), err)
	}
	th.facts = append(th.facts, f)
	close(th.arrived)
	th.arrived = make(chan struct{})
}

// Close ends the agent's process. The next prompt resumes the conversation.
func (th *Thread) Close() {
	if th.Session == nil {
		return
	}
	select {
	case <-th.Session.Done():
	default:
		th.Session.Close()
		th.Expect(th.Session.Err() == nil, "after Close, Err is %v", th.Session.Err())
	}
	th.Session.Close()
	select {
	case <-th.Session.Done():
	default:
		th.T.Error("Close returned before Done")
	}
	th.Session, th.working = nil, false
	th.mu.Lock()
	defer th.mu.Unlock()
	th.order.gone = true
	for ; th.read < len(th.facts); th.read++ {
		if session := th.facts[th.read].Session; session != nil {
			th.Resume = *session
		}
	}
}

// Start begins a run, and returns its id.
func (th *Thread) Start(prompt agent.Prompt) string {
	th.T.Helper()
	th.Must(th.Apply())
	th.runs++
	th.working = true
	run := fmt.Sprintf("run-%d", th.runs)
	th.mu.Lock()
	th.order.prompting = run
	th.mu.Unlock()
	th.Must(th.Session.Prompt(th.Context(), run, prompt))
	th.mu.Lock()
	th.order.prompted()
	th.mu.Unlock()
	return run
}

// Await waits for the next fact that match accepts. It returns the facts since the last wait, ending with that one.
func (th *Thread) Await(what string, match func(link.Fact) bool) Facts {
	th.T.Helper()
	patience, from := th.Context().Done(), th.read
	for gone := false; ; {
		th.mu.Lock()
		facts, arrived := th.facts, th.arrived
		th.mu.Unlock()
		for th.read < len(facts) {
			f := facts[th.read]
			th.read++
			th.follow(f)
			if match(f) {
				return slices.Clone(facts[from:th.read])
			}
		}
		if gone {
			th.T.Fatalf("the agent went before %s: %v", what, th.Session.Err())
		}
		select {
		case <-arrived:
		case <-th.Session.Done():
			gone = true
		case <-patience:
			th.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// follow does what the runner does about a fact.
func (th *Thread) follow(f link.Fact) {
	th.working = th.working && !f.Finished
	if f.Session != nil {
		th.Resume = *f.Session
	}
	if f.Asked == nil || th.Decide == nil {
		return
	}
	answer := th.Decide(*f.Asked)
	if f.Asked.Kind == api.RequestPlan && answer.Decision == api.Allow && th.Policy.Mode == api.ModePlan {
		th.Policy.Mode = api.ModeEdits
		th.policy.Store(new(th.Policy))
	}
	th.Must(th.Session.Answer(f.Asked.ID, answer))
}

// History returns all the facts so far.
func (th *Thread) History() Facts {
	th.mu.Lock()
	defer th.mu.Unlock()
	return slices.Clone(th.facts)
}

// End waits for the next run to end.
func (th *Thread) End() Facts {
	th.T.Helper()
	return th.Await("the end of the run", func(f link.Fact) bool { return f.RunEnded != nil })
}

// Finish waits until the agent has finished with all that it was sent.
func (th *Thread) Finish() Facts {
	th.T.Helper()
	return th.Await("Finished", func(f link.Fact) bool { return f.Finished })
}

// Send plays a prompt until the agent has finished.
func (th *Thread) Send(text string, files ...agent.File) Facts {
	th.T.Helper()
	th.Start(agent.Prompt{Text: text, Files: files})
	return append(th.End(), th.Finish()...)
}

// Say is Send for a run that must complete with this answer.
func (th *Thread) Say(text, answer string, files ...agent.File) Facts {
	th.T.Helper()
	facts := th.Send(text, files...)
	if !facts.Completed(answer) {
		th.T.Fatalf("%.100q ended as %.500v; want the answer %.100q", text, facts.Ended(), answer)
	}
	return facts
}
