package tools

import (
	"cmp"
	"fmt"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub"
	"github.com/drover-dev/drover/internal/hub/core"
)

const (
	defaultWait = 10 * time.Minute
	// longestWait stays below the time that adapters let a tool call take.
	longestWait = 50 * time.Minute
)

const delegateDescription = `Give a task to another coding agent, in a child thread. The child sees only the task text, so say all that it needs. ` +
	`By default this returns at once, and the result comes to you as a message when the child has really finished: ` +
	`end your turn or do other work, and do not poll. The child works in your folder and sees your uncommitted changes. ` +
	`Give children that edit side by side isolation "worktree": each then works on a copy, and its result names a branch to merge.`

type delegateInput struct {
	Task            string   `json:"task" jsonschema:"What to do, and what to report"`
	Title           string   `json:"title,omitempty" jsonschema:"A few words"`
	Target          target   `json:"target,omitzero" jsonschema:"By default your own agent and model; see list_agents"`
	Mode            string   `json:"mode,omitempty" jsonschema:"wait returns the result, or after timeoutMs leaves the task running as async"`
	TimeoutMs       int64    `json:"timeoutMs,omitempty" jsonschema:"For wait; 600000 by default"`
	Isolation       string   `json:"isolation,omitempty"`
	PermissionMode  api.Mode `json:"permissionMode,omitempty" jsonschema:"No wider than your own, which is the default. plan only reads"`
	Prove           bool     `json:"prove,omitempty" jsonschema:"The task completes only if a proof of its change is sufficient"`
	ClientRequestID string   `json:"clientRequestId,omitempty" jsonschema:"Repeat it in a retry, to get the same task and not a second"`
}

type target struct {
	Agent   string         `json:"agent,omitempty"`
	Model   *string        `json:"model,omitempty"`
	Options map[string]any `json:"options,omitempty"` // a string or a boolean
	Runner  string         `json:"runner,omitempty" jsonschema:"Another machine: a name, a label or any. Implies worktree"`
}

func delegateTool() *mcp.Tool {
	schema, err := jsonschema.For[delegateInput](nil)
	if err != nil {
		panic(err) // the type is fixed
	}
	schema.Properties["mode"].Enum = []any{"async", "wait"}
	schema.Properties["isolation"].Enum = []any{"shared", "worktree"}
	schema.Properties["timeoutMs"].Minimum = new(float64)
	for _, mode := range api.Modes {
		schema.Properties["permissionMode"].Enum = append(schema.Properties["permissionMode"].Enum, string(mode))
	}
	// Not every model vendor takes a list of types.
	schema.Properties["target"].Properties["model"] = &jsonschema.Schema{Type: "string"}
	schema.Properties["target"].Properties["options"] = &jsonschema.Schema{Type: "object", Description: `By option id, as in {"effort": "high"}`}
	return &mcp.Tool{Name: "delegate_task", Description: delegateDescription, InputSchema: schema}
}

func (c *call) delegate(in delegateInput) (taskOutput, error) {
	parent, err := c.Thread(c.ctx)
	if err != nil {
		return taskOutput{}, err
	}
	input := core.Delegate{
		Text: in.Task, Title: in.Title, Isolated: in.Isolation == "worktree", Prove: in.Prove,
		Choice: api.Choice{Agent: in.Target.Agent, Model: in.Target.Model, Mode: in.PermissionMode, Options: map[string]string{}},
	}
	for id, value := range in.Target.Options {
		input.Options[id] = fmt.Sprint(value)
	}
	receipt, err := c.hub.Once(c.ctx, c.key(parent, cmp.Or(in.ClientRequestID, c.ID), input, in.Target.Runner), func() (hub.Command, error) {
		input.TaskID, input.ChildID = api.NewID(), api.NewID()
		t, err := c.hub.Store.State(parent)
		switch {
		case err != nil:
		case in.Target.Runner != "":
			input.Runner = new(string)
			*input.Runner, _, err = c.hub.Place(c.ctx, input.ChildID, in.Target.Runner, cmp.Or(input.Agent, t.Settings.Agent))
		case input.Agent != "":
			_, err = c.hub.ResolveAgent(c.ctx, t.Settings.Runner, input.Agent)
		}
		return hub.Command{Thread: parent, Input: input, Receipt: api.Receipt{ThreadID: input.ChildID, TaskID: input.TaskID}}, err
	})
	if err != nil {
		return taskOutput{}, err
	}
	task, err := c.hub.Store.Task(receipt.TaskID)
	if err != nil || in.Mode != "wait" {
		return c.output(task), err
	}
	wait := time.Duration(min(cmp.Or(in.TimeoutMs, defaultWait.Milliseconds()), longestWait.Milliseconds())) * time.Millisecond
	// A retry after a restart of the hub waits only for what is left, while a repeat by the agent waits afresh.
	deadline := time.Now().Add(wait)
	if in.ClientRequestID == "" {
		deadline = task.CreatedAt.Add(wait)
	}
	task, err = c.await(task, deadline)
	out := c.output(task)
	out.WaitTimedOut = !task.Status.Ended()
	return out, err
}
