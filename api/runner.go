package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"
)

// Two words that no runner or label can be named.
const (
	// LocalRunner is the one on the hub's own machine. In a Workspace it has no name.
	LocalRunner = "local"
	// AnyRunner stands for the least busy one that has the agent.
	AnyRunner = "any"
)

// Runner is a machine that threads can work on.
type Runner struct {
	Name      string   `json:"name"`
	Labels    []string `json:"labels"`
	Connected bool     `json:"connected"`
	Draining  bool     `json:"draining,omitempty" doc:"It takes no new threads, and those that it has go on"`
	Removed   bool     `json:"removed,omitempty" doc:"Its credential is revoked. It is listed until all its threads have moved"`
	Threads   int      `json:"threads" doc:"How many of its threads have not settled"`
}

// RunnerList holds the runners, the local one first.
type RunnerList struct {
	Runners []Runner `json:"runners"`
}

// NewRunner is the body of POST /runners/invites.
type NewRunner struct {
	Name   string   `json:"name,omitempty" doc:"By default the machine's host name"`
	Labels []string `json:"labels,omitempty" maxItems:"32"`
	URL    string   `json:"url,omitempty" doc:"The hub's address as that machine reaches it"`
}

// Invite lets one machine join.
type Invite struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
	Local     bool      `json:"local,omitempty" doc:"The address works only on the hub's machine"`
}

// JoinPath is where an invite leads. The invite's code follows it, after a #.
const JoinPath = "/link/join"

// Join is what a machine posts to JoinPath. The answer is its Runner. A retry gets the same one.
type Join struct {
	Code string `json:"code"`
	// Digest is the SHA-256 of the token that the machine has made for itself.
	Digest string `json:"digest"`
	Host   string `json:"host"`
}

// RunnerEdit is the body of PATCH /runners/{name}. What it leaves out stays as it was.
type RunnerEdit struct {
	Draining *bool     `json:"draining,omitempty"`
	Labels   *[]string `json:"labels,omitempty" maxItems:"32"`
}

// RunnerRemoval says how to remove a runner.
type RunnerRemoval struct {
	GiveUp bool   `query:"giveUp" doc:"Remove it even though some of its threads have not settled, and continue those elsewhere"`
	To     string `query:"to" doc:"Where its threads go: a runner or a label; by default any"`
}

// RunnerRemoved says where a removed runner's threads went.
type RunnerRemoved struct {
	Name  string            `json:"name"`
	Moved map[string]string `json:"moved" doc:"The new runner of each thread"`
}

// Runners lists the runners.
func (c *Client) Runners(ctx context.Context) (RunnerList, error) {
	return get[RunnerList](ctx, c, "/runners", nil)
}

// InviteRunner makes a link that lets one machine join.
func (c *Client) InviteRunner(ctx context.Context, runner NewRunner) (Invite, error) {
	return post[Invite](ctx, c, "/runners/invites", runner)
}

func runnerPath(name string) string { return "/runners/" + url.PathEscape(name) }

// EditRunner drains a runner, or changes its labels.
func (c *Client) EditRunner(ctx context.Context, name string, edit RunnerEdit) (Runner, error) {
	return send[Runner](ctx, c, http.MethodPatch, runnerPath(name), edit)
}

// RemoveRunner revokes a runner's credential, and moves its threads.
func (c *Client) RemoveRunner(ctx context.Context, name string, how RunnerRemoval) (RunnerRemoved, error) {
	return decode[RunnerRemoved](ctx, c, call{method: http.MethodDelete, path: runnerPath(name), query: params("giveUp", how.GiveUp, "to", how.To)})
}

// MaxRerunBytes bounds the JSON of a Rerun.
const MaxRerunBytes = 512 << 20

// Rerun is the body of POST /runners/{name}/rerun: all that a machine needs to gather a proof's evidence afresh.
type Rerun struct {
	Record  json.RawMessage   `json:"record" doc:"The sides, settings and plan of the proof"`
	Drivers map[string][]byte `json:"drivers,omitempty"`
	Pack    []byte            `json:"pack" doc:"A git pack of both sides"`
	Rows    []string          `json:"rows,omitempty"`
}

// Reran is the outcome of a Rerun.
type Reran struct {
	Runner string `json:"runner"`
	Proof  Proof  `json:"proof"`
}

// Rerun has a proof's evidence gathered afresh, on the runner that a name or a label stands for.
func (c *Client) Rerun(ctx context.Context, on string, rerun Rerun) (Reran, error) {
	return post[Reran](ctx, c, runnerPath(on)+"/rerun", rerun)
}
