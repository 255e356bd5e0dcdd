package bus

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// A call is a series of NATS requests. The first ones carry the pieces of its body, and from the last of those on,
// each reply is a piece of the answer. So at most one piece is in flight, and the caller sets the pace.

// What a call asks for, with the type of its body.
const (
	opHello  = "hello"  // nothing
	opRead   = "read"   // link.Read
	opOrders = "orders" // []link.Order
	opEpochs = "epochs" // the lowest epoch that the hub accepts; the answer is []epoch
	opTrim   = "trim"   // link.Position
	opCancel = "cancel" // gives up the call with the same id
)

const (
	connectionHeader = "Connection"
	callHeader       = "Call"
	opHeader         = "Op"
	// errorHeader marks a reply whose data is an error's message. It holds the status of an *api.Error, or one of
	// the two words below.
	errorHeader = "Error"
	plainError  = "plain"
	awayError   = "away"
)

// call sends request as JSON, and copies the answer to w.
func (c *connection) call(ctx context.Context, op string, request any, w io.Writer) error {
	body, err := appendJSON(nil, request)
	if err != nil {
		return err
	}
	linked, cancel := c.within(ctx)
	defer cancel()

	id := rand.Text()
	message := func(op string) *nats.Msg {
		return &nats.Msg{Subject: c.subject, Header: nats.Header{connectionHeader: {c.id}, callHeader: {id}, opHeader: {op}}}
	}
	// If the cancellation cannot be sent, the connection is going, and that ends the call too.
	giveUp := func() { _ = c.nats.PublishMsg(message(opCancel)) }
	for {
		m := message(op)
		if m.Data, body = cut(body); len(body) > 0 {
			m.Header.Set(moreHeader, "1")
		}
		reply, err := c.nats.RequestMsgWithContext(linked, m)
		if err != nil {
			giveUp()
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return ErrAway
		}
		if kind := reply.Header.Get(errorHeader); kind != "" {
			return decodeError(kind, string(reply.Data))
		}
		if len(reply.Data) > 0 {
			if _, err := w.Write(reply.Data); err != nil {
				giveUp()
				return err
			}
		}
		if reply.Header.Get(moreHeader) == "" {
			return nil
		}
	}
}

// incoming is a call that this side is answering. It is the writer of the answer.
type incoming struct {
	ctx      context.Context
	cancel   context.CancelFunc
	requests chan *nats.Msg

	waiting *nats.Msg // the request that the next piece answers
	piece   []byte
}

// receive passes a request to its call, and starts the call if it is new. It never blocks.
func (p *peer) receive(m *nats.Msg) {
	id, op := m.Header.Get(callHeader), m.Header.Get(opHeader)
	p.mu.Lock()
	defer p.mu.Unlock()
	in, c := p.calls[id], p.open[m.Header.Get(connectionHeader)]
	switch {
	case op == opCancel:
		if in != nil {
			in.cancel()
		}
	case c == nil || c.ctx.Err() != nil:
		reply(m, nats.Header{errorHeader: {awayError}}, nil)
	case in != nil:
		select {
		case in.requests <- m:
		default: // a caller has one request out at a time
		}
	default:
		p.confirmLocked(c)
		in = &incoming{waiting: m, requests: make(chan *nats.Msg, 1)}
		in.ctx, in.cancel = context.WithCancel(c.ctx)
		p.calls[id] = in
		p.busy.Go(func() {
			in.run(op, p.answerSafely)
			in.cancel()
			p.mu.Lock()
			delete(p.calls, id)
			p.mu.Unlock()
		})
	}
}

func (in *incoming) run(op string, answer answerFunc) {
	body := in.waiting.Data
	for in.waiting.Header.Get(moreHeader) != "" {
		if in.next() != nil {
			return
		}
		body = append(body, in.waiting.Data...)
	}
	err := answer(in.ctx, op, body, in)
	switch {
	case in.ctx.Err() != nil:
		// The caller has given up, or this side is closing and the answer may be cut short.
	case err != nil:
		kind, message := encodeError(err)
		reply(in.waiting, nats.Header{errorHeader: {kind}}, message)
	default:
		reply(in.waiting, nil, in.piece)
	}
}

// next sends what has been written, and waits until the caller asks for more.
func (in *incoming) next() error {
	if err := in.ctx.Err(); err != nil {
		return err
	}
	reply(in.waiting, nats.Header{moreHeader: {"1"}}, in.piece)
	in.piece = in.piece[:0]
	select {
	case in.waiting = <-in.requests:
		return nil
	case <-in.ctx.Done():
		return in.ctx.Err()
	}
}

func (in *incoming) Write(b []byte) (written int, err error) {
	for written < len(b) {
		if len(in.piece) == pieceSize {
			if err := in.next(); err != nil {
				return written, err
			}
		}
		n := min(len(b)-written, pieceSize-len(in.piece))
		in.piece = append(in.piece, b[written:written+n]...)
		written += n
	}
	return written, nil
}

// reply fails only when the client has closed, and the caller learns of that from the tunnel.
func reply(to *nats.Msg, header nats.Header, data []byte) {
	_ = to.RespondMsg(&nats.Msg{Header: header, Data: data})
}

func encodeError(err error) (kind string, message []byte) {
	kind = plainError
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		kind = strconv.Itoa(refusal.Status)
	}
	message, _ = cut([]byte(err.Error()))
	return kind, message
}

func decodeError(kind, message string) error {
	if kind == awayError {
		return ErrAway
	}
	if status, err := strconv.Atoi(kind); err == nil {
		return &api.Error{Status: status, Message: message}
	}
	return errors.New(message)
}

// answerShared answers the calls that both sides take.
func answerShared(ctx context.Context, serve ServeFunc, op string, body []byte, w io.Writer) error {
	switch {
	case op == opHello:
		return nil
	case op == opRead && serve != nil:
		var read link.Read
		if err := json.Unmarshal(body, &read); err != nil {
			return fmt.Errorf("decode a read: %w", err)
		}
		return serve(ctx, read, w)
	}
	return api.Errorf(http.StatusNotImplemented, "the other side of the link does not take %q; it may be another version", op)
}

// appendJSON leaves <, > and & alone: tool output is full of them, and each would take six bytes.
func appendJSON(b []byte, v any) ([]byte, error) {
	buf := bytes.NewBuffer(b)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return b, err
	}
	return buf.Bytes()[:buf.Len()-1], nil
}
