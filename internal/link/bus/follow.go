package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/drover-dev/drover/internal/link"
)

const (
	consumerName = "hub"
	// readAhead bounds the facts that wait in the hub's memory while Facts blocks.
	readAhead = 8 * pieceSize
	// remoteReadAhead does so in messages, since for a bound in bytes the client makes a channel of 8 MB, and a hub can
	// have many remote runners.
	remoteReadAhead = 128
)

// Handler takes what Follow finds. All calls come from Follow's goroutine.
type Handler struct {
	// Facts gets the batches in order, each once. While it blocks, facts wait on the runner's disk.
	Facts func(at link.Position, batch link.Batch)
	// Up is called for each connection, once Facts has had all that the runner held when it connected.
	Up func(epoch int64)
	// Down is called when the connection of the last Up is lost.
	Down func()
}

// Follow passes on the facts after from, until ctx ends or the Hub closes, and then returns ctx's error or ErrAway.
// Only one may run at a time.
//
// A runner whose epoch is below from.Epoch has lost both its folder and its clock. It is given a higher epoch before
// any of its facts are read, so the epochs that h sees never fall.
func (h *Hub) Follow(ctx context.Context, from link.Position, handler Handler) error {
	f := &follower{peer: h.peer, handler: handler, at: from, ahead: jetstream.PullMaxBytes(readAhead)}
	if h.remote {
		f.ahead = jetstream.PullMaxMessages(remoteReadAhead)
	}
	for {
		c, err := h.peer.await(ctx)
		if err != nil {
			return err
		}
		f.follow(ctx, c)
		if f.up && ctx.Err() == nil {
			f.up = false
			handler.Down()
		}
	}
}

type follower struct {
	peer    *peer
	handler Handler
	at      link.Position // the end of the last whole batch
	up      bool
	ahead   jetstream.PullMessagesOpt
}

// follow reads until the connection ends. After any other failure it starts again from its position.
func (f *follower) follow(ctx context.Context, c *connection) {
	ctx, cancel := c.within(ctx)
	defer cancel()
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		err := f.readEpochs(ctx, c)
		if !pause(ctx, wait) {
			return
		}
		f.peer.log.Warn("reading the runner's facts again", "error", err)
	}
}

func (f *follower) readEpochs(ctx context.Context, c *connection) error {
	var answer bytes.Buffer
	if err := c.call(ctx, opEpochs, f.at.Epoch, &answer); err != nil {
		return err
	}
	var epochs []epoch
	if err := json.Unmarshal(answer.Bytes(), &epochs); err != nil {
		return err
	}
	js, err := jetstream.NewWithDomain(c.nats, domain)
	if err != nil {
		return err
	}
	for _, e := range epochs {
		if e.Number < f.at.Epoch {
			continue
		}
		if e.Number > f.at.Epoch {
			f.at = link.Position{Epoch: e.Number}
		}
		if e.First > f.at.Seq+1 {
			f.peer.log.Warn("the runner has trimmed facts that this hub does not have", "epoch", e.Number, "from", f.at.Seq+1, "to", e.First-1)
			f.at.Seq = e.First - 1
		}
		// After a power loss, an old epoch may end before the hub's position.
		if e.Open || f.at.Seq < e.Last {
			if err := f.readEpoch(ctx, js, e); err != nil {
				return err
			}
		}
	}
	return errors.New("the runner has no open epoch")
}

// readEpoch reads an old epoch to its end, and the open one until something fails.
func (f *follower) readEpoch(ctx context.Context, js jetstream.JetStream, e epoch) error {
	messages, err := consume(ctx, js, e.Stream, f.at.Seq+1, f.ahead)
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	var pieces [][]byte
	// An old epoch may end in the middle of a batch. Its runner died writing it, and it is dropped.
	for seq := f.at.Seq; e.Open || seq < e.Last; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.Open && !f.up && f.at.Seq >= e.Last {
			f.up = true
			f.handler.Up(e.Number)
		}
		m, err := messages.Next()
		if err != nil {
			return err
		}
		meta, err := m.Metadata()
		if err != nil {
			return err
		}
		if seq++; meta.Sequence.Stream != seq {
			return fmt.Errorf("got message %d of %s in place of %d", meta.Sequence.Stream, e.Stream, seq)
		}
		pieces = append(pieces, m.Data())
		if m.Headers().Get(moreHeader) == "" {
			body := bytes.Join(pieces, nil)
			pieces, f.at.Seq = nil, seq
			f.deliver(body)
		}
	}
	return nil
}

func (f *follower) deliver(body []byte) {
	var batch link.Batch
	// A field whose type differs in the runner's version is left out, and the rest is still decoded.
	if err := json.Unmarshal(body, &batch); err != nil {
		f.peer.log.Error("a batch of facts was not understood in full", "epoch", f.at.Epoch, "seq", f.at.Seq, "error", err)
	}
	f.handler.Facts(f.at, batch)
}

// consume reads a stream from a sequence number on. It acknowledges nothing: the hub's position is the only record.
func consume(ctx context.Context, js jetstream.JetStream, stream string, from uint64, ahead jetstream.PullMessagesOpt) (jetstream.MessagesContext, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := js.DeleteConsumer(ctx, stream, consumerName); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	consumer, err := js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
		Durable:       consumerName,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   from,
		AckPolicy:     jetstream.AckNonePolicy,
		MemoryStorage: true,
	})
	if err != nil {
		return nil, err
	}
	return consumer.Messages(ahead)
}
