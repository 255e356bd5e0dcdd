package stub

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

func init() { register(responses{}) }

// responses is the Responses API, as Codex uses it with a model that it does not know.
type responses struct{}

func (responses) name() string            { return "responses" }
func (responses) serves(path string) bool { return strings.HasSuffix(path, "/responses") }

// proposedPlan stands for a call, though Codex takes a plan as text.
const proposedPlan = "proposed_plan"

var (
	codexCwd   = regexp.MustCompile(`<cwd>(.*?)</cwd>`)
	codexAdded = regexp.MustCompile(`^(<(environment_context|turn_aborted|subagent_notification|/?image)\b|# AGENTS\.md)`)
)

func (responses) parse(_ *http.Request, body []byte) (*Request, error) {
	if !gjson.ValidBytes(body) {
		return nil, errors.New("it is not JSON")
	}
	in := gjson.ParseBytes(body)
	req := &Request{Model: in.Get("model").Str, Stream: true}
	for _, tool := range in.Get("tools").Array() {
		if !tool.Get("tools").Exists() {
			req.Tools = append(req.Tools, tool.Get("name").Str)
		}
		for _, inner := range tool.Get("tools").Array() {
			req.Tools = append(req.Tools, tool.Get("name").Str+"."+inner.Get("name").Str)
		}
	}
	for _, item := range in.Get("input").Array() {
		switch kind, role := item.Get("type").Str, item.Get("role").Str; {
		case strings.HasSuffix(kind, "_output"):
			req.Messages = append(req.Messages, Message{RoleTool, responsesText(item.Get("output"))})
		case role == "assistant" || strings.HasSuffix(kind, "_call"):
			req.Messages = append(req.Messages, Message{RoleAssistant, responsesText(item.Get("content"))})
		case kind == "agent_message" && item.Get("recipient").Str == "/root": // a subagent's report
			req.Messages = append(req.Messages, Message{RoleTool, responsesText(item.Get("content"))})
		case role == "user" || kind == "agent_message":
			text := responsesText(item.Get("content"))
			if !codexAdded.MatchString(text) {
				req.Messages = append(req.Messages, Message{RoleUser, text})
			} else if found := codexCwd.FindStringSubmatch(text); found != nil {
				req.Cwd = found[1]
			}
		}
	}
	req.Aside = strings.Contains(req.Input(), "CONTEXT CHECKPOINT COMPACTION")
	return req, nil
}

