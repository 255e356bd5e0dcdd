package agent

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/drover-dev/drover/internal/home"
	"github.com/drover-dev/drover/internal/process"
)

// PortVariable holds the first of the workspace's own ports. A process that serves several threads does not have it.
const PortVariable = "DROVER_PORT"

// Program is how to run a configured agent.
type Program struct {
	Name string
	// Command is its argv, with a full path first. The driver adds its own arguments.
	Command []string
	// Env is the whole environment. The driver adds only what its protocol needs.
	Env []string
	// Processes starts every process of the agent, so that none outlives the runner.
	Processes *process.Keeper
}

// Cmd is the program with more arguments, ready to start in dir.
func (p Program) Cmd(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(p.Command[0], slices.Concat(p.Command[1:], args)...)
	cmd.Dir, cmd.Env = dir, append([]string{}, p.Env...) // never nil, which would inherit the runner's
	return cmd
}

// Getenv returns the value that the program would see.
func (p Program) Getenv(name string) string {
	for _, entry := range slices.Backward(p.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Shared is the program for a process that serves several threads, so its environment names none of them. The driver
// must give each thread's commands their own home.ThreadVariable and PortVariable.
func (p Program) Shared() Program {
	p.Env = slices.DeleteFunc(slices.Clone(p.Env), func(entry string) bool { return strings.HasPrefix(entry, PortVariable+"=") })
	for i, entry := range p.Env {
		if strings.HasPrefix(entry, home.ThreadVariable+"=") {
			p.Env[i] = home.ThreadVariable + "=shared"
		}
	}
	return p
}

// CanShare reports whether one process would do for both programs.
func (p Program) CanShare(other Program) bool {
	return p.Name == other.Name && p.Processes == other.Processes && slices.Equal(p.Command, other.Command) &&
		slices.Equal(p.Shared().Env, other.Shared().Env)
}

// Older reports whether a version comes before another. Only their first three numbers count. One that has none, or
// only zeros as a build from source has, is older than nothing.
func Older(version, than string) bool {
	numbers := func(text string) (n [3]int) {
		_, _ = fmt.Sscanf(text, "%d.%d.%d", &n[0], &n[1], &n[2]) // what is missing counts as 0
		return n
	}
	have, need := numbers(version), numbers(than)
	return have != [3]int{} && slices.Compare(have[:], need[:]) < 0
}
