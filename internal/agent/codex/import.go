package codex

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/agent/timeline"
	"github.com/drover-dev/drover/internal/link"
)

const (
	// A list of conversations reads this much of each. One that starts with a pasted image needs the second size.
	headBytes, longHeadBytes = 256 << 10, 32 << 20
	// maxForks bounds a chain of forks, each of which keeps its earlier history in the file before.
	maxForks = 64
)

// store is Codex's folder. It is read directly, since a running Codex writes to it even when only asked to list.
type store string

func storeOf(program agent.Program) store {
	return store(cmp.Or(program.Getenv("CODEX_HOME"), filepath.Join(program.Getenv("HOME"), ".codex")))
}

// find returns the files of the conversations whose id matches a pattern.
func (st store) find(id string) []string {
	paths, _ := fs.Glob(os.DirFS(string(st)), "sessions/*/*/*/rollout-*"+id+".jsonl") // fails only for a bad pattern
	return paths
}

// has reports whether there is a conversation with just this id.
func (st store) has(id string) bool { return uuid.Validate(id) == nil && len(st.find(id)) > 0 }

// scan passes on each JSON line in the first limit bytes of a file, and passes over those that are cut or damaged.
func (st store) scan(path string, limit int64, take func(result)) error {
	file, err := os.Open(filepath.Join(string(st), path))
	if err != nil {
		return err
	}
	defer file.Close()
	return agent.ReadLines(io.LimitReader(file, limit), func(line []byte) {
		if text := strings.TrimPrefix(string(line), "\ufeff"); gjson.Valid(text) {
			take(gjson.Parse(text))
		}
	})
}

// names returns the titles that conversations were given, by id.
func (st store) names() map[string]string {
	names := map[string]string{}
	_ = st.scan("session_index.jsonl", math.MaxInt64, func(line result) { // there is none until the first is named
		names[line.Get("id").Str] = line.Get("thread_name").Str
	})
	return names
}

func (*driver) Conversations(program agent.Program) ([]api.Conversation, error) {
	st := storeOf(program)
	names := st.names()
	var list []api.Conversation
	for _, path := range st.find("") {
		// One unreadable file must not hide the rest. Importing it by its id gives the reason.
		head, err := st.read(path, headBytes)
		if err == nil && head.Title == "" && head.byUser {
			head, err = st.read(path, longHeadBytes)
		}
		if err == nil && head.Title != "" && head.byUser {
			head.Agent, head.Title = program.Name, cmp.Or(names[head.ID], head.Title)
			list = append(list, head.Conversation)
		}
	}
	slices.SortFunc(list, func(a, b api.Conversation) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return list, nil
}

func (*driver) Transcript(program agent.Program, id string) (link.Transcript, error) {
	st := storeOf(program)
	if !st.has(id) {
		return link.Transcript{}, fmt.Errorf("%s has no conversation %q; `drover import` lists the ones it has", program.Name, id)
	}
	whole, err := st.read(st.find(id)[0], math.MaxInt64)
	if err != nil {
		return link.Transcript{}, err
	}
	for base, forks := whole.base, 0; base.Exists() && forks < maxForks; forks++ {
		from := base.Get("thread_id").Str
		if !st.has(from) {
			break
		}
		earlier, err := st.read(st.find(from)[0], base.Get("end_byte_offset").Int())
		if err != nil {
			return link.Transcript{}, err
		}
		whole.Items, base = append(earlier.Items, whole.Items...), earlier.base
	}
	whole.Agent, whole.ID, whole.Title = program.Name, id, cmp.Or(st.names()[id], whole.Title)
	return whole.Transcript, nil
}

// rollout is one saved conversation.
type rollout struct {
	link.Transcript
	byUser bool   // not a subagent's
	base   result // where a fork's earlier history is
	items  *timeline.Timeline
}

func (st store) read(path string, limit int64) (*rollout, error) {
	info, err := os.Stat(filepath.Join(string(st), path))
	if err != nil {
		return nil, err
	}
	r := &rollout{}
	r.UpdatedAt = info.ModTime()
	r.items = timeline.New(func(fact link.Fact) { r.Items = append(r.Items, *fact.Item) })
	err = st.scan(path, limit, r.take)
	r.closeCalls()
	return r, err
}

// take reads what the person typed from events, because the model's own input also has what Codex adds to that.
func (r *rollout) take(line result) {
	p := line.Get("payload")
	switch line.Get("type").Str + " " + p.Get("type").Str {
	case "session_meta ":
		if r.ID == "" {
			r.ID, r.Cwd, r.base = strings.Clone(p.Get("id").Str), strings.Clone(p.Get("cwd").Str), p.Get("history_base")
			r.byUser = !p.Get("source").IsObject()
		}
	case "event_msg user_message":
		r.typed(p.Get("message").Str)
	case "event_msg item_completed":
		if p.Get("item.type").Str == "UserMessage" {
			r.typed(strings.Join(texts(p.Get("item.content.#.text")), "\n"))
		}
	case "response_item message":
		if p.Get("role").Str == "assistant" {
			r.add(api.Item{Kind: api.ItemMessage, Text: strings.Join(texts(p.Get("content.#.text")), "")})
		}
	case "response_item reasoning":
		r.add(api.Item{Kind: api.ItemReasoning, Text: strings.Join(texts(p.Get("summary.#.text")), "\n\n")})
	case "response_item function_call", "response_item custom_tool_call":
		r.call(p)
	case "response_item function_call_output", "response_item custom_tool_call_output":
		if e := r.items.Find(p.Get("call_id").Str); e != nil {
			e.Text = cmp.Or(e.Text, p.Get("output").Str, strings.Join(texts(p.Get("output.#.text")), "\n"))
			r.items.Close(e, api.ItemCompleted)
		}
	case "compacted ":
		r.items.Add(api.Item{Kind: api.ItemNotice, Status: api.ItemCompleted, Title: "Compacted the conversation"})
	}
}

func (r *rollout) add(item api.Item) {
	if item.Status = api.ItemCompleted; item.Text != "" {
		r.items.Add(item)
	}
}

func (r *rollout) typed(text string) {
	r.closeCalls()
	r.add(api.Item{Kind: api.ItemMessage, From: api.OriginUser, Text: text})
	r.Title = cmp.Or(r.Title, timeline.Title(text))
}

func (r *rollout) call(p result) {
	e := r.items.Open(p.Get("call_id").Str)
	e.Kind, e.Action, e.Tool = api.ItemTool, api.ActionOther, p.Get("name").Str
	e.Title = e.Tool
	if args := p.Get("arguments").Str; gjson.Valid(args) {
		e.Input = rawJSON(gjson.Parse(args))
	}
	args := gjson.ParseBytes(e.Input)
	if command := cmp.Or(args.Get("cmd").Str, args.Get("command").Str, args.Get("command.@reverse.0").Str); command != "" {
		e.Action, e.Title = api.ActionCommand, command
	} else if e.Tool == toolPatch {
		e.Action, e.Text = api.ActionEdit, p.Get("input").Str
	}
}

func (r *rollout) closeCalls() {
	for _, e := range r.items.Entries() {
		r.items.Close(e, api.ItemInterrupted)
	}
}
