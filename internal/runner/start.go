package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/link"
)

// mendable is a failure that is not the message's fault. The message is kept until a person has mended the cause, and
// those behind it do not fail in turn.
type mendable struct{ error }

// launch is a run that is being made ready.
type launch struct {
	*link.Start
	config  config.Agent
	catalog agent.Catalog
	applied api.Applied
	prompt  agent.Prompt
	run     *run
}

// start begins a run, or reports why it could not. The context ends if the thread is stopped meanwhile.
func (t *thread) start(ctx context.Context, order *link.Start) {
	l := &launch{Start: order, run: &run{id: order.Run}, prompt: agent.Prompt{Text: order.Text}}
	a, err := t.ready(ctx, l)
	if err == nil {
		err = t.launched(a, l)
	}
	if err == nil {
		if err = a.Prompt(ctx, l.Run, l.prompt); err == nil {
			return
		}
		// What the agent has of the prompt is unknown, so it must not go on.
		t.failOpenRun(ctx, l.run, err)
		t.closeAgent()
		return
	}

	t.mu.Lock()
	t.starting = false
	t.balanceLocked()
	t.emit(link.Fact{RunEnded: failure(ctx, l.Run, err)})
	if t.run != nil {
		t.emit(link.Fact{Woke: t.run.id}) // the hub had taken it for part of the run that has just failed
	} else if t.finished {
		t.emit(link.Fact{Finished: true})
	}
	t.mu.Unlock()
	if l.Workspace.Git {
		t.emit(link.Fact{Checkpoint: &api.Checkpoint{RunID: l.Run}})
	}
}

func failure(ctx context.Context, run string, err error) *link.RunEnded {
	if ctx.Err() != nil {
		return &link.RunEnded{Run: run, Status: api.RunInterrupted}
	}
	return &link.RunEnded{Run: run, Status: api.RunFailed, Error: err.Error(), Retry: errors.As(err, new(mendable))}
}

func (t *thread) failOpenRun(ctx context.Context, run *run, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.run == run {
		t.endLocked(*failure(ctx, run.id, err))
	}
}

// ready does all that can fail before the prompt is sent.
func (t *thread) ready(ctx context.Context, l *launch) (a *liveAgent, err error) {
	if l.config, err = t.r.agents.find(ctx, l.Agent); api.HasStatus(err, http.StatusConflict) {
		return nil, mendable{err}
	} else if err != nil {
		return nil, err
	}
	t.weight.Store(int32(t.r.weight(l.config.Driver)))
	waiting := time.AfterFunc(slotNotice, func() {
		t.notice("Waiting until another agent is done, since as many work as `maxAgents` in the config allows.")
	})
	err = t.r.slots.acquire(ctx, t.id, t.slot(l.Root), false)
	if waiting.Stop(); err != nil {
		return nil, err
	}
	t.mu.Lock()
	t.root, t.starting = l.Root, true
	t.mu.Unlock()
	if l.catalog, l.applied, err = t.r.agents.compile(ctx, l.config, l.Selection); err != nil {
		return nil, err
	}
	if err := t.enterWorkspace(ctx, l); err != nil {
		return nil, err
	}
	if l.prompt.Files, err = t.fetchAttachments(ctx, l.Attachments); err != nil {
		return nil, mendable{err}
	}
	// The snapshot and the agent's start both take a while, and neither needs the other.
	snapped := make(chan struct{})
	go func() {
		defer close(snapped)
		t.snapshotBefore(l)
	}()
	a, err = t.agentFor(ctx, l)
	<-snapped
	if err == nil && l.Seen < l.Until-1 {
		var history strings.Builder
		err = t.r.askHub(ctx, link.Read{History: &link.History{Thread: t.id, After: l.Seen, Until: l.Until, MaxBytes: t.r.agents.historyBytes(l.Agent, l.applied.Model)}}, &history)
		l.prompt.History = history.String()
	}
	return a, cmp.Or(err, ctx.Err())
}

// launched opens the run.
func (t *thread) launched(a *liveAgent, l *launch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.agent != a {
		return cmp.Or(a.Err(), errors.New("the agent ended before it had the prompt; send it again"))
	}
	t.mode, a.model, a.launched = l.Mode, l.applied.Model, true
	t.beginLocked(l.run)
	t.emit(link.Fact{Launched: &link.Launched{Applied: l.applied, Before: l.run.before}})
	if a.held != nil {
		t.emit(*a.held)
		a.held = nil
	}
	return nil
}

