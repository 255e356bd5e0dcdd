package scripted

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

const retryDelay = 10 * time.Millisecond

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"` // a string or blocks
}

// reply is what the model said.
type reply struct {
	text  string
	calls []call
}

// apiError is a request that got no whole reply. Status is 0 if the connection failed.
type apiError struct {
	status int
	text   string
	final  bool
}

func (e *apiError) Error() string { return e.text }

func (e *apiError) kind() string {
	if e.status >= 500 {
		return "server_error"
	}
	return cmp.Or(map[int]string{401: "authentication_failed", 404: "model_not_found", 429: "rate_limit"}[e.status], "unknown")
}

// askModel streams one reply to the host, retrying as the real CLI does, only sooner.
func (s *session) askModel(t *turn) (reply, error) {
	if s.signedOut {
		return reply{}, &apiError{status: 401, text: "Not logged in · Please run /login"}
	}
	for attempt := 1; ; attempt++ {
		r, err := s.request(t)
		if err == nil || t.ctx.Err() != nil {
			return r, err
		}
		e := &apiError{text: "API Error: " + err.Error()}
		errors.As(err, &e)
		if e.final || attempt > s.retries || e.status != 0 && e.kind() == "unknown" || e.status == http.StatusNotFound {
			return r, e
		}
		s.emit(system("api_retry", object{"attempt": attempt, "max_retries": s.retries,
			"retry_delay_ms": retryDelay.Milliseconds(), "error_status": e.status, "error": e.kind()}))
		sleep(t.ctx, retryDelay)
	}
}

func (s *session) request(t *turn) (reply, error) {
	body, err := s.requestBody(t)
	if err != nil {
		return reply{}, err
	}
	req, err := http.NewRequestWithContext(t.ctx, http.MethodPost, s.url+"/v1/messages", bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	req.Header.Set(CueHeader, "1")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(resp.Body)
		return reply{}, &apiError{status: resp.StatusCode, text: fmt.Sprintf("API Error: %d %s", resp.StatusCode, gjson.GetBytes(text, "error.message"))}
	}
	st := &stream{session: s, t: t}
	for lines := bufio.NewReader(resp.Body); ; {
		line, err := lines.ReadString('\n')
		if data, ok := strings.CutPrefix(line, "data: "); ok && err == nil {
			err = st.event(gjson.Parse(data))
		}
		if err != nil {
			return st.end(err)
		}
	}
}

func (s *session) requestBody(t *turn) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.cue = Cue{}
	messages := t.messages
	if t.agent == nil {
		t.model = s.model
		for _, e := range s.history {
			messages = append(messages, *e.Message)
		}
		if s.partial {
			s.emitLocked(t.tag(system("status", object{"status": "requesting"})))
		}
	}
	tools := []object{}
	for _, name := range toolNames {
		tools = append(tools, object{"name": name})
	}
	body := object{"model": strings.TrimSuffix(t.model, "[1m]"), "stream": true, "max_tokens": 32000, "messages": messages,
		"tools": tools, "system": "Working directory: " + s.cwd + "\n" + s.prompt, "thinking": object{"type": "adaptive"}}
	if s.effort != "" {
		body["output_config"] = object{"effort": s.effort}
	}
	if s.fast {
		body["speed"] = "fast"
	}
	if s.noThinking {
		body["thinking"] = object{"type": "disabled"}
	}
	return json.Marshal(body)
}

// pass waits until the model's gate is open. No name means no gate.
func (s *session) pass(ctx context.Context, gate string) {
	if gate == "" {
		return
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/stub/gates/"+url.PathEscape(gate)+"/pass", nil)
	if err != nil {
		return
	}
	if resp, err := http.DefaultClient.Do(req); err == nil { // a model that has gone holds nobody
		resp.Body.Close()
	}
}

// stream turns the events of one reply into frames.
type stream struct {
	*session
	t        *turn
	reply    reply
	envelope object // the message, less its content
	usage    usage
	block    gjson.Result // the open block's start
	content  strings.Builder
	deltas   int
	done     []entry
	complete bool
}

func (st *stream) event(e gjson.Result) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	cue := &st.t.cue
	switch e.Get("type").Str {
	case CueEvent:
		if err := json.Unmarshal([]byte(e.Get("cue").Raw), cue); err != nil {
			return err
		}
		return st.misbehaveLocked(*cue)
	case "message_start":
		err := errors.Join(json.Unmarshal([]byte(e.Get("message").Raw), &st.envelope), json.Unmarshal([]byte(e.Get("message.usage").Raw), &st.usage))
		if err != nil {
			return err
		}
	case "content_block_start":
		st.block = e.Get("content_block")
	case "content_block_delta":
		text := e.Get("delta.text").Str
		st.content.WriteString(cmp.Or(text, e.Get("delta.thinking").Str, e.Get("delta.partial_json").Str))
		if text != "" {
			if st.deltas++; cue.Deltas != nil && st.deltas > *cue.Deltas {
				return nil
			}
		}
	case "content_block_stop":
		st.closeBlockLocked(object{})
		if cue.SkipBlockStop {
			return nil
		}
	case "message_delta":
		st.usage.Output = int(e.Get("usage.output_tokens").Int())
	case "message_stop":
		st.complete = true
	}
	st.forwardLocked(object{"event": json.RawMessage(e.Raw)})
	return nil
}

func (st *stream) forwardLocked(frame object) {
	if st.partial && st.t.agent == nil {
		frame["type"], frame["api_message_id"] = "stream_event", st.envelope["id"]
		st.emitLocked(st.t.tag(frame))
	}
}

func (st *stream) closeBlockLocked(frame object) {
	kind, content := st.block.Get("type").Str, st.content.String()
	block := object{"type": kind, kind: content}
	switch kind {
	case "text":
		st.reply.text = content
	case "tool_use":
		c := call{st.block.Get("id").Str, st.block.Get("name").Str, gjson.Parse(content)}
		st.reply.calls = append(st.reply.calls, c)
		block = object{"type": kind, "id": c.id, "name": c.name, "input": c.input.Value()}
	}
	st.block = gjson.Result{}
	st.content.Reset()
	id := uuid.NewString()
	st.envelope["content"] = []object{block}
	maps.Copy(frame, object{"type": "assistant", "uuid": id, "message": st.envelope})
	st.emitLocked(st.t.tag(frame))
	st.done = append(st.done, entry{UUID: id, Message: &message{"assistant", []object{block}}})
}

// end keeps a reply that is whole or was stopped, and abandons one that was cut.
func (st *stream) end(err error) (reply, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	switch {
	case st.envelope == nil:
		return reply{}, err
	case st.complete:
		err = nil
	case st.t.ctx.Err() == nil:
		st.forwardLocked(object{"event": object{"type": "message_stop"},
			"abandoned_blocks": object{"api_message_id": st.envelope["id"], "from_block_index": len(st.done)}})
		return reply{}, err
	case st.block.Get("type").Str == "text":
		st.closeBlockLocked(object{"aborted": true})
	}
	for _, e := range st.done {
		st.rememberLocked(st.t, e.UUID, *e.Message)
	}
	st.spendLocked(st.t, st.usage)
	return st.reply, err
}
