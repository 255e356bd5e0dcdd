package bus

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// A NATS leaf dials one fixed address, takes no dialer, and tells nobody when it loses its hub. So it dials a
// loopback port of the runner's, and the runner carries the bytes to wherever the hub is now. The hub passes them on
// to its server's leaf port, where the leaf must still give the token.

const connectionParam = "connection"

// ServeHTTP takes a runner's WebSocket, and returns when that ends.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+h.token)) != 1 {
		http.Error(w, "the link needs the runner's token", http.StatusUnauthorized)
		return
	}
	leaf, err := net.Dial("tcp", h.leafAddr)
	if err != nil {
		http.Error(w, "the link is closed", http.StatusServiceUnavailable)
		return
	}
	defer leaf.Close()
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = ws.CloseNow() }()
	h.peer.during(r.URL.Query().Get(connectionParam), h.node.conn, toRunner(local), func(c *connection) {
		carry(c, ws, leaf)
	})
}

// tunnel takes the leaf's connections to the hub, one after another, until the runner closes.
func (r *Runner) tunnel() {
	for r.peer.ctx.Err() == nil {
		leaf, err := r.leafPort.Accept()
		if err != nil {
			pause(r.peer.ctx, 25*time.Millisecond) // closed, or out of file descriptors
			continue
		}
		id := rand.Text()
		if ws := r.dial(id); ws != nil {
			r.peer.during(id, r.store.conn(), toHub(local), func(c *connection) {
				var greeting sync.WaitGroup
				greeting.Go(func() { r.greet(c) })
				carry(c, ws, leaf)
				greeting.Wait()
			})
			_ = ws.CloseNow()
		}
		leaf.Close()
	}
}

// dial tries until a hub answers. It returns nil if the runner closes first.
func (r *Runner) dial(id string) *websocket.Conn {
	transport := &http.Transport{DisableKeepAlives: true}
	opts := &websocket.DialOptions{
		HTTPClient: &http.Client{Transport: transport, Timeout: 5 * time.Second},
		HTTPHeader: http.Header{"Authorization": {"Bearer " + r.opts.Token}},
	}
	refused := false
	for wait := 2 * time.Millisecond; ; wait = min(wait+time.Millisecond/4, 25*time.Millisecond) {
		if hub := r.opts.HubURL(); hub != "" {
			url := strings.TrimSuffix(hub, "/") + Path + "?" + connectionParam + "=" + id
			ws, response, err := websocket.Dial(r.peer.ctx, url, opts) //nolint:bodyclose // Dial closes it
			if err == nil {
				return ws
			}
			if response != nil && !refused {
				refused = true
				r.peer.log.Warn("the hub refuses this runner; check that both have the same token", "hub", hub, "status", response.Status)
			}
		}
		if !pause(r.peer.ctx, wait) {
			return nil
		}
	}
}

// greet calls the hub until a call gets through, which is when the two servers have exchanged their subjects.
func (r *Runner) greet(c *connection) {
	for wait := 250 * time.Microsecond; pause(c.ctx, wait); wait = min(wait*3/2, 100*time.Millisecond) {
		ctx, cancel := context.WithTimeout(c.ctx, time.Second)
		err := c.call(ctx, opHello, nil, io.Discard)
		cancel()
		if err == nil {
			r.peer.mu.Lock()
			r.peer.confirmLocked(c)
			r.peer.mu.Unlock()
			return
		}
	}
}

// carry copies both ways until either socket or the connection ends, and then ends all three.
func carry(c *connection, ws *websocket.Conn, leaf net.Conn) {
	far := websocket.NetConn(context.Background(), ws, websocket.MessageBinary)
	var copies sync.WaitGroup
	for _, way := range [][2]net.Conn{{far, leaf}, {leaf, far}} {
		copies.Go(func() {
			_, _ = io.Copy(way[0], way[1])
			c.end()
		})
	}
	<-c.ctx.Done()
	_ = ws.CloseNow()
	leaf.Close()
	copies.Wait()
}
