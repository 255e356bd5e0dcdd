package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/drover-dev/drover/internal/link"
)

// RunnerOptions configures a Runner.
type RunnerOptions struct {
	// Dir holds the facts. Only one Runner may use it at a time.
	Dir   string
	Token string
	// HubURL gives the hub's address, as in http://127.0.0.1:7777, or "" if there is no hub. It is called at each dial.
	HubURL func() string
	// Remote means that a network lies between the two. Dials are then spaced out, and silence ends a connection.
	Remote bool
	// Dismissed, if set, is called when the hub says that it has removed this runner, which then dials no more.
	Dismissed func()
	Log       *slog.Logger
	// Take gets this epoch's orders, one at a time, in order, each once. It must be quick. An order that this version
	// does not know has none of its pointers set.
	Take func(link.Order)
	// Serve answers the hub's reads.
	Serve ServeFunc
}

// Runner is a runner's end of the link.
type Runner struct {
	opts     RunnerOptions
	peer     *peer
	store    *store
	queue    *queue
	leafPort net.Listener
	writing  sync.WaitGroup
	dialing  sync.WaitGroup
	closing  context.CancelFunc // ends the wait for disk space

	mu    sync.Mutex // covers the field below, and is held during Take
	taken int64      // the id of the last order
}

// NewRunner opens a new epoch in o.Dir, and starts to look for the hub.
func NewRunner(o RunnerOptions) (*Runner, error) {
	if o.Token == "" {
		return nil, errNoToken
	}
	leafPort, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the link: %w", err)
	}
	r := &Runner{opts: o, leafPort: leafPort}
	r.peer = newPeer(o.Log, r.answer)
	if r.store, err = openStore(o.Dir, r.peer.log, r.startNode); err != nil {
		leafPort.Close()
		return nil, fmt.Errorf("keep facts in %s: %w", o.Dir, err)
	}
	r.queue = newQueue(r.peer.log)

	var open context.Context
	open, r.closing = context.WithCancel(context.Background())
	r.writing.Go(func() { r.queue.run(func(batch []byte) error { return r.store.append(open, batch) }) })
	r.dialing.Go(r.tunnel)
	return r, nil
}

func (r *Runner) startNode() (*node, error) {
	return startNode(&server.Options{
		ServerName:      domain,
		JetStream:       true,
		JetStreamDomain: domain,
		StoreDir:        r.opts.Dir,
		// Left unset, the limit would be a share of the space that happens to be free now.
		JetStreamMaxStore:      1 << 50,
		JetStreamMaxMemory:     1 << 20,
		DisableJetStreamBanner: true,
		LeafNode: server.LeafNodeOpts{
			ReconnectInterval: 5 * time.Millisecond,
			Remotes: []*server.RemoteLeafOpts{{
				URLs:        []*url.URL{{Scheme: "nats", Host: r.leafPort.Addr().String(), User: url.UserPassword(leafUser, Digest(r.opts.Token))}},
				Compression: server.CompressionOpts{Mode: server.CompressionOff},
				// The tunnel holds the connection until there is a hub.
				FirstInfoTimeout:        365 * 24 * time.Hour,
				IgnoreDiscoveredServers: true,
			}},
		},
	}, r.opts.Token, toRunner, r.peer)
}

// Emit queues a fact for the runner's disk, from where the hub reads it. It keeps no reference to f. It blocks only
// while several megabytes wait, as when the disk is full. After Close it does nothing.
func (r *Runner) Emit(f link.Fact) { r.queue.add(f) }

// Read asks the hub, and copies the answer to w. It returns ErrAway at once if there is no hub, and as soon as the
// hub goes. After an error, w may hold the start of the answer.
func (r *Runner) Read(ctx context.Context, read link.Read, w io.Writer) error {
	return r.peer.call(ctx, opRead, read, w)
}

// AwaitHub returns once the hub is connected. After Close it returns ErrAway.
func (r *Runner) AwaitHub(ctx context.Context) error {
	_, err := r.peer.await(ctx)
	return err
}

// Connected reports whether the hub is there.
func (r *Runner) Connected() bool {
	c, _ := r.peer.live()
	return c != nil
}

// Epoch names this start of the runner. It may rise before the first order arrives: see Hub.Follow.
func (r *Runner) Epoch() int64 { return r.store.number.Load() }

// Close stores what was emitted, unless the disk is full, and ends the link. What the hub has not read by then, it
// reads from the next Runner on the same Dir.
func (r *Runner) Close() {
	r.closing()
	r.queue.close()
	r.writing.Wait()
	r.peer.close()
	r.store.close()
	r.leafPort.Close()
	r.dialing.Wait()
}

func (r *Runner) answer(ctx context.Context, op string, body []byte, w io.Writer) error {
	switch op {
	case opOrders:
		return r.take(body)
	case opEpochs:
		var floor int64
		if err := json.Unmarshal(body, &floor); err != nil {
			return err
		}
		// What is still in memory belongs to the backlog too, but a full disk must not keep the hub out.
		select {
		case <-r.queue.flush():
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
		epochs, err := r.store.epochs(ctx, floor)
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(epochs)
	case opTrim:
		var upTo link.Position
		if err := json.Unmarshal(body, &upTo); err != nil {
			return err
		}
		return r.store.trim(ctx, upTo)
	}
	return answerShared(ctx, r.opts.Serve, op, body, w)
}

func (r *Runner) take(body []byte) error {
	var orders []json.RawMessage
	if err := json.Unmarshal(body, &orders); err != nil {
		return fmt.Errorf("decode orders: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, raw := range orders {
		var o link.Order
		if json.Unmarshal(raw, &o) != nil {
			// A later version has changed a field's type. Half an order must not be carried out.
			o = link.Order{ID: o.ID, Epoch: o.Epoch, Thread: o.Thread}
		}
		if o.Epoch == r.Epoch() && o.ID > r.taken {
			r.taken = o.ID
			r.opts.Take(o)
		}
	}
	return nil
}
