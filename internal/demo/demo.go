// Package demo sets the stage for `drover demo`: a sample repository with a bug, a throwaway home, and a stub model
// whose script fixes the bug.
package demo

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/project"
	"github.com/drover-dev/drover/internal/stub"
)

// Prompt is what the script answers.
const Prompt = "fix the failing test"

var (
	//go:embed all:sample
	sample embed.FS
	//go:embed script.yaml
	script []byte
)

// Others are more threads that the script plays. One is refuted, two wait for a person, and one waits for its child.
func Others(repo string) (threads []api.NewThread) {
	for i, text := range []string{"Simplify is_leap", "Add a days_in command", "Tag the release", "Audit the date handling"} {
		threads = append(threads, api.NewThread{Cwd: repo, NewMessage: api.NewMessage{Text: text, Prove: new(i == 0)}})
	}
	return threads
}

// Stage is one throwaway folder, and the stub model.
type Stage struct {
	Home home.Home
	Repo string
	// Env is the whole environment for the hub, and so for its agents. Of the user's it has only PATH, so that no
	// real key or setting can reach an agent.
	Env []string

	dir       string
	stopModel func() error
}

// Set makes a stage whose only agent has the given name and argv, and speaks Claude Code's protocol.
func Set(agent string, command []string) (*Stage, error) {
	dir, err := os.MkdirTemp("", "drover-demo-")
	if err != nil {
		return nil, err
	}
	s := &Stage{dir: dir, stopModel: func() error { return nil }}
	if err := s.set(agent, command); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stage) set(agent string, command []string) error {
	dir, err := filepath.EvalSymlinks(s.dir)
	if err != nil {
		return err
	}
	user, tmp := filepath.Join(dir, "user"), filepath.Join(dir, "tmp")
	s.Home, s.Repo = home.Home(filepath.Join(dir, "home")), filepath.Join(dir, "calendar")
	s.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + user, "TMPDIR=" + tmp, "GIT_CONFIG_NOSYSTEM=1"}
	if err := errors.Join(os.Mkdir(user, 0o700), os.Mkdir(tmp, 0o700), s.Home.Create(), s.makeRepo()); err != nil {
		return err
	}
	file, err := project.Load(s.Repo)
	if err == nil {
		err = project.Trust(s.Home, s.Repo, file)
	}
	if err != nil {
		return err
	}
	parsed, err := stub.Parse("script.yaml", script)
	if err != nil {
		return err
	}
	url, stop, err := stub.NewModel(parsed).Listen("")
	if err != nil {
		return err
	}
	s.stopModel = stop
	argv, err := json.Marshal(command)
	if err != nil {
		return err
	}
	return os.WriteFile(s.Home.Config(), fmt.Appendf(nil, config, agent, argv, url, tmp), 0o600)
}

const config = `listen: 127.0.0.1:0
allow: ["sh test.sh"]
proofRounds: 1
agents:
  %s:
    driver: claude
    command: %s
    env:
      ANTHROPIC_BASE_URL: %q
      ANTHROPIC_API_KEY: stub-key
      CLAUDE_CODE_TMPDIR: %q
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
      DISABLE_AUTOUPDATER: "1"
`

func (s *Stage) makeRepo() error {
	files, err := fs.Sub(sample, "sample")
	if err == nil {
		err = os.CopyFS(s.Repo, files)
	}
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch", "main"},
		{"add", "."},
		{"-c", "user.name=Drover demo", "-c", "user.email=demo@example.com", "commit", "--quiet", "--message", "Tell leap years"},
	} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = s.Repo, s.Env
		if said, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("the demo needs git to make its sample repository: %w\n%s", err, said)
		}
	}
	return nil
}

// Close stops the model and removes the folder. Stop the home's processes first.
func (s *Stage) Close() error { return errors.Join(s.stopModel(), os.RemoveAll(s.dir)) }
