// Package bus carries orders, facts and reads between the hub and a runner, on embedded NATS.
//
// The runner's server is a leaf node with its own JetStream domain. It keeps the facts of each epoch in a stream on
// its own disk (store.go), and the hub reads them with a consumer (follow.go). All else is request and reply, in
// pieces (call.go). The leaf's connection runs through a WebSocket on the hub's HTTP port (tunnel.go), and the life
// of that WebSocket is how each side knows that the other is there (peer.go).
//
// Each runner has a Hub, and so a NATS server, to itself (switch.go). There is no subject that two runners share, and
// no rule to get wrong.
package bus

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/drover-dev/drover/internal/link"
)

// Path is where the hub mounts its Hub. A runner sends the link's token there as a bearer token.
const Path = "/link"

// ErrAway means that the other side is not there, or went before it had answered.
var ErrAway = errors.New("the other side of the link is away")

var errNoToken = errors.New("the link needs a token")

// ServeFunc answers a read. An *api.Error keeps its status across the link. Calls run concurrently, and each must
// return soon after ctx ends. Writes to w block while the reader lags.
type ServeFunc func(ctx context.Context, read link.Read, w io.Writer) error

const (
	// domain is a runner's JetStream domain. It and the subjects are the same for all, since no two share a server.
	domain   = "runner"
	toHub    = "drover.hub"
	toRunner = "drover.runner"

	// pieceSize is the most that one NATS message carries.
	pieceSize = 256 << 10
	// moreHeader marks each piece of a body but the last.
	moreHeader = "More"
)

// Digest is all that the hub needs to keep of a runner's token.
func Digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// cut splits the first piece off a body.
func cut(body []byte) (piece, rest []byte) {
	n := min(len(body), pieceSize)
	return body[:n], body[n:]
}

// pause waits for d, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
