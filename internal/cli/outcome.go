package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
)

// stopWait bounds the wait for a thread that this command has stopped.
const stopWait = time.Minute

// conclude is the rest of run, send and wait: it watches the thread, prints how it ended and sets the exit code.
func (w *watcher) conclude(ctx context.Context, flags *messageFlags) error {
	if w.owner && w.remote.URL == "" { // a mistyped key may be a rule that the user counts on
		settings, _ := config.Open(w.home.Config()).Get()
		for _, warning := range settings.Warnings {
			w.err.printf("%s %s\n", yellow("!"), warning)
		}
	}
	if flags.detach {
		w.err.printf("%s\n", dim("Working in the background. Follow it with: drover wait "+w.thread.ID))
		return w.print(w.thread, func() { w.out.printf("%s\n", w.thread.ID) })
	}
	ended := w.settle(ctx, flags.timeout)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWait)
	defer cancel()
	proof := checkProof(ctx, w.hub, &w.thread)
	if w.json {
		if err := w.out.json(w.thread); err != nil {
			return err
		}
	}
	id := w.thread.ID
	switch {
	case errors.Is(ended, errRequest):
		w.printRequests()
		return exit(exitRequest)
	case errors.Is(ended, errBudget):
		w.err.printf("Go on with a higher budget, or none: drover resume %s --budget AMOUNT\n", id)
		return exit(exitFailed)
	case errors.Is(ended, errInterrupted), errors.Is(ended, errTerminated), errors.Is(ended, errTimeout):
		w.err.printf("\nNo longer waiting (%s). The thread goes on: drover wait %s\n", ended, id)
		return exit(exitFailed)
	case errors.Is(ended, errDown):
		return fmt.Errorf("the hub was stopped, and thread %s with it; go on with: drover send %s PROMPT", id, id)
	case ended != nil:
		return ended
	}
	failure := w.failure()
	if !w.json {
		if failure == "" {
			w.printAnswer()
		}
		w.printChanges(ctx)
		w.printProof(proof)
		w.markSeen(ctx, w.hub, w.thread)
	}
	if t := w.thread; failure == "" && t.Prove && len(t.Runs) > 0 && !t.Proof.Proven() {
		failure = "The change is not proven."
		if w.json {
			failure += " " + proofLine(t.Proof).text
		}
	}
	if failure != "" {
		w.err.printf("\n%s %s\n", red("✗"), paragraph(failure))
	}
	if !w.json {
		w.printNext()
	}
	if failure != "" {
		return exit(exitFailed)
	}
	return nil
}

func (w *watcher) printRequests() {
	id := w.thread.ID
	if len(w.thread.Requests) == 0 {
		return
	}
	w.err.printf("\nThread %s waits for an answer, and there is no terminal to ask on.\n", id)
	for _, request := range w.thread.Requests {
		printRequest(w.err, request, w.tree.asker(id, request))
		w.err.printf("  %s\n", answerHint(request))
	}
	w.err.printf("Then go on with: drover wait %s\n", id)
}

func (w *watcher) printProof(proof api.Proof) {
	if w.thread.Proof == nil {
		return
	}
	w.err.printf("\n")
	printEvidence(w.err, proof)
	w.err.printf("%s\n", proofLine(w.thread.Proof))
	for _, missing := range proof.Missing {
		w.err.printf("  - %s\n", missing)
	}
	if len(proof.Acceptable) > 0 {
		w.err.printf("%s\n", dim("A person can accept with: "+shellLine("drover", "prove", "--thread", w.thread.ID, "--accept", proof.Acceptable[0])))
	}
	if proof.Bundle != "" {
		w.err.printf("%s %s\n", dim("Report"), filepath.Join(proof.Bundle, "report.html"))
	}
}

// settle watches the thread. If it is this command's to stop, Ctrl-C and the timeout stop it, and that is watched too.
func (w *watcher) settle(ctx context.Context, timeout time.Duration) error {
	if timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", errTimeout, timeout))
		defer cancel()
	}
	err := w.watch(ctx)
	if !w.owner || !errors.Is(err, errInterrupted) && !errors.Is(err, errTimeout) {
		return err
	}
	w.err.printf("\n%s\n", yellow(fmt.Sprintf("Stopping the thread (%s)…", err)))
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), stopWait, errTimeout)
	defer cancel()
	if _, err := w.hub.Stop(ctx, w.thread.ID); err != nil {
		return fmt.Errorf("thread %s may still be working: %w", w.thread.ID, err)
	}
	w.stopped = true
	return w.watch(ctx)
}

