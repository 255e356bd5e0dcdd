package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Remote is a repository to push to or fetch from. Git signs in as the user set it up to, and never prompts. A remote
// that hangs is ended only by the context, so give it a deadline.
type Remote struct {
	Name string
	URL  string   // may hold a password: never show or log it
	Env  []string // more variables for git, such as those of a forge's GitEnv
}

// FindRemote returns the remote with a name. With an empty name, it returns the one that git would push branch to, or
// else origin, or else the only one.
func FindRemote(ctx context.Context, top, name, branch string) (Remote, error) {
	g := at(top)
	out, err := g.run(ctx, "remote")
	if err != nil {
		return Remote{}, err
	}
	all := strings.Fields(out)
	if name == "" {
		for _, key := range []string{"branch." + branch + ".pushRemote", "remote.pushDefault", "branch." + branch + ".remote"} {
			if set, _ := g.ask(ctx, "config", key); slices.Contains(all, set) {
				name = cmp.Or(name, set)
			}
		}
		if len(all) == 1 {
			name = all[0]
		}
		name = cmp.Or(name, "origin")
	}
	if !slices.Contains(all, name) {
		return Remote{}, fmt.Errorf("the repository has no remote %q; add it with git remote add, or name another", name)
	}
	url, err := g.run(ctx, "remote", "get-url", "--", name)
	return Remote{Name: name, URL: url}, err
}

// Push sends a branch, and its Git LFS files, to the branch of the same name on the remote. It never forces, sends no
// tags or hidden refs, runs no hooks and changes no configuration.
func Push(ctx context.Context, top string, remote Remote, branch string) error {
	g := at(top).withEnv(remote.Env...)
	_, tipErr := g.need(ctx, headRefs+branch)
	common, commonErr := g.commonDir(ctx)
	if err := cmp.Or(tipErr, commonErr); err != nil {
		return err
	}
	if hasFiles(filepath.Join(common, "lfs", "objects")) { // LFS relies on a hook
		if _, err := g.run(ctx, "lfs", "push", "--", remote.Name, headRefs+branch); err != nil {
			return fmt.Errorf("cannot push the Git LFS files: %w", err)
		}
	}
	return g.push(ctx, remote, headRefs+branch+":"+headRefs+branch)
}

func (g program) push(ctx context.Context, remote Remote, refspec string) error {
	out, err := g.with("remote."+remote.Name+".mirror=false").run(ctx,
		"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=check", "--", remote.Name, refspec)
	for line := range strings.Lines(out) {
		if columns := strings.Split(strings.TrimSpace(line), "\t"); len(columns) == 3 && columns[0] == "!" {
			if strings.HasPrefix(columns[2], "[rejected]") {
				return fmt.Errorf("%s has commits that the branch lacks; fetch and merge them, then push again", remote.Name)
			}
			return fmt.Errorf("%s refused the push: %s", remote.Name, columns[2])
		}
	}
	return err
}

// PushFile puts a file on the remote, alone in a commit with no parent, and returns that commit. A ref outside
// refs/heads holds it, so no clone gets it unasked. The ref is prefix followed by the commit's id, and the same name and
// content always give the same commit.
func PushFile(ctx context.Context, top string, remote Remote, prefix, file string) (string, error) {
	g := at(top).withEnv(remote.Env...).with("i18n.commitEncoding=UTF-8")
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		g = g.withEnv(role+"NAME=Drover", role+"EMAIL=drover@localhost", role+"DATE=2000-01-01T00:00:00Z")
	}
	if !filepath.IsAbs(file) {
		return "", errors.New("the path of a file to push must be absolute")
	}
	blob, err := g.run(ctx, "hash-object", "-w", "--no-filters", "--", file)
	if err != nil {
		return "", err
	}
	tree, err := g.feed(ctx, fmt.Sprintf("100644 blob %s\t%s\x00", blob, filepath.Base(file)), "mktree", "-z")
	if err != nil {
		return "", err
	}
	commit, err := g.newCommit(ctx, "Publish a file", tree)
	if err != nil {
		return "", err
	}
	return commit, g.push(ctx, remote, commit+":"+prefix+commit)
}

// Fetch gets a full ref of the remote, such as refs/pull/7/head or refs/heads/main, and returns its commit. That stays
// pinned under name until Purge. No branch, remote-tracking branch, tag or FETCH_HEAD changes.
func Fetch(ctx context.Context, top string, remote Remote, ref, name string) (string, error) {
	g := at(top).withEnv(remote.Env...)
	prefix, err := refsOf(name)
	if err != nil {
		return "", err
	}
	if _, err := g.run(ctx, "check-ref-format", prefix+ref); err != nil || !strings.HasPrefix(ref, "refs/") {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("%q is not the full name of a ref", ref))
	}
	if err := g.fetch(ctx, remote.Name, "+"+ref+":"+prefix+ref); err != nil {
		return "", err
	}
	return g.need(ctx, prefix+ref)
}

func (g program) fetch(ctx context.Context, from, refspec string) error {
	_, err := g.with("protocol.version=2").run(ctx,
		"fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", "--", from, refspec)
	return err
}
