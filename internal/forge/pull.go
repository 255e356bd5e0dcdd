package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"
)

// MaxBody is the most characters in a pull request's body, which is GitHub's limit less room for the marks.
const MaxBody = 65_000

// Drover's part of a pull request's body lies between these.
const startMark, endMark = "<!-- drover -->", "<!-- /drover -->"

// Pull is a pull request.
type Pull struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Author string `json:"author"`
	State  string `json:"state"` // open, closed or merged

	Head       string `json:"head"` // the branch with the work
	HeadCommit string `json:"headCommit"`
	Fork       bool   `json:"fork,omitempty"` // Head is in another repository, so it may be a stranger's code
	Base       string `json:"base"`           // the branch that it is for
	BaseCommit string `json:"baseCommit"`
	Ref        string `json:"ref"` // the full ref, in this repository, to fetch HeadCommit by
}

type wireUser struct{ Login string }

type wireBranch struct {
	Ref, SHA string
	Repo     struct {
		FullName string `json:"full_name"`
	}
}

type wirePull struct {
	Number             int
	URL                string `json:"html_url"`
	Title, Body, State string
	User               wireUser
	MergedAt           string `json:"merged_at"`
	Head, Base         wireBranch
}

func (w wirePull) pull() Pull {
	if w.MergedAt != "" {
		w.State = "merged"
	}
	return Pull{
		Number: w.Number, URL: w.URL, Title: w.Title, Body: w.Body, Author: w.User.Login, State: w.State,
		Head: w.Head.Ref, HeadCommit: w.Head.SHA, Fork: w.Head.Repo.FullName != w.Base.Repo.FullName,
		Base: w.Base.Ref, BaseCommit: w.Base.SHA, Ref: fmt.Sprintf("refs/pull/%d/head", w.Number),
	}
}

// Pull reads a pull request.
func (c *Client) Pull(ctx context.Context, number int) (Pull, error) {
	var w wirePull
	if _, err := c.call(ctx, http.MethodGet, c.endpoint("pulls", number), nil, &w); err != nil {
		return Pull{}, fmt.Errorf("cannot read pull request %d: %w", number, err)
	}
	return w.pull(), nil
}

// PullOptions describes a pull request to open.
type PullOptions struct {
	Head  string // the branch, which must have been pushed
	Base  string // the branch to merge into; the repository's default if empty
	Title string
	Body  string // Markdown, of at most MaxBody characters
}

// OpenPull opens a pull request, and reports whether it is new. If Head has an open one (for Base, if that is given),
// it only replaces the part of the body that an earlier call wrote: the title, and what people have added, stay. So it
// is safe to call again.
func (c *Client) OpenPull(ctx context.Context, options PullOptions) (pull Pull, created bool, err error) {
	if n := utf8.RuneCountInString(options.Body); n > MaxBody {
		return Pull{}, false, fmt.Errorf("the pull request's body has %d characters, and the limit is %d", n, MaxBody)
	}
	if options.Head == "" || strings.TrimSpace(options.Title) == "" {
		return Pull{}, false, errors.New("a pull request needs a branch and a title")
	}
	w, err := c.findPull(ctx, options)
	switch body := withPart(w.Body, options.Body); {
	case err != nil:
	case w.Number == 0:
		created = true
		w, err = c.createPull(ctx, options, body)
	case body != w.Body:
		_, err = c.call(ctx, http.MethodPatch, c.endpoint("pulls", w.Number), map[string]string{"body": body}, &w)
	}
	if err != nil {
		return Pull{}, false, fmt.Errorf("cannot open a pull request for %s: %w", options.Head, err)
	}
	return w.pull(), created, nil
}

// CheckHead refuses a branch that must not be pushed for a pull request into base, since the push alone would land the work.
func (c *Client) CheckHead(ctx context.Context, head, base string) error {
	if head == base && base != "" {
		return fmt.Errorf("the work is on %s, which cannot be pulled into itself; name another branch with --into", head)
	}
	main, err := c.defaultBranch(ctx)
	if err != nil {
		return fmt.Errorf("cannot open a pull request for %s: %w", head, err)
	}
	if head == main {
		return fmt.Errorf("the work is on %s, the repository's default branch, which Drover never pushes; move the work to a branch of its own", head)
	}
	return nil
}

func (c *Client) defaultBranch(ctx context.Context) (string, error) {
	var repository struct {
		Default string `json:"default_branch"`
	}
	_, err := c.call(ctx, http.MethodGet, c.endpoint(), nil, &repository)
	return repository.Default, err
}

// findPull returns one with no number if there is none.
func (c *Client) findPull(ctx context.Context, options PullOptions) (wirePull, error) {
	address := c.endpoint("pulls")
	// Gitea cannot filter by head, and ignores it.
	address.RawQuery = url.Values{"state": {"open"}, "head": {c.Owner + ":" + options.Head}}.Encode()
	open, err := list[wirePull](ctx, c, address)
	for _, w := range open {
		if !w.pull().Fork && w.Head.Ref == options.Head && w.Base.Ref == cmp.Or(options.Base, w.Base.Ref) {
			return w, nil
		}
	}
	return wirePull{}, err
}

func (c *Client) createPull(ctx context.Context, options PullOptions, body string) (w wirePull, err error) {
	if options.Base == "" {
		if options.Base, err = c.defaultBranch(ctx); err != nil {
			return w, err
		}
	}
	title := fmt.Sprintf("%.250s", strings.Join(strings.Fields(options.Title), " "))
	_, err = c.call(ctx, http.MethodPost, c.endpoint("pulls"), map[string]string{"head": options.Head, "base": options.Base, "title": title, "body": body}, &w)
	return w, err
}

// withPart returns a body with Drover's part replaced, or added at the end.
func withPart(body, part string) string {
	part = strings.NewReplacer(startMark, "&lt;"+startMark[1:], endMark, "&lt;"+endMark[1:]).Replace(part)
	part = startMark + "\n" + part + "\n" + endMark
	if before, after, ok := strings.Cut(body, endMark); ok {
		if start := strings.LastIndex(before, startMark); start >= 0 {
			return before[:start] + part + after
		}
	}
	if body == "" {
		return part
	}
	return body + "\n\n" + part
}
