package store_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

func item(id string, status api.ItemStatus, text string) core.Input {
	return &core.Fact{Item: &api.Item{ID: id, Kind: api.ItemMessage, Status: status, Text: text}}
}

func delta(id, text string) core.Input { return &core.Fact{Delta: &api.Delta{ItemID: id, Text: text}} }

// last returns the newest item of the timeline.
func (d *database) last() api.Item { return parse[api.Item](must(d.Items(thread, 0, 1)).Items[0]) }

// logged returns the type and text of each event that the log has of an item.
func (d *database) logged(id string) (events []string) {
	for _, frame := range must(d.Log(store.Scope{}, 0, 1000)).Frames {
		if data := parse[api.Delta](parse[api.Event](frame.JSON).Data); data.ItemID == id {
			events = append(events, frame.Type+" "+data.Text)
		}
	}
	return events
}

func pageBytes(page store.ItemPage) int {
	items := make([]json.RawMessage, len(page.Items))
	for i, item := range page.Items {
		items[i] = item
	}
	return len(must(json.Marshal(map[string]any{"items": items, "next": page.Next, "seq": page.Seq})))
}

// F34: one run with many items, paged backwards while it goes on.
func TestPagesAreBoundedWithNoGapsOrRepeats(t *testing.T) {
	const count, limit = 600, 50
	d := newDatabase(t)
	var facts []core.Input
	for n := 2; n <= count; n++ {
		text := "short"
		if n > 300 && n <= 330 {
			text = strings.Repeat("<", 4000) // six times as long in JSON
		}
		facts = append(facts, item(strconv.Itoa(n), api.ItemCompleted, text))
	}
	d.apply(facts...)
	equal(t, "the last item", d.last().N, count)

	want, full, heavy := count, 0, 0
	for page := (store.ItemPage{}); want > 0; {
		page = must(d.Items(thread, page.Next, limit))
		if len(page.Items) == 0 || len(page.Items) > limit || pageBytes(page) > api.MaxPageBytes {
			t.Fatalf("a page has %d items and %d bytes", len(page.Items), pageBytes(page))
		}
		for _, row := range slices.Backward(page.Items) {
			equal(t, "n", parse[api.Item](row).N, want)
			want--
		}
		equal(t, "whether there is more", page.Next != 0, want > 0)
		if len(page.Items) == limit {
			full++
		} else if want > 0 {
			heavy++
		}
		d.apply(item("late"+strconv.Itoa(want), api.ItemCompleted, "more"))
	}
	if full == 0 || heavy == 0 {
		t.Errorf("%d pages met the bound on items and %d the one on bytes; want some of each", full, heavy)
	}

	var seqs []int64
	for page := (store.LogPage{More: true}); page.More; {
		page = must(d.Log(store.Scope{Path: thread + "/"}, page.Seq, limit))
		size := 0
		for _, frame := range page.Frames {
			seqs, size = append(seqs, frame.Seq), size+len(frame.JSON)
		}
		// A page of the log ends with the event that fills it.
		if len(page.Frames) > limit || size > api.MaxPageBytes+32<<10 {
			t.Fatalf("a page of the log has %d events and %d bytes", len(page.Frames), size)
		}
	}
	equal(t, "events in the log", int64(len(seqs)), d.writer.Seq())
	for i, seq := range seqs {
		equal(t, "seq", seq, int64(i+1))
	}
}

func TestAnyItemFitsAPage(t *testing.T) {
	d := newDatabase(t)
	text := func(n int) string { return strings.Repeat("<", n) }
	for _, size := range []int{100, 1000, 4000} {
		d.apply(&core.Fact{Item: &api.Item{
			ID: strconv.Itoa(size), Kind: api.ItemPlan, Text: text(16_000), Title: text(size), Tool: text(10 * size),
			Paths: slices.Repeat([]string{text(size)}, 120), Steps: slices.Repeat([]api.Step{{Text: text(size)}}, 120),
		}})
		if got := pageBytes(must(d.Items(thread, 0, 1))); got > api.MaxPageBytes {
			t.Errorf("with parts of %d bytes, a page of one item has %d", size, got)
		}
		if got := d.last(); len(got.Paths) == 0 || len(got.Steps) == 0 {
			t.Errorf("with parts of %d bytes, %d paths and %d steps are kept", size, len(got.Paths), len(got.Steps))
		}
	}
}

