package stub

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"
)

func init() { register(chat{}) }

// chat is the Chat Completions API, as OpenCode 1 and 2 use it.
type chat struct{}

func (chat) name() string            { return "chat" }
func (chat) serves(path string) bool { return strings.HasSuffix(path, "/chat/completions") }

var (
	opencodeCwd   = regexp.MustCompile(`Working directory: (.+)`)
	opencodeAdded = regexp.MustCompile(`(?s)\s*<system-(?:reminder|update)>.*?</system-(?:reminder|update)>\s*|^You are a subagent spawned by another session\.\n`)
	opencodeAside = regexp.MustCompile(`You are a title generator|anchored summary|Return only the structured summary`)
)

func (chat) parse(_ *http.Request, body []byte) (*Request, error) {
	var in struct {
		Model    string
		Stream   bool
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content anthropicContent // text has the same shape in both APIs
		}
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	req := &Request{Model: in.Model, Stream: in.Stream}
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, t.Function.Name)
	}
	for _, m := range in.Messages {
		switch text := m.Content.text(); m.Role {
		case "assistant":
			req.Messages = append(req.Messages, Message{RoleAssistant, text})
		case "tool":
			req.Messages = append(req.Messages, Message{RoleTool, text})
		case "user":
			if own := opencodeAdded.ReplaceAllString(text, ""); own != "" {
				req.Messages = append(req.Messages, Message{RoleUser, own})
			}
		default:
			req.Aside = req.Aside || opencodeAside.MatchString(text)
			if found := opencodeCwd.FindStringSubmatch(text); found != nil {
				req.Cwd = found[1]
			}
		}
	}
	req.Aside = req.Aside || opencodeAside.MatchString(req.Input())
	return req, nil
}

// call speaks OpenCode's tools. Only version 1 has one named bash.
func (chat) call(req *Request, t Tool) ([]Call, error) {
	shell, path, subagent, kind := "shell", "path", "subagent", "agent"
	if req.Offers("bash") {
		shell, path, subagent, kind = "bash", "filePath", "task", "subagent_type"
	}
	c := Call{Name: t.Raw, Args: t.Args}
	switch {
	case t.Shell != "":
		c = Call{Name: shell, Args: Args{"command": t.Shell}}
	case t.Read != "":
		c = Call{Name: "read", Args: Args{path: req.Abs(t.Read)}}
	case t.Write != nil:
		c = Call{Name: "write", Args: Args{path: req.Abs(t.Write.Path), "content": t.Write.Content}}
	case t.Edit != nil:
		c = Call{Name: "edit", Args: Args{path: req.Abs(t.Edit.Path), "oldString": t.Edit.Old, "newString": t.Edit.New}}
	case t.Glob != "":
		c = Call{Name: "glob", Args: Args{"pattern": t.Glob}}
	case t.Ask != nil:
		question := object{"question": t.Ask.Question, "header": cmp.Or(t.Ask.Header, "Question"), "multiple": t.Ask.Multiple}
		options := make([]object, len(t.Ask.Options))
		for i, label := range t.Ask.Options {
			options[i] = object{"label": label, "description": label}
		}
		question["options"] = options
		c = Call{Name: "question", Args: Args{"questions": []object{question}}}
	case t.Plan != "":
		return nil, errors.New("OpenCode has no tool for plans, so here it is: " + t.Plan)
	case t.Todos != nil:
		todos := make([]object, len(t.Todos))
		for i, todo := range t.Todos {
			todos[i] = object{"content": todo.Text, "status": cmp.Or(todo.Status, "pending"), "priority": "medium"}
		}
		c = Call{Name: "todowrite", Args: Args{"todos": todos}}
	case t.Subagent != nil:
		c = Call{Name: subagent, Args: Args{kind: "general", "prompt": t.Subagent.Prompt, "description": cmp.Or(t.Subagent.Description, "Subagent")}}
		if t.Subagent.Model != "" {
			c.Args["model"] = t.Subagent.Model
		}
	case t.Drover != "":
		c.Name = "drover_" + t.Drover
	}
	if t.Background && c.Args != nil {
		c.Args["background"] = true
	}
	return []Call{c}, nil
}

func (chat) refusal(e HTTPError) any {
	return object{"error": object{"message": e.Message, "type": cmp.Or(e.Type, "error"), "code": e.Type}}
}

func (chat) write(w http.ResponseWriter, req *Request, a *Answer) {
	calls, finish := []object{}, "stop"
	for i, c := range a.Calls {
		finish = "tool_calls"
		calls = append(calls, object{"index": i, "id": "call_" + c.ID, "type": "function",
			"function": object{"name": c.Name, "arguments": c.ArgsJSON()}})
	}
	body := func(kind, key string, message object, finish any) object {
		message["role"] = "assistant"
		b := object{"id": "chatcmpl-" + a.ID, "object": kind, "model": req.Model,
			"choices": []object{{"index": 0, key: message, "finish_reason": finish}}}
		if u := a.Usage; u != nil && finish != nil {
			b["usage"] = object{"prompt_tokens": u.Prompt, "completion_tokens": u.Completion, "total_tokens": u.Prompt + u.Completion,
				"prompt_tokens_details":     object{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWrite},
				"completion_tokens_details": object{"reasoning_tokens": u.Reasoning}}
		}
		return b
	}
	if !req.Stream {
		message := object{"content": a.WholeText(), "reasoning": a.Reasoning, "tool_calls": calls}
		sendJSON(w, http.StatusOK, body("chat.completion", "message", message, finish))
		return
	}
	send := func(delta object, finish any) {
		sendEvent(w, "", body("chat.completion.chunk", "delta", delta, finish))
	}
	if a.Reasoning != "" {
		send(object{"reasoning": a.Reasoning}, nil)
	}
	if req.Aside && strings.Contains(req.Input(), "<template>") {
		send(object{"content": "## Objective\n"}, nil) // OpenCode 2 takes no summary without one of its headings
	}
	for text := range a.Text {
		send(object{"content": text}, nil)
	}
	for _, call := range calls {
		send(object{"tool_calls": []object{call}}, nil)
	}
	send(object{}, finish)
	sendEvent(w, "", "[DONE]")
}