// agentFor returns the thread's agent with the run's selection, in a new process only if that takes one.
func (t *thread) agentFor(ctx context.Context, l *launch) (*liveAgent, error) {
	t.mu.Lock()
	a, jobs, waking := t.agent, t.jobs, t.run != nil
	t.mu.Unlock()
	if a == nil {
		return t.openAgent(ctx, l)
	}
	err := agent.ErrNeedsRestart
	// A change to the agent's command or environment waits until its jobs are over.
	same := reflect.DeepEqual(a.config.Command, l.config.Command) && reflect.DeepEqual(a.config.Env, l.config.Env) && a.config.Driver == l.config.Driver
	cwd, _ := os.Stat(l.Workspace.Cwd)
	if a.config.Name == l.config.Name && a.launched && os.SameFile(cwd, a.cwd) && (same || len(jobs) > 0) {
		err = a.Apply(ctx, l.Mode, l.applied)
	}
	select {
	case <-a.Done(): // it died while idle, and is simply resumed
		<-a.gone
		return t.openAgent(ctx, l)
	default:
	}
	switch {
	case !errors.Is(err, agent.ErrNeedsRestart):
		return a, err
	case len(jobs) > 0 || waking:
		titles := []string{"what it is doing now"}
		for i, job := range jobs {
			titles = append(titles[:i], fmt.Sprintf("%s (job %s)", job.Title, job.ID))
		}
		return nil, fmt.Errorf("this change needs a new agent process, which would end %s; wait, or run `drover stop %s`, and send the message again",
			strings.Join(titles, ", "), t.id)
	}
	t.closeAgent()
	return t.openAgent(ctx, l)
}

// openAgent starts the agent, and resumes the conversation if there is one.
func (t *thread) openAgent(ctx context.Context, l *launch) (*liveAgent, error) {
	t.r.makeRoom()
	a := &liveAgent{config: l.config, gone: make(chan struct{})}
	a.cwd, _ = os.Stat(l.Workspace.Cwd) // without one, the start fails
	tools, revoke, err := t.r.tools.grant(t, l.config.Driver == "acp")
	if err != nil {
		return nil, err
	}
	spec := agent.Spec{
		Thread: t.id, Cwd: l.Workspace.Cwd, Resume: l.Session, Mode: l.Mode, Applied: l.applied, Catalog: l.catalog, Tools: tools,
		Judge: t.judge, Emit: func(fact link.Fact) { t.report(a, fact) },
	}
	start := func(driver agent.Driver, program agent.Program) (err error) {
		spec.Program = program
		spec.Env = append(spec.Env, home.ThreadVariable+"="+t.id, fmt.Sprint(agent.PortVariable, "=", l.Workspace.Port))
		a.Session, err = driver.Start(ctx, spec)
		return err
	}
	if err = t.r.agents.with(ctx, l.config, start); errors.Is(err, agent.ErrSessionLost) {
		t.notice("The agent no longer has this conversation, so it starts a fresh one and is told the history.")
		spec.Resume, l.Seen = link.Session{}, 0
		err = t.r.agents.with(ctx, l.config, start)
	}
	if err != nil {
		revoke()
		if l.applied.Model == "" && len(l.Selection.Options) == 0 { // or else the message may have chosen what fails
			err = mendable{err}
		}
		return nil, err
	}
	t.mu.Lock()
	t.agent = a
	t.open.Store(true)
	if t.finished {
		t.finishLocked() // so that it is closed in time even if it never gets the prompt
	}
	t.mu.Unlock()
	t.r.wg.Go(func() {
		defer close(a.gone)
		select {
		case <-a.Done():
		case <-t.r.ctx.Done():
			a.Close()
		}
		revoke()
		t.agentGone(a)
	})
	return a, nil
}

func (t *thread) steer(order *link.Steer) {
	a := t.current()
	if a == nil {
		return
	}
	// A steer that fails stays in the inbox, and gets a run of its own.
	files, err := t.fetchAttachments(t.r.ctx, order.Attachments)
	if err == nil {
		err = a.Steer(t.r.ctx, order.Run, order.Message, agent.Prompt{Text: order.Text, Files: files})
	}
	if err != nil {
		t.r.log.Warn("cannot steer", "thread", t.id, "error", err)
	}
}
