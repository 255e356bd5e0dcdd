package stub

import (
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
)

// A dialect is one vendor's wire format. It only translates: rules, gates,
// delays, cut streams and the journal are the Model's business.
//
// To add one, write one file with a type that has these methods and
// `func init() { register(yourType{}) }`. anthropic.go is the example.
type dialect interface {
	// name is shown in the journal.
	name() string
	// serves says whether a POST to this path asks for a reply in this dialect.
	serves(path string) bool
	// parse fills in Model, Stream, Aside, Cwd, Tools and Messages.
	parse(r *http.Request, body []byte) (*Request, error)
	// call turns a step into calls, usually one, of tools that req offers.
	// Its error becomes the reply's text.
	call(req *Request, t Tool) ([]Call, error)
	// refusal is the JSON body of an HTTP error.
	refusal(e HTTPError) any
	// write sends the answer, as a stream (see sendEvent) if req.Stream.
	write(w http.ResponseWriter, req *Request, a *Answer)
}

var dialects []dialect

func register(d dialect) { dialects = append(dialects, d) }

// Request is a request for a reply, in no vendor's terms.
type Request struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
	// Aside marks what an agent asks for itself: a title, a summary, a model check.
	Aside bool `json:"aside,omitempty"`
	// Cwd is the agent's folder, where its prompt tells.
	Cwd string `json:"cwd,omitempty"`
	// Tools are the names of the tools on offer.
	Tools []string `json:"tools,omitempty"`
	// Messages leaves out what the agent adds by itself, such as reminders and
	// descriptions of the environment: a rule would take those for the input.
	Messages []Message `json:"messages"`

	planFile string // where the agent wants a plan written, if it has said
}

// Message is one prompt, one tool result, or all or part of a reply. Assistant
// messages in a row count as one reply; one that only calls tools has no text.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text"`
}

// Role says where a Message came from.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Offers says whether the request has a tool of that name.
func (r *Request) Offers(name string) bool { return slices.Contains(r.Tools, name) }

// Abs resolves a script's path against the agent's folder.
func (r *Request) Abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Cwd, path)
}

// Answer is a Reply that is ready to send: reasoning, then text, then calls.
type Answer struct {
	// ID is unique, and has no vendor's prefix.
	ID        string
	Reasoning string
	// Text yields the deltas, none empty, and blocks at delays and gates. Range
	// over it exactly once. At a cut, or when the client has gone, it ends the
	// handler with http.ErrAbortHandler.
	Text  iter.Seq[string]
	Calls []Call
	// Usage is nil when the reply reports none.
	Usage *Usage

	cue *Cue // only for the scripted agent
}

// WholeText waits for all of Text, for an answer that is not streamed.
func (a *Answer) WholeText() string { return strings.Join(slices.Collect(a.Text), "") }

// Call is a tool call in an agent's own terms.
type Call struct {
	// ID is unique, has no vendor's prefix, and is set by the Model.
	ID   string
	Name string
	// Namespace is for dialects that name an MCP server apart from its tool.
	Namespace string
	Args      Args
}

// ArgsJSON is the call's input as a JSON object.
func (c Call) ArgsJSON() string {
	if c.Args == nil {
		return "{}"
	}
	return string(mustJSON(c.Args))
}

// object is a piece of a vendor's JSON that is only ever written.
type object = map[string]any

// sendEvent writes and flushes one server-sent event. The name may be empty.
// A string is sent as it is, and anything else as JSON.
func sendEvent(w http.ResponseWriter, name string, data any) {
	w.Header().Set("Content-Type", "text/event-stream")
	text, ok := data.(string)
	if !ok {
		text = string(mustJSON(data))
	}
	if name != "" {
		name = "event: " + name + "\n"
	}
	fmt.Fprintf(w, "%sdata: %s\n\n", name, text)
	_ = http.NewResponseController(w).Flush() // Answer.Text notices a client that has gone
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(mustJSON(body))
}

// mustJSON is for values that came from JSON or that Script.Check has passed.
func mustJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
