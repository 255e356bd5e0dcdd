package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"rsc.io/qr"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/hub/access"
)

// signIn answers a link.
func (s *server) signIn(w http.ResponseWriter, r *http.Request) {
	// A browser may fetch an address while it is still being typed, and then throw the answer away.
	if r.Method != http.MethodGet || r.Header.Get("Sec-Purpose") != "" {
		http.Error(w, "This link works only when it is opened.", http.StatusForbidden)
		return
	}
	location, err := s.gate.Redeem(w, r)
	switch {
	case errors.Is(err, access.ErrUnknown) && s.failures.TooMany(r):
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many wrong links have come from this address. A new one from `drover open` or `drover pair` still works.", http.StatusTooManyRequests)
	case errors.Is(err, access.ErrUnknown):
		http.Error(w, "This link has been used, or has expired. Get a new one from `drover open` or `drover pair`.", http.StatusUnauthorized)
	case err != nil:
		http.Error(w, err.Error(), asError(err).Status)
	default:
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusSeeOther)
	}
}

func (s *server) me(ctx context.Context, _ *struct{}) (api.Me, error) {
	settings, _ := s.config.Get()
	caller := callerOf(ctx)
	me := api.Me{
		Access: caller.Access, Device: caller.Device, Version: api.Version(), PublicURL: s.publicURL(),
		DefaultMode: settings.DefaultMode, Keybindings: map[string]string{},
	}
	if caller.Access == api.AccessFull {
		me.Problem = s.tunnel.state().Problem
	}
	maps.Copy(me.Keybindings, settings.Keybindings)
	return me, nil
}

// ownDevice returns the id of the device that asks.
func ownDevice(ctx context.Context) (string, error) {
	if id := callerOf(ctx).DeviceID(); id != "" {
		return id, nil
	}
	return "", api.Errorf(http.StatusBadRequest, "this is for a device, and the owner's token is none; sign one in with `drover open` or `drover pair`")
}

func (s *server) signOut(ctx context.Context, _ *struct{}) (api.Device, error) {
	id, err := ownDevice(ctx)
	if err != nil {
		return api.Device{}, err
	}
	return s.gate.Revoke(id)
}

func (s *server) newLink(ctx context.Context, in *struct{ Body api.NewLink }) (link api.Link, err error) {
	path := "/"
	if in.Body.Thread != "" {
		found, err := s.hub.Store.Find(in.Body.Thread)
		if err != nil {
			return link, err
		}
		path = "/t/" + found.ID
	}
	address, err := s.reachableAt(ctx, in.Body.URL)
	if err != nil {
		return link, err
	}
	if link, err = s.gate.NewLink(callerOf(ctx), in.Body.NewDevice, access.Origin(address), path); err != nil {
		return link, err
	}
	link.Local = config.Loopback(address.Hostname())
	link.QR, err = qrRows(link.URL)
	return link, err
}

// reachableAt checks the address that another machine is to reach the hub at, which by default is the best that it has.
func (s *server) reachableAt(ctx context.Context, chosen string) (*url.URL, error) {
	if chosen == "" {
		if err := s.awaitTunnel(ctx); err != nil {
			return nil, err
		}
	}
	settings, _ := s.config.Get()
	address, err := settings.ParseURL(cmp.Or(chosen, s.publicURL(), s.url))
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	return address, s.checkHost(address)
}

func qrRows(text string) ([]string, error) {
	code, err := qr.Encode(text, qr.L)
	if err != nil {
		return nil, err
	}
	rows := make([]string, code.Size)
	for y := range rows {
		row := []byte(strings.Repeat("0", code.Size))
		for x := range row {
			if code.Black(x, y) {
				row[x] = '1'
			}
		}
		rows[y] = string(row)
	}
	return rows, nil
}

func (s *server) devices(ctx context.Context, _ *struct{}) (api.DeviceList, error) {
	return s.gate.Devices(callerOf(ctx))
}

func (s *server) newDevice(ctx context.Context, in *struct{ Body api.NewDevice }) (api.DeviceToken, error) {
	return s.gate.AddProgram(callerOf(ctx).DeviceID(), in.Body)
}

func (s *server) revoke(_ context.Context, in *Named) (api.Device, error) {
	return s.gate.Revoke(in.ID)
}

// agentsWithoutSecrets leaves out what comes from the config or can quote it, and starts no agent afresh.
func (s *server) agentsWithoutSecrets(r *http.Request) (api.AgentList, error) {
	list, err := s.agents(r.Context(), &agentsInput{})
	for i := range list.Agents {
		agent := &list.Agents[i]
		if agent.Command, agent.Notes = []string{}, nil; agent.Problem != "" {
			agent.Problem = hiddenProblem
		}
	}
	return api.AgentList{Agents: list.Agents}, err
}

// statusWithoutSecrets leaves out what is wrong, since an error in the config quotes it.
func (s *server) statusWithoutSecrets(r *http.Request) (api.Status, error) {
	status, err := s.status(r.Context(), nil)
	if len(status.Problems) > 0 {
		status.Problems = []string{hiddenProblem}
	}
	return status, err
}

// threadWithoutSecrets leaves out the agent's command line.
func (s *server) threadWithoutSecrets(r *http.Request) (api.Thread, error) {
	thread, err := s.thread(r.Context(), &Named{ID: r.PathValue("id")})
	thread.Continue = nil
	return thread, err
}

const hiddenProblem = "something is wrong; `drover doctor` or a device with full access says what"
