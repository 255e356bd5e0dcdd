// Package git makes worktrees, checkpoints, diffs, reverts, merges and archives by calling the git program.
//
// It leaves the user's index, branch, stash and files alone, but for what a revert's plan lists and the branch that a
// merge is told to move. Each function may be called again after a crash.
//
// What defines a repository's content (ignore rules, attributes, filters) applies as the user set it; hooks, the locale
// and settings that change git's output do not.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// settings override the user's for every call.
var settings = []string{
	"core.hooksPath=" + os.DevNull, "core.fsmonitor=false", "core.ignoreStat=false", "gc.auto=0", "maintenance.auto=false",
	"core.safecrlf=false", "core.quotePath=true", "diff.suppressBlankEmpty=false", "submodule.recurse=false",
}

// keptVariables are the GIT_ variables that we pass on. They only say where git and its configuration are, and how to
// reach a remote.
var keptVariables = []string{
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH",
	"GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSH_VARIANT", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_LFS_SKIP_SMUDGE",
}

// program is git, set up to run in one folder.
type program struct {
	dir      string
	env      []string
	settings []string
	stdin    io.Reader // for input that is too large for feed
}

// at returns git for the top folder of a checkout. Should the checkout lose its .git, git does not move on to a
// repository further up.
func at(top string) program {
	return program{dir: top, env: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(top)}}
}

// withIndex returns git with a private index, kept in the one format that readIndex knows and trusted no further than
// git can check it.
func (g program) withIndex(path string) program {
	return g.withEnv("GIT_INDEX_FILE="+path).with("core.splitIndex=false", "index.sparse=false", "core.untrackedCache=false",
		"index.skipHash=true", "core.trustCtime=true", "core.checkStat=default")
}

func (g program) withEnv(variables ...string) program {
	g.env = slices.Concat(g.env, variables)
	return g
}

func (g program) with(settings ...string) program {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

// run returns git's output without its last newline.
func (g program) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// feed is run with standard input.
func (g program) feed(ctx context.Context, input string, args ...string) (string, error) {
	var out strings.Builder
	err := g.stream(ctx, input, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (g program) stream(ctx context.Context, input string, out io.Writer, args ...string) error {
	line := []string{"-C", g.dir}
	for _, setting := range slices.Concat(settings, g.settings) {
		line = append(line, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(line, args...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "GIT_") && !slices.Contains(keptVariables, name)
	})
	cmd.Env = slices.Concat(inherited, []string{"LC_ALL=C", "GIT_TERMINAL_PROMPT=0"}, g.env)
	if cmd.Stdin = g.stdin; input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = out, &stderr
	// SIGTERM lets git remove its locks, and the group takes in a filter that hangs.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second

	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", args[0], ctx.Err())
	default:
		return &failure{command: args[0], stderr: stderr.String(), cause: err}
	}
}

// failure is a call of git that went wrong.
type failure struct {
	command, stderr string
	cause           error
}

// Error is one line: git's first complaint.
func (f *failure) Error() string {
	for line := range strings.Lines(f.stderr) {
		if level, text, _ := strings.Cut(strings.TrimSpace(line), ": "); level == "fatal" || level == "error" {
			if strings.HasPrefix(text, "cannot change to ") || strings.HasPrefix(text, "not a git repository") {
				text += "; if the repository has moved, move it back"
			}
			return "git " + f.command + ": " + text
		}
	}
	return "git " + f.command + ": " + f.cause.Error()
}

func (f *failure) Unwrap() error { return f.cause }

// ask is run for a command that exits with 1 to say that there is no answer.
func (g program) ask(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	if exitCode(err) == 1 {
		return "", nil
	}
	return out, err
}

// exitCode returns the status that git failed with, or 0 if err is no such failure.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// path returns the absolute path of a file that git keeps for the checkout, such as "index".
func (g program) path(ctx context.Context, name string) (string, error) {
	return g.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// commitOf returns the id of the commit that name stands for, or "" if there is none.
func (g program) commitOf(ctx context.Context, name string) (string, error) {
	return g.ask(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
}

// need is commitOf for a name that must exist.
func (g program) need(ctx context.Context, name string) (string, error) {
	commit, err := g.commitOf(ctx, name)
	if err == nil && commit == "" {
		err = fmt.Errorf("%q: the repository has no such branch, tag or commit; check the name, or fetch it", name)
	}
	return commit, err
}

// branch returns the branch that is checked out, or "" if HEAD is detached.
func (g program) branch(ctx context.Context) (string, error) {
	ref, err := g.ask(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// records splits output whose records each end in NUL.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

// joinRecords is the reverse of records.
func joinRecords(all []string) string {
	if len(all) == 0 {
		return ""
	}
	return strings.Join(all, "\x00") + "\x00"
}

// listed names the first few paths, for an error.
func listed(paths []string) string {
	const most = 5
	text := strings.Trim(fmt.Sprintf("%q", paths[:min(most, len(paths))]), "[]")
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return text
}

// checkID keeps anything but an object's id out of a command.
func checkID(id string) error {
	if len(id) != 40 && len(id) != 64 || strings.Trim(id, "0123456789abcdef") != "" {
		return fmt.Errorf("%q is not the id of a checkpoint", id)
	}
	return nil
}

// withTempIndex calls use with the path of an index that does not exist yet, and cleans up after it.
func withTempIndex[T any](use func(path string) (T, error)) (result T, err error) {
	dir, err := os.MkdirTemp("", "drover-index-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	return use(filepath.Join(dir, "index"))
}
