package codex

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// bill says how much of a run's usage is known.
type bill struct{ reported, unreported bool }

func tokens(usage result) api.Tokens {
	return api.Tokens{
		InputTokens: usage.Get("inputTokens").Int(), CachedInputTokens: usage.Get("cachedInputTokens").Int(),
		OutputTokens: usage.Get("outputTokens").Int(), ReasoningTokens: usage.Get("reasoningOutputTokens").Int(),
	}
}

// onUsage reports a call only when the thread's total has moved in the turn that is going. Codex repeats its last
// figures after a call that had none, and replays them on resuming and forking.
func (s *session) onUsage(t *thread, p result) {
	last, total := tokens(p.Get("tokenUsage.last")), tokens(p.Get("tokenUsage.total"))
	moved := total != t.total
	t.total = total
	if t.turn == "" || p.Get("turnId").Str != t.turn {
		return
	}
	usage := link.Usage{Model: t.model, Subagent: t != s.main}
	b := &bill{}
	if t == s.main && s.run != nil {
		usage.Window, b = p.Get("tokenUsage.modelContextWindow").Int(), &s.run.bill
	}
	switch {
	case last.Total() > 0 && moved:
		usage.Call, b.reported = &last, true
	case last.Total() == 0 && t == s.main: // an estimate, after compaction or overflow
		usage.Used = new(p.Get("tokenUsage.last.totalTokens").Int())
	default:
		b.unreported = true
		return
	}
	s.emit(link.Fact{Usage: &usage})
}

func (s *session) closeBill(r *run) {
	switch {
	case !r.bill.reported && r.ended.Status == api.RunCompleted:
		s.emit(link.Fact{Usage: &link.Usage{Model: s.main.model, Call: &api.Tokens{}}})
	case r.bill.reported && (r.bill.unreported || r.ended.Status == api.RunInterrupted):
		s.emit(link.Fact{Usage: &link.Usage{Model: s.main.model, Partial: true}})
	}
}

// onRateLimits takes the account's windows. They name no thread, so one that is running reports them.
func (srv *server) onRateLimits(limits result) {
	var quota []api.Quota
	var exhausted *time.Time
	for _, name := range []string{"primary", "secondary"} {
		window := limits.Get(name)
		if !window.IsObject() {
			continue
		}
		q := api.Quota{Window: cmp.Or(windowName(window.Get("windowDurationMins").Int()), name), UsedPercent: new(window.Get("usedPercent").Float())}
		if id := limits.Get("limitId").Str; id != "" && id != "codex" {
			q.Window += " (" + id + ")"
		}
		if at := window.Get("resetsAt").Int(); at > 0 {
			q.ResetsAt = new(time.Unix(at, 0).UTC())
			if *q.UsedPercent >= 100 && (exhausted == nil || q.ResetsAt.After(*exhausted)) {
				exhausted = q.ResetsAt
			}
		}
		quota = append(quota, q)
	}
	if quota == nil {
		return
	}
	srv.mu.Lock()
	srv.exhausted = exhausted
	sessions := map[*session]bool{}
	for s := range maps.Values(srv.owners) {
		sessions[s] = true
	}
	srv.mu.Unlock()
	for s := range sessions {
		s.mu.Lock()
		if s.run != nil {
			s.emit(link.Fact{Quota: slices.Clone(quota)})
		}
		s.mu.Unlock()
	}
}

func windowName(minutes int64) string {
	switch {
	case minutes <= 0:
		return ""
	case minutes%(24*60) == 0:
		return fmt.Sprintf("%dd", minutes/(24*60))
	case minutes%60 == 0:
		return fmt.Sprintf("%dh", minutes/60)
	}
	return fmt.Sprintf("%dm", minutes)
}

// onError shows a retry. An error that ends the turn comes again with the turn.
func (s *session) onError(t *thread, p result) {
	if p.Get("willRetry").Bool() {
		s.closeSpeech(t, api.ItemRetracted)
		s.items.Add(api.Item{
			ParentID: t.itemID, Kind: api.ItemNotice, Status: api.ItemFailed,
			Title: "Retrying the model call: " + p.Get("error.message").Str, Text: p.Get("error.additionalDetails").Str,
		})
	}
}

// explain says why a turn failed, and whether that is a pause.
func (s *session) explain(failure result) (string, *api.Limit) {
	text := cmp.Or(failure.Get("message").Str, "Codex gave no reason.")
	text = cmp.Or(gjson.Get(text, "error.message").Str, text) // some are the API's whole body
	if details := failure.Get("additionalDetails").Str; !strings.Contains(text, details) {
		text += "\n" + details
	}
	kind, status := failure.Get("codexErrorInfo").Str, failure.Get("codexErrorInfo.*.httpStatusCode").Int()
	switch {
	case kind == "unauthorized" || status == 401:
		// A process keeps the sign-in that it started with.
		s.server.retired.Store(true)
		s.signedOut = true
		text = "Codex's sign-in was refused. " + signInAdvice + "\n" + text
		return text, &api.Limit{Kind: api.LimitSignIn, Message: text}
	case strings.HasSuffix(kind, "LimitExceeded") || status == 429:
		s.server.mu.Lock()
		defer s.server.mu.Unlock()
		until := s.server.exhausted
		if now := time.Now(); until == nil || until.Before(now) {
			until = resetIn(text, now)
		}
		return text, &api.Limit{Kind: api.LimitUsage, Message: text, Until: until}
	case kind == "contextWindowExceeded":
		text += "\nSend the message again: Codex compacts the conversation first."
	}
	return text, nil
}

var tryAgainAt = regexp.MustCompile(`(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)

// resetIn reads the time in a limit's message. That is local, drops the seconds, and has no date if it is today.
func resetIn(message string, now time.Time) *time.Time {
	found := tryAgainAt.FindStringSubmatch(message)
	if found == nil {
		return nil
	}
	at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", cmp.Or(found[1]+found[2], now.Format("Jan 2, 2006"))+" "+found[3], now.Location())
	if err != nil {
		return nil
	}
	return new(at.Add(time.Minute).UTC())
}
