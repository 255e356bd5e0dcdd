package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	hiddenRefs = "refs/drover/"
	headRefs   = "refs/heads/"
)

// refsOf returns the prefix of the hidden refs that are kept under a name, such as a thread's id.
func refsOf(name string) (string, error) {
	if name == "" || name == "worktrees" || strings.ContainsAny(name, `/*?[\`) {
		return "", fmt.Errorf("%q cannot name a thread's refs", name)
	}
	return hiddenRefs + name + "/", nil
}

// refs returns the id of each ref that a pattern of git for-each-ref matches.
func (g program) refs(ctx context.Context, patterns ...string) (map[string]string, error) {
	out, err := g.run(ctx, append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, patterns...)...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		ref, id, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[ref] = id
	}
	return refs, err
}

// setRefs points hidden refs at objects in one transaction, and deletes those set to "".
func (g program) setRefs(ctx context.Context, refs map[string]string) error {
	return g.updateRefs(ctx, "", refs)
}

// updateRefs is setRefs with more commands for git update-ref -z. Nobody else writes hidden refs, so a lock on one is
// stale. Any other lock is left alone.
func (g program) updateRefs(ctx context.Context, commands string, hidden map[string]string) error {
	script := []byte(commands)
	for ref, id := range hidden {
		if id == "" {
			script = fmt.Appendf(script, "delete %s\x00\x00", ref)
		} else {
			script = fmt.Appendf(script, "update %s\x00%s\x00\x00", ref, id)
		}
	}
	g = g.with("core.logAllRefUpdates=true") // "always" would leave a log for each hidden ref
	_, err := g.feed(ctx, string(script), "update-ref", "-z", "--stdin")
	if err == nil || !strings.Contains(err.Error(), ".lock': File exists") {
		return err
	}
	common, err := g.commonDir(ctx)
	if err != nil {
		return err
	}
	for ref := range hidden {
		_ = os.Remove(filepath.Join(common, ref+".lock"))
	}
	_, err = g.feed(ctx, string(script), "update-ref", "-z", "--stdin")
	return err
}

// isAncestor reports whether the commit older is newer or leads to it.
func (g program) isAncestor(ctx context.Context, older, newer string) (bool, error) {
	_, err := g.run(ctx, "merge-base", "--is-ancestor", older, newer)
	if exitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// newCommit makes an unsigned commit that no branch holds yet. Call it on the result of asAuthor.
func (g program) newCommit(ctx context.Context, message, tree string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return g.feed(ctx, strings.TrimRight(message, "\n")+"\n", args...)
}
