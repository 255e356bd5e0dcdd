package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
)

// contest is one task that several agents work on, and what --json prints of it.
type contest struct {
	ID      string       `json:"contest"`
	Threads []api.Thread `json:"threads"`
	api.Ranking

	*app
	hub    *api.Client
	rivals []*watcher
	asking *watcher // the last to open a dialog
}

func (a *app) runContest(ctx context.Context, body api.NewThread, flags *messageFlags) (err error) {
	agents := strings.Split(strings.ReplaceAll(body.Agent, " ", ""), ",")
	switch {
	case !flags.prove:
		return usagef("several agents are ranked by their proofs, so add --prove")
	case body.Here || body.Branch != "" || body.PullRequest != 0:
		return usagef("each agent needs a new worktree, so --here, --worktree, --branch and --pr cannot go with several")
	case len(agents) > api.MaxRivals || slices.Contains(agents, ""):
		return usagef("--agent takes up to %d names with commas between them, such as claude,codex", api.MaxRivals)
	}
	c := &contest{ID: api.NewID(), Ranking: api.Ranking{Attempts: []api.Attempt{}}, app: a}
	for _, body.Agent = range agents {
		body.Contest = c.ID
		w, err := a.start(ctx, body, flags)
		if err != nil {
			for _, begun := range c.rivals { // nobody would ever look at them
				_, _ = begun.hub.Remove(context.WithoutCancel(ctx), begun.thread.ID)
			}
			return err
		}
		c.hub, c.rivals, c.Threads = w.hub, append(c.rivals, w), append(c.Threads, w.thread)
	}
	var ids []string
	for _, w := range c.rivals {
		ids = append(ids, w.thread.ID)
	}
	later := "Once they have settled, rank them with: drover compare " + strings.Join(ids, " ")
	if flags.detach {
		a.err.printf("%s\n", dim("Working in the background. "+later))
		return a.print(c, func() { a.out.printf("%s\n", paragraph(strings.Join(ids, "\n"))) })
	}
	if err = c.settle(ctx, flags.timeout); err == nil {
		a.err.printf("\n%s\n", dim("Running each one's tests against the others' changes…"))
		var ranking api.Ranking
		if ranking, err = c.hub.Compare(ctx, ids...); err == nil {
			c.Ranking = ranking
			return a.concludeRanking(c, ranking)
		}
	}
	if errors.Is(err, errRequest) {
		for _, w := range c.rivals {
			w.printRequests()
		}
		err = exit(exitRequest)
	}
	a.err.printf("%s\n", later)
	return errors.Join(err, a.print(c, func() {}))
}

// settle waits for all. Ctrl-C stops them; so does the timeout, after which those that have a proof are still ranked.
func (c *contest) settle(ctx context.Context, timeout time.Duration) error {
	if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimeout)
		defer cancel()
	}
	ended := c.watch(ctx)
	if !errors.Is(ended, errInterrupted) && !errors.Is(ended, errTimeout) {
		return ended
	}
	c.err.printf("\n%s\n", yellow(fmt.Sprintf("Stopping the threads (%s)…", ended)))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWait)
	defer cancel()
	for _, w := range c.rivals {
		if _, err := c.hub.Stop(ctx, w.thread.ID); err != nil {
			return fmt.Errorf("thread %s may still be working: %w", w.thread.ID, err)
		}
		w.stopped = true
	}
	if err := c.watch(ctx); err != nil || errors.Is(ended, errTimeout) {
		return err
	}
	return ended
}

// watch shows a line for each change of a thread's standing, and asks about requests one at a time.
func (c *contest) watch(ctx context.Context) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	changed := make(chan struct{}, 1)
	for _, w := range c.rivals {
		query := api.EventQuery{After: w.thread.Seq, Thread: w.thread.ID, Tree: true}
		readers.Go(func() {
			for event, err := range c.hub.Events(ctx, query) {
				if err != nil {
					cancel(err)
					return
				}
				if event.Type == api.EventThreadStatus || event.Type == api.EventRequestOpened || event.Type == api.EventRequestClosed {
					select {
					case changed <- struct{}{}:
					default:
					}
				}
			}
		})
	}
	c.asking = c.rivals[0]
	defer func() { c.asking.closeDialog("") }()
	for {
		if settled, err := c.review(ctx); settled || err != nil {
			return err
		}
		select {
		case <-changed:
		case reply := <-c.asking.dialog.replies():
			if err := c.asking.submit(ctx, reply); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *contest) review(ctx context.Context) (settled bool, err error) {
	settled = true
	for i, w := range c.rivals {
		if err := w.read(ctx); err != nil {
			return false, err
		}
		w.closeAnswered(ctx)
		c.Threads[i], settled = w.thread, settled && w.thread.Status.Settled()
	}
	for _, w := range c.rivals {
		if c.asking.dialog != nil {
			break
		}
		t := w.thread
		if t.Status != w.standing.Status || t.Operation != w.standing.Operation {
			w.standing = t.Standing
			c.err.printf("%s %s %s\n", bold(t.Agent), dim("("+t.ID+")"), doing(w))
		}
		switch {
		case w.stopped:
		case len(t.Requests) > 0 && !w.canAsk():
			return false, errRequest
		case len(t.Requests) > 0:
			if w.tree, err = loadTree(ctx, c.hub, t); err != nil {
				return false, err
			}
			c.asking = w
			c.err.printf("\n%s", bold(t.Agent+":"))
			w.openDialog(ctx, t.Requests[0])
		case t.Limit != nil && t.Limit.Kind == api.LimitBudget: // it is out of the race, and must not hold up the others
			if _, err := c.hub.Stop(ctx, t.ID); err != nil {
				return false, err
			}
			w.stopped = true
		}
	}
	return settled, nil
}

func doing(w *watcher) styled {
	switch t := w.thread; {
	case t.Status.Settled() && w.failure() != "":
		return red(brief(w.failure(), 200))
	case t.Status.Settled():
		return proofLine(t.Proof)
	case t.Status == api.ThreadRunning && t.Operation == api.OperationProve:
		return plain("is being proven")
	case t.Limit != nil:
		return yellow(describeLimit(*t.Limit))
	}
	return plain("is " + string(w.thread.Status))
}
