// Package stub is a model API that answers from a script, and an agent that
// plays the same scripts. Tests, benchmarks and the demo run on them.
//
// A script keeps no position. Each request carries its whole conversation, and
// that alone picks the reply, so conversations can overlap, resume and retry.
package stub

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/drover-dev/drover/internal/stub/scripted"
	"github.com/drover-dev/drover/internal/yamlfile"
)

// Script says how the model answers. The first rule that matches wins.
type Script struct {
	Rules []Rule `json:"rules"`
}

// Rule gives the replies to one input. Every condition that is set must hold.
type Rule struct {
	Name    string  `json:"name,omitempty" doc:"Shown in the journal; the default is 'rule N'"`
	First   string  `json:"first,omitempty" doc:"The conversation's first prompt contains this"`
	Input   string  `json:"input,omitempty" doc:"The latest prompt, steer or notification contains this"`
	Result  string  `json:"result,omitempty" doc:"A tool result since that input contains this; replies count from there"`
	Model   string  `json:"model,omitempty" doc:"The model's id contains this"`
	Regexp  bool    `json:"regexp,omitempty" doc:"The conditions are regular expressions"`
	Aside   bool    `json:"aside,omitempty" doc:"Answer the agent's own requests (titles, summaries, model checks) instead of turns"`
	Replies []Reply `json:"replies" doc:"The first answers the input, and each further one the tool results of the one before"`
}

// Reply is one answer of the model, in the order of its fields.
type Reply struct {
	Gate      string     `json:"gate,omitempty" doc:"Send nothing until this gate is open"`
	DelayMs   int        `json:"delayMs,omitempty"`
	Error     *HTTPError `json:"error,omitempty"`
	Reasoning string     `json:"reasoning,omitempty"`
	Text      string     `json:"text,omitempty" short:"true"`
	Chunks    []Chunk    `json:"chunks,omitempty" doc:"More text, a delta each"`
	Tools     []Tool     `json:"tools,omitempty"`
	Usage     *Usage     `json:"usage,omitempty" doc:"The default is 100 prompt and 10 completion tokens"`
	NoUsage   bool       `json:"noUsage,omitempty"`
	Agent     *Cue       `json:"agent,omitempty" doc:"Misbehaviour of the scripted agent; real agents never see it"`
}

// Cue makes the scripted agent misbehave.
type Cue = scripted.Cue

// Chunk is a step of a text stream, in the order of its fields.
type Chunk struct {
	Gate    string `json:"gate,omitempty" doc:"Hold the stream here until this gate is open"`
	Cut     int    `json:"cut,omitempty" doc:"Drop the connection here on the first so many attempts"`
	DelayMs int    `json:"delayMs,omitempty" doc:"Before each repeat"`
	Text    string `json:"text,omitempty" short:"true"`
	Repeat  int    `json:"repeat,omitempty" doc:"Send the text so many times; {{n}} counts from 1"`
}

// HTTPError is a refusal in place of the reply.
type HTTPError struct {
	Status  int               `json:"status" short:"true"`
	Message string            `json:"message,omitempty"`
	Type    string            `json:"type,omitempty" doc:"The API's name for the error; the default follows the status"`
	Headers map[string]string `json:"headers,omitempty"`
	Times   int               `json:"times,omitempty" doc:"Refuse only the first so many attempts"`
}

// Usage is the token count of one reply.
type Usage struct {
	Prompt     int `json:"prompt,omitempty" doc:"All input, cached and cacheWrite included"`
	Cached     int `json:"cached,omitempty"`
	CacheWrite int `json:"cacheWrite,omitempty"`
	Completion int `json:"completion,omitempty" doc:"All output, reasoning included"`
	Reasoning  int `json:"reasoning,omitempty"`
}

