package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/access"
)

// Sender delivers notices. It is safe for concurrent use once its fields are set.
type Sender struct {
	// KeyFile holds the hub's VAPID keys, from when they are first needed.
	KeyFile string
	Gate    *access.Gate

	keyMu sync.Mutex
}

// Options say how one notice is sent.
type Options struct {
	// Webhook may be empty. Its link to the thread starts with HubURL.
	Webhook, HubURL string
	// Pauses are the waits before each further try at a server that is away.
	Pauses []time.Duration
}

type keys struct {
	Private string `json:"private"`
	Public  string `json:"public"`
}

func (s *Sender) keys() (k keys, err error) {
	s.keyMu.Lock()
	defer s.keyMu.Unlock()
	raw, err := os.ReadFile(s.KeyFile)
	if errors.Is(err, fs.ErrNotExist) {
		if k.Private, k.Public, err = webpush.GenerateVAPIDKeys(); err == nil {
			raw, _ = json.Marshal(k)
			err = access.WriteSecret(s.KeyFile, raw)
		}
	}
	if err == nil && json.Unmarshal(raw, &k) != nil {
		err = fmt.Errorf("%s is damaged; delete it, and switch notices on again on each device", s.KeyFile)
	}
	return k, err
}

// PublicKey returns what a browser subscribes with.
func (s *Sender) PublicKey() (string, error) {
	k, err := s.keys()
	return k.Public, err
}

var client = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send delivers a notice to every subscribed device, and to the webhook if there is one, all at once.
func (s *Sender) Send(ctx context.Context, notice api.Notice, o Options) api.NoticeReport {
	report := api.NoticeReport{Notice: notice, Problems: []string{}}
	var mu sync.Mutex
	var wg sync.WaitGroup
	note := func(what string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			report.Sent++
		} else {
			report.Problems = append(report.Problems, what+": "+err.Error())
		}
	}
	subscriptions, err := s.Gate.Subscriptions()
	if err != nil {
		note("Web Push", err)
	}
	for _, subscription := range subscriptions {
		wg.Go(func() { note("Web Push", s.push(ctx, notice, subscription, o.Pauses)) })
	}
	if o.Webhook != "" {
		note("the webhook", try(ctx, o.Pauses, func() (*http.Response, error) { return post(ctx, notice, o.Webhook, o.HubURL+notice.Path) }))
	}
	wg.Wait()
	return report
}

func (s *Sender) push(ctx context.Context, notice api.Notice, to api.PushSubscription, pauses []time.Duration) error {
	k, err := s.keys()
	if err != nil {
		return err
	}
	err = try(ctx, pauses, func() (*http.Response, error) {
		message, _ := json.Marshal(notice)
		subscription := &webpush.Subscription{Endpoint: to.Endpoint, Keys: webpush.Keys{Auth: to.Keys.Auth, P256dh: to.Keys.P256dh}}
		// A topic lets the newest notice of a thread replace those that still wait for a phone that is off.
		return webpush.SendNotificationWithContext(ctx, message, subscription, &webpush.Options{
			HTTPClient: client, Subscriber: "https://github.com/drover-dev/drover", VAPIDPublicKey: k.Public, VAPIDPrivateKey: k.Private,
			TTL: 24 * 60 * 60, Urgency: webpush.UrgencyHigh, Topic: notice.ThreadID,
		})
	})
	if api.HasStatus(err, http.StatusGone) || api.HasStatus(err, http.StatusNotFound) {
		return errors.Join(errors.New("a device's subscription has ended; switch notices on again there"), s.Gate.Unsubscribe(to.Endpoint))
	}
	return err
}

// slackText keeps an agent's words from becoming mentions or links.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// post sends one form that both take: Slack reads text, and the headers tell ntfy which fields to show.
func post(ctx context.Context, notice api.Notice, webhook, link string) (*http.Response, error) {
	body, _ := json.Marshal(struct {
		api.Notice
		URL      string `json:"url"`
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
		Previews bool   `json:"unfurl_links"`
		Media    bool   `json:"unfurl_media"`
	}{Notice: notice, URL: link, Text: slackText.Replace(notice.Title + "\n" + notice.Body + "\n" + link)})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"},
		"X-Template":   {"yes"}, "X-Title": {"{{.title}}"}, "X-Message": {"{{.body}}"}, "X-Click": {link},
	}
	return client.Do(request)
}

func try(ctx context.Context, pauses []time.Duration, send func() (*http.Response, error)) error {
	for ; ; pauses = pauses[1:] {
		response, err := send()
		failure, away := errors.AsType[*url.Error](err)
		if away {
			err = failure.Err // without the address, which is a secret
		} else if err == nil {
			response.Body.Close()
			if response.StatusCode >= http.StatusMultipleChoices {
				err = api.Errorf(response.StatusCode, "its server answered with status %d", response.StatusCode)
			}
			away = response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests
		}
		if !away || len(pauses) == 0 {
			return err
		}
		select {
		case <-time.After(pauses[0]):
		case <-ctx.Done():
			return err
		}
	}
}
