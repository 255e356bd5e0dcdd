package claude

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/agent"
	"github.com/drover-dev/drover/internal/link"
)

// timeline turns a conversation's messages into items. It knows nothing of runs or processes.
type timeline struct {
	cwd  string
	emit func(link.Fact)
	// Item ids are a random prefix and a count. The API's own ids can repeat, as they do behind some gateways.
	prefix string
	count  int

	// What a subagent inherits.
	catalog agent.Catalog
	applied api.Applied
	model   string

	blocks    []*block             // the text and reasoning of the message that is streaming
	lastText  string               // the main agent's latest whole message
	tools     map[string]*api.Item // open calls, by the API's id
	subagents map[string]*subagent // by the API's id of the call, and by task id
	checklist checklist
}

// block is a streamed part of a message.
type block struct {
	id    string
	kind  api.ItemKind
	index int64
	text  strings.Builder
	whole bool // its item is complete
}

func newTimeline(cwd string, emit func(link.Fact)) *timeline {
	return &timeline{
		cwd: cwd, emit: emit, prefix: strings.ToLower(rand.Text()[:10]) + "-",
		tools: map[string]*api.Item{}, subagents: map[string]*subagent{},
	}
}

func (t *timeline) newID() string {
	t.count++
	return t.prefix + strconv.Itoa(t.count)
}

// show emits a copy of an item, so that the caller may go on changing it.
func (t *timeline) show(item api.Item) { t.emit(link.Fact{Item: &item}) }

func (t *timeline) notice(status api.ItemStatus, title, text string) {
	t.show(api.Item{ID: t.newID(), Kind: api.ItemNotice, Status: status, Title: title, Text: text})
}

// messageStarted withdraws whatever the last message left unfinished: the CLI has given up on that.
func (t *timeline) messageStarted() { t.closeBlocks(api.ItemRetracted) }

func (t *timeline) delta(event gjson.Result) {
	delta := event.Get("delta")
	kind, text := api.ItemMessage, delta.Get("text").Str
	if text == "" {
		kind, text = api.ItemReasoning, delta.Get("thinking").Str
	}
	if text == "" {
		return
	}
	index := event.Get("index").Int()
	if n := len(t.blocks); n == 0 || t.blocks[n-1].index != index || t.blocks[n-1].whole {
		id := t.newID()
		t.blocks = append(t.blocks, &block{id: id, kind: kind, index: index})
		t.show(api.Item{ID: id, Kind: kind, Status: api.ItemRunning})
	}
	b := t.blocks[len(t.blocks)-1]
	b.text.WriteString(text)
	t.emit(link.Fact{Delta: &api.Delta{ItemID: b.id, Text: text}})
}

// retract withdraws the streaming message's blocks from an index on.
func (t *timeline) retract(from int64) {
	for _, b := range t.blocks {
		if b.index >= from {
			b.whole, t.lastText = true, ""
			t.show(api.Item{ID: b.id, Kind: b.kind, Status: api.ItemRetracted})
		}
	}
}

// closeBlocks ends the streaming message. Its unfinished blocks get the status.
func (t *timeline) closeBlocks(status api.ItemStatus) {
	for _, b := range t.blocks {
		if b.whole {
			continue
		}
		item := api.Item{ID: b.id, Kind: b.kind, Status: status}
		if status != api.ItemRetracted {
			item.Text = b.text.String()
		}
		t.show(item)
	}
	t.blocks = nil
}

// closeRun completes what the main agent has left open.
func (t *timeline) closeRun() {
	t.closeBlocks(api.ItemInterrupted)
	t.closeTools("")
	t.closeChecklist()
	t.lastText = ""
}

// assistant takes whole blocks of a reply.
func (t *timeline) assistant(f frame) {
	parent := ""
	if f.parent != "" {
		parent = t.subagentSpoke(f)
	}
	status := api.ItemCompleted
	if f.Get("aborted").Bool() {
		status = api.ItemInterrupted
	}
	for _, content := range f.message.Get("content").Array() {
		item := api.Item{ParentID: parent, Status: status}
		switch kind := content.Get("type").Str; kind {
		case "text":
			item.Kind, item.Text = api.ItemMessage, content.Get("text").Str
			if parent != "" && f.Get("error").Str != "" {
				item.Kind, item.Status, item.Title = api.ItemNotice, api.ItemFailed, firstLine(item.Text)
			}
			t.say(item)
		case "thinking":
			item.Kind, item.Text = api.ItemReasoning, content.Get("thinking").Str
			t.say(item)
		case "tool_use":
			t.toolUse(content.Get("id").Str, content.Get("name").Str, content.Get("input"), parent)
		case "redacted_thinking":
		default:
			item.ID, item.Kind, item.Title, item.Text = t.newID(), api.ItemNotice, kind, content.Raw
			t.show(item)
		}
	}
}

// say completes the block that streamed this text, or shows it anew if none did.
func (t *timeline) say(item api.Item) {
	i := slices.IndexFunc(t.blocks, func(b *block) bool { return !b.whole && b.kind == item.Kind })
	switch {
	case i >= 0 && item.ParentID == "":
		item.ID, t.blocks[i].whole = t.blocks[i].id, true
	case item.Text == "":
		return
	default:
		item.ID = t.newID()
	}
	if item.Kind == api.ItemMessage && item.ParentID == "" {
		t.lastText = item.Text
	}
	t.show(item)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(line)
}
