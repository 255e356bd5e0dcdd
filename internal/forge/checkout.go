package forge

import (
	"context"

	"github.com/drover-dev/drover/internal/git"
)

// Find opens the forge behind a checkout's remote, which git.FindRemote picks, and has git sign in as it does.
func Find(ctx context.Context, top, name, branch string, env []string) (*Client, git.Remote, error) {
	remote, err := git.FindRemote(ctx, top, name, branch)
	if err != nil {
		return nil, remote, err
	}
	client, err := Open(ctx, remote.URL, Options{Env: env, Dir: top})
	if err == nil {
		remote.Env = client.GitEnv()
	}
	return client, remote, err
}

// Fetch reads a pull request, and gets its head and its base as they are now. They stay pinned under name.
func (c *Client) Fetch(ctx context.Context, top string, remote git.Remote, number int, name string) (Pull, error) {
	pull, err := c.Pull(ctx, number)
	if err == nil {
		pull.HeadCommit, err = git.Fetch(ctx, top, remote, pull.Ref, name)
	}
	if err == nil {
		pull.BaseCommit, err = git.Fetch(ctx, top, remote, "refs/heads/"+pull.Base, name)
	}
	return pull, err
}
