package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/drover-dev/drover/internal/git"
)

// MaxPublished is the most bytes in a published file, which is GitHub's limit for a file in git.
const MaxPublished = 100 << 20

// Published is a file on a forge.
type Published struct {
	URL string `json:"url"` // downloads it in a browser, for anyone who can read the repository
	Ref string `json:"ref"` // holds it; git fetch gets it, and deleting the ref withdraws it
}

// Publish puts a file, such as a proof bundle, where a reviewer can get it. It pushes a commit with that file alone,
// from the checkout at top, to a ref under refs/drover/proofs/ on the remote, which must be this Client's repository.
// That needs only the right to push, and makes no branch, tag or release. The same file gives the same result. In a
// public repository the file is public.
func (c *Client) Publish(ctx context.Context, top string, remote git.Remote, file string) (Published, error) {
	const refs = "refs/drover/proofs/"
	info, err := os.Stat(file)
	if err != nil {
		return Published{}, err
	}
	if info.Size() > MaxPublished {
		return Published{}, fmt.Errorf("%q has %d bytes, and the limit for publishing is %d", file, info.Size(), MaxPublished)
	}
	remote.Env = append(c.GitEnv(), remote.Env...)
	commit, err := git.PushFile(ctx, top, remote, refs, file)
	if err != nil {
		return Published{}, fmt.Errorf("cannot publish %q: %w", filepath.Base(file), err)
	}
	return Published{URL: joinEscaped(c.rawFiles(), commit, filepath.Base(file)).String(), Ref: refs + commit}, nil
}

func (c *Client) rawFiles() *url.URL {
	if c.Kind == Gitea {
		return c.page("raw", "commit")
	}
	return c.page("raw")
}

var publishedPath = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})/([^/?#]+)$`)

// Download writes the file at a URL that Publish gave for this repository, using the sign-in. It refuses any other URL,
// so one from a pull request's body is safe to pass.
func (c *Client) Download(ctx context.Context, published string, w io.Writer) error {
	rest, ours := strings.CutPrefix(strings.ToLower(published), strings.ToLower(c.rawFiles().String())+"/")
	var parts []string
	if ours && len(rest) <= len(published) {
		parts = publishedPath.FindStringSubmatch(published[len(published)-len(rest):])
	}
	var name string
	if parts != nil {
		name, _ = url.PathUnescape(parts[2])
	}
	if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
		return fmt.Errorf("%q is not a file that was published in %s", published, c.URL())
	}
	address := c.endpoint("contents", name)
	if c.Kind == Gitea {
		address = c.endpoint("raw", name)
	}
	address.RawQuery = "ref=" + parts[1]
	response, err := c.send(ctx, http.MethodGet, address, "application/vnd.github.raw", nil)
	if err != nil {
		return fmt.Errorf("cannot download %q: %w", name, err)
	}
	defer response.Body.Close()
	_, err = io.Copy(w, http.MaxBytesReader(nil, response.Body, MaxPublished))
	return err
}
