package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	callTimeout = time.Minute
	maxAnswer   = 32 << 20
	maxPages    = 100
)

// Error is a forge's refusal.
type Error struct {
	Status  int
	Message string // the forge's own words, on one line; may be empty
	// RetryAfter is how long to wait if a rate limit was reached, and otherwise 0.
	RetryAfter time.Duration

	host, hint string
	enterprise bool // GitHub Enterprise Server answered
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s answered %d: %s%s", e.host, e.Status, cmp.Or(e.Message, http.StatusText(e.Status)), e.hint)
}

// checkRedirect keeps a request, and so the sign-in, on the site that it was meant for.
func checkRedirect(next *http.Request, past []*http.Request) error {
	switch first := past[0]; {
	case next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || next.Method != first.Method:
		return http.ErrUseLastResponse
	case len(past) > 5:
		return errors.New("too many redirects")
	}
	return nil
}

// endpoint returns the API's address for something of the repository's.
func (c *Client) endpoint(parts ...any) *url.URL {
	all := []string{"repos", c.Owner, c.Name}
	for _, part := range parts {
		all = append(all, fmt.Sprint(part))
	}
	return joinEscaped(c.api, all...)
}

// send returns a response that is a success.
func (c *Client) send(ctx context.Context, method string, address *url.URL, accept string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	request.Header.Set("User-Agent", "drover")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.SignedIn() {
		request.Header.Set("Authorization", c.signIn().header())
	}
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	return nil, c.refusal(response)
}

func (c *Client) refusal(response *http.Response) *Error {
	var answer struct {
		Message string
		Errors  []struct{ Message, Field, Code string }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer) // a proxy answers in HTML
	text := answer.Message
	for _, detail := range answer.Errors {
		text += " " + cmp.Or(detail.Message, detail.Field+" "+detail.Code)
	}
	if signIn := c.signIn(); signIn.secret != "" {
		text = strings.NewReplacer(signIn.header(), "***", signIn.secret, "***").Replace(text)
	}
	header := response.Header
	e := &Error{
		Status: response.StatusCode, host: c.site.Host, enterprise: header.Get("X-GitHub-Enterprise-Version") != "",
		Message: fmt.Sprintf("%.300s", strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !strconv.IsGraphic(r) }), " ")),
	}
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		seconds = max(seconds, int(reset-time.Now().Unix()), 1)
	}
	switch denied := e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden || e.Status == http.StatusNotFound; {
	case seconds > 0 || e.Status == http.StatusTooManyRequests:
		e.RetryAfter = time.Duration(cmp.Or(seconds, 60)) * time.Second
		e.hint = fmt.Sprintf("; try again in %s", e.RetryAfter)
	case e.Status/100 == 3:
		e.hint = "; if the repository has moved, update the remote's URL"
	case denied && !c.SignedIn():
		tokens, hosts := c.tokenVariables()
		e.hint = "; no sign-in was found, so set " + tokens[0]
		if c.api.Host == c.site.Host {
			e.hint += fmt.Sprintf(" and %s=%s", hosts[0], c.site.Host)
		}
		if c.Kind == GitHub {
			e.hint += ", or run gh auth login"
		}
	case denied:
		e.hint = fmt.Sprintf("; check that it exists, and that your sign-in is current and has the rights for %s/%s", c.Owner, c.Name)
	}
	return e
}

// call sends and receives JSON, and returns the answer's header.
func (c *Client) call(ctx context.Context, method string, address *url.URL, in, out any) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var body io.Reader
	if in != nil {
		data, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(data)
	}
	response, err := c.send(ctx, method, address, "application/json", body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(out); err != nil {
		return nil, fmt.Errorf("cannot read the answer of %s: %w", c.site.Host, err)
	}
	return response.Header, nil
}

// list reads all the pages of a list.
func list[T any](ctx context.Context, c *Client, address *url.URL) ([]T, error) {
	return listIn(ctx, c, address, func(page []T) []T { return page })
}

// listIn is list for pages that wrap their items. It counts pages itself, and follows no address that the forge gives.
func listIn[P, T any](ctx context.Context, c *Client, address *url.URL, items func(P) []T) (all []T, err error) {
	query := address.Query()
	query.Set("per_page", "100") // GitHub's name
	query.Set("limit", "50")     // Gitea's
	for n := 1; n <= maxPages; n++ {
		var page P
		query.Set("page", strconv.Itoa(n))
		address.RawQuery = query.Encode()
		header, err := c.call(ctx, http.MethodGet, address, nil, &page)
		all = append(all, items(page)...)
		total, _ := strconv.Atoi(header.Get("X-Total-Count")) // for reviews, Gitea gives no link
		if more := strings.Contains(header.Get("Link"), `rel="next"`) || len(all) < total && len(items(page)) > 0; !more {
			return all, err
		}
	}
	return nil, fmt.Errorf("%s has more than %d pages of %s", c.site.Host, maxPages, address.Path)
}
