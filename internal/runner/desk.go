package runner

import (
	"context"
	"io"
	"net/http"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// desk serves a person who works beside the agents. Its zero value is ready for use.
type desk struct{}

func (r *runner) serveDesk(context.Context, *link.Desk, io.Writer) error {
	return api.Errorf(http.StatusNotImplemented, "the runner is older than the hub; run `drover down`, and try again")
}

// live reports whether a terminal is open.
func (*desk) live() bool { return false }

// closeThread ends a thread's terminals, and returns when their processes are gone.
func (*desk) closeThread(string) {}