func responsesText(content gjson.Result) string {
	var texts []string
	for _, part := range content.Array() {
		if text := cmp.Or(part.Str, part.Get("text").Str, part.Get("encrypted_content").Str); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

func (responses) call(req *Request, t Tool) ([]Call, error) {
	// named finds a tool in whatever namespace Codex has put it, or by NAMESPACE.NAME.
	named := func(name string, args Args) []Call {
		for _, tool := range req.Tools {
			if namespace, own, ok := strings.Cut(tool, "."); ok && (own == name || tool == name) {
				return []Call{{Namespace: namespace, Name: own, Args: args}}
			}
		}
		return []Call{{Name: name, Args: args}}
	}
	shell := func(line string) []Call {
		args := Args{"cmd": line, "yield_time_ms": 30000}
		if t.Background {
			args["yield_time_ms"] = 250
		}
		return named("exec_command", args)
	}
	patch := func(change string) []Call {
		return shell("apply_patch <<'PATCH'\n*** Begin Patch\n" + change + "*** End Patch\nPATCH")
	}
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	switch {
	case t.Shell != "":
		return shell(t.Shell), nil
	case t.Read != "":
		return shell("cat " + quote(t.Read)), nil
	case t.Glob != "":
		return shell("rg --files -g " + quote(t.Glob)), nil
	case t.Write != nil:
		return patch("*** Add File: " + t.Write.Path + "\n" + marked("+", t.Write.Content)), nil
	case t.Edit != nil:
		return patch("*** Update File: " + t.Edit.Path + "\n@@\n" + marked("-", t.Edit.Old) + marked("+", t.Edit.New)), nil
	case t.Ask != nil:
		options := []object{}
		for _, label := range t.Ask.Options {
			options = append(options, object{"label": label, "description": label})
		}
		return named("request_user_input", Args{"questions": []object{{"id": "choice", "question": t.Ask.Question,
			"header": cmp.Or(t.Ask.Header, "Question"), "options": options}}}), nil
	case t.Plan != "":
		return []Call{{Name: proposedPlan, Args: Args{"text": t.Plan}}}, nil
	case t.Todos != nil:
		steps := []object{}
		for _, todo := range t.Todos {
			steps = append(steps, object{"step": todo.Text, "status": cmp.Or(todo.Status, "pending")})
		}
		return named("update_plan", Args{"plan": steps}), nil
	case t.Subagent != nil:
		args := Args{"message": t.Subagent.Prompt}
		if t.Subagent.Model != "" {
			args["model"] = t.Subagent.Model
		}
		if !req.Offers("collaboration.spawn_agent") { // the older tools can wait only for an id, which comes later
			return named("spawn_agent", args), nil
		}
		args["task_name"], args["fork_turns"] = fmt.Sprintf("task_%d", len(req.Messages)), "none"
		if t.Background {
			return named("spawn_agent", args), nil
		}
		return append(named("spawn_agent", args), named("wait_agent", Args{"timeout_ms": 600000})...), nil
	case t.Drover != "":
		return []Call{{Namespace: "mcp__drover", Name: t.Drover, Args: t.Args}}, nil
	}
	return named(t.Raw, t.Args), nil
}

// marked leads each line of a text with a mark.
func marked(mark, text string) string {
	return mark + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+mark) + "\n"
}

func (responses) refusal(e HTTPError) any {
	return object{"error": object{"type": cmp.Or(e.Type, "api_error"), "code": e.Type, "message": e.Message}}
}

func (responses) write(w http.ResponseWriter, _ *Request, a *Answer) {
	send := func(kind string, event object) {
		event["type"] = "response." + kind
		sendEvent(w, "response."+kind, event)
	}
	response := object{"id": "resp_" + a.ID}
	send("created", object{"response": response})
	if a.Reasoning != "" {
		item := object{"type": "reasoning", "id": "rs_" + a.ID, "summary": []object{}}
		send("output_item.added", object{"item": item})
		send("reasoning_summary_text.delta", object{"summary_index": 0, "delta": a.Reasoning})
		item["summary"] = []object{{"type": "summary_text", "text": a.Reasoning}}
		send("output_item.done", object{"item": item})
	}

	message := object{"type": "message", "id": "msg_" + a.ID, "role": "assistant", "content": []object{}}
	var text strings.Builder
	say := func(delta string) {
		if text.Len() == 0 {
			send("output_item.added", object{"item": message})
		}
		text.WriteString(delta)
		send("output_text.delta", object{"delta": delta})
	}
	for delta := range a.Text {
		say(delta)
	}
	for _, c := range a.Calls {
		if c.Name == proposedPlan {
			say(fmt.Sprintf("\n<%[1]s>\n%[2]s\n</%[1]s>\n", proposedPlan, c.Args["text"]))
		}
	}
	if text.Len() > 0 {
		message["content"] = []object{{"type": "output_text", "text": text.String()}}
		send("output_item.done", object{"item": message})
	}

	for _, c := range a.Calls {
		item := object{"type": "function_call", "call_id": "call_" + c.ID, "name": c.Name, "arguments": c.ArgsJSON()}
		if c.Namespace != "" {
			item["namespace"] = c.Namespace
		}
		if c.Name != proposedPlan {
			send("output_item.done", object{"item": item})
		}
	}
	if u := a.Usage; u != nil {
		response["usage"] = object{
			"input_tokens": u.Prompt, "input_tokens_details": object{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWrite},
			"output_tokens": u.Completion, "output_tokens_details": object{"reasoning_tokens": u.Reasoning},
			"total_tokens": u.Prompt + u.Completion,
		}
	}
	send("completed", object{"response": response})
}
