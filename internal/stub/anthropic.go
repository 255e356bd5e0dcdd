package stub

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/drover-dev/drover/internal/stub/scripted"
)

func init() { register(anthropic{}) }

// anthropic is the Messages API, as Claude Code uses it.
type anthropic struct{}

func (anthropic) name() string            { return "anthropic" }
func (anthropic) serves(path string) bool { return strings.HasSuffix(path, "/v1/messages") }

// anthropicContent is a list of blocks, or a string that stands for one text block.
type anthropicContent []struct {
	Type    string           `json:"type"`
	Text    string           `json:"text"`
	Content anthropicContent `json:"content"`
}

func (c *anthropicContent) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = make(anthropicContent, 1)
		(*c)[0].Type = "text"
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	type blocks anthropicContent
	return json.Unmarshal(data, (*blocks)(c))
}

func (c anthropicContent) text() string {
	var texts []string
	for _, b := range c {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

var (
	claudeCwd      = regexp.MustCompile(`(?:Primary working|Working) directory: (.+)`)
	claudePlanFile = regexp.MustCompile(`/\S+/plans/[\w-]+\.md`)
	claudeReminder = regexp.MustCompile(`(?s)\s*<system-reminder>.*?</system-reminder>\s*`)
	// Steers and notifications reach the model inside reminders.
	claudeInput = regexp.MustCompile(`(?s)<task-notification>.*?</task-notification>|sent a new message while you were working:\n(.*?)(?:\n\n(?:IMPORTANT|This is how)|\n?</system-reminder>|$)`)
)

func (anthropic) parse(_ *http.Request, body []byte) (*Request, error) {
	var in struct {
		Model     string
		Stream    bool
		MaxTokens int `json:"max_tokens"`
		System    anthropicContent
		Tools     []struct{ Name string }
		Messages  []struct {
			Role    string
			Content anthropicContent
		}
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	req := &Request{Model: in.Model, Stream: in.Stream}
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, t.Name)
	}
	addedByAgent := func(text string) {
		if found := claudeCwd.FindStringSubmatch(text); found != nil {
			req.Cwd = found[1]
		}
		req.planFile = cmp.Or(claudePlanFile.FindString(text), req.planFile)
		for _, found := range claudeInput.FindAllStringSubmatch(text, -1) {
			req.Messages = append(req.Messages, Message{RoleUser, cmp.Or(found[1], found[0])})
		}
	}
	add := func(role Role, text string) {
		if strings.HasPrefix(text, "The user sent a new message while") {
			addedByAgent(text)
			return
		}
		if own := claudeReminder.ReplaceAllString(text, ""); own != "" || role == RoleTool {
			req.Messages = append(req.Messages, Message{role, own})
		}
		for _, reminder := range claudeReminder.FindAllString(text, -1) {
			addedByAgent(reminder)
		}
	}
	if found := claudeCwd.FindStringSubmatch(in.System.text()); found != nil {
		req.Cwd = found[1]
	}
	for _, m := range in.Messages {
		switch m.Role {
		case "assistant":
			req.Messages = append(req.Messages, Message{RoleAssistant, m.Content.text()})
		case "system":
			addedByAgent(m.Content.text())
		default:
			for _, b := range m.Content {
				if b.Type == "tool_result" {
					add(RoleTool, b.Content.text())
				} else {
					add(RoleUser, b.Text)
				}
			}
		}
	}
	req.Aside = in.MaxTokens == 1 || strings.Contains(req.Input(), "create a detailed summary of")
	return req, nil
}

func (anthropic) refusal(e HTTPError) any {
	kinds := map[int]string{400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
		404: "not_found_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error"}
	return object{"type": "error", "error": object{"type": cmp.Or(e.Type, kinds[e.Status], "api_error"), "message": e.Message}}
}

func (anthropic) write(w http.ResponseWriter, req *Request, a *Answer) {
	u := cmp.Or(a.Usage, &Usage{}) // this API has no reply without usage
	usage := object{"input_tokens": u.Prompt - u.Cached - u.CacheWrite, "cache_read_input_tokens": u.Cached,
		"cache_creation_input_tokens": u.CacheWrite, "output_tokens": u.Completion}
	message := object{"id": "msg_" + a.ID, "type": "message", "role": "assistant", "model": req.Model,
		"content": []object{}, "stop_reason": nil, "stop_sequence": nil, "usage": usage}
	stop := "end_turn"
	if len(a.Calls) > 0 {
		stop = "tool_use"
	}
	if !req.Stream {
		message["content"], message["stop_reason"] = anthropicBlocks(a), stop
		sendJSON(w, http.StatusOK, message)
		return
	}
	send := func(kind string, event object) {
		event["type"] = kind
		sendEvent(w, kind, event)
	}
	if a.cue != nil {
		send(scripted.CueEvent, object{"cue": a.cue})
	}
	usage["output_tokens"] = min(u.Completion, 1) // provisional until message_delta
	send("message_start", object{"message": message})
	streamAnthropicBlocks(a, send)
	usage["output_tokens"] = u.Completion
	send("message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": usage})
	send("message_stop", object{})
}

const thinkingSignature = "c3R1Yg=="

func anthropicBlocks(a *Answer) []object {
	blocks := []object{}
	if a.Reasoning != "" {
		blocks = append(blocks, object{"type": "thinking", "thinking": a.Reasoning, "signature": thinkingSignature})
	}
	if text := a.WholeText(); text != "" {
		blocks = append(blocks, object{"type": "text", "text": text})
	}
	for _, c := range a.Calls {
		blocks = append(blocks, object{"type": "tool_use", "id": "toolu_" + c.ID, "name": c.Name, "input": json.RawMessage(c.ArgsJSON())})
	}
	return blocks
}

func streamAnthropicBlocks(a *Answer, send func(string, object)) {
	index := 0
	start := func(block object) { send("content_block_start", object{"index": index, "content_block": block}) }
	delta := func(d object) { send("content_block_delta", object{"index": index, "delta": d}) }
	stop := func() {
		send("content_block_stop", object{"index": index})
		index++
	}
	if a.Reasoning != "" {
		start(object{"type": "thinking", "thinking": "", "signature": ""})
		delta(object{"type": "thinking_delta", "thinking": a.Reasoning})
		delta(object{"type": "signature_delta", "signature": thinkingSignature})
		stop()
	}
	started := false
	for text := range a.Text {
		if !started {
			start(object{"type": "text", "text": ""})
			started = true
		}
		delta(object{"type": "text_delta", "text": text})
	}
	if started {
		stop()
	}
	for _, c := range a.Calls {
		start(object{"type": "tool_use", "id": "toolu_" + c.ID, "name": c.Name, "input": object{}})
		delta(object{"type": "input_json_delta", "partial_json": c.ArgsJSON()})
		stop()
	}
}

// countTokens takes four bytes for a token.
func countTokens(w http.ResponseWriter, r *http.Request) {
	size, _ := io.Copy(io.Discard, r.Body)
	sendJSON(w, http.StatusOK, object{"input_tokens": size/4 + 1})
}
