package bus

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const leafUser = "runner"

// node is an embedded NATS server with its one client. It has no client port.
type node struct {
	server *server.Server
	conn   *nats.Conn
}

// startNode starts a server whose client passes the calls on a subject to p.
func startNode(opts *server.Options, token, subject string, p *peer) (*node, error) {
	opts.DontListen = true
	opts.NoSigs = true
	opts.Authorization = token
	// Whoever receives also sets the pace, so the client in this process need never be cut off.
	opts.MaxPending = 1 << 30
	opts.WriteDeadline = time.Hour
	// These notice a machine that went without closing its socket.
	opts.LeafNode.PingInterval = 20 * time.Second
	opts.LeafNode.WriteDeadline = 20 * time.Second
	opts.LeafNode.Compression.Mode = server.CompressionOff

	s, err := server.NewServer(opts)
	if err != nil {
		return nil, fmt.Errorf("configure the link: %w", err)
	}
	log := &serverLog{log: p.log, closed: p.ctx.Err}
	s.SetLogger(log, false, false)
	s.Start() // with no client port, it returns when the server is ready

	n := &node{server: s}
	if fatal := log.fatal.Load(); fatal != nil {
		err = *fatal
	} else {
		err = n.connect(token, subject, p)
	}
	if err != nil {
		n.close()
		return nil, fmt.Errorf("start the link: %w", err)
	}
	return n, nil
}

func (n *node) connect(token, subject string, p *peer) (err error) {
	n.conn, err = nats.Connect("", nats.InProcessServer(n.server), nats.Token(token), nats.Timeout(time.Minute),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { p.log.Warn("link client", "error", err) }))
	if err != nil {
		return err
	}
	sub, err := n.conn.Subscribe(subject, p.receive)
	if err != nil {
		return err
	}
	if err := sub.SetPendingLimits(-1, -1); err != nil {
		return err
	}
	return n.conn.Flush()
}

func (n *node) close() {
	n.conn.Close()
	n.server.Shutdown()
	n.server.WaitForShutdown()
}

// serverLog passes on a server's complaints, and keeps the one that stopped it from starting.
type serverLog struct {
	log    *slog.Logger
	closed func() error // a socket that breaks at close is no news
	fatal  atomic.Pointer[error]
}

func (l *serverLog) Fatalf(format string, v ...any) {
	err := fmt.Errorf(format, v...)
	l.fatal.CompareAndSwap(nil, &err)
	l.log.Error("link server", "error", err)
}

func (l *serverLog) Errorf(format string, v ...any) {
	if l.closed() == nil {
		l.log.Warn("link server", "error", fmt.Sprintf(format, v...))
	}
}

func (l *serverLog) Warnf(format string, v ...any) {
	l.log.Debug("link server", "warning", fmt.Sprintf(format, v...))
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
