package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/term"

	"github.com/drover-dev/drover/api"
)

// watcher follows a thread and its descendants for run, send and wait.
//
// Events only say what to show and when to look. Whether to end, and what to ask, is decided on a fresh read of the
// thread, so an old event that is replayed can mislead nobody.
type watcher struct {
	*app
	hub     *api.Client
	thread  api.Thread // as last read
	owner   bool       // this command sent the message, so Ctrl-C and the timeout stop the thread
	message string     // the id of that message, for send
	stopped bool       // this command has stopped the thread
	changed bool       // the settled thread has changed files

	progress *progress
	timeline *timeline
	tree     tree
	standing api.Standing    // the newest, from a read or an event
	itemsSeq int64           // the timeline is shown up to here
	said     map[string]bool // what has been announced, by a key of the announcer's choice
	dialog   *dialog         // the request being asked, if any
}

// Why a watch ends before its thread has settled.
var (
	errRequest = errors.New("a request is open")
	errBudget  = errors.New("the budget is spent")
	errTimeout = errors.New("timed out")
)

func (a *app) newWatcher(hub *api.Client, thread api.Thread) *watcher {
	p := newProgress(a.err)
	return &watcher{app: a, hub: hub, thread: thread, progress: p, timeline: newTimeline(p, hub), said: map[string]bool{}}
}

// watch returns nil once the thread has settled.
func (w *watcher) watch(ctx context.Context) error {
	defer w.progress.close()
	defer w.closeDialog("")
	for {
		err := w.read(ctx)
		if err != nil {
			return err
		}
		if w.tree, err = loadTree(ctx, w.hub, w.thread); err != nil {
			return err
		}
		if done, err := w.review(ctx, true); done || err != nil {
			return err
		}
		if !w.err.ansi && w.once("tree") { // there is no footer to show what began before we came
			for _, line := range w.tree.lines(w.err, w.thread.ID, false) {
				w.progress.linef("%s\n", line)
			}
		}
		if err := w.follow(ctx); !api.HasStatus(err, http.StatusGone) {
			return err
		}
	}
}

func (w *watcher) read(ctx context.Context) error {
	thread, err := w.hub.Thread(ctx, w.thread.ID)
	if err == nil {
		w.thread = thread
	}
	return err
}

func (w *watcher) follow(ctx context.Context) error {
	var reader sync.WaitGroup
	defer reader.Wait()
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var streamErr error // set before events is closed
	events := make(chan api.Event, 256)
	query := api.EventQuery{After: w.thread.Seq, Thread: w.thread.ID, Tree: true}
	reader.Go(func() {
		defer close(events)
		for event, err := range w.hub.Events(streamCtx, query) {
			if streamErr = err; err != nil {
				return
			}
			select {
			case events <- event:
			case <-streamCtx.Done():
			}
		}
	})
	for {
		if len(events) == 0 {
			w.progress.flush(w.footer())
		}
		var look bool
		var err error
		select {
		case event, ok := <-events:
			if !ok {
				return streamErr
			}
			look, err = w.apply(ctx, event)
		case reply := <-w.dialog.replies():
			look, err = true, w.submit(ctx, reply)
		}
		if err != nil {
			return err
		}
		if !look {
			continue
		}
		if err := w.read(ctx); err != nil {
			return err
		}
		if done, err := w.review(ctx, false); done || err != nil {
			return err
		}
	}
}

// review acts on a fresh read of the thread, and reports whether it has settled.
func (w *watcher) review(ctx context.Context, catchUp bool) (settled bool, err error) {
	t := w.thread
	w.closeAnswered(ctx)
	queued := slices.ContainsFunc(t.Inbox, func(m api.Message) bool { return m.ID == w.message })
	settled = t.Status.Settled() && (!queued || t.Held) || w.refusal() != nil
	if !settled || w.owner {
		w.announceThread(t.Settings)
	}
	if catchUp || settled {
		page, err := w.hub.Items(ctx, t.ID, 0, 0)
		if err != nil {
			return false, err
		}
		w.itemsSeq = page.Seq
		if err := w.timeline.catchUp(ctx, page.Items); err != nil {
			return false, err
		}
	}
	if n := len(t.Runs); n > 0 && w.owner && (settled || t.Runs[n-1].Status == api.RunRunning) {
		w.announceRun(t.Runs[n-1])
	}
	w.announceStanding(t.ID, t.Standing)
	switch {
	case settled || w.stopped:
	case len(t.Requests) > 0 && !w.canAsk():
		return false, errRequest
	case len(t.Requests) > 0 && w.dialog == nil:
		w.openDialog(ctx, t.Requests[0])
	case t.Status == api.ThreadLimited && t.Limit != nil && t.Limit.Kind == api.LimitBudget:
		return false, errBudget
	}
	return settled, nil
}

