package rig

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Wire is a TCP proxy that can delay what crosses it, or pass nothing at all.
type Wire struct {
	// URL is its near end.
	URL string
	// drop, if set, makes a partition in the network itself.
	drop func(on bool)

	ctx   context.Context
	wg    sync.WaitGroup
	delay atomic.Int64
	cut   atomic.Bool
}

// newWire listens on a host, and passes each connection on to wherever far says at the time.
func newWire(t testing.TB, host string, far func() string) *Wire {
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	w := &Wire{URL: "http://" + listener.Addr().String(), ctx: ctx}
	t.Cleanup(func() {
		cancel()
		listener.Close()
		w.wg.Wait()
	})
	w.wg.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			w.wg.Go(func() { w.connect(near, far) })
		}
	})
	return w
}

// Delay makes everything take that much longer, each way.
func (w *Wire) Delay(d time.Duration) { w.delay.Store(int64(d)) }

// Partition stops all traffic, or lets it flow again. No socket is closed, and a close does not get through.
func (w *Wire) Partition(on bool) {
	if w.drop != nil {
		w.drop(on)
	} else {
		w.cut.Store(on)
	}
}

// await returns at a time, or after it once there is no partition.
func (w *Wire) await(due time.Time) {
	for time.Sleep(time.Until(due)); w.cut.Load() && w.ctx.Err() == nil; {
		time.Sleep(5 * time.Millisecond)
	}
}

func (w *Wire) connect(near net.Conn, address func() string) {
	defer near.Close()
	w.await(time.Now())
	far, err := net.Dial("tcp", address())
	if err != nil {
		return
	}
	defer context.AfterFunc(w.ctx, func() { near.Close(); far.Close() })()
	var ways sync.WaitGroup
	ways.Go(func() { w.pass(near, far) })
	ways.Go(func() { w.pass(far, near) })
	ways.Wait()
}

func (w *Wire) pass(from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	flying := make(chan packet, 256)
	w.wg.Go(func() {
		defer close(flying)
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			flying <- packet{append([]byte{}, buffer[:n]...), time.Now().Add(time.Duration(w.delay.Load()))}
			if err != nil {
				return
			}
		}
	})
	for p := range flying {
		w.await(p.due)
		_, _ = to.Write(p.data) // if that side has gone, the other way ends both
	}
	to.Close()
}
