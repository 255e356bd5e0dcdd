package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

const historyPage = 200

// History tells a part of a thread's timeline to an agent that has not seen it: the newest items that fit, the first
// message if there is room, and a note of what was left out.
func (s *Store) History(ask link.History) (string, error) {
	return read(s, func(c *conn) (string, error) {
		t, err := c.state(ask.Thread)
		if err != nil {
			return "", err
		}
		var entries []string // newest first
		// The message that began the work says most about it, so it keeps its place when later items do not fit.
		first, err := c.entries(t, ask.After, ask.After+2, ask.MaxBytes/4)
		if err != nil || ask.Until <= ask.After+1 {
			return "", err
		}
		room, oldest := ask.MaxBytes-len(first[0]), ask.Until
	filling:
		for oldest > ask.After+2 {
			page, err := c.entries(t, max(ask.After+1, oldest-historyPage-1), oldest, ask.MaxBytes/4)
			if err != nil {
				return "", err
			}
			for _, entry := range page {
				if room -= len(entry); room < 0 {
					break filling
				}
				entries, oldest = append(entries, entry), oldest-1
			}
		}
		if left := oldest - ask.After - 2; left > 0 {
			entries = append(entries, fmt.Sprintf("[%d items are left out here, for lack of room.]\n\n", left))
		}
		entries = append(entries, first[0])
		if slices.Reverse(entries); strings.Join(entries, "") == "" {
			return "", nil
		}
		return "<history>\nThis is the part of the conversation that you have not seen. Reasoning and the output of tools are left out; " +
			"the files are as this work left them.\n\n" + strings.Join(entries, "") + "</history>", nil
	})
}

// entries renders each item between two places, newest first. One that tells an agent nothing is empty.
func (c *conn) entries(t *core.Thread, after, until, maxBytes int) ([]string, error) {
	rows, err := c.Items(background, t.ID, int64(until), int64(until-after-1))
	entries := make([]string, until-after-1)
	for i, row := range rows {
		item, err := decode[api.Item](row.Data, nil)
		if t.RevertOf(item.Run) != nil {
			continue
		}
		if err == nil && item.Kind != api.ItemTool && item.Kind != api.ItemReasoning {
			item.Text, err = c.whole(item.Text, item.Blob)
		}
		if err != nil {
			return nil, err
		}
		if entry := render(item); len(entry) > maxBytes {
			entries[i] = strings.ToValidUTF8(entry[:maxBytes], "") + "\n[The rest is left out.]\n\n"
		} else if entry != "" {
			entries[i] = entry + "\n\n"
		}
	}
	return entries, err
}

func render(item api.Item) string {
	switch {
	case item.ParentID != "" || item.Status == api.ItemRetracted:
	case item.Kind == api.ItemMessage:
		for _, a := range item.Attachments {
			item.Text += "\n(with the attachment " + a.Name + ")"
		}
		return fmt.Sprintf("[%s]\n%s", cmp.Or(string(item.From), "agent"), item.Text)
	case item.Kind == api.ItemTool:
		return fmt.Sprintf("[tool %s, %s] %s", item.Tool, item.Status, item.Title)
	case item.Kind == api.ItemSubagent || item.Kind == api.ItemPlan:
		for _, step := range item.Steps {
			item.Text += fmt.Sprintf("\n- %s (%s)", step.Text, step.Status)
		}
		return fmt.Sprintf("[%s] %s\n%s", item.Kind, item.Title, item.Text)
	}
	return ""
}