// closeAnswered closes the dialog if its request is no longer open.
func (w *watcher) closeAnswered(ctx context.Context) {
	if w.dialog != nil && !slices.ContainsFunc(w.thread.Requests, func(r api.Request) bool { return r.ID == w.dialog.request.ID }) {
		w.closeDialog(w.fateOf(ctx, w.dialog.request.ID))
	}
}

// refusal returns the run of this command's message if that was refused. The thread's jobs may go on for long after it.
func (w *watcher) refusal() *api.Run {
	i := slices.IndexFunc(w.thread.Runs, func(run api.Run) bool { return run.Refused && slices.Contains(run.MessageIDs, w.message) })
	if i < 0 {
		return nil
	}
	return &w.thread.Runs[i]
}

func (w *watcher) canAsk() bool {
	return w.caller == "" && w.err.tty != nil && term.IsTerminal(int(w.in.Fd()))
}

// on hands an event's data to a handler. Data in a shape that this version does not know is passed over.
func on[T any](event api.Event, handle func(T)) {
	var data T
	if json.Unmarshal(event.Data, &data) == nil {
		handle(data)
	}
}

// apply shows an event, and reports whether the thread should be read again.
func (w *watcher) apply(ctx context.Context, event api.Event) (look bool, err error) {
	own := event.ThreadID == w.thread.ID
	switch event.Type {
	case api.EventItemStarted, api.EventItemCompleted:
		if own && event.Seq > w.itemsSeq {
			on(event, func(item api.Item) { err = w.timeline.item(ctx, item, event.Type == api.EventItemCompleted) })
		}
	case api.EventItemDelta:
		if own && event.Seq > w.itemsSeq {
			on(event, w.timeline.delta)
		}
	case api.EventThreadUpdated:
		if own {
			on(event, w.announceThread)
		}
	case api.EventRunStarted, api.EventRunUpdated:
		if own {
			on(event, w.announceRun)
		}
	case api.EventRunEnded:
		on(event, func(run api.Run) { look = own && run.Refused })
	case api.EventThreadStatus:
		on(event, func(standing api.Standing) {
			w.announceStanding(event.ThreadID, standing)
			look = own && (standing.Status.Settled() || standing.Status == api.ThreadLimited)
		})
	case api.EventRequestOpened, api.EventRequestClosed:
		look = true
	case api.EventTaskCreated, api.EventTaskUpdated, api.EventTaskEnded:
		on(event, func(task api.Task) {
			w.tree.setTask(event.ThreadID, task)
			if event.Type == api.EventTaskCreated {
				w.progress.linef("%s %s goes to %s %s\n", dim("◆"), taskName(task), task.Agent, dim("(thread "+task.ChildThreadID+")"))
			} else if task.Status.Ended() && w.once(task.ID) {
				w.progress.linef("%s %s %s  %s\n", dim("◆"), taskName(task), status(task.Status), dim(brief(task.Result, 100)))
			}
		})
	case api.EventJobsChanged:
		on(event, func(list api.JobList) {
			for _, job := range w.tree.setJobs(event.ThreadID, list.Jobs) {
				w.progress.linef("%s Job %s (%s): %s\n", dim("◆"), job.ID, job.Kind, brief(job.Title, 80))
			}
		})
	case api.EventOperationEnded:
		if own {
			on(event, w.announceOperation)
		}
	case api.EventCheckpointCreated:
		on(event, w.announceCheckpoint)
	}
	return look, err
}
