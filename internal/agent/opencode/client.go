package opencode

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

	"github.com/drover-dev/drover/internal/agent"
)

// client calls a server about one folder.
type client struct {
	http               *http.Client
	url, password, dir string
}

// refusal is an answer with an error status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return fmt.Sprintf("OpenCode answered %d: %s", r.status, r.message) }

func notFound(err error) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.status == http.StatusNotFound
}

func (c client) get(ctx context.Context, path string, out any) error {
	return c.call(ctx, http.MethodGet, path, nil, out)
}

func (c client) post(ctx context.Context, path string, in any) error {
	return c.call(ctx, http.MethodPost, path, in, nil)
}

// call sends in and decodes the answer into out. Either may be nil.
func (c client) call(ctx context.Context, method, path string, in, out any) error {
	resp, err := c.request(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, agent.MaxLineBytes))
	if err != nil || out == nil {
		return err
	}
	if err := json.Unmarshal(body, out); err != nil {
		return fmt.Errorf("cannot read OpenCode's answer to %s %s (%w). %s", method, path, err, unknownVersion)
	}
	return nil
}

const unknownVersion = "Update Drover, or use OpenCode 1.18 or 2.2"

func (c client) request(ctx context.Context, method, path string, in any) (*http.Response, error) {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.SetBasicAuth("opencode", c.password)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Opencode-Directory", url.PathEscape(c.dir))
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach OpenCode's server: %w", err)
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 4096))
	var said struct {
		Message string
		Data    struct{ Message string }
	}
	_ = json.Unmarshal(text, &said) // other text is shown as it is
	return nil, refusal{resp.StatusCode, cmp.Or(said.Message, said.Data.Message, string(text))}
}
