package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// Send is a person's message, or with Origin a schedule's.
type Send struct {
	ID     string
	Origin api.Origin
	api.NewMessage
}

func (c Send) apply(s *step, t *Thread) error {
	if err := checkMessage(c.NewMessage); err != nil {
		return err
	}
	if err := t.Unarchived(); err != nil {
		return err
	}
	if t.Outside {
		return api.Errorf(conflict, "thread %s stands for an agent outside Drover, so it takes no messages; send to one of its children", t.ID)
	}
	if widest := s.within(t, c.Mode); widest != c.Mode {
		return api.Errorf(forbidden, "a child's mode cannot be wider than that of a thread above it, which is %s; change that one's first", widest)
	}
	settings := t.Settings
	settings.Title, settings.Prove = cmp.Or(settings.Title, titleOf(c.Text)), *cmp.Or(c.Prove, &settings.Prove)
	s.update(t, settings)
	s.setBudget(t, c.Budget)
	if c.Unattended != nil {
		s.setUnattended(t, *c.Unattended)
	}
	if t.Limit != nil && c.Agent != "" && c.Agent != t.Settings.Agent {
		s.leaveLimit(t, c.Agent)
	}
	message := api.Message{ID: c.ID, Origin: cmp.Or(c.Origin, api.OriginUser), Text: c.Text, Attachments: c.Attachments, Choice: c.Choice}
	if message.Origin == api.OriginUser {
		s.deliver(t, message, c.Steer)
	} else {
		s.enqueue(t, message) // only a person releases an inbox
	}
	return nil
}

func checkMessage(m api.NewMessage) error {
	switch {
	case strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0:
		return api.Errorf(badRequest, "the message is empty; give it some text or an attachment")
	case len(m.Text) > api.MaxPromptBytes:
		return api.Errorf(tooLarge, "the prompt has %d bytes, and the limit for a prompt is 1 MiB; put the text in a file", len(m.Text))
	case len(m.Attachments) > api.MaxAttachments:
		return api.Errorf(tooLarge, "the message has %d attachments, and the limit is %d to a message; split it", len(m.Attachments), api.MaxAttachments)
	}
	return nil
}

// deliver queues a message and releases the inbox. A steer waits there too until the agent has taken it, so one that
// comes too late simply gets a run of its own.
func (s *step) deliver(t *Thread, message api.Message, steer bool) {
	if steer && t.Run != nil && !t.Held && !t.Paused {
		// An open run cannot change its agent or mode, and may be in a wider one than its parent has now.
		now := t.chosen(t.Run.Choices...)
		if s.within(t, now.Mode) == now.Mode && (message.Agent == "" || message.Agent == now.Agent) && (message.Mode == "" || message.Mode == now.Mode) {
			t.Run.Steers = append(t.Run.Steers, message.ID)
			s.order(t, link.Order{Steer: &link.Steer{Run: t.Run.ID, Message: message.ID, Text: message.Text, Attachments: message.Attachments}})
		}
	}
	t.Held = false
	s.enqueue(t, message)
}

func (s *step) steered(t *Thread, id string) {
	i := slices.IndexFunc(t.Inbox, func(m api.Message) bool { return m.ID == id })
	if i < 0 || t.Run == nil {
		return
	}
	message := t.Inbox[i]
	t.Inbox = slices.Delete(t.Inbox, i, i+1)
	if message.Model != nil || len(message.Options) > 0 {
		t.Next = append(t.Next, message.Choice)
	}
	t.Run.MessageIDs = append(t.Run.MessageIDs, id)
	s.emit(t, api.EventInboxRemoved, api.Removal{ID: id, RunID: t.Run.ID})
	s.emit(t, api.EventRunUpdated, t.Run.Run)
	s.messageItem(t, message)
}

// enqueue adds a message to the inbox. One that continues cut work goes first.
func (s *step) enqueue(t *Thread, message api.Message) {
	if message.ID == "" {
		t.Made++
		message.ID = deriveID(t.ID, "message", t.Made)
	}
	message.CreatedAt = s.Now
	at := len(t.Inbox)
	if message.Origin == api.OriginRecovery {
		at = 0
	}
	t.Inbox = slices.Insert(t.Inbox, at, message)
	s.emit(t, api.EventInboxAdded, message)
	s.touch(t)
}

// discard removes the messages that are no longer needed.
func (s *step) discard(t *Thread, unneeded func(api.Message) bool) {
	t.Inbox = slices.DeleteFunc(t.Inbox, func(m api.Message) bool {
		if !unneeded(m) {
			return false
		}
		s.emit(t, api.EventInboxRemoved, api.Removal{ID: m.ID})
		return true
	})
}

// takeNext removes the input of the next run: one message, or all the results that wait together at the front.
func (t *Thread) takeNext() (message api.Message, ids []string) {
	message, ids = t.Inbox[0], []string{t.Inbox[0].ID}
	for _, next := range t.Inbox[1:] {
		if message.TaskID == "" || next.TaskID == "" || len(message.Text)+len(next.Text) > api.MaxPromptBytes {
			break
		}
		message.Text += "\n\n" + next.Text
		ids = append(ids, next.ID)
	}
	t.Inbox = t.Inbox[len(ids):]
	return message, ids
}

func isRecovery(m api.Message) bool { return m.Origin == api.OriginRecovery }
