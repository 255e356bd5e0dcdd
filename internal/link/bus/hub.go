package bus

import (
	"context"
	"io"
	"log/slog"
	"net"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/drover-dev/drover/internal/link"
)

// HubOptions configures a Hub.
type HubOptions struct {
	// Token is the runner's. Its Digest will do in its place.
	Token, Digest string
	// Remote is as in RunnerOptions, and must be the same.
	Remote bool
	Log    *slog.Logger
	// Serve answers the runner's reads.
	Serve ServeFunc
}

// Hub is the hub's end of one runner's link. It keeps nothing on disk. With no runner, Trim, Send and Read return ErrAway.
type Hub struct {
	digest   string
	remote   bool
	leafAddr string
	peer     *peer
	node     *node
}

// NewHub starts the hub's end. A runner reaches it through ServeHTTP.
func NewHub(o HubOptions) (*Hub, error) {
	if o.Token != "" {
		o.Digest = Digest(o.Token)
	}
	if o.Digest == "" {
		return nil, errNoToken
	}
	p := newPeer(o.Log, func(ctx context.Context, op string, body []byte, w io.Writer) error {
		return answerShared(ctx, o.Serve, op, body, w)
	})
	opts := &server.Options{
		ServerName:      "hub",
		NoSystemAccount: true,
		LeafNode: server.LeafNodeOpts{
			Host: "127.0.0.1", Port: server.RANDOM_PORT,
			Username: leafUser, Password: o.Digest, AuthTimeout: 10,
			NoAdvertise: true, // or the leaf would learn this port, and go round the tunnel
		},
	}
	n, err := startNode(opts, o.Digest, toHub, p)
	if err != nil {
		return nil, err
	}
	// The server has written the port that it was given into opts.
	leafAddr := net.JoinHostPort(opts.LeafNode.Host, strconv.Itoa(opts.LeafNode.Port))
	return &Hub{digest: o.Digest, remote: o.Remote, leafAddr: leafAddr, peer: p, node: n}, nil
}

// Send returns nil once the runner has taken the orders in turn, or dropped them as void or repeated. After an error
// it may have taken any number of them, so send them all again before any later one.
func (h *Hub) Send(ctx context.Context, orders []link.Order) error {
	return h.peer.call(ctx, opOrders, orders, io.Discard)
}

// Trim lets the runner delete its facts up to and including upTo, which the hub must have synced.
func (h *Hub) Trim(ctx context.Context, upTo link.Position) error {
	return h.peer.call(ctx, opTrim, upTo, io.Discard)
}

// Read asks the runner, and copies the answer to w. After an error, w may hold the start of it.
func (h *Hub) Read(ctx context.Context, read link.Read, w io.Writer) error {
	return h.peer.call(ctx, opRead, read, w)
}

// Close drops the runner, cancels the reads that are being served, and waits for them.
func (h *Hub) Close() {
	h.peer.close()
	h.node.close()
}