// failure says why a settled thread did not do what was asked, or nothing if it did.
func (w *watcher) failure() string {
	t := w.thread
	last := api.Run{Status: api.RunCompleted}
	if len(t.Runs) > 0 {
		last = *cmp.Or(w.refusal(), &t.Runs[len(t.Runs)-1])
	}
	switch {
	case last.Status == api.RunReverted: // a person has dealt with it
	case last.Status != api.RunCompleted && last.Error != nil:
		return fmt.Sprintf("Run %d %s: %s", last.N, last.Status, *last.Error)
	case last.Status != api.RunCompleted:
		return fmt.Sprintf("Run %d %s.", last.N, last.Status)
	case t.Held && (w.owner || len(t.Inbox) > 0):
		return strings.TrimSpace("The thread was stopped before it had finished. " + t.Attention)
	}
	return ""
}

// printAnswer does not repeat an answer that has just streamed to the same place.
func (w *watcher) printAnswer() {
	answer := strings.TrimRight(w.thread.Result, "\r\n")
	onScreen := os.SameFile(w.out.info, w.err.info) && w.timeline.endsWith(answer)
	if answer != "" && !onScreen {
		w.out.printf("%s\n", paragraph(answer))
	}
}

// maxFilesShown keeps the answer on the screen.
const maxFilesShown = 20

func (w *watcher) printChanges(ctx context.Context) {
	if !w.thread.Git || len(w.thread.Runs) == 0 {
		return
	}
	changes, err := w.hub.Changes(ctx, w.thread.ID, api.DiffQuery{})
	switch w.changed = len(changes.Files) > 0; {
	case err != nil:
		w.err.printf("\n%s Cannot list the changed files: %s\n", yellow("!"), err)
		return
	case !w.changed:
		w.err.printf("\n%s\n", dim("No files changed."))
		return
	}
	w.err.printf("\n%s\n", bold(plural(len(changes.Files), "file")+" changed"))
	var rows [][]styled
	for _, file := range changes.Files[:min(len(changes.Files), maxFilesShown)] {
		row := []styled{dim(file.Status), plain(file.Path), green(fmt.Sprint("+", file.Added)), red(fmt.Sprint("-", file.Removed))}
		if file.From != "" {
			row[1].text = file.From + " → " + file.Path
		}
		if file.Binary {
			row = append(row[:2], dim("binary"))
		}
		rows = append(rows, row)
	}
	w.err.table("  ", rows)
	if more := len(changes.Files) - maxFilesShown; more > 0 {
		w.err.printf("  and %d more\n", more)
	}
}

func (w *watcher) printNext() {
	t := w.thread
	var rows [][]styled
	step := func(why, command string, args ...any) {
		rows = append(rows, []styled{plain(fmt.Sprintf(command, args...)), dim("# " + why)})
	}
	if w.changed {
		step("read the patch", "drover diff %s", t.ID)
	}
	archived := t.Status == api.ThreadArchived
	switch {
	case archived:
		step("bring it back", "drover unarchive %s", t.ID)
	case t.Merged:
		step("it is merged; free its worktree", "drover archive %s", t.ID)
	case !w.changed || t.Worktree == "":
	case t.PullRequest != nil:
		step(fmt.Sprint("push it to pull request ", t.PullRequest.Number), "drover pr %s", t.ID)
	case t.BaseBranch != "":
		step("commit it, and bring it into "+t.BaseBranch, "drover merge %s", t.ID)
		if t.Copy == "" {
			step("or open a pull request", "drover pr %s", t.ID)
		}
	default:
		step("take it, from the top of your checkout", "drover diff %s | git apply", t.ID)
	}
	if t.Held && len(t.Inbox) > 0 && !archived {
		step("run the "+plural(len(t.Inbox), "message")+" in its inbox", "drover resume %s", t.ID)
	}
	if !archived {
		step("go on", `drover send %s "…"`, t.ID)
	}
	w.err.printf("\n%s\n", bold("Next"))
	w.err.table("  ", rows)
}
