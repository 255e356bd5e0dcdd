package forgetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drover-dev/drover/internal/forge"
	"github.com/drover-dev/drover/internal/git"
)

// pageSize is small, so that a client which reads only the first page is caught.
const pageSize = 2

// Server is a forge with one empty repository, whose default branch is main.
type Server struct {
	Repo
	Bare    string       // the repository's folder, which a test may push to or read directly
	Handler http.Handler // what it serves

	mu     sync.Mutex // covers the fields below
	lastID int
	issues []object            // with the pull requests; numbered from 1
	lists  map[string][]object // comments, reviews and checks, by their path in the API
}

// New starts a Server that ends with the test. GitHub is served as GitHub Enterprise Server is, under /api/v3.
func New(t testing.TB, kind forge.Kind) *Server {
	t.Helper()
	root := t.TempDir()
	s := &Server{
		Repo: Repo{T: t, Kind: kind, Owner: "team", Name: "app", Token: "fake-forge-token"},
		Bare: filepath.Join(root, "team", "app.git"), lists: map[string][]object{},
	}
	program, err := exec.LookPath("git")
	if err == nil {
		_, err = git.Run(t.Context(), root, "init", "--bare", "--template=", "--initial-branch=main", s.Bare)
	}
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=user", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
	}}
	mux := http.NewServeMux()
	mux.HandleFunc("/team/app.git/", s.private(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // CGI takes no chunked request
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	}))
	s.route(mux)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.Site, s.Handler = server.URL, mux
	return s
}

func (s *Server) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == s.Token || r.Header.Get("Authorization") == "token "+s.Token {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		reply(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// request is a call of the API about the repository.
type request struct {
	*http.Request
	w     http.ResponseWriter
	body  object
	path  string // below the repository
	issue object // the one that the path names, if any
}

func (r request) text(key string) string {
	text, _ := r.body[key].(string)
	return text
}

func (s *Server) route(mux *http.ServeMux) {
	repository := s.api() + "/repos/team/app"
	handle := func(pattern string, handler func(request) (int, any)) {
		method, path, _ := strings.Cut(pattern, " ")
		mux.HandleFunc(method+" "+repository+path, s.private(func(w http.ResponseWriter, raw *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			r := request{Request: raw, w: w, path: strings.TrimPrefix(raw.URL.Path, repository)}
			_ = json.NewDecoder(raw.Body).Decode(&r.body)
			if text := raw.PathValue("number"); text != "" {
				n, _ := strconv.Atoi(text)
				if n < 1 || n > len(s.issues) || strings.HasPrefix(path, "/pulls") && s.issues[n-1]["head"] == nil {
					reply(w, http.StatusNotFound, object{"message": "Not Found"})
					return
				}
				r.issue = s.issues[n-1]
			}
			status, body := handler(r)
			reply(w, status, body)
		}))
	}
	stored := func(r request) (int, any) {
		all := s.lists[r.path]
		page := r.page(all)
		if s.Kind == forge.Gitea { // as Gitea 1.25 does: no links here, and all comments at once
			r.w.Header().Del("Link")
			r.w.Header().Set("X-Total-Count", strconv.Itoa(len(all)))
			if strings.HasSuffix(r.path, "/comments") {
				page = append([]object{}, all...)
			}
		}
		return http.StatusOK, page
	}
	read := func(r request) (int, any) { return http.StatusOK, s.refresh(r, r.issue) }
	file := s.private(func(w http.ResponseWriter, r *http.Request) {
		name := cmp.Or(r.PathValue("commit"), r.FormValue("ref")) + ":" + r.PathValue("name")
		if (git.Command{Dir: s.Bare}).Stream(r.Context(), w, "cat-file", "blob", "--end-of-options", name) != nil {
			reply(w, http.StatusNotFound, object{"message": "Not Found"})
		}
	})

	handle("GET ", func(request) (int, any) { return http.StatusOK, object{"default_branch": "main"} })
	handle("POST /issues", func(r request) (int, any) { return http.StatusCreated, s.open(r, "issues") })
	handle("GET /issues/{number}", read)
	handle("GET /issues/{number}/comments", stored)
	handle("POST /issues/{number}/comments", func(r request) (int, any) { return http.StatusCreated, s.add(r.path, r.body) })
	handle("GET /pulls", s.listPulls)
	handle("POST /pulls", s.openPull)
	handle("GET /pulls/{number}", read)
	handle("PATCH /pulls/{number}", func(r request) (int, any) {
		maps.Copy(r.issue, r.body)
		return read(r)
	})
	handle("GET /pulls/{number}/reviews", stored)
	handle("POST /pulls/{number}/reviews", s.review)
	handle("POST /statuses/{commit}", s.setStatus)
	handle("GET /commits/{commit}/status", func(r request) (int, any) { return http.StatusOK, object{"statuses": r.page(s.lists[r.path])} })
	if s.Kind == forge.Gitea {
		mux.HandleFunc("GET /api/v1/version", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{"version": "1.25.5"}) })
		mux.HandleFunc("GET "+repository+"/raw/{name}", file)
		mux.HandleFunc("GET /team/app/raw/commit/{commit}/{name}", file)
		handle("GET /pulls/{number}/reviews/{id}/comments", stored)
		return
	}
	mux.HandleFunc("GET /api/v3/meta", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"installed_version": "3.17.0"})
	})
	mux.HandleFunc("GET "+repository+"/contents/{name}", file)
	mux.HandleFunc("GET /team/app/raw/{commit}/{name}", file)
	handle("GET /pulls/{number}/comments", stored)
	handle("POST /check-runs", func(r request) (int, any) {
		return http.StatusCreated, s.replace("/commits/"+r.text("head_sha")+"/check-runs", "name", r.body)
	})
	handle("GET /commits/{commit}/check-runs", func(r request) (int, any) { return http.StatusOK, object{"check_runs": r.page(s.lists[r.path])} })
}

