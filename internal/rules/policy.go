// Package rules decides what a thread's mode and the user's allow and deny rules make of a tool call.
// docs/permissions.md describes the result.
package rules

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
)

// Policy is what one thread may do. Its paths are absolute.
type Policy struct {
	Mode api.Mode
	// Workspace is the thread's worktree or folder, and Cwd is where in it the agent runs.
	Workspace, Cwd string
	// Readable holds other files and folders that may be read, such as attachments.
	Readable []string
	// Home is Drover's home.
	Home        string
	Allow, Deny []string
}

// judge is a policy with its rules parsed, by kind.
type judge struct {
	Policy
	allow, deny map[string][]rule
}

// Judge rules on a call. It reads links from the disk, changes nothing, and is safe to call concurrently.
func (p Policy) Judge(call agent.Call) agent.Ruling {
	j := judge{Policy: p}
	var err error
	j.allow, _ = byKind(p.Allow) // a malformed one allows nothing
	if j.deny, err = byKind(p.Deny); err != nil {
		return agent.Ruling{Verdict: agent.Deny, Reason: fmt.Sprintf("Nothing passes until the user mends a deny rule: %v.", err)}
	}
	if r, ok := find(j.deny[kindTool], call.Tool); ok {
		return denied(r)
	}
	switch call.Action {
	case api.ActionDrover:
		return allowed
	case api.ActionCommand:
		return j.command(call.Command)
	case api.ActionRead:
		if len(call.Paths) == 0 {
			return j.files(kindRead, []string{"."})
		}
		return j.files(kindRead, call.Paths)
	case api.ActionEdit:
		return j.edit(call.Paths)
	case api.ActionFetch:
		if call.URL != "" {
			return j.fetch(call)
		}
	}
	return j.tool(call.Tool)
}

func byKind(texts []string) (rules map[string][]rule, malformed error) {
	rules = map[string][]rule{}
	for _, text := range texts {
		if r, err := parseRule(text); err != nil {
			malformed = err
		} else {
			rules[r.kind] = append(rules[r.kind], r)
		}
	}
	return rules, malformed
}

func find(rules []rule, name string) (rule, bool) {
	for _, r := range rules {
		if newGlob(r.pattern).matchFold(name) {
			return r, true
		}
	}
	return rule{}, false
}

func (j *judge) tool(name string) agent.Ruling {
	if _, ok := find(j.allow[kindTool], name); ok || j.Mode == api.ModeFull {
		return allowed
	}
	return ask("No allow rule covers this tool.", exactly(kindTool, name))
}

func (j *judge) fetch(call agent.Call) agent.Ruling {
	address, err := url.Parse(call.URL)
	host := ""
	if err == nil && (address.Scheme == "http" || address.Scheme == "https") {
		host = strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	}
	if r, ok := find(j.deny[kindFetch], host); ok {
		return denied(r)
	}
	readable := hostPattern.MatchString(host)
	if !readable && len(j.deny[kindFetch]) > 0 {
		return unchecked(j.deny[kindFetch][0])
	}
	if _, ok := find(j.allow[kindFetch], host); ok && readable || j.tool(call.Tool).Verdict == agent.Allow {
		return allowed
	}
	return ask("No allow rule covers this host.", exactly(kindFetch, host))
}

func (j *judge) edit(paths []string) agent.Ruling {
	switch {
	case j.Mode == api.ModePlan:
		return planOnly
	case len(paths) > 0:
		return j.files(kindEdit, paths)
	case j.Mode == api.ModeFull && len(j.deny[kindEdit]) == 0:
		return allowed
	}
	return mustAsk("The agent does not say which files it edits.")
}

// files rules on each path, and returns the strictest ruling.
func (j *judge) files(kind string, paths []string) agent.Ruling {
	at := j.places()
	guarded := func(string) bool { return false }
	if kind == kindEdit && j.Mode != api.ModeFull {
		guarded = at.guarded()
	}
	ruling := allowed
	var always []string
	for _, path := range paths {
		f, err := at.locate(path)
		for _, r := range j.deny[kind] {
			if f.some(at.matcher(r.pattern, true)) {
				return denied(r)
			}
		}
		switch {
		case err != nil:
			ruling = mustAsk(fmt.Sprintf("Cannot tell where %.200q leads: %v.", path, err))
		case f.some(guarded):
			ruling = mustAsk(fmt.Sprintf("%.200q holds settings of an agent, git or Drover.", path))
		case j.Mode == api.ModeFull || ruling.Verdict == agent.MustAsk || f.all(j.passes(kind, at)):
		default:
			reason, target := "is outside the workspace", f.real[0]
			if rest, ok := below(at.workspace, target); ok {
				reason, target = "is covered by no allow rule", "./"+rest
			}
			if f.real[0] != f.real[1] || inside(f.real[0], at.user) {
				target = "" // a rule would not help, or would cover far more than this call
			}
			always = append(always, exactly(kind, target))
			ruling = agent.Ruling{Verdict: agent.Ask, Reason: fmt.Sprintf("%.200q %s.", path, reason)}
		}
	}
	if ruling.Verdict == agent.Ask {
		return ask(ruling.Reason, always...)
	}
	return ruling
}

// passes returns a test for the paths that the mode or an allow rule lets through.
func (j *judge) passes(kind string, at places) func(path string) bool {
	return func(path string) bool {
		if kind == kindRead && slices.ContainsFunc(j.Readable, func(dir string) bool { return inside(folder(dir), path) }) {
			return true
		}
		if (kind == kindRead || j.Mode == api.ModeEdits) && inside(at.workspace, path) && !at.inHome(path) {
			return true
		}
		return slices.ContainsFunc(j.allow[kind], func(r rule) bool { return at.matcher(r.pattern, false)(path) })
	}
}

// exactly returns the rule that names one thing, or "" if no rule can.
func exactly(kind, name string) string {
	if strings.Contains(name, "*") || name != strings.TrimSpace(name) {
		return ""
	}
	return kind + "(" + name + ")"
}

var (
	allowed  = agent.Ruling{Verdict: agent.Allow}
	planOnly = agent.Ruling{Verdict: agent.Deny, Reason: "This thread is in plan mode, which changes no files. Present a plan instead."}
)

// ask offers the rules only if all of them can be written, because fewer would not let the call pass.
func ask(reason string, always ...string) agent.Ruling {
	ruling := agent.Ruling{Verdict: agent.Ask, Reason: reason}
	for _, text := range always {
		if len(text) > 500 || len(ruling.Always) == 20 || Check(text) != nil {
			return agent.Ruling{Verdict: agent.Ask, Reason: reason}
		}
		if !slices.Contains(ruling.Always, text) {
			ruling.Always = append(ruling.Always, text)
		}
	}
	return ruling
}

func mustAsk(reason string) agent.Ruling { return agent.Ruling{Verdict: agent.MustAsk, Reason: reason} }

func denied(r rule) agent.Ruling {
	return agent.Ruling{Verdict: agent.Deny, Reason: fmt.Sprintf("The user's deny rule %q forbids this. Do not try another way to do it.", r.text)}
}

func unchecked(r rule) agent.Ruling {
	return mustAsk(fmt.Sprintf("Cannot tell whether this breaks the deny rule %q.", r.text))
}
