package agents

import (
	"slices"
	"testing"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/e2e/rig"
	"github.com/drover-dev/drover/internal/testkit"
)

const usageRules = `
- {input: ONE CALL, replies: [{text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}]}
- input: TWO CALLS
  replies:
  - {tools: [{glob: "*.txt"}], usage: {prompt: 9500, cached: 500, completion: 40}}
  - {text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}
- {input: NO CALL, replies: [{error: 400}]}
- {input: NO USAGE, replies: [{text: Done., noUsage: true}]}`

// usage is what a run says of its tokens.
type usage struct {
	Status api.RunStatus
	Meter  *api.TokenUsage
	Bill   *api.TurnUsage
}

func usageOf(run api.Run) usage { return usage{run.Status, run.TokenUsage, run.TurnTokenUsage} }

// meter is that of the last call in U1 and U2.
func meter(window int64) *api.TokenUsage {
	m := &api.TokenUsage{UsedTokens: 12032, InputTokens: 12000, CachedInputTokens: 1000, OutputTokens: 32}
	if window > 0 {
		m.MaxTokens = &window
	}
	return m
}

func bill(status string, in, cached, out int64) *api.TurnUsage {
	return &api.TurnUsage{UsageStatus: status, Tokens: api.Tokens{InputTokens: in, CachedInputTokens: cached, OutputTokens: out}}
}

// row sends a prompt, and checks its usage in the WebSocket's frame, the log, the table of runs and `show`.
func row(r *rig.Rig, id, name, prompt string, model *string, want usage) {
	r.T.Helper()
	after := r.Thread(id).Seq
	r.SendMessage(id, api.NewMessage{Text: prompt, Choice: api.Choice{Model: model}})
	var frame api.Event
	for event, err := range r.API().Events(r.Ctx(), api.EventQuery{Thread: id, After: after}) {
		if r.Must(err); event.Type == api.EventRunEnded {
			frame = event
			break
		}
	}
	r.Settled(id)
	log := r.Log(id)
	logged := log[slices.IndexFunc(log, func(e api.Event) bool { return e.Seq == frame.Seq })]
	table, err := r.API().Runs(r.Ctx(), id, 1, 0)
	r.Must(err)
	shown := rig.Decode[api.Thread](r.T, r.Do("show", id, "--json")).Runs
	for where, run := range map[string]api.Run{
		"the frame": rig.Decode[api.Run](r.T, frame.Data), "the log": rig.Decode[api.Run](r.T, logged.Data),
		"the table": table.Runs[0], "show": shown[len(shown)-1],
	} {
		rig.Equal(r.T, name+" in "+where, usageOf(run), want)
	}
}

func (tm team) checkUsage(t *testing.T) {
	const completed = api.RunCompleted
	one, two, none := bill(api.UsageComplete, 12000, 1000, 32), bill(api.UsageComplete, 21500, 1500, 72), bill(api.UsageUnavailable, 0, 0, 0)
	tm.each(t, func(r *rig.Rig, s subject, id string) {
		u1, u2 := usage{completed, meter(s.window), one}, usage{completed, meter(s.window), two}
		context := u2.Meter
		switch s.name {
		case gemini.name:
			context = nil
			u1, u2 = usage{completed, nil, bill(api.UsagePartial, 12000, 0, 32)}, usage{completed, nil, bill(api.UsagePartial, 21500, 0, 72)}
		case opencodeACP.name:
			u1 = usage{completed, nil, bill(api.UsagePartial, 12000, 1000, 32)}
			u2, context = u1, &api.TokenUsage{UsedTokens: 12000, MaxTokens: &s.window}
		case opencode1.name: // its list of models has been held back since it started
			r.Model.AwaitGate("list")
			row(r, id, "U6", "ONE CALL", new(testkit.OpenCodeModel), usage{completed, meter(0), one})
			r.Model.Open("list")
			r.Model.AwaitGate("listed")
			r.Model.Open("listed")
			row(r, id, "U5", "ONE CALL", new(testkit.OpenCodeOtherModel), usage{completed, meter(64000), one})
			row(r, id, "U4", "NO USAGE", new(testkit.OpenCodeModel), usage{completed, &api.TokenUsage{MaxTokens: &s.window}, none})
		}
		row(r, id, "U3", "NO CALL", nil, usage{api.RunFailed, nil, none})
		row(r, id, "U1", "ONE CALL", nil, u1)
		row(r, id, "U2", "TWO CALLS", nil, u2)
		rig.Equal(r.T, "the thread's own meter", r.Thread(id).Context, context)
	})
}
