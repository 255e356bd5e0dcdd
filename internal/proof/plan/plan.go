// Package plan reads and checks a proof's plan: the claim, and the rows that are to show it.
package plan

import (
	"strconv"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/project"
)

// Plan is what an agent writes. After Parse its cases are expanded and its defaults filled in.
type Plan struct {
	Claim     Claim              `json:"claim" doc:"What the change does; {kept: …} for a pure refactoring"`
	Issue     string             `json:"issue,omitempty" doc:"The address of an issue, which is stored with its comments"`
	Setup     string             `json:"setup,omitempty" doc:"A shell command, run once on each side; it may build into $SCRATCH"`
	Services  map[string]Service `json:"services,omitempty" doc:"Started in this order, afresh for each row, side and attempt"`
	Rows      []Row              `json:"rows"`
	Untouched project.Globs      `json:"untouched,omitempty" doc:"Paths that the change must leave alone"`
	Gaps      []Gap              `json:"gaps,omitempty" doc:"What the proof knowingly does not show"`
}

// Claim has one of its two texts.
type Claim struct {
	Fixed string `json:"fixed,omitempty" short:"true"`
	Kept  string `json:"kept,omitempty"`
}

// Service is a program, or the stub model, that rows talk to.
type Service struct {
	Run   string            `json:"run,omitempty" short:"true" doc:"A shell command that listens on $PORT"`
	Stub  string            `json:"stub,omitempty" doc:"A script for the stub model, in the plan's folder"`
	Env   map[string]string `json:"env,omitempty"`
	Ready Ready             `json:"ready,omitzero" doc:"By default, it is ready when its port takes a connection"`
}

// Ready says when a service can be used.
type Ready struct {
	HTTP    string        `json:"http,omitempty" doc:"A path that answers with a status below 400"`
	Log     string        `json:"log,omitempty" doc:"A regular expression that its output matches"`
	Timeout time.Duration `json:"timeout,omitempty" doc:"The default is 30s"`
}

// What a row expects.
const (
	Fixed = "fixed"
	Kept  = "kept"
)

// Row is one case. It names tests, or observes something with Run, Browser or both.
type Row struct {
	ID       string    `json:"id"`
	Title    string    `json:"title,omitempty"`
	Level    api.Level `json:"level,omitempty" enum:"unit,scripted,runtime,live" doc:"The default is unit for tests, and otherwise scripted"`
	Expect   string    `json:"expect,omitempty" enum:"fixed,kept" doc:"fixed: wrong before and right after. kept: right on both sides"`
	Optional bool      `json:"optional,omitempty"`
	Covers   Covers    `json:"covers,omitempty" doc:"Sites, as path, path#function or path:line; anything else is prose"`

	Tests []string `json:"tests,omitempty" doc:"Names of tests"`

	Run      string            `json:"run,omitempty" doc:"A shell command that prints one JSON object, and may leave files in $ARTIFACTS"`
	Browser  *Browser          `json:"browser,omitempty" doc:"A page to drive and to take pictures of"`
	Env      map[string]string `json:"env,omitempty"`
	Services []string          `json:"services,omitempty" doc:"The services to start; the default is all"`
	Requires map[string]string `json:"requires,omitempty" doc:"Commands, each with a regular expression that its output must match"`
	Borrow   Borrow            `json:"borrow,omitzero" doc:"What a live row needs from the person"`

	Given  string   `json:"given,omitempty" doc:"jq: an attempt where this is not true did not exercise the case"`
	Before string   `json:"before,omitempty" doc:"jq: the fault, as the before side shows it"`
	After  string   `json:"after,omitempty" doc:"jq: the right result"`
	Absent Absent   `json:"absent,omitzero" doc:"Paths that a side must lack, though it has their parents"`
	Same   []string `json:"same,omitempty" doc:"Paths that are present, and equal on both sides"`
	Agree  []string `json:"agree,omitempty" doc:"Paths that are present, and equal to each other on the after side"`

	Attempts     int                 `json:"attempts,omitempty" doc:"Runs on each side; the default is 2, and 1 for a live row"`
	MinExercised int                 `json:"minExercised,omitempty" doc:"Exercised attempts that the after side needs; the default is 1"`
	Timeout      time.Duration       `json:"timeout,omitempty" doc:"For one attempt; the default is 2m"`
	Cases        []map[string]string `json:"cases,omitempty" doc:"Makes a row of each entry, whose values replace {{name}} in the row"`
}

// Absent lists paths by side.
type Absent struct {
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

// Borrow is what a live row takes from the person's own environment. None of it is recorded.
type Borrow struct {
	Env    []string `json:"env,omitempty" doc:"Names of variables"`
	SignIn string   `json:"signIn,omitempty" enum:"claude,codex,opencode,gemini" doc:"An agent whose sign-in file is copied into HOME"`
}

// Browser is a visit to a page.
type Browser struct {
	URL    string `json:"url" short:"true" doc:"Starts with a service's address, as in $URL_APP/settings"`
	Width  int    `json:"width,omitempty" doc:"The default is 1280"`
	Height int    `json:"height,omitempty" doc:"The default is 800"`
	Steps  []Step `json:"steps,omitempty" doc:"Without a shot among them, one is taken at the end"`
}

// Step is one action in the browser.
type Step struct {
	Wait  string            `json:"wait,omitempty" doc:"Wait for this CSS selector to show"`
	Click string            `json:"click,omitempty" doc:"Click this CSS selector"`
	Type  string            `json:"type,omitempty" doc:"Type this where the focus is"`
	Read  map[string]string `json:"read,omitempty" doc:"JavaScript expressions, whose values become .page.NAME"`
	Shot  string            `json:"shot,omitempty" doc:"Take a screenshot of this name"`
}

// Gap is something that the proof does not show. It is never evidence.
type Gap struct {
	ID        string        `json:"id"`
	About     string        `json:"about"`
	Reason    string        `json:"reason"`
	Covers    Covers        `json:"covers,omitempty" doc:"Sites that it accounts for, once a person or base's policy accepts it"`
	Untouched project.Globs `json:"untouched,omitempty" doc:"Paths that the change must leave alone"`
}

// Covers names sites.
type Covers []string

// Match reports whether an entry names the site on these lines of a file.
func (c Covers) Match(file, function string, first, last int) bool {
	for _, entry := range c {
		glob, name, named := strings.Cut(entry, "#")
		if named && name != function && !strings.HasSuffix(function, "."+name) {
			continue
		}
		if at := strings.LastIndex(glob, ":"); at > 0 {
			if line, err := strconv.Atoi(glob[at+1:]); err == nil && first <= line && line <= last {
				glob = glob[:at]
			}
		}
		if (project.Globs{glob}).Match(file) {
			return true
		}
	}
	return false
}

// Variable is the name under which commands find a service's PORT or URL.
func Variable(prefix, service string) string {
	return prefix + "_" + strings.ToUpper(strings.ReplaceAll(service, "-", "_"))
}

// NeedsService reports whether the row's level stands only if it used a service from the side's tree.
func (r Row) NeedsService() bool { return r.Level.Rank() >= api.LevelRuntime.Rank() }

// Borrows names what the row borrows, for people.
func (r Row) Borrows() []string {
	var names []string
	for _, name := range r.Borrow.Env {
		names = append(names, "$"+name)
	}
	if r.Borrow.SignIn != "" {
		names = append(names, "the sign-in of "+r.Borrow.SignIn)
	}
	return names
}