func (r request) page(all []object) []object {
	n, _ := strconv.Atoi(r.FormValue("page"))
	start := min(max(n-1, 0)*pageSize, len(all))
	if start+pageSize < len(all) {
		r.w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, max(n, 1)+1))
	}
	return append([]object{}, all[start:min(start+pageSize, len(all))]...)
}

// add stamps an item and appends it to a list.
func (s *Server) add(list string, item object) object {
	s.lastID++
	item["id"], item["user"], item["html_url"] = s.lastID, object{"login": "user"}, fmt.Sprint(s.Site, "/team/app#", s.lastID)
	item["created_at"] = time.Unix(1_700_000_000+int64(s.lastID), 0).UTC()
	s.lists[list] = append(s.lists[list], item)
	return item
}

// replace is add for a list that shows only the latest item with each key.
func (s *Server) replace(list, key string, item object) object {
	s.lists[list] = slices.DeleteFunc(s.lists[list], func(old object) bool { return old[key] == item[key] })
	return s.add(list, item)
}

func (s *Server) open(r request, page string) object {
	n := len(s.issues) + 1
	s.issues = append(s.issues, object{
		"number": n, "title": r.body["title"], "body": r.body["body"], "state": "open", "merged_at": nil,
		"user": object{"login": "user"}, "html_url": fmt.Sprintf("%s/team/app/%s/%d", s.Site, page, n),
	})
	return s.issues[n-1]
}

func (s *Server) tip(r request, branch string) string {
	commit, _ := git.Run(r.Context(), s.Bare, "rev-parse", "--quiet", "--verify", "refs/heads/"+branch)
	return commit
}

func side(pull object, name string) object {
	found, _ := pull[name].(object)
	return found
}

// refresh brings an open pull request up to date with pushes. One whose head has reached its base is merged.
func (s *Server) refresh(r request, pull object) object {
	head, base := side(pull, "head"), side(pull, "base")
	if head == nil || pull["state"] != "open" {
		return pull
	}
	from, to := s.tip(r, fmt.Sprint(head["ref"])), s.tip(r, fmt.Sprint(base["ref"]))
	head["sha"], base["sha"] = from, to
	_, _ = git.Run(r.Context(), s.Bare, "update-ref", fmt.Sprintf("refs/pull/%d/head", pull["number"]), from)
	if _, err := git.Run(r.Context(), s.Bare, "merge-base", "--is-ancestor", from, to); err == nil {
		pull["state"], pull["merged_at"] = "closed", time.Now()
	}
	return pull
}

func (s *Server) openPulls(r request) (open []object) {
	for _, issue := range s.issues {
		if issue["head"] != nil && s.refresh(r, issue)["state"] == "open" {
			open = append(open, issue)
		}
	}
	return open
}

func (s *Server) listPulls(r request) (int, any) {
	head := r.FormValue("head")
	return http.StatusOK, r.page(slices.DeleteFunc(s.openPulls(r), func(pull object) bool {
		return s.Kind == forge.GitHub && head != "" && head != fmt.Sprint("team:", side(pull, "head")["ref"])
	}))
}

func (s *Server) openPull(r request) (int, any) {
	head, base := r.text("head"), r.text("base")
	exists := slices.ContainsFunc(s.openPulls(r), func(pull object) bool { return side(pull, "head")["ref"] == head && side(pull, "base")["ref"] == base })
	switch missing := s.tip(r, head) == "" || s.tip(r, base) == ""; {
	case exists && s.Kind == forge.Gitea:
		return http.StatusConflict, object{"message": "pull request already exists for these targets"}
	case missing && s.Kind == forge.Gitea:
		return http.StatusNotFound, object{"message": "not found", "errors": nil}
	case exists || missing:
		return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"field": "head", "code": "invalid"}}}
	}
	pull, repo := s.open(r, map[forge.Kind]string{forge.GitHub: "pull", forge.Gitea: "pulls"}[s.Kind]), object{"full_name": "team/app"}
	pull["head"], pull["base"] = object{"ref": head, "repo": repo}, object{"ref": base, "repo": repo}
	return http.StatusCreated, s.refresh(r, pull)
}

func (s *Server) review(r request) (int, any) {
	state := r.text("event")
	if s.Kind == forge.GitHub {
		state = map[string]string{"COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}[state]
	}
	comments, _ := r.body["comments"].([]any)
	review := s.add(r.path, object{"body": r.body["body"], "state": cmp.Or(state, "PENDING")})
	review["submitted_at"] = review["created_at"]
	delete(review, "created_at")
	for _, comment := range comments {
		comment, _ := comment.(object)
		list := strings.TrimSuffix(r.path, "reviews") + "comments"
		comment["pull_request_review_id"], comment["position"] = review["id"], 99 // a place in the diff
		if s.Kind == forge.Gitea {
			list = fmt.Sprintf("%s/%d/comments", r.path, review["id"])
			review["comments_count"], comment["position"] = len(comments), comment["new_position"]
		}
		s.add(list, comment)
	}
	return http.StatusOK, review
}

func (s *Server) setStatus(r request) (int, any) {
	if s.Kind == forge.Gitea {
		r.body["status"] = r.body["state"]
		delete(r.body, "state")
	}
	return http.StatusCreated, s.replace("/commits/"+r.PathValue("commit")+"/status", "context", r.body)
}
