package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// DiffQuery picks a diff. By default it is that of the whole thread.
type DiffQuery struct {
	Run    int  // one run, from 1
	Branch bool // the files as they are now against the thread's base
}

func (q DiffQuery) params(more ...any) url.Values {
	return params(append(more, "run", q.Run, "branch", q.Branch)...)
}

// Diff returns a patch that git apply takes.
func (c *Client) Diff(ctx context.Context, thread string, q DiffQuery) ([]byte, error) {
	return c.do(ctx, call{method: http.MethodGet, path: threadPath(thread) + "/diff", query: q.params()})
}

// Changes lists the files of a diff.
func (c *Client) Changes(ctx context.Context, thread string, q DiffQuery) (Changes, error) {
	return get[Changes](ctx, c, threadPath(thread)+"/changes", q.params())
}

// Patches returns a page of a diff, or of one file of it if a path is given.
func (c *Client) Patches(ctx context.Context, thread string, q DiffQuery, path string, from PatchPosition) (PatchPage, error) {
	return get[PatchPage](ctx, c, threadPath(thread)+"/patches", q.params("path", path, "file", from.File, "offset", from.Offset))
}

// Review sends comments on a diff to the agent.
func (c *Client) Review(ctx context.Context, thread string, review Review) (Receipt, error) {
	return post[Receipt](ctx, c, threadPath(thread)+"/review", review)
}

// PreviewRevert says what Revert would do, and changes nothing.
func (c *Client) PreviewRevert(ctx context.Context, thread string, revert Revert) (RevertPlan, error) {
	return post[RevertPlan](ctx, c, threadPath(thread)+"/revert/preview", revert)
}

// Revert moves a thread's files and conversation back, and returns what it did.
func (c *Client) Revert(ctx context.Context, thread string, revert Revert) (RevertPlan, error) {
	return post[RevertPlan](ctx, c, threadPath(thread)+"/revert", revert)
}

// Fork makes a new thread from a thread's files and conversation.
func (c *Client) Fork(ctx context.Context, thread string, fork Fork) (Thread, error) {
	return post[Thread](ctx, c, threadPath(thread)+"/fork", fork)
}

// Merge commits a thread's work and brings it into a branch. A conflict is no error.
func (c *Client) Merge(ctx context.Context, thread string, merge Merge) (Merged, error) {
	return post[Merged](ctx, c, threadPath(thread)+"/merge", merge)
}

// PullRequest pushes a thread's work, and opens or updates its pull request.
func (c *Client) PullRequest(ctx context.Context, thread string, pull NewPullRequest) (PullRequest, error) {
	return post[PullRequest](ctx, c, threadPath(thread)+"/pr", pull)
}

// Archive stops a thread and its descendants, and packs their worktrees away.
func (c *Client) Archive(ctx context.Context, thread string) (Thread, error) {
	return post[Thread](ctx, c, threadPath(thread)+"/archive", nil)
}

// Sweep archives many threads.
func (c *Client) Sweep(ctx context.Context, sweep Sweep) (Swept, error) {
	return post[Swept](ctx, c, "/archive", sweep)
}

// Unarchive undoes Archive or Remove.
func (c *Client) Unarchive(ctx context.Context, thread string) (Thread, error) {
	return post[Thread](ctx, c, threadPath(thread)+"/unarchive", nil)
}

// Remove archives a thread, and has it deleted for good after a week.
func (c *Client) Remove(ctx context.Context, thread string) (Thread, error) {
	return send[Thread](ctx, c, http.MethodDelete, threadPath(thread), nil)
}

// Edit renames a thread, or marks it as seen.
func (c *Client) Edit(ctx context.Context, thread string, edit Edit) (Receipt, error) {
	return send[Receipt](ctx, c, http.MethodPatch, threadPath(thread), edit)
}

// EditInbox changes or moves a message that still waits.
func (c *Client) EditInbox(ctx context.Context, thread, message string, edit InboxEdit) (Receipt, error) {
	return send[Receipt](ctx, c, http.MethodPatch, threadPath(thread)+"/inbox/"+url.PathEscape(message), edit)
}

// DropMessage takes a message out of the inbox.
func (c *Client) DropMessage(ctx context.Context, thread, message string) (Receipt, error) {
	return send[Receipt](ctx, c, http.MethodDelete, threadPath(thread)+"/inbox/"+url.PathEscape(message), nil)
}

// Search returns a page of matches: the newest if before is 0.
func (c *Client) Search(ctx context.Context, text string, limit int, before int64) (SearchResults, error) {
	return get[SearchResults](ctx, c, "/search", params("q", text, "limit", limit, "before", before))
}

// Export writes a whole thread as markdown or json.
func (c *Client) Export(ctx context.Context, thread, format string, w io.Writer) error {
	_, err := c.do(ctx, call{method: http.MethodGet, path: threadPath(thread) + "/export", query: params("format", format), reply: w})
	return err
}

// Backup writes the hub's home as a gzipped tar archive.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	_, err := c.do(ctx, call{method: http.MethodGet, path: "/backup", reply: w})
	return err
}

// Prove begins a proof of a thread's change. The event operation.ended brings its outcome.
func (c *Client) Prove(ctx context.Context, thread string, prove Prove) (Receipt, error) {
	return post[Receipt](ctx, c, threadPath(thread)+"/prove", prove)
}

// Proof returns a thread's last proof.
func (c *Client) Proof(ctx context.Context, thread string) (ThreadProof, error) {
	return get[ThreadProof](ctx, c, threadPath(thread)+"/proof", nil)
}

// Bundle writes a file of that proof's bundle or, with no path, all of it as a zip archive.
func (c *Client) Bundle(ctx context.Context, thread, path string, w io.Writer) error {
	_, err := c.do(ctx, call{method: http.MethodGet, path: threadPath(thread) + "/proof/file", query: params("path", path), reply: w})
	return err
}

// Compare ranks attempts at one task.
func (c *Client) Compare(ctx context.Context, threads ...string) (Ranking, error) {
	return post[Ranking](ctx, c, "/compare", Compare{Threads: threads})
}
