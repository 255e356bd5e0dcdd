package server

import (
	"context"
	"mime"
	"net/http"
	"path"
	"path/filepath"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

// deskOf makes a read concern a thread's workspace.
func (s *server) deskOf(thread string, desk link.Desk) (link.Read, error) {
	found, err := s.hub.Store.Find(thread)
	if err != nil {
		return link.Read{}, err
	}
	state, err := s.hub.Store.State(found.ID)
	if err != nil {
		return link.Read{}, err
	}
	summary := state.Summary()
	switch {
	case summary.Status == api.ThreadArchived && !desk.Terminals:
		return link.Read{}, api.Errorf(http.StatusConflict, "the thread is archived, so it has no workspace; `drover unarchive` brings that back")
	case state.Prepare != nil && desk.Paths == nil && desk.Commands == nil && !desk.Terminals:
		return link.Read{}, api.Errorf(http.StatusConflict, "the thread has no workspace yet; it gets one with its first message")
	}
	desk.Thread, desk.Workspace = found.ID, summary.Workspace
	return link.Read{Desk: &desk}, nil
}

func askDesk[T any](ctx context.Context, s *server, thread string, desk link.Desk) (reply T, err error) {
	read, err := s.deskOf(thread, desk)
	if err != nil {
		return reply, err
	}
	return hub.Ask[T](ctx, s.hub, read)
}

type workspacePath struct {
	Named
	Path string `query:"path" maxLength:"4096" doc:"From the top of the workspace, as in a diff"`
}

func (s *server) listFiles(ctx context.Context, in *workspacePath) (api.Folder, error) {
	return askDesk[api.Folder](ctx, s, in.ID, link.Desk{Files: &in.Path})
}

func (s *server) fileText(ctx context.Context, in *workspacePath) (api.FileText, error) {
	return askDesk[api.FileText](ctx, s, in.ID, link.Desk{Text: &in.Path})
}

func (s *server) rawFile(w http.ResponseWriter, r *http.Request, in *workspacePath) error {
	read, err := s.deskOf(in.ID, link.Desk{Raw: &in.Path})
	if err != nil {
		return err
	}
	// An img element shows an attachment, and a window does not, so not even an SVG becomes a page.
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(in.Path)}))
	if kind := mime.TypeByExtension(path.Ext(in.Path)); strings.HasPrefix(kind, "image/") {
		w.Header().Set("Content-Type", kind)
	}
	return s.hub.Read(r.Context(), read, w)
}

// Placed is a thread's folder, or the one that a new thread is to start in.
type Placed struct {
	Thread string `query:"thread" doc:"A thread; or else give cwd"`
	Cwd    string `query:"cwd" maxLength:"4096" doc:"An absolute path"`
}

func askAt[T any](ctx context.Context, s *server, at Placed, desk link.Desk) (reply T, err error) {
	if at.Thread != "" {
		return askDesk[T](ctx, s, at.Thread, desk)
	}
	if !filepath.IsAbs(at.Cwd) {
		return reply, api.Errorf(http.StatusBadRequest, "give thread, or an absolute path as cwd")
	}
	desk.Workspace.Cwd = at.Cwd
	return hub.Ask[T](ctx, s.hub, link.Read{Desk: &desk})
}

type pathsInput struct {
	Placed
	Text  string `query:"q" maxLength:"200"`
	Limit int    `query:"limit" default:"30" minimum:"1" maximum:"500"`
}

func (s *server) findPaths(ctx context.Context, in *pathsInput) (api.PathList, error) {
	return askAt[api.PathList](ctx, s, in.Placed, link.Desk{Paths: &link.PathQuery{Text: in.Text, Limit: in.Limit}})
}

type commandsInput struct {
	Placed
	Agent string `query:"agent" doc:"By default the thread's, or the default agent"`
}

func (s *server) agentCommands(ctx context.Context, in *commandsInput) (api.CommandList, error) {
	if in.Agent == "" && in.Thread != "" {
		thread, err := s.thread(ctx, &Named{ID: in.Thread})
		if err != nil {
			return api.CommandList{}, err
		}
		in.Agent = thread.Agent
	}
	return askAt[api.CommandList](ctx, s, in.Placed, link.Desk{Commands: &link.Resolve{Agent: in.Agent}})
}

func (s *server) listProjects(ctx context.Context, _ *struct{}) (known api.ProjectList, err error) {
	page, err := s.hub.Store.Threads(store.ThreadQuery{Limit: 1000})
	if err != nil {
		return known, err
	}
	for _, thread := range page.Threads {
		known.Projects = append(known.Projects, api.Project{Path: thread.Project, Threads: 1, UpdatedAt: thread.UpdatedAt})
	}
	return hub.Ask[api.ProjectList](ctx, s.hub, link.Read{Desk: &link.Desk{Projects: &known}})
}

type foldersInput struct {
	Path string `query:"path" maxLength:"4096" doc:"An absolute path, or one that starts with ~. By default the user's home"`
}

func (s *server) listFolders(ctx context.Context, in *foldersInput) (api.Folder, error) {
	return hub.Ask[api.Folder](ctx, s.hub, link.Read{Desk: &link.Desk{Folders: &in.Path}})
}
