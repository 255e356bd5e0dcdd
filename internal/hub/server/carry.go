package server

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

func notYours(what string) error {
	return api.Errorf(http.StatusForbidden, "this runner has no thread that needs %s", what)
}

// checkOwn fails unless a thread is on a runner.
func (s *server) checkOwn(runner, id string) error {
	t, err := s.hub.Store.State(id)
	if err == nil && t.Settings.Runner != runner || api.HasStatus(err, http.StatusNotFound) {
		return notYours("that")
	}
	return err
}

// carry passes a read between the two runners of a loan. The hub alone says which folder is lent, and from where.
func (s *server) carry(ctx context.Context, asker string, carry link.Carry, w io.Writer) error {
	t, err := s.hub.Store.State(carry.Thread)
	if err != nil {
		return err
	}
	if carry.Trusted {
		folder, err := s.folderOf(t)
		if err != nil || t.Settings.Runner != asker {
			return cmp.Or(err, notYours("that project"))
		}
		return s.hub.Read(ctx, link.Read{Carry: &link.Carry{Trusted: true, Folders: []string{folder}}}, w)
	}
	if carry.Lender, carry.Folders, err = s.lenderOf(t); err != nil {
		return err
	}
	from, to := t.Settings.Runner, carry.Lender
	if carry.Back != nil {
		from, to = to, from
		carry = link.Carry{Thread: t.ID, Back: carry.Back}
	}
	if carry.Prepare = nil; t.Prepare != nil {
		carry.Prepare = new(*t.Prepare)
		carry.Prepare.Title = t.Settings.Title
	}
	var into string
	if t.Op != nil && t.Op.Merge != nil {
		into = t.Op.Merge.Into
	}
	switch {
	case t.Settings.Loan != t.ID || asker != from, carry.Lend && carry.Prepare == nil:
		return notYours("that repository")
	case carry.Included && !t.Settings.SendIncluded:
		return notYours("ignored files")
	case carry.Release && t.RemovedAt == nil:
		return notYours("its checkpoints deleted")
	case carry.Return != nil && carry.Return.Merged != nil && (into == "" || carry.Return.Merged.Into != into):
		return notYours("a merge into that branch")
	}
	return s.hub.Read(ctx, link.Read{Runner: to, Carry: &carry}, w)
}

// lenderOf says where a thread's code comes from: its parent's workspace or, for a root, the folder that a person named.
func (s *server) lenderOf(t *core.Thread) (runner string, folders []string, err error) {
	for t.Settings.ParentID != nil {
		if t, err = s.hub.Store.State(*t.Settings.ParentID); err != nil {
			return "", nil, err
		}
		switch w := t.Settings.Workspace; {
		case t.Prepare == nil || w.Loan == "":
			return w.Runner, []string{w.Cwd, w.Repository()}, nil
		case t.Op != nil:
			return "", nil, api.Errorf(http.StatusBadGateway, "thread %s is moving to another runner", t.ID)
		}
	}
	return "", []string{t.Folder}, nil
}

// folderOf returns the folder on the hub's machine that a thread's tree began in.
func (s *server) folderOf(t *core.Thread) (string, error) {
	root, err := s.hub.Store.State(t.Root())
	if err != nil {
		return "", err
	}
	return cmp.Or(root.Folder, root.Settings.Project), nil
}

// arrived returns a thread's state once it has a workspace again, if it has been moved to another runner.
func (s *server) arrived(ctx context.Context, t *core.Thread) (*core.Thread, error) {
	if !t.Moved {
		return t, nil
	}
	if t.Op == nil {
		if _, err := s.operate(ctx, hub.Key{}, t.ID, func(_, id string) (core.Input, error) { return core.Arrive{ID: id}, nil }); err != nil {
			return nil, err
		}
	}
	return s.hub.AwaitState(ctx, t.ID, func(t *core.Thread) bool { return !t.Moved || t.Op == nil })
}

// arrive is arrived for a caller that needs no state.
func (s *server) arrive(ctx context.Context, id string) error {
	t, err := s.hub.Store.State(id)
	if err == nil {
		_, err = s.arrived(ctx, t)
	}
	return err
}
