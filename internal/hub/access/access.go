// Package access knows who may call the hub: the owner, by the home's token, and the devices that have been signed in.
//
// Every sign-in descends from the owner's token, so rotating that ends them all. The file of devices holds hashes, and
// nothing that signs anyone in.
package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
)

// Caller is who sent a request.
type Caller struct {
	Access api.Access
	// Device is nil for the owner.
	Device *api.Device
	// Valid ends when the sign-in does.
	Valid context.Context
}

// DeviceID is empty for the owner.
func (c Caller) DeviceID() string {
	if c.Device == nil {
		return ""
	}
	return c.Device.ID
}

// ErrUnknown means that a secret signs nobody in.
var ErrUnknown = errors.New("unknown secret")

// Gate checks and issues sign-ins. It is safe for concurrent use.
type Gate struct {
	home home.Home
	log  *slog.Logger

	mu      sync.Mutex // covers the fields below
	token   string     // the owner's, as last read
	valid   context.Context
	end     context.CancelFunc
	devices []*device
	links   map[string]link // by the hash of the code
}

type device struct {
	api.Device
	Hash string `json:"hash"`
	// Maker is the device that made its token or its link, or empty for the owner.
	Maker string `json:"maker,omitempty"`
	// Origin is where a browser was signed in. A program has none.
	Origin       string                `json:"origin,omitempty"`
	Subscription *api.PushSubscription `json:"subscription,omitempty"`

	valid context.Context
	end   context.CancelFunc
}

type file struct {
	// Owner is a hash of the token that the devices descend from.
	Owner   string    `json:"owner"`
	Devices []*device `json:"devices"`
}

// New returns a home's gate. It reads nothing yet.
func New(h home.Home, log *slog.Logger) *Gate { return &Gate{home: h, log: log} }

// locked runs f with the state that belongs to the owner's present token, which is read each time so that a rotation
// acts at once.
func (g *Gate) locked(f func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	token, err := g.home.Token()
	if err != nil {
		return err
	}
	if token != g.token {
		if g.end != nil {
			g.end()
		}
		g.token, g.links = token, map[string]link{}
		g.valid, g.end = context.WithCancel(context.Background())
		g.loadLocked()
	}
	return f()
}

func (g *Gate) path() string { return g.home.Path("devices.json") }

// loadLocked takes a file that cannot be read for an empty one: that lets nobody in, and keeps the owner's way open.
func (g *Gate) loadLocked() {
	g.devices = nil
	var saved file
	raw, err := os.ReadFile(g.path())
	if err == nil {
		err = json.Unmarshal(raw, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.log.Error("cannot read the devices, so they must sign in again", "error", err)
	}
	if err == nil && saved.Owner == g.hashLocked("owner", "") {
		g.devices = slices.DeleteFunc(saved.Devices, func(d *device) bool { return d == nil })
	}
	for _, d := range g.devices {
		d.valid, d.end = context.WithCancel(g.valid)
	}
}

func (g *Gate) saveLocked() error {
	raw, err := json.MarshalIndent(file{g.hashLocked("owner", ""), g.devices}, "", "  ")
	if err != nil {
		return err
	}
	return WriteSecret(g.path(), raw)
}

// WriteSecret replaces a file in one step with one that only the user can read. A path must have one writer at a time.
func WriteSecret(path string, data []byte) error {
	temp, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return os.Rename(temp.Name(), path)
}

// hashLocked hashes a secret for one use, so that it passes for no other. The hash is keyed, so the time that it takes
// to compare two tells nothing.
func (g *Gate) hashLocked(use, secret string) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte(use + "\x00" + secret))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (g *Gate) bySecretLocked(use, secret string) *device {
	hash := g.hashLocked(use, secret)
	if i := slices.IndexFunc(g.devices, func(d *device) bool { return d.Hash == hash }); i >= 0 {
		return g.devices[i]
	}
	return nil
}

func (g *Gate) admitLocked(d *device) Caller {
	if time.Since(d.LastSeenAt) > time.Hour {
		d.LastSeenAt = time.Now()
		_ = g.saveLocked() // not worth refusing the device for
	}
	shown := d.Device
	shown.Current = true
	return Caller{Access: d.Access, Device: &shown, Valid: d.valid}
}

// Bearer says whose token this is, or fails with ErrUnknown.
func (g *Gate) Bearer(token string) (caller Caller, err error) {
	err = g.locked(func() error {
		if hmac.Equal([]byte(token), []byte(g.token)) {
			caller = Caller{Access: api.AccessFull, Valid: g.valid}
		} else if d := g.bySecretLocked("token", token); d != nil {
			caller = g.admitLocked(d)
		} else {
			return ErrUnknown
		}
		return nil
	})
	return caller, err
}
