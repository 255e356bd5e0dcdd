package store

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
)

// shownStream is how much of an open item's text a page holds. The end is what a person is watching.
// It is no more than a completed item holds, so that any item fits a page.
const shownStream = 16_000

// ItemPage is an api.ItemPage whose items are still the JSON that was stored.
type ItemPage struct {
	Items [][]byte
	Next  int
	Seq   int64
}

// Items returns a page of a thread's timeline before item n, or the newest for 0.
func (s *Store) Items(thread string, before, limit int) (ItemPage, error) {
	return read(s, func(c *conn) (page ItemPage, err error) {
		rows, err := c.Items(background, thread, cmp.Or(int64(before), math.MaxInt64), int64(limit))
		if err != nil {
			return page, err
		}
		var streams map[string]stream
		size := 100 // what surrounds the items
		for _, row := range rows {
			if row.Open == 1 {
				if streams == nil {
					if streams, err = c.streams(thread); err != nil {
						return page, err
					}
				}
				if row.Data, err = withStream(row.Data, streams); err != nil {
					return page, err
				}
			}
			if size += len(row.Data) + 1; size > api.MaxPageBytes && len(page.Items) > 0 {
				break
			}
			page.Items, page.Next = append(page.Items, row.Data), int(row.N)
		}
		if page.Next == 1 {
			page.Next = 0
		}
		slices.Reverse(page.Items)
		page.Seq, err = c.seq()
		return page, err
	})
}

func withStream(data []byte, streams map[string]stream) ([]byte, error) {
	item, err := decode[api.Item](data, nil)
	if err != nil {
		return nil, err
	}
	if item.Text += string(streams[item.ID].text); len(item.Text) > shownStream {
		item.Text = "…" + strings.ToValidUTF8(item.Text[len(item.Text)-shownStream:], "")
	}
	return json.Marshal(item)
}
