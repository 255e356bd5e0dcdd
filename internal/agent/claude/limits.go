package claude

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

// onRateLimit takes news of one of a subscription's usage windows.
func (s *session) onRateLimit(info gjson.Result) {
	quota := api.Quota{Window: cmp.Or(info.Get("rateLimitType").Str, "usage")}
	if used := info.Get("utilization"); used.Exists() {
		quota.UsedPercent = new(used.Float() * 100)
	}
	if at := info.Get("resetsAt").Int(); at > 0 {
		quota.ResetsAt = new(time.Unix(at, 0))
	}
	s.refused = nil
	if info.Get("status").Str == "rejected" {
		s.refused = &api.Limit{Kind: api.LimitUsage, Until: quota.ResetsAt}
		quota.UsedPercent = cmp.Or(quota.UsedPercent, new(100.0))
	}
	s.emit(link.Fact{Quota: []api.Quota{quota}})
}

// failure explains a failed turn. Kind is the CLI's name for the API error, if there was one.
func (s *session) failure(kind string, result frame) (string, *api.Limit) {
	text, status := resultError(result), result.Get("api_error_status").Int()
	switch {
	case kind == "authentication_failed" || status == http.StatusUnauthorized:
		text += "\n" + signInAdvice
		return text, &api.Limit{Kind: api.LimitSignIn, Message: text}
	case kind == "rate_limit" || kind == "billing_error" || status == http.StatusTooManyRequests ||
		kind == "" && status == 0 && (s.refused != nil || limitWords.MatchString(text)):
		limit := &api.Limit{Kind: api.LimitUsage, Message: text, Until: resetIn(text, time.Now())}
		if s.refused != nil {
			limit.Until = cmp.Or(s.refused.Until, limit.Until)
		}
		return text, limit
	}
	return text, nil
}

var (
	limitWords = regexp.MustCompile(`(?i)usage limit reached|hit your (\w+ )?limit`)
	resetStamp = regexp.MustCompile(`\|(\d{10})\b`)
	resetClock = regexp.MustCompile(`resets (?:at )?(\d{1,2})(:\d\d)?([ap]m) \(([^)]+)\)`)
)

// resetIn finds when a limit ends in the words of its error: "…|1767225600" or "… resets 3pm (Europe/Paris)".
func resetIn(text string, now time.Time) *time.Time {
	if m := resetStamp.FindStringSubmatch(text); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64) // ten digits always parse
		return new(time.Unix(seconds, 0))
	}
	m := resetClock.FindStringSubmatch(text)
	if m == nil {
		return nil
	}
	zone, err := time.LoadLocation(m[4])
	if err != nil {
		return nil
	}
	at, err := time.ParseInLocation("2006-01-02 3:04pm", now.In(zone).Format("2006-01-02 ")+m[1]+cmp.Or(m[2], ":00")+m[3], zone)
	if err != nil {
		return nil
	}
	if !at.After(now) {
		at = at.AddDate(0, 0, 1)
	}
	return &at
}

func retryNotice(f frame) string {
	cause := "the connection broke"
	if status := f.Get("error_status").Int(); status != 0 {
		cause = fmt.Sprintf("%d, %s", status, strings.ReplaceAll(f.Get("error").Str, "_", " "))
	}
	delay := (time.Duration(f.Get("retry_delay_ms").Int()) * time.Millisecond).Round(100 * time.Millisecond)
	return fmt.Sprintf("The model call failed (%s). Retry %d of %d in %s", cause, f.Get("attempt").Int(), f.Get("max_retries").Int(), delay)
}
