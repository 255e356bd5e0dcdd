package server

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/link"
)

// maxPaste is the most that one message may type.
const maxPaste = 1 << 20

func (s *server) terminals(ctx context.Context, in *Named) (api.TerminalList, error) {
	return askDesk[api.TerminalList](ctx, s, in.ID, link.Desk{Terminals: true})
}

func (s *server) openTerminal(ctx context.Context, in *namedBody[api.NewTerminal]) (api.Terminal, error) {
	id := api.NewID()
	if in.Key != "" {
		id = fmt.Sprintf("%.6x", sha256.Sum256([]byte(in.Key)))
	}
	return askDesk[api.Terminal](ctx, s, in.ID, link.Desk{Open: &link.OpenTerminal{ID: id, NewTerminal: in.Body}})
}

// NamedTerminal is the path of a terminal.
type NamedTerminal struct {
	Named
	Terminal string `path:"terminal"`
}

func (s *server) closeTerminal(ctx context.Context, in *NamedTerminal) (api.Terminal, error) {
	return askDesk[api.Terminal](ctx, s, in.ID, link.Desk{Terminal: &link.UseTerminal{ID: in.Terminal, Close: true}})
}

type resizeInput struct {
	NamedTerminal
	Body api.TerminalSize
}

func (s *server) resizeTerminal(ctx context.Context, in *resizeInput) (api.Terminal, error) {
	return askDesk[api.Terminal](ctx, s, in.ID, link.Desk{Terminal: &link.UseTerminal{ID: in.Terminal, Size: &in.Body}})
}

type terminalSocketInput struct {
	NamedTerminal
	Offset int64 `query:"offset" minimum:"0" doc:"How many bytes of its output the client has had"`
}

func (s *server) terminalSocket(w http.ResponseWriter, r *http.Request, in *terminalSocketInput) error {
	want := &link.TerminalOutput{ID: in.Terminal, Offset: in.Offset}
	read, err := s.deskOf(in.ID, link.Desk{Output: want})
	if err != nil {
		return err
	}
	read.Desk.Workspace = api.Workspace{Runner: read.To()}
	output, err := hub.Ask[link.Output](r.Context(), s.hub, read)
	if err != nil {
		return err
	}
	w.Header().Del("Content-Type")
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // checkOrigin has run
	if err != nil {
		return nil // Accept has replied
	}
	var typing sync.WaitGroup
	defer typing.Wait()
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	typing.Go(func() {
		defer cancel()
		s.relayInput(ctx, conn, read.Desk, in.Terminal)
	})

	// Whatever ends this, the client dials again, and learns the cause then.
	send := func(kind websocket.MessageType, data []byte) bool {
		ctx, cancel := context.WithTimeout(ctx, stalled)
		defer cancel()
		return len(data) == 0 || conn.Write(ctx, kind, data) == nil
	}
	note := func(note api.TerminalNote) bool {
		raw, _ := json.Marshal(note)
		return send(websocket.MessageText, raw)
	}
	ok := note(api.TerminalNote{Offset: &output.Offset, Replay: int64(len(output.Data))})
	for ok && send(websocket.MessageBinary, output.Data) {
		if output.ExitCode != nil {
			note(api.TerminalNote{ExitCode: output.ExitCode})
			_ = conn.Close(websocket.StatusNormalClosure, "")
			break
		}
		want.Offset, want.Wait = output.Offset+int64(len(output.Data)), true
		output, err = hub.Ask[link.Output](ctx, s.hub, read)
		ok = err == nil && (output.Offset == want.Offset || note(api.TerminalNote{Offset: &output.Offset}))
	}
	return nil
}

// relayInput passes on what the client types, one message after another, until the socket ends.
func (s *server) relayInput(ctx context.Context, conn *websocket.Conn, desk *link.Desk, terminal string) {
	conn.SetReadLimit(maxPaste)
	for {
		kind, data, err := conn.Read(ctx)
		if err != nil {
			return
		}
		use := &link.UseTerminal{ID: terminal}
		if kind == websocket.MessageBinary {
			use.Input = data
		} else if json.Unmarshal(data, &use.Size) != nil {
			_ = conn.Close(websocket.StatusUnsupportedData, "a text message must be a TerminalSize; send input as binary")
			return
		}
		_, err = hub.Ask[api.Terminal](ctx, s.hub, link.Read{Desk: &link.Desk{Thread: desk.Thread, Workspace: desk.Workspace, Terminal: use}})
		if err != nil && !api.HasStatus(err, http.StatusNotFound) { // the output says that it was closed
			return
		}
	}
}
