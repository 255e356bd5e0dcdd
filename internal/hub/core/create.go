package core

import (
	"cmp"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Create starts a tree. Its agent and mode must be filled in.
type Create struct {
	ID, MessageID string
	api.NewThread
	// Outside makes the stand-in for an agent that Drover does not run.
	Outside bool
}

func (c Create) apply(s *step, _ *Thread) error {
	first := c.Text != "" || len(c.Attachments) > 0
	if first {
		if err := checkMessage(c.NewMessage); err != nil {
			return err
		}
	}
	if c.Here && c.Base != "" {
		return api.Errorf(badRequest, "a base is where a new worktree starts, so it cannot go with here; drop one of them")
	}
	t := &Thread{
		ID:       c.ID,
		Settings: api.Settings{Title: cmp.Or(c.Title, titleOf(c.Text)), Workspace: api.Workspace{Project: c.Cwd, Cwd: c.Cwd}},
		Prepare:  &link.Prepare{Here: c.Here, Base: c.Base},
		Outside:  c.Outside,
	}
	t.Settings = t.chosen(c.Choice)
	t.Settings.Unattended = c.Unattended != nil && *c.Unattended
	t.Settings.Budget = bounded(c.Budget)
	s.create(t, nil)
	if first {
		s.enqueue(t, api.Message{ID: c.MessageID, Origin: api.OriginUser, Text: c.Text, Attachments: c.Attachments})
	}
	return nil
}

// Import starts a tree from a conversation that an agent had outside Drover.
type Import struct {
	ID   string
	Mode api.Mode
	link.Transcript
}

func (c Import) apply(s *step, _ *Thread) error {
	t := &Thread{
		ID: c.ID,
		Settings: api.Settings{
			Title: titleOf(c.Title), Agent: c.Agent, Mode: c.Mode, Workspace: api.Workspace{Project: c.Cwd, Cwd: c.Cwd},
		},
		Prepare:  &link.Prepare{Here: true},
		Sessions: map[string]Session{c.Agent: {Session: link.Session{ID: c.Conversation.ID, Fork: true}}},
		Current:  c.Agent,
	}
	s.create(t, nil)
	for _, item := range c.Items {
		if item.Kind == api.ItemMessage && item.From == "" && item.ParentID == "" {
			t.Answer = s.body(item.Text, maxInlineText)
		}
		s.item(t, item)
	}
	return nil
}

func (s *step) create(t, parent *Thread) {
	t.Path = t.ID + "/"
	if parent != nil {
		t.Path = parent.Path + t.Path
		t.Settings.ParentID = &parent.ID
	}
	t.Standing.Status = api.ThreadIdle
	t.CreatedAt, t.UpdatedAt = s.Now, s.Now
	s.tree[t.ID] = t
	s.emit(t, api.EventThreadCreated, t.Settings)
	s.touch(t)
}
