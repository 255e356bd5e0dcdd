package stub

import (
	"cmp"
	"strconv"
	"strings"
)

// call speaks Claude Code's tools. It keeps most of them out of the request
// until the model searches for them, but runs them all the same.
func (anthropic) call(req *Request, t Tool) ([]Call, error) {
	one := func(name string, args Args) ([]Call, error) { return []Call{{Name: name, Args: args}}, nil }
	switch {
	case t.Shell != "":
		args := Args{"command": t.Shell}
		if t.Background {
			args["run_in_background"] = true
		}
		return one("Bash", args)
	case t.Read != "":
		return one("Read", Args{"file_path": req.Abs(t.Read)})
	case t.Write != nil:
		return one("Write", Args{"file_path": req.Abs(t.Write.Path), "content": t.Write.Content})
	case t.Edit != nil:
		return one("Edit", Args{"file_path": req.Abs(t.Edit.Path), "old_string": t.Edit.Old, "new_string": t.Edit.New})
	case t.Glob != "" && req.Offers("Glob"):
		return one("Glob", Args{"pattern": t.Glob})
	case t.Glob != "":
		pattern := strings.NewReplacer("**/", "*", "'", `'\''`).Replace(t.Glob)
		return one("Bash", Args{"command": "find . -path './" + pattern + "'"})
	case t.Ask != nil:
		options := []object{}
		for _, label := range t.Ask.Options {
			options = append(options, object{"label": label, "description": label})
		}
		return one("AskUserQuestion", Args{"questions": []object{{"question": t.Ask.Question,
			"header": cmp.Or(t.Ask.Header, "Question"), "options": options, "multiSelect": t.Ask.Multiple}}})
	case t.Plan != "" && req.planFile != "": // the person is shown the file, not the input
		return []Call{{Name: "Write", Args: Args{"file_path": req.planFile, "content": t.Plan}},
			{Name: "ExitPlanMode", Args: Args{"plan": t.Plan}}}, nil
	case t.Plan != "":
		return one("ExitPlanMode", Args{"plan": t.Plan})
	case t.Todos != nil:
		return claudeTodos(req, t.Todos), nil
	case t.Subagent != nil:
		args := Args{"prompt": t.Subagent.Prompt, "description": cmp.Or(t.Subagent.Description, "Subagent"),
			"subagent_type": "general-purpose", "run_in_background": t.Background}
		if t.Subagent.Model != "" {
			args["model"] = t.Subagent.Model
		}
		return one("Agent", args)
	case t.Drover != "":
		return one("mcp__drover__"+t.Drover, t.Args)
	default:
		return one(t.Raw, t.Args)
	}
}

// claudeTodos writes the whole list where it can. The task tools add a row a
// call, and number the rows from 1.
func claudeTodos(req *Request, todos []Todo) []Call {
	if req.Offers("TodoWrite") {
		rows := []object{}
		for _, t := range todos {
			rows = append(rows, object{"content": t.Text, "activeForm": t.Text, "status": cmp.Or(t.Status, "pending")})
		}
		return []Call{{Name: "TodoWrite", Args: Args{"todos": rows}}}
	}
	results := strings.Join(req.Results(), "\n")
	var calls []Call
	for i, t := range todos {
		id := strconv.Itoa(i + 1)
		if !strings.Contains(results, "Task #"+id+" created") {
			calls = append(calls, Call{Name: "TaskCreate", Args: Args{"subject": t.Text, "description": t.Text}})
		}
		if t.Status != "" {
			calls = append(calls, Call{Name: "TaskUpdate", Args: Args{"taskId": id, "status": t.Status}})
		}
	}
	return calls
}
