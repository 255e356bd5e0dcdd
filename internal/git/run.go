package git

import (
	"context"
	"io"
)

// Command says how to run git for a caller outside this package. Git runs as it does for the package itself: with no
// hooks, prompts or automatic upkeep, in the C locale, and without the GIT_ variables of this process. When the context
// ends, git and all that it started are told to stop.
//
// An error is one line, git's first complaint, and wraps the *exec.ExitError if git ran. Nothing here checks the
// arguments: put "--end-of-options" or "--" before any that come from a user or an agent.
type Command struct {
	Dir      string   // where git runs; it looks for the repository there and above
	Stdin    string   // its standard input
	Env      []string // more variables, as NAME=value, such as GIT_INDEX_FILE
	Settings []string // more configuration, as key=value
}

// Run runs git in dir, and returns its output without the last newline.
func Run(ctx context.Context, dir string, args ...string) (string, error) {
	return Command{Dir: dir}.Run(ctx, args...)
}

// Run returns git's output without the last newline, also if git fails. The first argument is the subcommand.
func (c Command) Run(ctx context.Context, args ...string) (string, error) {
	return c.program().feed(ctx, c.Stdin, args...)
}

// Stream writes git's exact output to w.
func (c Command) Stream(ctx context.Context, w io.Writer, args ...string) error {
	return c.program().stream(ctx, c.Stdin, w, args...)
}

func (c Command) program() program {
	return program{dir: c.Dir, env: c.Env, settings: c.Settings}
}
