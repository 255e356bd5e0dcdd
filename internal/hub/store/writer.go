package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store/sqlgen"
	"github.com/drover-dev/drover/internal/link"
)

// crashGap is more events than can be committed between two syncs.
const crashGap = 1_000_000

// Writer is the one connection that writes. It is for one goroutine.
type Writer struct {
	c         *conn
	progress  sqlgen.Progress          // as committed
	positions map[string]link.Position // those of progress
	syncing   bool                     // how the connection is set
	shrunk    bool                     // rows have been deleted since space was last given back
	// open holds the rows of each open item of the loaded threads, which its completion replaces.
	open map[itemKey]*itemRows
}

// Receipt is the first result of the command with an id. Digest stands for the command's body.
type Receipt struct {
	ID, Digest string
	api.Receipt
}

// Commit is one transaction.
type Commit struct {
	core.Change
	Receipts []Receipt
	// Positions, unless nil, has the last fact of each runner that the change includes. The writer keeps the map.
	Positions map[string]link.Position
	// Sent has the last order that each of some runners has.
	Sent map[string]int64
	// Sync makes the commit, and all before it, survive a loss of power.
	Sync bool
}

func newWriter(db *sql.DB) (*Writer, error) {
	c, err := connect(db)
	if err != nil {
		return nil, err
	}
	w := &Writer{c: c, syncing: true, open: map[itemKey]*itemRows{}}
	if w.progress, err = c.Progress(background); err == nil {
		err = json.Unmarshal(w.progress.Positions, &w.positions)
	}
	if err == nil {
		// Nothing has been published yet, so this need not be synced: the next commit that is carries it along.
		err = w.transact(false, func(next *sqlgen.Progress) error {
			if next.Clean == 1 {
				next.Clean = 0
				return nil
			}
			next.Seq += crashGap
			return c.AddGap(background, w.progress.Seq, next.Seq)
		})
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return w, nil
}

// Seq returns the sequence number that the next event will follow.
func (w *Writer) Seq() int64 { return w.progress.Seq }

// Positions returns the last stored fact of each runner. The map must not be changed.
func (w *Writer) Positions() map[string]link.Position { return w.positions }

// Orders returns the outbox.
func (w *Writer) Orders() ([]link.Order, error) { return decodeAll[link.Order](w.c.Orders(background)) }

// Receipt returns the receipt with an id, or nil.
func (w *Writer) Receipt(id string) (*Receipt, error) { return w.c.receipt(id) }

func (c *conn) receipt(id string) (*Receipt, error) {
	row, err := c.Receipt(background, id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &Receipt{id, row.Digest, api.Receipt{ThreadID: row.Thread, MessageID: row.Message, TaskID: row.Task, OperationID: row.Operation, Seq: row.Seq}}, err
}

// Commit stores all of a commit or none, gives its orders their ids, and returns its events as frames. After an error,
// every thread must be loaded again.
func (w *Writer) Commit(commit *Commit) (frames []Frame, err error) {
	err = w.transact(commit.Sync, func(next *sqlgen.Progress) error {
		if err := w.addBlobs(commit.Blobs); err != nil {
			return err
		}
		if frames, err = w.log(commit.Events, next.Seq); err != nil {
			return err
		}
		next.Seq += int64(len(frames))
		if commit.Positions != nil {
			next.Positions, _ = json.Marshal(commit.Positions) // numbers always encode
		}
		return errors.Join(w.putThreads(commit.Threads), w.addReceipts(commit.Receipts), w.changeOutbox(commit, next))
	})
	if err != nil {
		clear(w.open)
	} else if commit.Positions != nil {
		w.positions = commit.Positions
	}
	return frames, explain(err)
}

func (w *Writer) transact(sync bool, write func(next *sqlgen.Progress) error) error {
	if sync != w.syncing {
		// This pragma acts when it is parsed, so it cannot be prepared once.
		level := map[bool]string{true: "full", false: "normal"}[sync]
		if _, err := w.c.sql.ExecContext(background, "PRAGMA synchronous = "+level); err != nil {
			return err
		}
		w.syncing = sync
	}
	if err := w.c.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	next := w.progress
	next.Commits++
	err := write(&next)
	if err == nil {
		err = w.c.SetProgress(background, sqlgen.SetProgressParams(next))
	}
	if err == nil {
		err = w.c.exec("COMMIT")
	}
	if err != nil {
		_ = w.c.exec("ROLLBACK") // on a full disk SQLite has done so already
		return err
	}
	w.progress = next
	return nil
}

func (w *Writer) putThreads(threads map[string]*core.Thread) error {
	for _, t := range threads {
		state, err := json.Marshal(t)
		if err == nil {
			err = w.c.SetThreadState(background, state, t.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addReceipts(receipts []Receipt) error {
	for _, r := range receipts {
		row := sqlgen.AddReceiptParams{ID: r.ID, Digest: r.Digest, Thread: r.ThreadID, Message: r.MessageID, Task: r.TaskID, Operation: r.OperationID, Seq: r.Seq}
		if err := w.c.AddReceipt(background, row); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) changeOutbox(commit *Commit, next *sqlgen.Progress) error {
	for runner, sent := range commit.Sent {
		if err := w.c.DropOrders(background, runner, sent); err != nil {
			return err
		}
	}
	for i := range commit.Orders {
		// With the clock in them, ids still rise for a runner that has outlived an older copy of this database.
		next.LastOrder = max(next.LastOrder+1, time.Now().UnixMicro())
		commit.Orders[i].ID = next.LastOrder
		data, err := json.Marshal(commit.Orders[i])
		if err == nil {
			err = w.c.AddOrder(background, next.LastOrder, commit.Orders[i].Runner, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Compact gives back the space of the write-ahead log, and of deleted threads.
func (w *Writer) Compact() error {
	if w.shrunk {
		if _, err := w.c.sql.ExecContext(background, "PRAGMA incremental_vacuum"); err != nil {
			return err
		}
		w.shrunk = false
	}
	_, err := w.c.sql.ExecContext(background, "PRAGMA wal_checkpoint(TRUNCATE)")
	return err
}

// Close syncs, and records that nothing was lost.
func (w *Writer) Close() error {
	err := w.transact(true, func(next *sqlgen.Progress) error {
		next.Clean = 1
		return nil
	})
	return errors.Join(explain(err), w.c.close())
}
