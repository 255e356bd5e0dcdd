// Package store keeps the hub's event log, and the tables that follow from it, in SQLite. One goroutine writes,
// through Writer. Any number read, each from one moment of the log.
package store

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver

	"github.com/drover-dev/drover/internal/hub/store/sqlgen"
)

//go:embed migrations/*.sql
var migrations embed.FS

const maxReaders = 4

// background is the context of every query. All are short, and one that can be cancelled costs a goroutine.
var background = context.Background()

// Store reads a database.
type Store struct {
	db *sql.DB
	// slots bounds how many read at once, and idle holds the connections that earlier readers opened.
	slots chan struct{}
	idle  chan *conn
}

// Open opens or creates a database, and brings it to this version's format.
func Open(path string) (*Store, *Writer, error) {
	options := "?_pragma=busy_timeout(2000)&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=cache_size(-4000)"
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: path}).EscapedPath()+options)
	if err != nil {
		return nil, nil, err
	}
	store := &Store{db: db, slots: make(chan struct{}, maxReaders), idle: make(chan *conn, maxReaders)}
	var writer *Writer
	if err = migrate(db); err == nil {
		writer, err = newWriter(db)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("cannot open %s: %w", path, explain(err)), db.Close())
	}
	return store, writer, nil
}

func migrate(db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(background)
	switch {
	case err != nil:
	case found > known:
		err = fmt.Errorf("a newer Drover wrote it (format %d, and this one knows up to %d); upgrade Drover", found, known)
	case found == 0:
		// So that deleting a thread can give its space back.
		if _, err = db.ExecContext(background, "PRAGMA auto_vacuum = incremental; VACUUM"); err != nil {
			return err
		}
		fallthrough
	case found < known:
		_, err = provider.Up(background)
	}
	return err
}

// Close ends reading. The writer must have been closed.
func (s *Store) Close() error {
	for range maxReaders {
		s.slots <- struct{}{}
	}
	close(s.idle)
	var errs []error
	for c := range s.idle {
		errs = append(errs, c.close())
	}
	return errors.Join(append(errs, s.db.Close())...)
}

// read calls f with a view of one moment.
func read[T any](s *Store, f func(*conn) (T, error)) (result T, err error) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	var c *conn
	select {
	case c = <-s.idle:
	default:
		if c, err = connect(s.db); err != nil {
			return result, err
		}
	}
	defer func() { s.idle <- c }()
	if err := c.exec("BEGIN"); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, c.exec("ROLLBACK")) }()
	return f(c)
}

// conn is a connection that prepares each statement once.
type conn struct {
	*sqlgen.Queries
	sql        *sql.Conn
	statements map[string]*sql.Stmt
}

func connect(db *sql.DB) (*conn, error) {
	raw, err := db.Conn(background)
	if err != nil {
		return nil, err
	}
	c := &conn{sql: raw, statements: map[string]*sql.Stmt{}}
	c.Queries = sqlgen.New(c)
	return c, nil
}

func (c *conn) close() error {
	for _, statement := range c.statements {
		statement.Close()
	}
	return c.sql.Close()
}

func (c *conn) exec(query string) error {
	_, err := c.ExecContext(background, query)
	return err
}

func (c *conn) PrepareContext(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement := c.statements[query]; statement != nil {
		return statement, nil
	}
	// The driver takes sqlc's final newline for a second statement, and would then parse the text at each use.
	statement, err := c.sql.PrepareContext(ctx, strings.TrimSpace(query))
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *conn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}

func (c *conn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (c *conn) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	statement, err := c.PrepareContext(ctx, query)
	if err != nil {
		return c.sql.QueryRowContext(ctx, query, args...) // the only way to a Row that holds the error
	}
	return statement.QueryRowContext(ctx, args...)
}

// decode parses the JSON that a query returned.
func decode[T any](data []byte, err error) (value T, _ error) {
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

func decodeAll[T any](rows [][]byte, err error) ([]T, error) {
	values := make([]T, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		err = json.Unmarshal(rows[i], &values[i])
	}
	return values, err
}

// lastWith returns a text that sorts after every id or path with the prefix.
func lastWith(prefix string) string { return prefix + "~" }

func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}
