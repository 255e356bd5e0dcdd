package server

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"

	"github.com/drover-dev/drover/api"
)

const prefix = "/api/v1"

func init() {
	huma.DefaultArrayNullable = false
	// Every refusal has one shape, also those of validation.
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		if status == http.StatusRequestEntityTooLarge {
			message = "the request is over the limit of 8 MiB, and the limit for a prompt is 1 MiB; put long text in an attachment"
		}
		for _, cause := range causes {
			if detail, ok := cause.(*huma.ErrorDetail); ok { //nolint:errorlint // huma never wraps these
				message += "; " + detail.Location + ": " + detail.Message // without the value, which can be huge
			} else if cause != nil {
				message += "; " + cause.Error()
			}
		}
		return &api.Error{Status: status, Message: message}
	}
}

// routes is the API.
func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	config := huma.DefaultConfig("Drover", api.Version())
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", ""
	config.Servers = []*huma.Server{{URL: prefix}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	r := humago.NewWithPrefix(mux, prefix, config)

	route(r, "GET /status", "status", "Say what is running", s.status)
	route(r, "GET /threads", "listThreads", "List threads, most recently active first", s.threads)
	route(r, "POST /threads", "createThread", "Create a thread, and send it its first message if there is one", s.create)
	route(r, "GET /threads/{id}", "getThread", "Read a thread", s.thread)
	route(r, "GET /threads/{id}/runs", "listRuns", "Read a page of runs, the newest by default", s.runs)
	stream[api.ItemPage](r, "GET /threads/{id}/items", "listItems", "Read a page of the timeline, the newest by default", "application/json", s.items)
	stream[string](r, "GET /threads/{id}/diff", "getDiff", "Read a patch that git apply takes", "text/plain; charset=utf-8", s.diff)
	route(r, "GET /threads/{id}/changes", "listChanges", "List the files that a thread or a run changed", s.changes)
	route(r, "GET /threads/{id}/patches", "listPatches", "Read a page of a diff, to show", s.patches)
	route(r, "POST /threads/{id}/review", "review", "Send comments on a diff as one message", s.review)
	route(r, "POST /threads/{id}/revert/preview", "previewRevert", "Say what a revert would do", s.previewRevert)
	route(r, "POST /threads/{id}/revert", "revert", "Move files and conversation back, or undo that", s.revert)
	route(r, "POST /threads/{id}/fork", "fork", "Make a new thread from a thread's files and conversation", s.fork)
	route(r, "POST /threads/{id}/merge", "merge", "Commit a thread's work, and bring it into its base branch", s.merge)
	route(r, "POST /threads/{id}/pr", "pullRequest", "Push a thread's work, and open or update its pull request", s.publish)
	route(r, "POST /threads/{id}/archive", "archive", "Stop a thread and its descendants, and pack their worktrees away", s.archive)
	route(r, "POST /threads/{id}/unarchive", "unarchive", "Bring back a thread that is archived or removed", s.unarchive)
	route(r, "DELETE /threads/{id}", "remove", "Archive a thread, and delete it for good after a week", s.remove)
	route(r, "POST /archive", "sweep", "Archive the threads that are merged or have long been idle", s.sweep)
	route(r, "POST /threads/{id}/prove", "prove", "Begin a proof of a thread's change", s.prove)
	route(r, "GET /threads/{id}/proof", "getProof", "Read a thread's last proof", s.proof)
	stream[string](r, "GET /threads/{id}/proof/file", "getBundle", "Read a file of that proof's bundle, or all of it", "application/octet-stream", s.bundle)
	route(r, "POST /compare", "compare", "Run each thread's tests on the others' changes, and rank them", s.compare)
	route(r, "GET /search", "search", "Find text in all threads", s.search)
	stream[string](r, "GET /threads/{id}/export", "export", "Read a whole thread as Markdown or JSON", "text/markdown; charset=utf-8", s.export)
	stream[string](r, "GET /backup", "backup", "Read the whole home as a gzipped tar archive", "application/gzip", s.backup)
	route(r, "PATCH /threads/{id}", "editThread", "Rename a thread, or mark it as seen", s.edit)
	route(r, "PATCH /threads/{id}/inbox/{message}", "editMessage", "Change or move a message that still waits", s.editInbox)
	route(r, "DELETE /threads/{id}/inbox/{message}", "dropMessage", "Take a message out of the inbox", s.dropMessage)
	route(r, "POST /threads/{id}/messages", "send", "Put a message in a thread's inbox", s.send)
	route(r, "POST /threads/{id}/stop", "stop", "Interrupt a thread, its jobs and its children, and hold its inbox", s.stop)
	route(r, "POST /threads/{id}/resume", "resume", "Release a thread's inbox", s.resume)
	route(r, "POST /threads/{id}/jobs/{job}/stop", "stopJob", "End one job", s.stopJob)
	route(r, "GET /requests", "listRequests", "List the open requests", s.openRequests)
	route(r, "GET /requests/{id}", "getRequest", "Read a request", s.request)
	route(r, "POST /requests/{id}/answer", "answer", "Answer a request", s.answer)
	stream[api.Blob](r, "POST /blobs", "upload", "Store the body, of up to 50 MiB, as an attachment", "application/json", s.upload)
	stream[string](r, "GET /blobs/{id}", "getBlob", "Read a large body", "application/octet-stream", s.blob)
	route(r, "GET /agents", "listAgents", "List the agents and their models", s.agents)
	route(r, "GET /usage", "getUsage", "Sum tokens and cost", s.usage)
	route(r, "GET /conversations", "listConversations", "List the conversations that agents keep outside Drover", s.conversations)
	route(r, "POST /conversations/import", "import", "Adopt such a conversation as a thread", s.adopt)
	stream[api.EventPage](r, "GET /log", "getLog", "Read a page of the event log", "application/json", s.logPage)
	stream[[]api.Event](r, "GET /events", "followEvents", "Follow the log over a WebSocket, whose every message is an array of events", "application/json", s.events)
	stream[any](r, "POST /mcp", "mcp", "Send an MCP message for an agent outside Drover", "application/json", s.mcp)
	// The data of events, which no route returns as such.
	for _, data := range []any{api.Settings{}, api.Standing{}, api.Delta{}, api.Removal{}, api.JobList{}, api.Charge{}, api.Checkpoint{}, api.Operation{}, api.Deletion{}} {
		r.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(data), true, "")
	}
	s.appRoutes(r)
	s.machineRoutes(r)
	s.scheduleRoutes(r)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, api.Errorf(http.StatusNotFound, "there is no route %s %.200s; %s/openapi.json lists them", r.Method, r.URL.Path, prefix))
	})

	compress, _ := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed), gzhttp.MinSize(4<<10), gzhttp.EnableZstd(false)) // the options are valid
	compressed := compress(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "" {
			mux.ServeHTTP(w, r)
		} else {
			compressed.ServeHTTP(w, r)
		}
	})
}

