package scripted

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

var toolNames = []string{"Agent", "AskUserQuestion", "Bash", "Edit", "ExitPlanMode", "Read", "TaskCreate", "TaskStop", "TaskUpdate", "Write"}

var errStopped = errors.New("the tool use was stopped before it ran")

type call struct {
	id, name string
	input    gjson.Result
}

func (c call) arg(name string) string { return c.input.Get(name).String() }

// result is a tool's text for the model and its detail for the host, or its error.
type result struct {
	text   string
	detail any
	err    error
}

func (s *session) use(t *turn, c call) result {
	if t.ctx.Err() != nil {
		return result{err: errStopped}
	}
	if err := s.permit(t, &c); err != nil {
		return result{err: err}
	}
	s.mu.Lock()
	t.inTool = true
	s.mu.Unlock()
	switch c.name {
	case "Bash":
		return s.shell(t, c)
	case "Agent":
		return s.subagent(t, c)
	case "Read":
		data, err := os.ReadFile(c.arg("file_path"))
		return result{string(data), object{"type": "text", "file": object{"filePath": c.arg("file_path"), "content": string(data)}}, err}
	case "Write", "Edit":
		return changeFile(c)
	case "AskUserQuestion":
		var answers []string
		c.input.Get("answers").ForEach(func(question, answer gjson.Result) bool {
			answers = append(answers, fmt.Sprintf("%q=%q", question.Str, answer.String()))
			return true
		})
		return result{text: "The user answered: " + cmp.Or(strings.Join(answers, ", "), "nothing"), detail: c.input.Value()}
	}
	if strings.HasPrefix(c.name, "mcp__") {
		return s.callMCP(t.ctx, c)
	}
	return s.changeSession(c)
}

// changeSession runs the tools that touch nothing but the session.
func (s *session) changeSession(c call) result {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c.name {
	case "ExitPlanMode":
		if s.mode == "plan" {
			s.setModeLocked("default")
		}
		return result{text: "User has approved your plan.", detail: object{"plan": c.arg("plan")}}
	case "TaskCreate":
		s.todos++
		id := strconv.Itoa(s.todos)
		return result{text: "Task #" + id + " created successfully: " + c.arg("subject"), detail: object{"task": object{"id": id, "subject": c.arg("subject")}}}
	case "TaskUpdate":
		return result{text: "Updated task #" + c.arg("taskId"), detail: object{"success": true, "taskId": c.arg("taskId")}}
	case "TaskStop":
		if !s.stopJobLocked(c.arg("task_id"), false) {
			return result{err: fmt.Errorf("no task has the ID %s", c.arg("task_id"))}
		}
		return result{text: "Stopped " + c.arg("task_id"), detail: c.input.Value()}
	}
	return result{err: fmt.Errorf("no such tool available: %s", c.name)}
}

func changeFile(c call) result {
	path := c.arg("file_path")
	data, readErr := os.ReadFile(path)
	before, after := string(data), c.arg("content")
	detail := object{"type": "update", "filePath": path, "content": after, "originalFile": before}
	if c.name == "Edit" {
		old := c.arg("old_string")
		if readErr != nil {
			return result{err: readErr}
		}
		if n := strings.Count(before, old); n == 0 || n > 1 && !c.input.Get("replace_all").Bool() {
			return result{err: fmt.Errorf("found %d matches of the string to replace", n)}
		}
		after = strings.ReplaceAll(before, old, c.arg("new_string"))
		detail = object{"filePath": path, "oldString": old, "newString": c.arg("new_string"), "originalFile": before}
	}
	detail["structuredPatch"] = wholePatch(before, after)
	if readErr != nil {
		detail["type"], detail["structuredPatch"] = "create", []object{}
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(after), 0o644))
	return result{"The file " + path + " has been written.", detail, err}
}

// wholePatch is one hunk, from the first line that differs to the last.
func wholePatch(before, after string) []object {
	a, b := strings.Split(before, "\n"), strings.Split(after, "\n")
	start := 1
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b, start = a[1:], b[1:], start+1
	}
	lines := []string{}
	for _, line := range a {
		lines = append(lines, "-"+line)
	}
	for _, line := range b {
		lines = append(lines, "+"+line)
	}
	return []object{{"oldStart": start, "oldLines": len(a), "newStart": start, "newLines": len(b), "lines": lines}}
}

// report gives a result to the host and the model. Only the host gets what a cue adds.
func (s *session) report(t *turn, c call, r result) {
	if r.err != nil {
		r.text, r.detail = r.err.Error(), "Error: "+r.err.Error()
	}
	withContent := func(content any) message {
		return message{"user", []object{{"type": "tool_result", "tool_use_id": c.id, "content": content, "is_error": r.err != nil}}}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.inTool = false
	id := uuid.NewString()
	s.rememberLocked(t, id, withContent(r.text))
	s.emitLocked(t.tag(object{"type": "user", "uuid": id, "message": withContent(t.cue.inflate(r.text)), "tool_use_result": r.detail}))
}
