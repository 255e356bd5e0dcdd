package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/git"
	"github.com/drover-dev/drover/internal/link"
	"github.com/drover-dev/drover/internal/link/bus"
	"github.com/drover-dev/drover/internal/proof"
)

// serve answers the hub's reads.
func (r *runner) serve(ctx context.Context, read link.Read, w io.Writer) (err error) {
	var reply any
	switch {
	case read.Diff != nil:
		return r.diff(ctx, read.Diff, w)
	case read.Desk != nil:
		return r.serveDesk(ctx, read.Desk, w)
	case read.Carry != nil:
		return r.serveCarry(ctx, read.Carry, w)
	case read.Idle:
		return r.awaitIdle(ctx)
	case read.Build:
		reply = r.build
	case read.Retire:
		reply = r.retire()
	case read.Bundle != nil:
		return writeBundle(read.Bundle, w)
	case read.PlanRevert != nil:
		reply, err = r.planRevert(ctx, read.PlanRevert)
	case read.Tree != nil:
		reply, err = r.treeOf(ctx, *read.Tree)
	case read.Merged != nil:
		w := read.Merged
		if err := r.follow(ctx, *w, w.BaseBranch); err != nil {
			return err
		}
		reply, err = git.IsMerged(ctx, git.Worktree{Path: w.Worktree, Branch: w.Branch, Base: w.Base}, w.BaseBranch)
	case read.Watch != nil:
		reply, err = r.news(ctx, read.Watch)
	case read.Cross != nil:
		reply, err = r.cross(ctx, read.Cross)
	case read.Rerun != nil:
		reply, err = inTurn(ctx, r, func() (api.Proof, error) {
			return proof.Rerun(ctx, r.machine(), *read.Rerun)
		})
	case read.Resolve != nil:
		found, failed := r.agents.find(ctx, read.Resolve.Agent)
		reply, err = found.Name, cmp.Or(failed, checkPlace(ctx, read.Resolve.Cwd, read.Resolve.Base))
	case read.Folder != nil:
		err = checkPlace(ctx, read.Folder.Cwd, read.Folder.Base)
	case read.Agents != nil:
		reply = r.agents.list(ctx, read.Agents.Fresh)
	case read.Conversations:
		reply = r.agents.conversations()
	case read.Transcript != nil:
		reply, err = r.agents.transcript(ctx, *read.Transcript)
	default:
		err = api.Errorf(http.StatusNotImplemented, "the runner is older than the hub; run `drover down`, and try again")
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(reply)
}

// rewindable is a reply that can be begun again.
type rewindable interface {
	io.Writer
	Reset()
}

// askHub reads from the hub. If the hub is away, it waits and asks again.
func (r *runner) askHub(ctx context.Context, read link.Read, reply rewindable) error {
	for {
		reply.Reset()
		err := r.wire.Read(ctx, read, reply)
		if !errors.Is(err, bus.ErrAway) && !api.HasStatus(err, http.StatusServiceUnavailable) {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
		}
		if err := cmp.Or(ctx.Err(), r.wire.AwaitHub(ctx)); err != nil {
			return err
		}
	}
}

// askFor is askHub for a reply in JSON.
func askFor[T any](ctx context.Context, r *runner, read link.Read) (reply T, err error) {
	var raw bytes.Buffer
	if err = r.askHub(ctx, read, &raw); err == nil {
		err = json.Unmarshal(raw.Bytes(), &reply)
	}
	return reply, err
}
