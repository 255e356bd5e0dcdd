package runner

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// desk serves a person who works beside the agents. Its zero value is ready for use.
type desk struct {
	paths    recent[[]string]
	commands recent[[]api.Command]

	mu        sync.Mutex // covers terminals, and the size of each
	terminals []*deskTerminal
}

func (r *runner) serveDesk(ctx context.Context, read *link.Desk, w io.Writer) (err error) {
	var reply any
	switch {
	case read.Terminals:
		reply = r.listTerminals(read.Thread, read.Workspace)
	case read.Open != nil:
		reply, err = r.openTerminal(read.Thread, read.Workspace, read.Open)
	case read.Terminal != nil:
		reply, err = r.desk.use(ctx, read.Thread, read.Terminal)
	case read.Output != nil:
		reply, err = r.desk.output(ctx, read.Thread, read.Output)
	case read.Files != nil:
		reply, err = listFiles(ctx, read.Workspace, *read.Files)
	case read.Text != nil:
		reply, err = fileText(ctx, read.Workspace, *read.Text)
	case read.Raw != nil:
		return copyFile(ctx, read.Workspace, *read.Raw, w)
	case read.Paths != nil:
		reply, err = r.desk.findPaths(ctx, read.Workspace.Cwd, *read.Paths)
	case read.Folders != nil:
		reply, err = listFolders(*read.Folders)
	case read.Projects != nil:
		reply = r.findProjects(read.Projects.Projects)
	case read.Commands != nil:
		reply, err = r.agentCommands(ctx, read.Commands.Agent, read.Workspace.Cwd)
	default:
		err = api.Errorf(http.StatusNotImplemented, "the runner is older than the hub; run `drover down`, and try again")
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(reply)
}
