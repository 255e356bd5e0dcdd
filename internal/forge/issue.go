package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"
)

// Comment is what somebody wrote on an issue or a pull request, or in a review.
type Comment struct {
	Author string `json:"author"`
	// Association is GitHub's word for the author's tie to the repository, such as OWNER, MEMBER or NONE. Gitea has none.
	Association string    `json:"association,omitempty"`
	Body        string    `json:"body"`
	URL         string    `json:"url"`
	At          time.Time `json:"at"`

	Path             string `json:"path,omitempty"` // the file, for a comment on a line
	Line             int    `json:"line,omitempty"`
	ChangesRequested bool   `json:"changesRequested,omitempty"` // it is a review that asks for changes; Body may be empty
}

// wireComment is a comment or a review.
type wireComment struct {
	ID          int64
	User        wireUser
	Association string `json:"author_association"`
	Body, Path  string
	URL         string    `json:"html_url"`
	Created     time.Time `json:"created_at"`

	Line             int
	OriginalLine     int `json:"original_line"`
	Position         int // on Gitea a line, and on GitHub a place in the diff
	OriginalPosition int `json:"original_position"`

	State     string
	Submitted time.Time `json:"submitted_at"`
	Review    int64     `json:"pull_request_review_id"`
	Comments  int       `json:"comments_count"`
}

func (c *Client) comment(w wireComment) Comment {
	line := cmp.Or(w.Line, w.OriginalLine)
	if c.Kind == Gitea {
		line = cmp.Or(w.Position, w.OriginalPosition)
	}
	return Comment{
		Author: w.User.Login, Association: w.Association, Body: w.Body, URL: w.URL, At: cmp.Or(w.Submitted, w.Created),
		Path: w.Path, Line: line, ChangesRequested: w.State == "CHANGES_REQUESTED" || w.State == "REQUEST_CHANGES",
	}
}

// Issue is an issue and its comments, oldest first.
type Issue struct {
	Number   int       `json:"number"`
	URL      string    `json:"url"`
	Title    string    `json:"title"`
	Body     string    `json:"body"`
	Author   string    `json:"author"`
	State    string    `json:"state"` // open or closed
	Comments []Comment `json:"comments"`
}

// Issue reads an issue. The number of a pull request gives its conversation.
func (c *Client) Issue(ctx context.Context, number int) (Issue, error) {
	var w wirePull
	if _, err := c.call(ctx, http.MethodGet, c.endpoint("issues", number), nil, &w); err != nil {
		return Issue{}, fmt.Errorf("cannot read issue %d: %w", number, err)
	}
	comments, err := list[wireComment](ctx, c, c.endpoint("issues", number, "comments"))
	if err != nil {
		return Issue{}, fmt.Errorf("cannot read the comments on issue %d: %w", number, err)
	}
	issue := Issue{Number: w.Number, URL: w.URL, Title: w.Title, Body: w.Body, Author: w.User.Login, State: w.State, Comments: []Comment{}}
	for _, comment := range comments {
		issue.Comments = append(issue.Comments, c.comment(comment))
	}
	return issue, nil
}