// Tool is a tool call in no agent's terms. Exactly one kind is set.
type Tool struct {
	Shell      string    `json:"shell,omitempty" doc:"A command line"`
	Read       string    `json:"read,omitempty" doc:"A path"`
	Write      *Write    `json:"write,omitempty"`
	Edit       *Edit     `json:"edit,omitempty"`
	Glob       string    `json:"glob,omitempty" doc:"A pattern of paths"`
	Ask        *Question `json:"ask,omitempty"`
	Plan       string    `json:"plan,omitempty" doc:"A plan to propose"`
	Todos      []Todo    `json:"todos,omitempty"`
	Subagent   *Subagent `json:"subagent,omitempty"`
	Drover     string    `json:"drover,omitempty" doc:"The name of one of Drover's MCP tools"`
	Raw        string    `json:"raw,omitempty" doc:"A tool's name as the agent knows it"`
	Args       Args      `json:"args,omitempty" doc:"The input of a drover or raw tool"`
	Background bool      `json:"background,omitempty" doc:"For shell and subagent"`
}

// Args is a tool's input, whose shape only the agent knows.
type Args map[string]any

// Write creates or replaces a file.
type Write struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// Edit replaces text in a file. Most agents want the file read first.
type Edit struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// Question asks the person to choose.
type Question struct {
	Question string   `json:"question"`
	Header   string   `json:"header,omitempty"`
	Options  []string `json:"options"`
	Multiple bool     `json:"multiple,omitempty"`
}

// Todo is a row of the agent's to-do list.
type Todo struct {
	Text   string `json:"text" short:"true"`
	Status string `json:"status,omitempty" enum:"pending,in_progress,completed"`
}

// Subagent starts one of the agent's own subagents. Prompt is its first prompt.
type Subagent struct {
	Prompt      string `json:"prompt" short:"true"`
	Description string `json:"description,omitempty"`
	Model       string `json:"model,omitempty"`
}

// Load reads a script file.
func Load(path string) (*Script, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("read the script: %w", err)
	}
	return Parse(path, data)
}

// Parse decodes and checks a script. An unknown key is an error: a misspelt
// condition would otherwise match everything.
func Parse(name string, data []byte) (*Script, error) {
	var s Script
	warnings, err := yamlfile.Decode(name, data, &s)
	if err != nil {
		return nil, err
	}
	if len(warnings) > 0 {
		return nil, errors.New(warnings[0])
	}
	if err := s.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &s, nil
}

// Check reports the first mistake in the script.
func (s *Script) Check() error {
	if len(s.Rules) == 0 {
		return errors.New("the script has no rules; the least is `rules: [{replies: [{text: Hello}]}]`")
	}
	for i, r := range s.Rules {
		if err := r.check(); err != nil {
			return fmt.Errorf("%s: %w", r.label(i), err)
		}
	}
	return nil
}

func (r Rule) label(index int) string {
	if r.Name != "" {
		return r.Name
	}
	return fmt.Sprintf("rule %d", index+1)
}

func (r Rule) check() error {
	if _, err := r.compile(); err != nil {
		return err
	}
	if len(r.Replies) == 0 {
		return errors.New("it has no replies; add at least one")
	}
	for i, reply := range r.Replies {
		if err := reply.check(); err != nil {
			return fmt.Errorf("reply %d: %w", i+1, err)
		}
	}
	return nil
}

func (r Reply) check() error {
	if r.Error != nil && (r.Error.Status < 400 || r.Error.Status > 599) {
		return fmt.Errorf("error.status is %d; use 400 to 599", r.Error.Status)
	}
	for i, t := range r.Tools {
		kinds := 0
		for _, set := range []bool{t.Shell != "", t.Read != "", t.Write != nil, t.Edit != nil, t.Glob != "",
			t.Ask != nil, t.Plan != "", t.Todos != nil, t.Subagent != nil, t.Drover != "", t.Raw != ""} {
			if set {
				kinds++
			}
		}
		if kinds != 1 {
			return fmt.Errorf("tool %d needs exactly one of shell, read, write, edit, glob, ask, plan, todos, subagent, drover and raw", i+1)
		}
	}
	if _, err := json.Marshal(r); err != nil {
		return err
	}
	return r.Agent.Check()
}

// conditions are a rule's compiled conditions; nil stands for one that is not set.
type conditions struct{ first, input, result, model *regexp.Regexp }

func (r Rule) compile() (c conditions, err error) {
	compile := func(pattern string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		if !r.Regexp {
			pattern = regexp.QuoteMeta(pattern)
		}
		re, e := regexp.Compile(pattern)
		err = errors.Join(err, e)
		return re
	}
	c = conditions{compile(r.First), compile(r.Input), compile(r.Result), compile(r.Model)}
	return c, err
}
