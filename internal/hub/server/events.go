package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/store"
)

// stalled is how long a client may take over one message before it is dropped. It can resume where it was.
const stalled = time.Minute

// Scoped picks the threads of a request for events.
type Scoped struct {
	Thread string `query:"thread" doc:"Only this thread"`
	Tree   bool   `query:"tree" doc:"And its descendants"`
}

func (s *server) scope(in Scoped) (store.Scope, error) {
	if in.Thread == "" {
		return store.Scope{}, nil
	}
	found, err := s.hub.Store.Find(in.Thread)
	return store.Scope{Path: found.Path, Tree: in.Tree}, err
}

type logInput struct {
	Scoped
	After int64 `query:"after" minimum:"0"`
	Limit int   `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
}

func (s *server) logPage(w http.ResponseWriter, _ *http.Request, in *logInput) error {
	scope, err := s.scope(in.Scoped)
	if err != nil {
		return err
	}
	page, err := s.hub.Store.Log(scope, in.After, in.Limit)
	if err == nil {
		_, err = fmt.Fprintf(w, `{"events":%s,"more":%t,"seq":%d}`, appendArray(nil, page.Frames), page.More, page.Seq)
	}
	return err
}

type eventsInput struct {
	Scoped
	After int64 `query:"after" default:"-1" minimum:"-1" doc:"A sequence number; by default from now. Status 410 means: read a fresh page"`
}

func (s *server) events(w http.ResponseWriter, r *http.Request, in *eventsInput) error {
	scope, err := s.scope(in.Scoped)
	if err != nil {
		return err
	}
	if in.After == api.Now {
		in.After = s.hub.Seq()
	} else if err := s.hub.Store.CheckPlace(in.After); err != nil {
		return err
	}
	w.Header().Del("Content-Type")
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // checkOrigin has run
	if err != nil {
		return nil // Accept has replied
	}
	defer conn.CloseNow() //nolint:errcheck // the client has gone
	ctx := conn.CloseRead(r.Context())
	var message []byte
	// Whatever ends this, the client dials again, and learns the cause then.
	_ = s.hub.Follow(ctx, scope, in.After, func(frames []store.Frame) error {
		ctx, cancel := context.WithTimeout(ctx, stalled)
		defer cancel()
		for len(frames) > 0 {
			n, size := 0, 0
			for ; n < len(frames) && size < api.MaxPageBytes; n++ {
				size += len(frames[n].JSON)
			}
			message = appendArray(message[:0], frames[:n])
			if err := conn.Write(ctx, websocket.MessageText, message); err != nil {
				return err
			}
			frames = frames[n:]
		}
		return nil
	})
	return nil
}

func appendArray(b []byte, frames []store.Frame) []byte {
	b = append(b, '[')
	for i, frame := range frames {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, frame.JSON...)
	}
	return append(b, ']')
}
