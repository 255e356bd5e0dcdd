package store

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/store/sqlgen"
)

// The search index is filled behind the log, so that it costs a turn nothing. Its rows are numbered as their events.
// sqlc cannot read queries of FTS5.
const (
	addToIndex    = `INSERT INTO search (rowid, text) VALUES (?, ?)`
	dropFromIndex = `DELETE FROM search WHERE rowid IN (SELECT seq FROM events WHERE thread = ? AND type = 'item.completed')`
	matchIndex    = `SELECT e.seq, e.at, e.data, t.id, t.title FROM search s CROSS JOIN events e ON e.seq = s.rowid CROSS JOIN threads t ON t.id = e.thread
		WHERE search MATCH ? AND s.rowid < ? AND t.removed = 0 ORDER BY s.rowid DESC LIMIT ?`

	indexBatch     = 1000
	maxIndexedText = 1 << 20
	maxWords       = 20
	excerptBytes   = 160
)

// Index adds a batch of the log to the search index, and returns how far that now reaches.
func (w *Writer) Index() (seq int64, err error) {
	if w.progress.Indexed == w.progress.Seq {
		return w.progress.Indexed, nil
	}
	err = w.transact(false, func(next *sqlgen.Progress) error {
		events, err := w.c.Events(background, next.Indexed, indexBatch)
		if next.Indexed = next.Seq; len(events) == indexBatch {
			next.Indexed = events[indexBatch-1].Seq
		}
		for _, event := range events {
			if event.Type != api.EventItemCompleted {
				continue
			}
			if _, text := w.c.searchable(event.Data); text != "" && err == nil {
				_, err = w.c.ExecContext(background, addToIndex, event.Seq, text)
			}
		}
		return err
	})
	return w.progress.Indexed, explain(err)
}

// searchable returns what is said in an item: all but reasoning and the output of tools. A damaged one says nothing.
func (c *conn) searchable(data []byte) (item api.Item, text string) {
	item, err := decode[api.Item](data, nil)
	if err != nil || item.Status == api.ItemRetracted || item.Kind == api.ItemReasoning {
		return item, ""
	}
	if item.Kind != api.ItemTool {
		text, _ = c.whole(item.Text, item.Blob)
	}
	return item, strings.TrimSpace(item.Title + "\n" + text[:min(len(text), maxIndexedText)])
}

// Search finds the items that have all the words, the last of which may be the start of one. The first page begins
// with the threads whose title has the text.
func (s *Store) Search(text string, before int64, limit int) (api.SearchResults, error) {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) || r == '"' })
	if len(words) == 0 || len(words) > maxWords {
		return api.SearchResults{}, api.Errorf(http.StatusBadRequest, "a search takes from 1 to %d words, and this has %d", maxWords, len(words))
	}
	return read(s, func(c *conn) (results api.SearchResults, err error) {
		results.Matches = []api.Match{}
		rows, err := c.QueryContext(background, matchIndex, `"`+strings.Join(words, `" "`)+`"*`, cmp.Or(before, math.MaxInt64), limit)
		if err != nil {
			return results, err
		}
		defer rows.Close()
		for rows.Next() {
			var match api.Match
			var event sqlgen.Event
			if err := rows.Scan(&event.Seq, &event.At, &event.Data, &match.ThreadID, &match.Title); err != nil {
				return results, err
			}
			item, text := c.searchable(event.Data)
			match.Item, match.Kind, match.Excerpt, match.At = item.N, item.Kind, excerpt(text, words[0]), time.UnixMilli(event.At).UTC()
			if results.Matches = append(results.Matches, match); len(results.Matches) == limit {
				results.Next = event.Seq
			}
		}
		if rows.Err() != nil || before != 0 {
			return results, rows.Err()
		}
		titled, err := c.Titled(background, strings.Join(words, " "), int64(limit))
		for _, row := range slices.Backward(titled) {
			if !slices.ContainsFunc(results.Matches, func(m api.Match) bool { return m.ThreadID == row.ID }) {
				t, _ := c.state(row.ID)
				if t != nil {
					results.Matches = slices.Insert(results.Matches, 0, api.Match{ThreadID: row.ID, Title: row.Title, Excerpt: row.Title, At: t.UpdatedAt})
				}
			}
		}
		return results, err
	})
}

// excerpt is a line of a text, around the first place that has a word.
func excerpt(text, word string) string {
	start := min(max(0, strings.Index(strings.ToLower(text), strings.ToLower(word))-excerptBytes/3), len(text))
	end := min(len(text), start+excerptBytes)
	line := strings.Join(strings.Fields(strings.ToValidUTF8(text[start:end], "")), " ")
	if start > 0 {
		line = "…" + line
	}
	if end < len(text) {
		line += "…"
	}
	return line
}
