package cli

import (
	"fmt"
	"strings"

	"github.com/drover-dev/drover/api"
)

// once reports whether this is the first time that the key is seen.
func (w *watcher) once(key ...any) bool {
	seen := w.said[fmt.Sprintln(key...)]
	w.said[fmt.Sprintln(key...)] = true
	return !seen
}

// announceThread prints the heading, and where the thread works as soon as that is known.
func (w *watcher) announceThread(settings api.Settings) {
	if w.once("thread") {
		w.progress.linef("%s %s\n", bold("Thread "+w.thread.ID), dim(fmt.Sprintf("· %s · mode %s", settings.Agent, settings.Mode)))
	}
	if settings.Branch != "" && w.once("place") {
		place := strings.TrimPrefix(settings.Runner+":"+settings.Cwd, ":")
		w.progress.linef("%s\n", dim("· Works on branch "+settings.Branch+", in "+place))
	}
}

func (w *watcher) announceRun(run api.Run) {
	if run.Applied == nil {
		return
	}
	for _, ignored := range run.Applied.Ignored {
		if w.once(ignored) {
			w.progress.linef("%s Ignored %s=%s: %s\n", yellow("!"), ignored.ID, ignored.Value, ignored.Reason)
		}
	}
}

func (w *watcher) announceStanding(thread string, standing api.Standing) {
	who := ""
	if thread != w.thread.ID {
		who = w.tree.title(thread) + ": "
	} else {
		w.standing = standing
	}
	if standing.Limit != nil && w.once(thread, describeLimit(*standing.Limit)) {
		w.progress.linef("%s %s%s\n", yellow("!"), who, describeLimit(*standing.Limit))
	}
	if !standing.Unreachable {
		delete(w.said, fmt.Sprintln(thread, "unreachable"))
	} else if w.once(thread, "unreachable") {
		w.progress.linef("%s %sIts runner is unreachable. It may be working on, and catches up when it is back\n", yellow("!"), who)
	}
	if standing.Attention != "" && w.once(thread, standing.Attention) {
		w.progress.linef("%s %s%s\n", yellow("!"), who, standing.Attention)
	}
}

// announceOperation shows each round's verdict.
func (w *watcher) announceOperation(op api.Operation) {
	if op.Proof != nil && op.Proof.Verdict != api.Sufficient && w.once(op.ID) {
		w.progress.linef("%s %s\n", dim("◆"), proofTone(op.Proof.Verdict, op.Proof.Line))
	}
}

func (w *watcher) announceCheckpoint(checkpoint api.Checkpoint) {
	if checkpoint.Error != "" && w.once(checkpoint.Error) {
		w.progress.linef("%s No checkpoint: %s\n", yellow("!"), checkpoint.Error)
	}
	for _, path := range checkpoint.Skipped {
		if w.once("skipped", path) {
			w.progress.linef("%s %s is too large for a checkpoint, so no diff holds it\n", yellow("!"), path)
		}
	}
}

// footer is the thread's status, with its open tasks and jobs below.
func (w *watcher) footer() []string {
	if !w.err.ansi {
		return nil
	}
	doing := string(w.standing.Status) + "…"
	if w.standing.Operation == api.OperationProve {
		doing = "proving…"
	} else if w.standing.Status == api.ThreadPreparing {
		doing = "preparing its workspace, or waiting for a free slot…"
	}
	return append([]string{w.err.sprintf("%s", dim(doing))}, w.tree.lines(w.err, w.thread.ID, false)...)
}
