package store_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

const thread = "thread"

// database is a store that holds one thread, whose first run is open.
type database struct {
	*store.Store
	t      *testing.T
	path   string
	writer *store.Writer
	tree   core.Tree
}

func newDatabase(t *testing.T) *database {
	// The name has characters that mean something in a URL.
	d := &database{t: t, path: filepath.Join(t.TempDir(), "a home?#%.db"), tree: core.Tree{}}
	d.open()
	t.Cleanup(d.close)
	create := core.Create{ID: thread, MessageID: "prompt"}
	create.Cwd, create.Text, create.Agent, create.Mode = "/project", "Work", "claude", api.ModeEdits
	d.apply(&create, &core.Fact{Launched: &link.Launched{}})
	return d
}

func (d *database) open() {
	var err error
	d.Store, d.writer, err = store.Open(d.path)
	d.check(err)
}

func (d *database) close() { d.check(errors.Join(d.writer.Close(), d.Close())) }

// restart goes on from what is stored alone.
func (d *database) restart() {
	d.close()
	d.open()
	d.tree = core.Tree{thread: must(d.writer.Load(thread))}
}

// apply commits inputs together.
func (d *database) apply(inputs ...core.Input) []store.Frame {
	d.t.Helper()
	var commit store.Commit
	for _, in := range inputs {
		d.check(d.tree.Decide(core.Env{Now: time.Unix(1e9, 0).UTC(), Epoch: 1}, thread, in, &commit.Change))
	}
	return must(d.writer.Commit(&commit))
}

func (d *database) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// query reads one number, past the store.
func query(path, text string) (n int) {
	db := must(sql.Open("sqlite", "file:"+strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(path)))
	defer db.Close()
	must(0, db.QueryRow(text).Scan(&n))
	return n
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[T any](data []byte) (value T) {
	must(0, json.Unmarshal(data, &value))
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %.300v\nwant %.300v", what, got, want)
	}
}

func TestAnEmptyFileIsMigrated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "drover.db")
	must(0, os.WriteFile(path, nil, 0o600))
	for range 2 {
		reader, writer, err := store.Open(path)
		must(0, err)
		equal(t, "threads", must(reader.Threads(store.ThreadQuery{Limit: 10})), api.ThreadPage{Threads: []api.ThreadSummary{}})
		equal(t, "log", must(reader.Log(store.Scope{}, 0, 10)), store.LogPage{})
		must(0, errors.Join(writer.Close(), reader.Close()))
	}
	equal(t, "format", query(path, "SELECT max(version_id) FROM goose_db_version"), len(must(filepath.Glob("migrations/*.sql"))))
}

func TestAFileThatCannotBeUsedIsRefusedAndLeftAlone(t *testing.T) {
	for want, spoil := range map[string]func(path string){
		"a newer Drover wrote it (format 999": func(path string) {
			query(path, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1) RETURNING id")
		},
		"the database is damaged": func(path string) { must(0, os.WriteFile(path, []byte(strings.Repeat("not SQLite ", 100)), 0o600)) },
	} {
		path := filepath.Join(t.TempDir(), "drover.db")
		reader, writer, err := store.Open(path)
		must(0, errors.Join(err, writer.Close(), reader.Close()))
		spoil(path)
		before := must(os.ReadFile(path))
		if _, _, err = store.Open(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
		if !slices.Equal(before, must(os.ReadFile(path))) {
			t.Errorf("%s: the file has changed", want)
		}
	}
}

func TestReceiptsAndPositionOutliveARestart(t *testing.T) {
	d := newDatabase(t)
	receipt := store.Receipt{ID: "key", Digest: "digest", Receipt: api.Receipt{ThreadID: thread, MessageID: "message", TaskID: "task", Seq: 7}}
	must(d.writer.Commit(&store.Commit{Receipts: []store.Receipt{receipt}, Positions: map[string]link.Position{"": {Epoch: 3, Seq: 9}}}))
	d.restart()
	equal(t, "for a reader", must(d.Receipt("key")), &receipt)
	equal(t, "for the writer", must(d.writer.Receipt("key")), &receipt)
	equal(t, "of another key", must(d.Receipt("other")), nil)
	equal(t, "position", d.writer.Positions()[""], link.Position{Epoch: 3, Seq: 9})
}

func TestACommitThatFailsStoresNothing(t *testing.T) {
	d := newDatabase(t)
	first := store.Receipt{ID: "key", Digest: "first"}
	must(d.writer.Commit(&store.Commit{Receipts: []store.Receipt{first}}))
	before, orders := must(d.Thread(thread)), must(d.writer.Orders())

	commit := store.Commit{Receipts: []store.Receipt{{ID: "key", Digest: "second"}}, Positions: map[string]link.Position{"": {Epoch: 2}}}
	send := core.Send{ID: "message", NewMessage: api.NewMessage{Text: "More", Steer: true}}
	d.check(d.tree.Decide(core.Env{Epoch: 1}, thread, send, &commit.Change))
	if _, err := d.writer.Commit(&commit); err == nil {
		t.Fatal("a second receipt was stored under one key")
	}
	equal(t, "receipt", must(d.Receipt("key")), &first)
	equal(t, "thread", must(d.Thread(thread)), before)
	equal(t, "orders", must(d.writer.Orders()), orders)
	equal(t, "seq", d.writer.Seq(), before.Seq)
	equal(t, "position", d.writer.Positions()[""], link.Position{})
}

func TestOrdersWaitUntilTheRunnerHasThem(t *testing.T) {
	d := newDatabase(t)
	d.restart()
	d.apply(core.Stop{})
	orders := must(d.writer.Orders())
	if len(orders) != 2 || orders[0].Start == nil || orders[1].Stop == nil || orders[0].ID >= orders[1].ID {
		t.Fatalf("want a start and then a stop, with rising ids: %+v", orders)
	}
	must(d.writer.Commit(&store.Commit{Sent: map[string]int64{"": orders[0].ID, "other": orders[1].ID}}))
	equal(t, "orders", must(d.writer.Orders()), orders[1:])
}

// A client may have seen events that a loss of power took. Their numbers must never be given to others.
func TestAPlaceThatACrashMayHaveTakenIsGone(t *testing.T) {
	d := newDatabase(t)
	end := d.writer.Seq()
	d.restart()
	equal(t, "seq after a clean stop", d.writer.Seq(), end)

	reader, writer, err := store.Open(d.path) // the last writer has not closed it
	d.check(err)
	defer reader.Close()
	defer writer.Close()
	d.check(reader.CheckPlace(end))
	d.check(reader.CheckPlace(writer.Seq()))
	for _, place := range []int64{end + 1, end + 100_000, writer.Seq() + 1} {
		if _, err := reader.Log(store.Scope{}, place, 10); !api.HasStatus(err, http.StatusGone) {
			t.Errorf("place %d: got %v, want status 410", place, err)
		}
	}
}
