package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/backup"
)

func download(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

type searchInput struct {
	Text   string `query:"q" required:"true" maxLength:"1000"`
	Before int64  `query:"before" minimum:"0" doc:"The next of the page before"`
	Limit  int    `query:"limit" default:"30" minimum:"1" maximum:"200"`
}

func (s *server) search(ctx context.Context, in *searchInput) (api.SearchResults, error) {
	return s.hub.Search(ctx, in.Text, in.Before, in.Limit)
}

func (s *server) backup(w http.ResponseWriter, _ *http.Request, _ *struct{}) error {
	download(w, "drover-"+time.Now().Format(time.DateOnly)+".tar.gz")
	err := backup.Write(w, s.home, s.hub.Store.Copy)
	if err != nil { // the reply may have begun, and can then only break off
		s.log.Warn("cannot write a backup", "error", err)
	}
	return err
}

type exportInput struct {
	Named
	Format string `query:"format" enum:"markdown,json" default:"markdown"`
}

// export writes a whole thread, with each large body in place of its blob.
func (s *server) export(w http.ResponseWriter, _ *http.Request, in *exportInput) error {
	thread, err := s.thread(context.Background(), &in.Named)
	if err == nil {
		thread.Runs, err = s.hub.Store.AllRuns(thread.ID)
	}
	if err != nil {
		return err
	}
	out, asJSON := bufio.NewWriter(w), in.Format == "json"
	if asJSON {
		w.Header().Set("Content-Type", "application/json")
		download(w, thread.ID+".json")
		head, _ := json.Marshal(thread) // it was decoded from JSON
		fmt.Fprintf(out, `{"thread":%s,"items":[`, head)
	} else {
		download(w, thread.ID+".md")
		fmt.Fprintf(out, "# %s\n\nThread %s with %s, begun on %s.\n", thread.Title, thread.ID, thread.Agent, thread.CreatedAt.Format(time.DateOnly))
	}
	run, comma := 0, ""
	for item, err := range s.hub.Store.Timeline(thread.ID) {
		var input string
		if err == nil {
			item.Text, err = s.hub.Store.Whole(item.Text, item.Blob)
		}
		if err == nil {
			input, err = s.hub.Store.Whole(string(item.Input), item.InputBlob)
		}
		if err != nil {
			return err
		}
		item.Input, item.InputBlob, item.Blob, item.Size = json.RawMessage(input), "", "", 0
		if asJSON {
			fmt.Fprint(out, comma)
			if comma, err = ",", json.NewEncoder(out).Encode(item); err != nil {
				return err
			}
			continue
		}
		if item.Run > run && item.Run <= len(thread.Runs) {
			run = item.Run
			fmt.Fprintf(out, "\n## Run %d (%s)\n", run, thread.Runs[run-1].Status)
		}
		fmt.Fprint(out, markdown(item))
	}
	if asJSON {
		fmt.Fprint(out, "]}\n")
	}
	return out.Flush()
}

func markdown(item api.Item) string {
	label := cmp.Or(string(item.From), "agent")
	if item.Kind != api.ItemMessage {
		label = string(item.Kind)
	}
	for _, step := range item.Steps {
		item.Text += fmt.Sprintf("\n- %s (%s)", step.Text, step.Status)
	}
	for _, attachment := range item.Attachments {
		item.Text += "\n\nAttached: " + attachment.Name
	}
	switch {
	case item.Status == api.ItemRetracted:
		return ""
	case item.Kind != api.ItemTool:
		return fmt.Sprintf("\n**%s**\n\n%s\n", label, strings.TrimSpace(item.Title+"\n\n"+item.Text))
	}
	// The fence must be longer than any run of backticks in the text.
	text, longest, length := strings.TrimSpace(item.Tool+" "+item.Title+"\n"+item.Text), 2, 0
	for _, r := range text {
		if length++; r != '`' {
			length = 0
		}
		longest = max(longest, length)
	}
	return fmt.Sprintf("\n**tool** (%s)\n\n%s\n%s\n%[2]s\n", item.Status, strings.Repeat("`", longest+1), text)
}
