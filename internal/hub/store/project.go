package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store/sqlgen"
)

type itemKey struct{ thread, id string }

// itemRows are the sequence numbers of an open item's events.
type itemRows struct{ started, deltas []int64 }

// log appends events after a sequence number, and brings the tables in line with them.
func (w *Writer) log(events []core.Event, seq int64) ([]Frame, error) {
	frames := make([]Frame, len(events))
	replaced := replacedAtOnce(events)
	for i, event := range events {
		seq++
		data, err := json.Marshal(event.Data)
		if err != nil {
			return nil, err
		}
		row := sqlgen.Event{Seq: seq, At: event.At.UnixMilli(), Thread: event.Thread.ID, Type: event.Type, Data: data}
		frames[i] = frameOf(row)
		frames[i].Path = event.Thread.Path
		if replaced[i] {
			continue
		}
		if delta, ok := event.Data.(api.Delta); ok {
			rows := w.rowsOf(itemKey{row.Thread, delta.ItemID})
			rows.deltas = append(rows.deltas, seq)
			err = w.c.AddDelta(background, seq, row.At, row.Thread, data)
		} else if err = w.c.AddEvent(background, sqlgen.AddEventParams(row)); err == nil {
			err = errors.Join(w.project(event, seq), w.useBlobs(row.Thread, data))
		}
		if err != nil {
			return nil, err
		}
	}
	return frames, nil
}

// replacedAtOnce marks the events that a later one of the same commit replaces, so that they need not be written.
func replacedAtOnce(events []core.Event) []bool {
	replaced := make([]bool, len(events))
	later := map[itemKey]bool{}
	for i := len(events) - 1; i >= 0; i-- {
		key := itemKey{thread: events[i].Thread.ID}
		switch data := events[i].Data.(type) {
		case api.Delta:
			key.id = data.ItemID
			replaced[i] = later[key]
		case api.Item:
			key.id = data.ID
			if data.Status == api.ItemRunning {
				replaced[i] = later[key]
			} else {
				later[key] = true
			}
		case api.TokenUsage:
			replaced[i], later[key] = later[key], true
		}
	}
	return replaced
}

func (w *Writer) project(event core.Event, seq int64) error {
	t := event.Thread
	switch data := event.Data.(type) {
	case api.Settings:
		if event.Type == api.EventThreadCreated {
			if err := w.c.AddThread(background, t.ID, t.Path, *cmp.Or(data.ParentID, new("")), seq); err != nil {
				return err
			}
		}
		watched := data.PullRequest != nil && data.PullRequest.Watched
		return w.c.SetThreadSettings(background, sqlgen.SetThreadSettingsParams{
			ID: t.ID, Project: data.Project, Runner: data.Runner, Folder: folderOf(data), Title: data.Title, Watched: flag(watched),
		})
	case api.Standing:
		if event.Type == api.EventThreadStatus {
			return w.c.SetThreadStatus(background, flag(!data.Status.Settled()), seq, t.ID)
		}
	case api.Operation:
		if data.Proof != nil {
			return w.c.SetThreadProof(background, seq, t.ID)
		}
		return w.c.SetThreadShelf(background, flag(t.Archived), flag(t.RemovedAt != nil), t.ID)
	case api.Deletion:
		return w.purge(t.ID, seq)
	case api.Item:
		return w.projectItem(t.ID, data, seq)
	case api.Run:
		return w.c.PutRun(background, t.ID, int64(data.N), seq)
	case api.Checkpoint:
		return w.c.SetCheckpoint(background, seq, t.ID, int64(data.Run))
	case api.Message:
		place := seq
		if data.Origin == api.OriginRecovery {
			place = -seq
		}
		return w.c.AddMessage(background, t.ID, data.ID, seq, place)
	case api.Removal:
		return w.c.DropMessage(background, t.ID, data.ID)
	case api.Request:
		return w.c.PutRequest(background, data.ID, t.ID, seq, flag(data.Status == api.RequestOpen))
	case api.Task:
		return w.c.PutTask(background, sqlgen.PutTaskParams{ID: data.ID, Thread: t.ID, Created: seq, Seq: seq, Open: flag(!data.Status.Ended())})
	case api.Charge:
		row := sqlgen.AddUsageParams{
			Day: event.At.Local().Format(time.DateOnly), Project: t.Settings.Project, Agent: data.Agent, Model: data.Model,
			Input: data.InputTokens, Cached: data.CachedInputTokens, Output: data.OutputTokens, Reasoning: data.ReasoningTokens,
		}
		if data.CostUSD != nil {
			row.Cost = sql.NullFloat64{Float64: *data.CostUSD, Valid: true}
		}
		return w.c.AddUsage(background, row)
	}
	return nil
}

// projectItem points an item's row at its newest event, and drops the events that this one replaces.
func (w *Writer) projectItem(thread string, item api.Item, seq int64) error {
	key, open := itemKey{thread, item.ID}, item.Status == api.ItemRunning
	rows := w.rowsOf(key)
	// A reader of the log needs the item to have started before its deltas.
	if !open || len(rows.deltas) == 0 {
		for _, old := range rows.started {
			if err := w.c.DropEvent(background, old); err != nil {
				return err
			}
		}
		rows.started = nil
	}
	if open {
		rows.started = append(rows.started, seq)
	} else {
		delete(w.open, key)
	}
	if !open && len(rows.deltas) > 0 {
		seqs, err := json.Marshal(rows.deltas)
		if err == nil {
			err = w.c.DropDeltas(background, string(seqs))
		}
		if err != nil {
			return err
		}
	}
	return w.c.PutItem(background, thread, int64(item.N), seq, flag(open))
}

func (w *Writer) rowsOf(key itemKey) *itemRows {
	if w.open[key] == nil {
		w.open[key] = &itemRows{}
	}
	return w.open[key]
}
