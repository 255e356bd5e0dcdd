package stub

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

func init() { register(gemini{}) }

// gemini is the Gemini API, as Gemini CLI uses it.
type gemini struct{}

func (gemini) name() string { return "gemini" }

func (gemini) serves(path string) bool {
	return strings.HasSuffix(path, ":streamGenerateContent") || strings.HasSuffix(path, ":generateContent")
}

var (
	geminiCwd   = regexp.MustCompile(`Workspace Directories:\*\*\s*- (.+)`)
	geminiAdded = regexp.MustCompile(`^\s*<(session_context|loaded_context|hook_context)>`)
)

func (gemini) parse(r *http.Request, body []byte) (*Request, error) {
	if !gjson.ValidBytes(body) {
		return nil, errors.New("it is not JSON")
	}
	in := gjson.ParseBytes(body)
	model, method, _ := strings.Cut(path.Base(r.URL.Path), ":")
	// It streams every turn, and nothing else.
	req := &Request{Model: model, Stream: method == "streamGenerateContent", Aside: method != "streamGenerateContent"}
	for _, name := range in.Get("tools.#.functionDeclarations.#.name|@flatten").Array() {
		req.Tools = append(req.Tools, name.Str)
	}
	for _, content := range in.Get("contents").Array() {
		for _, part := range content.Get("parts").Array() {
			switch text, result := part.Get("text").Str, part.Get("functionResponse.response"); {
			case content.Get("role").Str == "model":
				req.Messages = append(req.Messages, Message{RoleAssistant, text})
			case result.Exists():
				req.Messages = append(req.Messages, Message{RoleTool, cmp.Or(result.Get("output").Str, result.Get("error").Str, result.Raw)})
			case geminiAdded.MatchString(text):
				if found := geminiCwd.FindStringSubmatch(text); found != nil {
					req.Cwd = found[1]
				}
			case text != "":
				req.Messages = append(req.Messages, Message{RoleUser, text})
			}
		}
	}
	return req, nil
}

func (gemini) call(req *Request, t Tool) ([]Call, error) {
	one := func(name string, args Args) ([]Call, error) { return []Call{{Name: name, Args: args}}, nil }
	switch {
	case t.Shell != "":
		return one("run_shell_command", Args{"command": t.Shell, "is_background": t.Background})
	case t.Read != "":
		return one("read_file", Args{"file_path": req.Abs(t.Read)})
	case t.Write != nil:
		return one("write_file", Args{"file_path": req.Abs(t.Write.Path), "content": t.Write.Content})
	case t.Edit != nil:
		return one("replace", Args{"file_path": req.Abs(t.Edit.Path), "old_string": t.Edit.Old, "new_string": t.Edit.New, "instruction": "Replace it."})
	case t.Glob != "":
		return one("glob", Args{"pattern": t.Glob})
	case t.Ask != nil || t.Plan != "":
		return nil, errors.New("this agent has no tool for questions or plans over ACP")
	case t.Todos != nil:
		rows := []object{}
		for _, todo := range t.Todos {
			rows = append(rows, object{"description": todo.Text, "status": cmp.Or(todo.Status, "pending")})
		}
		return one("write_todos", Args{"todos": rows})
	case t.Subagent != nil:
		return one("invoke_agent", Args{"agent_name": "generalist", "prompt": t.Subagent.Prompt})
	case t.Drover != "":
		return one("mcp_drover_"+t.Drover, t.Args)
	}
	return one(t.Raw, t.Args)
}

func (gemini) refusal(e HTTPError) any {
	return object{"error": object{"code": e.Status, "message": e.Message, "status": e.Type}}
}

func (gemini) write(w http.ResponseWriter, req *Request, a *Answer) {
	reply := func(finish string, parts ...object) object {
		candidate := object{"content": object{"role": "model", "parts": parts}}
		body := object{"candidates": []object{candidate}, "modelVersion": req.Model, "responseId": a.ID}
		if finish == "" {
			return body
		}
		candidate["finishReason"] = finish
		if u := a.Usage; u != nil {
			body["usageMetadata"] = object{"promptTokenCount": u.Prompt, "cachedContentTokenCount": u.Cached,
				"candidatesTokenCount": u.Completion - u.Reasoning, "thoughtsTokenCount": u.Reasoning, "totalTokenCount": u.Prompt + u.Completion}
		}
		return body
	}
	if !req.Stream {
		sendJSON(w, http.StatusOK, reply("STOP", object{"text": a.WholeText()}))
		return
	}
	if a.Reasoning != "" {
		sendEvent(w, "", reply("", object{"text": a.Reasoning, "thought": true}))
	}
	for text := range a.Text {
		sendEvent(w, "", reply("", object{"text": text}))
	}
	last := []object{}
	for _, c := range a.Calls {
		last = append(last, object{"functionCall": object{"name": c.Name, "args": gjson.Parse(c.ArgsJSON()).Value()}})
	}
	if len(last) == 0 {
		last = append(last, object{"text": ""})
	}
	sendEvent(w, "", reply("STOP", last...))
}
