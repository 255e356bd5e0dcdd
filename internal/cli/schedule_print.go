package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/drover-dev/drover/api"
)

func describeWhen(when api.When) string {
	switch {
	case when.Cron != "":
		return strings.TrimSpace(when.Cron + " " + when.TimeZone)
	case when.Every != "":
		return "every " + when.Every
	case when.Webhook:
		return "webhook"
	}
	return "once"
}

func describeNext(s api.Schedule) styled {
	switch {
	case s.PausedBy != "":
		return yellow("paused")
	case s.Next != nil:
		return plain(clock(*s.Next))
	case s.Webhook:
		return dim("on delivery")
	}
	return dim("done")
}

func slotStatus(slot api.Slot) styled {
	switch {
	case slot.Count > 1:
		return yellow(fmt.Sprintf("%s ×%d", slot.Status, slot.Count))
	case slot.Status == api.SlotEmpty:
		return red("no output")
	case slot.Count == 1:
		return yellow(string(slot.Status))
	}
	return status(slot.Status)
}

func (a *app) printSchedules(list []api.Schedule) {
	if len(list) == 0 {
		a.err.printf("No schedules. Make one with `drover schedule add`.\n")
		return
	}
	rows := [][]styled{header("ID", "WHEN", "NEXT", "LAST", "TITLE")}
	for _, s := range list {
		last := dim("never")
		if s.Last != nil {
			last = slotStatus(*s.Last)
		}
		rows = append(rows, []styled{plain(s.ID), plain(describeWhen(s.When)), describeNext(s), last, plain(brief(s.Title, 60))})
	}
	a.out.table("", rows)
}

func (a *app) printAdded(s api.Schedule) {
	a.out.printf("%s\n", s.ID)
	if !s.Webhook {
		a.err.printf("Next: %s\n", describeNext(s))
		return
	}
	a.out.table("", [][]styled{{dim("URL"), plain(s.URL)}, {dim("Secret"), plain(s.Secret)}})
	a.err.printf("Give both to the sender. The secret is not shown again.\n")
}

func (a *app) printSchedule(s api.Schedule) {
	a.out.printf("%s  %s\n", bold(s.Title), dim(s.ID))
	var rows [][]styled
	row := func(name string, value styled) {
		if value.text != "" {
			rows = append(rows, []styled{dim(name), value})
		}
	}
	row("When", plain(describeWhen(s.When)))
	row("Next", describeNext(s))
	row("URL", plain(s.URL))
	row("Thread", plain(s.ThreadID))
	row("Folder", plain(s.Cwd))
	row("Runner", plain(s.On))
	row("Agent", plain(s.Agent))
	row("Mode", plain(string(s.Mode)))
	row("Timeout", plain(s.Timeout))
	row("Made by", plain(s.CreatedBy))
	a.out.table("", rows)
	a.out.printf("\n")
	a.out.indented("│ ", s.Text)
	if len(s.History) == 0 {
		return
	}
	rows = [][]styled{header("DUE", "STATUS", "THREAD", "RESULT")}
	for _, slot := range s.History {
		rows = append(rows, []styled{plain(clock(slot.At)), slotStatus(slot), plain(slot.ThreadID), plain(brief(cmp.Or(slot.Note, slot.Result), 100))})
	}
	a.out.printf("\n")
	a.out.table("", rows)
}
