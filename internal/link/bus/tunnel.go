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
// to its server's leaf port, where the leaf must still give the token's digest.

const (
	connectionParam = "connection"

	// A network can go without closing any socket. So each side of a remote link sends something at every heartbeat,
	// and takes silence for the end.
	heartbeat = time.Second
	silence   = 6 * time.Second
)

func digestOf(r *http.Request) string {
	return Digest(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

// ServeHTTP takes a runner's WebSocket, and returns when that ends.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(digestOf(r)), []byte(h.digest)) != 1 {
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
	h.peer.during(r.URL.Query().Get(connectionParam), h.node.conn, toRunner, func(c *connection) {
		carry(c, ws, leaf, h.remote)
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
		if ws, id := r.dial(); ws != nil {
			r.peer.during(id, r.store.conn(), toHub, func(c *connection) {
				var greeting sync.WaitGroup
				greeting.Go(func() { r.greet(c) })
				carry(c, ws, leaf, r.opts.Remote)
				greeting.Wait()
			})
			_ = ws.CloseNow()
		}
		leaf.Close()
	}
}

// dial tries until a hub answers. It returns nil if the runner closes first.
func (r *Runner) dial() (*websocket.Conn, string) {
	opts := &websocket.DialOptions{HTTPClient: Client(), HTTPHeader: http.Header{"Authorization": {"Bearer " + r.opts.Token}}}
	longer := func(wait time.Duration) time.Duration { return min(wait+time.Millisecond/4, 25*time.Millisecond) }
	if r.opts.Remote {
		longer = func(wait time.Duration) time.Duration { return min(wait*3/2, time.Second) }
	}
	logged := false
	for wait := 2 * time.Millisecond; ; wait = longer(wait) {
		if hub := r.opts.HubURL(); hub != "" {
			id := rand.Text() // a dial that was given up may still reach the hub, and must not pass for a later one
			url := strings.TrimSuffix(hub, "/") + Path + "?" + connectionParam + "=" + id
			ws, response, err := websocket.Dial(r.peer.ctx, url, opts) //nolint:bodyclose // Dial closes it
			switch {
			case err == nil:
				return ws, id
			case response != nil && response.Header.Get(dismissedHeader) != "" && r.opts.Dismissed != nil:
				r.opts.Dismissed()
				<-r.peer.ctx.Done()
			case response != nil && !logged:
				logged = true
				r.peer.log.Warn("the hub refuses this runner; check that both have the same token", "hub", hub, "status", response.Status)
			case r.opts.Remote && !logged:
				logged = true
				r.peer.log.Warn("cannot reach the hub; trying on", "hub", hub, "error", err)
			}
		}
		if !pause(r.peer.ctx, wait) {
			return nil, ""
		}
	}
}

// Client is how a runner calls a hub. It follows no redirect, which could take a token where it was not meant to go.
func Client() *http.Client {
	return &http.Client{
		Transport: &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}, Timeout: 5 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// greet calls the hub until a call gets through, which is when the two servers have exchanged their subjects.
func (r *Runner) greet(c *connection) {
	for wait := 250 * time.Microsecond; pause(c.ctx, wait); wait = min(wait*3/2, 100*time.Millisecond) {
		ctx, cancel := context.WithTimeout(c.ctx, time.Second+50*wait)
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
func carry(c *connection, ws *websocket.Conn, leaf net.Conn, remote bool) {
	far := websocket.NetConn(context.Background(), ws, websocket.MessageBinary)
	var copies sync.WaitGroup
	heard := func() {}
	if remote {
		silent := time.AfterFunc(silence, c.end)
		defer silent.Stop()
		heard = func() { silent.Reset(silence) }
		copies.Go(func() {
			for pause(c.ctx, heartbeat) {
				_ = ws.Write(c.ctx, websocket.MessageBinary, nil) // a broken socket ends the copies too
			}
		})
	}
	copies.Go(func() {
		_, _ = io.Copy(far, leaf)
		c.end()
	})
	copies.Go(func() {
		defer c.end()
		for buffer := make([]byte, 32<<10); ; heard() {
			_, message, err := ws.Reader(context.Background())
			if err == nil {
				_, err = io.CopyBuffer(struct{ io.Writer }{leaf}, message, buffer) // a socket's ReadFrom would make its own
			}
			if err != nil {
				return
			}
		}
	})
	<-c.ctx.Done()
	_ = ws.CloseNow()
	leaf.Close()
	copies.Wait()
}
