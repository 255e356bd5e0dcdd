package claude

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
	"github.com/drover-dev/drover/internal/link"
)

const (
	// A list of conversations reads this much of each. One that starts with a pasted image needs the second size.
	headBytes, longHeadBytes = 64 << 10, 32 << 20
	maxTitleRunes            = 80
)

// configDir is where the CLI keeps its settings and conversations.
func configDir(program agent.Program) string {
	return cmp.Or(program.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(program.Getenv("HOME"), ".claude"))
}

// saved returns the paths of the conversations whose id matches a pattern.
func saved(program agent.Program, id string) []string {
	dir := filepath.Join(configDir(program), "projects")
	paths, _ := fs.Glob(os.DirFS(dir), "*/"+id+".jsonl") // fails only for a bad pattern
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths
}

func (driver) Conversations(program agent.Program) ([]api.Conversation, error) {
	var list []api.Conversation
	for _, path := range saved(program, "*-*-*-*-*") {
		// One unreadable file must not hide the rest. Importing it by its id gives the reason.
		head, err := readSaved(program.Name, path, headBytes)
		if err == nil && head.Title == "" {
			head, err = readSaved(program.Name, path, longHeadBytes)
		}
		if err == nil && head.Title != "" {
			list = append(list, head.Conversation)
		}
	}
	slices.SortFunc(list, func(a, b api.Conversation) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return list, nil
}

func (driver) Transcript(program agent.Program, id string) (link.Transcript, error) {
	if uuid.Validate(id) == nil {
		if paths := saved(program, id); len(paths) > 0 {
			transcript, err := readSaved(program.Name, paths[0], math.MaxInt64)
			if err == nil && len(transcript.Items) == 0 {
				err = fmt.Errorf("%s holds no message that Drover can read; it is empty or damaged", paths[0])
			}
			return transcript, err
		}
	}
	return link.Transcript{}, fmt.Errorf("%s has no conversation %q; `drover import` lists the ones it has", program.Name, id)
}

// readSaved reads the start of a saved conversation, up to limit bytes. It passes over lines that are cut or damaged.
func readSaved(name, path string, limit int64) (link.Transcript, error) {
	file, err := os.Open(path)
	if err != nil {
		return link.Transcript{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return link.Transcript{}, err
	}

	var transcript link.Transcript
	transcript.Conversation = api.Conversation{Agent: name, ID: strings.TrimSuffix(info.Name(), ".jsonl"), UpdatedAt: info.ModTime()}
	places := map[string]int{}
	t := newTimeline("", func(fact link.Fact) {
		if i, ok := places[fact.Item.ID]; ok {
			transcript.Items[i] = *fact.Item
			return
		}
		places[fact.Item.ID] = len(transcript.Items)
		transcript.Items = append(transcript.Items, *fact.Item)
	})
	err = agent.ReadLines(io.LimitReader(file, limit), func(line []byte) {
		if text := strings.TrimPrefix(string(line), "\ufeff"); gjson.Valid(text) {
			replay(t, &transcript.Conversation, parseFrame(text))
		}
	})
	t.closeRun()
	for _, sub := range t.subagents {
		t.endSubagent(sub, api.ItemCompleted, "") // one in the background reports elsewhere
	}
	return transcript, err
}

// replay takes one line of a saved conversation.
func replay(t *timeline, c *api.Conversation, f frame) {
	if f.Get("isSidechain").Bool() || f.Get("isMeta").Bool() {
		return
	}
	if c.Cwd == "" {
		c.Cwd = strings.Clone(f.Get("cwd").Str)
		t.cwd = c.Cwd
	}
	switch content := f.message.Get("content"); {
	case f.kind == "custom-title":
		c.Title = cmp.Or(f.Get("customTitle").Str, c.Title)
	case f.kind == "assistant":
		t.model = cmp.Or(strings.TrimPrefix(f.message.Get("model").Str, synthetic), t.model)
		t.assistant(f)
	case f.kind != "user":
	case content.Get(`#(type=="tool_result")`).Exists():
		t.toolResults(f)
	case f.Get("isCompactSummary").Bool():
		t.notice(api.ItemCompleted, "Compacted the conversation", "")
	default:
		text := contentText(content)
		if text == "" || slices.ContainsFunc(notTyped, func(start string) bool { return strings.HasPrefix(text, start) }) {
			return
		}
		t.closeRun()
		t.show(api.Item{ID: t.newID(), Kind: api.ItemMessage, Status: api.ItemCompleted, From: api.OriginUser, Text: text})
		if c.Title == "" {
			c.Title = fmt.Sprintf("%.*s", maxTitleRunes, firstLine(cmp.Or(content.Get(`#(type=="text").text`).Str, text)))
		}
	}
}

// notTyped lists how the messages start that the CLI writes in the user's name.
var notTyped = []string{"<command-", "<local-command-", "<task-notification>", "<system-reminder>", "[Request interrupted"}
