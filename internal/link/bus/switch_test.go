package bus

import (
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/drover-dev/drover/internal/link"
)

// joined is a remote runner with its end of the hub.
type joined struct {
	*Runner
	hub       *Hub
	orders    chan link.Order
	facts     chan link.Fact
	dismissed chan struct{}
}

func join(t *testing.T, board *Switch, url, name string) *joined {
	r := newRig(t)
	says := func(text string) ServeFunc {
		return func(_ context.Context, _ link.Read, w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}
	}
	hub, err := NewHub(HubOptions{Digest: Digest(name), Remote: true, Serve: says("for " + name)})
	r.must(err)
	board.Add(hub)
	j := &joined{hub: hub, orders: r.orders, facts: make(chan link.Fact, 100), dismissed: make(chan struct{})}
	up, followed := make(chan struct{}, 100), make(chan struct{})
	go func() {
		defer close(followed)
		hub.Follow(context.Background(), link.Position{}, Handler{
			Facts: func(_ link.Position, b link.Batch) { j.facts <- b.Facts[0] }, Up: func(int64) { up <- struct{}{} }, Down: func() {},
		})
	}()
	t.Cleanup(func() { hub.Close(); <-followed })
	r.url.Store(url)
	o := r.options()
	o.Token, o.Remote, o.Serve, o.Dismissed = name, true, says("from "+name), func() { close(j.dismissed) }
	j.Runner, err = NewRunner(o)
	r.must(err)
	t.Cleanup(j.Close)
	receive(t, up)
	return j
}

// talk sends one of everything, each of which holds the name.
func (j *joined) talk(t *testing.T, name string, id int64) {
	t.Helper()
	var answers strings.Builder
	j.Emit(link.Fact{Thread: name, Finished: true})
	err := errors.Join(j.hub.Send(t.Context(), []link.Order{{ID: id, Epoch: j.Epoch(), Thread: name}}),
		j.hub.Read(t.Context(), link.Read{}, &answers), j.Read(t.Context(), link.Read{}, &answers))
	if err != nil || answers.String() != "from "+name+"for "+name || receive(t, j.orders).Thread != name || receive(t, j.facts).Thread != name {
		t.Fatalf("%s got %q, %v", name, answers.String(), err)
	}
}

func TestRunnersAreApart(t *testing.T) {
	t.Parallel()
	var board Switch
	web := httptest.NewServer(&board)
	t.Cleanup(web.Close)
	ours, theirs := join(t, &board, web.URL, "ours"), join(t, &board, web.URL, "theirs")

	// One runner listens to every subject, and so would answer whatever it heard.
	heard := make(chan *nats.Msg, 1000)
	if _, err := ours.store.conn().ChanSubscribe(">", heard); err != nil {
		t.Fatal(err)
	}
	ours.talk(t, "ours", 1) // by now the hub knows of the subscription
	theirs.talk(t, "theirs", 1)
	ours.talk(t, "ours", 2)
	own := 0
	for own < 2 {
		text := string(receive(t, heard).Data)
		if strings.Contains(text, "theirs") {
			t.Fatalf("one runner heard %q", text)
		}
		own += strings.Count(text, "for ours")
	}

	// What it sends where a runner takes orders, in the other's epoch and connection, does not get there.
	c, _ := theirs.peer.live()
	forged := &connection{id: c.id, nats: ours.store.conn(), subject: toRunner, ctx: t.Context()}
	if err := forged.call(t.Context(), opOrders, []link.Order{{ID: 2, Epoch: theirs.Epoch(), Thread: "forged"}}, io.Discard); !errors.Is(err, ErrAway) {
		t.Fatalf("a forged order got %v", err)
	}
	theirs.talk(t, "theirs", 3)

	board.Dismiss(Digest("ours"))
	ours.hub.Close()
	receive(t, ours.dismissed)
	theirs.talk(t, "theirs", 4)
}
