package forge_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/drover-dev/drover/internal/forge"
)

// web answers for every host in this process, so that no request leaves it.
type web func(http.ResponseWriter, *http.Request)

func (serve web) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	serve(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

// sites has GitHub Enterprise Server on hosts that start with ghe, and Gitea on the others. It hands on each request for
// a repository.
func sites(t *testing.T, serve web) web {
	return func(w http.ResponseWriter, r *http.Request) {
		enterprise := strings.HasPrefix(r.URL.Host, "ghe")
		switch {
		case strings.Contains(r.URL.Path, "/repos"):
			serve(w, r)
		case r.Header.Get("Authorization") != "":
			t.Errorf("%s got the sign-in", r.URL)
		case strings.HasPrefix(r.URL.Host, "gitlab"):
			http.NotFound(w, r)
		case strings.Contains(r.URL.Host, "private"):
			if enterprise {
				w.Header().Set("X-GitHub-Enterprise-Version", "3.17.0")
			}
			http.Error(w, `{"message": "Sign in"}`, http.StatusForbidden)
		case !enterprise && strings.HasSuffix(r.URL.Path, "/api/v1/version"):
			fmt.Fprint(w, `{"version": "1"}`)
		case enterprise && r.URL.Path == "/api/v3/meta":
			fmt.Fprint(w, `{"installed_version": "3"}`)
		default:
			http.NotFound(w, r)
		}
	}
}

// firstRequest returns the address and the sign-in of a request for the repository.
func firstRequest(t *testing.T, remote string, options forge.Options) (address, signIn string, err error) {
	options.Transport = sites(t, func(w http.ResponseWriter, r *http.Request) {
		address, signIn = strings.TrimSuffix(r.URL.String(), "/pulls/1"), r.Header.Get("Authorization")
		if user, password, ok := r.BasicAuth(); ok {
			signIn = user + ":" + password
		}
		fmt.Fprint(w, "{}")
	})
	c, err := forge.Open(t.Context(), remote, options)
	if err == nil {
		_, err = c.Pull(t.Context(), 1)
	}
	return address, signIn, err
}

func TestRemoteURLs(t *testing.T) {
	t.Parallel()
	const github = "https://api.github.com/repos/o/n"
	for remote, want := range map[string]string{
		"https://GitHub.com/o/n/": github, "git@github.com:o/n.git": github, "ssh://git@ssh.github.com:443/o/n.git": github, "http://github.com/o/n": github,
		"https://git.test:8443/sub/o/n.git": "https://git.test:8443/sub/api/v1/repos/o/n",
		"ssh://git@git.test:2222/o/n":       "https://git.test/api/v1/repos/o/n",
		"http://[::1]:3000/o/n":             "http://[::1]:3000/api/v1/repos/o/n",
		"ghe.test:o/n":                      "https://ghe.test/api/v3/repos/o/n",
		"https://private.test/o/n":          "https://private.test/api/v1/repos/o/n",
		"https://ghe-private.test/o/n":      "https://ghe-private.test/api/v3/repos/o/n",
		"https://github.com.test/o/n":       "https://github.com.test/api/v1/repos/o/n",
	} {
		if got, _, err := firstRequest(t, remote, forge.Options{}); got != want || err != nil {
			t.Errorf("%s: got %s, %v", remote, got, err)
		}
	}
	for remote, want := range map[string]string{
		"/srv/o/n.git": "not a repository on a forge", "file:///o/n": "not a repository", "https://u:hunter2@git.test/n": "not a repository",
		"https://u:hunter2@git.test:x/o/n": "not a repository", "http://u:hunter2@git.test/o/n": "in the clear", "git@gitlab.test:o/n": "is not GitHub",
	} {
		_, _, err := firstRequest(t, remote, forge.Options{})
		if wantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v shows the password", err)
		}
	}
	for site, want := range map[string]string{"https://git.test:3000/x": "https://git.test:3000/x", "https://other.test": "https://git.test"} {
		if got, _, _ := firstRequest(t, "git@git.test:o/n", forge.Options{Env: []string{"FORGEJO_URL=" + site}}); got != want+"/api/v1/repos/o/n" {
			t.Errorf("with %s: got %s", site, got)
		}
	}
}

// Not parallel: a process that another test starts could hold the script open for writing.
func TestEachSignInGoesToItsOwnHost(t *testing.T) {
	bin := t.TempDir() // our own gh, and a git that knows only our configuration
	os.WriteFile(bin+"/gh", []byte("#!/bin/sh\ntest \"$*\" = 'auth token --hostname github.com' && echo \"${GITHUB_TOKEN:-stored}\"\n"), 0o700)
	os.Symlink(must(exec.LookPath("git")), bin+"/git")
	os.WriteFile(bin+"/config", []byte("[credential \"https://git.test\"]\nhelper = \"!f() { echo username=u; echo password=helper; }; f\"\n"), 0o600)
	programs := " PATH=" + bin + " GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=" + bin + "/config"
	for _, c := range []struct{ host, env, want string }{
		{"github.com", "GITHUB_TOKEN=b GH_TOKEN=a" + programs, "token a"},
		{"github.com", "GITEA_TOKEN=a GH_ENTERPRISE_TOKEN=a", ""},
		{"github.com", "GITHUB_TOKEN=a GITHUB_SERVER_URL=https://git.test" + programs, "token stored"},
		{"ghe.test", "GH_TOKEN=a GH_ENTERPRISE_TOKEN=b" + programs, ""},
		{"ghe.test", "GH_ENTERPRISE_TOKEN=b GH_HOST=ghe.test", "token b"},
		{"git.test", "GITEA_TOKEN=a GITEA_SERVER_URL=https://git.test/", "token a"},
		{"git.test", "GH_TOKEN=a FORGEJO_TOKEN=a FORGEJO_URL=https://other.test" + programs, "u:helper"},
		{"other.test", "FORGEJO_TOKEN=a" + programs, ""},
		{"u:url@git.test", programs, "u:url"},
	} {
		if _, got, err := firstRequest(t, "https://"+c.host+"/o/n", forge.Options{Env: strings.Fields(c.env), Dir: bin}); got != c.want || err != nil {
			t.Errorf("%s with %s: got %q, %v", c.host, c.env, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	read := func(env []string, serve web) error {
		_, err := must(forge.Open(t.Context(), "https://github.com/o/n", forge.Options{Env: env, Transport: sites(t, serve)})).Pull(t.Context(), 1)
		return err
	}
	signedIn := []string{"GH_TOKEN=hunter2"}
	wantError(t, read(nil, http.NotFound), "set GH_TOKEN, or run gh auth login")
	wantError(t, read(signedIn, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"message": "bad\n\u001b[2Jhunter2"}`, http.StatusUnauthorized)
	}), "401: bad [2J***; check")
	wantError(t, read(signedIn, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }), "cannot read the answer")

	err := read(signedIn, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusForbidden)
	})
	if refusal, ok := errors.AsType[*forge.Error](err); !ok || refusal.RetryAfter != 30*time.Second {
		t.Errorf("got %v", err)
	}

	for to, followed := range map[string]bool{
		"https://api.github.com/repositories/1": true, "http://api.github.com/repositories/1": false, "https://x.api.github.com/repositories/1": false,
	} {
		err := read(signedIn, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.String() == to {
				fmt.Fprint(w, "{}")
			} else {
				http.Redirect(w, r, to, http.StatusMovedPermanently)
			}
		})
		if (err == nil) != followed {
			t.Errorf("%s: got %v", to, err)
		}
	}
}
