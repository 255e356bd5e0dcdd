package core_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/hub/core"
	"github.com/drover-dev/drover/internal/link"
)

// describe tells what an input has caused, a line for each thing that a reader would look for.
func describe(events []core.Event, orders []link.Order, refusal error) (lines []string) {
	if refusal != nil {
		return []string{"refused: " + refusal.Error()}
	}
	for _, event := range events {
		if line := describeEvent(event); line != "" {
			lines = append(lines, event.Thread.ID+" "+line)
		}
	}
	for _, order := range orders {
		lines = append(lines, "order for "+order.Thread+": "+describeOrder(order))
	}
	return lines
}

func describeEvent(event core.Event) string {
	switch data := event.Data.(type) {
	case api.Standing:
		line := "is " + string(data.Status)
		if data.Held {
			line += ", held"
		}
		if limit := data.Limit; limit != nil {
			if line += " (" + string(limit.Kind) + ")"; limit.Until != nil {
				line += " until " + limit.Until.Format(time.TimeOnly)
			}
		}
		return line + quoted(", and asks for attention: ", data.Attention)
	case api.Run:
		switch event.Type {
		case api.EventRunStarted:
			return fmt.Sprintf("run %d started (%s)", data.N, data.Origin)
		case api.EventRunEnded:
			return fmt.Sprintf("run %d %s", data.N, data.Status) + quoted(": ", errorOf(data))
		}
	case api.Message:
		if data.TaskID != "" {
			return "inbox gets the result of " + data.TaskID
		}
	case api.Removal:
		if data.RunID == "" {
			return "inbox drops a message"
		}
	case api.Request:
		return fmt.Sprintf("request %s %s", data.ID, data.Status)
	case api.Task:
		if event.Type == api.EventTaskEnded {
			return fmt.Sprintf("task %s %s", data.ID, data.Status) + quoted(": ", data.Result)
		}
	}
	return ""
}

func describeOrder(order link.Order) string {
	switch {
	case order.Start != nil:
		line := fmt.Sprintf("start %s in %s", order.Start.Agent, order.Start.Mode)
		if first, last := order.Start.Seen+1, order.Start.Until-1; first <= last {
			line += fmt.Sprintf(", with items %d to %d as history", first, last)
		}
		return line + quoted(": ", order.Start.Text)
	case order.Steer != nil:
		return "steer" + quoted(": ", order.Steer.Text)
	case order.Answer != nil:
		return fmt.Sprintf("%s %s, and go on in %s", order.Answer.Answer.Decision, order.Answer.Request, order.Answer.Mode)
	case order.Stop != nil:
		return "stop"
	case order.StopJob != nil:
		return "stop job " + order.StopJob.Job
	case order.Commit != nil:
		return "commit"
	case order.Checkpoint != nil:
		return "checkpoint"
	}
	return text(order)
}

func errorOf(run api.Run) string {
	if run.Error == nil {
		return ""
	}
	return *run.Error
}

// quoted returns a text on one line, after a lead, or nothing for no text.
func quoted(lead, text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%s\"%.600s\"", lead, strings.Join(strings.Fields(text), " "))
}
