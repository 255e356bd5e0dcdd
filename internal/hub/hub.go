// Package hub runs the one writer: it gives commands, facts and timers to the core, commits what follows, and only then
// publishes the events and sends the orders.
package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/hub/store"
	"github.com/drover-dev/drover/internal/link"
)

// Hub decides and remembers. Run must be going for its other methods to return.
type Hub struct {
	// Store reads what has been committed.
	Store *store.Store

	log      *slog.Logger
	writer   *store.Writer
	commands chan input
	reports  chan []input    // from the link, in its order
	searches chan chan int64 // each asks for a batch to be indexed
	stopped  chan struct{}
	feed     feed
	outbox   outbox
	fleet
	counters counters
	problem  atomic.Pointer[string]

	// Only Run's goroutine uses the rest.

	trees trees
	links links
	upkeep
}

var errStopping = api.Errorf(http.StatusServiceUnavailable, "the hub is shutting down; try again")

// Open loads the threads that have not settled.
func Open(database string, log *slog.Logger) (*Hub, error) {
	reader, writer, err := store.Open(database)
	if err != nil {
		return nil, err
	}
	h := &Hub{
		Store: reader, log: log, writer: writer,
		commands: make(chan input), reports: make(chan []input, 16), stopped: make(chan struct{}),
		searches: make(chan chan int64),
		feed:     feed{seq: writer.Seq(), readers: map[*follower]bool{}},
		outbox:   outbox{waiting: map[string][]link.Order{}, sent: map[string]int64{}},
		fleet:    fleet{placing: placing{recent: map[string]placed{}}},
		links:    links{joined: map[string]int64{}},
		trees:    trees{writer: writer, log: log},
	}
	orders, err := writer.Orders()
	h.outbox.add(orders, nil)
	if err = errors.Join(err, h.trees.loadLive()); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Close closes the store, after Run has returned.
func (h *Hub) Close() error { return errors.Join(h.writer.Close(), h.Store.Close()) }

// Problem says why the hub cannot store anything just now, if it cannot.
func (h *Hub) Problem() string {
	if problem := h.problem.Load(); problem != nil {
		return *problem
	}
	return ""
}

// Command is an input from a person or an agent.
type Command struct {
	Key Key
	// Thread is empty for an input that starts a tree.
	Thread string
	Input  core.Input
	// Blobs are stored with it. A command may have nothing else.
	Blobs []core.Blob
	// Receipt holds the ids that the input makes.
	Receipt api.Receipt
}

// Key is a command's id, with a digest of what was asked under it. The zero Key is no id.
type Key struct{ id, digest string }

// NewKey makes the key of a command. The parts are all that the caller said, before any default was filled in.
func NewKey(id string, parts ...any) Key {
	if id == "" {
		return Key{}
	}
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(parts) // they were decoded from JSON
	return Key{id, hex.EncodeToString(sum.Sum(nil)[:8])}
}

// replay returns the first result of a command that has been seen before.
func (k Key) replay(first *store.Receipt) (api.Receipt, error) {
	if first.Digest != k.digest {
		return api.Receipt{}, api.Errorf(http.StatusConflict, "that id was used for a different command; give each command an id of its own")
	}
	return first.Receipt, nil
}

// Once returns the first result of a command that has been done before. Otherwise it builds the command and does it.
// So a retry does not depend on what building it needs, such as the runner or the config.
func (h *Hub) Once(ctx context.Context, key Key, build func() (Command, error)) (api.Receipt, error) {
	if key.id != "" {
		first, err := h.Store.Receipt(key.id)
		if err != nil {
			return api.Receipt{}, err
		}
		if first != nil {
			return key.replay(first)
		}
	}
	command, err := build()
	if err != nil {
		return api.Receipt{}, err
	}
	command.Key = key
	return h.Do(ctx, command)
}

// Do returns once a command is synced to disk, or refused.
func (h *Hub) Do(ctx context.Context, command Command) (api.Receipt, error) {
	c := &call{Command: command, done: make(chan struct{})}
	select {
	case h.commands <- input{call: c}:
		<-c.done
		return c.result, c.err
	case <-h.stopped:
		return api.Receipt{}, errStopping
	case <-ctx.Done():
		return api.Receipt{}, ctx.Err()
	}
}

// call is a command on its way through the writer.
type call struct {
	Command
	result api.Receipt
	err    error
	done   chan struct{}
}

// StopAll stops every thread that has not settled.
func (h *Hub) StopAll(ctx context.Context) error {
	live, err := h.Store.Live()
	for _, thread := range live {
		if _, failed := h.Do(ctx, Command{Thread: thread.ID, Input: core.Stop{}}); failed != nil {
			err = failed
		}
	}
	return err
}
