package store

import (
	"errors"
	"net/http"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/drover-dev/drover/api"
)

// explain turns a failure of the disk into words that a person can act on. Status 507 means that it can pass.
func explain(err error) error {
	var cause *sqlite.Error
	if !errors.As(err, &cause) {
		return err
	}
	switch cause.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		return api.Errorf(http.StatusInsufficientStorage,
			"the disk that holds Drover's home is full or failing (%v); free some space and try again. Nothing that was accepted is lost", err)
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_PROTOCOL:
		return api.Errorf(http.StatusInsufficientStorage,
			"drover.db cannot be written just now (%v); close any other program that has it open, and try again. Nothing that was accepted is lost", err)
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return api.Errorf(http.StatusInternalServerError, "the database is damaged (%v); restore drover.db from a copy, or move it away to start afresh", err)
	}
	return err
}
