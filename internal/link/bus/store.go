package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/drover-dev/drover/internal/link"
)

const (
	epochKey = "epoch"
	// writeTimeout is how a failed write is noticed, since JetStream does not answer one.
	writeTimeout = 3 * time.Second
)

// epoch describes the stream of one start of the runner.
type epoch struct {
	Number int64  `json:"number"`
	Stream string `json:"stream"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
	Open   bool   `json:"open"` // it is the one being written
}

// store keeps the runner's facts, with a stream for each epoch. A power loss can take a stream's tail, but no
// sequence number is then used twice, because the next start writes to another.
type store struct {
	dir    string
	log    *slog.Logger
	start  func() (*node, error)
	stream string       // of the open epoch
	number atomic.Int64 // of the open epoch; written under mu

	mu   sync.Mutex // covers the fields below, and is held during each request to JetStream
	node *node      // closed if the last restart failed
	js   jetstream.JetStream
	last uint64 // the last sequence number that is known to be stored
}

// openStore opens an epoch. Its number is the time, or one above the last if the clock has gone back.
func openStore(dir string, log *slog.Logger, start func() (*node, error)) (*store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &store{dir: dir, log: log, start: start}
	if err := s.startLocked(); err != nil {
		return nil, err
	}
	if err := s.openEpochLocked(context.Background()); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) startLocked() error {
	n, err := s.start()
	if err != nil {
		return err
	}
	s.node = n
	s.js, err = jetstream.New(n.conn, jetstream.WithDefaultTimeout(time.Minute))
	return err
}

func (s *store) openEpochLocked(ctx context.Context) error {
	old, err := s.listLocked(ctx)
	if err != nil {
		return err
	}
	number := time.Now().UnixMicro()
	if len(old) > 0 {
		number = max(number, old[len(old)-1].Number+1)
	}
	s.number.Store(number)
	s.stream = fmt.Sprintf("facts-%d", number)
	if _, err := s.js.CreateStream(ctx, s.config(number)); err != nil {
		return err
	}
	for _, e := range old {
		if e.Last == 0 || e.First > e.Last {
			if err := s.js.DeleteStream(ctx, e.Stream); err != nil {
				return err
			}
		}
	}
	return nil
}

// config describes the open stream. The epoch's number is not read from the name, because the hub can raise it.
func (s *store) config(number int64) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:     s.stream,
		Subjects: []string{s.subject()},
		Metadata: map[string]string{epochKey: strconv.FormatInt(number, 10)},
	}
}

func (s *store) subject() string { return "drover." + s.stream }

// listLocked returns the epochs, oldest first.
func (s *store) listLocked(ctx context.Context) ([]epoch, error) {
	var epochs []epoch
	streams := s.js.ListStreams(ctx)
	for info := range streams.Info() {
		if number, err := strconv.ParseInt(info.Config.Metadata[epochKey], 10, 64); err == nil {
			name := info.Config.Name
			epochs = append(epochs, epoch{Number: number, Stream: name, First: info.State.FirstSeq, Last: info.State.LastSeq, Open: name == s.stream})
		}
	}
	slices.SortFunc(epochs, func(a, b epoch) int { return cmp.Compare(a.Number, b.Number) })
	return epochs, streams.Err()
}

// epochs lists the epochs, after moving the open one above floor if it is below.
func (s *store) epochs(ctx context.Context, floor int64) ([]epoch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.number.Load() < floor {
		if _, err := s.js.UpdateStream(ctx, s.config(floor+1)); err != nil {
			return nil, err
		}
		s.number.Store(floor + 1)
	}
	return s.listLocked(ctx)
}

func (s *store) trim(ctx context.Context, upTo link.Position) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	epochs, err := s.listLocked(ctx)
	if err != nil {
		return err
	}
	for _, e := range epochs {
		switch {
		case !e.Open && (e.Number < upTo.Epoch || e.Number == upTo.Epoch && e.Last <= upTo.Seq):
			err = s.js.DeleteStream(ctx, e.Stream)
		case e.Number == upTo.Epoch && e.First > 0 && e.First <= min(upTo.Seq, e.Last):
			var stream jetstream.Stream
			if stream, err = s.js.Stream(ctx, e.Stream); err == nil {
				err = stream.Purge(ctx, jetstream.WithPurgeSequence(min(upTo.Seq, e.Last)+1))
			}
		}
		if err != nil {
			return fmt.Errorf("trim %s: %w", e.Stream, err)
		}
	}
	return nil
}

// append stores a batch, in pieces. While the disk is full it waits, and it fails only if ctx ends in that time.
func (s *store) append(ctx context.Context, batch []byte) error {
	for len(batch) > 0 {
		m := nats.NewMsg(s.subject())
		if m.Data, batch = cut(batch); len(batch) > 0 {
			m.Header.Set(moreHeader, "1")
		}
		if err := s.publish(m); err != nil {
			s.log.Error("facts cannot be stored, and wait in memory; is the disk full?", "dir", s.dir, "error", err)
			if err := s.retry(ctx, m); err != nil {
				return err
			}
			s.log.Info("facts are being stored again")
		}
	}
	return nil
}

func (s *store) publish(m *nats.Msg) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	ack, err := s.js.PublishMsg(ctx, m)
	if err == nil {
		s.last = ack.Sequence
	}
	return err
}

// retry stores m after its write failed. A stream that has seen such a failure refuses all changes until its server
// is restarted. The restart comes before the wait for room, so that the hub can read and trim meanwhile.
func (s *store) retry(ctx context.Context, m *nats.Msg) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		stored, err := s.restart()
		if stored {
			return nil
		}
		if err := s.awaitRoom(ctx); err != nil {
			return err
		}
		if err == nil {
			if err = s.publish(m); err == nil {
				return nil
			}
		}
		if !pause(ctx, wait) {
			return err
		}
	}
}

// restart replaces the server, and reports whether the write that seemed to fail had reached the disk after all.
func (s *store) restart() (stored bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.node.close()
	if err := s.startLocked(); err != nil {
		return false, err
	}
	ctx := context.Background()
	stream, err := s.js.Stream(ctx, s.stream)
	switch {
	case err == nil && stream.CachedInfo().State.LastSeq >= s.last:
		last := stream.CachedInfo().State.LastSeq
		stored, s.last = last > s.last, last
		return stored, nil
	case err == nil:
		err = s.js.DeleteStream(ctx, s.stream)
	case errors.Is(err, jetstream.ErrStreamNotFound) && !s.onDisk():
		err = nil
	}
	if err != nil {
		return false, err
	}
	// The hub may have read up to last, so the numbers go on from there.
	s.log.Error("stored facts were deleted or damaged; the hub misses any that it had not read", "dir", s.dir)
	config := s.config(s.number.Load())
	config.FirstSeq = s.last + 1
	_, err = s.js.CreateStream(ctx, config)
	return false, err
}

// onDisk tells a stream that was deleted from one that the server could not open for lack of room.
func (s *store) onDisk() bool {
	_, err := os.Stat(filepath.Join(s.dir, "jetstream", "$G", "streams", s.stream, "meta.inf"))
	return !errors.Is(err, os.ErrNotExist)
}

// awaitRoom returns once the disk takes a few pieces.
func (s *store) awaitRoom(ctx context.Context) error {
	probe, filler := filepath.Join(s.dir, "probe"), make([]byte, 4*pieceSize)
	for {
		err := errors.Join(os.MkdirAll(s.dir, 0o700), os.WriteFile(probe, filler, 0o600))
		os.Remove(probe)
		if err == nil || !pause(ctx, 200*time.Millisecond) {
			return err
		}
	}
}

func (s *store) conn() *nats.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.node.conn
}

func (s *store) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.node.close()
}
