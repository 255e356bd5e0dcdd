package core

import (
	"slices"

	"github.com/drover-dev/drover/api"
)

// Edit renames a thread, or clears its unread mark.
type Edit api.Edit

func (c Edit) apply(s *step, t *Thread) error {
	if title := titleOf(c.Title); title != "" {
		settings := t.Settings
		settings.Title = title
		s.update(t, settings)
	}
	if c.Seen && t.Standing.Unread {
		// Looking is no activity, so this is not a change of status, which would move the thread up the list.
		t.Unread, t.Standing.Unread = false, false
		s.emit(t, api.EventThreadSeen, t.Standing)
		s.save(t)
	}
	return nil
}

// EditInbox changes, moves or drops a person's message that still waits.
type EditInbox struct {
	Message string
	api.InboxEdit
	Drop bool
}

func (c EditInbox) apply(s *step, t *Thread) error {
	i := slices.IndexFunc(t.Inbox, func(m api.Message) bool { return m.ID == c.Message })
	if i < 0 || t.Run != nil && slices.Contains(t.Run.Steers, c.Message) {
		return api.Errorf(conflict, "message %.40q has already gone to the agent; send another", c.Message)
	}
	message := t.Inbox[i]
	if message.Origin == api.OriginTask || message.Origin != api.OriginUser && !c.Drop {
		return api.Errorf(conflict, "message %s is not a person's, so it cannot be changed", message.ID)
	}
	if c.Text != nil {
		message.Text = *c.Text
		if err := checkMessage(api.NewMessage{Text: message.Text, Attachments: message.Attachments}); err != nil {
			return err
		}
	}
	wanted, place := slices.Delete(slices.Clone(t.Inbox), i, i+1), i
	if c.Place != nil {
		for place = min(*c.Place, len(wanted)); place < len(wanted) && isRecovery(wanted[place]); {
			place++ // what continues cut work stays first
		}
	}
	s.touch(t)
	if c.Drop {
		s.discard(t, func(m api.Message) bool { return m.ID == message.ID })
		return nil
	}
	// The order of an inbox is that of its events, so all from the first change on are added again.
	wanted = slices.Insert(wanted, place, message)
	for _, m := range t.Inbox[min(i, place):] {
		s.emit(t, api.EventInboxRemoved, api.Removal{ID: m.ID})
	}
	for _, m := range wanted[min(i, place):] {
		s.emit(t, api.EventInboxAdded, m)
	}
	t.Inbox = wanted
	return nil
}
