package tools

import (
	"cmp"
	"net/http"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/schedule"
)

const scheduleDescription = "Have a prompt sent to you later or repeatedly, at least 5 minutes apart. " +
	"create needs prompt and one of cron, every and at; pause, resume and remove need scheduleId. Remove a schedule once it has served."

type scheduleInput struct {
	Action     string `json:"action"`
	Prompt     string `json:"prompt,omitempty"`
	Cron       string `json:"cron,omitempty" jsonschema:"Five fields"`
	Every      string `json:"every,omitempty" jsonschema:"As in 30m or 1d"`
	At         string `json:"at,omitempty" jsonschema:"Once: RFC 3339, or a delay such as 2h"`
	TimeZone   string `json:"timeZone,omitempty" jsonschema:"An IANA name"`
	NewThread  bool   `json:"newThread,omitempty" jsonschema:"Run each time in a new thread and worktree, which see only the prompt"`
	ScheduleID string `json:"scheduleId,omitempty"`
}

type scheduleOutput struct {
	ScheduleID string `json:"scheduleId"`
	Title      string `json:"title"`
	api.When
	Next     *time.Time     `json:"next,omitempty"`
	PausedBy api.Pauser     `json:"pausedBy,omitempty"`
	Removed  bool           `json:"removed,omitempty"`
	Last     api.SlotStatus `json:"last,omitempty"`
}

func scheduleTool() *mcp.Tool {
	schema, err := jsonschema.For[scheduleInput](nil)
	if err != nil {
		panic(err) // the type is fixed
	}
	schema.Properties["action"].Enum = []any{"create", "list", "pause", "resume", "remove"}
	return &mcp.Tool{Name: "schedule_task", Description: scheduleDescription, InputSchema: schema}
}

func describeSchedule(s api.Schedule) scheduleOutput {
	out := scheduleOutput{ScheduleID: s.ID, Title: s.Title, When: s.When, Next: s.Next, PausedBy: s.PausedBy}
	if s.Last != nil {
		out.Last = s.Last.Status
	}
	return out
}

func (c *call) schedule(in scheduleInput) (any, error) {
	caller, err := c.Thread(c.ctx)
	if err != nil {
		return nil, err
	}
	var found api.Schedule
	switch in.Action {
	case "list":
		list := []scheduleOutput{}
		for _, s := range c.schedules.List(caller) {
			list = append(list, describeSchedule(s))
		}
		return list, nil
	case "create":
		found, err = c.addSchedule(caller, in)
	case "remove":
		found, err = c.schedules.Remove(caller, in.ScheduleID)
		return scheduleOutput{ScheduleID: found.ID, Title: found.Title, Removed: true}, err
	default:
		found, err = c.schedules.SetPaused(caller, in.ScheduleID, in.Action == "pause")
	}
	return describeSchedule(found), err
}

func (c *call) addSchedule(caller string, in scheduleInput) (api.Schedule, error) {
	request := schedule.Request{Asked: in, Caller: caller}
	request.When, request.Text = api.When{Cron: in.Cron, Every: in.Every, At: in.At, TimeZone: in.TimeZone}, in.Prompt
	if c.ID != "" {
		request.Command = "tool/" + caller + "/" + c.ID
	}
	if !in.NewThread && !c.Outside { // an outside agent cannot be sent messages
		request.ThreadID = caller
		return c.schedules.Add(request)
	}
	t, err := c.hub.Store.State(caller)
	if err != nil {
		return api.Schedule{}, err
	}
	// Otherwise threads could breed where stopping the first one does not reach them.
	first, err := c.hub.Store.Runs(t.Root(), 2, 1)
	if err != nil {
		return api.Schedule{}, err
	}
	if len(first.Runs) > 0 && first.Runs[0].Origin == api.OriginSchedule {
		return api.Schedule{}, api.Errorf(http.StatusForbidden, "a schedule began this work, so it cannot schedule new threads; leave newThread out")
	}
	root, err := c.hub.Store.State(t.Root())
	if err != nil {
		return api.Schedule{}, err
	}
	// The code comes from the hub's machine, whose folders no other runner may name.
	request.Cwd, request.On = cmp.Or(root.Folder, root.Settings.Project), t.Settings.Runner
	request.Choice = api.Choice{Agent: t.Settings.Agent, Model: &t.Settings.Model, Options: t.Settings.Options}
	return c.schedules.Add(request)
}
