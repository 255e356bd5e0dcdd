// Package system_test holds the whole of Drover to its promises: real hub, real runner, and agents on the stub model.
package system_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/stub"
)

// asked counts the model calls that began a turn with the text.
func asked(r *rig.Rig, text string) int {
	return len(slices.DeleteFunc(r.Model.Journal(), func(e stub.Entry) bool {
		return e.Aside || e.Step > 0 || !strings.Contains(e.Input(), text)
	}))
}

// prompt returns the model call whose input has the text.
func prompt(r *rig.Rig, text string) *stub.Entry { return new(r.Model.AwaitInput(text)) }

func answers(r *rig.Rig, id string) []string { return r.Texts(id, api.ItemMessage, "") }

// printedPIDs returns each N that a thread's commands printed as pid=N.
func printedPIDs(r *rig.Rig, id string) (pids []int) {
	for _, match := range regexp.MustCompile(`pid=(\d+)`).FindAllStringSubmatch(strings.Join(r.Texts(id, api.ItemTool, ""), "\n"), -1) {
		pid, _ := strconv.Atoi(match[1])
		pids = append(pids, pid)
	}
	return pids
}

// started returns the pids of the scripted agent's processes that worked in a worktree, and of their children.
func started(r *rig.Rig) (agents, children []int) {
	for _, record := range r.Agents["scripted"].Records(r.T) {
		if strings.HasPrefix(record.Cwd, r.Drover.Path("worktrees")) {
			agents = append(agents, record.PID)
		} else if record.Child != 0 {
			children = append(children, record.Child)
		}
	}
	return agents, children
}

func living(pids []int) []int {
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return !rig.Alive(pid) })
}

// pass is a shell command that waits at a gate of the stub model.
func pass(gate string) string { return `curl -s "$ANTHROPIC_BASE_URL/stub/gates/` + gate + `/pass"` }
