package proof

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/drover-dev/drover/internal/proof/bundle"
)

var issuePath = regexp.MustCompile(`^/([^/]+/[^/]+)/(?:issues|pulls?)/(\d+)/?$`)

// fetchIssue returns an issue with all its comments, from the API of GitHub, Gitea or Forgejo, or else as its page. It
// sends no credentials, since a plan chooses the address.
func fetchIssue(ctx context.Context, address string) (content []byte, ending string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	get := func(address string) ([]byte, error) {
		body, err := bundle.Fetch(ctx, address)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return io.ReadAll(io.LimitReader(body, 16<<20))
	}
	page, err := url.Parse(address)
	if err != nil {
		return nil, "", err
	}
	if match := issuePath.FindStringSubmatch(page.Path); match != nil {
		origin := page.Scheme + "://" + page.Host
		roots := []string{origin + "/api/v1", origin + "/api/v3"}
		if page.Host == "github.com" {
			roots = []string{"https://api.github.com"}
		}
		for _, root := range roots {
			if content, err := fetchThread(get, root+"/repos/"+match[1]+"/issues/"+match[2]); err == nil {
				return content, ".json", nil
			}
		}
	}
	content, err = get(address)
	return content, ".txt", err
}

func fetchThread(get func(string) ([]byte, error), address string) (content []byte, err error) {
	var thread struct {
		Issue    json.RawMessage   `json:"issue"`
		Comments []json.RawMessage `json:"comments"`
	}
	if thread.Issue, err = get(address); err != nil {
		return nil, err
	}
	var last []byte
	for page := 1; ; page++ {
		var comments []json.RawMessage
		if content, err = get(fmt.Sprintf("%s/comments?per_page=100&page=%d", address, page)); err != nil {
			return nil, err
		} else if err := json.Unmarshal(content, &comments); err != nil {
			return nil, err
		} else if len(comments) == 0 || slices.Equal(content, last) { // Gitea gives them all, on every page
			return json.MarshalIndent(thread, "", "  ")
		}
		thread.Comments, last = append(thread.Comments, comments...), content
	}
}
