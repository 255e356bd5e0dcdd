package api

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// In every method, the id of a thread or a request may be a unique prefix, and a zero limit is the hub's default.

// Status says what is running.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return get[Status](ctx, c, "/status", nil)
}

// ThreadQuery picks a page of threads. By default it holds only roots.
type ThreadQuery struct {
	Limit    int
	Before   string // the Next of the page before
	Project  string
	Parent   string // the children of this thread
	All      bool   // children too
	Archived bool   // the archived and removed threads, instead of the others
}

// Threads returns a page of threads.
func (c *Client) Threads(ctx context.Context, q ThreadQuery) (ThreadPage, error) {
	return get[ThreadPage](ctx, c, "/threads",
		params("limit", q.Limit, "before", q.Before, "project", q.Project, "parent", q.Parent, "all", q.All, "archived", q.Archived))
}

// CreateThread makes a thread, and sends it its first message if there is one.
func (c *Client) CreateThread(ctx context.Context, thread NewThread) (Thread, error) {
	return post[Thread](ctx, c, "/threads", thread)
}

func threadPath(id string) string { return "/threads/" + url.PathEscape(id) }

// Thread returns one thread.
func (c *Client) Thread(ctx context.Context, id string) (Thread, error) {
	return get[Thread](ctx, c, threadPath(id), nil)
}

// Runs returns a page of a thread's runs: the newest if before is 0.
func (c *Client) Runs(ctx context.Context, thread string, limit, before int) (RunPage, error) {
	return get[RunPage](ctx, c, threadPath(thread)+"/runs", params("limit", limit, "before", before))
}

// Items returns a page of a thread's timeline: the newest if before is 0.
func (c *Client) Items(ctx context.Context, thread string, limit, before int) (ItemPage, error) {
	return get[ItemPage](ctx, c, threadPath(thread)+"/items", params("limit", limit, "before", before))
}

// Send puts a message in a thread's inbox.
func (c *Client) Send(ctx context.Context, thread string, message NewMessage) (Receipt, error) {
	return post[Receipt](ctx, c, threadPath(thread)+"/messages", message)
}

// Stop interrupts a thread, its jobs and its children, and holds its inbox.
func (c *Client) Stop(ctx context.Context, thread string) (Receipt, error) {
	return post[Receipt](ctx, c, threadPath(thread)+"/stop", nil)
}

// Resume releases a thread's inbox.
func (c *Client) Resume(ctx context.Context, thread string, resume Resume) (Receipt, error) {
	return post[Receipt](ctx, c, threadPath(thread)+"/resume", resume)
}

// StopJob ends one job of a thread.
func (c *Client) StopJob(ctx context.Context, thread, job string) (Receipt, error) {
	return post[Receipt](ctx, c, threadPath(thread)+"/jobs/"+url.PathEscape(job)+"/stop", nil)
}

// Requests lists the open requests of all threads.
func (c *Client) Requests(ctx context.Context) (RequestList, error) {
	return get[RequestList](ctx, c, "/requests", nil)
}

// Request returns one request.
func (c *Client) Request(ctx context.Context, id string) (Request, error) {
	return get[Request](ctx, c, "/requests/"+url.PathEscape(id), nil)
}

// Answer settles a request. It fails with status 409 if that is no longer open.
func (c *Client) Answer(ctx context.Context, request string, answer Answer) (Receipt, error) {
	return post[Receipt](ctx, c, "/requests/"+url.PathEscape(request)+"/answer", answer)
}

// PutBlob stores a body, such as an attachment's.
func (c *Client) PutBlob(ctx context.Context, body []byte) (Blob, error) {
	header := http.Header{"Content-Type": {"application/octet-stream"}}
	return decode[Blob](ctx, c, call{method: http.MethodPost, path: "/blobs", header: header, body: body})
}

// Blob returns a stored body.
func (c *Client) Blob(ctx context.Context, id string) ([]byte, error) {
	return c.do(ctx, call{method: http.MethodGet, path: "/blobs/" + url.PathEscape(id)})
}

// Agents lists the agents. With fresh, each program is asked about itself again.
func (c *Client) Agents(ctx context.Context, fresh bool) (AgentList, error) {
	return get[AgentList](ctx, c, "/agents", params("fresh", fresh))
}

// Usage returns what was spent since a day (YYYY-MM-DD, or "" for ever), grouped by day, project, agent or model.
func (c *Client) Usage(ctx context.Context, by []string, since string) (Usage, error) {
	return get[Usage](ctx, c, "/usage", params("by", strings.Join(by, ","), "since", since))
}

// Conversations lists what the agents keep outside Drover.
func (c *Client) Conversations(ctx context.Context) (ConversationList, error) {
	return get[ConversationList](ctx, c, "/conversations", nil)
}

// Import adopts a conversation as a thread.
func (c *Client) Import(ctx context.Context, conversation Import) (Thread, error) {
	return post[Thread](ctx, c, "/conversations/import", conversation)
}

// MCP posts one JSON-RPC message, with the protocol's headers, for an agent outside Drover that works in cwd. The
// caller is any id that stays the same for one of its conversations. A notification gets an empty reply.
func (c *Client) MCP(ctx context.Context, cwd, caller string, header http.Header, message []byte) ([]byte, error) {
	query := params("cwd", cwd, "caller", caller)
	return c.do(ctx, call{method: http.MethodPost, path: "/mcp", query: query, header: header, body: message})
}

// OpenAPI returns the description of the API.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	return c.do(ctx, call{method: http.MethodGet, path: "/openapi.json"})
}
