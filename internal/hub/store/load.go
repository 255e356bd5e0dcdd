package store

import (
	"database/sql"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store/sqlgen"
)

// LivePaths returns the path of each thread that has not settled.
func (w *Writer) LivePaths() ([]string, error) { return w.c.LiveThreads(background) }

// Load returns a thread's live state. It reads none of its history.
func (w *Writer) Load(id string) (*core.Thread, error) {
	t, err := w.c.state(id)
	if err != nil {
		return nil, err
	}
	last, err := w.c.LastItem(background, id)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, err
	}
	t.Items = int(last)
	if !t.Live() && !t.Held {
		return t, nil // it has nothing open, and nothing waiting
	}
	if t.Inbox, err = decodeAll[api.Message](w.c.Inbox(background, id)); err != nil {
		return nil, err
	}
	if t.Requests, err = decodeAll[api.Request](w.c.OpenRequests(background, t.Path, t.Path)); err != nil {
		return nil, err
	}
	if t.Tasks, err = w.c.tasks(id, 0); err != nil {
		return nil, err
	}
	return t, w.loadOpenItems(t)
}

func (w *Writer) loadOpenItems(t *core.Thread) error {
	rows, err := w.c.OpenItems(background, t.ID)
	if err != nil || len(rows) == 0 {
		return err
	}
	streams, err := w.c.streams(t.ID)
	if err != nil {
		return err
	}
	t.Open = map[string]*core.OpenItem{}
	for _, row := range rows {
		item, err := decode[api.Item](row.Data, nil)
		if err != nil {
			return err
		}
		t.Open[item.ID] = &core.OpenItem{Item: item, Deltas: streams[item.ID].text}
		rows := &itemRows{deltas: streams[item.ID].seqs}
		if len(rows.deltas) > 0 && rows.deltas[0] < row.Seq {
			if rows.started, err = w.c.StartedBefore(background, t.ID, row.Seq, item.ID); err != nil {
				return err
			}
		}
		rows.started = append(rows.started, row.Seq)
		w.open[itemKey{t.ID, item.ID}] = rows
	}
	return nil
}

// stream is the deltas of an open item.
type stream struct {
	text []byte
	seqs []int64
}

// streams returns those of a thread, by item.
func (c *conn) streams(thread string) (map[string]stream, error) {
	rows, err := c.ThreadDeltas(background, thread)
	streams := map[string]stream{}
	for _, row := range rows {
		delta, err := decode[api.Delta](row.Data, nil)
		if err != nil {
			return nil, err
		}
		so := streams[delta.ItemID]
		streams[delta.ItemID] = stream{append(so.text, delta.Text...), append(so.seqs, row.Seq)}
	}
	return streams, err
}

func (c *conn) state(id string) (*core.Thread, error) {
	t, err := decode[*core.Thread](c.ThreadState(background, id))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, noThread(id)
	}
	return t, err
}

func noThread(id string) error {
	return api.Errorf(http.StatusNotFound, "there is no thread %q; `drover ls` lists them", id)
}

// tasks returns a thread's open tasks and some of its newest ended ones, oldest first.
func (c *conn) tasks(thread string, ended int64) ([]api.Task, error) {
	rows, err := c.Tasks(background, thread, 1, math.MaxInt64)
	if err == nil && ended > 0 {
		more, failed := c.Tasks(background, thread, 0, ended)
		rows, err = append(rows, more...), failed
	}
	slices.SortFunc(rows, func(a, b sqlgen.TasksRow) int { return int(a.Created - b.Created) })
	data := make([][]byte, len(rows))
	for i, row := range rows {
		data[i] = row.Data
	}
	return decodeAll[api.Task](data, err)
}
