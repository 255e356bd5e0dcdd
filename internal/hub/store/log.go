package store

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/store/sqlgen"
)

// Frame is a committed event, as clients get it.
type Frame struct {
	Seq  int64
	Type string
	// Path is that of the event's thread. Only a fresh commit's frames have it.
	Path string
	JSON []byte // an api.Event
}

func frameOf(row sqlgen.Event) Frame {
	b := make([]byte, 0, len(row.Data)+128)
	b = strconv.AppendInt(append(b, `{"seq":`...), row.Seq, 10)
	b = time.UnixMilli(row.At).UTC().AppendFormat(append(b, `,"at":"`...), time.RFC3339Nano)
	b = append(append(b, `","type":"`...), row.Type...)
	b = append(append(b, `","threadId":"`...), row.Thread...)
	b = append(append(b, `","data":`...), row.Data...)
	return Frame{Seq: row.Seq, Type: row.Type, JSON: append(b, '}')}
}

// Scope picks the events of some threads. The zero Scope picks all.
type Scope struct {
	Path string
	Tree bool // with the descendants
}

// Has reports whether a thread is in the scope.
func (s Scope) Has(path string) bool {
	if s.Tree || s.Path == "" {
		return strings.HasPrefix(path, s.Path)
	}
	return path == s.Path
}

// LogPage is a part of the log.
type LogPage struct {
	Frames []Frame
	// Seq is how far it reaches: the end of the log, unless there is More.
	Seq  int64
	More bool
}

// Log returns at most limit events after a sequence number, and about a page's bytes. It fails with status 410 if
// that number is not one of this log's.
func (s *Store) Log(scope Scope, after int64, limit int) (LogPage, error) {
	return read(s, func(c *conn) (page LogPage, err error) {
		if page.Seq, err = c.resumable(after); err != nil {
			return page, err
		}
		rows, err := c.events(scope, after, int64(limit)+1)
		size := 0
		for i, row := range rows {
			if i == limit || size > api.MaxPageBytes {
				page.Seq, page.More = rows[i-1].Seq, true
				break
			}
			page.Frames = append(page.Frames, frameOf(row))
			size += len(row.Data)
		}
		return page, err
	})
}

// CheckPlace fails as Log does for a sequence number that is not one of this log's.
func (s *Store) CheckPlace(seq int64) error {
	_, err := read(s, func(c *conn) (int64, error) { return c.resumable(seq) })
	return err
}

// resumable checks that a reader can go on after a sequence number, and returns the end of the log.
func (c *conn) resumable(after int64) (int64, error) {
	end, err := c.seq()
	if err != nil {
		return 0, err
	}
	lost, err := c.InGap(background, after)
	if err == nil && (after > end || lost > 0) {
		err = api.Errorf(http.StatusGone, "the log has no place %d, as happens after a restore or a loss of power; read a fresh page and go on from its seq", after)
	}
	return end, err
}

func (c *conn) seq() (int64, error) {
	progress, err := c.Progress(background)
	return progress.Seq, err
}

// events merges the first rows of the two tables that hold the log.
func (c *conn) events(scope Scope, after, limit int64) (events []sqlgen.Event, err error) {
	var deltas []sqlgen.Delta
	high := scope.Path
	if scope.Tree {
		high = lastWith(high)
	}
	if scope.Path == "" {
		if events, err = c.Events(background, after, limit); err == nil {
			deltas, err = c.Deltas(background, after, limit)
		}
	} else if events, err = c.TreeEvents(background, scope.Path, high, after, limit); err == nil {
		deltas, err = c.TreeDeltas(background, scope.Path, high, after, limit)
	}
	for _, d := range deltas {
		events = append(events, sqlgen.Event{Seq: d.Seq, At: d.At, Thread: d.Thread, Type: api.EventItemDelta, Data: d.Data})
	}
	slices.SortFunc(events, func(a, b sqlgen.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, err
}
