package store

import (
	"cmp"
	"database/sql"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store/sqlgen"
)

// How much history a thread is shown with.
const (
	shownRuns  = 50
	shownTasks = 100
)

// Found is the thread that a prefix names.
type Found = sqlgen.MatchThreadsRow

// Find resolves a thread's id or a unique prefix of one.
func (s *Store) Find(prefix string) (Found, error) {
	return read(s, func(c *conn) (Found, error) {
		rows, err := c.MatchThreads(background, prefix, lastWith(prefix))
		switch {
		case err != nil:
			return Found{}, err
		case len(rows) == 0 || prefix == "":
			return Found{}, noThread(prefix)
		case len(rows) > 1:
			ids := make([]string, len(rows))
			for i, row := range rows {
				ids[i] = row.ID
			}
			return Found{}, api.Errorf(http.StatusConflict, "%q begins several threads, among them %s; give more of the id", prefix, strings.Join(ids, ", "))
		}
		return rows[0], nil
	})
}

// State returns a thread's stored state, without what its tables hold.
func (s *Store) State(id string) (*core.Thread, error) {
	return read(s, func(c *conn) (*core.Thread, error) { return c.state(id) })
}

// Thread returns what `drover show` prints.
func (s *Store) Thread(id string) (api.Thread, error) {
	return read(s, func(c *conn) (api.Thread, error) {
		t, err := c.state(id)
		if err != nil {
			return api.Thread{}, err
		}
		thread := api.Thread{
			ThreadSummary: t.Summary(), Context: t.Context, Spend: t.Spend,
			Continue: t.Sessions[t.Settings.Agent].Continue, Jobs: append([]api.Job{}, t.Jobs...), CanUndo: len(t.Reverts) > 0,
		}
		var errs [6]error
		thread.Result, errs[0] = c.whole(t.Answer.Text, t.Answer.Blob)
		thread.Runs, errs[1] = c.runs(id, 0, shownRuns)
		thread.Tasks, errs[2] = c.tasks(id, shownTasks)
		thread.Requests, errs[3] = c.requests(t.Path)
		thread.Inbox, errs[4] = decodeAll[api.Message](c.Inbox(background, id))
		thread.Seq, errs[5] = c.seq()
		return thread, errors.Join(errs[:]...)
	})
}

// ThreadQuery picks a page of threads.
type ThreadQuery struct {
	Project string
	// Parent picks a thread's children. Without it there are only roots, unless All is set.
	Parent   string
	All      bool
	Archived bool // instead of the others
	Before   int64
	Limit    int
}

// Threads returns a page of threads, most recently active first.
func (s *Store) Threads(q ThreadQuery) (api.ThreadPage, error) {
	return read(s, func(c *conn) (page api.ThreadPage, err error) {
		before, limit := cmp.Or(q.Before, math.MaxInt64), int64(q.Limit)+1
		var rows []sqlgen.ThreadsRow
		if q.All && q.Parent == "" {
			rows, err = c.Threads(background, flag(q.Archived), before, q.Project, limit)
		} else {
			var children []sqlgen.ChildrenRow
			children, err = c.Children(background, sqlgen.ChildrenParams{Parent: q.Parent, Archived: flag(q.Archived), Before: before, Project: q.Project, Size: limit})
			for _, row := range children {
				rows = append(rows, sqlgen.ThreadsRow(row))
			}
		}
		if err != nil {
			return page, err
		}
		if len(rows) > q.Limit {
			rows, page.Next = rows[:q.Limit], strconv.FormatInt(rows[q.Limit-1].Active, 10)
		}
		page.Threads = make([]api.ThreadSummary, 0, len(rows))
		for _, row := range rows {
			// A damaged row must not hide the others. It gives its error when it is asked for by id.
			if t, err := decode[core.Thread](row.State, nil); err == nil {
				page.Threads = append(page.Threads, t.Summary())
			}
		}
		page.Seq, err = c.seq()
		return page, err
	})
}

// Live returns the threads that have not settled, parents first.
func (s *Store) Live() ([]api.ThreadSummary, error) {
	return read(s, func(c *conn) ([]api.ThreadSummary, error) {
		paths, err := c.LiveThreads(background)
		threads := make([]api.ThreadSummary, 0, len(paths))
		for _, path := range paths {
			lineage := core.Lineage(path)
			if t, err := c.state(lineage[len(lineage)-1]); err == nil {
				threads = append(threads, t.Summary())
			}
		}
		return threads, err
	})
}

// Runs returns a page of a thread's runs before run n, or the newest for 0.
func (s *Store) Runs(thread string, before, limit int) (api.RunPage, error) {
	return read(s, func(c *conn) (page api.RunPage, err error) {
		page.Runs, err = c.runs(thread, before, limit)
		if len(page.Runs) > 0 && page.Runs[0].N > 1 {
			page.Next = page.Runs[0].N
		}
		return page, err
	})
}

func (c *conn) runs(thread string, before, limit int) ([]api.Run, error) {
	runs, err := decodeAll[api.Run](c.Runs(background, thread, cmp.Or(int64(before), math.MaxInt64), int64(limit)))
	slices.Reverse(runs)
	return runs, err
}

// Task returns a task with its whole result.
func (s *Store) Task(id string) (api.Task, error) {
	return read(s, func(c *conn) (api.Task, error) {
		task, err := decode[api.Task](c.Task(background, id))
		if errors.Is(err, sql.ErrNoRows) {
			return task, api.Errorf(http.StatusNotFound, "there is no task %q", id)
		}
		if err == nil {
			task.Result, err = c.whole(task.Result, task.ResultBlob)
		}
		return task, err
	})
}

// Requests returns every open request, oldest first.
func (s *Store) Requests() ([]api.Request, error) {
	return read(s, func(c *conn) ([]api.Request, error) { return c.requests("") })
}

func (c *conn) requests(path string) ([]api.Request, error) {
	return decodeAll[api.Request](c.OpenRequests(background, path, lastWith(path)))
}

// Request resolves a request's id, or a prefix that is unique among the open requests or else among all.
func (s *Store) Request(prefix string) (api.Request, error) {
	return read(s, func(c *conn) (api.Request, error) {
		found, err := decodeAll[api.Request](c.MatchRequests(background, prefix, lastWith(prefix)))
		switch {
		case err != nil:
			return api.Request{}, err
		case len(found) == 0 || prefix == "":
			return api.Request{}, api.Errorf(http.StatusNotFound, "there is no request %q; `drover status` shows which threads are blocked", prefix)
		case len(found) > 1 && (found[0].Status != api.RequestOpen || found[1].Status == api.RequestOpen):
			return api.Request{}, api.Errorf(http.StatusConflict, "%q begins several requests; give more of the id", prefix)
		}
		return found[0], nil
	})
}

// Receipt returns the first result of the command with an id, or nil.
func (s *Store) Receipt(id string) (*Receipt, error) {
	return read(s, func(c *conn) (*Receipt, error) { return c.receipt(id) })
}
