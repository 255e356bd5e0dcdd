// Package forge talks to the site that hosts a git remote: GitHub, GitHub Enterprise Server, Forgejo or Gitea.
//
// It uses the sign-in that the user already has, and sends it only to the remote's own site, over https unless that is
// on loopback. No error holds it. All text that comes from a forge was written by others: show it as text, and tell an
// agent that it comes from outside.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Kind is a forge's API.
type Kind string

// The kinds.
const (
	GitHub Kind = "github"
	Gitea  Kind = "gitea" // also Forgejo
)

// Options says where to look for the user's sign-in.
type Options struct {
	// Env is the user's environment, such as os.Environ(). Tokens are read from it, and gh and git are found on its
	// PATH and run with it. If it is empty, no program is run.
	Env []string
	Dir string // a checkout, whose git configuration may name a credential helper
	// Transport makes the requests; http.DefaultTransport if nil.
	Transport http.RoundTripper
}

// Client is one repository on a forge. It is safe for concurrent use.
type Client struct {
	Kind        Kind
	Owner, Name string

	site, api *url.URL
	http      *http.Client
	signIn    func() credential // a function, so that printing a Client cannot show it
}

// Open finds the forge and the repository behind a remote's URL, and the user's sign-in for it. Any host but github.com
// is asked, with no sign-in, what it is. With no sign-in at all, public repositories can still be read.
//
// The sign-in is the first of these: a password in the URL; GH_TOKEN or GITHUB_TOKEN for github.com,
// GH_ENTERPRISE_TOKEN or GITHUB_ENTERPRISE_TOKEN for the host in GH_HOST, FORGEJO_TOKEN or GITEA_TOKEN for the host in
// FORGEJO_URL or GITEA_SERVER_URL; gh auth token, for GitHub; git credential fill. A token whose host is not named
// counts only on loopback: it could be another site's.
func Open(ctx context.Context, remoteURL string, options Options) (*Client, error) {
	c, user, err := locate(remoteURL, options.Env)
	if err != nil {
		return nil, err
	}
	c.http = &http.Client{Transport: options.Transport, CheckRedirect: checkRedirect}
	c.signIn = func() credential { return credential{} }
	if err := c.identify(ctx); err != nil {
		return nil, err
	}
	found := c.findCredential(ctx, user, options)
	c.signIn = func() credential { return found }
	return c, ctx.Err()
}

// SignedIn reports whether Open found a sign-in. The forge may still refuse it.
func (c *Client) SignedIn() bool { return c.signIn().secret != "" }

// URL is the repository's web page.
func (c *Client) URL() string { return c.page().String() }

func (c *Client) page(parts ...string) *url.URL {
	return joinEscaped(c.site, append([]string{c.Owner, c.Name}, parts...)...)
}

func joinEscaped(base *url.URL, parts ...string) *url.URL {
	escaped := make([]string, len(parts))
	for i, part := range parts {
		escaped[i] = url.PathEscape(part)
	}
	return base.JoinPath(escaped...)
}

// errRemote does not repeat the URL, which may hold a password.
var errRemote = errors.New("the remote is not a repository on a forge; its URL should be like https://HOST/OWNER/NAME or git@HOST:OWNER/NAME")

// locate reads a remote's URL. It returns the user and password in it, if it is a web address.
func locate(remoteURL string, env environment) (*Client, *url.Userinfo, error) {
	if host, rest, ok := strings.Cut(remoteURL, ":"); ok && !strings.Contains(host, "/") && !strings.HasPrefix(rest, "//") {
		remoteURL = "ssh://" + host + "/" + strings.TrimPrefix(rest, "/")
	}
	remote, err := url.Parse(remoteURL)
	if err != nil || remote.Hostname() == "" {
		return nil, nil, errRemote
	}
	dir, name := path.Split(path.Clean("/" + remote.Path))
	prefix, owner := path.Split(strings.TrimSuffix(dir, "/"))
	c := &Client{Owner: owner, Name: strings.TrimSuffix(name, ".git")}
	c.site = &url.URL{Scheme: remote.Scheme, Host: strings.ToLower(remote.Host), Path: prefix}
	if c.Owner == "" || c.Name == "" {
		return nil, nil, errRemote
	}
	switch remote.Scheme {
	case "https", "http":
	case "ssh", "git+ssh", "ssh+git", "git":
		remote.User = nil
		c.site = &url.URL{Scheme: "https", Host: strings.TrimSuffix(c.site.Host, ":"+remote.Port()), Path: "/"}
		for _, name := range []string{"FORGEJO_URL", "GITEA_SERVER_URL"} { // the forge need not be at https://HOST
			if given, err := url.Parse(env.first(name)); err == nil && strings.EqualFold(given.Hostname(), remote.Hostname()) {
				c.site = &url.URL{Scheme: given.Scheme, Host: strings.ToLower(given.Host), Path: cmp.Or(given.Path, "/")}
				break
			}
		}
	default:
		return nil, nil, errRemote
	}
	switch host := c.site.Hostname(); {
	case host == "github.com" || host == "www.github.com" || host == "ssh.github.com":
		c.site = &url.URL{Scheme: "https", Host: "github.com", Path: "/"}
	case c.site.Scheme != "https" && (c.site.Scheme != "http" || !isLoopback(host)):
		return nil, nil, fmt.Errorf("%s is not reached over https, so a sign-in would be sent in the clear; use an https or ssh remote", host)
	}
	return c, remote.User, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// identify sets the kind and the address of the API.
func (c *Client) identify(ctx context.Context) error {
	if c.site.Host == "github.com" || strings.HasSuffix(c.site.Host, ".ghe.com") {
		c.Kind, c.api = GitHub, &url.URL{Scheme: "https", Host: "api." + c.site.Host, Path: "/"}
		return nil
	}
	for _, try := range []struct {
		kind       Kind
		api, probe string
	}{{Gitea, "api/v1", "version"}, {GitHub, "api/v3", "meta"}} {
		var answer struct {
			Version   string `json:"version"`
			Installed string `json:"installed_version"`
		}
		c.api = c.site.JoinPath(try.api)
		_, err := c.call(ctx, http.MethodGet, c.api.JoinPath(try.probe), nil, &answer)
		if _, unreachable := errors.AsType[*url.Error](err); unreachable {
			return err
		}
		// A private site refuses, but in its API's own words.
		refusal, _ := errors.AsType[*Error](err)
		private := refusal != nil && refusal.Message != "" && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden)
		if private && refusal.enterprise {
			try.kind, c.api = GitHub, c.site.JoinPath("api/v3")
		}
		if private || answer.Version+answer.Installed != "" {
			c.Kind = try.kind
			return nil
		}
	}
	return fmt.Errorf("%s is not GitHub, Forgejo or Gitea; push the branch and open the pull request there yourself", c.site.Host)
}
