// Package conformance is the one suite that every adapter passes, with its real program and the stub model.
//
// An adapter's test calls Run with a Subject, which declares how far the agent supports each feature. Those
// declarations are checked against the program, and docs/support.md is written from them: run the adapter's test
// with -update. Lab, Thread and Borrow also serve an adapter's own tests.
package conformance

import (
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/testkit"
)

// Subject is an adapter with its program.
type Subject struct {
	// Name heads its column in docs/support.md, and Version is that of the program under test.
	Name, Version string
	Driver        agent.Driver
	// Agent sets up the program for the stub model at url. It should retry a failed model call, but few times.
	Agent func(t testing.TB, url string) testkit.Agent
	// Selection is what a thread starts with, for a program that has no model of its own choosing.
	Selection api.Selection
	// Window is the size of the context under that selection, or 0 if the agent does not tell.
	Window int64
	// Choices are selections to go through in one conversation. ModelOptions needs two.
	Choices []Choice
	// Bridge makes Tools.Bridge, for an agent that needs one.
	Bridge func(t testing.TB, url, token string) []string
	// Features has an entry for every feature.
	Features map[Feature]Support

	shared *shared
}

// Choice is a selection, and how it shows in a request to the model.
type Choice struct {
	Selection api.Selection
	// Model is the id that the stub is asked for.
	Model string
	// Body holds values in the request's body, by gjson path.
	Body map[string]string
}

// Support is how far an agent has a feature. The zero value, Yes, means in full.
type Support struct {
	// Instead is the nearest behaviour and its reason, in a sentence or two for users.
	Instead string
	// Check asserts that behaviour, in place of the suite's case. It is nil only where there is nothing to observe.
	Check func(*testing.T, Subject)
}

// Yes declares full support.
var Yes = Support{}

// Feature is a row of docs/support.md.
type Feature string

// The features.
const (
	Text         Feature = "Streamed text"
	Reasoning    Feature = "Reasoning"
	Commands     Feature = "Commands and their output"
	Edits        Feature = "Edits as diffs"
	Checklists   Feature = "Checklists"
	Approvals    Feature = "Modes ask, edits and full"
	PlanMode     Feature = "Mode plan"
	Rules        Feature = "Allow and deny rules"
	Questions    Feature = "Questions"
	Plans        Feature = "Plans to accept"
	Attachments  Feature = "Attached files"
	Images       Feature = "Attached images"
	Steer        Feature = "Steer"
	Stop         Feature = "Stop"
	Errors       Feature = "Model errors"
	Retries      Feature = "Retries"
	Resume       Feature = "Resume"
	Import       Feature = "Import"
	ModelOptions Feature = "Models and options"
	Subagents    Feature = "Subagents"
	Jobs         Feature = "Background jobs"
	DroverTools  Feature = "Drover's tools"
	Usage        Feature = "Tokens and context meter"
	Cost         Feature = "Cost"
	Compaction   Feature = "Compaction"
	Limits       Feature = "Usage limits and sign-in"
)

// The features that take all of Drover, and that e2e/agents checks on every agent in docs/support.md.
const (
	Child      Feature = "Delegation, as child"
	Parent     Feature = "Delegation, as parent"
	Queue      Feature = "Queued messages"
	HubRestart Feature = "Hub restart in mid-turn"
	Move       Feature = "Moving to another agent and back"
)

// System lists those features.
var System = []Feature{Child, Parent, Queue, HubRestart, Move}

// cases holds the check of each feature, in the order of the table.
var cases = []struct {
	feature Feature
	check   func(*testing.T, Subject)
}{
	{Text, checkText}, {Reasoning, checkReasoning}, {Commands, checkCommands}, {Edits, checkEdits},
	{Checklists, checkChecklists}, {Approvals, checkApprovals}, {PlanMode, checkPlanMode}, {Rules, checkRules},
	{Questions, checkQuestions}, {Plans, checkPlans}, {Attachments, checkAttachments}, {Images, checkImages},
	{Steer, checkSteer}, {Stop, checkStop}, {Errors, checkErrors}, {Retries, checkRetries}, {Resume, checkResume},
	{Import, checkImport}, {ModelOptions, checkModelOptions}, {Subagents, checkSubagents}, {Jobs, checkJobs},
	{DroverTools, checkDroverTools}, {Usage, checkUsage}, {Cost, checkCost}, {Compaction, checkCompaction},
	{Limits, checkLimits},
}

// Everything declares full support for all features but those given.
func Everything(but map[Feature]Support) map[Feature]Support {
	all := map[Feature]Support{}
	for _, c := range cases {
		all[c.feature] = but[c.feature]
	}
	return all
}

// Run checks that the subject does what it declares, and that docs/support.md says the same.
func Run(t *testing.T, subject Subject) {
	subject = Share(t, subject)
	t.Run("docs", func(t *testing.T) { checkDocs(t, subject) })
	for _, c := range cases {
		support, declared := subject.Features[c.feature]
		check := support.Check
		switch {
		case !declared:
			t.Errorf("%s does not declare %q", subject.Name, c.feature)
		case support.Instead == "" && check != nil:
			t.Errorf("%s has its own check of %q, so Instead must say what differs", subject.Name, c.feature)
		case support.Instead == "":
			check = c.check
		}
		if check != nil {
			t.Run(string(c.feature), func(t *testing.T) { check(t, subject) })
		}
	}
	t.Run("Close", func(t *testing.T) { checkClose(t, subject) })
}
