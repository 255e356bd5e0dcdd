package server

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/hub/notify"
	"github.com/drover-dev/drover/internal/hub/store"
)

// sendNotices follows the log from where the given threads were read, until the context ends.
func (s *server) sendNotices(ctx context.Context, live []api.ThreadSummary, after int64) {
	watcher := notify.NewWatcher(live, s.hub.Store.Thread)
	var sending errgroup.Group
	sending.SetLimit(32) // beyond that the rest waits in the log
	err := s.hub.Follow(ctx, store.Scope{}, after, func(frames []store.Frame) error {
		for _, frame := range frames {
			var event api.Event
			if !notify.Wants(frame.Type) || json.Unmarshal(frame.JSON, &event) != nil {
				continue
			}
			if notice, ok := watcher.Notice(event); ok {
				sending.Go(func() error {
					s.sendNotice(ctx, notice, time.Second, 10*time.Second, time.Minute)
					return nil
				})
			}
		}
		return nil
	})
	if ctx.Err() == nil {
		s.log.Error("no more notices are sent", "error", err)
	}
	_ = sending.Wait()
}

func (s *server) sendNotice(ctx context.Context, notice api.Notice, pauses ...time.Duration) api.NoticeReport {
	settings, _ := s.config.Get()
	report := s.notices.Send(ctx, notice, notify.Options{Webhook: settings.Webhook, HubURL: cmp.Or(s.publicURL(), s.url), Pauses: pauses})
	for _, problem := range report.Problems {
		s.log.Warn("a notice was not delivered", "thread", notice.ThreadID, "problem", problem)
	}
	return report
}

func (s *server) testNotices(ctx context.Context, _ *struct{}) (api.NoticeReport, error) {
	return s.sendNotice(ctx, api.Notice{Kind: "test", Title: "Drover", Body: "Notices reach you here.", Path: "/"}), nil
}

func (s *server) pushKey(context.Context, *struct{}) (key api.PushKey, err error) {
	key.PublicKey, err = s.notices.PublicKey()
	return key, err
}

func (s *server) subscribe(ctx context.Context, in *struct{ Body api.PushSubscription }) (api.Device, error) {
	id, err := ownDevice(ctx)
	if err != nil {
		return api.Device{}, err
	}
	endpoint, err := url.Parse(in.Body.Endpoint)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && (endpoint.Scheme != "http" || !config.Loopback(endpoint.Hostname())) {
		return api.Device{}, api.Errorf(http.StatusBadRequest, "endpoint must be an https address")
	}
	public, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(in.Body.Keys.P256dh, "="))
	auth, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(in.Body.Keys.Auth, "="))
	if _, err := ecdh.P256().NewPublicKey(public); err != nil || len(auth) != 16 {
		return api.Device{}, api.Errorf(http.StatusBadRequest, "keys must be those of a PushSubscription, in base64url")
	}
	return s.gate.Subscribe(id, &in.Body)
}

func (s *server) unsubscribe(ctx context.Context, _ *struct{}) (api.Device, error) {
	id, err := ownDevice(ctx)
	if err != nil {
		return api.Device{}, err
	}
	return s.gate.Subscribe(id, nil)
}
