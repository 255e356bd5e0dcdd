// Package forgetest serves a forge on loopback, for tests: one private repository, over git's own protocol and the part
// of GitHub's or Gitea's API that Drover uses. It is written from each API's documentation.
package forgetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/drover-dev/drover/internal/forge"
)

// Repo is a repository on a forge. Its methods do there what other people and CI would, through the API, so that they
// work on a real Gitea too. They fail the test on an error.
type Repo struct {
	T           testing.TB
	Kind        forge.Kind
	Site        string // such as http://127.0.0.1:3000
	Owner, Name string
	Token       string
}

// RemoteURL is the repository's address for git, which asks for the token.
func (r *Repo) RemoteURL() string { return fmt.Sprintf("%s/%s/%s.git", r.Site, r.Owner, r.Name) }

// Env is the variable with which Drover finds the token.
func (r *Repo) Env() []string {
	if r.Kind == forge.GitHub {
		return []string{"GH_ENTERPRISE_TOKEN=" + r.Token}
	}
	return []string{"GITEA_TOKEN=" + r.Token}
}

func (r *Repo) api() string {
	if r.Kind == forge.GitHub {
		return "/api/v3"
	}
	return "/api/v1"
}

// object is JSON on the wire, whose shape differs between the forges.
type object = map[string]any

func (r *Repo) call(method, path string, body object) (number int) {
	r.T.Helper()
	data, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(r.T.Context(), method, fmt.Sprintf("%s%s/repos/%s/%s/%s", r.Site, r.api(), r.Owner, r.Name, path), bytes.NewReader(data))
	if err != nil {
		r.T.Fatal(err)
	}
	request.Header.Set("Authorization", "token "+r.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.T.Fatal(err)
	}
	defer response.Body.Close()
	if data, _ = io.ReadAll(response.Body); response.StatusCode/100 != 2 {
		r.T.Fatalf("%s %s: %s %s", method, path, response.Status, data)
	}
	var answer struct{ Number int }
	_ = json.Unmarshal(data, &answer)
	return answer.Number
}

// OpenIssue returns the new issue's number.
func (r *Repo) OpenIssue(title, body string) int {
	return r.call(http.MethodPost, "issues", object{"title": title, "body": body})
}

// Comment comments on an issue or a pull request.
func (r *Repo) Comment(number int, body string) {
	r.call(http.MethodPost, fmt.Sprintf("issues/%d/comments", number), object{"body": body})
}

// Edit replaces a pull request's title and body.
func (r *Repo) Edit(number int, title, body string) {
	r.call(http.MethodPatch, fmt.Sprint("pulls/", number), object{"title": title, "body": body})
}

// Close closes a pull request without merging it.
func (r *Repo) Close(number int) {
	r.call(http.MethodPatch, fmt.Sprint("pulls/", number), object{"state": "closed"})
}

// Review is a review with one comment on a line.
type Review struct {
	Event   string // COMMENT or REQUEST_CHANGES; a draft if empty
	Body    string
	Path    string
	Line    int
	Comment string
}

// Review reviews a pull request.
func (r *Repo) Review(number int, review Review) {
	line := map[forge.Kind]string{forge.GitHub: "line", forge.Gitea: "new_position"}[r.Kind]
	r.call(http.MethodPost, fmt.Sprintf("pulls/%d/reviews", number), object{
		"event": review.Event, "body": review.Body, "comments": []object{{"path": review.Path, line: review.Line, "body": review.Comment}},
	})
}

// Status sets a commit status: pending, success, failure or error.
func (r *Repo) Status(commit, name, state, description string) {
	r.call(http.MethodPost, "statuses/"+commit, object{"context": name, "state": state, "description": description})
}

// CheckRun adds a finished check run, which only GitHub has.
func (r *Repo) CheckRun(commit, name, conclusion, summary string) {
	r.call(http.MethodPost, "check-runs", object{"head_sha": commit, "name": name, "conclusion": conclusion, "output": object{"summary": summary}})
}
