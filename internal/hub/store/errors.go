package store

import (
	"errors"
	"net/http"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/drover-dev/drover/api"
)

// explain turns a failure of the disk into words that a person can act on.
func explain(err error) error {
	var cause *sqlite.Error
	if !errors.As(err, &cause) {
		return err
	}
	switch cause.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		return api.Errorf(http.StatusInsufficientStorage,
			"the disk that holds Drover's home is full or failing (%v); free some space and try again. Nothing that was accepted is lost", err)
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return api.Errorf(http.StatusInternalServerError, "the database is damaged (%v); restore drover.db from a copy, or move it away to start afresh", err)
	}
	return err
}
