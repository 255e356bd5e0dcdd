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
	// Origin is that of the first message, if it is not a person's.
	Origin api.Origin
	// Outside makes the stand-in for an agent that Drover does not run.
	Outside bool
	// From makes it a fork.
	From *Source
	// Runner is the one that On stands for.
	Runner string
}

// Source is what a fork takes from another thread.
type Source struct {
	// Fork is nil if that thread has no checkpoints.
	Fork  *link.Fork
	Items []api.Item
	// Copy is the repository that has its checkpoints, if that is not the project's own.
	Copy string
}

func (c Create) apply(s *step, _ *Thread) error {
	first := c.Text != "" || len(c.Attachments) > 0
	if first {
		if err := checkMessage(c.NewMessage); err != nil {
			return err
		}
	}
	if c.Here && (c.Base != "" || c.Branch != "" || c.PullRequest != 0) {
		return api.Errorf(badRequest, "a base, a branch or a pull request is for a new worktree, so it cannot go with here; drop one of them")
	}
	if c.PullRequest != 0 && (c.Base != "" || c.Branch != "") {
		return api.Errorf(badRequest, "a pull request has its own base and branch; drop them")
	}
	if err := s.checkRunner(c.Runner); err != nil {
		return err
	}
	if c.Runner != "" && (c.Here || c.PullRequest != 0) {
		return api.Errorf(badRequest, "on another runner a thread gets a new worktree from this folder, so it cannot go with here or a pull request")
	}
	t := &Thread{
		ID:       c.ID,
		Settings: api.Settings{Title: cmp.Or(c.Title, titleOf(c.Text)), Workspace: api.Workspace{Project: c.Cwd, Cwd: c.Cwd}},
		Prepare:  &link.Prepare{Here: c.Here, Base: c.Base, Branch: c.Branch, PullRequest: c.PullRequest},
		Outside:  c.Outside,
	}
	t.Settings = t.chosen(c.Choice)
	t.Settings.Unattended = c.Unattended != nil && *c.Unattended
	t.Settings.Budget = bounded(c.Budget)
	t.Settings.Prove, t.Settings.Contest = c.Prove != nil && *c.Prove, c.Contest
	// Wherever it goes, a thread that may have gone elsewhere starts from the same files.
	t.Prepare.Snapshot = c.On != "" && !c.Here && c.Base == "" && c.Branch == "" && c.PullRequest == 0
	t.Settings.Runner, t.Settings.SendIncluded = c.Runner, c.SendIncluded
	if c.From != nil {
		t.Settings.Copy = c.From.Copy
	}
	if c.Runner != "" || t.Settings.Copy != "" {
		t.Settings.Loan, t.Folder = t.ID, c.Cwd
	}
	s.create(t, nil)
	if c.From != nil {
		s.adopt(t, c.From.Items)
		if t.Untold, t.Prepare.Fork = true, c.From.Fork; c.From.Fork != nil {
			t.Inherited, t.Tree = &c.From.Fork.Span, c.From.Fork.After
		}
		s.begin(t, Operation{Operation: link.Operation{ID: t.ID, Kind: api.OperationPrepare}})
	}
	if first {
		s.enqueue(t, api.Message{ID: c.MessageID, Origin: cmp.Or(c.Origin, api.OriginUser), Text: c.Text, Attachments: c.Attachments})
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
	s.adopt(t, c.Items)
	return nil
}

// adopt gives a new thread a timeline from elsewhere.
func (s *step) adopt(t *Thread, items []api.Item) {
	for _, item := range items {
		if item.Kind == api.ItemMessage && item.From == "" && item.ParentID == "" {
			t.Answer = cmp.Or(s.body(item.Text, maxInlineText), Body{Blob: item.Blob})
		}
		s.item(t, item)
	}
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
