package store

import (
	"cmp"
	"database/sql"
	"errors"
	"iter"
	"math"
	"net/http"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
)

// Work is a run with its checkpoint.
type Work struct {
	Thread     string
	Run        api.Run
	Checkpoint api.Checkpoint
}

// Work returns, in the order that they ended, the runs of a thread and of the descendants that work in its folder,
// since their edits are the thread's work too.
func (s *Store) Work(t *core.Thread) ([]Work, error) {
	return read(s, func(c *conn) ([]Work, error) {
		rows, err := c.FolderWork(background, t.Path, lastWith(t.Path), folderOf(t.Settings))
		work := make([]Work, len(rows))
		for i, row := range rows {
			work[i].Thread = row.Thread
			work[i].Run, err = decode[api.Run](row.Run, err)
			work[i].Checkpoint, err = decode[api.Checkpoint](row.Checkpoint, err)
		}
		return work, err
	})
}

// Checkpoint returns that of a run, which is zero if it has none.
func (s *Store) Checkpoint(thread string, run int) (api.Checkpoint, error) {
	return read(s, func(c *conn) (api.Checkpoint, error) {
		checkpoint, err := decode[api.Checkpoint](c.Checkpoint(background, thread, int64(run)))
		if errors.Is(err, sql.ErrNoRows) {
			err = nil
		}
		return checkpoint, err
	})
}

// folderOf names a thread's folder. Two machines can have the same path.
func folderOf(settings api.Settings) string {
	return settings.Runner + cmp.Or(settings.Worktree, settings.Cwd)
}

// Sharers counts the other threads that have a thread's folder: all of them, and those that are not archived.
func (s *Store) Sharers(t *core.Thread) (all, open int, err error) {
	archived, err := read(s, func(c *conn) ([]int64, error) { return c.Sharers(background, folderOf(t.Settings), t.ID) })
	return len(archived), len(slices.DeleteFunc(archived, func(flag int64) bool { return flag == 1 })), err
}

// Below returns the ids of a thread and all its descendants, parents first.
func (s *Store) Below(path string) ([]string, error) {
	return read(s, func(c *conn) ([]string, error) { return c.Below(background, path, lastWith(path)) })
}

// Due returns the ids of the threads that are watched or removed, children first.
func (s *Store) Due() ([]string, error) {
	return read(s, func(c *conn) ([]string, error) { return c.Due(background) })
}

// Proof returns a thread's last proof.
func (s *Store) Proof(thread string) (api.Proof, error) {
	return read(s, func(c *conn) (api.Proof, error) {
		op, err := decode[api.Operation](c.LastProof(background, thread))
		if errors.Is(err, sql.ErrNoRows) {
			err = api.Errorf(http.StatusNotFound, "thread %s has no proof; `drover prove --thread %[1]s` makes one", thread)
		}
		return *cmp.Or(op.Proof, &api.Proof{}), err
	})
}

// Timeline yields all of a thread's items, oldest first. It holds only a page at a time.
func (s *Store) Timeline(thread string) iter.Seq2[api.Item, error] {
	return func(yield func(api.Item, error) bool) {
		for after := 0; ; {
			items, err := read(s, func(c *conn) ([]api.Item, error) {
				return decodeAll[api.Item](c.ItemsAfter(background, thread, int64(after), historyPage))
			})
			if err != nil {
				yield(api.Item{}, err)
			}
			if err != nil || len(items) == 0 {
				return
			}
			for _, item := range items {
				if after = item.N; !yield(item, nil) {
					return
				}
			}
		}
	}
}

// AllRuns returns all of a thread's runs, oldest first.
func (s *Store) AllRuns(thread string) ([]api.Run, error) {
	return read(s, func(c *conn) ([]api.Run, error) { return c.runs(thread, 0, math.MaxInt32) })
}

// Whole returns a text that a blob may stand in for.
func (s *Store) Whole(text, blob string) (string, error) {
	if blob == "" {
		return text, nil
	}
	data, err := s.Blob(blob)
	return string(data), err
}

// Copy writes the database, as of one moment, to a new file.
func (s *Store) Copy(path string) error {
	_, err := s.db.ExecContext(background, "VACUUM INTO ?", path)
	return explain(err)
}
