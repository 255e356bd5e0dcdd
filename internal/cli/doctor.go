package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/config"
	"github.com/drover-dev/drover/internal/home"
)

// check is one finding of doctor.
type check struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

// The statuses of a check.
const (
	checkOK      = "ok"
	checkWarning = "warning"
	checkProblem = "problem"
)

type diagnosis struct {
	OK     bool    `json:"ok"`
	Checks []check `json:"checks"`
	Path   string  `json:"path,omitempty"`
}

func (d *diagnosis) add(name, status, message string) {
	d.Checks = append(d.Checks, check{name, status, message})
	d.OK = d.OK && status != checkProblem
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what is installed, signed in or wrong",
		Long:  "Checks git, the config, the hub and each agent, without calling a model. It exits\nwith 1 if it finds a problem.",
		Args:  takes(),
		RunE: action(func(ctx context.Context, _ []string) error {
			d := diagnosis{OK: true}
			if a.remote.URL == "" {
				d.checkGit(ctx)
				d.checkConfig(a.home.Config())
			}
			if err := d.checkHub(ctx, a); err != nil {
				d.add("hub", checkProblem, d.unlessSaid(err.Error()))
			}
			err := a.print(d, func() { d.print(a.out) })
			if err == nil && !d.OK {
				return exit(exitFailed)
			}
			return err
		}),
	}
}

func (d *diagnosis) checkGit(ctx context.Context) {
	if said, err := exec.CommandContext(ctx, "git", "--version").Output(); err != nil {
		d.add("git", checkWarning, fmt.Sprintf("%v; install git to get worktrees, checkpoints and diffs", err))
	} else {
		d.add("git", checkOK, strings.TrimPrefix(strings.TrimSpace(string(said)), "git version "))
	}
}

func (d *diagnosis) checkConfig(path string) {
	c, err := config.Open(path).Get()
	if err != nil {
		d.add("config", checkProblem, err.Error())
		return
	}
	if _, err := os.Stat(path); err != nil {
		path = "none, and none is needed; it would be " + path
	}
	d.add("config", checkOK, path)
	for _, warning := range c.Warnings {
		d.add("config", checkWarning, warning)
	}
}

// unlessSaid shortens a message that only repeats an earlier problem.
func (d *diagnosis) unlessSaid(message string) string {
	for _, c := range d.Checks {
		if c.Status == checkProblem && strings.Contains(message, c.Message) {
			return "needs the " + c.Name + " mended first"
		}
	}
	return message
}

func (d *diagnosis) checkHub(ctx context.Context, a *app) error {
	if joined, _ := a.home.Membership(); joined != nil && a.remote.URL == "" {
		if a.home.Holder(home.Runner).PID == 0 {
			return fmt.Errorf("this home has joined %s, and its runner is not running; `drover runner join` starts it", joined.Hub)
		}
		d.add("hub", checkOK, "joined to "+joined.Hub+" as "+joined.Name)
		return nil
	}
	hub, err := a.connect(ctx)
	if err != nil {
		return err
	}
	status, err := hub.Status(ctx)
	if err != nil {
		return err
	}
	d.add("hub", checkOK, fmt.Sprintf("%s (pid %d)", status.URL, status.HubPID))
	for _, problem := range status.Problems {
		d.add("hub", checkProblem, d.unlessSaid(problem))
	}
	list, err := hub.Agents(ctx, true)
	if err != nil {
		return err
	}
	d.Path = list.Path
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if a.remote.URL == "" && !slices.Contains(filepath.SplitList(list.Path), dir) {
			d.add("shell", checkWarning, "agents have the environment of the shell that started Drover, which lacks "+dir+"; after `drover down` they get this one's")
			break
		}
	}
	if len(list.Agents) == 0 {
		d.add("agents", checkProblem, noAgents)
	}
	// One broken agent harms no other, so it is a problem only if new threads would get it.
	someWork := slices.ContainsFunc(list.Agents, func(agent api.Agent) bool { return agent.Problem == "" })
	for _, agent := range list.Agents {
		switch {
		case agent.Problem == "":
			d.add(agent.Name, checkOK, cmp.Or(agent.Version, "version "+notReported)+", "+shellLine(agent.Command...))
		case agent.Default || !someWork:
			d.add(agent.Name, checkProblem, agent.Problem)
		default:
			d.add(agent.Name, checkWarning, agent.Problem)
		}
		for _, note := range agent.Notes {
			d.add(agent.Name, checkWarning, note)
		}
	}
	return nil
}

func (d *diagnosis) print(s *screen) {
	marks := map[string]styled{checkOK: green("✓"), checkWarning: yellow("!"), checkProblem: red("✗")}
	for _, c := range d.Checks {
		s.printf("%s %-9s %s\n", marks[c.Status], c.Name, paragraph(strings.ReplaceAll(c.Message, "\n", "\n"+strings.Repeat(" ", 12))))
	}
	if d.Path != "" {
		s.printf("\nAgents are found on, and run with, this PATH:\n  %s\n", d.Path)
	}
}
