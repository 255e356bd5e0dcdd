package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

func TestOrders(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	hub, runner := r.pair()
	epoch := runner.Epoch()
	stop := func(id, epoch int64) link.Order {
		return link.Order{ID: id, Epoch: epoch, Thread: "t", Stop: &link.Stop{}}
	}
	large := link.Order{ID: 4, Epoch: epoch, Start: &link.Start{Text: strings.Repeat("\x01", 1<<20)}}

	r.must(hub.Send(t.Context(), []link.Order{stop(1, epoch), stop(9, epoch-1), stop(2, epoch)}))
	hub.stop()
	hub = r.hub(link.Position{})
	hub.untilUp()
	r.must(hub.Send(t.Context(), []link.Order{stop(2, epoch), stop(3, epoch), stop(9, epoch+1), large}))
	r.must(hub.peer.call(t.Context(), opOrders, json.RawMessage(fmt.Sprintf(`[
		{"id":5,"epoch":%d,"thread":"t","dance":{}},
		{"start":{"run":"r","text":[]},"id":6,"epoch":%[1]d,"thread":"t"}]`, epoch)), io.Discard))

	want := []link.Order{stop(1, epoch), stop(2, epoch), stop(3, epoch), large, {ID: 5, Epoch: epoch, Thread: "t"}, {ID: 6, Epoch: epoch, Thread: "t"}}
	if len(r.orders) != len(want) {
		t.Fatalf("%d orders were taken, want %d", len(r.orders), len(want))
	}
	for _, want := range want {
		if got := <-r.orders; !reflect.DeepEqual(got, want) {
			t.Errorf("order %d is not the %d that was sent", got.ID, want.ID)
		}
	}
}

func TestReadsOfAnySize(t *testing.T) {
	t.Parallel()
	blob := make([]byte, 20<<20)
	rand.NewChaCha8([32]byte{}).Read(blob)
	bothWays(t, func(t *testing.T, connect connectFunc) {
		read, _ := connect(func(_ context.Context, read link.Read, w io.Writer) error {
			if read.Tool != nil {
				_, err := w.Write(read.Tool.Body)
				return err
			}
			_, err := w.Write(blob[:read.History.MaxBytes])
			return err
		})
		for _, size := range []int{0, 1, pieceSize, pieceSize + 1, len(blob)} {
			var got bytes.Buffer
			if err := read(t.Context(), link.Read{History: &link.History{MaxBytes: size}}, &got); err != nil || !bytes.Equal(got.Bytes(), blob[:size]) {
				t.Errorf("got %d bytes of %d, and %v", got.Len(), size, err)
			}
		}
		var got bytes.Buffer
		body := fmt.Appendf(nil, `"%x"`, blob[:1<<20])
		if err := read(t.Context(), link.Read{Tool: &link.ToolCall{Body: body}}, &got); err != nil || !bytes.Equal(got.Bytes(), body) {
			t.Errorf("a large question came back as %d bytes of %d, and %v", got.Len(), len(body), err)
		}
	})
}

func TestErrorsCrossTheLink(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, connect connectFunc) {
		read, _ := connect(func(_ context.Context, read link.Read, w io.Writer) error {
			switch read.Blob {
			case "panic":
				panic("oops")
			case "late":
				w.Write(make([]byte, 2*pieceSize))
				return errors.New("broke\r\noff")
			}
			return api.Errorf(http.StatusNotFound, "no such\nblob")
		})
		for blob, want := range map[string]error{
			"missing": api.Errorf(http.StatusNotFound, "no such\nblob"),
			"late":    errors.New("broke\r\noff"),
			"panic":   errors.New("internal error: oops"),
		} {
			if got := read(t.Context(), link.Read{Blob: blob}, io.Discard); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %#v, want %#v", blob, got, want)
			}
		}
	})
}

func TestWaitingReadEnds(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, connect connectFunc) {
		started, ended := make(chan bool), make(chan bool, 1)
		read, closeFar := connect(func(ctx context.Context, _ link.Read, _ io.Writer) error {
			started <- true
			<-ctx.Done()
			ended <- true
			return nil
		})
		check := func(ctx context.Context, end func(), want error) {
			result := make(chan error, 1)
			go func() { result <- read(ctx, link.Read{}, io.Discard) }()
			receive(t, started)
			end()
			receive(t, ended)
			if err := receive(t, result); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		check(ctx, cancel, context.Canceled)
		check(t.Context(), closeFar, ErrAway)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestReaderSetsThePace(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, connect connectFunc) {
		var sent atomic.Int64
		stopped := make(chan error, 1)
		read, _ := connect(func(_ context.Context, _ link.Read, w io.Writer) error {
			for {
				n, err := w.Write(make([]byte, 4096))
				sent.Add(int64(n))
				if err != nil {
					stopped <- err
					return err
				}
			}
		})
		got, enough := 0, errors.New("enough")
		err := read(t.Context(), link.Read{}, writerFunc(func(b []byte) (int, error) {
			if got += len(b); got >= 10*pieceSize {
				return 0, enough
			}
			return len(b), nil
		}))
		if far := receive(t, stopped); !errors.Is(err, enough) || !errors.Is(far, context.Canceled) || sent.Load() > int64(got+pieceSize) {
			t.Errorf("read %d bytes and got %v; the far side wrote %d and got %v", got, err, sent.Load(), far)
		}
	})
}

func TestAlone(t *testing.T) {
	t.Parallel()
	hub, runner := newRig(t).hub(link.Position{}), newRig(t).runner()
	for name, err := range map[string]error{
		"Hub.Send":    hub.Send(t.Context(), []link.Order{{ID: 1}}),
		"Hub.Trim":    hub.Trim(t.Context(), link.Position{}),
		"Hub.Read":    hub.Read(t.Context(), link.Read{}, io.Discard),
		"Runner.Read": runner.Read(t.Context(), link.Read{}, io.Discard),
	} {
		if !errors.Is(err, ErrAway) {
			t.Errorf("%s: got %v, want ErrAway", name, err)
		}
	}
	if runner.Connected() {
		t.Error("the runner says that it is connected")
	}
	runner.Close()
	if err := runner.AwaitHub(t.Context()); !errors.Is(err, ErrAway) {
		t.Errorf("AwaitHub after Close: got %v, want ErrAway", err)
	}
}
