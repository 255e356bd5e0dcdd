package claude

import (
	"encoding/json"
	"io"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// frame is a line from the CLI. A line can be huge and most are tiny, so one pass picks out the parts that busy
// frames need, and nothing else is parsed. Strings share the line's memory: clone those that are kept.
type frame struct {
	gjson.Result
	kind, subtype string
	// parent is the id of the call that started the subagent which speaks, and agentID is that subagent's own.
	parent, agentID            string
	event, message, toolResult gjson.Result
}

func parseFrame(line string) frame {
	f := frame{Result: gjson.Parse(line)}
	f.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			f.kind = value.Str
		case "subtype":
			f.subtype = value.Str
		case "parent_tool_use_id":
			f.parent = value.Str
		case "agent_id":
			f.agentID = value.Str
		case "event":
			f.event = value
		case "message":
			f.message = value
		case "tool_use_result", "toolUseResult": // the second is its name in a saved conversation
			f.toolResult = value
		}
		return true
	})
	return f
}

// texts returns the strings of a list.
func texts(list gjson.Result) []string {
	var all []string
	for _, entry := range list.Array() {
		all = append(all, entry.String())
	}
	return all
}

// contentText flattens content, which is a string or a list of blocks. A block that is not text is only named.
func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, block := range content.Array() {
		if kind := block.Get("type").Str; kind == "text" {
			parts = append(parts, block.Get("text").Str)
		} else {
			parts = append(parts, "["+kind+"]")
		}
	}
	return strings.Join(parts, "\n")
}

// outgoing is a line for the CLI.
type outgoing struct {
	Type      string       `json:"type"`
	UUID      string       `json:"uuid,omitempty"`
	Priority  string       `json:"priority,omitempty"`
	Message   *userMessage `json:"message,omitempty"`
	RequestID string       `json:"request_id,omitempty"`
	Request   *request     `json:"request,omitempty"`
	Response  *response    `json:"response,omitempty"`
}

// request is any control request that Drover makes.
type request struct {
	Subtype      string                   `json:"subtype"`
	Hooks        map[string][]hookMatcher `json:"hooks,omitempty"`
	Servers      map[string]mcpServer     `json:"mcpServers,omitempty"`
	Model        string                   `json:"model,omitempty"`
	Mode         string                   `json:"mode,omitempty"`
	Settings     *settings                `json:"settings,omitempty"`
	TaskID       string                   `json:"task_id,omitempty"`
	CancelQueued bool                     `json:"cancel_queued,omitempty"`
}

type hookMatcher struct {
	Callbacks []string `json:"hookCallbackIds"`
	TimeoutS  float64  `json:"timeout"`
}

type mcpServer struct {
	Type       string            `json:"type"`
	URL        string            `json:"url"`
	Headers    map[string]string `json:"headers"`
	AlwaysLoad bool              `json:"alwaysLoad"`
	TimeoutMS  int64             `json:"timeout"`
}

type response struct {
	Subtype   string `json:"subtype"`
	RequestID string `json:"request_id"`
	Response  any    `json:"response,omitempty"`
	Error     string `json:"error,omitempty"`
}

// outbox writes lines in order, and never makes a sender wait. The CLI may not read while it has output to give, so
// a reader that waited to write could hang them both.
type outbox struct {
	wake chan struct{}

	mu    sync.Mutex // covers queue
	queue []letter
}

type letter struct {
	line    outgoing
	written chan<- error // may be nil; must have room
}

func (o *outbox) post(l letter) {
	o.mu.Lock()
	o.queue = append(o.queue, l)
	o.mu.Unlock()
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// deliver writes to w until done is closed.
func (o *outbox) deliver(w io.Writer, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-o.wake:
		}
		o.mu.Lock()
		queue := o.queue
		o.queue = nil
		o.mu.Unlock()
		for _, l := range queue {
			err := json.NewEncoder(w).Encode(l.line)
			if l.written != nil {
				l.written <- err
			}
		}
	}
}