func operation(pattern, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: api.MaxBodyBytes, BodyReadTimeout: -1}
}

type reply[T any] struct{ Body T }

// route adds an operation whose reply is a value.
func route[In, Out any](r huma.API, pattern, id, summary string, handle func(context.Context, *In) (Out, error)) {
	huma.Register(r, operation(pattern, id, summary), func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, asError(err)
		}
		return &reply[Out]{out}, nil
	})
}

// stream adds an operation that writes its own reply, which has the shape of Out.
func stream[Out, In any](r huma.API, pattern, id, summary, contentType string, handle func(http.ResponseWriter, *http.Request, *In) error) {
	op := operation(pattern, id, summary)
	schema := r.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Out](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{contentType: {Schema: schema}}}}
	huma.Register(r, op, func(_ context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			request, w := humago.Unwrap(ctx)
			w.Header().Set("Content-Type", contentType)
			started := &watchedWriter{ResponseWriter: w}
			switch err := handle(started, request, in); {
			case err == nil:
			case started.written:
				panic(http.ErrAbortHandler) // so that half a reply does not pass for a whole one
			default:
				writeError(w, err)
			}
		}}, nil
	})
}

type watchedWriter struct {
	http.ResponseWriter
	written bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.written = true
	return w.ResponseWriter.Write(p)
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
