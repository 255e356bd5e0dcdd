package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
)

const maxDevices = 500

func (g *Gate) addLocked(maker string, wanted api.NewDevice, hash, origin string) (*device, error) {
	if _, err := g.findLocked(maker); maker != "" && err != nil {
		return nil, api.Errorf(http.StatusUnauthorized, "this sign-in has just ended")
	}
	if len(g.devices) >= maxDevices {
		return nil, api.Errorf(http.StatusConflict, "the limit is %d devices; remove some with `drover devices rm`", maxDevices)
	}
	now := time.Now()
	d := &device{Hash: hash, Maker: maker, Origin: origin, Device: api.Device{
		ID: api.NewID(), Name: wanted.Name, Access: cmp.Or(wanted.Access, api.AccessFull), CreatedAt: now, LastSeenAt: now,
	}}
	g.devices = append(g.devices, d)
	if err := g.saveLocked(); err != nil {
		g.devices = g.devices[:len(g.devices)-1]
		return nil, fmt.Errorf("cannot save the device: %w", err)
	}
	d.valid, d.end = context.WithCancel(g.valid)
	return d, nil
}

// AddProgram signs a program in, with a bearer token of its own. The maker is a device's id, or empty for the owner.
func (g *Gate) AddProgram(maker string, wanted api.NewDevice) (added api.DeviceToken, err error) {
	wanted.Name = cmp.Or(wanted.Name, "A program")
	err = g.locked(func() error {
		token := rand.Text()
		d, err := g.addLocked(maker, wanted, g.hashLocked("token", token), "")
		if err == nil {
			added = api.DeviceToken{Device: d.Device, Token: token}
		}
		return err
	})
	return added, err
}

// Devices lists the devices as a caller sees them.
func (g *Gate) Devices(caller Caller) (api.DeviceList, error) {
	list := api.DeviceList{Devices: []api.Device{}}
	err := g.locked(func() error {
		for _, d := range g.devices {
			shown := d.Device
			shown.Current = d.ID == caller.DeviceID()
			list.Devices = append(list.Devices, shown)
		}
		return nil
	})
	return list, err
}

func (g *Gate) findLocked(prefix string) (found *device, err error) {
	for _, d := range g.devices {
		if prefix != "" && strings.HasPrefix(d.ID, prefix) {
			if found != nil {
				return nil, api.Errorf(http.StatusConflict, "%q begins several devices; give more of the id", prefix)
			}
			found = d
		}
	}
	if found == nil {
		return nil, api.Errorf(http.StatusNotFound, "there is no device %.40q; `drover devices` lists them", prefix)
	}
	return found, nil
}

// Revoke ends the sign-in of the device whose id has a prefix and of all that descend from it, and voids their links.
func (g *Gate) Revoke(prefix string) (revoked api.Device, err error) {
	err = g.locked(func() error {
		d, err := g.findLocked(prefix)
		if err != nil {
			return err
		}
		revoked = d.Device
		ended := map[string]bool{}
		for _, other := range g.devices { // a maker comes before what it made
			if other == d || ended[other.Maker] {
				ended[other.ID] = true
				other.end()
			}
		}
		g.devices = slices.DeleteFunc(g.devices, func(other *device) bool { return ended[other.ID] })
		maps.DeleteFunc(g.links, func(_ string, l link) bool { return ended[l.maker] })
		if err := g.saveLocked(); err != nil {
			return fmt.Errorf("the device is signed out only until the hub restarts: %w; delete %s", err, g.path())
		}
		return nil
	})
	return revoked, err
}

// Subscribe sets where a device gets Web Push, or with nil that it gets none.
func (g *Gate) Subscribe(id string, subscription *api.PushSubscription) (changed api.Device, err error) {
	err = g.locked(func() error {
		d, err := g.findLocked(id)
		if err != nil {
			return err
		}
		if subscription != nil {
			g.unsubscribeLocked(subscription.Endpoint) // a browser that has signed in twice hears once
		}
		d.Subscription, d.Push = subscription, subscription != nil
		changed = d.Device
		return g.saveLocked()
	})
	return changed, err
}

func (g *Gate) unsubscribeLocked(endpoint string) {
	for _, d := range g.devices {
		if d.Subscription != nil && d.Subscription.Endpoint == endpoint {
			d.Subscription, d.Push = nil, false
		}
	}
}

// Unsubscribe forgets an endpoint that its push service has given up.
func (g *Gate) Unsubscribe(endpoint string) error {
	return g.locked(func() error {
		g.unsubscribeLocked(endpoint)
		return g.saveLocked()
	})
}

// Subscriptions lists where Web Push goes.
func (g *Gate) Subscriptions() (all []api.PushSubscription, err error) {
	err = g.locked(func() error {
		for _, d := range g.devices {
			if d.Subscription != nil {
				all = append(all, *d.Subscription)
			}
		}
		return nil
	})
	return all, err
}
