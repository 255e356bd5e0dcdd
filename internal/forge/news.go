package forge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Check is a check or a commit status that failed.
type Check struct {
	Name    string `json:"name"`
	Summary string `json:"summary,omitempty"`
	URL     string `json:"url,omitempty"`
}

// News is what happened on a pull request since a cursor.
type News struct {
	Pull     Pull      `json:"pull"`               // as it is now; a watcher ends when it is no longer open
	Failed   []Check   `json:"failed,omitempty"`   // on Pull.HeadCommit
	Comments []Comment `json:"comments,omitempty"` // oldest first
	// Cursor is for the next call. Store it together with acting on the news, and each is acted on once.
	Cursor string `json:"cursor"`
}

// News returns the failed checks, reviews and comments of a pull request that a cursor has not seen. An empty cursor has
// seen none. A check that fails again in a new attempt is news again. An edit to a comment is not, nor is a review that
// is still a draft, or one that has no text and asks for no changes. The signed-in user's own comments count.
//
// The cursor lists what was seen, at about 12 bytes each, since a draft's comments appear long after their time and id.
func (c *Client) News(ctx context.Context, number int, cursor string) (News, error) {
	pull, err := c.Pull(ctx, number)
	if err != nil {
		return News{}, err
	}
	comments, err := c.discussion(ctx, number)
	if err != nil {
		return News{}, fmt.Errorf("cannot read the comments on pull request %d: %w", number, err)
	}
	failed, err := c.failures(ctx, pull.HeadCommit)
	if err != nil {
		return News{}, fmt.Errorf("cannot read the checks of pull request %d: %w", number, err)
	}
	seen := map[string]bool{}
	for key := range strings.FieldsSeq(cursor) {
		seen[key] = true
	}
	news := News{Pull: pull, Failed: unseen(failed, seen), Comments: unseen(comments, seen)}
	slices.SortStableFunc(news.Comments, func(a, b Comment) int { return a.At.Compare(b.At) })
	news.Cursor = strings.Join(slices.Sorted(maps.Keys(seen)), " ")
	return news, nil
}

// unseen returns the items whose keys are not in seen, and adds those keys.
func unseen[T any](items map[string]T, seen map[string]bool) (fresh []T) {
	byNumber := func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(items), byNumber) {
		if !seen[key] {
			fresh, seen[key] = append(fresh, items[key]), true
		}
	}
	return fresh
}

// discussion returns a pull request's comments, reviews and comments on lines, by a key for each.
func (c *Client) discussion(ctx context.Context, number int) (map[string]Comment, error) {
	comments, err := list[wireComment](ctx, c, c.endpoint("issues", number, "comments"))
	if err != nil {
		return nil, err
	}
	var onLines []wireComment
	if c.Kind == GitHub { // before the reviews, so that each of these has its review among them
		if onLines, err = list[wireComment](ctx, c, c.endpoint("pulls", number, "comments")); err != nil {
			return nil, err
		}
	}
	reviews, err := list[wireComment](ctx, c, c.endpoint("pulls", number, "reviews"))
	if err != nil {
		return nil, err
	}
	drafts := map[int64]bool{}
	for _, review := range reviews {
		if drafts[review.ID] = review.State == "PENDING"; c.Kind == Gitea && review.Comments > 0 && !drafts[review.ID] {
			more, err := list[wireComment](ctx, c, c.endpoint("pulls", number, "reviews", review.ID, "comments"))
			if err != nil {
				return nil, err
			}
			onLines = append(onLines, more...)
		}
	}
	all := map[string]Comment{}
	for kind, some := range map[string][]wireComment{"c": comments, "l": onLines, "r": reviews} {
		for _, w := range some {
			if comment := c.comment(w); w.State != "PENDING" && !drafts[w.Review] && (comment.Body != "" || comment.ChangesRequested) {
				all[fmt.Sprint(kind, w.ID)] = comment
			}
		}
	}
	return all, nil
}

type wireStatus struct {
	ID                   int64
	State, Status        string // GitHub's name and Gitea's
	Context, Description string
	URL                  string `json:"target_url"`
}

type wireCheckRun struct {
	ID               int64
	Name, Conclusion string
	URL              string `json:"html_url"`
	Output           struct{ Title, Summary string }
}

// failures returns the checks whose latest attempt on a commit failed, by a key for each attempt.
func (c *Client) failures(ctx context.Context, commit string) (map[string]Check, error) {
	failed := map[string]Check{}
	statuses, err := listIn(ctx, c, c.endpoint("commits", commit, "status"), func(page struct{ Statuses []wireStatus }) []wireStatus { return page.Statuses })
	for _, s := range statuses {
		if state := cmp.Or(s.State, s.Status); state == "failure" || state == "error" {
			// Gitea numbers each commit's statuses from 1.
			failed[fmt.Sprintf("s%.8s-%d", commit, s.ID)] = Check{Name: s.Context, Summary: s.Description, URL: s.URL}
		}
	}
	if err != nil || c.Kind != GitHub {
		return failed, err
	}
	type page struct {
		Runs []wireCheckRun `json:"check_runs"`
	}
	runs, err := listIn(ctx, c, c.endpoint("commits", commit, "check-runs"), func(p page) []wireCheckRun { return p.Runs })
	for _, run := range runs {
		if slices.Contains([]string{"failure", "timed_out", "startup_failure"}, run.Conclusion) {
			failed[fmt.Sprint("k", run.ID)] = Check{Name: run.Name, Summary: strings.TrimSpace(run.Output.Title + "\n" + run.Output.Summary), URL: run.URL}
		}
	}
	return failed, err
}