func TestAnOpenItemShowsTheEndOfALongStream(t *testing.T) {
	d := newDatabase(t)
	d.apply(item("a", api.ItemRunning, ""), delta("a", strings.Repeat("€", 100_000)), delta("a", "the end."))
	text := d.last().Text
	if len(text) > 33<<10 || strings.ReplaceAll(text, "€", "") != "…the end." {
		t.Errorf("it shows %d bytes: %.20q", len(text), text)
	}
}

func TestAnyOpenItemFitsAPage(t *testing.T) {
	d := newDatabase(t)
	text := func(n int) string { return strings.Repeat("<", n) } // six times as long in JSON
	for _, size := range []int{16 << 10, 24 << 10, 32 << 10} {
		id := strconv.Itoa(size)
		d.apply(&core.Fact{Item: &api.Item{
			ID: id, Kind: api.ItemPlan, Status: api.ItemRunning, Text: text(16_000), Title: text(1000),
			Paths: slices.Repeat([]string{text(100)}, 120), Steps: slices.Repeat([]api.Step{{Text: text(100)}}, 120),
		}}, delta(id, text(size)))
		if got := pageBytes(must(d.Items(thread, 0, 1))); got > api.MaxPageBytes {
			t.Errorf("with a stream of %d bytes, a page of one item has %d", size, got)
		}
	}
}

func TestCompletionReplacesEveryStartAfterARestart(t *testing.T) {
	d := newDatabase(t)
	d.apply(item("a", api.ItemRunning, "first"), delta("a", "one "))
	d.apply(item("a", api.ItemRunning, "second"), delta("a", "two "))
	d.apply(item("a", api.ItemRunning, "third"))
	d.restart()
	d.apply(item("a", api.ItemCompleted, "whole"))
	equal(t, "its log", d.logged("a"), []string{"item.completed whole"})
}

func TestCompletionReplacesDeltas(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			d := newDatabase(t)
			d.apply(item("other", api.ItemRunning, ""), delta("other", "kept"))
			d.apply(item("a", api.ItemRunning, ""), delta("a", "one "))
			d.apply(delta("a", "two "))
			equal(t, "the open item", d.last().Text, "one two ")
			equal(t, "its log", d.logged("a"), []string{"item.started ", "item.delta one ", "item.delta two "})
			if restart {
				d.restart()
			}
			frames := d.apply(delta("a", "thr"), item("a", api.ItemCompleted, "one two three"))
			equal(t, "frames published", len(frames), 2)
			equal(t, "the completed item", d.last().Text, "one two three")
			equal(t, "its log", d.logged("a"), []string{"item.completed one two three"})
			equal(t, "the other's log", d.logged("other"), []string{"item.started ", "item.delta kept"})

			d.apply(&core.Fact{RunEnded: &link.RunEnded{Run: d.tree[thread].Run.ID, Status: api.RunInterrupted}})
			equal(t, "the other's log after the run", d.logged("other"), []string{"item.completed kept"})
			equal(t, "rows of deltas", query(d.path, "SELECT count(*) FROM deltas"), 0)
		})
	}
}

func TestALongBodyIsStoredOnceAndCompressed(t *testing.T) {
	d := newDatabase(t)
	body := strings.Repeat("the same line\n", 10_000)
	d.apply(item("a", api.ItemCompleted, body), item("b", api.ItemCompleted, body))
	d.restart()
	d.apply(&core.Fact{RunEnded: &link.RunEnded{Run: d.tree[thread].Run.ID, Status: api.RunCompleted, Result: body}})

	stored := d.last()
	equal(t, "the item's text and size", []any{stored.Text, stored.Size}, []any{"", len(body)})
	equal(t, "the blob", string(must(d.Blob(stored.Blob))), body)
	equal(t, "the thread's result", must(d.Thread(thread)).Result, body)
	equal(t, "blobs", query(d.path, "SELECT count(*) FROM blobs"), 1)
	size := query(d.path, "SELECT (SELECT sum(length(data)) FROM blobs) + (SELECT sum(length(data)) FROM events) + (SELECT sum(length(state)) FROM threads)")
	if size > len(body)/10 {
		t.Errorf("a body of %d bytes takes %d", len(body), size)
	}

	d.check(d.CheckBlobs([]api.Attachment{{Blob: stored.Blob}}))
	if err := d.CheckBlobs([]api.Attachment{{Blob: stored.Blob}, {Name: "b.png", Blob: "missing"}}); !api.HasStatus(err, http.StatusBadRequest) {
		t.Errorf("an attachment with no blob: got %v, want status 400", err)
	}
	if _, err := d.Blob("missing"); !api.HasStatus(err, http.StatusNotFound) {
		t.Errorf("a missing blob: got %v, want status 404", err)
	}
}
